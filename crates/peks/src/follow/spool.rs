//! Sealed records on disk, waiting for the store.
//!
//! A spool is a folder with a lock. Each [`Entry`] is a file, named by its number. The last one
//! that was sent stays, as `sent`, and the latest checkpoint has a spare copy.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use backon::BlockingRetryable;
use borsh::{BorshDeserialize, BorshSerialize};
use peks_file::{Access, Output};
use peks_record::InboxId;
use peks_seal::Mark;

use super::entry::{Checkpoint, Entry, Head, VERSION};
use super::journal::Journal;
use crate::log::file::{if_readable, name_of};
use crate::log::sighting::StoredPath;
use crate::{Error, Sender, checked, retry};

const SENT: &str = "sent";
const SPARE: &str = "checkpoint";
const LABEL: &str = "label";
/// While this file exists, the store may lack chunks that no entry holds.
const UNVERIFIED: &str = "unverified";
/// How many digits of its inbox a spool's name begins with.
const INBOX_DIGITS: usize = 16;
/// Another process may hold a lock for a moment, to tidy a spool that is not its own.
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);
const LOCK_INTERVAL: Duration = Duration::from_millis(50);

/// What a spool is for, so that other runs can tell.
#[derive(PartialEq, BorshSerialize, BorshDeserialize)]
pub(super) struct Label {
    /// The store's folder, or the server's URL.
    pub(super) place: String,
    /// The name under which the log is stored.
    pub(super) name: String,
    /// The followed file, and the folders named for its rotations. A pipe has none.
    pub(super) log: Option<(StoredPath, Vec<StoredPath>)>,
}

#[derive(Clone)]
pub(super) struct Spool {
    pub(super) folder: PathBuf,
}

impl Spool {
    pub(super) fn of_file(root: &Path, sender: &Sender, path: &Path) -> Self {
        let hash = blake3::derive_key("lattice-peks 1 spool", path.as_os_str().as_encoded_bytes());
        Self::of(root, sender, &blake3::Hash::from(hash).to_hex()[..16])
    }

    pub(super) fn of_journal(root: &Path, sender: &Sender) -> Self {
        Self::of(root, sender, "journal")
    }

    /// An enrolled device has spools of its own, so that it goes on with no log that another began.
    fn of(root: &Path, sender: &Sender, source: &str) -> Self {
        let device = device_of(sender).map_or(String::new(), |device| format!("-{device}"));
        Self {
            folder: root.join(format!("{:.INBOX_DIGITS$}-{source}{device}", sender.key.inbox())),
        }
    }

    /// Whether it is this sender's, if it is that of a file.
    pub(super) fn is_of(&self, sender: &Sender) -> bool {
        name_of(&self.folder).split('-').nth(2) == device_of(sender).as_deref()
    }

    pub(super) fn of_pipe(root: &Path, inbox: InboxId, number: u32) -> Self {
        Self { folder: root.join(format!("{inbox:.INBOX_DIGITS$}-pipe-{number}")) }
    }

    /// Every spool under a folder.
    pub(super) fn all(root: &Path) -> Result<Vec<Self>, Error> {
        let spools = list(root)?.into_iter().map(|folder| Self { folder });
        Ok(spools.filter(|spool| spool.folder.join("lock").exists()).collect())
    }

    pub(super) fn is_for(&self, inbox: InboxId) -> bool {
        name_of(&self.folder).starts_with(&format!("{inbox:.INBOX_DIGITS$}"))
    }

    /// Whether it is another spool of the same file, or both are for pipes.
    pub(super) fn is_sibling_of(&self, other: &Self) -> bool {
        let source = |spool: &Self| Some(name_of(&spool.folder).split('-').nth(1)?.to_owned());
        self.folder != other.folder && source(self) == source(other)
    }

    /// The lock, which lasts until it is dropped, or `None` if another process has it.
    pub(super) fn try_lock(&self) -> Result<Option<File>, Error> {
        self.unless_busy(self.acquire_lock())
    }

    /// Like [`try_lock`](Self::try_lock), but it outwaits a process that only tidies.
    fn lock(&self) -> Result<Option<File>, Error> {
        let backoff =
            retry::backoff().with_max_delay(LOCK_INTERVAL).with_total_delay(Some(LOCK_TIMEOUT));
        let acquire = || self.acquire_lock();
        let is_busy = |error: &TryLockError| matches!(error, TryLockError::WouldBlock);
        self.unless_busy(acquire.retry(backoff).when(is_busy).call())
    }

    /// Like [`lock`](Self::lock), for the one follower that a log may have.
    pub(super) fn lock_for(&self, log: &Path) -> Result<File, Error> {
        let busy = || io::Error::other("another process is following it; stop that first");
        self.lock()?.ok_or_else(busy).map_err(Error::file(log))
    }

    fn acquire_lock(&self) -> Result<File, TryLockError> {
        fs::create_dir_all(&self.folder).map_err(TryLockError::Error)?;
        let lock = File::create(self.folder.join("lock")).map_err(TryLockError::Error)?;
        lock.try_lock()?;
        Ok(lock)
    }

    fn unless_busy(&self, lock: Result<File, TryLockError>) -> Result<Option<File>, Error> {
        match lock {
            Ok(lock) => Ok(Some(lock)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::file(&self.folder)(error)),
        }
    }

    /// Makes it ready for its lock's holder, after whatever ended the last run.
    pub(super) fn prepare(&self, label: &Label) -> Result<(), Error> {
        let files = list(&self.folder)?.into_iter().chain(list(&self.folder.join("journal"))?);
        for unfinished in files.filter(|path| name_of(path).starts_with(".peks-")) {
            fs::remove_file(&unfinished).map_err(Error::file(&unfinished))?;
        }
        if self.label()?.as_ref() != Some(label) {
            checked::write(&self.folder.join(LABEL), [Ok(checked::encode(VERSION, label))])?;
        }
        // An entry is written before its line in the journal.
        let piece = self.latest_head()?.and_then(|head| head.piece);
        self.journal().append(piece.as_slice())
    }

    pub(super) fn label(&self) -> Result<Option<Label>, Error> {
        checked::read(VERSION, &self.folder.join(LABEL))?.next().transpose()
    }

    pub(super) fn journal(&self) -> Journal {
        Journal::of_spool(&self.folder)
    }

    /// The entries that wait, in order.
    pub(super) fn waiting(&self) -> Result<Vec<PathBuf>, Error> {
        let mut entries = list(&self.folder)?;
        entries.retain(|path| name_of(path).parse::<u64>().is_ok());
        entries.sort();
        Ok(entries)
    }

    /// The latest checkpoint of which a copy is intact.
    pub(super) fn checkpoint(&self) -> Result<Option<Checkpoint>, Error> {
        let spare = checked::read(VERSION, &self.folder.join(SPARE))?.next().transpose()?;
        let copies = self.latest_head()?.map(|head| head.checkpoint).into_iter().chain(spare);
        Ok(copies.max_by_key(|checkpoint: &Checkpoint| checkpoint.number))
    }

    /// A number that no entry has had, damaged ones included.
    pub(super) fn next_number(&self) -> Result<u64, Error> {
        let numbers = self.waiting()?.into_iter().filter_map(|path| name_of(&path).parse().ok());
        let latest = self.checkpoint()?.map(|checkpoint| checkpoint.number);
        Ok(numbers.chain(latest).max().map_or(0, |number: u64| number.saturating_add(1)))
    }

    /// The checkpoint after the last entry that was sent.
    pub(super) fn sent(&self) -> Result<Option<Checkpoint>, Error> {
        Ok(head_at(&self.folder.join(SENT))?.map(|head| head.checkpoint))
    }

    /// The mark of the last chunk that was sent.
    pub(super) fn last_sent(&self) -> Result<Option<Mark>, Error> {
        Ok(self.sent()?.and_then(|checkpoint| checkpoint.chain.last()))
    }

    /// Adds an entry, and gives its path and length. After a failure it can be called again.
    pub(super) fn push(&self, head: &Head, record: &[u8]) -> Result<(PathBuf, u64), Error> {
        let path = self.folder.join(format!("{:020}", head.checkpoint.number));
        let bytes = Entry::encode(head, record);
        let write = || {
            let mut file = Output::replace(&path, Access::Private)?;
            file.write_all(&bytes)?;
            file.commit()
        };
        write().map_err(Error::file(&path))?;
        self.journal().append(head.piece.as_slice())?;
        // The spare is needed only if the entry is damaged, so it can do without a sync.
        let spare = self.folder.join(SPARE);
        let write_spare = || {
            let mut file = tempfile::Builder::new().prefix(".peks-").tempfile_in(&self.folder)?;
            file.write_all(checked::encode(VERSION, &head.checkpoint).as_bytes())?;
            file.persist(&spare).map(drop).map_err(io::Error::from)
        };
        write_spare().map_err(Error::file(&spare))?;
        Ok((path, bytes.len() as u64))
    }

    pub(super) fn mark_sent(&self, entry: &Path) -> Result<(), Error> {
        fs::rename(entry, self.folder.join(SENT)).map_err(Error::file(entry))
    }

    /// Keeps a damaged entry under a name that nothing reads, and gives that.
    pub(super) fn set_aside(&self, entry: &Path) -> Result<PathBuf, Error> {
        let aside = entry.with_extension("damaged");
        fs::rename(entry, &aside).map_err(Error::file(entry))?;
        Ok(aside)
    }

    pub(super) fn is_unverified(&self) -> bool {
        self.folder.join(UNVERIFIED).exists()
    }

    /// Notes, beyond a restart, that the whole journal must be compared with the store.
    pub(super) fn mark_unverified(&self) -> Result<(), Error> {
        checked::write(&self.folder.join(UNVERIFIED), [])
    }

    pub(super) fn mark_verified(&self) -> Result<(), Error> {
        fs::remove_file(self.folder.join(UNVERIFIED)).map_err(Error::file(&self.folder))
    }

    fn latest_head(&self) -> Result<Option<Head>, Error> {
        let mut waiting = None;
        for path in self.waiting()?.iter().rev() {
            waiting = head_at(path)?;
            if waiting.is_some() {
                break;
            }
        }
        // After a power cut, an entry that was sent may be back beside a later `sent`.
        let heads = waiting.into_iter().chain(head_at(&self.folder.join(SENT))?);
        Ok(heads.max_by_key(|head| head.checkpoint.number))
    }
}

fn device_of(sender: &Sender) -> Option<String> {
    sender.device_name().map(|_| format!("{:.16}", sender.secret.signer()))
}

/// An entry may be sent, and so go, while another thread or process looks at the spool.
fn head_at(path: &Path) -> Result<Option<Head>, Error> {
    match Entry::read(path) {
        Err(Error::File { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        entry => Ok(entry?.head),
    }
}

fn list(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = if_readable(fs::read_dir(folder)).map_err(Error::file(folder))?;
    let paths = entries.into_iter().flatten().map(|entry| entry.map(|entry| entry.path()));
    paths.collect::<io::Result<_>>().map_err(Error::file(folder))
}
