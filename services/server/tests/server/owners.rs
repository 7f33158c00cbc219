//! What an owner may add without a token, what withdrawing costs, and what a grant sees of it all.

use std::time::Duration;

use jiff::Timestamp;
use peks_record::{RecordId, os_rng};
use peks_server::{Allowance, Error};
use peks_store::Presence::{Absent, Deleted, Stored};
use peks_store::testing::{Owner, find, put, replace};
use peks_store::{Replacement, Search, Store};

use crate::Site;

fn is_over_quota<T>(outcome: Result<T, Error>) -> bool {
    matches!(outcome, Err(Error::Unavailable(why)) if why.contains("quota"))
}

fn new_ids(count: usize) -> Vec<RecordId> {
    (0..count).map(|_| RecordId::random(&mut os_rng())).collect()
}

#[test]
fn an_owner_puts_only_notes_and_only_where_a_sender_has_been() {
    let site = Site::new(|_| {});
    let owner = Owner::quick();
    let other = Owner::quick();
    let sender = site.client(None, Some(site.token(owner.inbox())));
    let client = site.client(Some(&owner.key), None);
    let notes = [owner.event(), owner.state(9), owner.event()];
    let early = [
        put(&client, &notes).unwrap_err(),
        client.withdraw(owner.inbox(), &new_ids(1)).unwrap_err(),
    ];
    for refusal in early {
        assert!(matches!(refusal, Error::Denied(why) if why.contains("never had a record")));
    }

    let document = owner.record(&[], 9);
    put(&sender, [&document]).unwrap();
    client.delete(owner.inbox(), &[document.id]).unwrap();
    let mixed = [&notes[0], &notes[1], &owner.record(&[], 9), &notes[2]];
    assert!(matches!(put(&client, mixed), Err(Error::Denied(why)) if why.contains("need a token")));
    let stored = find(&client, Search::notes(owner.inbox())).unwrap().ids();
    assert_eq!(stored, [notes[0].id, notes[1].id]);
    assert_eq!(find(&client, owner.everything()).unwrap().ids(), []);

    site.token(other.inbox());
    assert!(matches!(put(&client, [&other.event()]), Err(Error::Denied(_))));
    assert!(matches!(find(&sender, Search::notes(owner.inbox())), Err(Error::Denied(_))));
}

#[test]
fn an_owners_quota_counts_notes_and_replacements_and_outlives_a_restart() {
    let owner = Owner::quick();
    let old = owner.record(&["heron"], 9);
    let new = owner.successor(&old, &["heron"], 1000);
    let note = owner.state(9);
    let quota = (new.bytes.len() + note.bytes.len()) as u64;
    let mut site = Site::new(|config| config.limits.owner_quota = quota);
    put(&site.client(None, Some(site.token(owner.inbox()))), [&old]).unwrap();

    let client = site.client(Some(&owner.key), None);
    let large = owner.successor(&old, &["heron"], 1 << 20);
    assert!(is_over_quota(replace(&client, owner.inbox(), &[(&old, &large)])));
    assert_eq!(replace(&client, owner.inbox(), &[(&old, &new)]), Ok(vec![Replacement::Done]));
    assert_eq!(put(&client, [&note]), Ok(vec![Absent]));
    assert_eq!(site.metric("peks_replaced_records_total"), 1);
    assert_eq!(site.metric("peks_stored_records_total"), 2);

    site.restart();
    let client = site.client(Some(&owner.key), None);
    assert!(is_over_quota(put(&client, [&owner.event()])));
    assert!(is_over_quota(client.withdraw(owner.inbox(), &new_ids(1))));
    assert_eq!(client.withdraw(owner.inbox(), &[note.id]), Ok(vec![Stored]));
    assert_eq!(site.tokens().list().unwrap()[0].used, old.bytes.len() as u64);

    site.config.limits.owner_quota *= 2;
    site.restart();
    put(&site.client(Some(&owner.key), None), [&owner.event()]).unwrap();
}

#[test]
fn a_replacement_keeps_to_the_limits_on_a_record_and_on_a_call() {
    let site = Site::new(|config| config.limits.record = 100_000);
    let owner = Owner::quick();
    let client = site.client(Some(&owner.key), None);
    let old = owner.record(&[], 9);
    put(&client, [&old]).unwrap();
    let large = owner.successor(&old, &[], 100_000);
    for refusal in [
        replace(&client, owner.inbox(), &[(&old, &large)]),
        client.replace(owner.inbox(), &vec![old.digest(); 10_001], &mut &old.bytes[..]),
    ] {
        assert!(matches!(refusal, Err(Error::Invalid(why)) if why.contains("at most")));
    }
    assert!(find(&client, owner.everything()).unwrap().hits[0].envelope.digest() == old.digest());
}

#[test]
fn a_sender_pays_for_each_new_id_that_it_withdraws() {
    let site = Site::new(|_| {});
    let owner = Owner::quick();
    let allowance = Allowance::new(3 * 256, 1 << 30).unwrap();
    let token = site.tokens().issue("", &[owner.inbox()], allowance, None).unwrap().1;
    let sender = site.client(None, Some(token));
    let withdraw = |ids| sender.withdraw(owner.inbox(), ids);
    let ids = new_ids(4);
    assert!(is_over_quota(withdraw(&ids)));
    assert_eq!(withdraw(&ids[..2]), Ok(vec![Absent, Absent]));
    assert_eq!(withdraw(&ids[..3]), Ok(vec![Deleted, Deleted, Absent]));
    assert!(is_over_quota(withdraw(&ids)));
    assert_eq!(site.metric("peks_withdrawn_ids_total"), 3);
}

#[test]
fn a_grant_tests_every_document_and_sees_no_note_or_replacement() {
    let site = Site::new(|_| {});
    let owner = Owner::quick();
    let client = site.client(Some(&owner.key), None);
    let end = Timestamp::now() + Duration::from_hours(1);
    let of_notes = client.grant(&Search::notes(owner.inbox()), end, b"");
    assert!(matches!(of_notes, Err(Error::Invalid(why)) if why.contains("notes")));

    let old = owner.record(&["heron"], 9);
    put(&client, [&old]).unwrap();
    let search = Search { rules: 7..=7, untested: true, ..owner.word("heron") };
    let token = client.grant(&search, end, b"").unwrap().1;
    replace(&client, owner.inbox(), &[(&old, &owner.successor(&old, &["heron"], 9))]).unwrap();
    let records = [owner.event(), owner.record(&["stork"], 9), owner.record(&["heron"], 9)];
    put(&client, &records).unwrap();

    let pages = site.client(None, Some(token)).follow_grant(None).unwrap();
    let first = pages.take(20).flat_map(|page| page.unwrap().matches).next();
    assert_eq!(first.unwrap().id, records[2].id);
}

#[test]
fn a_metric_has_the_time_of_each_tokens_last_write() {
    let owner = Owner::quick();
    let site = Site::new(|_| {});
    let (id, secret) =
        site.tokens().issue("gate \"7\"", &[owner.inbox()], Default::default(), None).unwrap();
    let before = jiff::Timestamp::now().as_second();
    put(&site.client(None, Some(secret)), [&owner.event()]).unwrap();
    let labels = format!("{{token=\"{id}\",label=\"gate _7_\"}}");
    let written = site.metric(&format!("peks_token_last_write_timestamp_seconds{labels}"));
    assert!((before..=jiff::Timestamp::now().as_second()).contains(&(written as i64)));
}
