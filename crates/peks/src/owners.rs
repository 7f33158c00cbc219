//! Several inboxes as one, for someone who holds several keys.

use std::slice;

use crate::{Error, File, Owner, RecordId, StoreError};

/// The owners of several inboxes, such as those of an old key and a new one.
///
/// Collect it from [`Owner`]s. It asks them in that order.
pub struct Owners(Vec<Owner>);

impl Owners {
    /// Each of the owners.
    pub fn iter(&self) -> slice::Iter<'_, Owner> {
        self.0.iter()
    }

    /// Like [`Owner::file`], for an id that is unique among all the inboxes. It also gives the
    /// owner who can read the file.
    pub fn file(&self, id: &str) -> Result<(&Owner, File), Error> {
        let (index, file) = self.find(id)?;
        Ok((&self.0[index], file?))
    }

    /// Like [`Owner::delete`]: it deletes nothing if an id is wrong, or fits in several inboxes.
    /// Each file's id is returned once.
    pub fn delete(&self, ids: &[impl AsRef<str>]) -> Result<Vec<RecordId>, Error> {
        let mut ids_by_owner = vec![Vec::new(); self.0.len()];
        for id in ids {
            // A lone owner checks the ids itself, so finding them here would double the work.
            let index = if self.0.len() == 1 { 0 } else { self.find(id.as_ref())?.0 };
            ids_by_owner[index].push(id);
        }
        let mut deleted = Vec::new();
        for (owner, ids) in self.iter().zip(ids_by_owner) {
            if !ids.is_empty() {
                deleted.extend(owner.delete(&ids)?);
            }
        }
        deleted.sort_unstable();
        deleted.dedup();
        Ok(deleted)
    }

    /// Ends a grant, and says whether any inbox had one with that id.
    pub fn revoke(&self, id: &str) -> Result<bool, Error> {
        let mut was_found = false;
        for owner in self {
            was_found |= owner.revoke(id)?;
        }
        Ok(was_found)
    }

    /// The index of the one owner who has this id, and the file or why it does not open.
    fn find(&self, id: &str) -> Result<(usize, Result<File, Error>), Error> {
        let mut found = None;
        for (index, owner) in self.iter().enumerate() {
            match owner.file(id) {
                Err(Error::UnknownId(_)) => {}
                // A damaged record counts as found, so that it can be deleted.
                Err(error) if !is_damage(&error) => return Err(error),
                _ if found.is_some() => return Err(Error::AmbiguousId(id.to_owned())),
                file => found = Some((index, file)),
            }
        }
        found.ok_or_else(|| Error::UnknownId(id.to_owned()))
    }
}

/// Whether an error says that a record is there, but does not open.
fn is_damage(error: &Error) -> bool {
    matches!(
        error,
        Error::Record { .. } | Error::Incomplete(_) | Error::Store(StoreError::Broken(_))
    )
}

impl FromIterator<Owner> for Owners {
    fn from_iter<I: IntoIterator<Item = Owner>>(owners: I) -> Self {
        Self(owners.into_iter().collect())
    }
}

impl IntoIterator for Owners {
    type Item = Owner;
    type IntoIter = std::vec::IntoIter<Owner>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Owners {
    type Item = &'a Owner;
    type IntoIter = slice::Iter<'a, Owner>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
