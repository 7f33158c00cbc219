//! Following every log in a folder, or that fits a pattern, also those that come later.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use peks_text::Format;

use super::spool::Spool;
use super::{FollowOptions, Notice, watch};
use crate::log::file::{folder_of, name_of};
use crate::log::name::{Rotation, is_compressed};
use crate::{Error, PutOptions, Report, Sender};

/// Each has two threads, or three if it signs.
const MAX_LOGS: usize = 1000;
/// A follower whose file has been gone for this long is stopped, until the file is back.
const ABSENCE: Duration = Duration::from_mins(10);

struct Follower<'scope> {
    thread: ScopedJoinHandle<'scope, Result<Report, Error>>,
    stop: Arc<AtomicBool>,
    last_seen: Instant,
}

impl Sender {
    /// Like [`follow`](Self::follow), for each file in a folder or that fits a pattern such as
    /// `/var/log/*/*.log`. Rotated, compressed, binary and unreadable files are left out.
    pub fn follow_many(
        &self,
        folder_or_pattern: &Path,
        options: &PutOptions,
        follow: &FollowOptions,
        notify: impl Fn(&Path, Notice<'_>) + Sync,
    ) -> Result<Report, Error> {
        let invalid = |why: String| Error::file(folder_or_pattern)(io::Error::other(why));
        let text = folder_or_pattern.to_string_lossy();
        let pattern = if folder_or_pattern.is_dir() {
            format!("{}/*", glob::Pattern::escape(text.trim_end_matches('/')))
        } else {
            text.into_owned()
        };
        let notify = &notify;
        thread::scope(|scope| {
            let mut followers = BTreeMap::<PathBuf, Follower<'_>>::new();
            let mut left_out = BTreeSet::new();
            let mut report = Report::default();
            let mut look = || {
                let found = glob::glob(&pattern).map_err(|error| invalid(error.to_string()))?;
                let present: BTreeSet<PathBuf> =
                    found.flatten().filter(|path| path.is_file()).collect();
                left_out.retain(|path| present.contains(path));
                for path in &present {
                    if let Some(follower) = followers.get_mut(path) {
                        follower.last_seen = Instant::now();
                        continue;
                    }
                    if left_out.contains(path) {
                        continue;
                    }
                    match self.is_live_log(path, options, follow) {
                        Ok(Some(true)) => {}
                        Ok(None) => continue,
                        outcome => {
                            outcome
                                .err()
                                .iter()
                                .for_each(|error| notify(path, Notice::LeftOut(error)));
                            left_out.insert(path.clone());
                            continue;
                        }
                    }
                    if followers.len() == MAX_LOGS {
                        return Err(invalid(format!(
                            "it has over {MAX_LOGS} logs; give a narrower pattern"
                        )));
                    }
                    let own = FollowOptions { stop: Arc::default(), ..follow.clone() };
                    let (stop, log) = (own.stop.clone(), path.clone());
                    let thread = scope.spawn(move || {
                        self.follow(&log, options, &own, |notice| notify(&log, notice))
                    });
                    followers
                        .insert(path.clone(), Follower { thread, stop, last_seen: Instant::now() });
                }
                let absent =
                    followers.values().filter(|follower| follower.last_seen.elapsed() > ABSENCE);
                absent.for_each(|follower| follower.stop.store(true, Ordering::Relaxed));
                for (_, follower) in
                    followers.extract_if(.., |_, follower| follower.thread.is_finished())
                {
                    report = std::mem::take(&mut report).merge(follower.join()?);
                }
                Ok(())
            };

            let mut outcome = look();
            while outcome.is_ok() && !follow.is_stopping() {
                thread::sleep(follow.interval());
                outcome = look();
            }
            followers.values().for_each(|follower| follower.stop.store(true, Ordering::Relaxed));
            let reports: Vec<_> = followers.into_values().map(Follower::join).collect();
            outcome?;
            reports.into_iter().try_fold(report, |all, one| Ok(all.merge(one?)))
        })
    }

    /// Whether a file is to be followed. Of an empty one, that cannot be told yet.
    fn is_live_log(
        &self,
        path: &Path,
        options: &PutOptions,
        follow: &FollowOptions,
    ) -> Result<Option<bool>, Error> {
        let name = name_of(path);
        if name.starts_with('.') || is_compressed(&name) || self.is_rotation(path, follow)? {
            return Ok(Some(false));
        }
        let head = File::open(path).and_then(|mut file| peks_text::head(&mut file));
        let head = head.map_err(Error::file(path))?;
        let is_text = peks_text::detect(&name, &head, options.encoding).format != Format::Binary;
        Ok((!head.is_empty()).then_some(is_text))
    }

    /// Whether it is named as a rotation of a file beside it, or of one that has been followed there.
    /// That one's follower ships its lines.
    fn is_rotation(&self, path: &Path, follow: &FollowOptions) -> Result<bool, Error> {
        let path = watch(path, follow).map_err(Error::file(path))?.live;
        let folder = folder_of(&path);
        let beside =
            folder.read_dir().map_err(Error::file(folder))?.flatten().map(|entry| entry.path());
        let mut others: Vec<PathBuf> = beside.collect();
        for spool in Spool::all(&follow.spool)? {
            others.extend(spool.label()?.and_then(|label| Some(label.log?.0.to_path())));
        }
        let name = name_of(&path);
        let is_its_live = |other: &PathBuf| {
            folder_of(other) == folder && Rotation::of(&name_of(other), &name).is_some()
        };
        Ok(others.iter().any(is_its_live))
    }
}

impl Follower<'_> {
    fn join(self) -> Result<Report, Error> {
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
