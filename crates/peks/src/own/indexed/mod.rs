//! Answers from this device's private index.
//!
//! One rule shapes all of it: no request to the store depends on a query or on its hits, nor does
//! the moment of one. So [`update`] has a connection of its own, which it closes before any query
//! is looked at, and nothing here fetches what a hit needs.
//!
//! | Task | Its modules |
//! |---|---|
//! | keeping the index up to date | [`update`], [`feed`], [`reconcile`], [`ingest`], [`admit`], [`prepare`] |
//! | what it keeps | [`home`], [`row`], [`pieces`] |
//! | answering from it | [`answers`], [`search`], [`states`], [`follow`], [`stash`] |

mod admit;
mod answers;
#[cfg(feature = "imap")]
pub(super) mod bridge;
mod feed;
mod follow;
mod home;
mod ingest;
mod overlaps;
mod pieces;
mod prepare;
mod provenance;
mod reconcile;
mod row;
mod search;
mod stash;
mod states;
mod update;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use jiff::Timestamp;
use peks_index::{Error as IndexError, Snapshot};

pub(super) use self::home::Home;
use self::home::{Failure, Opened};
use self::stash::Stash;
use self::update::Goal;
use super::source::{Cache, Source};
use super::{Owner, Route};
use crate::Error;

/// How often a read starts again because an update or a rebuild has come between.
const MAX_ATTEMPTS: usize = 8;

/// What this device's index of an inbox has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndexStatus {
    /// Its folder. Removing that removes the index, and loses nothing.
    pub folder: PathBuf,
    /// The bytes of its files.
    pub size: u64,
    /// How many mails, files and chunks of logs it has.
    pub records: u64,
    /// When it last had all that the store had. `None` while its first build is unfinished.
    pub as_of: Option<Timestamp>,
}

impl Owner {
    /// Builds this device's index or brings it up to date, whatever that downloads, and rids its
    /// files of what has been deleted. From then on searches go through it.
    ///
    /// It is safe to stop this at any moment, and the next update goes on from there.
    pub fn update_index(&self) -> Result<(), Error> {
        self.update(Goal::Thorough).map(drop)
    }

    /// Like [`update_index`](Self::update_index), for calling again and again: it does not ask
    /// again for records that the store could not read.
    pub fn refresh_index(&self) -> Result<(), Error> {
        self.update(Goal::Erased).map(drop)
    }

    /// Like [`update_index`](Self::update_index), but it begins with nothing.
    pub fn rebuild_index(&self) -> Result<(), Error> {
        self.update(Goal::Anew).map(drop)
    }

    /// Describes this device's index, if there is one. It makes no request.
    pub fn index_status(&self) -> Result<Option<IndexStatus>, Error> {
        let index = self.index.index();
        let status = || {
            let Some(opened) = self.index.open()? else { return Ok(None) };
            let as_of = index.last_current()?.filter(|_| opened.state.has_been_current);
            Ok(Some(IndexStatus {
                folder: index.folder().to_owned(),
                size: index.size()?,
                records: opened.snapshot.count_with(row::DOCUMENTS)?,
                as_of: as_of.and_then(|moment| moment.try_into().ok()),
            }))
        };
        status().map_err(|failure| self.index.explain(failure))
    }

    /// The documents that this device's index has, as it is. One that cannot be read has none.
    pub(super) fn indexed_records(&self) -> Result<Vec<Arc<crate::Record>>, Error> {
        let read = || {
            let Some(opened) = self.index.open()? else { return Ok(Vec::new()) };
            Ok(row::Found::with(&opened.snapshot, row::DOCUMENTS)?)
        };
        match read() {
            Err(Failure::Index(IndexError::Unusable)) => Ok(Vec::new()),
            Err(failure) => Err(self.index.explain(failure)),
            Ok(rows) => {
                Ok(rows.into_iter().filter_map(|row| Some(row.into_document()?.record)).collect())
            }
        }
    }

    /// The index, up to date, if this device keeps one and searches go through it.
    pub(super) fn kept_index(&self) -> Result<Option<Arc<dyn Source>>, Error> {
        let opened = match self.options.route {
            Route::Trapdoors => None,
            Route::Offline => Some(self.complete_index()?),
            Route::Private => match self.index.open() {
                Ok(Some(opened)) if opened.state.is_kept => Some(self.catch_up(opened)?),
                Ok(_) => None,
                Err(Failure::Index(IndexError::Unusable)) if self.index.was_ever_current() => {
                    Some(self.update(Goal::Current)?)
                }
                // Nothing shows that anyone has asked for it.
                Err(Failure::Index(IndexError::Unusable)) => None,
                Err(failure) => return Err(self.index.explain(failure)),
            },
        };
        Ok(opened.map(|opened| Indexed::new(self, opened) as _))
    }

    /// An index that a search builds unasked.
    pub(super) fn first_index(&self) -> Result<Arc<dyn Source>, Error> {
        Ok(Indexed::new(self, self.update(Goal::WithinLimit)?))
    }

    /// Whether the index has no record, if searches go through one.
    pub(super) fn is_index_empty(&self) -> Result<Option<bool>, Error> {
        if self.asked_for_trapdoors() {
            return Ok(None);
        }
        let is_empty = || {
            let kept = self.index.open()?.filter(|opened| opened.state.is_kept);
            let Some(Opened { snapshot, .. }) = kept else { return Ok(None) };
            Ok(Some(snapshot.count_with(row::DOCUMENTS)? + snapshot.count_with(row::FAULTS)? == 0))
        };
        match is_empty() {
            // An index that is damaged, or that is changing, has had records.
            Err(Failure::Index(IndexError::Unusable | IndexError::Superseded)) => Ok(Some(false)),
            outcome => outcome.map_err(|failure| self.index.explain(failure)),
        }
    }

    /// Rids this device of the words of deleted records, whichever way searches go.
    pub(super) fn erase_from_index(&self) -> Result<(), Error> {
        match self.index.open() {
            Ok(None) => Ok(()),
            // Nobody has asked for this one, and finishing it may be a large download.
            Ok(Some(opened)) if !opened.state.is_kept => self.index.discard(),
            Err(Failure::Index(IndexError::Unusable)) if !self.index.was_ever_current() => {
                self.index.discard()
            }
            _ => self.refresh_index(),
        }
    }

    /// The index as it is, for one who has just seen it up to date.
    fn latest_index(&self) -> Result<Opened, Error> {
        match self.complete_index() {
            // It has been damaged or removed since, or another process is building it anew.
            Err(_) if self.options.route != Route::Offline => self.update(Goal::Current),
            latest => latest,
        }
    }

    /// The index as it is. One that has never reached the end of the inbox would miss hits.
    fn complete_index(&self) -> Result<Opened, Error> {
        let complete = || Ok(self.index.open()?.filter(|opened| opened.state.has_been_current));
        let opened = complete().map_err(|failure| self.index.explain(failure))?;
        opened.ok_or(Error::NeedsIndex("an offline search"))
    }
}

/// The index as one command sees it.
struct Indexed {
    owner: Owner,
    opened: Mutex<Arc<Opened>>,
    /// The bodies that the index lacks, once they have all been fetched.
    stash: OnceLock<Stash>,
    cache: Cache,
}

impl Indexed {
    fn new(owner: &Owner, opened: Opened) -> Arc<Self> {
        let opened = Mutex::new(Arc::new(opened));
        Arc::new(Self {
            owner: owner.clone(),
            opened,
            stash: OnceLock::new(),
            cache: Cache::default(),
        })
    }

    /// Runs a read. If an update has taken its files away, or they prove damaged, it runs again on
    /// a later index, in which records have the same positions.
    ///
    /// It may rebuild the index, so it must not be called on rayon's pool.
    fn read<T>(&self, mut read: impl FnMut(&Snapshot) -> Result<T, Failure>) -> Result<T, Error> {
        let Self { owner, opened, .. } = self;
        let current = || opened.lock().unwrap_or_else(PoisonError::into_inner);
        let mut attempts = 0;
        loop {
            let tried = current().clone();
            let failure = match read(&tried.snapshot) {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            attempts += 1;
            let is_online = owner.options.route != Route::Offline;
            let later = match failure {
                _ if attempts == MAX_ATTEMPTS => return Err(owner.index.explain(failure)),
                Failure::Index(IndexError::Superseded) => owner.latest_index()?,
                Failure::Index(IndexError::Unusable) if is_online => {
                    owner.update(Goal::Mended(tried.state.build))?
                }
                _ => return Err(owner.index.explain(failure)),
            };
            *current() = Arc::new(later);
        }
    }
}
