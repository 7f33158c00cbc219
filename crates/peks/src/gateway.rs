//! The holder of a grant.

use std::fmt;
use std::path::Path;

use peks_client::{Client, GrantPages, Options};
use peks_file::{Access, Output, armor, versioned};
use peks_store::Cursor;
use zeroize::Zeroizing;

use crate::{Error, keyfile};

const KIND: &str = "PEKS GRANT";
const VERSION: u8 = 1;

/// A grant's token and its server. It learns which records match one query, and can read none.
pub struct Gateway {
    url: String,
    token: Zeroizing<String>,
}

impl Gateway {
    pub(crate) fn new(url: &str, token: Zeroizing<String>) -> Self {
        Self { url: url.to_owned(), token }
    }

    /// Reads a grant's file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let (url, token) = keyfile::read_versioned(path, KIND, VERSION)?;
        Ok(Self { url, token: Zeroizing::new(token) })
    }

    /// Writes a grant's file, which only its owner can read.
    pub fn write(&self, path: &Path) -> Result<(), Error> {
        let data = versioned::encode(VERSION, (&self.url, &*self.token));
        let text = armor::encode(KIND, "For peks watch --grant.", &Zeroizing::new(data));
        keyfile::write(
            Output::replace(path, Access::Private).map_err(Error::file(path))?,
            path,
            &text,
        )
    }

    /// The server's URL, as the owner gave it.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Follows the matches after a cursor, or else all since the grant was made.
    ///
    /// A match is unconfirmed, and in a log it is a chunk. Report each page's
    /// [`uncovered`](crate::GrantPage::uncovered) records too, since the grant cannot test them.
    /// The options say whom to trust at `url`.
    pub fn watch(
        &self,
        url: &str,
        options: Options,
        after: Option<Cursor>,
    ) -> Result<GrantPages, Error> {
        let options = options.with_token(Some(self.token.clone())).with_owner(None);
        Ok(Client::new(url, options)?.follow_grant(after)?)
    }
}

impl fmt::Debug for Gateway {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gateway").field("url", &self.url).finish_non_exhaustive()
    }
}
