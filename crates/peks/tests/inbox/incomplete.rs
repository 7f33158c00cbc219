//! An answer that lacks something says so, and one that lacks nothing does not.

use std::fs;

use peks::*;

use crate::world::{World, damage_last_record, numbered, stored};

#[test]
fn a_log_whose_last_chunk_is_damaged_never_reads_as_whole() {
    for world in World::both_ways() {
        for line in ["one\n", "two\n"] {
            world.append("a.log", line);
            world.put();
        }
        let tested = world.owner.with_route(Route::Trapdoors);
        let id = tested.files().unwrap().files[0].id().to_string();
        let last = tested.search("two").unwrap().hits[0].record.id();
        let _mend = damage_last_record(&world.store_folder());

        let mut text = Vec::new();
        let outcome = world.owner.read(&world.owner.file(&id).unwrap(), &mut text);
        assert!(matches!(outcome, Err(Error::Incomplete(id)) if id == last), "{outcome:?}");
        assert_eq!(text, b"one\n");
        assert!(matches!(world.owner.delete(&[&id]), Err(Error::Incomplete(id)) if id == last));
        world.owner.delete(&[last.to_string()]).unwrap();
        assert!(world.owner.files().unwrap().damaged.is_empty());
    }
}

#[test]
fn a_damaged_record_is_reported_until_it_is_mended() {
    for world in World::both_ways() {
        world.sender.put("sound", &b"heron"[..]).unwrap();
        world.sender.put("damaged", &b"heron"[..]).unwrap();
        let mend = damage_last_record(&world.store_folder());
        let found = world.owner.search("heron").unwrap();
        assert_eq!(found.hits.len(), 1);
        assert_eq!(found.damaged.len(), 1);
        let counted = world.owner.count(&Query::parse("heron").unwrap(), &Default::default());
        assert_eq!(counted.unwrap().damaged, found.damaged);
        assert_eq!(world.owner.files().unwrap().damaged, found.damaged);

        mend();
        // A feed does not tell of a mend, so the index must be told to ask again.
        world.owner.update_index().unwrap();
        assert_eq!(world.find("heron"), ["sound", "damaged"]);
    }
}

#[test]
fn nothing_of_a_gzip_file_is_stored_unless_all_of_it_is_sound() {
    let world = World::local();
    world.write("a.log", numbered(0..20_000));
    world.compress("a.log", "a.log.gz");
    let whole = fs::read(world.input("a.log.gz")).unwrap();
    let mut altered = whole.clone();
    altered[whole.len() - 6] ^= 1;
    for unsound in [&whole[..whole.len() * 3 / 4], &altered] {
        world.write("a.log.gz", unsound);
        let report = world.sender.put_paths(&[world.input("")], &PutOptions::default(), |_| {});
        assert!(report.unwrap().failures[0].to_string().contains("nothing of it was stored"));
        assert!(world.sender.put("a.log.gz", unsound).is_err());
        assert!(world.files().is_empty());
    }
    world.write("a.log.gz", &whole);
    assert_eq!(world.put().lines, 20_000);
}

#[test]
fn an_expired_beginning_is_no_gap_and_was_not_deleted() {
    for world in World::all() {
        let mut moment = Timestamp::now();
        for line in ["one\n", "two\n", "six\n"] {
            moment = Timestamp::now();
            world.append("a.log", line);
            world.put();
        }
        // An index, if there is one, has the chunks before they expire.
        assert_eq!(world.files()[0].expired_len(), 0);
        assert_eq!(world.store().expire(Timestamp::UNIX_EPOCH..moment).unwrap(), 2);

        let log = &world.files()[0];
        assert_eq!((log.gaps(), log.expired_len()), (Vec::new(), 8));
        assert_eq!(world.texts(), ["six\n"]);
        let report = world.put();
        assert_eq!((stored(&report), report.deleted, report.expired), (0, 0, 2));

        let new = World::new(crate::world::generate(Suite::default()), false);
        world.owner.copy(&world.files(), &new.sender, |_| {}).unwrap();
        assert_eq!(new.files()[0].gaps(), []);
        assert_eq!(new.files()[0].expired_len(), 8);

        // A new index hears of no expiry from the feed.
        world.owner.rebuild_index().unwrap();
        assert_eq!(world.files()[0].expired_len(), 8);
    }
}
