//! The metadata of record format 1, which is read and no longer written: fixed fields in Borsh.

use peks_file::versioned;
use peks_record::Error;
use peks_text::{Description, Facts};

use crate::{Draft, Link, Mark, Metadata};

pub(super) const VERSION: u8 = 1;
/// The only version of the word rules that this format was written with.
const RULES: u16 = 1;

pub(super) fn decode(bytes: &[u8]) -> Result<Metadata, Error> {
    type Fields = (u16, Mark, Description, Option<Link>, Facts);
    let (rules, mark, description, link, facts): Fields = versioned::decode(VERSION, bytes)?;
    if rules != RULES {
        return Err(Error::Altered);
    }
    let draft = Draft { link, ..Draft::anonymous(mark, description) };
    Ok(Metadata { draft, facts, fingerprint: None })
}
