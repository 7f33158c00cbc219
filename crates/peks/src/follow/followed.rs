//! A `put` of a file that a follower ships.
//!
//! The follower's log runs through all generations of the file, so a put that made chunks of its
//! own would store their lines a second time. It does the follower's work once instead.

use std::io;
use std::path::Path;
use std::sync::Mutex;

use peks_text::Description;
use peks_text::log::{MAX_CHUNK_LEN, hole_len, next_chunk};

use super::options::{FollowOptions, Notice};
use super::rotations::Watched;
use super::ship::Shipment;
use super::spool::Spool;
use super::start::is_stored;
use super::tail::Tail;
use crate::log::file::{Found, Identity, LogFile, folder_of, if_readable, name_of};
use crate::log::name::Rotation;
use crate::log::sighting::Sighting;
use crate::send::upload::Uploader;
use crate::{Error, Event, PutOptions, Sender};

/// The followers that have shipped to one inbox.
pub(crate) struct Followers(Vec<Follower>);

struct Follower {
    spool: Spool,
    watched: Watched,
    place: String,
    /// The files that it may answer for, and after a visit those that it does.
    files: Vec<Identity>,
    state: State,
}

#[derive(PartialEq)]
enum State {
    Unvisited,
    Running,
    CaughtUp,
}

impl Followers {
    pub(crate) fn of(sender: &Sender) -> Result<Self, Error> {
        let Some(state) = &sender.state else { return Ok(Self(Vec::new())) };
        let mut followers = Vec::new();
        for spool in Spool::all(&state.join("spool"))? {
            if spool.is_for(sender.key.inbox())
                && spool.is_of(sender)
                && let Some(label) = spool.label()?
                && let Some((live, old_folders)) = label.log
                && let Some(checkpoint) = spool.checkpoint()?
            {
                let old_folders = old_folders.iter().map(|folder| folder.to_path()).collect();
                let watched = Watched { live: live.to_path(), old_folders };
                let mut files: Vec<_> =
                    checkpoint.generations.open.iter().map(|open| open.seen.identity).collect();
                files.extend(Found::at(&watched.live).map(|live| live.identity));
                let state = State::Unvisited;
                followers.push(Follower { spool, watched, place: label.place, files, state });
            }
        }
        Ok(Self(followers))
    }

    /// Leaves a file to its follower, and says whether it has one.
    pub(crate) fn take(
        &mut self,
        uploader: &mut Uploader<'_>,
        path: &Path,
        options: &PutOptions,
    ) -> Result<bool, Error> {
        if self.0.is_empty() {
            return Ok(false);
        }
        let file = &Found::at(path).map_err(Error::file(path))?;
        for follower in &mut self.0 {
            let name = file.name();
            let is_rotation = Rotation::of(&name_of(&follower.watched.live), &name).is_some();
            if follower.state == State::Unvisited && (is_rotation || follower.has(file)) {
                follower.visit(uploader, options)?;
            }
            if follower.has(file) {
                if follower.state == State::Running {
                    let reason = "a running `peks put --follow` ships it";
                    uploader.progress.tell(Event::Ignored(&file.path, reason));
                }
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Follower {
    fn has(&self, file: &Found) -> bool {
        self.files.iter().any(|identity| identity.is(&file.identity))
    }

    fn visit(&mut self, uploader: &mut Uploader<'_>, options: &PutOptions) -> Result<(), Error> {
        let sender = uploader.sender;
        self.files.clear();
        self.state = State::CaughtUp;
        let Some(checkpoint) = self.spool.checkpoint()? else { return Ok(()) };
        if self.place != sender.place && !is_stored(sender, &checkpoint.chain)? {
            // It ships to another store, so this one needs the files put.
            return Ok(());
        }
        // Even if its work fails, a put of its files would be no remedy.
        let outcome = match self.spool.try_lock()? {
            Some(_lock) => self.catch_up(uploader, options),
            None => {
                self.state = State::Running;
                Ok(())
            }
        };
        self.files = self.locate_files()?;
        outcome
    }

    fn catch_up(&self, uploader: &mut Uploader<'_>, options: &PutOptions) -> Result<(), Error> {
        let sender = uploader.sender;
        let Self { spool, watched, .. } = self;
        let Some(label) = spool.label()? else { return Ok(()) };
        spool.prepare(&label)?;
        let Some(checkpoint) = spool.checkpoint()? else { return Ok(()) };
        if options.again {
            spool.mark_unverified()?;
        }
        // What a follower would tell its operator of a loss is a failure of this put.
        let losses = Mutex::new(Vec::new());
        let notify = |notice: Notice<'_>| {
            if matches!(notice, Notice::Cut | Notice::Lost(_)) {
                let cause = io::Error::other(notice.to_string());
                losses.lock().expect("nothing panics here").push(Error::file(&watched.live)(cause));
            }
        };
        let description = &super::describe(&label.name, options)?;
        let follow = &FollowOptions::new(folder_of(&spool.folder));
        let tail = Tail::new(watched, spool.journal(), checkpoint.generations.clone(), &notify);
        let shipment = Shipment {
            sender,
            spool,
            watched: Some(watched),
            description,
            follow,
            notify: &notify,
            is_patient: false,
            again: options.again,
        };
        let mut report = shipment.run(tail.until_idle(), checkpoint)?;
        report.failures.append(&mut losses.lock().expect("nothing panics here"));
        uploader.count_also(report);
        self.put_unfinished_line(uploader, description)
    }

    /// A follower waits for the end of a last line, but a put stores all that there is. The
    /// follower's next chunk will supersede this fragment.
    fn put_unfinished_line(
        &self,
        uploader: &mut Uploader<'_>,
        log: &Description,
    ) -> Result<(), Error> {
        let Some(mut checkpoint) = self.spool.checkpoint()? else { return Ok(()) };
        let Some(newest) = checkpoint.generations.open.last() else { return Ok(()) };
        let unread = if_readable(unread(&self.watched.live, &newest.seen));
        let unread = unread.map_err(Error::file(&self.watched.live))?.unwrap_or_default();
        let line = &unread[hole_len(&unread, checkpoint.encoding)..];
        // A line that has been finished meanwhile is left to the next run.
        if line.is_empty() || next_chunk(line, checkpoint.encoding, false).is_some() {
            return Ok(());
        }
        let description = checkpoint.describe(log);
        let draft = checkpoint.chain.end_with(&uploader.sender.secret, &description, line);
        uploader.add(draft, line.to_vec())
    }

    /// The files that are generations of its log, or are about to be.
    fn locate_files(&self) -> Result<Vec<Identity>, Error> {
        let failed = Error::file(&self.watched.live);
        let open = self.spool.checkpoint()?.map(|latest| latest.generations.open);
        let known = [self.spool.journal().closed()?, open.unwrap_or_default()].concat();
        let mut around = self.watched.rotations(known.iter().map(|g| &g.seen)).map_err(&failed)?;
        let mut files: Vec<Identity> =
            around.live().map(|live| live.identity).into_iter().collect();
        for generation in &known {
            let seen = &generation.seen;
            match around.rotated(&seen.identity) {
                Some(found) => files.push(found.identity),
                None => {
                    files.extend(around.locate(seen).map_err(&failed)?.map(|(f, _)| f.identity))
                }
            }
        }
        Ok(files)
    }
}

/// As much as a chunk can hold of what comes after a sighting, if it is of the file at this path.
fn unread(path: &Path, seen: &Sighting) -> io::Result<Vec<u8>> {
    let mut file = LogFile::open(path)?;
    if !seen.identity.is(&Found::at(path)?.identity) || !seen.holds_in(&mut file)? {
        return Ok(Vec::new());
    }
    file.read(seen.offset, seen.offset + MAX_CHUNK_LEN as u64)
}
