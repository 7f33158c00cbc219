//! Sizes, quotas, and clients that stall or go away.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use peks_server::{Allowance, Error};
use peks_store::testing::{Owner, find, ids, put};
use peks_store::{IfDeleted, Store};

use crate::{Site, eventually};

#[test]
fn a_record_past_the_limit_is_refused_and_those_before_it_kept() {
    let owner = Owner::quick();
    let records =
        [owner.record(&[], 1 << 20), owner.record(&[], 1 << 20), owner.record(&[], 2 << 20)];
    let site = Site::new(|config| config.limits.record = records[0].bytes.len() as u64);
    let client = site.client(Some(&owner.key), None);
    assert!(matches!(put(&client, &records), Err(Error::Invalid(why)) if why.contains("at most")));
    assert_eq!(find(&client, owner.everything()).unwrap().ids(), ids(&records[..2]));
}

#[test]
fn a_quota_counts_what_is_new_outlives_a_restart_and_can_be_raised() {
    let mut site = Site::new(|_| {});
    let owner = Owner::quick();
    let records = [(); 3].map(|()| owner.record(&["heron"], 1000));
    let len = records[0].bytes.len() as u64;
    let allowance = |quota| Allowance::new(quota, 1 << 30).unwrap();
    let (id, token) = site.tokens().issue("", &[owner.inbox()], allowance(2 * len), None).unwrap();
    let send = |site: &Site, number: usize| {
        put(&site.client(None, Some(token.clone())), [&records[number]])
    };
    for number in [0, 0, 0, 1] {
        send(&site, number).unwrap();
    }
    let is_full = |error| matches!(error, Error::Unavailable(why) if why.contains("quota"));
    assert!(is_full(send(&site, 2).unwrap_err()));
    assert_eq!(site.metric("peks_stored_bytes_total"), 2 * len);

    site.restart();
    assert_eq!(site.tokens().get(&id).unwrap().used, 2 * len);
    assert!(is_full(send(&site, 2).unwrap_err()));
    site.tokens().allow(&id, allowance(3 * len)).unwrap();
    send(&site, 2).unwrap();
}

#[test]
fn a_slow_token_holds_up_nobody_else_and_its_revocation_ends_its_upload() {
    let site = Site::new(|_| {});
    let owner = Owner::quick();
    let slow = Allowance::new(u64::MAX, 200_000).unwrap();
    let (id, token) = site.tokens().issue("", &[owner.inbox()], slow, None).unwrap();
    let large = owner.record(&[], 12 << 20);
    let small = owner.record(&[], 10);
    let client = site.client(Some(&owner.key), Some(site.token(owner.inbox())));
    thread::scope(|scope| {
        let upload = scope.spawn(|| put(&site.client(None, Some(token)), [&large]));
        eventually(|| site.open("uploads") == 1);
        put(&client, [&small]).unwrap();
        site.tokens().revoke(&id).unwrap();
        assert!(
            matches!(upload.join().unwrap(), Err(Error::Denied(why)) if why.contains("revoked"))
        );
    });
    assert_eq!(find(&client, owner.everything()).unwrap().ids(), [small.id]);
}

#[test]
fn stalled_clients_starve_no_upload_and_are_dropped() {
    let site = Site::new(|config| config.limits.idle = Duration::from_secs(1));
    let owner = Owner::quick();
    let large = owner.record(&[], 12 << 20);
    let small = owner.record(&[], 10);
    let client = site.client(Some(&owner.key), None);
    put(&client, [&large]).unwrap();

    let mut unread = client.body(owner.inbox(), large.id).unwrap();
    let mut silent = TcpStream::connect(site.address()).unwrap();
    let (mut reader, mut writer) = io::pipe().unwrap();
    thread::scope(|scope| {
        let unfed = scope.spawn(|| client.put(&mut reader, IfDeleted::Skip));
        writer.write_all(&small.bytes[..peks_record::Preamble::MAX_LEN]).unwrap();
        eventually(|| site.open("uploads") == 1 && site.open("searches") == 1);
        put(&client, [&small]).unwrap();
        eventually(|| site.open("uploads") + site.open("searches") == 0);
        drop(writer);
        assert!(
            matches!(unfed.join().unwrap(), Err(Error::Unavailable(why)) if why.contains("stalled"))
        );
    });
    assert!(unread.read_to_end(&mut Vec::new()).is_err(), "a cut body must not look whole");
    silent.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    silent.read_to_end(&mut Vec::new()).unwrap();
}

#[test]
fn one_inbox_takes_half_the_watches_and_each_ends_with_its_client() {
    let site = Site::new(|config| config.limits.watches = 4);
    let watch = |owner: &Owner| {
        let mut search = owner.everything();
        search.follow = true;
        site.client(Some(&owner.key), None).search(search)
    };
    let greedy = Owner::quick();
    let other = Owner::quick();
    let watches = [&greedy, &greedy, &other].map(|owner| watch(owner).unwrap());
    assert!(matches!(watch(&greedy), Err(Error::Unavailable(why)) if why.contains("too many")));
    assert_eq!((site.open("watches"), site.open("searches")), (3, 0));
    drop(watches);
    eventually(|| site.open("watches") == 0);
}

#[test]
fn connections_past_the_limit_are_closed_until_there_is_room() {
    let site = Site::new(|config| config.limits.connections = 2);
    let owner = Owner::quick();
    let held = [(); 2].map(|()| TcpStream::connect(site.address()).unwrap());
    let ask = || site.client(Some(&owner.key), None).summary(owner.inbox());
    assert!(matches!(ask(), Err(Error::Unavailable(_))));
    assert!(site.metric("peks_refused_connections_total") > 0);
    drop(held);
    eventually(|| ask().is_ok());
}

#[test]
fn one_grant_leaves_watches_for_its_owner() {
    let site = Site::new(|config| config.limits.watches = 32);
    let owner = Owner::quick();
    let client = site.client(Some(&owner.key), None);
    let mut search = owner.word("heron");
    let end = jiff::Timestamp::now() + Duration::from_hours(1);
    let gateway = site.client(None, Some(client.grant(&search, end, b"").unwrap().1));
    let streams = Vec::from_iter((0..16).filter_map(|_| gateway.follow_grant(None).ok()));
    assert_eq!(streams.len(), 8);
    search.follow = true;
    assert!(client.search(search).is_ok());

    let long = peks_store::Cursor(vec![0; 9000]);
    drop(streams);
    eventually(|| matches!(gateway.follow_grant(Some(long.clone())), Err(Error::Invalid(_))));
}
