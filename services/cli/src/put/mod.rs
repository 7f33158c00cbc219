//! `put`: files, standard input, growing logs and sealed records.

mod tally;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use peks::{Error, FollowOptions, Format, Notice, Place, Presence, PutOptions, Sender};

pub(crate) use self::tally::Tally;
use crate::args::{self, Indexing, State, Token, Where, about, is_dash};
use crate::status::{self, Status};
use crate::terminal::{counted, say, warn};
use crate::time;

#[derive(Args)]
pub(crate) struct Put {
    /// Files, folders, maildirs, mboxes and logs, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The inbox's public key; may repeat
    #[arg(
        long,
        short,
        env = "PEKS_TO",
        value_name = "NAME.pub",
        required_unless_present = "sealed"
    )]
    to: Vec<PathBuf>,
    /// Also store what the owner has deleted
    #[arg(long)]
    again: bool,
    /// Upload records that `peks encrypt` made; needs no key
    #[arg(long, conflicts_with_all = ["keywords", "follow"])]
    sealed: bool,
    /// Ship logs as they grow, through rotations and restarts, until stopped
    #[arg(long, short)]
    follow: bool,
    /// The longest that a line of a followed log or endless input waits to be sealed
    #[arg(long, env = "PEKS_MAX_DELAY", value_name = "TIME", default_value = "10s")]
    #[arg(value_parser = time::delay)]
    max_delay: Duration,
    /// Pause reading while this many MiB wait for the server
    #[arg(long, env = "PEKS_MAX_SPOOL", value_name = "MIB", default_value_t = 256)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    max_spool: u32,
    /// A folder that rotation moves the followed log to, if it is not near the log's own; may repeat
    #[arg(long = "olddir", value_name = "DIR", requires = "follow")]
    old_folders: Vec<PathBuf>,
    /// Print only warnings and errors
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    state: State,
    #[command(flatten)]
    pub(crate) indexing: Indexing,
    #[command(flatten)]
    at: Where,
    #[command(flatten)]
    token: Token,
}

impl Put {
    pub(crate) fn run(self) -> Result<Status> {
        let place = self.at.place(Some(&self.token))?;
        if self.sealed {
            return self.upload_sealed(&place);
        }
        let mut options = self.indexing.options()?;
        options.again = self.again;
        let (streams, files): (Vec<&Path>, Vec<&Path>) =
            self.paths.iter().map(PathBuf::as_path).partition(|path| is_stream(path));
        // Standard input is always new, so a delivery agent needs no secret and no home folder.
        let state = (!files.is_empty()).then(|| self.state.folder()).transpose()?;
        let recipients = self.recipients(&place, state.as_deref())?;

        if self.follow {
            options.format = Some(Format::Log);
            return self.follow(&recipients, &files, &streams, &options);
        }
        let mut status = Status::Success;
        for (sender, label) in recipients.iter().filter(|_| !files.is_empty()) {
            let mut tally = Tally::new(sender, label, &options, self.quiet);
            let result = sender.put_paths(&files, &options, |event| tally.see(event));
            status = status.max(tally.finish(result));
        }
        if !streams.is_empty() {
            let follow = self.follow_options()?;
            for path in streams {
                status = status.max(self.stream(&recipients, path, &options, &follow));
            }
        }
        Ok(status)
    }

    /// A sender for each inbox, with a label for its messages if there are several.
    fn recipients(&self, place: &Place, state: Option<&Path>) -> Result<Vec<Recipient>> {
        let keys = self.to.iter().map(|path| peks::read_public_key(path));
        let mut recipients = Vec::<Recipient>::new();
        for (key, path) in keys.collect::<Result<Vec<_>, _>>()?.into_iter().zip(&self.to) {
            if recipients.iter().all(|(sender, _)| sender.key().inbox() != key.inbox()) {
                let label = (self.to.len() > 1).then(|| format!("{}: ", path.display()));
                let mut sender = Sender::new(place, key)?;
                if let Some(state) = state {
                    sender = sender.with_state(state)?;
                }
                recipients.push((sender, label.unwrap_or_default()));
            }
        }
        Ok(recipients)
    }

    fn follow_options(&self) -> Result<FollowOptions> {
        let mut follow = FollowOptions::new(self.state.path("spool")?);
        follow.max_delay = self.max_delay;
        follow.old_folders = self.old_folders.clone();
        follow.max_spool_len = u64::from(self.max_spool) << 20;
        status::stop_on_signal(&follow.stop)?;
        Ok(follow)
    }

    /// Ships every log to every inbox at once. If one fails all stop, so that it is noticed.
    fn follow(
        &self,
        recipients: &[Recipient],
        files: &[&Path],
        streams: &[&Path],
        options: &PutOptions,
    ) -> Result<Status> {
        let follow = &self.follow_options()?;
        let stop_on_failure = |status| {
            follow.stop.fetch_or(status != Status::Success, Ordering::Relaxed);
            status
        };
        let of_file = |(path, (sender, label)): (&Path, &Recipient)| {
            let result = sender.follow(path, options, follow, |notice| notify(path, notice));
            stop_on_failure(Tally::new(sender, label, options, self.quiet).finish(result))
        };
        let pairs = files.iter().flat_map(|&path| recipients.iter().map(move |to| (path, to)));
        let of_stream =
            |path: &&Path| stop_on_failure(self.stream(recipients, path, options, follow));
        Ok(at_once([true, false], |is_file| match is_file {
            true => at_once(pairs.clone(), of_file),
            false => at_once(streams, of_stream),
        }))
    }

    /// Stores input that can be read only once, in every inbox.
    fn stream(
        &self,
        recipients: &[Recipient],
        path: &Path,
        options: &PutOptions,
        follow: &FollowOptions,
    ) -> Status {
        let name =
            if is_dash(path) { self.indexing.name.clone() } else { path.display().to_string() };
        let copies = match args::open(path) {
            Ok(content) => peks::tee(content, recipients.len()),
            Err(error) => return status::report(error),
        };
        at_once(recipients.iter().zip(copies), |((sender, label), content)| {
            let mut tally = Tally::new(sender, label, options, self.quiet);
            let (see, notify) =
                (|e: peks::Event<'_>| tally.see(e), |n: Notice<'_>| notify(path, n));
            let result = sender.put_endless(&name, content, options, follow, see, notify);
            tally.finish(result)
        })
    }

    fn upload_sealed(&self, place: &Place) -> Result<Status> {
        let (mut status, mut stored, mut unchanged) = (Status::Success, 0, 0);
        for path in &self.paths {
            match self.upload(place, path) {
                Ok(Presence::Stored) => unchanged += 1,
                Ok(Presence::Deleted) if !self.again => {
                    warn(format_args!(
                        "{}: the owner deleted it; --again stores it",
                        path.display()
                    ));
                }
                Ok(Presence::Expired) if !self.again => {
                    warn(format_args!("{}: it has expired; --again stores it", path.display()));
                }
                Ok(_) => stored += 1,
                Err(error) if error.is_temporary() => return Err(error.into()),
                Err(error) => status = status.max(status::report(error)),
            }
        }
        if !self.quiet {
            say(format_args!("Stored {}; {unchanged} there already.", counted(stored, "record")));
        }
        Ok(status)
    }

    fn upload(&self, place: &Place, path: &Path) -> Result<Presence, Error> {
        if !is_stream(path) {
            return Ok(peks::put_sealed(place, path, self.again)?.1);
        }
        // A record is checked before it is sent, which takes a file.
        let mut copy = tempfile::NamedTempFile::new().map_err(about(&std::env::temp_dir()))?;
        io::copy(&mut args::open(path)?, &mut copy).map_err(about(path))?;
        match peks::put_sealed(place, copy.path(), self.again) {
            Err(Error::Content { cause, .. }) => Err(Error::Content { path: path.into(), cause }),
            other => Ok(other?.1),
        }
    }
}

type Recipient = (Sender, String);

/// Whether a path is standard input, a pipe or a device.
fn is_stream(path: &Path) -> bool {
    is_dash(path) || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Does each job on a thread of its own, and returns the worst outcome.
fn at_once<T: Send>(
    jobs: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Status + Sync,
) -> Status {
    thread::scope(|scope| {
        let threads: Vec<_> = jobs.into_iter().map(|job| scope.spawn(|| work(job))).collect();
        let outcomes = threads.into_iter().map(|thread| thread.join().unwrap_or(Status::Failure));
        outcomes.fold(Status::Success, Status::max)
    })
}

fn notify(path: &Path, notice: Notice<'_>) {
    let advice = if matches!(notice, Notice::SpoolFull) { "; see --max-spool" } else { "" };
    let name = if is_dash(path) { Path::new("standard input") } else { path };
    warn(format_args!("{}: {notice}{advice}", name.display()));
}
