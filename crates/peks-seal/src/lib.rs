//! A document to a record and back: its keywords, its metadata, and the notes that speak of it.
//!
//! This is all that a sender must do before it talks to a store, and all that an owner must do
//! after. It uses no runtime, network, database, clock or file: the month and the randomness are
//! passed in. The `peks` crate adds those.
//!
//! ```
//! use peks_record::{RecordReader, SecretKey, Suite, os_rng};
//! use peks_seal::{Draft, Mark, SenderSecret};
//! use peks_text::{Date, Description, Format};
//!
//! let rng = &mut os_rng();
//! let key = SecretKey::generate(Suite::default(), rng)?;
//! let secret = SenderSecret::generate(rng);
//!
//! let description = Description::new(Format::Text, "todo.txt", Date::MIN);
//! let draft = Draft::new(&secret, Mark::random(rng), description);
//! let mut record = Vec::new();
//! let mut body = &b"Feed the heron."[..];
//! peks_seal::seal(&key.public_key()?, None, &draft, &mut body, rng, &mut record)?;
//!
//! let envelope = RecordReader::new(&record[..])?.finish()?.envelope;
//! let (metadata, _header) = peks_seal::open(&key, &envelope)?;
//! assert_eq!(metadata.draft.description.name, "todo.txt");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod content;
mod document;
mod draft;
mod mark;
mod metadata;
mod note;
mod tagged;
mod tap;
pub mod testimony;

pub use content::{ContentId, Fingerprint, MailHasher};
pub use document::{Extras, RULES, SealError, complete, open, seal, seal_with};
pub use draft::{Draft, History, Link};
pub use mark::{Mark, Marker, Role, SenderSecret, Signer};
pub use metadata::Metadata;
pub use note::{Authority, Gap, Note, SignedNote, Statement, Topic, filing, roster};
pub use tap::Tap;
