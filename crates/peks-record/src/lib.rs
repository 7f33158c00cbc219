//! Keys, records and trapdoors: searchable encryption with no runtime, network or database.
//!
//! A record is a sealed body, a sealed header and the ciphertexts of its keywords. A keyword is any
//! string of bytes. Keep records wherever you like, test them with a [`Trapdoor`], and let the
//! owner confirm each match from the record's [`Header`], since a sender can forge a match.
//!
//! ```
//! use peks_record::{RecordId, RecordReader, SecretKey, Suite, os_rng};
//! use std::io::Write;
//!
//! let rng = &mut os_rng();
//! let secret = SecretKey::generate(Suite::default(), rng)?;
//! let public = secret.public_key()?;
//!
//! let mut sealer = public.seal(RecordId::random(rng), rng, Vec::new())?;
//! sealer.write_all(b"The invoice is overdue.")?;
//! let record = sealer.finish(b"any metadata", ["invoice", "overdue"], rng)?;
//!
//! let trapdoor = secret.trapdoor(b"invoice", None, rng)?;
//! assert!(trapdoor.test(&RecordReader::new(&record[..])?.finish()?)?);
//!
//! let mut body = Vec::new();
//! let header = secret.decrypt(&record[..], &mut body)?;
//! assert!(header.holds(b"invoice"));
//! assert_eq!(body, b"The invoice is overdue.");
//! # Ok::<(), peks_record::Error>(())
//! ```

#![forbid(unsafe_code)]

mod backend;
mod batch;
mod contents;
mod derive;
mod error;
mod hasher;
mod id;
mod identity;
mod kem;
mod key;
mod layout;
mod month;
mod open;
mod passphrase;
mod preamble;
mod seal;
mod suite;
mod trapdoor;

pub use backend::backend_from_env;
pub use batch::Batch;
pub use derive::{hash_of_body, hash_of_text};
pub use error::Error;
#[doc(hidden)]
pub use hasher::StreamHasher;
pub use id::{Fingerprint, InboxId, RecordId};
pub use identity::{Identity, Purpose};
pub use kem::KEM_BITS;
pub use key::{KeyOptions, PublicKey, SecretKey};
pub use layout::{
    Envelope, MAX_HEADER_LEN, MAX_KEYWORDS_LEN, MAX_TEXT_LEN, RecordReader, Searchable,
    write_record,
};
pub use month::Month;
pub use open::Header;
pub use peks_core::{Index, Info, Matches};
pub use preamble::{Preamble, RecordKind};
pub use rand_core::{self, CryptoRng};
pub use seal::{Heading, Sealer};
pub use suite::{Sizes, Suite};
pub use trapdoor::{Scanner, Trapdoor};

/// The operating system's random number generator. It panics if the system has none.
pub fn os_rng() -> impl CryptoRng + Send {
    rand_core::UnwrapErr(getrandom::SysRng)
}
