//! How a client knows that a loopback address is its own user's server, and not a tunnel.
//!
//! While it listens, the server holds an exclusive lock on a file that is named after its address,
//! in the user's folder. The system lets go of the lock however the server ends, so a file that is
//! left behind means nothing.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Tells this user's clients that this process listens on an address, until it is dropped.
#[derive(Debug)]
pub struct AddressLock {
    path: PathBuf,
    _file: File,
}

impl AddressLock {
    /// Locks the address of a socket that listens. Drop the lock before closing that socket.
    ///
    /// Only a loopback address can be locked. A wildcard does not stand for one, since some systems
    /// let another program take a single address from under it.
    pub fn take(address: SocketAddr) -> io::Result<Self> {
        let folder = folder().ok_or_else(|| io::Error::other("this user has no home folder"))?;
        Self::take_in(&folder, address)
    }

    /// Whether a process of this user holds the lock of an address now. It never waits or writes.
    pub fn is_held(address: SocketAddr) -> bool {
        folder().is_some_and(|folder| Self::is_held_in(&folder, address))
    }

    fn take_in(folder: &Path, address: SocketAddr) -> io::Result<Self> {
        if !address.ip().is_loopback() {
            return Err(io::Error::other("the address is not on loopback"));
        }
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder)?;

        // The file is locked before it has its name, so no client that is probing an old one can
        // hold the server up. No other user can open it, and so none can lock it after a crash.
        let file = NamedTempFile::new_in(folder)?;
        file.as_file().try_lock()?;
        let path = folder.join(file_name(address));
        Ok(Self { _file: file.persist(&path)?, path })
    }

    fn is_held_in(folder: &Path, address: SocketAddr) -> bool {
        // A probe's lock is shared, so it is only ever refused by a server's, not another probe's.
        File::open(folder.join(file_name(address)))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

impl Drop for AddressLock {
    fn drop(&mut self) {
        // This only tidies up: a file that stays has no lock.
        let _ = fs::remove_file(&self.path);
    }
}

fn folder() -> Option<PathBuf> {
    Some(dirs::data_local_dir()?.join("peks").join("servers"))
}

/// Windows allows no colon in a name.
fn file_name(address: SocketAddr) -> String {
    format!("{}-{}.lock", address.ip(), address.port()).replace(':', "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(text: &str) -> SocketAddr {
        text.parse().unwrap()
    }

    #[test]
    fn a_lock_stands_for_one_address_until_it_is_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let addresses = ["127.0.0.1:7", "127.0.0.1:70", "127.0.0.2:7", "[::1]:7"].map(address);
        for locked in addresses {
            let _lock = AddressLock::take_in(folder, locked).unwrap();
            for probed in addresses {
                assert_eq!(AddressLock::is_held_in(folder, probed), probed == locked);
            }
        }
        assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
    }

    #[test]
    fn only_loopback_is_locked() {
        let folder = tempfile::tempdir().unwrap();
        for text in ["0.0.0.0:7", "[::]:7", "192.0.2.1:7"] {
            assert!(AddressLock::take_in(folder.path(), address(text)).is_err(), "{text}");
        }
    }

    #[test]
    fn a_probe_of_a_stale_file_is_no_server_and_holds_none_up() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let address = address("127.0.0.1:7");
        let probe = File::create(folder.join(file_name(address))).unwrap();
        probe.lock_shared().unwrap();
        assert!(!AddressLock::is_held_in(folder, address));

        let _lock = AddressLock::take_in(folder, address).unwrap();
        assert!(AddressLock::is_held_in(folder, address));
    }
}
