//! The sender's side. Paths become [`item`]s ([`walk`]), items become drafts ([`split`], [`log`]),
//! and drafts with their text ([`extract`]) become records ([`seal`]) in a store ([`upload`]).
//! Which folder each mail is in ([`tree`], [`maildir`]) goes into the [`register`], and so into notes.

mod conveyor;
pub(crate) mod extract;
#[cfg(feature = "imap")]
pub(crate) mod imap;
pub(crate) mod item;
mod ledger;
pub(crate) mod log;
pub(crate) mod maildir;
mod recognise;
mod register;
mod report;
mod rules;
pub(crate) mod seal;
mod split;
mod tree;
pub(crate) mod upload;
mod versions;
mod walk;
mod whereabouts;

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use peks_client::Client;
use peks_record::{PublicKey, RecordId, RecordReader, os_rng};
use peks_seal::{Draft, Mark};
use peks_store::{IfDeleted, Presence, Store};
use peks_text::{Clock, Encoding, Facts, Format, Query, TimeFormat, Zone};

use self::extract::Body;
pub use self::item::Item;
use self::item::{Described, Input};
use self::register::{Looks, Register};
pub use self::report::{Event, Report};
use self::split::Splitter;
use self::tree::Tree;
use self::upload::Uploader;
use self::versions::Versions;
use crate::device_key::Certificate;
use crate::place::{Connection, one_for_each};
use crate::secret::random_mark;
use crate::{DeviceKey, Error, Place, SenderSecret, read_or_create_secret};

/// Puts mail, files and logs into one inbox. It can read nothing back.
pub struct Sender {
    pub(crate) store: Connection,
    pub(crate) key: Arc<PublicKey>,
    pub(crate) secret: SenderSecret,
    /// The store's own folder, which is never an input.
    folder: Option<PathBuf>,
    /// The store's folder, the server's URL or the caller's name for the store.
    pub(crate) place: String,
    /// Where it keeps what it knows between runs.
    pub(crate) state: Option<PathBuf>,
    versions: Mutex<Versions>,
    register: Mutex<Register>,
    /// Present if it is an enrolled device, with whether the store is known to have that.
    certificate: Option<(Certificate, AtomicBool)>,
    rules: Vec<rules::Rule>,
}

/// How to read and index what is put.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PutOptions {
    /// The format of every input, in place of detecting it. Nothing is extracted from what is said
    /// to be text, HTML or binary.
    pub format: Option<Format>,
    /// The encoding of text that does not name its own. The default is UTF-8.
    pub encoding: Option<Encoding>,
    /// The name of the sending device. One that is [enrolled](Sender::enrolled) has its own.
    pub source: String,
    /// Further words to find each record by.
    pub keywords: Vec<String>,
    /// Index those keywords and nothing else.
    pub only_keywords: bool,
    /// Store records again that the owner has deleted.
    pub again: bool,
    /// The zone of the stamps in logs that have no offset. The default is this machine's.
    pub timezone: Option<Zone>,
    /// How logs write their stamps, if in none of the usual ways.
    pub time_format: Option<TimeFormat>,
}

impl PutOptions {
    pub(crate) fn clock(&self) -> Clock {
        Clock::new(self.timezone.clone().unwrap_or_else(Zone::system), self.time_format.clone())
    }
}

impl Sender {
    /// A sender with a secret of its own, which recognises only what it has put itself.
    pub fn new(place: &Place, key: PublicKey) -> Result<Self, Error> {
        let store = place.open_for_sender()?;
        Ok(match place {
            #[cfg(feature = "local")]
            Place::Folder(path) => {
                let folder = path.canonicalize().map_err(Error::file(path))?;
                let name = folder.display().to_string();
                Self { folder: Some(folder), ..Self::connected(store, name, key) }
            }
            Place::Server(url, _) => {
                let url = store.client().map_or(url.as_str(), Client::url).to_owned();
                Self::connected(store, url, key)
            }
        })
    }

    /// A sender to any store. In a [state folder](Self::with_state), `name` tells that store from
    /// others, so it must be the same at each run.
    pub fn over(store: Arc<dyn Store>, name: &str, key: PublicKey) -> Self {
        Self::connected(Connection::Other(store), name.to_owned(), key)
    }

    fn connected(store: Connection, place: String, key: PublicKey) -> Self {
        let secret = SenderSecret::generate(&mut os_rng());
        let versions = Mutex::new(Versions::new(None));
        let register = Mutex::new(Register::in_memory());
        Self {
            store,
            key: Arc::new(key),
            secret,
            folder: None,
            place,
            state: None,
            versions,
            register,
            certificate: None,
            rules: Vec::new(),
        }
    }

    /// A device that signs all that it sends, under its name. Its secret is the one in its key.
    pub fn enrolled(place: &Place, device: DeviceKey) -> Result<Self, Error> {
        let DeviceKey { key, secret, certificate, .. } = device;
        Ok(Self {
            secret,
            certificate: Some((certificate, AtomicBool::new(false))),
            ..Self::new(place, key)?
        })
    }

    /// The name under which it is enrolled, if it is.
    pub fn device_name(&self) -> Option<&str> {
        self.certificate.as_ref().map(|(certificate, _)| &*certificate.name)
    }

    /// Stores an enrolled device's certificate, unless the inbox has that. Every put begins so.
    pub fn introduce(&self) -> Result<(), Error> {
        let unknown =
            self.certificate.as_ref().filter(|(_, is_known)| !is_known.load(Ordering::Relaxed));
        let Some((Certificate { note, .. }, is_known)) = unknown else { return Ok(()) };
        if self.presence([note.note().mark].into_iter())? == [Presence::Absent] {
            self.store.put_note(note, &self.key)?;
        }
        is_known.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Adds a keyword to each record in which a query has a hit. In a log that is decided for each
    /// line, and the keyword then belongs to the whole chunk.
    pub fn with_keyword_if(mut self, keyword: &str, query: Query) -> Result<Self, Error> {
        if query.needs_owner() {
            return Err(Error::NeedsOwner);
        }
        self.rules.push((keyword.into(), query));
        Ok(self)
    }

    /// Keeps its secret and what it knows of logs, files and mail in a folder, which is created if need be.
    ///
    /// Beyond what [`with_secret`](Self::with_secret) gives, it then notices a file that has gone
    /// back to an earlier content, tells apart logs that read alike, knows them under any new name,
    /// and leaves a file to the follower whose [`spool`](crate::FollowOptions::spool) is `spool` in
    /// that folder.
    pub fn with_state(self, folder: &Path) -> Result<Self, Error> {
        let secret = read_or_create_secret(&folder.join("sender.key"))?;
        let state = folder.canonicalize().map_err(Error::file(folder))?;
        let sender = self.with_secret(secret);
        let name = sender.destination().id(sender.key.inbox());
        let name = format!("{name:.16}");
        let versions = Mutex::new(Versions::new(Some(state.join("versions").join(&name))));
        let register = Register::in_folder(state.join("folders"), &name, sender.secret.as_bytes());
        Ok(Self { state: Some(state), versions, register: Mutex::new(register), ..sender })
    }

    /// Uses a kept secret, so that files which it put in earlier runs are not stored again. An
    /// enrolled device keeps its own, which no clone of its state has.
    pub fn with_secret(self, secret: SenderSecret) -> Self {
        if self.certificate.is_some() { self } else { Self { secret, ..self } }
    }

    /// The key that it encrypts to.
    pub fn key(&self) -> &PublicKey {
        &self.key
    }

    fn versions(&self) -> MutexGuard<'_, Versions> {
        // After a panic on another thread, the worst that a page can lack is one change.
        self.versions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn register(&self) -> MutexGuard<'_, Register> {
        // Likewise, the worst is that the next put tells the owner more than it need.
        self.register.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until all is stored, and then tells the owner where the mails lie.
    fn finish(&self, uploader: Uploader<'_>, looks: Looks) -> Result<Report, Error> {
        let progress = uploader.progress.clone();
        let mut report = uploader.finish()?;
        report.refiled = self.register().update(looks, self, &mut |event| progress.tell(event))?;
        Ok(report)
    }

    /// Names its inbox at its place.
    fn destination(&self) -> Mark {
        let inbox = self.key.inbox();
        self.secret.marker("lattice-peks 1 destination", (inbox.as_bytes(), &self.place)).mark()
    }

    /// Stores what a reader gives as a new event, even if an equal one is stored.
    pub fn put(&self, name: &str, content: impl Read) -> Result<Report, Error> {
        self.put_with(name, content, &PutOptions::default(), |_| {})
    }

    /// Like [`put`](Self::put), with options and a report of progress.
    pub fn put_with(
        &self,
        name: &str,
        content: impl Read,
        options: &PutOptions,
        mut progress: impl FnMut(Event<'_>),
    ) -> Result<Report, Error> {
        let mut uploader = Uploader::new(self, options.again, None, &mut progress);
        let read = Splitter::new(&mut uploader, options).stream(Input::event(name), content);
        let report = uploader.finish();
        read.and(report)
    }

    /// Stores what is new or changed among items, sealing them on all cores.
    ///
    /// Failures are treated as by [`put_paths`](Self::put_paths).
    pub fn put_items<R: Read>(
        &self,
        items: impl IntoIterator<Item = Item<R>>,
        options: &PutOptions,
        mut progress: impl FnMut(Event<'_>),
    ) -> Result<Report, Error> {
        let mut uploader = Uploader::new(self, options.again, None, &mut progress);
        let mut splitter = Splitter::new(&mut uploader, options);
        for Item { input, content } in items {
            let outcome = splitter.stream(input, content);
            splitter.uploader.tolerate(outcome)?;
        }
        uploader.finish()
    }

    /// Stores what is new or changed in files, folders, maildirs and mboxes, and the folders and
    /// flags of their mail.
    ///
    /// A file that cannot be read goes into [`Report::failures`], and the rest are still stored.
    /// Only a failure of the store ends it early; running it again then stores what is missing.
    pub fn put_paths(
        &self,
        paths: &[impl AsRef<Path>],
        options: &PutOptions,
        mut progress: impl FnMut(Event<'_>),
    ) -> Result<Report, Error> {
        let parts =
            ["bridges", "folders", "indexes", "logs", "seen", "spool", "versions", "watches"];
        let state = self.state.iter().flat_map(|state| parts.map(|part| state.join(part)));
        let own: Vec<PathBuf> = self.folder.iter().cloned().chain(state).collect();
        let steps = paths.iter().flat_map(|path| walk::walk(path.as_ref(), &own));
        // Walking twice keeps memory flat, however many files there are.
        let total = steps.map(|step| step.map_or(0, |step| step.len())).sum();
        progress(Event::Total(total));
        let mut uploader = Uploader::new(self, options.again, Some(total), &mut progress);
        let mut splitter = Splitter::new(&mut uploader, options);
        let canonical: Vec<_> =
            paths.iter().map(|path| path.as_ref().canonicalize().ok()).collect();
        let mut siblings = HashMap::<&Path, usize>::new();
        for path in canonical.iter().flatten().filter(|path| path.is_dir()) {
            *siblings.entry(path.parent().unwrap_or(path)).or_default() += 1;
        }
        for (path, canonical) in paths.iter().zip(&canonical) {
            let is_shared = |parent: &Path| siblings.get(parent).is_some_and(|&count| count > 1);
            splitter.tree = canonical.as_ref().map(|path| Tree::of(path, is_shared));
            let failures = splitter.uploader.report.failures.len();
            for step in walk::walk(path.as_ref(), &own) {
                let outcome = step.and_then(|step| splitter.step(step));
                splitter.uploader.tolerate(outcome)?;
            }
            let account = splitter.tree.as_ref().and_then(Tree::whole_account);
            if let Some(account) =
                account.filter(|_| splitter.uploader.report.failures.len() == failures)
            {
                splitter.looks.add_whole_account(account);
            }
        }
        let Splitter { recogniser, looks, .. } = splitter;
        let ledger = recogniser.ledger;
        let report = self.finish(uploader, looks)?;
        // Everything is stored. Without the ledger the next put is only slower and less discerning.
        if let Err(error) = ledger.save() {
            progress(Event::Unremembered(&error));
        }
        Ok(report)
    }
}

/// Writes one record to `out`, with a new id, indexed as a [`Sender`] would index it.
///
/// It is one record whatever the content: an mbox is read as text, and a log is not cut up.
pub fn encrypt(
    key: &PublicKey,
    name: &str,
    content: impl Read,
    options: &PutOptions,
    out: impl Write,
) -> Result<Facts, Error> {
    let input = Input::event(name).dated_as_its_file();
    let (Described { mut description, .. }, content) = input.describe(content, options)?;
    if description.format == Format::Mbox {
        description.format = Format::Text;
    }
    let body = Body::of_stream(&mut description, content).map_err(Error::file(name))?;
    seal::Sealing::to(key).seal(&Draft::anonymous(random_mark(), description), body, out)
}

/// Uploads the record in a file, as [`encrypt`] wrote it. It needs no key.
///
/// Returns the record's id, and what the store had under that id before.
pub fn put_sealed(place: &Place, path: &Path, again: bool) -> Result<(RecordId, Presence), Error> {
    let mut file = BufReader::new(File::open(path).map_err(Error::file(path))?);
    // Checking first lets an error name the file, and keeps a damaged one off the wire.
    let record = RecordReader::new(&mut file).and_then(RecordReader::finish);
    let id = record.map_err(Error::content(path))?.envelope.preamble.id;
    if file.read(&mut [0]).map_err(Error::file(path))? > 0 {
        return Err(Error::content(path)(peks_record::Error::Altered));
    }
    file.rewind().map_err(Error::file(path))?;
    let before = place.open_for_sender()?.put(&mut file, if_deleted(again))?;
    Ok((id, one_for_each(1, before)?[0]))
}

pub(crate) fn if_deleted(again: bool) -> IfDeleted {
    if again { IfDeleted::Restore } else { IfDeleted::Skip }
}
