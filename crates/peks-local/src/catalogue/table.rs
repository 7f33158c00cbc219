//! Ordered maps whose every answer is verified.

use std::marker::PhantomData;
use std::ops::RangeInclusive;

use borsh::{BorshDeserialize, BorshSerialize};

use super::Tx;
use super::chain::{Chain, Link};
use super::key::Key;
use crate::fault::{Fault, Result};

pub(super) struct Table<K, V> {
    pub(super) chain: Chain,
    types: PhantomData<(K, V)>,
}

impl<K: Key, V: BorshSerialize + BorshDeserialize> Table<K, V> {
    pub(super) const fn new(name: &'static str) -> Self {
        Self { chain: Chain { name, has_long_values: false }, types: PhantomData }
    }

    pub(super) const fn with_long_values(name: &'static str) -> Self {
        Self { chain: Chain { name, has_long_values: true }, types: PhantomData }
    }

    pub(super) fn get(&self, tx: &Tx<'_>, key: K) -> Result<Option<V>> {
        let key = key.to_bytes();
        let link = self.chain.floor(tx, &key)?;
        (link.key == key).then(|| Ok(Self::decode(&link)?.1)).transpose()
    }

    pub(super) fn set(&self, tx: &Tx<'_>, key: K, value: &V) -> Result<()> {
        let value = borsh::to_vec(value).expect("writing to memory cannot fail");
        self.chain.set(tx, key.to_bytes(), value)
    }

    pub(super) fn remove(&self, tx: &Tx<'_>, key: K) -> Result<()> {
        self.chain.remove(tx, &key.to_bytes())
    }

    /// Visits a range in order, for as long as `visit` says so. It must not change this table.
    pub(super) fn scan(
        &self,
        tx: &Tx<'_>,
        keys: RangeInclusive<K>,
        mut visit: impl FnMut(K, V) -> Result<bool>,
    ) -> Result<()> {
        self.chain.scan(tx, &keys.start().to_bytes(), &keys.end().to_bytes(), |link| {
            let (key, value) = Self::decode(link)?;
            visit(key, value)
        })
    }

    pub(super) fn all(&self, tx: &Tx<'_>, keys: RangeInclusive<K>) -> Result<Vec<(K, V)>> {
        let mut all = Vec::new();
        self.scan(tx, keys, |key, value| {
            all.push((key, value));
            Ok(true)
        })?;
        Ok(all)
    }

    /// The first answer that `pick` gives in a range.
    pub(super) fn find<T>(
        &self,
        tx: &Tx<'_>,
        keys: RangeInclusive<K>,
        mut pick: impl FnMut(K, V) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut found = None;
        self.scan(tx, keys, |key, value| {
            found = pick(key, value);
            Ok(found.is_none())
        })?;
        Ok(found)
    }

    /// The intact rows of a table that may be damaged.
    pub(super) fn salvage(&self, tx: &Tx<'_>) -> Vec<(K, V)> {
        let mut rows = Vec::new();
        // What was read before SQLite gave up is still worth having.
        let _: Result<()> = self.chain.salvage(tx, |link| rows.extend(Self::decode(&link)));
        rows
    }

    fn decode(link: &Link) -> Result<(K, V)> {
        let key = K::take(&mut &link.key[..]);
        key.zip(borsh::from_slice(&link.value).ok()).ok_or(Fault::Corrupt)
    }
}
