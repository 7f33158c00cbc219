//! Whom a client trusts, and who it is.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use peks_record::{Identity, SecretKey};
use zeroize::Zeroizing;

use crate::file::LiveFile;
use crate::token::Token;

/// Whom a client trusts, and who it is.
#[derive(Clone, Default)]
pub struct Options {
    pub(crate) token: Option<Token>,
    pub(crate) pin: Option<String>,
    pub(crate) ca: Option<LiveFile>,
    /// The owner of the inbox. Their proof goes with every call, except a put of documents and
    /// following a grant.
    pub(crate) owner: Option<Arc<Identity>>,
}

impl Options {
    /// With a sender's token or a grant's, or with none. It replaces a token file.
    pub fn with_token(self, token: Option<Zeroizing<String>>) -> Self {
        Self { token: token.map(Token::Given), ..self }
    }

    /// With the token in the first line of a file. It replaces a token.
    ///
    /// The file is read at each call, so a running client picks up a new token. While it is missing
    /// or holds no token, calls fail with [`Denied`](peks_store::Error::Denied). A pipe is read
    /// once, for these options and all their clones.
    pub fn with_token_file(self, path: PathBuf) -> Self {
        Self { token: Some(Token::File(LiveFile::new(path))), ..self }
    }

    /// Trusting only the certificate with this pin, as `peks-server pin` prints it, or only the
    /// authorities in this PEM file. With neither, it trusts the system's authorities.
    ///
    /// Authorities are read again for each new connection.
    pub fn trusting(self, pin: Option<String>, ca: Option<PathBuf>) -> Self {
        Self { pin, ca: ca.map(LiveFile::new), ..self }
    }

    /// As the owner of this key, or of none. The `peks` library sets this itself.
    pub fn with_owner(self, key: Option<&SecretKey>) -> Self {
        Self { owner: key.map(|key| key.identity().into()), ..self }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("pin", &self.pin)
            .field("ca", &self.ca.as_ref().map(LiveFile::path))
            .field("owner", &self.owner)
            .finish_non_exhaustive()
    }
}
