//! An inbox's mail for mail clients, over IMAP on this machine. `peks-imap` speaks the protocol, and
//! this is the archive behind it: [`folders`] with lasting UIDs, and an [`outbox`] of what clients
//! have changed.

mod archive;
mod folders;
mod outbox;

use std::fs::File;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use peks_imap::bridge::Server;
use peks_store::{Cursor, Error as StoreError};
use zeroize::Zeroizing;

use self::folders::Folders;
use self::outbox::Outbox;
use super::feed::Feed;
use super::update::Goal;
use super::{Indexed, states};
use crate::own::omissions::Omissions;
use crate::own::source::Source;
use crate::sealed_file::SealedFile;
use crate::{Error, Owner, PutOptions, Route, Sender, WatchNotice, checked};

/// How often the store is asked for news.
const POLL: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// How a [`Bridge`] runs.
#[non_exhaustive]
pub struct BridgeOptions {
    /// What a client must log in with, under any name.
    pub password: Zeroizing<String>,
    /// The folder under which it keeps UIDs, and changes that the store does not have yet.
    pub state: PathBuf,
    /// What the mails that clients append are put with.
    pub put: PutOptions,
    /// How long a client may take over its login, over one command, or over reading an answer. The
    /// default is a minute.
    pub patience: Duration,
    /// Is told when the store fails and when it is back, and of each record that does not open.
    pub notify: Box<dyn Fn(WatchNotice<'_>) + Send + Sync>,
}

/// An IMAP server on loopback, through which mail clients read, search, flag and move an inbox's mail.
pub struct Bridge {
    listener: TcpListener,
    shared: Shared,
    _lock: File,
}

/// What all connections work on.
struct Shared {
    owner: Owner,
    /// It stores the mails that clients append.
    sender: Sender,
    options: BridgeOptions,
    /// Whoever calls the store holds this, and takes it before `view`. So no change can leave the
    /// outbox between an update of the index and the loading of that.
    link: Mutex<Link>,
    /// The last call failed, so only the bridge's own thread calls, and no client waits for it.
    is_down: AtomicBool,
    view: Mutex<View>,
}

#[derive(Default)]
struct Link {
    /// Where the index stood when it was loaded.
    cursor: Option<Cursor>,
    /// The records that could not be read.
    omissions: Omissions,
}

/// The inbox as clients see it.
struct View {
    index: Arc<Indexed>,
    folders: Folders,
    outbox: Outbox,
}

impl BridgeOptions {
    /// The defaults, with a password and a folder for the state.
    pub fn new(password: Zeroizing<String>, state: impl Into<PathBuf>) -> Self {
        Self {
            password,
            state: state.into(),
            put: PutOptions::default(),
            patience: Duration::from_mins(1),
            notify: Box::new(|_| {}),
        }
    }
}

impl Bridge {
    /// Listens at an address, which must be on loopback, and builds or updates the owner's index. If
    /// the store is away, an index that is there already will do.
    pub fn new(
        owner: &Owner,
        sender: Sender,
        address: SocketAddr,
        options: BridgeOptions,
    ) -> Result<Self, Error> {
        let listener = Server::bind(address).map_err(Error::file(address.to_string()))?;
        let owner = owner.with_route(Route::Private);
        let name = owner.index.index().folder().file_name().unwrap_or_default();
        let folder = options.state.join("bridges").join(name);
        let lock = lock(&folder).map_err(Error::file(&folder))?;
        let file = |name| SealedFile::new(folder.join(name), &owner.key.index_key());

        let (opened, failure) = match owner.update(Goal::Current) {
            Ok(opened) => (opened, None),
            Err(error) if error.is_temporary() => match owner.complete_index() {
                Ok(opened) => (opened, Some(error)),
                Err(_) => return Err(error),
            },
            Err(error) => return Err(error),
        };
        let cursor = opened.state.cursor();
        let index = Indexed::new(&owner, opened);
        let view = View {
            index: index.clone(),
            folders: Folders::open(file("uids"))?,
            outbox: Outbox::open(file("outbox"))?,
        };
        let shared = Shared {
            owner,
            sender,
            options,
            link: Mutex::default(),
            is_down: AtomicBool::new(false),
            view: Mutex::new(view),
        };
        shared.load(&mut locked(&shared.link), index, cursor)?;
        shared.note_outcome(failure.map_or(Ok(()), Err));
        Ok(Self { listener, shared, _lock: lock })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.listener.local_addr().expect("a listener has an address")
    }

    /// Serves clients until `stop` is set. It fails if changes are then left that the store has not
    /// taken. They wait in the state folder for the next run.
    pub fn serve(self, stop: &AtomicBool) -> Result<(), Error> {
        let shared = &self.shared;
        let server = Server::new(shared, &shared.options.password, shared.options.patience);
        thread::scope(|scope| {
            scope.spawn(|| shared.keep_up(stop));
            server.serve(&self.listener, stop);
        });
        shared.flush(&locked(&shared.link))
    }
}

impl Shared {
    /// Sends what waits in the outbox, and takes in what other devices have done.
    fn keep_up(&self, stop: &AtomicBool) {
        let mut polled = Instant::now();
        while !stop.load(Ordering::Relaxed) {
            thread::sleep(TICK);
            let is_time = polled.elapsed() >= POLL;
            let is_due =
                (is_time || !self.is_down.load(Ordering::Relaxed)) && self.view().outbox.is_due();
            if is_time || is_due {
                let mut link = locked(&self.link);
                let flushed = if is_due { self.flush(&link) } else { Ok(()) };
                // A store that takes no notes, being full, may still have news.
                let updated = self.update(&mut link);
                self.note_outcome(flushed.and(updated));
                polled = Instant::now();
            }
        }
    }

    /// Calls the store for a client, unless it is known to be away. A failure is no failure of the
    /// client's command, since the bridge can answer from what it has.
    fn try_store(&self, call: impl FnOnce(&mut Link) -> Result<(), Error>) {
        if !self.is_down.load(Ordering::Relaxed) {
            self.note_outcome(call(&mut locked(&self.link)));
        }
    }

    fn note_outcome(&self, outcome: Result<(), Error>) {
        let was_down = self.is_down.swap(outcome.is_err(), Ordering::Relaxed);
        match outcome {
            Err(error) if !was_down => (self.options.notify)(WatchNotice::Waiting(&error)),
            Ok(()) if was_down => (self.options.notify)(WatchNotice::Connected),
            _ => {}
        }
    }

    fn update(&self, link: &mut Link) -> Result<(), Error> {
        match Feed::start(&self.owner, link.cursor.clone()) {
            Ok(feed) if feed.is_empty() => return Ok(()),
            Ok(_) | Err(Error::Store(StoreError::StaleCursor)) => {}
            Err(error) => return Err(error),
        }
        let opened = self.owner.update(Goal::Current)?;
        let cursor = opened.state.cursor();
        self.load(link, Indexed::new(&self.owner, opened), cursor)
    }

    fn load(
        &self,
        link: &mut Link,
        index: Arc<Indexed>,
        cursor: Option<Cursor>,
    ) -> Result<(), Error> {
        let source: &(dyn Source + 'static) = &*index;
        let mut filing = source.read_filing(&mut link.omissions)?;
        index.add_faults(None, &mut link.omissions)?;
        let damaged = link.omissions.damaged.drain(..).map(Error::damaged);
        for error in link.omissions.unreadable.drain(..).chain(damaged) {
            (self.options.notify)(WatchNotice::Unreadable(&error));
        }

        let mut view = self.view();
        view.outbox.edits().iter().for_each(|edit| filing.add(edit));
        let mails = index.read(|snapshot| Ok(states::of_mails(snapshot, &filing)?))?;
        view.folders.load(filing, mails)?;
        view.index = index;
        link.cursor = cursor;
        Ok(())
    }

    /// Moves the changes in the outbox to the store.
    fn flush(&self, _: &Link) -> Result<(), Error> {
        let view = self.view();
        let edits = view.outbox.edits().to_vec();
        let earlier_notes = view.folders.filing().own_notes;
        drop(view);
        if edits.is_empty() {
            return Ok(());
        }
        let count = edits.len();
        self.owner.write_edits(edits, earlier_notes)?;
        self.view().outbox.remove_first(count)
    }

    fn view(&self) -> MutexGuard<'_, View> {
        locked(&self.view)
    }
}

/// A panic in one connection must not end the others.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Two bridges would give one UID to two mails.
fn lock(folder: &std::path::Path) -> io::Result<File> {
    let lock = checked::lock_file(folder)?;
    let taken = "another bridge serves this inbox; use that one, or give this one its own --state";
    lock.try_lock().map_err(|_| io::Error::other(taken))?;
    Ok(lock)
}
