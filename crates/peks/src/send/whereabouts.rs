//! Where the file of a log that was put before has got to.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use peks_seal::Mark;

use super::ledger::{KnownLog, Namesakes};
use crate::log::elsewhere::Elsewhere;
use crate::log::file::{Found, folder_of, name_of};
use crate::log::name::{Rotation, has_counted_up, is_compressed, lasting_start};

/// It keeps its findings for one put, in which a thousand files may ask after the same logs.
#[derive(Default)]
pub(super) struct Whereabouts {
    listings: HashMap<PathBuf, Vec<Found>>,
    elsewhere: Elsewhere,
    /// By its key, what each log's own folder has of it.
    at_home: HashMap<Mark, Option<Found>>,
}

impl Whereabouts {
    /// The file that a log now is: `file`, or one that has a better claim.
    pub(super) fn locate(
        &mut self,
        log: &KnownLog,
        namesakes: &Namesakes,
        file: &Found,
    ) -> io::Result<Option<Found>> {
        // A file that the ledger has as another log is no copy of this one.
        let is_free = |found: &Found| namesakes.with_identity(&found.identity).next().is_none();
        let best = |files: &[Found]| {
            let located = log.seen.locate(files, |found| may_hold(found, log) && is_free(found))?;
            io::Result::Ok(located.map(|(found, _)| found))
        };

        let at_home = match self.at_home.get(&log.key) {
            Some(known) if known.as_ref().is_none_or(is_free) => known.clone(),
            _ => {
                let found = best(&self.neighbours(log)?)?;
                self.at_home.insert(log.key, found.clone());
                found
            }
        };
        // No copy has a better claim than the log's own file.
        if at_home.as_ref().is_some_and(|found| found.identity.is(&log.seen.identity)) {
            return Ok(at_home);
        }

        let others = self.beyond_home(log, file);
        if others.is_empty() {
            return Ok(at_home);
        }
        best(&[Vec::from_iter(at_home), others].concat())
    }

    /// The files of other folders that a log may have become.
    fn beyond_home(&mut self, log: &KnownLog, file: &Found) -> Vec<Found> {
        let old_path = log.seen.path.to_path();
        if file.path == old_path {
            // It may be the next generation, which reads alike, while the log lies in an `olddir`.
            self.elsewhere.rotations(&old_path).concat()
        } else if folder_of(&file.path) != folder_of(&old_path) {
            vec![file.clone()]
        } else {
            Vec::new()
        }
    }

    /// The files of its folder that a log may have become.
    fn neighbours(&mut self, log: &KnownLog) -> io::Result<Vec<Found>> {
        let old_path = log.seen.path.to_path();
        if let Ok(itself) = Found::at(&old_path)
            && itself.identity.is(&log.seen.identity)
            && itself.modified == log.seen.modified
        {
            return Ok(vec![itself]);
        }
        let folder = folder_of(&old_path);
        if !self.listings.contains_key(folder) {
            self.listings.insert(folder.to_owned(), Found::all_in(folder)?);
        }
        let old_name = name_of(&old_path);
        let start = lasting_start(&old_name);
        let is_near = |other: &&Found| {
            other.identity.is(&log.seen.identity) || other.name().starts_with(start)
        };
        Ok(self.listings[folder].iter().filter(is_near).cloned().collect())
    }
}

/// Whether a file's path allows it to be a known log, although it is another file.
pub(super) fn may_hold(file: &Found, log: &KnownLog) -> bool {
    let old_path = log.seen.path.to_path();
    if old_path == file.path {
        return !log.has_left_path;
    }
    let before = name_of(&old_path);
    let after = file.name();
    // Counting up only renames, so a higher count alone is likelier another job's number.
    let is_copied =
        file.modified == log.seen.modified || is_compressed(&after) && !is_compressed(&before);
    Rotation::of(&before, &after).is_some() || is_copied && has_counted_up(&before, &after)
}
