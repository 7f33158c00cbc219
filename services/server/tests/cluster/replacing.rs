//! Replacements and withdrawals, while nodes are down, new or dying.

use std::collections::BTreeMap;
use std::{fs, thread};

use peks_record::RecordId;
use peks_server::Error;
use peks_store::Presence::{Absent, Deleted, Stored};
use peks_store::Replacement::{Conflict, Done};
use peks_store::testing::{Mirror, Sample, body, find, ids, listing, put, replace};
use peks_store::{Search, Store};

use crate::Inbox;
use crate::common::{client, eventually, holds};
use crate::failover::at_any_node;
use crate::rack::Rack;

/// The digest of each document, of which none is damaged or there twice.
fn digests(inbox: &Inbox) -> BTreeMap<RecordId, [u8; 32]> {
    let found = at_any_node(inbox, &mut 0, |client| find(client, inbox.owner.word("heron")));
    let digests = found.hits.iter().map(|hit| (hit.envelope.preamble.id, hit.envelope.digest()));
    let digests = BTreeMap::from_iter(digests);
    assert!(found.damaged.is_empty() && digests.len() == found.hits.len());
    digests
}

fn successors(inbox: &Inbox, old: &[Sample], len: usize) -> Vec<Sample> {
    let len = |n: usize| if n % 8 < 2 { len } else { 100 };
    let successor = |(n, old)| inbox.owner.successor(old, &["heron"], len(n));
    old.iter().enumerate().map(successor).collect()
}

pub(crate) fn nodes_that_missed_it_all_converge_on_what_is_new(rack: &mut Rack) {
    let inbox = Inbox::new(rack);
    let id = inbox.owner.inbox();
    let first = inbox.fill(24, 600_000);
    let notes = Vec::from_iter((0..9).map(|_| inbox.owner.state(9)));
    put(&inbox.at[0], &notes).unwrap();
    let listed = || {
        let found = at_any_node(&inbox, &mut 0, |client| find(client, inbox.owner.everything()));
        Vec::from_iter(found.hits.iter().map(|hit| (hit.envelope.preamble.id, hit.arrived)))
    };
    let before = listed();
    let end = inbox.at[0].summary(id).unwrap().end;
    let mut mirror = Mirror::new(id);
    mirror.catch_up(&inbox.at[2]).unwrap();

    rack.nodes[0] = None;
    let second = successors(&inbox, &first, 600_000);
    let third = successors(&inbox, &second, 700_000);
    for (old, new) in [(&first, &second), (&second, &third)] {
        let pairs = Vec::from_iter(old.iter().zip(new));
        assert_eq!(replace(&inbox.at[1], id, &pairs), Ok(vec![Done; 24]));
    }
    inbox.at[2].delete(id, &ids(&third[..6])).unwrap();
    inbox.at[2].withdraw(id, &ids(&notes[1..])).unwrap();

    // Once the old messages are erased, only the last change to each record is left to learn from.
    let streams = [0, 1, 2].map(|number| rack.path(&format!("engine{number}/jetstream/$G")));
    for record in first.iter().chain(&second).chain(&third[..6]) {
        let bytes = record.sealed_body();
        eventually(|| !streams.iter().any(|stream| holds(stream, &bytes[32..64])));
    }

    // The stale node 0 and a wiped node 1 are then all that there is.
    rack.nodes[1..].fill_with(|| None);
    fs::remove_dir_all(rack.path("node1")).unwrap();
    (0..2).for_each(|node| rack.start_node(node, &[]));
    let kept = &third[6..];
    assert_eq!(digests(&inbox), kept.iter().map(|new| (new.id, new.digest())).collect());
    assert_eq!(listed(), before[6..]);
    // The wiped node alone has shard 2, and tells of the removal of records that it never had.
    mirror.catch_up(&inbox.at[1]).unwrap();
    assert!(mirror.has(kept.iter().chain(&notes[..1])));
    assert_eq!(listing(&inbox.at[0], id), Ok(mirror.versions()));
    let since_then = Search { after: Some(end), ..inbox.owner.everything() };
    assert_eq!(find(&inbox.at[0], since_then).unwrap().ids(), []);
    assert_eq!(find(&inbox.at[0], Search::notes(id)).unwrap().ids(), [notes[0].id]);
    assert_eq!(
        put(&inbox.at[1], [&notes[1], &first[0], &first[6]]),
        Ok(vec![Deleted, Deleted, Stored])
    );
    assert!(kept.iter().all(|new| body(&inbox.at[1], id, new.id).unwrap() == new.sealed_body()));
    rack.start_node(2, &[]);
}

pub(crate) fn killing_a_node_in_the_middle_loses_and_revives_nothing(rack: &mut Rack) {
    let inbox = Inbox::new(rack);
    let id = inbox.owner.inbox();
    let old = inbox.fill(200, 100);
    let new = successors(&inbox, &old, 600_000);
    let pairs = Vec::from_iter(old.iter().zip(&new));
    let (deleted, kept): (Vec<_>, Vec<_>) = new.iter().partition(|new| new.id.as_bytes()[15] < 64);

    thread::scope(|scope| {
        scope.spawn(|| replace(&inbox.at[0], id, &pairs));
        scope.spawn(|| {
            at_any_node(&inbox, &mut 0, |client| client.delete(id, &ids(deleted.iter().copied())))
        });
        eventually(|| {
            let now = digests(&inbox);
            kept.iter().any(|new| now[&new.id] == new.digest())
        });
        rack.nodes[0] = None;
    });
    let midway = digests(&inbox);
    assert_eq!(midway.len(), kept.len());
    for (old, new) in pairs.iter().filter(|(old, _)| midway.contains_key(&old.id)) {
        assert!([old.digest(), new.digest()].contains(&midway[&old.id]));
    }

    let outcomes = at_any_node(&inbox, &mut 0, |client| replace(client, id, &pairs));
    assert!(!outcomes.contains(&Conflict));
    rack.start_node(0, &[]);
    assert_eq!(digests(&inbox), kept.iter().map(|new| (new.id, new.digest())).collect());
    for new in kept {
        assert!(
            at_any_node(&inbox, &mut 0, |client| body(client, id, new.id)) == new.sealed_body()
        );
    }
}

pub(crate) fn an_owner_adds_notes_at_any_node(rack: &mut Rack) {
    let inbox = Inbox::new(rack);
    let owner = client(&rack.urls()[1], Some(&inbox.owner.key), None);
    let note = inbox.owner.state(9);
    assert!(matches!(put(&owner, [&note]), Err(Error::Denied(_))));
    inbox.fill(1, 100);
    assert_eq!(put(&owner, [&note]), Ok(vec![Absent]));
}
