//! A real cluster on loopback. `cargo xtask cluster` runs this.

#![cfg(unix)]

#[path = "../common/mod.rs"]
mod common;
mod damage;
mod failover;
mod rack;
mod replacing;
mod room;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use peks_client::Client;
use peks_local::LocalStore;
use peks_server::{Allowance, Config, Data, Error};
use peks_store::testing::{Mirror, Owner, Sample, body, check_behaviour, find, ids, put, replace};
use peks_store::{Change, Presence, Store};

use crate::common::{client, eventually, holds, run};
use crate::rack::Rack;

/// Racks take turns, since each needs the whole machine and the same ports.
static TURN: Mutex<()> = Mutex::new(());

/// A new inbox, with a client of its owner and sender at each node.
struct Inbox {
    owner: Owner,
    token: String,
    at: [Client; 3],
}

impl Inbox {
    fn new(rack: &Rack) -> Self {
        let owner = Owner::quick();
        let tokens = rack.tokens().unwrap();
        let token =
            tokens.issue("", &[owner.inbox()], Allowance::default(), None).unwrap().1.to_string();
        Self {
            at: rack.urls().map(|url| client(&url, Some(&owner.key), Some(&token))),
            owner,
            token,
        }
    }

    /// Stores records that hold `heron`. Every fourth has this length.
    fn fill(&self, count: usize, len: usize) -> Vec<Sample> {
        let record =
            |n: usize| self.owner.record(&["heron"], if n.is_multiple_of(4) { len } else { 100 });
        let records: Vec<_> = (0..count).map(record).collect();
        put(&self.at[0], &records).unwrap();
        records
    }
}

/// One cluster serves every case in turn, since each start takes elections.
#[test]
fn a_cluster_is_one_server_that_outlives_any_of_its_parts() {
    let _turn = TURN.lock();
    let rack = &mut Rack::start("8GB");
    macro_rules! run {
        ($($case:path,)*) => {$(
            println!("cluster: {}", stringify!($case));
            $case(rack);
        )*};
    }
    run! {
        it_behaves_as_a_store,
        tokens_quotas_and_grants_hold_at_every_node,
        long_questions_and_answers_get_through,
        a_single_server_moves_in,
        failover::any_one_process_can_be_killed,
        failover::a_lost_shard_is_named_and_a_wiped_node_rebuilds_it,
        failover::without_a_quorum_put_exits_75_and_its_retry_doubles_nothing,
        replacing::nodes_that_missed_it_all_converge_on_what_is_new,
        replacing::killing_a_node_in_the_middle_loses_and_revives_nothing,
        replacing::an_owner_adds_notes_at_any_node,
        damage::a_damaged_bucket_lets_nobody_in,
        damage::a_damaged_list_of_erasures_erases_nothing,
        deletion_and_retention_erase_from_streams_and_caches,
        a_wrong_password_is_named,
    }
}

fn it_behaves_as_a_store(rack: &mut Rack) {
    let tokens = rack.tokens().unwrap();
    let urls = rack.urls();
    let turn = Mutex::new((0..3).cycle());
    check_behaviour(&|key| {
        let token = tokens.issue("", &[key.inbox()], Allowance::default(), None).unwrap().1;
        Arc::new(client(&urls[turn.lock().unwrap().next().unwrap()], Some(key), Some(&token)))
    });
}

fn tokens_quotas_and_grants_hold_at_every_node(rack: &mut Rack) {
    let Inbox { owner, at, .. } = Inbox::new(rack);
    let tokens = rack.tokens().unwrap();
    let urls = rack.urls();
    let end = Timestamp::now() + Duration::from_hours(1);
    let (grant, secret) = at[0].grant(&owner.word("heron"), end, b"").unwrap();
    let mut pages = client(&urls[1], None, Some(&secret)).follow_grant(None).unwrap();

    let records = [(); 3].map(|()| owner.record(&["heron"], 100));
    let quota = 2 * records[0].bytes.len() as u64;
    let (id, token) =
        tokens.issue("", &[owner.inbox()], Allowance::new(quota, 1 << 20).unwrap(), None).unwrap();
    let send = |node: usize| put(&client(&urls[node], None, Some(&token)), [&records[node]]);
    send(0).and_then(|_| send(1)).unwrap();
    eventually(|| tokens.get(&id).unwrap().used == quota);
    assert!(send(2).unwrap_err().to_string().contains("quota"));
    tokens.revoke(&id).unwrap();
    assert!((0..3).all(|node| matches!(send(node), Err(Error::Denied(_)))));

    assert_eq!(pages.by_ref().take(100).flat_map(|page| page.unwrap().matches).take(2).count(), 2);
    assert!(at[2].revoke_grant(owner.inbox(), &grant.id).unwrap());
    assert!(pages.take(100).any(|page| matches!(page, Err(Error::Denied(_)))));
    assert!(at[1].grants(owner.inbox()).unwrap().is_empty());
}

fn long_questions_and_answers_get_through(rack: &mut Rack) {
    let owner = Owner::new(peks_record::KeyOptions::default());
    let token =
        rack.tokens().unwrap().issue("", &[owner.inbox()], Allowance::default(), None).unwrap().1;
    let store = client(&rack.urls()[0], Some(&owner.key), Some(&token));
    let rng = &mut peks_record::os_rng();
    let month = peks_record::Month::now();
    let public = owner.key.public_key().unwrap();
    let id = peks_record::RecordId::random(rng);
    let bytes =
        public.seal(id, rng, Vec::new()).unwrap().finish(&[7; 3 << 20], ["heron"], rng).unwrap();
    let record = Sample { id, bytes };
    put(&store, [&record]).unwrap();

    let list = |back| {
        let month = peks_record::Month::from_number(month.number() - back);
        vec![owner.key.trapdoor(b"heron", month, &mut peks_record::os_rng()).unwrap(); 64]
    };
    assert!(8 * 64 * owner.key.suite().sizes().trapdoor > 1 << 20);
    let search = peks_store::Search::new(
        owner.inbox(),
        peks_store::Condition::Keyword(63),
        (0..8).map(list).collect(),
    );
    assert!(find(&store, search).unwrap().hits[0].envelope == record.searchable().envelope);
}

fn a_single_server_moves_in(rack: &mut Rack) {
    let owner = Owner::quick();
    let config = Config::on_loopback(rack.path("single"));
    let tokens = Data::of(&config).unwrap().tokens().unwrap();
    let token = tokens.issue("", &[owner.inbox()], Allowance::default(), None).unwrap().1;
    let server = peks_server::start(&config).unwrap();
    let records = [100, 100, 2 << 20, 100, 100].map(|len| owner.record(&["heron"], len));
    let old = client(server.url(), Some(&owner.key), Some(&token));
    let aged = owner.record(&["heron"], 100);
    put(&old, [&aged]).unwrap();
    let after_the_aged = Timestamp::now();
    put(&old, &records).unwrap();
    old.delete(owner.inbox(), &[records[0].id]).unwrap();
    let store = LocalStore::open_existing(config.data.join("store")).unwrap();
    assert_eq!(store.expire(Timestamp::MIN..after_the_aged), Ok(1));
    old.grant(&owner.word("heron"), Timestamp::now() + Duration::from_hours(1), b"").unwrap();

    for new in [4, 0] {
        let (status, _, said) = run(rack.command(0).arg("import").arg(&config.data));
        assert_eq!((status, said), (0, format!("Records imported: {new}. Damaged: 0.\n")));
    }
    let new = client(&rack.urls()[1], Some(&owner.key), Some(&token));
    let listed = |store: &Client| {
        let hits = find(store, owner.word("heron")).unwrap().hits;
        let hits = Vec::from_iter(
            hits.iter().map(|hit| (hit.arrived.as_second(), hit.envelope.preamble.id)),
        );
        (hits, store.grants(owner.inbox()).unwrap()[0].id.clone())
    };
    assert_eq!(listed(&new), listed(&old));
    assert!(new.revoke_grant(owner.inbox(), &listed(&new).1).unwrap());
    assert_eq!(run(rack.command(0).arg("import").arg(&config.data)).0, 0);
    assert!(new.grants(owner.inbox()).unwrap().is_empty());
    assert!(body(&new, owner.inbox(), records[2].id).unwrap() == records[2].sealed_body());
    assert_eq!(put(&new, &records[..2]), Ok(vec![Presence::Deleted, Presence::Stored]));
    assert_eq!(put(&new, [&aged]), Ok(vec![Presence::Expired]));
}

fn deletion_and_retention_erase_from_streams_and_caches(rack: &mut Rack) {
    let inbox = Inbox::new(rack);
    let records = inbox.fill(2, 1 << 20);
    // An engine's Raft log, which keeps a copy for a while, lies under another account's name.
    let places = [
        "engine0/jetstream/$G",
        "engine1/jetstream/$G",
        "engine2/jetstream/$G",
        "node0",
        "node1",
        "node2",
    ];
    let places = places.map(|name| rack.path(name));
    let copies = |record: &Sample| {
        places.iter().filter(|place| holds(place, &record.sealed_body()[32..64])).count()
    };
    eventually(|| records.iter().all(|record| copies(record) == 5));
    inbox.at[1].delete(inbox.owner.inbox(), &[records[0].id]).unwrap();
    eventually(|| copies(&records[0]) == 0);
    assert_eq!(copies(&records[1]), 5);

    // A replacement expires as its original would, and a state note never.
    let new = inbox.owner.successor(&records[1], &["heron"], 100);
    replace(&inbox.at[0], inbox.owner.inbox(), &[(&records[1], &new)]).unwrap();
    let notes = [inbox.owner.state(9), inbox.owner.event()];
    put(&inbox.at[0], &notes).unwrap();
    let named = ids(records.iter().chain(&notes));
    let mut mirror = Mirror::new(inbox.owner.inbox());
    mirror.catch_up(&inbox.at[0]).unwrap();
    (0..2).for_each(|node| rack.start_node(node, &["--retention", "1ms"]));
    eventually(|| {
        inbox.at[2].presence(inbox.owner.inbox(), &named)
            == Ok(vec![Presence::Deleted, Presence::Expired, Presence::Stored, Presence::Expired])
    });
    eventually(|| copies(&records[1]) + copies(&new) == 0);
    let changes = mirror.catch_up(&inbox.at[2]).unwrap();
    assert!(matches!(
        changes[..],
        [Change::Removed { has_expired: true, .. }, Change::Removed { has_expired: true, .. }]
    ));
    assert!(mirror.has(&notes[..1]));
}

fn a_wrong_password_is_named(rack: &mut Rack) {
    std::fs::write(rack.path("password"), "stork").unwrap();
    let (status, _, said) = run(rack.command(0).args(["token", "list"]));
    assert!(
        status == 2 && said.contains("check the credentials") && !said.contains("stork"),
        "{said}"
    );
}
