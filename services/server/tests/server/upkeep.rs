//! Deletion, retention, backups and damage.

use std::fs;
use std::time::Duration;

use jiff::Timestamp;
use peks_record::SecretKey;
use peks_server::{Config, Data, Error, Tls};
use peks_store::testing::{Owner, Sample, body, find, ids, put};
use peks_store::{Presence, Store};

use crate::{Site, eventually, holds};

fn is_on_disk(site: &Site, record: &Sample) -> bool {
    let parts = [record.sealed_body(), record.searchable().keywords];
    parts.iter().any(|part| holds(&site.config.data, &part[32..64]))
}

#[test]
fn deleted_and_expired_records_leave_the_disk_unasked() {
    let mut site = Site::new(|config| config.upkeep = Duration::from_millis(50));
    let owner = Owner::quick();
    let records = [100, 1 << 20, 100].map(|len| owner.record(&["heron"], len));
    let client = site.client(Some(&owner.key), None);
    put(&client, &records).unwrap();
    assert!(records.iter().all(|record| is_on_disk(&site, record)));
    client.delete(owner.inbox(), &ids(&records[..2])).unwrap();
    eventually(|| !is_on_disk(&site, &records[0]) && !is_on_disk(&site, &records[1]));
    assert_eq!(find(&client, owner.word("heron")).unwrap().ids(), [records[2].id]);

    site.config.retention = Some(Duration::from_millis(1));
    site.restart();
    eventually(|| !is_on_disk(&site, &records[2]));
    let client = site.client(Some(&owner.key), None);
    assert_eq!(client.presence(owner.inbox(), &[records[2].id]), Ok(vec![Presence::Expired]));
}

#[test]
fn a_restore_has_the_records_tokens_grants_and_pin_and_refuses_old_cursors() {
    let mut site = Site::new(|config| config.tls = Tls::SelfSigned);
    let owner = Owner::quick();
    let records = [(); 3].map(|()| owner.record(&["heron"], 100));
    let token = site.token(owner.inbox());
    let pin = site.data().pin();
    let client = site.client(Some(&owner.key), Some(token.clone()));
    put(&client, &records[..1]).unwrap();
    let mut search = owner.word("heron");
    search.after = Some(client.summary(owner.inbox()).unwrap().end);
    let grant = client.grant(&search, Timestamp::now() + Duration::from_hours(1), b"").unwrap().1;
    let backup = site.folder.path().join("backup");
    assert!(site.data().backup(&backup).unwrap().is_clean());
    put(&client, &records[1..2]).unwrap();

    assert!(site.data().restore(&backup).unwrap_err().to_string().contains("not empty"));
    site.config.data = site.folder.path().join("restored");
    assert_eq!(site.data().restore(&backup).unwrap().records, 1);
    site.restart();
    assert_eq!(site.data().pin(), pin);
    let client = site.client(Some(&owner.key), Some(token));
    put(&client, &records[2..]).unwrap();
    assert_eq!(find(&client, owner.word("heron")).unwrap().ids(), [records[0].id, records[2].id]);
    assert_eq!(find(&client, search).unwrap_err(), Error::StaleCursor);
    let page = site.client(None, Some(grant)).follow_grant(None).unwrap().next().unwrap().unwrap();
    assert_eq!(Vec::from_iter(page.matches.iter().map(|found| found.id)), [records[2].id]);
}

#[test]
fn a_damaged_record_is_named_and_costs_only_itself() {
    let site = Site::new(|_| {});
    let owner = Owner::quick();
    let records = [(); 2].map(|()| owner.record(&["heron"], 100));
    let client = site.client(Some(&owner.key), None);
    put(&client, &records).unwrap();
    let segment = site.config.data.join("store/segments/00000001.keywords");
    let mut bytes = fs::read(&segment).unwrap();
    bytes[40] ^= 1;
    fs::write(&segment, bytes).unwrap();

    let found = find(&client, owner.word("heron")).unwrap();
    assert_eq!((found.ids(), found.damaged), (vec![records[1].id], vec![records[0].id]));
    assert_eq!(body(&client, owner.inbox(), records[1].id), Ok(records[1].sealed_body()));
    assert_eq!(site.metric("peks_damaged_records_total"), 1);
    let damaged = site.data().check().unwrap().damaged;
    assert_eq!(Vec::from_iter(damaged.iter().map(|damage| damage.id)), [records[0].id]);
}

#[test]
fn a_releases_token_grant_and_certificate_still_work() {
    for version in ["v1", "v2"] {
        frozen_access_works(version);
    }
}

#[test]
fn listing_a_releases_tokens_leaves_its_table_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let table = folder.path().join("access.sqlite");
    let released = fs::read("tests/frozen/v1/access.sqlite").unwrap();
    fs::write(&table, &released).unwrap();
    let data = Data::of(&Config::on_loopback(folder.path())).unwrap();
    assert_eq!(data.tokens().unwrap().list().unwrap().len(), 1);
    assert!(fs::read(&table).unwrap() == released);
}

fn frozen_access_works(version: &str) {
    let read = |name| fs::read_to_string(format!("tests/frozen/v1/{name}")).unwrap();
    let mut site = Site::new(|config| {
        config.tls = Tls::SelfSigned;
        fs::create_dir(&config.data).unwrap();
        for (version, name) in [(version, "access.sqlite"), ("v1", "tls.pem")] {
            fs::copy(format!("tests/frozen/{version}/{name}"), config.data.join(name)).unwrap();
        }
    });
    site.restart();
    assert!(site.data().check().unwrap().is_clean());
    assert!(holds(&site.config.data.join("access.sqlite"), b"CREATE TABLE digest"));
    assert!(site.data().pin().unwrap().starts_with("sha256:9b77612362896b60"));
    assert_eq!(site.tokens().list().unwrap()[0].allowance.quota, 1_000_000);
    let owner = Owner::from(SecretKey::from_text(read("owner.key").as_bytes(), None).unwrap());
    let record = owner.record(&["wheron"], 10);
    put(&site.client(None, Some(read("sender.token").into())), [&record]).unwrap();

    let grant = peks_file::armor::decode(read("heron.grant").as_bytes()).unwrap().data;
    let (_version, _url, token): (u8, String, String) = borsh::from_slice(&grant).unwrap();
    let page = site.client(None, Some(token.into())).follow_grant(None).unwrap().next().unwrap();
    assert_eq!(page.unwrap().matches[0].id, record.id);
}
