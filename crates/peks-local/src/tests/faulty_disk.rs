//! A disk that fails at a chosen step, and then loses what was not synced.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use peks_record::rand_core::Rng;
use rusqlite::{Connection, Transaction, ffi};

use crate::disk::{Disk, RealDisk};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Failure {
    /// The step fails, and later ones work.
    Full,
    /// The step and all later ones fail.
    PowerCut,
    /// The step takes effect, but nobody learns that.
    PowerCutAfter,
}

/// Passes every operation to the real disk, and keeps track of what would survive a power cut.
pub(super) struct FaultyDisk(Mutex<State>);

/// Files are known by number, since their names change.
#[derive(Default)]
struct State {
    steps: usize,
    plan: Option<(usize, Failure)>,
    names: BTreeMap<PathBuf, usize>,
    durable_names: BTreeMap<PathBuf, usize>,
    bytes: Vec<Vec<u8>>,
    durable_bytes: Vec<Vec<u8>>,
}

impl FaultyDisk {
    /// A disk on which these files are already durable.
    pub(super) fn new(files: Vec<PathBuf>, plan: Option<(usize, Failure)>) -> Self {
        let bytes: Vec<_> = files.iter().map(|path| fs::read(path).unwrap()).collect();
        let names: BTreeMap<_, _> = files.into_iter().zip(0..).collect();
        let durable_names = names.clone();
        let durable_bytes = bytes.clone();
        Self(Mutex::new(State { steps: 0, plan, names, durable_names, bytes, durable_bytes }))
    }

    pub(super) fn steps(&self) -> usize {
        self.state().steps
    }

    /// Leaves on the real disk what was synced. With `luck`, each name and each sector that was
    /// not synced survives or not, on its own.
    pub(super) fn lose_power(&self, mut luck: Option<&mut dyn Rng>) {
        let state = self.state();
        let mut survives = || luck.as_mut().is_some_and(|rng| rng.next_u32() & 1 == 1);
        state.names.keys().for_each(|path| fs::remove_file(path).unwrap());
        let mut paths = state.names.clone();
        paths.extend(state.durable_names.clone());
        for path in paths.keys() {
            let names = if survives() { &state.names } else { &state.durable_names };
            let Some(&file) = names.get(path) else { continue };
            let latest = &state.bytes[file];
            let mut bytes = state.durable_bytes[file].clone();
            if survives() {
                bytes.resize(latest.len(), 0);
            }
            for (old, new) in bytes.chunks_mut(512).zip(latest.chunks(512)) {
                let len = old.len().min(new.len());
                if survives() {
                    old[..len].copy_from_slice(&new[..len]);
                }
            }
            fs::write(path, bytes).unwrap();
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn step<T>(&self, act: impl FnOnce(&mut State) -> io::Result<T>) -> io::Result<T> {
        let state = &mut *self.state();
        let step = state.steps;
        state.steps += 1;
        match state.plan {
            Some((at, Failure::Full)) if step == at => Err(ErrorKind::StorageFull.into()),
            Some((at, Failure::PowerCutAfter)) if step == at => {
                act(state).and(Err(ErrorKind::Other.into()))
            }
            Some((at, Failure::PowerCut | Failure::PowerCutAfter)) if step >= at => {
                Err(ErrorKind::Other.into())
            }
            _ => act(state),
        }
    }
}

impl State {
    fn observe(&mut self, path: &Path) -> io::Result<()> {
        self.bytes[self.names[path]] = fs::read(path)?;
        Ok(())
    }
}

impl Disk for FaultyDisk {
    fn create(&self, path: &Path) -> io::Result<File> {
        self.step(|state| {
            let file = RealDisk.create(path)?;
            state.names.insert(path.to_owned(), state.bytes.len());
            state.bytes.push(Vec::new());
            state.durable_bytes.push(Vec::new());
            Ok(file)
        })
    }

    /// A write is two steps, so that it can fail half done.
    fn write(&self, path: &Path, file: &File, bytes: &[u8]) -> io::Result<()> {
        let halves: [_; 2] = bytes.split_at(bytes.len() / 2).into();
        halves.into_iter().try_for_each(|half| {
            self.step(|state| RealDisk.write(path, file, half).and_then(|()| state.observe(path)))
        })
    }

    fn truncate(&self, path: &Path, len: u64) -> io::Result<()> {
        self.step(|state| RealDisk.truncate(path, len).and_then(|()| state.observe(path)))
    }

    fn erase(&self, path: &Path, range: Range<u64>) -> io::Result<()> {
        self.step(|state| RealDisk.erase(path, range).and_then(|()| state.observe(path)))
    }

    fn free_len(&self, folder: &Path) -> io::Result<u64> {
        RealDisk.free_len(folder)
    }

    fn sync(&self, path: &Path, _: &File) -> io::Result<()> {
        self.step(|state| {
            let file = state.names[path];
            state.durable_bytes[file] = state.bytes[file].clone();
            Ok(())
        })
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.step(|state| {
            RealDisk.rename(from, to)?;
            // A catalogue is not among the files that this disk tracks.
            let file = state.names.remove(from);
            state.names.extend(file.map(|file| (to.to_owned(), file)));
            Ok(())
        })
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.step(|state| RealDisk.remove(path).inspect(|()| _ = state.names.remove(path)))
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        self.step(|state| {
            state.durable_names.retain(|path, _| path.parent() != Some(folder));
            let inside = state.names.iter().filter(|(path, _)| path.parent() == Some(folder));
            state.durable_names.extend(inside.map(|(path, file)| (path.clone(), *file)));
            Ok(())
        })
    }

    fn configure(&self, connection: &Connection) -> rusqlite::Result<()> {
        connection.execute_batch("PRAGMA synchronous = OFF")
    }

    fn commit(&self, transaction: Transaction<'_>) -> rusqlite::Result<()> {
        let full = |_| rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_FULL), None);
        self.step(|_| Ok(transaction.commit())).map_err(full)?
    }
}
