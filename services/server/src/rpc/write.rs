//! The calls that add to an inbox, and so count against a quota.

use std::sync::Arc;

use peks_proto::{field, v1};
use peks_record::{Preamble, RecordId};
use peks_store::{IfDeleted, Presence, Replacement};
use tonic::Streaming;

use super::guard::{Caller, NEEDS_TOKEN, Pass};
use super::upload::{Gate, MESSAGE_COST, pace};
use crate::Error;
use crate::access::account::Account;
use crate::server::State;

/// What an id that no record ever had costs of a quota, once it is withdrawn. It is kept for good,
/// and takes nearly this much in a cluster.
const TOMBSTONE_COST: u64 = 256;

pub(super) fn put(
    state: &Arc<State>,
    pass: Pass,
    stream: Streaming<v1::PutRequest>,
) -> Result<v1::PutResponse, Error> {
    let allow = |record: &Preamble| {
        pass.allow(record.inbox)?;
        if matches!(pass.caller, Caller::Owner(_)) && !record.kind.is_note() {
            return Err(Error::Denied(format!("an owner adds only notes, and {NEEDS_TOKEN}")));
        }
        Ok(())
    };
    pass.require_inbox(state)?;
    let (mut gate, first) = Gate::open(state, &pass, stream, &allow)?;
    let if_deleted = if first.restore_deleted { IfDeleted::Restore } else { IfDeleted::Skip };
    let outcome = state.store.put(&mut gate, if_deleted);
    let new = gate.close(&outcome, |before| before.is_stored_by_put(if_deleted));
    state.metrics.count_stored(new.len(), new.iter().sum());
    if let Caller::Sender(Some(token)) = &pass.caller
        && !new.is_empty()
    {
        state.metrics.note_write(token);
    }
    Ok(v1::PutResponse { before: field::from_presences(&outcome?, first.tell_expired) })
}

/// Each new record is charged whole, since deleting the old one gives nothing back.
pub(super) fn replace(
    state: &Arc<State>,
    pass: Pass,
    stream: Streaming<v1::ReplaceRequest>,
) -> Result<v1::ReplaceResponse, Error> {
    let allow = |record: &Preamble| pass.allow(record.inbox).map(drop);
    let (mut gate, first) = Gate::open(state, &pass, stream, &allow)?;
    let inbox = pass.allow(field::inbox(&first.inbox)?)?;
    let expected = field::digests(&first.expected)?;
    let outcome = state.store.replace(inbox, &expected, &mut gate);
    let replaced = gate.close(&outcome, |&outcome| outcome == Replacement::Done);
    state.metrics.replaced_records.inc_by(replaced.len() as u64);
    Ok(v1::ReplaceResponse { outcomes: field::from_replacements(&outcome?) })
}

pub(super) fn withdraw(
    state: &Arc<State>,
    pass: Pass,
    message: v1::WithdrawRequest,
) -> Result<v1::WithdrawResponse, Error> {
    let inbox = pass.allow(field::inbox(&message.inbox)?)?;
    let ids = read_ids(state, &pass, &message.ids)?;
    pass.require_inbox(state)?;

    // Only new ids are paid for, so a writer whose quota is full can still withdraw its notes.
    let account = pass.account(state)?;
    let mut reserved = 0;
    if let Some(account) = &account {
        reserved = count_absent(&state.store.presence(inbox, &ids)?) * TOMBSTONE_COST;
        if reserved > 0 {
            state.meters.reserve(account, reserved)?;
        }
    }
    let outcome = state.store.withdraw(inbox, &ids);
    let new = outcome.as_deref().map_or(0, count_absent);
    if let Some(account) = &account {
        state.meters.charge(account, reserved, new * TOMBSTONE_COST);
    }
    state.metrics.withdrawn_ids.inc_by(new);
    Ok(v1::WithdrawResponse { before: field::from_presences(&outcome?, true) })
}

/// Reads the ids of a request, once a sender's rate has paid for them.
pub(super) fn read_ids(
    state: &State,
    pass: &Pass,
    ids: &[Vec<u8>],
) -> Result<Vec<RecordId>, Error> {
    field::check_count(ids.len())?;
    if let Caller::Sender(Some(token)) = &pass.caller {
        let cost = MESSAGE_COST + (ids.len() * RecordId::LEN) as u64;
        pace(state, &Account::of_token(token), cost)?;
    }
    field::ids(ids)
}

fn count_absent(presences: &[Presence]) -> u64 {
    presences.iter().filter(|&&presence| presence == Presence::Absent).count() as u64
}
