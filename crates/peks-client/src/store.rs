//! Each call of a store, as an RPC.

use std::{io::Read, ops::RangeInclusive};

use peks_proto::{MAX_IDS, field, pieces::EnvelopeJoiner, v1};
use peks_record::{Envelope, InboxId, MAX_TEXT_LEN, RecordId};
use peks_store::{
    ChangePages, Changes, Error, IfDeleted, Pages, Presence, Replacement, Search, Store, Summary,
};

use crate::download::{Body, Results};
use crate::{Client, upload};

/// The most envelopes that `locate` gives.
const MAX_LOCATED: usize = 16;

impl Store for Client {
    fn presence(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>, Error> {
        self.for_each_id(ids, |ids| {
            let inbox = inbox.as_bytes().to_vec();
            let message = v1::GetPresenceRequest { inbox, ids, tell_expired: true };
            let request = self.with_token(self.as_owner(message))?;
            Ok(self.wait(self.store().get_presence(request))?.into_inner().presence)
        })
    }

    fn put(
        &self,
        records: &mut (dyn Read + Send),
        if_deleted: IfDeleted,
    ) -> Result<Vec<Presence>, Error> {
        let response = upload::put(self, records, if_deleted == IfDeleted::Restore)?;
        field::presences(&response.before).map_err(|error| self.garbled(error))
    }

    fn summary(&self, inbox: InboxId) -> Result<Summary, Error> {
        let request = self.as_owner(v1::GetSummaryRequest { inbox: inbox.as_bytes().to_vec() });
        let response = self.wait(self.store().get_summary(request))?.into_inner();
        response.try_into().map_err(|error| self.garbled(error))
    }

    fn search(&self, search: Search) -> Result<Pages, Error> {
        Ok(Box::new(Results::start(self.clone(), search)?))
    }

    fn changes(&self, changes: Changes) -> Result<ChangePages, Error> {
        Ok(Box::new(Results::start(self.clone(), changes)?))
    }

    fn locate(
        &self,
        inbox: InboxId,
        ids: RangeInclusive<RecordId>,
    ) -> Result<Vec<Envelope>, Error> {
        let request = self.as_owner(v1::LocateRequest {
            inbox: inbox.as_bytes().to_vec(),
            first: ids.start().as_bytes().to_vec(),
            last: ids.end().as_bytes().to_vec(),
        });
        let mut stream = self.wait(self.store().locate(request))?.into_inner();
        let mut joiner = EnvelopeJoiner::default();
        let mut envelopes = Vec::new();
        while let Some(response) = self.wait(stream.message())? {
            envelopes.extend(joiner.push(response.envelope).map_err(|error| self.garbled(error))?);
            if envelopes.len() > MAX_LOCATED {
                return Err(self.garbled("too many envelopes"));
            }
        }
        Ok(envelopes)
    }

    fn body(&self, inbox: InboxId, id: RecordId) -> Result<Box<dyn Read + Send>, Error> {
        let inbox = inbox.as_bytes().to_vec();
        let id = id.as_bytes().to_vec();
        let request = self.as_owner(v1::GetBodyRequest { inbox, id });
        let stream = self.wait(self.store().get_body(request))?.into_inner();
        Ok(Box::new(Body::new(self.clone(), stream)))
    }

    fn text(&self, inbox: InboxId, id: RecordId) -> Result<Vec<u8>, Error> {
        let inbox = inbox.as_bytes().to_vec();
        let id = id.as_bytes().to_vec();
        let request = self.as_owner(v1::GetTextRequest { inbox, id });
        let mut stream = self.wait(self.store().get_text(request))?.into_inner();
        let mut text = Vec::new();
        while let Some(response) = self.wait(stream.message())? {
            if text.len() + response.data.len() > MAX_TEXT_LEN {
                return Err(self.garbled("a text part is too long"));
            }
            text.extend_from_slice(&response.data);
        }
        Ok(text)
    }

    fn delete(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>, Error> {
        self.for_each_id(ids, |ids| {
            let inbox = inbox.as_bytes().to_vec();
            let request = self.as_owner(v1::DeleteRequest { inbox, ids, tell_expired: true });
            Ok(self.wait(self.store().delete(request))?.into_inner().before)
        })
    }

    /// One call replaces at most 10,000 records.
    fn replace(
        &self,
        inbox: InboxId,
        expected: &[[u8; 32]],
        records: &mut (dyn Read + Send),
    ) -> Result<Vec<Replacement>, Error> {
        field::check_count(expected.len())?;
        let response = upload::replace(self, inbox, expected, records)?;
        if response.outcomes.len() != expected.len() {
            return Err(self.garbled("the wrong number of answers"));
        }
        field::replacements(&response.outcomes).map_err(|error| self.garbled(error))
    }

    fn withdraw(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>, Error> {
        self.for_each_id(ids, |ids| {
            let inbox = inbox.as_bytes().to_vec();
            let message = v1::WithdrawRequest { inbox, ids };
            let request = self.with_token(self.as_owner(message))?;
            Ok(self.wait(self.store().withdraw(request))?.into_inner().before)
        })
    }
}

impl Client {
    /// Gets a presence for each id, in as many calls as the limit on ids requires: at least one,
    /// so that asking about no ids still tries the server and the credentials.
    fn for_each_id(
        &self,
        ids: &[RecordId],
        call: impl Fn(Vec<Vec<u8>>) -> Result<Vec<i32>, Error>,
    ) -> Result<Vec<Presence>, Error> {
        let mut presences = Vec::with_capacity(ids.len());
        let batches = if ids.is_empty() { vec![ids] } else { ids.chunks(MAX_IDS).collect() };
        for batch in batches {
            let answers = call(field::from_ids(batch))?;
            if answers.len() != batch.len() {
                return Err(self.garbled("the wrong number of answers"));
            }
            presences.extend(field::presences(&answers).map_err(|error| self.garbled(error))?);
        }
        Ok(presences)
    }
}
