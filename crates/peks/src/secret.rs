//! The file in which a sender keeps its secret between runs.

use std::path::Path;

use peks_file::{Access, Output, armor, versioned};
use peks_record::os_rng;
use peks_seal::{Mark, SenderSecret};
use zeroize::Zeroizing;

use crate::{Error, keyfile};

const KIND: &str = "PEKS SENDER SECRET KEY";
const VERSION: u8 = 1;

/// Reads a sender's secret from a file, creating the file and its folder first if need be.
pub fn read_or_create_secret(path: &Path) -> Result<SenderSecret, Error> {
    // Another process may create it at the same moment; then its secret is the one.
    if !path.exists()
        && let Err(error) = create(path)
        && !path.exists()
    {
        return Err(error);
    }
    let bytes = Zeroizing::new(keyfile::read_versioned(path, KIND, VERSION)?);
    Ok(SenderSecret::from_bytes(bytes))
}

fn create(path: &Path) -> Result<(), Error> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).map_err(Error::file(folder))?;
    }
    let secret = SenderSecret::generate(&mut os_rng());
    let data = Zeroizing::new(versioned::encode(VERSION, secret.as_bytes()));
    let text = armor::encode(KIND, "Keep this, or peks put stores everything anew.", &data);
    let file = Output::create(path, Access::Private).map_err(Error::file(path))?;
    keyfile::write(file, path, &text)
}

/// The mark of an event, which equals no other whatever its content.
pub(crate) fn random_mark() -> Mark {
    Mark::random(&mut os_rng())
}
