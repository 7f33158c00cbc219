//! Folders and flags follow their source, and come out again.

use std::fs;
use std::time::{Duration, SystemTime};

use peks::*;

use super::{filing_of, letter};
use crate::world::{World, generate, owner_without_index, stored, tree};

#[test]
fn moves_flags_and_renames_store_nothing_again() {
    for world in World::both() {
        world.deliver(&[
            "Mail/new/otter",
            "Mail/cur/stoat:2,S",
            "Mail/.Clients.Vertr&AOQ-ge/cur/mink:2,FRa",
        ]);
        world.write("Mail/.Clients.Vertr&AOQ-ge/dovecot-keywords", "0 Todo\r\n");
        world.put_one("Mail");
        assert_eq!(
            world.filing(),
            "mink@Clients/Verträge[flagged,answered,Todo] otter@INBOX stoat@INBOX[seen]"
        );
        let before = world.holdings();
        assert_eq!((world.put_one("Mail").refiled, world.holdings()), (0, before));

        world.maildir("Mail/.Sent Items");
        world.rename("Mail/new/otter", "Mail/.Sent Items/cur/otter:2,S");
        world.rename("Mail/cur/stoat:2,S", "Mail/cur/stoat:2,F");
        world.rename("Mail/.Clients.Vertr&AOQ-ge", "Mail/.Old");
        assert_eq!(world.put_one("Mail").refiled, 3);
        assert_eq!(
            world.filing(),
            "mink@Old[flagged,answered,Todo] otter@Sent Items[seen] stoat@INBOX[flagged]"
        );
        assert_eq!(
            [world.subjects("label:inbox"), world.subjects("label:sent")],
            ["stoat", "otter"]
        );

        // The whole tree gets another name, and one mail moves on meanwhile.
        world.rename("Mail", "Post");
        world.rename("Post/cur/stoat:2,F", "Post/.Old/cur/stoat:2,F");
        world.put_one("Post");
        let filing = "mink@Old[flagged,answered,Todo] otter@Sent Items[seen] stoat@Old[flagged]";
        assert_eq!((&*world.filing(), world.holdings().0), (filing, 3));

        // What vanishes stays where it was, until it turns up again.
        fs::remove_dir_all(world.input("Post/.Sent Items")).unwrap();
        world.put_one("Post");
        assert_eq!(world.filing(), filing);
        world.deliver(&["Post/cur/otter:2,"]);
        world.put_one("Post/cur/otter:2,");
        assert_eq!(world.subjects("folder:inbox OR folder:\"Sent Items\" is:read"), "otter");
        assert_eq!(world.subjects("folder:\"Sent Items\""), "");
    }
}

#[test]
fn of_two_devices_the_one_that_looked_last_knows() {
    let world = World::local();
    let phone = world.device("phone");
    world.deliver(&["Mail/cur/otter:2,", "Mail/cur/stoat:2,", "Mail/.Old/cur/mink:2,"]);
    world.put_one("Mail");
    world.maildir("Mail/.Work");
    world.rename("Mail/cur/otter:2,", "Mail/.Work/cur/otter:2,");
    world.rename("Mail/cur/stoat:2,", "Mail/cur/stoat:2,S");
    world.rename("Mail/.Old", "Mail/.New");
    world.put_by(&phone, "Mail");
    assert_eq!(world.filing(), "mink@New otter@Work stoat@INBOX[seen]");

    // To the first device, these two have not changed at all.
    world.rename("Mail/.Work/cur/otter:2,", "Mail/cur/otter:2,");
    world.rename("Mail/cur/stoat:2,S", "Mail/cur/stoat:2,");
    world.put_one("Mail");
    assert_eq!(world.filing(), "mink@New otter@INBOX stoat@INBOX");
}

#[test]
fn a_folder_keeps_its_path_whatever_part_of_its_tree_is_put() {
    let nested = ["M/INBOX/cur/a", "M/Acme/Contracts/cur/b", "M/Birch/Contracts/cur/c"];
    let dotted = ["box/cur/a", "box/.Acme.Contracts/cur/b", "box/.Birch.Contracts/new/c"];
    let plain = [
        "up/Maildir/cur/a",
        "up/Maildir/.Acme.Contracts/cur/b",
        "up/Maildir/.Birch.Contracts/cur/c",
    ];
    for (mails, puts) in [
        (nested, &["M"][..]),
        (nested, &["M/Acme", "M/Birch/Contracts/cur", "M/INBOX"]),
        (dotted, &["box/.Acme.Contracts", "box/.Birch.Contracts/new/c", "box/cur"]),
        (plain, &["up", "up/Maildir/.Acme.Contracts"]),
    ] {
        let world = World::local();
        world.deliver(&mails);
        puts.iter().for_each(|path| drop(world.put_one(path)));
        assert_eq!(world.filing(), "a@INBOX b@Acme/Contracts c@Birch/Contracts", "{puts:?}");
    }
}

#[test]
fn mboxes_give_their_flags_and_labels() {
    let world = World::local();
    let mbox = |mails: &[(&str, &str)]| -> String {
        mails
            .iter()
            .map(|(name, head)| {
                format!("From - Tue Mar  3 12:00:00 2026\n{head}\n{}\n", letter(name))
            })
            .collect()
    };
    world.write(
        "Mail/Clients.sbd/Mill",
        mbox(&[
            ("a", "X-Mozilla-Status: 0005\nX-Mozilla-Keys: $label1      "),
            ("expunged", "X-Mozilla-Status: 0009"),
            ("b", "Received: by example.org\nX-Mozilla-Status: 0009"),
        ]),
    );
    world.write("Mail/Clients.sbd/Mill.msf", "// <!-- <mdb:mork:z v=\"1.4\"/> -->");
    world.write("Mail/Inbox", mbox(&[("c", "Status: RO\nX-Status: A"), ("d", "Status: FAILED")]));
    world.write(
        "Mail/All mail.mbox",
        mbox(&[
            ("e", "X-Gmail-Labels: Inbox,Unread,Starred,Tax/2026"),
            ("f", "X-Gmail-Labels: Archived,Important,Opened"),
        ]),
    );
    let report = world.put_one("Mail");
    assert_eq!((stored(&report), report.expunged), (6, 1));
    assert_eq!(
        world.filing(),
        "a@Clients/Mill[flagged,seen,$label1] b@Clients/Mill c@INBOX[answered,seen] d@INBOX \
         e@INBOX[flagged] e@Tax/2026[flagged] f@Archive[seen,Important]"
    );
    assert_eq!(world.subjects("label:unread label:tax"), "e");
}

#[test]
fn the_owner_beats_the_sender_and_tags_anything() {
    for world in World::both_ways() {
        world.deliver(&["Mail/cur/otter:2,S", "Mail/cur/stoat:2,"]);
        world.write("plan.txt", "well");
        world.write("pump.log", "well on\nother\n");
        world.put();
        assert_eq!(world.tag("well -stoat", &[("Tax", true), ("seen", false)]), 3);
        assert_eq!(world.tag("otter", &[("tax", true)]), 0);
        assert_eq!(world.subjects("tag:TAX"), "otter plan.txt pump.log pump.log");
        assert_eq!(world.subjects("label:tax well is:unread"), "otter");

        world.rename("Mail/cur/otter:2,S", "Mail/cur/otter:2,FS");
        world.append("pump.log", "later\n");
        world.put();
        assert_eq!(world.filing(), "otter@INBOX[flagged,Tax] stoat@INBOX");
        assert_eq!(world.subjects("tag:ta* later"), "pump.log");
    }
}

#[test]
fn notes_stay_few_and_come_again_if_they_are_lost() {
    let world = World::local();
    world.deliver(&["Mail/cur/otter:2,", "Mail/cur/stoat:2,"]);
    let names = ["Mail/cur/otter:2,", "Mail/cur/otter:2,S"];
    for round in 0..39 {
        world.put();
        world.tag(
            "stoat",
            &[("flagged", round % 2 == 0), (&format!("t{}", round % 20), round < 20)],
        );
        world.rename(names[round % 2], names[1 - round % 2]);
        assert!(world.holdings().1 <= 2 * 17);
    }
    world.put();
    assert_eq!(world.filing(), "otter@INBOX[seen] stoat@INBOX[flagged,t19]");

    let inbox = world.owner.key().inbox();
    let sightings = peks_store::Search { rules: 2..=2, ..peks_store::Search::notes(inbox) };
    let pages = world.store().search(sightings).unwrap();
    let ids: Vec<_> =
        pages.flat_map(|page| page.unwrap().hits).map(|note| note.envelope.preamble.id).collect();
    world.store().delete(inbox, &ids).unwrap();
    // It is as it was sealed.
    assert_eq!(world.subjects("is:unread folder:INBOX"), "otter stoat");
    world.put();
    assert_eq!(world.subjects("is:unread"), "stoat");
}

#[test]
fn a_sender_that_keeps_only_its_secret_repeats_no_note() {
    let world = World::local();
    let secret = SenderSecret::generate(&mut os_rng());
    let put = || {
        let sender = Sender::new(&world.place, crate::world::key().public_key().unwrap()).unwrap();
        world.put_by(&sender.with_secret(secret.clone()), "Mail")
    };
    world.deliver(&["Mail/cur/otter:2,", "Mail/.Sent/cur/stoat:2,"]);
    put();
    put();
    assert_eq!(world.holdings().1, 1);
    world.rename("Mail/cur/otter:2,", "Mail/.Sent/cur/otter:2,");
    put();
    assert_eq!(world.filing(), "otter@Sent stoat@Sent");
}

#[test]
fn a_copy_has_the_state_of_its_own_files_and_follows_their_sender() {
    let world = World::local();
    world.deliver(&["Mail/cur/otter:2,", "Mail/.Secret/cur/stoat:2,"]);
    world.put();
    world.rename("Mail/cur/otter:2,", "Mail/cur/otter:2,S");
    world.put();
    world.tag("otter", &[("tax", true)]);
    world.tag("stoat", &[("private", true)]);

    let key = generate(Suite::default());
    let to = Sender::new(&world.place, key.public_key().unwrap())
        .unwrap()
        .with_state(&world.path("state"))
        .unwrap();
    let other = owner_without_index(&world.place, key);
    let files = world
        .owner
        .files_matching(&Query::parse("otter").unwrap(), &SearchOptions::default())
        .unwrap();
    for _ in 0..2 {
        world.owner.copy(&files.files, &to, |_| {}).unwrap();
    }
    assert_eq!(filing_of(&other), "otter@INBOX[seen,tax]");
    let pages = world.store().search(peks_store::Search::notes(other.key().inbox())).unwrap();
    let notes = pages
        .flat_map(|page| page.unwrap().hits)
        .map(|hit| peks_seal::SignedNote::open(other.key(), &hit.envelope).unwrap());
    let said: Vec<_> = notes.map(|note| format!("{:?}", note.note())).collect();
    assert!(
        said.len() == 2 && !said.concat().contains("Secret") && !said.concat().contains("private")
    );

    world.rename("Mail/cur/otter:2,S", "Mail/.Secret/cur/otter:2,");
    assert_eq!(stored(&world.put_by(&to, "")), 1);
    assert_eq!(filing_of(&other), "otter@Secret[tax] stoat@Secret");
}

#[test]
fn an_export_has_the_tree_the_flags_and_the_times_and_comes_back_the_same() {
    let world = World::local();
    world.deliver(&[
        "Mail/cur/otter:2,PS",
        "Mail/.Clients.Mill/cur/otter:2,T",
        "Mail/.a&AC4-b.Vertr&AOQ-ge/new/stoat",
    ]);
    world.maildir("Mail/.Empty");
    world.write("plan.txt", "well");
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    for (name, _) in tree(&world.path("in")) {
        fs::File::open(world.input(&name)).unwrap().set_modified(time).unwrap();
    }
    world.put();
    world.tag("stoat", &[("to do", true)]);
    let filing =
        "otter@Clients/Mill[deleted] otter@INBOX[forwarded,seen] stoat@a.b/Verträge[to do]";
    assert_eq!(world.filing(), filing);

    let export = |from: &World| {
        let mut exporter = from.owner.exporter(&from.input("out")).unwrap();
        let files = from.files();
        for file in &files {
            assert_eq!(
                exporter.export(file).unwrap().metadata().unwrap().modified().unwrap(),
                time
            );
        }
        exporter.add_empty_folders(&files).unwrap();
        assert!(from.input("out/mail/.Empty/new").is_dir());
        tree(&from.input("out/mail"))
    };
    let first = export(&world);
    assert_eq!(first.len(), 4);
    assert_eq!(export(&world), first);
    assert_eq!((stored(&world.put_one("out/mail")), &*world.filing()), (0, filing));

    let anew = World::local();
    fs::rename(world.input("out"), anew.input("old")).unwrap();
    anew.put_one("old");
    assert_eq!(anew.filing(), filing);
    let without_ids = |tree: Vec<(String, Vec<u8>)>| {
        Vec::from_iter(
            tree.into_iter()
                .map(|(name, bytes)| (name.replace(|c: char| c.is_ascii_hexdigit(), ""), bytes)),
        )
    };
    assert_eq!(without_ids(export(&anew)), without_ids(first));
}
