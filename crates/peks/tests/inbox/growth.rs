//! Records of other releases, and the text part.

use std::io::Write;
use std::sync::{Arc, Mutex};

use peks::*;
use peks_record::Heading;
use peks_seal::{Draft, Mark, Metadata};

use crate::spy::spy;
use crate::world::{World, key, mail_with_attachment};

/// Stores a text that reads "heron", as a sender with other rules and further fields would.
fn put_by_rules(world: &World, rules: u8, keyword: &str, fields: &[u8]) -> RecordId {
    let rng = &mut os_rng();
    let description = Description::new(Format::Text, "later", Date::MIN);
    let draft = Draft::anonymous(Mark::random(rng), description);
    let heading = Heading { id: draft.mark.id(key().inbox()), month: None, rules };
    let metadata = Metadata { draft, facts: Facts::new(Date::MIN), fingerprint: None };

    let file = std::fs::File::create(world.path("later")).unwrap();
    let mut sealer = world.sender.key().seal_as(heading, rng, file).unwrap();
    sealer.write_all(b"heron").unwrap();
    sealer.finish(&[&metadata.to_bytes(), fields].concat(), [keyword], rng).unwrap();
    put_sealed(&world.place, &world.path("later"), false).unwrap().0
}

#[test]
fn a_field_is_skipped_unless_it_is_required() {
    // Field 100 with the value 1, and field 1, `required`, with the value 100.
    let unknown = [0xa0, 0x06, 1];
    let required = [0x08, 100];
    for world in World::all() {
        put_by_rules(&world, 1, "wheron", &unknown);
        assert_eq!(world.find("heron"), ["later"]);

        let id = put_by_rules(&world, 1, "wheron", &[&unknown[..], &required].concat());
        let error = world.owner.search("heron").unwrap_err();
        assert!(error.needs_upgrade());
        assert!(
            error
                .to_string()
                .ends_with("field 100, which this release does not know; upgrade peks")
        );
        world.owner.delete(&[id.to_string()]).unwrap();
        assert_eq!(world.find("heron"), ["later"]);
    }
}

#[test]
fn later_word_rules_fail_a_search_whose_trapdoors_would_miss_the_record() {
    for world in World::all() {
        put_by_rules(&world, peks_seal::RULES + 1, "another spelling", &[]);
        assert!(world.owner.search("heron").unwrap_err().needs_upgrade());
        assert!(world.owner.files().unwrap().unreadable[0].needs_upgrade());
    }
}

#[test]
fn a_large_mail_is_searched_without_its_body() {
    let mail = mail_with_attachment("The grey heron is back.");
    for world in World::all() {
        world.sender.put("plans.eml", mail.as_bytes()).unwrap();
        assert_eq!(world.find("\"grey heron\""), ["plans.eml"]);
        assert_eq!(world.find("\"heron grey\""), [""; 0]);
        assert_eq!(world.texts(), [mail.as_str()]);
    }

    let world = World::local();
    world.sender.put("plans.eml", mail.as_bytes()).unwrap();
    let calls = Arc::new(Mutex::new(Vec::new()));
    let seen = calls.clone();
    let store = spy(&world.path("store"), move |call| {
        seen.lock().unwrap().push(call.to_owned());
        Ok(())
    });
    let found = Owner::over(store, key(), peks::Route::Trapdoors).search("\"grey heron\"").unwrap();
    assert_eq!(found.hits[0].text.trim(), "The grey heron is back.");
    // The others are for the notes of deleted mail and of enrolments.
    assert_eq!(*calls.lock().unwrap(), ["search", "done search"].repeat(3));
}

#[test]
fn a_record_that_cannot_be_sealed_again_does_not_stop_an_upgrade() {
    let world = World::local();
    let rng = &mut os_rng();
    // Its header has room for the digests of few words.
    let mut description = Description::new(Format::Text, "full", Date::MIN);
    description.source = "s".repeat((35 << 18) - 1000);
    let draft = Draft::anonymous(Mark::random(rng), description);
    let heading = Heading { id: draft.mark.id(key().inbox()), month: None, rules: 0 };
    let file = std::fs::File::create(world.path("full")).unwrap();
    let mut sealer = world.sender.key().seal_as(heading, rng, file).unwrap();
    (0..2000).for_each(|number| write!(sealer, "w{number} ").unwrap());
    let metadata = Metadata { draft, facts: Facts::new(Date::MIN), fingerprint: None };
    sealer.finish(&metadata.to_bytes(), ["x"], rng).unwrap();
    put_sealed(&world.place, &world.path("full"), false).unwrap();
    put_by_rules(&world, 0, "an earlier spelling", &[]);

    let report = world.owner.upgrade(|_| {}).unwrap();
    assert!(matches!(report.unreadable[..], [Error::Record { id, .. }] if id == heading.id));
    assert_eq!(report.upgraded, 1);
    assert_eq!(world.find("heron"), ["later"]);
}
