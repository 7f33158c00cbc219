//! Verifying every file of a server's folder, and mending what can be mended.

use std::fs;
use std::path::Path;

use peks_local::{Check, LocalStore};

use super::{ACCESS, CERTIFICATE, Data, at};
use crate::access::{repair, sqlite::Sqlite, table::Table};
use crate::{Error, Tls, clock, tls};

impl Data {
    /// Verifies every record, token and grant, the certificate and the history of the clock.
    ///
    /// The folder may also be a local store's. Damage is reported, and is no error.
    pub fn check(&self) -> Result<Check, Error> {
        #[cfg(feature = "cluster")]
        if self.0.cluster.is_some() {
            return self.check_node();
        }
        if self.is_local_store() {
            return check_store(&self.0.data);
        }
        let mut check = check_store(&self.store_folder()?)?;
        self.check_other_files(&mut check)?;
        Ok(check)
    }

    /// Rebuilds the store's catalogue, and a damaged table of tokens and grants. No token comes
    /// back by it, and a server that needed tokens still does.
    ///
    /// The folder may also be a local store's. A server must be stopped first. `tell` hears of
    /// each step, and the check is of what remains.
    pub fn repair(&self, mut tell: impl FnMut(String)) -> Result<Check, Error> {
        if self.is_local_store() {
            return repair_store(&self.0.data, tell);
        }
        #[cfg(feature = "cluster")]
        if self.0.cluster.is_some() {
            return self.repair_node(tell);
        }
        let store = self.store_folder()?;
        let _alone = self.exclude_servers()?;
        self.repair_access(&mut tell)?;
        self.repair_clock(&mut tell)?;
        let mut check = repair_store(&store, tell)?;
        self.check_other_files(&mut check)?;
        Ok(check)
    }

    /// Adds the faults of all but the store.
    pub(super) fn check_other_files(&self, check: &mut Check) -> Result<(), Error> {
        note(check, self.check_access())?;
        self.check_own_files(check)
    }

    fn check_access(&self) -> Result<(), Error> {
        if !self.has_had_table() {
            return Ok(());
        }
        let table = Sqlite::open(&self.path(ACCESS))?;
        // Version 1 had no witnesses.
        if table.is_old()? { Ok(()) } else { self.access_with(table).check_witnesses() }
    }

    /// Adds the faults of the files that a node has too.
    fn check_own_files(&self, check: &mut Check) -> Result<(), Error> {
        for (_, damage) in clock::damaged_files(&self.0.data) {
            note(check, Err(damage))?;
        }
        if let Tls::Files { certificate, key } = &self.0.tls {
            note(check, tls::acceptor(certificate, key).map(drop))?;
        }
        let self_signed = self.path(CERTIFICATE);
        if self_signed.exists()
            && let Err(why) = tls::check_self_signed(&self_signed)
        {
            let advice = "copy it from a backup, or remove it and give clients the new pin";
            check.faults.push(format!("{why}; {advice}"));
        }
        Ok(())
    }

    fn repair_access(&self, tell: impl FnMut(String)) -> Result<(), Error> {
        if !self.has_had_table() {
            return Ok(());
        }
        let path = self.path(ACCESS);
        match Sqlite::open(&path).and_then(|table| table.upgrade()) {
            Err(Error::Broken(_)) => {
                repair::rebuild(&path, &self.witnesses())?.into_iter().for_each(tell);
            }
            sound => sound?,
        }
        self.access_with(Sqlite::open(&path)?).witness_all()
    }

    fn repair_clock(&self, mut tell: impl FnMut(String)) -> Result<(), Error> {
        for (path, _) in clock::damaged_files(&self.0.data) {
            fs::remove_file(&path).map_err(at(&path))?;
            tell(format!("{} was damaged, and is removed", path.display()));
        }
        Ok(())
    }
}

#[cfg(feature = "cluster")]
impl Data {
    fn check_node(&self) -> Result<Check, Error> {
        let mut check = Check::default();
        for cache in peks_cluster::Node::caches(&self.path(super::CACHES))? {
            let of_cache = check_store(&cache)?;
            check.records += of_cache.records;
            check.damaged.extend(of_cache.damaged);
            check.faults.extend(of_cache.faults);
        }
        check.faults.extend(self.access()?.faults()?);
        self.check_own_files(&mut check)?;
        Ok(check)
    }

    fn repair_node(&self, mut tell: impl FnMut(String)) -> Result<Check, Error> {
        let access = self.access()?;
        let _alone = self.exclude_servers()?;
        access.mend()?.into_iter().for_each(&mut tell);
        self.repair_clock(&mut tell)?;
        for cache in peks_cluster::Node::caches(&self.path(super::CACHES))? {
            if !check_store(&cache)?.is_clean() {
                // A cache that is half removed must not be found under its name.
                let doomed = cache.with_extension("removed");
                let removal = fs::rename(&cache, &doomed).and_then(|()| fs::remove_dir_all(doomed));
                removal.map_err(at(&cache))?;
                tell(format!("{} is removed, and the node will fill it again", cache.display()));
            }
        }
        self.check_node()
    }
}

fn repair_store(folder: &Path, tell: impl FnMut(String)) -> Result<Check, Error> {
    let repair = LocalStore::repair(folder)?;
    repair.notes.into_iter().for_each(tell);
    Ok(repair.check)
}

fn check_store(folder: &Path) -> Result<Check, Error> {
    LocalStore::open_unmigrated(folder).and_then(|store| store.check()).or_else(|failure| {
        let mut check = Check::default();
        note(&mut check, Err(failure)).map(|()| check)
    })
}

/// Notes a lasting failure, so that the check can go on. A passing one ends it.
fn note(check: &mut Check, outcome: Result<(), Error>) -> Result<(), Error> {
    match outcome {
        Ok(()) | Err(Error::Unavailable(_)) => outcome,
        Err(fault) => {
            check.faults.push(fault.to_string());
            Ok(())
        }
    }
}
