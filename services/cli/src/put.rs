//! `put`: files, IMAP accounts, standard input, growing logs and sealed records.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use peks::{
    DeviceKey, Error, FollowOptions, Format, Notice, Place, Presence, PublicKey, PutOptions, Query,
    Sender,
};

use crate::account::{self, Account, Login};
use crate::args::{self, Indexing, State, Token, Where};
use crate::paths::{about, is_dash, is_stream};
use crate::status::{self, Status};
use crate::tally::Tally;
use crate::terminal::{counted, say, warn};
use crate::{input, time};

#[derive(Args)]
pub(crate) struct Put {
    /// Files, folders, maildirs, mboxes and logs, imaps://USER@HOST/[FOLDER], or - for standard input
    #[arg(required_unless_present = "journal", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The inbox's public key, or this device's file from `peks enroll`; may repeat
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
    /// Ship logs as they grow, through rotations and restarts, or wait for new mail, until stopped; a
    /// PATH may be a folder, or a pattern in quotes
    #[arg(long, short)]
    follow: bool,
    /// Ship systemd's journal, and follow it and any PATH until stopped
    #[arg(long, conflicts_with = "sealed")]
    journal: bool,
    /// Add WORD as a keyword wherever QUERY has a hit, in a log on one line; may repeat
    #[arg(long = "keyword-if", value_name = "WORD=QUERY", conflicts_with = "sealed")]
    rules: Vec<String>,
    /// The longest that an enrolled follower stays silent about a log
    #[arg(long, env = "PEKS_HEARTBEAT", value_name = "TIME", default_value = "5m")]
    #[arg(value_parser = time::delay)]
    heartbeat: Duration,
    /// The longest that a line of a followed log or endless input waits to be sealed, and how
    /// often the folders of a followed account are looked at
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
    login: Login,
    #[command(flatten)]
    at: Where,
    #[command(flatten)]
    token: Token,
}

impl Put {
    pub(crate) fn run(self) -> Result<Status> {
        if self.sealed {
            return self.upload_sealed(&self.at.place(Some(&self.token))?);
        }
        let mut options = self.indexing.options()?;
        options.again = self.again;
        let urls: Vec<&str> = self.paths.iter().filter_map(|path| account::url(path)).collect();
        let paths =
            self.paths.iter().map(PathBuf::as_path).filter(|path| account::url(path).is_none());
        let (streams, files): (Vec<&Path>, Vec<&Path>) = paths.partition(|path| is_stream(path));
        let accounts: Vec<Account> =
            urls.iter().map(|url| Account::new(url, &self.login)).collect::<Result<_>>()?;
        // Standard input is always new, so a delivery agent needs no secret and no home folder.
        let state = (streams.len() < self.paths.len()).then(|| self.state.folder()).transpose()?;
        let recipients = self.recipients(state.as_deref())?;

        if self.follow || self.journal {
            options.format = Some(Format::Log);
            return self.follow_all(&recipients, &accounts, &files, &streams, &options);
        }
        let mut status = Status::Success;
        for (account, recipient) in
            accounts.iter().flat_map(|a| recipients.iter().map(move |r| (a, r)))
        {
            let mut tally = self.tally(recipient, &options);
            let result = account.put(&recipient.sender, &options, None, &mut tally);
            status = status.max(tally.finish(result));
        }
        if !files.is_empty() {
            for recipient in &recipients {
                let mut tally = self.tally(recipient, &options);
                let result =
                    recipient.sender.put_paths(&files, &options, |event| tally.on_event(event));
                status = status.max(tally.finish(result));
            }
        }
        if !streams.is_empty() {
            let follow_options = self.follow_options()?;
            for path in streams {
                status = status.max(self.put_stream(&recipients, path, &options, &follow_options));
            }
        }
        Ok(status)
    }

    /// One for each inbox, even if its key is named twice.
    fn recipients(&self, state: Option<&Path>) -> Result<Vec<Recipient>> {
        // All keys and rules are read first, so that a bad one creates no store and no state.
        let keys = self.to.iter().map(|path| self.read_key(path)).collect::<Result<Vec<_>>>()?;
        let rules = self.rules.iter().map(|rule| parse_rule(rule)).collect::<Result<Vec<_>>>()?;
        let mut recipients = Vec::<Recipient>::new();
        for (key, path) in keys.into_iter().zip(&self.to) {
            let mut sender = match key {
                Key::Public(key) => Sender::new(&self.at.place(Some(&self.token))?, *key)?,
                Key::Device(key) => {
                    Sender::enrolled(&self.at.place_for(key.server.as_ref(), &self.token)?, *key)?
                }
            };
            if recipients.iter().any(|other| other.sender.key().inbox() == sender.key().inbox()) {
                continue;
            }
            for (keyword, query) in &rules {
                sender = sender.with_keyword_if(keyword, query.clone())?;
            }
            if let Some(state) = state {
                sender = sender.with_state(state)?;
            }
            let label =
                if self.to.len() > 1 { format!("{}: ", path.display()) } else { String::new() };
            recipients.push(Recipient { sender, label });
        }
        Ok(recipients)
    }

    fn read_key(&self, path: &Path) -> Result<Key> {
        let Some(device) = DeviceKey::read(path)? else {
            return Ok(Key::Public(Box::new(peks::read_public_key(path)?)));
        };
        let name = device.name();
        let is_its_own = self.indexing.source.as_ref().is_none_or(|source| source == name);
        ensure!(is_its_own, "{} signs only as {name}; leave out --source", path.display());
        Ok(Key::Device(Box::new(device)))
    }

    fn tally<'a>(&self, recipient: &'a Recipient, options: &'a PutOptions) -> Tally<'a> {
        Tally::new(&recipient.sender, &recipient.label, options, self.quiet)
    }

    fn follow_options(&self) -> Result<FollowOptions> {
        let mut options = FollowOptions::new(self.state.path("spool")?);
        options.max_delay = self.max_delay;
        options.heartbeat = self.heartbeat;
        options.old_folders = self.old_folders.clone();
        options.max_spool_len = u64::from(self.max_spool) << 20;
        status::stop_on_signal(&options.stop)?;
        Ok(options)
    }

    /// Ships every log and account to every inbox at once. If one fails all stop, so that it is noticed.
    fn follow_all(
        &self,
        recipients: &[Recipient],
        accounts: &[Account],
        files: &[&Path],
        streams: &[&Path],
        options: &PutOptions,
    ) -> Result<Status> {
        let follow_options = &self.follow_options()?;
        let stop_on_failure = |status| {
            if status != Status::Success {
                follow_options.stop.store(true, Ordering::Relaxed);
            }
            status
        };
        Ok(thread::scope(|scope| {
            let mut threads = Vec::new();
            // Each inbox has its own follower of a file, so that one which is away delays no other.
            for &path in files {
                for recipient in recipients {
                    threads.push(scope.spawn(move || {
                        let sender = &recipient.sender;
                        let result = if is_folder_or_pattern(path) {
                            sender.follow_many(path, options, follow_options, print_notice)
                        } else {
                            sender.follow(path, options, follow_options, |notice| {
                                print_notice(path, notice)
                            })
                        };
                        stop_on_failure(self.tally(recipient, options).finish(result))
                    }));
                }
            }
            for recipient in recipients.iter().filter(|_| self.journal) {
                threads.push(scope.spawn(move || {
                    let notify =
                        |notice: Notice<'_>| print_notice(Path::new("the journal"), notice);
                    let result = recipient.sender.follow_journal(options, follow_options, notify);
                    stop_on_failure(self.tally(recipient, options).finish(result))
                }));
            }
            for account in accounts {
                for recipient in recipients {
                    threads.push(scope.spawn(move || {
                        let mut tally = self.tally(recipient, options);
                        let result = account.put(
                            &recipient.sender,
                            options,
                            Some(follow_options),
                            &mut tally,
                        );
                        stop_on_failure(tally.finish(result))
                    }));
                }
            }
            for &path in streams {
                threads.push(scope.spawn(move || {
                    stop_on_failure(self.put_stream(recipients, path, options, follow_options))
                }));
            }
            join_all(threads)
        }))
    }

    /// Stores input that can be read only once, in every inbox.
    fn put_stream(
        &self,
        recipients: &[Recipient],
        path: &Path,
        options: &PutOptions,
        follow_options: &FollowOptions,
    ) -> Status {
        let name = &self.indexing.name_of(path);
        let copies = match input::open(path) {
            Ok(content) => peks::tee(content, recipients.len()),
            Err(error) => return status::report(error),
        };
        thread::scope(|scope| {
            let mut threads = Vec::new();
            for (recipient, content) in recipients.iter().zip(copies) {
                threads.push(scope.spawn(move || {
                    let mut tally = self.tally(recipient, options);
                    let result = recipient.sender.put_endless(
                        name,
                        content,
                        options,
                        follow_options,
                        |event| tally.on_event(event),
                        |notice| print_notice(path, notice),
                    );
                    tally.finish(result)
                }));
            }
            join_all(threads)
        })
    }

    fn upload_sealed(&self, place: &Place) -> Result<Status> {
        let mut status = Status::Success;
        let mut stored = 0;
        let mut unchanged = 0;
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

    /// Returns what the store had under the record's id before.
    fn upload(&self, place: &Place, path: &Path) -> Result<Presence, Error> {
        if !is_stream(path) {
            let (_, before) = peks::put_sealed(place, path, self.again)?;
            return Ok(before);
        }
        // A record is checked before it is sent, which takes a file.
        let mut copy = tempfile::NamedTempFile::new().map_err(about(&std::env::temp_dir()))?;
        io::copy(&mut input::open(path)?, &mut copy).map_err(about(path))?;
        match peks::put_sealed(place, copy.path(), self.again) {
            // The user knows it by its own path, and not by the copy's.
            Err(Error::Content { cause, .. }) => Err(Error::Content { path: path.into(), cause }),
            outcome => outcome.map(|(_, before)| before),
        }
    }
}

/// What `--to` names.
enum Key {
    Public(Box<PublicKey>),
    Device(Box<DeviceKey>),
}

fn parse_rule(rule: &str) -> Result<(String, Query)> {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(char::is_alphanumeric);
    let Some((keyword, query)) = rule.split_once('=').filter(|(word, _)| is_word(word)) else {
        bail!(
            "write --keyword-if as one word of letters and digits, = and a query, such as 'rootlogin=root accepted'"
        );
    };
    Ok((keyword.into(), args::query(&[query.into()])?))
}

/// A file that is there is no pattern, whatever its name.
fn is_folder_or_pattern(path: &Path) -> bool {
    path.is_dir() || !path.exists() && path.to_string_lossy().contains(['*', '?', '['])
}

/// An inbox that is put into.
struct Recipient {
    sender: Sender,
    /// Begins its messages, if there are several inboxes.
    label: String,
}

/// Waits for the threads, and returns the worst outcome.
fn join_all(threads: Vec<ScopedJoinHandle<'_, Status>>) -> Status {
    let outcomes = threads.into_iter().map(|thread| thread.join().unwrap_or(Status::Failure));
    outcomes.fold(Status::Success, Status::max)
}

fn print_notice(path: &Path, notice: Notice<'_>) {
    let advice = match notice {
        Notice::SpoolFull => "; see --max-spool",
        Notice::Unstamped => "; see --time-format",
        _ => "",
    };
    let name = if is_dash(path) { Path::new("standard input") } else { path };
    warn(format_args!("{}: {notice}{advice}", name.display()));
}
