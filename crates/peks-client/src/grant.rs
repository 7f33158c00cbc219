//! Grants, by which someone with no key follows one search until a set time.

use std::iter;

use jiff::Timestamp;
use peks_proto::status::too_old;
use peks_proto::{MAX_GRANT_LEN, bearer, field, v1};
use peks_record::{InboxId, Month, RecordId};
use peks_store::{Cursor, Error, Search};
use tonic::Request;
use zeroize::Zeroizing;

use crate::Client;

/// A search that a server keeps for the holder of a token.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Grant {
    /// Names it to its owner, in hexadecimal. It is no secret.
    pub id: String,
    /// When it was made, by the server's clock.
    pub created: Timestamp,
    /// When it ends.
    pub expires: Timestamp,
    /// What the owner noted with it.
    pub note: Vec<u8>,
}

/// The pages of a granted search. One, perhaps empty, comes at least every few seconds. They end
/// only with an error: [`Error::Denied`] when the grant has expired or is revoked.
pub type GrantPages = Box<dyn Iterator<Item = Result<GrantPage, Error>> + Send>;

/// The matches among some of an inbox's records.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GrantPage {
    /// The matches, in the order stored.
    pub matches: Vec<Match>,
    /// Records of months that the grant does not cover. They are no matches, but might have been,
    /// so tell someone who can ask the owner.
    pub uncovered: Vec<Uncovered>,
    /// Records that are damaged, so that the search cannot say whether they match.
    pub damaged: Vec<RecordId>,
    /// The position after this page.
    pub cursor: Cursor,
}

/// A record that met a granted search's need. It is unconfirmed: a sender can forge a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Match {
    /// Its id.
    pub id: RecordId,
    /// When it was stored, by the server's clock.
    pub arrived: Timestamp,
}

/// A record of a month for which the grant has no trapdoors. Its sender's clock may be wrong, or it
/// may have waited to be sent since before the grant's first month.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Uncovered {
    /// Its id.
    pub id: RecordId,
    /// When it was stored, by the server's clock.
    pub arrived: Timestamp,
    /// When it was sealed, by its sender's clock.
    pub month: Month,
}

impl Client {
    /// As the owner, leaves a search with the server, and gets the token that follows it.
    ///
    /// The search's `after` is where a holder with no cursor starts; its `since` binds every
    /// holder. The server can read the note, of up to 16 KiB, so seal what is private.
    pub fn grant(
        &self,
        search: &Search,
        expires: Timestamp,
        note: &[u8],
    ) -> Result<(Grant, Zeroizing<String>), Error> {
        self.grant_with(search, expires, |_| Ok(note.to_vec()))
    }

    /// Like [`grant`](Self::grant), with a note that is made from the grant's id.
    pub fn grant_with<E: From<Error>>(
        &self,
        search: &Search,
        expires: Timestamp,
        note: impl FnOnce(&str) -> Result<Vec<u8>, E>,
    ) -> Result<(Grant, Zeroizing<String>), E> {
        // The server would refuse so large a request unread, and so could give no advice.
        let trapdoors = search.trapdoors.iter().flatten();
        let len: usize = trapdoors.map(|trapdoor| trapdoor.suite().sizes().trapdoor).sum();
        if len > MAX_GRANT_LEN {
            return Err(Error::Invalid(format!(
                "this grant's trapdoors take {} KiB, of at most {} KiB; use fewer words or months",
                len.div_ceil(1024),
                MAX_GRANT_LEN / 1024
            ))
            .into());
        }
        let token = bearer::new_for_grant(search.inbox);
        let id = bearer::id(&token);
        let request = self.as_owner(v1::CreateGrantRequest {
            search: Some(search.into()),
            expires: Some(field::from_moment(expires)),
            note: note(&id)?,
            token: token.to_string(),
        });
        let response = self.wait(self.grant_service().create_grant(request))?.into_inner();
        let made = field::required("grant", response.grant).and_then(grant);
        let made = made.map_err(|error| self.garbled(error))?;
        // A server of the first release makes a token of its own.
        if made.id != id {
            self.revoke_grant(search.inbox, &made.id)?;
            return Err(too_old(self.url(), "does not let a grant's note name its id").into());
        }
        Ok((made, token))
    }

    /// As the owner, lists the grants that are in force, oldest first.
    pub fn grants(&self, inbox: InboxId) -> Result<Vec<Grant>, Error> {
        let request = self.as_owner(v1::ListGrantsRequest { inbox: inbox.as_bytes().to_vec() });
        let response = self.wait(self.grant_service().list_grants(request))?.into_inner();
        let grants: Result<_, _> = response.grants.into_iter().map(grant).collect();
        grants.map_err(|error| self.garbled(error))
    }

    /// As the owner, ends a grant and its open streams. It says whether there was such a grant.
    pub fn revoke_grant(&self, inbox: InboxId, id: &str) -> Result<bool, Error> {
        let message = v1::RevokeGrantRequest { inbox: inbox.as_bytes().to_vec(), id: id.into() };
        let request = self.as_owner(message);
        Ok(self.wait(self.grant_service().revoke_grant(request))?.into_inner().revoked)
    }

    /// Follows the search whose token was given to [`with_token`](crate::Options::with_token).
    pub fn follow_grant(&self, after: Option<Cursor>) -> Result<GrantPages, Error> {
        let message = v1::FollowRequest { after: after.map(|cursor| cursor.0) };
        let request = self.with_token(Request::new(message))?;
        let mut open = Some(self.wait(self.grant_service().follow(request))?.into_inner());
        let client = self.clone();
        Ok(Box::new(iter::from_fn(move || {
            let mut stream = open.take()?;
            let next = client.wait(stream.message()).and_then(|response| {
                field::required("page", response).and_then(page).map_err(|why| client.garbled(why))
            });
            open = next.is_ok().then_some(stream);
            Some(next)
        })))
    }
}

fn grant(message: v1::Grant) -> Result<Grant, Error> {
    if !message.id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Error::Invalid("a grant's id is not hexadecimal".into()));
    }
    Ok(Grant {
        id: message.id,
        created: field::moment("created", message.created)?,
        expires: field::moment("expires", message.expires)?,
        note: message.note,
    })
}

fn page(message: v1::FollowResponse) -> Result<GrantPage, Error> {
    let read = |found: &v1::Match| {
        Ok(Match { id: field::id(&found.id)?, arrived: field::moment("arrived", found.arrived)? })
    };
    Ok(GrantPage {
        matches: message.matches.iter().map(read).collect::<Result<_, Error>>()?,
        uncovered: message.uncovered.iter().map(uncovered).collect::<Result<_, _>>()?,
        damaged: field::ids(&message.damaged)?,
        cursor: Cursor(message.cursor),
    })
}

fn uncovered(message: &v1::Uncovered) -> Result<Uncovered, Error> {
    let malformed = |_| Error::Invalid("a record's month is malformed".into());
    Ok(Uncovered {
        id: field::id(&message.id)?,
        arrived: field::moment("arrived", message.arrived)?,
        month: message.month.parse().map_err(malformed)?,
    })
}
