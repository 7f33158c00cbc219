//! What a follower is told, and what it tells its operator.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::Error;

/// How to follow a log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FollowOptions {
    /// The folder in which sealed records wait, and in which the place in a file is kept.
    pub spool: PathBuf,
    /// Reading pauses while the waiting records take this many bytes. The default is 256 MiB.
    pub max_spool_len: u64,
    /// The longest that a line waits to be sealed. The default is 10 seconds.
    pub max_delay: Duration,
    /// The longest that an enrolled device stays silent about a log. The default is 5 minutes.
    pub heartbeat: Duration,
    /// Folders that rotation moves the log to. Those near the log's own are found without this.
    pub old_folders: Vec<PathBuf>,
    /// Set this to seal what has been read, try once more to send it, and return.
    pub stop: Arc<AtomicBool>,
}

impl FollowOptions {
    /// The defaults, with a folder for the spool. Many followers can share the folder.
    pub fn new(spool: impl Into<PathBuf>) -> Self {
        Self {
            spool: spool.into(),
            max_spool_len: 256 << 20,
            max_delay: Duration::from_secs(10),
            heartbeat: Duration::from_mins(5),
            old_folders: Vec::new(),
            stop: Arc::default(),
        }
    }

    /// How long to wait between looks at an idle source.
    pub(super) fn interval(&self) -> Duration {
        (self.max_delay / 4).clamp(Duration::from_millis(5), Duration::from_millis(500))
    }

    /// How often a follower with nothing to send asks whether the store still has what it sent.
    pub(super) fn idle_check(&self) -> Duration {
        self.max_delay.saturating_mul(30).clamp(Duration::from_secs(1), Duration::from_hours(1))
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

/// Something that the operator of a follower should know.
#[derive(Debug)]
#[non_exhaustive]
pub enum Notice<'a> {
    /// The store cannot be reached, or refuses, so records wait in the spool.
    Away(&'a Error),
    /// It takes them again.
    Back,
    /// The spool is full, so reading has paused.
    SpoolFull,
    /// Reading has paused until this is mended: the file is not there yet, say, or a disk is full.
    Waiting(&'a Error),
    /// Reading has resumed.
    Resumed,
    /// A file of the log was truncated, removed or damaged. Lines not yet read then are lost.
    Cut,
    /// The file has lost its last lines, as in a power cut. Reading goes on after those it kept.
    Shortened,
    /// An entry of the spool was damaged, and has been set aside under this name.
    Damaged(&'a Path),
    /// The store lacks lines that it was sent: it is another, or was restored. They go out again.
    Missing,
    /// This many lines are neither in the store nor in any file here, and leave a gap in the log.
    Lost(u64),
    /// This spool holds records for another key or store, and they could not be delivered.
    Stranded(&'a Path),
    /// No line so far has a stamp that could be read, so each has the time at which it was read.
    Unstamped,
    /// This file of a folder or a pattern is not followed.
    LeftOut(&'a Error),
}

impl fmt::Display for Notice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Away(error) => write!(f, "lines wait in the spool: {error}"),
            Self::Back => f.write_str("the store is back, and the spool is going out"),
            Self::SpoolFull => f.write_str("the spool is full, so reading has paused"),
            Self::Waiting(error) => write!(f, "waiting until this is mended: {error}"),
            Self::Resumed => f.write_str("reading has resumed"),
            Self::Cut => f.write_str(
                "a file of it was truncated, removed or damaged; lines that were unread then are lost",
            ),
            Self::Shortened => {
                f.write_str("it has lost its last lines, so reading goes on after those that it kept")
            }
            Self::Damaged(path) => {
                write!(f, "a damaged entry of the spool was set aside as {}", path.display())
            }
            Self::Missing => f.write_str("the store lacks lines that it was sent, so they go again"),
            Self::Lost(lines) => {
                write!(f, "{lines} of its lines are neither in the store nor in any file here")
            }
            Self::Unstamped => {
                f.write_str("no time stamp was found, so lines have the time of their reading")
            }
            Self::LeftOut(error) => write!(f, "it is not followed: {error}"),
            Self::Stranded(path) => write!(
                f,
                "records for another key or store still wait in {}; run once more with that key, \
                 store and token, or remove the folder to give them up",
                path.display()
            ),
        }
    }
}

pub(super) type Notify<'a> = &'a (dyn Fn(Notice<'_>) + Sync);
