//! Keys and trapdoors in files.

use std::io::Write;
use std::path::{Path, PathBuf};

use borsh::BorshDeserialize;
use peks_file::{Access, Output, armor, versioned};
use peks_record::{PublicKey, SecretKey, Trapdoor, os_rng};
use zeroize::Zeroizing;

use crate::Error;

/// Writes `NAME.key`, which only its owner can read, and `NAME.pub`, and returns their paths.
/// It writes both or neither, and never overwrites.
pub fn create_key_files(
    name: &Path,
    key: &SecretKey,
    passphrase: Option<&str>,
) -> Result<[PathBuf; 2], Error> {
    let [secret, public] = ["key", "pub"].map(|extension| name.with_added_extension(extension));
    let secret_file = Output::create(&secret, Access::Private).map_err(Error::file(&secret))?;
    let public_file = Output::create(&public, Access::Ordinary).map_err(Error::file(&public))?;
    let public_text = key.public_key()?.to_text();
    write(secret_file, &secret, &secret_text(key, passphrase))?;
    write(public_file, &public, &public_text).inspect_err(|_| {
        // Nobody has the public key yet, so nothing depends on the secret one.
        let _ = std::fs::remove_file(&secret);
    })?;
    Ok([secret, public])
}

/// Replaces the file of a secret key, to set, change or remove its passphrase.
pub fn rewrite_secret_key(
    path: &Path,
    key: &SecretKey,
    passphrase: Option<&str>,
) -> Result<(), Error> {
    let file = Output::replace_key(path).map_err(Error::file(path))?;
    write(file, path, &secret_text(key, passphrase))
}

/// Reads a `.pub` file.
pub fn read_public_key(path: &Path) -> Result<PublicKey, Error> {
    PublicKey::from_text(&read(path)?).map_err(Error::content(path))
}

/// Reads a `.key` file. It calls `passphrase` only if the key is locked.
pub fn read_secret_key(
    path: &Path,
    passphrase: impl FnOnce() -> Option<Zeroizing<String>>,
) -> Result<SecretKey, Error> {
    let text = read(path)?;
    match SecretKey::from_text(&text, None) {
        Err(peks_record::Error::Locked) => {
            SecretKey::from_text(&text, passphrase().as_ref().map(|text| text.as_str()))
        }
        other => other,
    }
    .map_err(Error::content(path))
}

/// Reads a trapdoor file.
pub fn read_trapdoor(path: &Path) -> Result<Trapdoor, Error> {
    Trapdoor::from_text(&read(path)?).map_err(Error::content(path))
}

fn secret_text(key: &SecretKey, passphrase: Option<&str>) -> Zeroizing<String> {
    match passphrase {
        Some(passphrase) => key.to_locked_text(passphrase, &mut os_rng()),
        None => key.to_text(),
    }
}

/// Reads a block that holds a version and one value.
pub(crate) fn read_versioned<T: BorshDeserialize>(
    path: &Path,
    kind: &str,
    version: u8,
) -> Result<T, Error> {
    let parse = |text: &[u8]| {
        let data = armor::decode(text)?.of_kind(kind)?;
        Ok(versioned::decode(version, &data)?)
    };
    parse(&read(path)?).map_err(Error::content(path))
}

fn read(path: &Path) -> Result<Zeroizing<Vec<u8>>, Error> {
    armor::read(path).map_err(Error::file(path))
}

pub(crate) fn write(mut file: Output, path: &Path, text: &str) -> Result<(), Error> {
    file.write_all(text.as_bytes()).and_then(|()| file.commit()).map_err(Error::file(path))
}
