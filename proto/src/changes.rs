//! The pages of a feed, cut into messages that any gRPC client accepts, and joined again.

use std::mem;

use peks_record::RecordId;
use peks_store::{Change, ChangePage, Changes, Cursor, Error};
use prost::Message;

use crate::pieces::{CUT_LEN, EnvelopeJoiner, MAX_PAGE_LEN, cut_hit};
use crate::v1::change::Kind;
use crate::{field, v1};

impl From<&Changes> for v1::GetChangesRequest {
    fn from(changes: &Changes) -> Self {
        Self {
            inbox: changes.inbox.as_bytes().to_vec(),
            after: changes.after.clone().map(|cursor| cursor.0),
            list_only: changes.list_only,
        }
    }
}

impl TryFrom<v1::GetChangesRequest> for Changes {
    type Error = Error;

    fn try_from(message: v1::GetChangesRequest) -> Result<Self, Error> {
        let mut changes = Self::new(field::inbox(&message.inbox)?, message.after.map(Cursor));
        changes.list_only = message.list_only;
        Ok(changes)
    }
}

/// Cuts a page into one or more responses. The last has the cursor.
pub fn cut_changes(page: ChangePage) -> Vec<v1::GetChangesResponse> {
    let mut responses = Vec::new();
    let mut changes = Vec::new();
    let mut len = 0;
    for message in page.changes.into_iter().flat_map(cut_change) {
        if len >= CUT_LEN {
            responses
                .push(v1::GetChangesResponse { changes: mem::take(&mut changes), cursor: None });
            len = 0;
        }
        len += message.encoded_len();
        changes.push(message);
    }
    responses.push(v1::GetChangesResponse { changes, cursor: Some(page.cursor.0) });
    responses
}

fn cut_change(change: Change) -> Vec<v1::Change> {
    let message =
        |position, version, kind| v1::Change { position, version, kind: Some(kind), order: 0 };
    let bytes = |id: RecordId| id.as_bytes().to_vec();
    match change {
        Change::Stored { position, order, version, record } => {
            let pieces = cut_hit(*record).into_iter();
            let messages = pieces.map(|piece| message(position, version, Kind::Stored(piece)));
            messages.map(|message| v1::Change { order, ..message }).collect()
        }
        Change::Listed { position, version } => {
            vec![message(position, version, Kind::Listed(v1::Listed {}))]
        }
        Change::Damaged { position, id } => vec![message(position, 0, Kind::Damaged(bytes(id)))],
        Change::Removed { position, id, has_expired } => {
            let kind = if has_expired { Kind::Expired } else { Kind::Deleted };
            vec![message(position, 0, kind(bytes(id)))]
        }
    }
}

/// Undoes [`cut_changes`].
#[derive(Debug, Default)]
pub struct ChangeJoiner {
    envelope: EnvelopeJoiner,
    changes: Vec<Change>,
    len: usize,
}

impl ChangeJoiner {
    /// Takes the next response, and gives the page that it completes, if any.
    pub fn push(&mut self, response: v1::GetChangesResponse) -> Result<Option<ChangePage>, Error> {
        self.len += response.encoded_len();
        if self.len > MAX_PAGE_LEN {
            return Err(Error::Invalid("a page is too long".into()));
        }
        for message in response.changes {
            let change = self.join(message)?;
            self.changes.extend(change);
        }
        let Some(cursor) = response.cursor else { return Ok(None) };
        if self.envelope.is_midway() {
            return Err(Error::Invalid("a page ends within an envelope".into()));
        }
        Ok(Some(ChangePage::new(mem::take(self).changes, Cursor(cursor))))
    }

    /// Whether a page is begun and not complete.
    pub fn is_midway(&self) -> bool {
        self.len > 0
    }

    fn join(&mut self, message: v1::Change) -> Result<Option<Change>, Error> {
        let v1::Change { position, version, kind, order } = message;
        let removed = |id: &[u8], has_expired| {
            field::id(id).map(|id| Change::Removed { position, id, has_expired })
        };
        Ok(match field::required("kind", kind)? {
            Kind::Stored(_) | Kind::Listed(_) if version == 0 => {
                return Err(Error::Invalid("`version` is missing".into()));
            }
            Kind::Stored(piece) => {
                let hit = self.envelope.push_hit(piece)?;
                hit.map(|hit| Change::Stored { position, order, version, record: Box::new(hit) })
            }
            Kind::Listed(_) => Some(Change::Listed { position, version }),
            Kind::Damaged(id) => Some(Change::Damaged { position, id: field::id(&id)? }),
            Kind::Deleted(id) => Some(removed(&id, false)?),
            Kind::Expired(id) => Some(removed(&id, true)?),
        })
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use peks_record::{RecordReader, SecretKey, Suite, os_rng};
    use peks_store::Hit;

    use super::*;

    #[test]
    fn a_long_envelope_is_cut_and_joined() {
        let rng = &mut os_rng();
        let key = SecretKey::generate(Suite::default(), rng).unwrap();
        let public = key.public_key().unwrap();
        let sealer = public.seal(RecordId::random(rng), rng, Vec::new());
        let record = sealer.unwrap().finish(&vec![7; 3 * CUT_LEN], ["w"], rng).unwrap();
        let envelope = RecordReader::new(&record[..]).unwrap().finish().unwrap().envelope;
        let digest = envelope.digest();
        let record = Box::new(Hit::new(envelope, Timestamp::UNIX_EPOCH, Some(vec![1])));
        let changes = vec![Change::Stored { position: 5, order: 4, version: 6, record }];
        let mut responses = cut_changes(ChangePage::new(changes, Cursor(vec![9])));
        assert_eq!(responses.len(), 4);

        let mut joiner = ChangeJoiner::default();
        let mut pages = responses.iter().flat_map(|one| joiner.push(one.clone()).unwrap());
        assert!(matches!(
            &pages.next().unwrap().changes[..],
            [Change::Stored { position: 5, order: 4, version: 6, record }]
                if record.envelope.digest() == digest && record.body == Some(vec![1])
        ));
        responses[0].cursor = Some(vec![9]);
        assert!(matches!(joiner.push(responses.remove(0)), Err(Error::Invalid(_))));
    }

    #[test]
    fn a_malformed_change_is_refused() {
        for kind in [None, Some(Kind::Listed(v1::Listed {})), Some(Kind::Deleted(vec![0; 15]))] {
            let changes = vec![v1::Change { position: 1, version: 0, kind, order: 0 }];
            let response = v1::GetChangesResponse { changes, cursor: Some(Vec::new()) };
            assert!(matches!(ChangeJoiner::default().push(response), Err(Error::Invalid(_))));
        }
    }
}
