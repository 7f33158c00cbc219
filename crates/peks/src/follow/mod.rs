//! Shipping a log as it grows.
//!
//! Lines come from a file ([`tail`]), from [`many`], from [`journald`] or from a [`pipe`]. One thread
//! seals them into the [`spool`] ([`ship`]), and a [`courier`] takes them to the store. A [`journal`] says which bytes each chunk
//! was made of, so that one which the store has lost can be made again ([`resend`]). What
//! is lost for good is reported in a [`gap`] note, and an enrolled device has a [`heart`].

mod courier;
mod entry;
mod followed;
mod gap;
mod heart;
mod journal;
mod journald;
mod many;
mod options;
mod pipe;
mod reader;
mod resend;
mod rotations;
mod ship;
mod source;
mod spool;
mod start;
mod strays;
mod survey;
mod tail;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use peks_text::{Description, Format};

use self::entry::{Checkpoint, Generations};
pub(crate) use self::followed::Followers;
pub use self::options::{FollowOptions, Notice};
use self::pipe::Pipe;
use self::rotations::Watched;
use self::ship::{Shipment, retry_until_stopped};
use self::spool::{Label, Spool};
use self::start::Start;
use self::tail::Tail;
use crate::log::chain::Chain;
use crate::log::file::folder_of;
use crate::log::sighting::StoredPath;
use crate::send::item::Input;
use crate::{Error, Event, PutOptions, Report, Sender};

impl Sender {
    /// Ships a log file's lines as they are written, until told to stop.
    ///
    /// The file need not exist yet. It may be rotated and compressed, this process or the server
    /// restarted, and the server restored from a backup: each line that is still in a file is
    /// stored once, and all generations of the file make one log.
    pub fn follow(
        &self,
        path: &Path,
        options: &PutOptions,
        follow: &FollowOptions,
        notify: impl Fn(Notice<'_>) + Sync,
    ) -> Result<Report, Error> {
        let name = path.to_string_lossy();
        let options = &PutOptions { format: Some(Format::Log), ..options.clone() };
        let started = retry_until_stopped(follow, &notify, may_pass, || {
            let watched = watch(path, follow).map_err(Error::file(path))?;
            let spool = Spool::of_file(&follow.spool, self, &watched.live);
            let lock = spool.lock_for(path)?;
            let old_folders = watched.old_folders.iter().map(|f| StoredPath::from(&**f)).collect();
            let log = Some((StoredPath::from(&*watched.live), old_folders));
            spool.prepare(&Label { place: self.place.clone(), name: name.to_string(), log })?;
            let input = &Input::event(&name);
            let start = Start { sender: self, spool: &spool, watched: &watched, input, options };
            let checkpoint = start.checkpoint(&notify)?;
            Ok((watched, spool, lock, checkpoint))
        });
        let (watched, spool, _lock, checkpoint) = match started {
            // It was stopped before there was a file, so it has missed nothing.
            Err(error) if is_absence(&error) => return Ok(Report::default()),
            started => started?,
        };

        let tail = Tail::new(&watched, spool.journal(), checkpoint.generations.clone(), &notify);
        let shipment = Shipment {
            sender: self,
            spool: &spool,
            watched: Some(&watched),
            description: &describe(&name, options)?,
            follow,
            notify: &notify,
            is_patient: true,
            again: false,
        };
        shipment.run(tail, checkpoint)
    }

    /// Like [`put_with`](Self::put_with), for input that may never end.
    ///
    /// A log, or text whose beginning takes longer than the delay to come, goes through the spool
    /// as it arrives. Anything else is put as a whole.
    pub fn put_endless(
        &self,
        name: &str,
        content: impl Read + Send + 'static,
        options: &PutOptions,
        follow: &FollowOptions,
        progress: impl FnMut(Event<'_>),
        notify: impl Fn(Notice<'_>) + Sync,
    ) -> Result<Report, Error> {
        let mut pipe = Pipe::new(name, content);
        let whole_head = pipe.await_head(follow, options.format == Some(Format::Log))?;
        let (described, _) = Input::event(name).describe(pipe.head(), options)?;
        let is_packed = described.packed.is_some();
        let mut description = described.packed.unwrap_or(described.description);
        if !whole_head && options.format.is_none() && description.format == Format::Text {
            description.format = Format::Log;
            description.clock = Some(options.clock());
        }
        if description.format != Format::Log {
            return self.put_with(name, pipe, options, progress);
        }
        if is_packed || pipe.has_ended() {
            let report = self.put_with(name, pipe, options, progress)?;
            strays::drain_pipes(self, &follow.spool, &notify);
            return Ok(report);
        }

        let (spool, _lock) =
            retry_until_stopped(follow, &notify, may_pass, || self.spool_for_pipe(name, follow))?;
        let shipment = Shipment {
            sender: self,
            spool: &spool,
            watched: None,
            description: &description,
            follow,
            notify: &notify,
            is_patient: true,
            again: false,
        };
        let start = Checkpoint::new(Chain::random(), description.encoding, Generations::default());
        shipment.run(pipe, start)
    }

    /// The first spool for pipes that no other process has. What it still holds goes out first.
    fn spool_for_pipe(&self, name: &str, follow: &FollowOptions) -> Result<(Spool, File), Error> {
        let mut number = 0;
        loop {
            let spool = Spool::of_pipe(&follow.spool, self.key.inbox(), number);
            if let Some(lock) = spool.try_lock()? {
                spool.prepare(&Label {
                    place: self.place.clone(),
                    name: name.into(),
                    log: None,
                })?;
                return Ok((spool, lock));
            }
            number += 1;
        }
    }
}

/// The followed path, with no links in its folder. The file itself may be a link that rotation moves.
fn watch(path: &Path, follow: &FollowOptions) -> io::Result<Watched> {
    let absolute = std::path::absolute(path)?;
    let live = folder_of(&absolute).canonicalize()?.join(absolute.file_name().unwrap_or_default());
    let old_folders = follow.old_folders.iter().map(std::path::absolute);
    Ok(Watched { live, old_folders: old_folders.collect::<io::Result<_>>()? })
}

/// What all chunks of a followed log have in common.
fn describe(name: &str, options: &PutOptions) -> Result<Description, Error> {
    let options = PutOptions { format: Some(Format::Log), ..options.clone() };
    Ok(Input::event(name).describe(&b""[..], &options)?.0.description)
}

/// Whether a failure to start may mend itself, as it often does soon after a device boots.
fn may_pass(error: &Error) -> bool {
    let is_too_large =
        matches!(error, Error::File { cause, .. } if cause.kind() == io::ErrorKind::FileTooLarge);
    is_absence(error) || is_too_large || error.is_temporary() || matches!(error, Error::Store(_))
}

fn is_absence(error: &Error) -> bool {
    matches!(error, Error::File { cause, .. } if cause.kind() == io::ErrorKind::NotFound)
}
