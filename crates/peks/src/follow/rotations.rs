//! Where rotation has put the generations of a followed log.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use crate::log::elsewhere::Elsewhere;
use crate::log::file::{Found, Identity, LogFile, folder_of, if_readable, is_unset, name_of};
use crate::log::name::{Rotation, Tag, is_compressed};
use crate::log::sighting::{ROUNDING, Sighting, WITNESS_LEN};

/// A followed path, and the folders that its user has named for its rotations.
#[derive(Clone)]
pub(super) struct Watched {
    pub(super) live: PathBuf,
    pub(super) old_folders: Vec<PathBuf>,
}

/// The files around a log at one moment.
pub(super) struct Rotations<'a> {
    live: &'a Path,
    near: Vec<Found>,
    /// Those in other folders that are named as its rotations, once they have been needed: under
    /// its folder, and beside that.
    far: Option<[Vec<Found>; 2]>,
    /// The files that are known to be some generation, and so are no other.
    taken: Vec<Identity>,
    /// The files that were there before, beside the generations, and so are none of them.
    earlier: Vec<Identity>,
}

impl Watched {
    /// Lists the log's folder, the named ones, and those in which generations were last seen.
    pub(super) fn rotations<'s>(
        &self,
        known: impl IntoIterator<Item = &'s Sighting>,
    ) -> io::Result<Rotations<'_>> {
        let mut folders = BTreeSet::from_iter(self.old_folders.iter().cloned());
        folders.insert(folder_of(&self.live).to_owned());
        let mut taken = Vec::new();
        for seen in known {
            folders.insert(folder_of(&seen.path.to_path()).to_owned());
            taken.push(seen.identity);
        }
        let mut near = Vec::new();
        for folder in folders {
            near.extend(Found::all_in(&folder)?);
        }
        Ok(Rotations { live: &self.live, near, far: None, taken, earlier: Vec::new() })
    }
}

impl Rotations<'_> {
    /// Rules out the [`identities`](Self::identities) of an earlier look.
    pub(super) fn besides(self, earlier: &[Identity]) -> Self {
        Self { earlier: earlier.to_vec(), ..self }
    }

    /// The file under the followed path.
    pub(super) fn live(&self) -> Option<&Found> {
        self.near.iter().find(|found| found.path == self.live)
    }

    pub(super) fn with_identity(&self, identity: &Identity) -> Option<&Found> {
        self.near.iter().find(|found| found.identity.is(identity))
    }

    /// The file with an identity, unless that is the live one, which may have been emptied since.
    pub(super) fn rotated(&self, identity: &Identity) -> Option<&Found> {
        self.with_identity(identity).filter(|found| found.path != self.live)
    }

    /// Whether a rotation has left a file since the earlier look.
    pub(super) fn has_rotated(&self) -> bool {
        self.new_rotations().next().is_some()
    }

    /// The files that rotation has left since the earlier look.
    fn new_rotations(&self) -> impl Iterator<Item = &Found> {
        let files = self.near.iter().chain(self.far());
        files.filter(|found| self.is_rotation(found) && !self.is_earlier(found))
    }

    /// Those of them that are no known generation, oldest first.
    pub(super) fn unclaimed(&self) -> Vec<Found> {
        let mut unclaimed = Vec::from_iter(self.new_rotations().cloned());
        unclaimed.retain(|found| !self.is_taken(found));
        unclaimed.sort_by_key(|found| found.modified);
        unclaimed
    }

    /// Notes that a file is a known generation.
    pub(super) fn claim(&mut self, found: &Found) {
        self.taken.push(found.identity);
    }

    pub(super) fn is_rotation(&self, found: &Found) -> bool {
        Rotation::of(&name_of(self.live), &found.name()).is_some()
    }

    /// The files that are named as its rotations.
    pub(super) fn identities(&self) -> Vec<Identity> {
        self.near
            .iter()
            .filter(|found| self.is_rotation(found))
            .map(|found| found.identity)
            .collect()
    }

    /// Whether the log's files are still named as they were, so that no rotation came between.
    pub(super) fn is_like(&self, later: &Self) -> bool {
        let of_log = |all: &Self| {
            let files = all.near.iter().filter(|f| f.path == self.live || self.is_rotation(f));
            files.map(|found| (found.path.clone(), found.identity)).collect::<Vec<_>>()
        };
        of_log(self) == of_log(later)
    }

    /// The file that a generation now is: itself, or a copy, compressed or not.
    pub(super) fn locate(&mut self, seen: &Sighting) -> io::Result<Option<(Found, LogFile)>> {
        let mut located = seen.locate(&self.near, |found| self.may_be_copy(found, seen))?;
        // What stands under the followed path may only begin as the generation did.
        let is_doubtful =
            |found: &Found| found.path == self.live && !found.identity.is(&seen.identity);
        if located.as_ref().is_none_or(|(found, _)| is_doubtful(found)) {
            self.search();
            for far in self.far.iter().flatten() {
                if let Some(copy) = seen.locate(far, |found| self.may_be_copy(found, seen))? {
                    located = Some(copy);
                    break;
                }
            }
        }
        if let Some((found, _)) = &located {
            self.claim(found);
        }
        Ok(located)
    }

    /// The copy that `copytruncate` made of a generation, if the live file was then emptied and
    /// has merely begun with the same text again.
    pub(super) fn truncated_to(
        &mut self,
        seen: &Sighting,
        (live, live_file): &mut (Found, LogFile),
    ) -> io::Result<Option<(Found, LogFile)>> {
        let located = seen.locate(&self.unclaimed(), |copy| copy.modified >= seen.modified)?;
        let Some((copy, mut file)) = located else { return Ok(None) };
        let is_emptied = match if_readable(file.len_as_start_of(live_file))? {
            // It was written after the copy was made, and yet has no more than that.
            Some(Some(len)) => len == live.len && live.modified > copy.modified,
            Some(None) => true,
            None => false,
        };
        if !is_emptied {
            return Ok(None);
        }
        self.claim(&copy);
        Ok(Some((copy, file)))
    }

    /// The generations that came and went after `last` without being seen, oldest first. `now` is
    /// where `last` has got to, if it was found.
    pub(super) fn unseen_after(&self, last: &Sighting, now: Option<&Found>) -> Vec<Found> {
        let live = name_of(self.live);
        let last_name = now.map(Found::name);
        let last_rotation = last_name.as_ref().and_then(|name| Rotation::of(&live, name));
        let is_later = |found: &&Found| {
            let name = found.name();
            let Some(rotation) = Rotation::of(&live, &name) else { return false };
            let is_newer = !is_unset(last.modified)
                && found.modified > last.modified
                && found.identity.born.is_none_or(|born| born >= last.modified);
            match &last_rotation {
                None => is_newer,
                Some(last_rotation) if !rotation.is_like(last_rotation) => false,
                Some(_) if matches!(rotation.tag, Tag::OtherDate(_)) => is_newer,
                Some(last_rotation) if rotation.tag > last_rotation.tag => {
                    found.modified >= last.modified - ROUNDING
                }
                // Some loggers count upwards. But an old file that was compressed looks new too.
                Some(_) => is_newer && !is_compressed(&name),
            }
        };
        // Where `last` has gone, the later ones have gone too. If it was empty, nothing shows where.
        let is_beside_last = |found: &&Found| match now.filter(|now| now.path != self.live) {
            Some(now) => folder_of(&now.path) == folder_of(&found.path),
            None => last.offset == 0,
        };
        let far = self.far().filter(is_beside_last);
        let mut unseen: Vec<&Found> = self.near.iter().chain(far).filter(is_later).collect();
        // A file that is being compressed is there twice.
        let all = unseen.clone();
        let is_twin = |found: &Found| {
            let plain = found.path.with_extension("");
            is_compressed(&found.name()) && all.iter().copied().chain(now).any(|f| f.path == plain)
        };
        unseen.retain(|found| !self.is_taken(found) && !self.is_earlier(found) && !is_twin(found));

        // Tags order the files that were written within one tick of the clock.
        let names: Vec<_> = unseen.iter().map(|found| found.name()).collect();
        let tag = |name| Rotation::of(&live, name).map_or(Tag::None, |rotation| rotation.tag);
        let mut order: Vec<usize> = (0..unseen.len()).collect();
        order.sort_by_key(|&index| (unseen[index].modified, tag(&names[index])));
        order.into_iter().map(|index| unseen[index].clone()).collect()
    }

    fn may_be_copy(&self, found: &Found, seen: &Sighting) -> bool {
        if self.is_taken(found) {
            return false;
        }
        if found.path != self.live {
            // The earlier look may have caught a generation while it was being compressed.
            let is_neighbour = self.is_earlier(found) && !is_compressed(&found.name());
            return self.is_rotation(found) && !is_neighbour;
        }
        // A tool may have replaced the file by a copy. But a few equal bytes, and no more, are
        // likelier a job that has run again, unless even their time is the same.
        let was_live = [self.live, Path::new("")].contains(&&*seen.path.to_path());
        was_live
            && (found.len > seen.offset
                || seen.offset >= WITNESS_LEN
                || found.modified == seen.modified
                || seen.identity.born.is_none())
    }

    fn is_taken(&self, found: &Found) -> bool {
        self.taken.iter().any(|identity| identity.is(&found.identity))
    }

    fn is_earlier(&self, found: &Found) -> bool {
        self.earlier.iter().any(|identity| identity.is(&found.identity))
    }

    /// Looks in the other folders to which rotation may have moved files, unless it has done so.
    pub(super) fn search(&mut self) {
        self.far.get_or_insert_with(|| {
            let mut far = Elsewhere::default().rotations(self.live);
            let is_new = |found: &Found| self.near.iter().all(|near| near.path != found.path);
            far.iter_mut().for_each(|files| files.retain(is_new));
            far
        });
    }

    fn far(&self) -> impl Iterator<Item = &Found> {
        self.far.iter().flat_map(|[under, beside]| under.iter().chain(beside))
    }
}
