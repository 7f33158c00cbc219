//! Monthly keys, watching, and grants.

use std::io::Write;

use jiff::{SignedDuration, Timestamp};
use peks::*;

use crate::world::{World, generate};

fn month(from_now: i16) -> Month {
    Month::from_number(Month::now().number().wrapping_add_signed(from_now)).unwrap()
}

/// Uploads a record that was sealed some months from now.
fn put_dated(world: &World, months_from_now: i16, name: &str) -> RecordId {
    let key = world.owner.key();
    let rng = &mut os_rng();
    let mut now = Vec::new();
    encrypt(world.sender.key(), name, &b"heron"[..], &PutOptions::default(), &mut now).unwrap();
    let id = peks_record::RecordReader::new(&now[..]).unwrap().preamble().id;
    let metadata = key.decrypt(&now[..], Vec::new()).unwrap().metadata().to_vec();
    let terms = Query::parse("heron").unwrap().plan().unwrap().terms;

    let month = Some(month(months_from_now));
    let file = std::fs::File::create(world.path("dated")).unwrap();
    let mut sealer = world.sender.key().seal_in(month, id, rng, file).unwrap();
    sealer.write_all(b"heron").unwrap();
    sealer.finish(&metadata, terms.iter().map(|term| term.as_bytes()), rng).unwrap();
    put_sealed(&world.place, &world.path("dated"), false).unwrap();
    id
}

#[test]
fn a_search_spans_past_and_future_months() {
    let world = World::new(generate(KeyOptions::default()), true);
    for (months, name) in [(-14, "old"), (0, "present"), (3, "future")] {
        put_dated(&world, months, name);
    }
    assert_eq!(world.find("heron"), ["old", "present", "future"]);
    assert!(world.find("egret").is_empty());
    let future = Some(month(2));
    assert!(matches!(trapdoor(world.owner.key(), "heron", future), Err(Error::FutureMonth(_))));
}

#[test]
fn a_watch_gives_what_is_new_and_resumes_from_its_cursor() {
    for world in World::all() {
        let query = Query::parse("heron").unwrap();
        world.sender.put("before", &b"heron"[..]).unwrap();
        let mut options = SearchOptions::default();
        options.follow = true;
        options.after = Some(world.owner.end().unwrap());
        for name in ["first", "second"] {
            let mut watch = world.owner.search_with(&query, &options).unwrap();
            world.sender.put("other", &b"egret"[..]).unwrap();
            world.sender.put(name, &b"heron"[..]).unwrap();
            let hit = watch.by_ref().take(20).find_map(|found| found.unwrap().hits.pop()).unwrap();
            assert_eq!(hit.record.description().name, name);
            options.after = watch.cursor().cloned();
        }
    }
}

#[test]
fn a_gateway_sees_one_querys_matches_until_it_is_revoked() {
    let world = World::new(generate(KeyOptions::default()), true);
    let until = Timestamp::now() + SignedDuration::from_hours(24 * 70);
    assert!(matches!(world.owner.grant("\"a phrase\"", until), Err(Error::NeedsPlaintext(_))));
    put_dated(&world, 0, "before");
    let (grant, gateway) = world.owner.grant("heron OR stork", until).unwrap();
    gateway.write(&world.path("grant")).unwrap();
    assert_eq!(world.owner.grants().unwrap()[0].query.as_deref(), Some("heron OR stork"));

    world.sender.put("other", &b"egret"[..]).unwrap();
    put_dated(&world, 1, "next month");
    let gateway = Gateway::read(&world.path("grant")).unwrap();
    let mut pages = gateway.watch(gateway.url(), ServerOptions::default(), None).unwrap();
    let matched = pages.by_ref().take(20).flat_map(|page| page.unwrap().matches).next().unwrap();
    assert_eq!(matched.id, world.files()[2].id());

    assert!(world.owner.revoke(&grant.id).unwrap());
    assert!(pages.take(20).any(|page| matches!(page, Err(peks_store::Error::Denied(_)))));
}

#[test]
fn a_gateway_is_told_of_the_months_that_its_grant_does_not_cover() {
    // The second is searched through an index, and not by a scan.
    for suite in [Suite::default(), "ese".parse().unwrap()] {
        let world = World::new(generate(KeyOptions::from(suite).monthly(true)), true);
        put_dated(&world, -1, "before the grant");
        let until = Timestamp::now() + SignedDuration::from_hours(1);
        let (_, gateway) = world.owner.grant("heron", until).unwrap();
        let late = put_dated(&world, -1, "late");
        let early = put_dated(&world, 2, "early");
        let present = put_dated(&world, 0, "present");

        let pages = gateway.watch(gateway.url(), ServerOptions::default(), None).unwrap();
        let mut uncovered = Vec::new();
        let matches = pages.take(20).find_map(|page| {
            let page = page.unwrap();
            uncovered.extend(page.uncovered.iter().map(|record| (record.id, record.month)));
            (!page.matches.is_empty()).then_some(page.matches)
        });
        assert_eq!(Vec::from_iter(matches.unwrap().iter().map(|found| found.id)), [present]);
        assert_eq!(uncovered, [(late, month(-1)), (early, month(2))]);
    }
}
