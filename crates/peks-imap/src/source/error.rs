//! What can go wrong with a source.

use std::io;

use crate::wire::is_timeout;

/// A failure to read an IMAP account. Its message may quote the server.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The URL is malformed.
    #[error("this is no URL of an IMAP account: {0}")]
    Address(&'static str),
    /// No password or token could be had.
    #[error("{0}")]
    Credential(String),
    /// The server cannot be reached, or the connection has broken. It is worth trying again.
    #[error(
        "no connection to {server}: {why}; what has come is stored, and the next put fetches the rest"
    )]
    Away {
        /// Its host.
        server: String,
        /// What happened.
        why: String,
    },
    /// It is not trusted, or has refused the login.
    #[error("{server} {why}")]
    Refused {
        /// Its host.
        server: String,
        /// What it did, and what to do about that.
        why: String,
    },
    /// One folder could not be read, or not whole. The others still can be.
    #[error("the folder {path}: {why}")]
    Folder {
        /// Its path.
        path: String,
        /// What is wrong.
        why: String,
    },
}

impl Error {
    /// Whether it is worth trying again.
    pub fn is_temporary(&self) -> bool {
        matches!(self, Self::Away { .. })
    }

    pub(super) fn of_io(server: &str, error: io::Error) -> Self {
        let server = server.to_owned();
        let why = match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(cause @ rustls::Error::InvalidCertificate(_)) => {
                format!(
                    "is not trusted: {cause}; give its authority with --imap-ca, or its certificate's pin with --imap-pin"
                )
            }
            Some(cause) => format!(
                "does not speak TLS here ({cause}); check the port, or write imap:// for STARTTLS"
            ),
            None if is_timeout(&error) => {
                return Self::Away { server, why: "it has stopped answering".into() };
            }
            None if error.kind() == io::ErrorKind::UnexpectedEof => {
                return Self::Away { server, why: "it has closed the connection".into() };
            }
            None => return Self::Away { server, why: error.to_string() },
        };
        Self::Refused { server, why }
    }
}
