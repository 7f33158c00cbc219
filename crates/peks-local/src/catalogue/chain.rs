//! Rows that prove what a table holds, and what it does not.
//!
//! SQLite has no checksums, and a flipped bit in one of its trees can hide a row without any error.
//! So each row names the next key, under a checksum. The row at or before a key then
//! shows either its value or that it has none, whatever path SQLite took to that row.

use rusqlite::Row;

use super::Tx;
use crate::fault::{Fault, Result};

/// A table of bytes by key. Its first row has the empty key, and stands for no value.
#[derive(Clone, Copy)]
pub(super) struct Chain {
    pub(super) name: &'static str,
    /// Whether values run to kilobytes, which SQLite should keep out of the tree of keys.
    pub(super) has_long_values: bool,
}

/// A verified row.
#[derive(Default)]
pub(super) struct Link {
    pub(super) key: Vec<u8>,
    /// Empty in the last row.
    next: Vec<u8>,
    pub(super) value: Vec<u8>,
}

impl Chain {
    pub(super) fn create(self, tx: &Tx<'_>) -> Result<()> {
        // The value goes last. SQLite reads the end of a long one past its cache, and would read
        // that page a second time for any column after it.
        let columns = "key BLOB PRIMARY KEY, next BLOB, sum INTEGER, value BLOB";
        let layout = if self.has_long_values { "" } else { "WITHOUT ROWID" };
        tx.0.execute_batch(&format!("CREATE TABLE {} ({columns}) {layout}", self.name))?;
        self.insert(tx, &Link::default())
    }

    /// The row with this key, or else the one before it.
    pub(super) fn floor(self, tx: &Tx<'_>, key: &[u8]) -> Result<Link> {
        let sql = format!("SELECT * FROM {} WHERE key <= ? ORDER BY key DESC LIMIT 1", self.name);
        let link = tx.row(&sql, [key], |row| Ok(self.verify(row)))?.flatten();
        link.filter(|link| link.spans(key)).ok_or(Fault::Corrupt)
    }

    pub(super) fn set(self, tx: &Tx<'_>, key: Vec<u8>, value: Vec<u8>) -> Result<()> {
        let floor = self.floor(tx, &key)?;
        if floor.key == key {
            return self.update(tx, &Link { value, ..floor });
        }
        // The new row goes into the chain between the one before it and that one's next.
        self.insert(tx, &Link { key: key.clone(), next: floor.next, value })?;
        self.update(tx, &Link { next: key, ..floor })
    }

    pub(super) fn remove(self, tx: &Tx<'_>, key: &[u8]) -> Result<()> {
        let link = self.floor(tx, key)?;
        if link.key != key {
            return Ok(());
        }
        tx.change_one(&format!("DELETE FROM {} WHERE key = ?", self.name), [key])?;
        let sql = format!("SELECT * FROM {} WHERE key < ? ORDER BY key DESC LIMIT 1", self.name);
        let before = tx.row(&sql, [key], |row| Ok(self.verify(row)))?.flatten();
        let before = before.filter(|before| before.next == key).ok_or(Fault::Corrupt)?;
        self.update(tx, &Link { next: link.next, ..before })
    }

    /// Visits the rows from one key to another, both included, for as long as `visit` says so.
    pub(super) fn scan(
        self,
        tx: &Tx<'_>,
        first: &[u8],
        last: &[u8],
        mut visit: impl FnMut(&Link) -> Result<bool>,
    ) -> Result<()> {
        let mut link = self.floor(tx, first)?;
        if link.key == first && first <= last && !visit(&link)? {
            return Ok(());
        }
        // Preparing a statement is much of a small search, so it is put off until one is needed.
        if !link.has_next_up_to(last) {
            return Ok(());
        }
        let sql = format!("SELECT * FROM {} WHERE key > ? ORDER BY key", self.name);
        let mut statement = tx.0.prepare_cached(&sql)?;
        let mut rows = statement.query([&link.key])?;
        while link.has_next_up_to(last) {
            let next = rows.next()?.and_then(|row| self.verify(row));
            link = next.filter(|next| next.key == link.next).ok_or(Fault::Corrupt)?;
            if !visit(&link)? {
                break;
            }
        }
        Ok(())
    }

    /// Visits the intact rows of a damaged table, as far as SQLite can walk it.
    pub(super) fn salvage(self, tx: &Tx<'_>, mut visit: impl FnMut(Link)) -> Result<()> {
        let mut statement = tx.0.prepare(&format!("SELECT * FROM {}", self.name))?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            self.verify(row).map(&mut visit);
        }
        Ok(())
    }

    fn insert(self, tx: &Tx<'_>, link: &Link) -> Result<()> {
        let sql = format!("INSERT INTO {} VALUES (?, ?, ?, ?)", self.name);
        tx.change_one(&sql, (&link.key, &link.next, self.checksum(link), &link.value))
    }

    fn update(self, tx: &Tx<'_>, link: &Link) -> Result<()> {
        let sql = format!("UPDATE {} SET next = ?, value = ?, sum = ? WHERE key = ?", self.name);
        tx.change_one(&sql, (&link.next, &link.value, self.checksum(link), &link.key))
    }

    fn verify(self, row: &Row<'_>) -> Option<Link> {
        let (key, next, sum, value): (_, _, u32, _) = row.try_into().ok()?;
        let link = Link { key, next, value };
        (self.checksum(&link) == sum).then_some(link)
    }

    /// It covers the table's name, since damage can lead SQLite into another table's pages.
    fn checksum(self, link: &Link) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(self.name.as_bytes());
        hasher.update(&[link.key.len() as u8, link.next.len() as u8]);
        hasher.update(&link.key);
        hasher.update(&link.next);
        hasher.update(&link.value);
        hasher.finalize()
    }
}

impl Link {
    fn has_next_up_to(&self, last: &[u8]) -> bool {
        !self.next.is_empty() && *self.next <= *last
    }

    /// Whether a key is this row's, or lies between it and the next.
    fn spans(&self, key: &[u8]) -> bool {
        *self.key <= *key && (self.next.is_empty() || *key < *self.next)
    }
}
