//! The same mail from anywhere is one hit, and a forgery gets nothing by claiming to be it.

use std::fs;
use std::io::Write;
use std::sync::Arc;

use peks::*;
use peks_record::Heading;
use peks_seal::{Draft, Fingerprint, Mark, Metadata, RULES};

use super::{letter, name_of};
use crate::world::{World, keeping_state, key, mail_with_attachment, stored};

#[test]
fn one_sender_stores_a_mail_once_and_two_senders_make_one_hit() {
    for world in World::both() {
        world.deliver(&["Mail/cur/otter:2,S", "Mail/.Sent/cur/otter:2,S", "Mail/new/stoat"]);
        world.write(
            "loose/otter.eml",
            format!("X-TUID: abc\n{}", letter("otter")).replace('\n', "\r\n"),
        );
        world.write(
            "takeout.mbox",
            format!(
                "From 1@xxx Tue Mar 03 12:00:00 +0000 2026\nX-Gmail-Labels: Tax\n{}\n",
                letter("otter")
            ),
        );
        world.write("loose/large.eml", mail_with_attachment("heron"));
        // It has the Message-ID of the otter.
        world.write("loose/other.eml", letter("otter").replace("Subject: otter", "Subject: mink"));
        assert_eq!(stored(&world.put()), 4);
        assert_eq!(world.subjects("is:mail"), "Plans mink otter stoat");

        let mut options = PutOptions::default();
        options.source = "phone".into();
        let report =
            world.device("phone").put_paths(&[world.path("in")], &options, |_| {}).unwrap();
        assert_eq!((stored(&report), world.holdings().0), (4, 8));
        assert_eq!(world.subjects("is:mail"), "Plans mink otter stoat");
        assert_eq!(world.subjects("source:phone heron"), "Plans");
        assert_eq!(world.subjects("mid:otter@example.org"), "mink otter");
        assert_eq!(
            world.filing(),
            "Plans@INBOX mink@INBOX otter@INBOX[seen] otter@Sent[seen] otter@Tax[seen] stoat@INBOX"
        );
        assert_eq!(world.owner.with_route(Route::Private).newest_files(9).unwrap().files.len(), 4);
    }
}

#[test]
fn a_deleted_mail_stays_deleted_wherever_it_turns_up() {
    for world in World::both_ways() {
        world.deliver(&["Mail/cur/otter:2,", "Mail/cur/stoat:2,"]);
        world.put();
        world.put_by(&world.device("phone"), "Mail");
        world
            .owner
            .delete(&[world.owner.search("otter").unwrap().hits[0].record.id().to_string()])
            .unwrap();
        assert_eq!(world.holdings().0, 2);

        world.deliver(&["Elsewhere/cur/otter:2,S"]);
        assert_eq!(world.put_one("Elsewhere").deleted, 1);
        // This one cannot know, and whichever way a search goes, it erases the copy.
        let tablet = world.device("tablet");
        assert_eq!(stored(&world.put_by(&tablet, "Elsewhere")), 1);
        assert_eq!(world.find("well"), ["stoat:2,"]);
        assert_eq!(world.holdings().0, 2);
        assert_eq!(world.put_by(&tablet, "Elsewhere").deleted, 1);

        let mut options = PutOptions::default();
        options.again = true;
        tablet.put_paths(&[world.input("Elsewhere")], &options, |_| {}).unwrap();
        assert_eq!(world.subjects("well"), "otter stoat");
        world.owner.rebuild_index().unwrap();
        assert_eq!(world.subjects("well"), "otter stoat");
    }
}

#[test]
fn an_index_that_is_behind_erases_no_mail_that_has_come_back() {
    let world = World::local();
    world.deliver(&["Mail/cur/stoat:2,", "Other/cur/otter:2,"]);
    world.put_one("Mail");
    world.put_one("Other");
    let restored = World::local_with(|folder| {
        world.store().backup(folder.join("store")).unwrap();
    });
    let state = tempfile::tempdir().unwrap();
    let otters_on_another_device = |world: &World| {
        let options = keeping_state(state.path(), Route::Private);
        let owner = Owner::over(Arc::new(world.store()), key(), options);
        (owner.search("otter").unwrap().hits.len(), world.holdings().0)
    };
    let delete = || {
        let id = world.owner.search("otter").unwrap().hits[0].record.id();
        world.owner.delete(&[id.to_string()]).unwrap();
    };
    assert_eq!(otters_on_another_device(&world), (1, 2));

    delete();
    let mut options = PutOptions::default();
    options.again = true;
    world.put_with(&options);
    assert_eq!(otters_on_another_device(&world), (1, 2));

    delete();
    assert_eq!(otters_on_another_device(&world), (0, 1));
    assert_eq!(otters_on_another_device(&restored), (1, 2));
}

#[test]
fn each_copy_counts_for_deleting_by_a_query_and_for_copying() {
    for world in World::both_ways() {
        world.deliver(&["Mail/cur/otter:2,", "Mail/cur/mink:2,"]);
        world.put();
        let mut options = PutOptions::default();
        options.keywords = vec!["keep".into()];
        let otter = [world.input("Mail/cur/otter:2,")];
        world.device("phone").put_paths(&otter, &options, |_| {}).unwrap();

        let (query, options) = (&Query::parse("well -keep").unwrap(), &SearchOptions::default());
        let mut files = world.owner.files_matching(query, options).unwrap().files;
        let kept = world.owner.take_partial_hits(&mut files, query, options).unwrap();
        let names = |files: &[File]| Vec::from_iter(files.iter().map(|f| name_of(f.first())));
        assert_eq!([names(&files), names(&kept)], [["mink"], ["otter"]]);

        let new = World::local();
        world.owner.copy(&world.files(), &new.sender, |_| {}).unwrap();
        assert_eq!(new.subjects("keep"), "otter");
    }
}

#[test]
fn a_second_copy_of_an_inbox_has_its_moves_and_the_owners_word_lasts() {
    let (world, new) = (World::local(), World::local());
    world.deliver(&["Mail/cur/otter:2,F", "Mail/.Work/cur/mink:2,"]);
    world.put_one("Mail");
    assert_eq!(world.tag("otter", &[("flagged", true)]), 0);
    world.owner.copy(&world.files(), &new.sender, |_| {}).unwrap();

    world.rename("Mail/cur/otter:2,F", "Mail/.Work/cur/otter:2,");
    world.put_one("Mail");
    world.owner.copy(&world.files(), &new.sender, |_| {}).unwrap();
    assert_eq!([world.filing(), new.filing()], ["mink@Work otter@Work[flagged]"; 2]);
}

/// Stores a mail that says "forged", under a header that claims to be another.
fn forge(world: &World, claimed: &str, is_large: bool) -> RecordId {
    let rng = &mut os_rng();
    let body = if is_large { mail_with_attachment("forged heron") } else { letter("forged heron") };
    let description = Description::new(Format::Mail, "forged", Date::MIN);
    let (index, text) = peks_text::index_with_text(&description, body.as_bytes(), 1000).unwrap();
    let draft = Draft::anonymous(Mark::random(rng), description);
    let heading =
        Heading { id: draft.mark.id(world.owner.key().inbox()), month: None, rules: RULES };
    let fingerprint = Fingerprint::of(claimed.as_bytes()).ok();
    let metadata = Metadata { draft, facts: index.facts, fingerprint }.to_bytes();

    let mut sealer = world
        .sender
        .key()
        .seal_as(heading, rng, fs::File::create(world.path("forged")).unwrap())
        .unwrap();
    sealer.write_all(body.as_bytes()).unwrap();
    match text.filter(|_| is_large) {
        Some(text) => sealer.finish_with_text(&text, &metadata, index.terms.iter(), rng).unwrap(),
        None => sealer.finish(&metadata, index.terms.iter(), rng).unwrap(),
    };
    put_sealed(&world.place, &world.path("forged"), false).unwrap().0
}

#[test]
fn a_false_claim_neither_shadows_a_mail_nor_gets_it_deleted() {
    let mail = letter("heron");
    for (is_large, is_first) in [(false, true), (true, true), (true, false)] {
        for world in World::both_ways() {
            world.write("heron.eml", &mail);
            if !is_first {
                world.put();
            }
            let forgery = forge(&world, &mail, is_large).to_string();
            world.owner.search("heron").unwrap();
            world.put();
            let hits = world.owner.search("heron").unwrap().hits;
            assert_eq!(hits.iter().map(|hit| name_of(&hit.record)).collect::<Vec<_>>(), ["heron"]);

            // If it is found at all, tagging it fails.
            let found = world
                .owner
                .files_matching(&Query::parse("forged").unwrap(), &SearchOptions::default())
                .unwrap();
            let tagged = world.owner.tag(&found.files, &[(Flag::Flagged, true)]);
            assert!(tagged.is_err() || found.unreadable.len() == 1);
            world.owner.delete(&[forgery]).unwrap();
            assert_eq!(world.subjects("heron -is:flagged"), "heron");
        }
    }
}

#[test]
fn deleting_a_forgery_does_not_bar_the_mail_that_is_yet_to_come() {
    for world in World::both_ways() {
        world.owner.delete(&[forge(&world, &letter("heron"), true).to_string()]).unwrap();
        world.write("heron.eml", letter("heron"));
        world.put();
        assert_eq!(world.subjects("heron"), "heron");
    }
}
