//! The headers, sizes and times of the mails that clients have listed lately.
//!
//! A client asks for them again and again, and each would otherwise be decrypted and parsed anew.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use imap_codec::imap_types::envelope::Envelope;

use super::{Archive, Failure, Id, Summary, structure};
use crate::convert::with_returns;

/// When their headers take this many bytes, all are forgotten.
const MAX_LEN: usize = 64 << 20;
/// Roughly what a listing takes beside its headers.
const OVERHEAD: usize = 512;

#[derive(Default)]
pub(super) struct Listings(Mutex<(HashMap<Id, Arc<Listing>>, usize)>);

pub(super) struct Listing {
    /// Its headers have the line ends of IMAP.
    pub(super) summary: Summary,
    envelope: OnceLock<Envelope<'static>>,
}

impl Listings {
    /// A mail's listing, unless it is gone.
    pub(super) fn get(
        &self,
        archive: &dyn Archive,
        id: Id,
    ) -> Result<Option<Arc<Listing>>, Failure> {
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(listing) = kept().0.get(&id) {
            return Ok(Some(listing.clone()));
        }
        let Some(mut summary) = archive.summary(id)? else { return Ok(None) };
        summary.head = with_returns(&summary.head);
        let listing = Arc::new(Listing { summary, envelope: OnceLock::new() });

        let (listings, len) = &mut *kept();
        if *len > MAX_LEN {
            listings.clear();
            *len = 0;
        }
        *len += listing.summary.head.len() + OVERHEAD;
        listings.insert(id, listing.clone());
        Ok(Some(listing))
    }
}

impl Listing {
    pub(super) fn envelope(&self) -> &Envelope<'static> {
        self.envelope.get_or_init(|| structure::envelope(&self.summary.head))
    }
}
