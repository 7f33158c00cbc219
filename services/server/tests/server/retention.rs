//! Retention, in a store whose stamps disagree with the clock. The clock's own jumps are
//! simulated in the tests of the `clock` module.

use std::time::Duration;

use jiff::Timestamp;
use peks_local::Replica;
use peks_store::testing::{Owner, Sample, ids};
use peks_store::{Presence, Store};

use crate::{Site, eventually};

const DAY: Duration = Duration::from_hours(24);

/// A server that keeps records for 400 days, on a store that has one with each of these stamps.
fn site_with(owner: &Owner, stamps: &[Timestamp]) -> (Site, Vec<Sample>) {
    let records = Vec::from_iter(stamps.iter().map(|_| owner.record(&["heron"], 10)));
    let site = Site::new(|config| {
        config.retention = Some(400 * DAY);
        config.upkeep = Duration::from_millis(20);
        let store = Replica::open(config.data.join("store")).unwrap();
        let stamped = (1..).zip(stamps).zip(&records);
        let prepared =
            stamped.map(|((at, &stamp), record)| store.prepare(at, stamp, &record.bytes[..]));
        store.add(prepared.collect::<Result<_, _>>().unwrap()).unwrap();
        // Only a replica takes its stamps from outside, and without this mark it is a plain store.
        std::fs::remove_file(config.data.join("store/replica")).unwrap();
    });
    (site, records)
}

#[test]
fn a_store_in_steady_use_loses_just_its_old_records() {
    let owner = Owner::quick();
    let stamps = Vec::from_iter((0..22).map(|n| Timestamp::now() - (10 + 20 * n) * DAY));
    let (site, records) = site_with(&owner, &stamps);
    eventually(|| site.metric("peks_expired_records_total") == 2);
    let presence = site.client(Some(&owner.key), None).presence(owner.inbox(), &ids(&records));
    assert_eq!(presence.unwrap(), [&[Presence::Stored; 20][..], &[Presence::Expired; 2]].concat());
    assert_eq!(site.metric("peks_retention_held_back"), 0);
}

#[test]
fn after_a_jump_retention_holds_back_until_the_clock_is_confirmed() {
    let owner = Owner::quick();
    let stamps = [Timestamp::now() - 500 * DAY, Timestamp::UNIX_EPOCH + DAY];
    let (mut site, records) = site_with(&owner, &stamps);
    let presence = |site: &Site| {
        site.client(Some(&owner.key), None).presence(owner.inbox(), &ids(&records)).unwrap()
    };
    for _ in 0..3 {
        eventually(|| site.metric("peks_retention_held_back") == 1);
        site.restart();
    }
    assert_eq!(presence(&site), [Presence::Stored; 2]);

    // No confirmation makes 1970 a true time of arrival.
    site.data().confirm_clock().unwrap();
    eventually(|| site.metric("peks_expired_records_total") > 0);
    site.restart();
    assert_eq!(presence(&site), [Presence::Expired, Presence::Stored]);
}
