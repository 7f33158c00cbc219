//! The failures of an index, by what mends them.

use std::io;
use std::sync::Arc;

/// Why an index could not be read or written.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file does not authenticate, is missing, or is another version's. Building anew mends it.
    #[error("it is damaged, or another version of peks made it")]
    Unusable,
    /// An update has removed a file that a snapshot needs. A new snapshot will do.
    #[error("it kept changing while it was read")]
    Superseded,
    /// The system refused, as on a full disk.
    #[error(transparent)]
    Io(Arc<io::Error>),
    /// Its files are sound, yet it or tantivy has failed. A rebuild may help. But only a query that
    /// meets the fault would start one, which a server could see, so none is started unasked.
    #[error("{0}")]
    Internal(String),
}

impl Error {
    /// For something that authenticates, and is not what it should be.
    pub fn malformed(what: &str) -> Self {
        Self::Internal(format!("{what} in it is malformed"))
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(Arc::new(error))
    }
}

impl From<tantivy::TantivyError> for Error {
    fn from(error: tantivy::TantivyError) -> Self {
        Self::Internal(error.to_string())
    }
}
