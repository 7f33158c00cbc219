//! An audit names whatever a sender or a store does to a signed log.

use std::fs;
use std::sync::Mutex;

use peks::*;
use peks_local::LocalStore;
use peks_seal::testimony::{Merged, Signing};
use peks_seal::{Draft, Extras, Mark};
use peks_store::{Hit, IfDeleted, Pages, Search};
use peks_text::extract::Extracted;

use super::{DEVICE, anonymous, claiming, hours_from_now, labels};
use crate::spy::{Conduct, Result, Spy};
use crate::world::{
    World, copy_tree, keeping_state, key, mail, mail_with_attachment, numbered, tree,
};

const LINES: [&str; 4] = ["one heron\n", "two herons\n", "three herons\n", "four herons\n"];

/// What a store does to the chunks that it returns.
type Lie = fn(&mut Vec<Hit>);

struct Liar {
    lie: Mutex<Lie>,
    withholds_heartbeats: bool,
}

impl Conduct for Liar {
    fn hook(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn search(&self, store: &LocalStore, search: Search) -> Result<Pages> {
        let is_for_heartbeats =
            search.notes && *search.rules.start() == peks_seal::Topic::Heartbeats as u8;
        let lie: Lie = match (search.notes, is_for_heartbeats && self.withholds_heartbeats) {
            (false, _) => *self.lie.lock().unwrap(),
            (true, true) => Vec::clear,
            (true, false) => |_| {},
        };
        let mut pages: Vec<_> = store.search(search)?.collect::<Result<_>>()?;
        let mut hits: Vec<Hit> = pages.iter_mut().flat_map(|page| page.hits.drain(..)).collect();
        lie(&mut hits);
        pages[0].hits = hits;
        Ok(Box::new(pages.into_iter().map(Ok)))
    }
}

/// An owner on a machine that has seen nothing of the inbox.
fn lied_to(world: &World, lie: Lie, withholds_heartbeats: bool) -> Owner {
    let liar = Liar { lie: lie.into(), withholds_heartbeats };
    Owner::over(Spy::new(&world.store_folder(), liar), key(), Route::Trapdoors)
}

#[test]
fn each_lie_of_a_store_is_named() {
    let world = World::local().enrolled();
    world.follow_chunks(&LINES);
    let cases: [(&str, Lie, &[&str]); 11] = [
        ("no lie", |_| {}, &[]),
        ("altering a body", |hits| hits[1].body.as_mut().unwrap()[9] ^= 1, &["altered", "gap"]),
        ("altering a header", |hits| hits[1].envelope.preamble.rules = 1, &["altered", "gap"]),
        ("giving another's body", |hits| hits[1].body = hits[2].body.clone(), &["altered", "gap"]),
        ("reordering", |hits| hits.swap(1, 2), &["reordered"]),
        ("replaying", |hits| hits.push(hits[1].clone()), &["replayed"]),
        ("dropping the start", |hits| drop(hits.remove(0)), &["gap"]),
        ("dropping a middle", |hits| drop(hits.remove(2)), &["gap"]),
        ("dropping the end", |hits| drop(hits.pop()), &["missing end"]),
        ("dropping all but the start", |hits| hits.truncate(1), &["missing end"]),
        ("dropping all", Vec::clear, &["missing end"]),
    ];
    for (name, lie, expected) in cases {
        let audit = lied_to(&world, lie, false).verify(&VerifyOptions::default()).unwrap();
        assert_eq!(labels(&audit), expected, "{name}");
        assert_eq!(audit.faults().count(), audit.findings.len(), "{name}");
    }
}

#[test]
fn an_end_that_goes_with_its_heartbeats_shows_as_silence() {
    let world = World::local().enrolled();
    world.follow_chunks(&LINES);
    for lie in [|hits: &mut Vec<Hit>| hits.truncate(2), Vec::clear as Lie] {
        let audit = lied_to(&world, lie, true).verify(&hours_from_now(2)).unwrap();
        assert_eq!(labels(&audit), ["silent"]);
        assert_eq!(audit.findings[0].device, DEVICE);
    }
}

#[test]
fn a_store_that_is_rolled_back_is_caught_by_what_was_seen() {
    for is_seen_by_index in [false, true] {
        let world = World::local().enrolled();
        world.put_chunks(&LINES[..2]);
        let earlier = tree(&world.store_folder());
        world.put_chunks(&LINES[2..]);
        let owner_at = |folder: &str| {
            let store = LocalStore::open(world.path(folder)).unwrap();
            let options = keeping_state(&world.path("auditor"), Route::Private);
            Owner::over(std::sync::Arc::new(store), key(), options)
        };
        let mut options = VerifyOptions::default();
        if is_seen_by_index {
            owner_at("store").update_index().unwrap();
        } else {
            assert!(owner_at("store").verify(&options).unwrap().findings.is_empty());
        }

        copy_tree(&earlier, &world.path("restored"));
        let owner = owner_at("restored");
        if is_seen_by_index {
            // The index follows the store back, and must not forget what it had.
            assert_eq!(owner.search("herons").unwrap().hits.len(), 1);
        }
        for forget_dropped in [false, true] {
            options.forget_dropped = forget_dropped;
            let audit = owner.verify(&options).unwrap();
            assert_eq!((labels(&audit), audit.findings.len()), (vec!["dropped"], 2));
        }
        assert!(owner.verify(&options).unwrap().findings.is_empty());
    }
}

#[test]
fn a_deletion_excuses_nothing_that_the_store_brings_back() {
    let world = World::local().enrolled();
    world.put_chunks(&LINES[..1]);
    let mut record = Vec::new();
    let inbox = world.owner.key().inbox();
    world.store().export(inbox).unwrap().last().unwrap().unwrap().write_to(&mut record).unwrap();
    world.owner.delete(&[world.files()[0].id().to_string()]).unwrap();
    assert_eq!(world.findings(), [""; 0]);

    world.store().put(&mut &record[..], IfDeleted::Restore).unwrap();
    assert_eq!(world.findings(), ["replayed"]);
}

#[test]
fn a_deletion_does_not_excuse_the_loss_of_what_was_put_again() {
    let world = World::local().enrolled();
    world.write("a.txt", "heron");
    world.put();
    let id = world.files()[0].id();
    world.owner.delete(&[id.to_string()]).unwrap();
    let mut options = PutOptions::default();
    options.again = true;
    world.put_with(&options);
    assert_eq!(world.findings(), [""; 0]);

    world.store().delete(world.owner.key().inbox(), &[id]).unwrap();
    assert_eq!(world.findings(), ["dropped"]);
}

#[test]
fn only_a_signed_policy_excuses_a_loss_for_its_age() {
    let world = World::local().enrolled();
    world.put_chunks(&LINES[..2]);
    let moment = Timestamp::now();
    world.put_chunks(&LINES[2..]);
    world.store().expire(Timestamp::UNIX_EPOCH..moment).unwrap();
    let later = || labels(&world.owner.verify(&hours_from_now(48)).unwrap());
    for (hours, expected) in
        [(None, "gap"), (Some(72), "gap"), (Some(24), "expired"), (None, "gap")]
    {
        world.owner.allow_retention(hours.map(std::time::Duration::from_hours)).unwrap();
        assert_eq!(later(), [expected], "{hours:?}");
    }
}

/// Seals and stores just this, as a sender with a program of its own could. If its id is taken, the
/// store helps.
fn upload(world: &World, draft: &Draft, body: &str, extras: Extras<'_>) {
    let inbox = world.owner.key().inbox();
    world.store().delete(inbox, &[draft.mark.id(inbox)]).unwrap();
    let mut record = Vec::new();
    let (key, rng) = (world.sender.key(), &mut os_rng());
    peks_seal::seal_with(key, None, draft, &mut body.as_bytes(), extras, rng, &mut record).unwrap();
    world.store().put(&mut &record[..], IfDeleted::Restore).unwrap();
}

/// The draft of the last chunk, signature and all, as another recipient of the log has it.
fn last_draft(world: &World) -> Draft {
    let pages = world.store().search(Search::everything(world.owner.key().inbox())).unwrap();
    let last = pages.flat_map(|page| page.unwrap().hits).last().unwrap();
    peks_seal::open(world.owner.key(), &last.envelope).unwrap().0.draft
}

fn with_new_mark(mut draft: Draft) -> Draft {
    draft.mark = Mark::random(&mut os_rng());
    draft
}

#[test]
fn each_forgery_of_a_sender_is_named_and_is_not_found_as_the_devices() {
    const FORGED: &str = "four egrets\n";
    type Forgery = fn(&World);
    let cases: [(&str, Forgery); 5] = [
        ("the name alone", |world| {
            anonymous(world)
                .put_with("a.log", FORGED.as_bytes(), &claiming(DEVICE), |_| {})
                .unwrap();
        }),
        ("the name in another case", |world| {
            anonymous(world)
                .put_with("a.log", FORGED.as_bytes(), &claiming("PI-20"), |_| {})
                .unwrap();
        }),
        ("a true signature on other lines", |world| {
            upload(world, &with_new_mark(last_draft(world)), FORGED, Extras::default());
        }),
        ("a key that is not enrolled", |world| {
            let secret = SenderSecret::generate(&mut os_rng());
            let signing = Some(Signing { identity: secret.identity(), time: 0 });
            upload(
                world,
                &with_new_mark(last_draft(world)),
                FORGED,
                Extras { signing, ..Extras::default() },
            );
        }),
        ("a key whose enrolment has ended", |world| {
            world.owner.end_enrolment(&world.owner.enrolments().unwrap()[0]).unwrap();
            world.put_chunks(&[FORGED]);
        }),
    ];
    for (name, forge) in cases {
        let mut world = World::local().enrolled();
        world.put_chunks(&LINES[..2]);
        forge(&world);
        assert_eq!(world.findings(), ["forged"], "{name}");
        for _ in ["by trapdoors", "by the index"] {
            assert_eq!(world.find("source:pi-20"), ["a.log:1", "a.log:2"], "{name}");
            assert_eq!(world.find("is:verified"), ["a.log:1", "a.log:2"], "{name}");
            let hits = world.owner.search("egrets").unwrap().hits;
            assert_eq!(hits[0].provenance, Some(Provenance::Claimed), "{name}");
            world = world.indexed();
        }
    }
}

#[test]
fn a_device_that_rewrites_its_log_leaves_a_fork() {
    let world = World::local().enrolled();
    world.put_chunks(&LINES[..3]);
    fs::write(world.input("a.log"), [LINES[0], "no egrets\n", LINES[2]].concat()).unwrap();
    world.put();
    let audit = world.owner.verify(&VerifyOptions::default()).unwrap();
    let kinds = Vec::from_iter(audit.findings.iter().map(|finding| finding.kind.clone()));
    assert_eq!(kinds, [FindingKind::Fork(LINES[0].len() as u64)]);
}

#[test]
fn a_text_part_that_its_body_does_not_give_is_named_on_request() {
    let world = World::local();
    world.sender.put("true.eml", mail_with_attachment("Pay the mill.").as_bytes()).unwrap();
    let mut options = VerifyOptions::default();
    options.text = true;
    assert!(world.owner.verify(&options).unwrap().findings.is_empty());

    let description = Description::new(Format::Mail, "false.eml", Date::MIN);
    let shown = mail("Plans", "Pay the mill.");
    let (index, text) = peks_text::index_with_text(&description, shown.as_bytes(), 100).unwrap();
    let mut facts = index.facts;
    facts.is_extracted = true;
    let extracted = Some(Extracted { text: text.unwrap(), facts });
    let draft = Draft::anonymous(Mark::random(&mut os_rng()), description);
    upload(&world, &draft, &mail("Plans", "Pay me."), Extras { extracted, ..Extras::default() });
    assert_eq!(world.findings(), [""; 0]);
    assert_eq!(labels(&world.owner.verify(&options).unwrap()), ["text differs"]);
}

#[test]
fn a_long_put_that_lacks_its_end_is_whole_until_no_time() {
    let world = World::local().enrolled();
    world.put_chunks(&[&numbered(0..4000)]);
    assert!(world.owner.verify(&hours_from_now(2)).unwrap().findings.is_empty());
    let audit = lied_to(&world, |hits| hits.truncate(1), false).verify(&hours_from_now(2)).unwrap();
    assert_eq!((labels(&audit), audit.logs[0].whole_until), (vec!["missing end"], None));
}

#[test]
fn a_signature_covers_how_its_lines_are_read() {
    let world = World::local().enrolled();
    world.put_chunks(&LINES[..1]);
    let mut draft = last_draft(&world);
    upload(&world, &draft, LINES[0], Extras::default());
    assert_eq!(world.findings(), [""; 0]);
    draft.description.clock = Some(Clock::new("+05:45".parse().unwrap(), None));
    upload(&world, &draft, LINES[0], Extras::default());
    assert_eq!(world.findings(), ["forged"]);
}

#[test]
fn a_fragment_that_its_successor_does_not_finish_is_a_fork() {
    let world = World::local().enrolled();
    world.put_chunks(&["one\nan egr"]);
    fs::write(world.input("a.log"), "one\nonly a heron\n").unwrap();
    world.put();
    assert_eq!(world.findings(), ["fork"]);
}

#[test]
fn a_stranger_cannot_have_a_tidy_delete_another_record() {
    let world = World::local();
    world.sender.put("victim.txt", &b"heron"[..]).unwrap();
    let victim = last_draft(&world).mark;
    world.put_chunks(&LINES[..2]);
    let mut draft = last_draft(&world);
    draft.merged = Some(Merged { cuts: Vec::new(), fragments: vec![victim], last: None }.into());
    upload(&world, &draft, LINES[1], Extras::default());
    assert_eq!((world.owner.tidy().unwrap().made, world.files().len()), (0, 2));
}

#[test]
fn a_device_can_neither_withdraw_nor_block_the_end_of_its_enrolment() {
    let world = World::local().enrolled();
    let inbox = world.owner.key().inbox();
    let mut notes = world.store().search(Search::notes(inbox)).unwrap();
    let enrolment = notes.next().unwrap().unwrap().hits[0].envelope.preamble.id;
    world.store().withdraw(inbox, &[enrolment]).unwrap();
    let (id, topic) = (RecordId::random(&mut os_rng()), peks_seal::Topic::Roster as u8);
    let junk = world.sender.key().seal_lasting(id, topic, b"junk", &mut os_rng()).unwrap();
    world.store().put(&mut &junk[..], IfDeleted::Skip).unwrap();
    world.owner.end_enrolment(&world.owner.enrolments().unwrap()[0]).unwrap();
    assert!(world.owner.enrolments().unwrap()[0].until().is_some());
}
