//! The fields of mail, its threads and its dates, the same by trapdoors and by the index.

use peks::*;

use super::{letter, name_of};
use crate::world::{World, mail_with_attachment};

#[test]
fn each_field_finds_its_mails() {
    for world in World::both() {
        world.deliver(&[
            "Mail/cur/a:2,S",
            "Mail/.Sent/cur/b:2,FS",
            "Mail/.Sent Items/cur/c:2,",
            "Mail/.Acme.Contracts/cur/d:2,R",
        ]);
        world.write("Mail/cur/e", format!("Cc: Bea Reed <bea@example.org>\n{}", letter("e")));
        world.write("Mail/cur/f", format!("Bcc: bea@example.org\n{}", letter("f")));
        world.write(
            "large.eml",
            format!("Cc: Bea Reed <bea@example.org>\n{}", mail_with_attachment("well")),
        );
        world.write("logo.eml", "Subject: logo\nContent-Type: multipart/related; boundary=b\n\n--b\n\nx\n--b\nContent-Type: image/png; name=l.png\n\nx\n--b--\n");
        world.write("plan.txt", "well, bea");
        world.put();
        for (query, subjects) in [
            ("folder:Sent", "b"),
            ("folder:sent*", "b c"),
            ("folder:Contracts", ""),
            ("folder:/acme/contracts/ OR folder:.Sent", "b d"),
            ("folder:INBOX well", "Plans a e f"),
            ("well -folder:INBOX", "b c d plan.txt"),
            ("cc:bea", "Plans e"),
            ("cc:\"bea reed\" -has:attachment", "e"),
            ("to:bea", "Plans e f"),
            ("mid:<c@example.org>", "c"),
            ("mid:example.org", ""),
            ("has:attachment", "Plans"),
            ("is:unread", "Plans c d e f logo"),
            ("is:read", "a b"),
            ("is:flagged OR tag:replied", "b d"),
            ("well -is:mail", "plan.txt"),
            ("label:contracts", "d"),
        ] {
            assert_eq!(world.subjects(query), subjects, "{query}");
        }
    }
}

#[test]
fn a_thread_holds_together_without_its_parents_or_its_subject() {
    let world = World::local();
    for (name, head) in [
        ("b", "References: <lost@example.org> <a@example.org>"),
        ("a", "In-Reply-To: Ann's note (of <x@example.org>) <lost@\n example.org>"),
        ("c", "References: <lost@example.org>"),
        ("d", "In-Reply-To: <c@example.org>"),
        ("x", "X-Note: none"),
    ] {
        let day = 10 + name.as_bytes()[0] % 10;
        let mail = format!("{head}\n{}", letter(name)).replace("Tue, 3 Mar", &format!("{day} Mar"));
        world.sender.put(name, mail.as_bytes()).unwrap();
        world.sender.put(name, mail.as_bytes()).unwrap();
    }
    let id = |name| world.owner.search(&format!("subject:{name}")).unwrap().hits[0].record.id();
    assert_eq!(world.subjects(&format!("thread:{:.10}", id("d"))), "a b c d");
    assert_eq!(world.subjects(&format!("well -thread:{}", id("a"))), "x");
    assert_eq!(world.subjects(&format!("thread:{}", "0".repeat(32))), "");

    for route in [Route::Trapdoors, Route::Private] {
        let owner = world.owner.with_route(route);
        let found = owner
            .threads(&Query::parse("subject:(a OR c OR x)").unwrap(), &SearchOptions::default())
            .unwrap();
        let names = |records: &[std::sync::Arc<Record>]| {
            records.iter().map(|record| name_of(record)).collect::<String>()
        };
        let threads: Vec<_> = found
            .threads
            .iter()
            .map(|thread| (thread.id, names(&thread.records), names(&thread.hits)))
            .collect();
        assert_eq!(
            threads,
            [(id("b"), "dabc".into(), "ac".into()), (id("x"), "x".into(), "x".into())]
        );
        assert_eq!(
            owner.thread(&owner.file(&id("a").to_string()).unwrap()).unwrap().files.len(),
            4
        );
    }
}

#[test]
fn a_date_is_an_instant_in_the_zone_of_its_reader() {
    let world = World::local();
    for (name, head) in [
        ("east", "Date: Wed, 05 Mar 2025 12:00:00 +1400"),
        ("west", "Date: Tue, 04 Mar 2025 10:00:00 -1200"),
        (
            "relayed",
            "Received: by b; Tue, 4 Mar 2025 23:00:00 +0100\nReceived: by a; 1 Jan 2020 00:00 +0000",
        ),
        ("zoneless", "Date: 4 Mar 2025 22:00:00"),
        // New York shows 01:30 twice that night.
        ("first", "Date: 2 Nov 2025 01:30:00 -0400"),
        ("second", "Date: 2 Nov 2025 01:30:00 -0500"),
    ] {
        world.write(
            &format!("{name}.eml"),
            format!("{head}\nFrom: ann@example.org\nSubject: {name}\n\nx\n"),
        );
    }
    world.maildir("M");
    world.write("Mail/cur/1741125600.M1.host:2,", "Subject: delivered\n\nx\n");
    world.put();
    world.owner.update_index().unwrap();

    let all = "delivered east relayed west zoneless";
    for (zone, query, subjects) in [
        ("UTC0", "date:2025-03-04T22:00", all),
        ("JST-9", "date:2025-03-05", "delivered east relayed west"),
        ("JST-9", "date:2025-03-04", "zoneless"),
        ("EST5EDT,M3.2.0,M11.1.0", "date:2025-11-02T01:30", "first second"),
        ("UTC0", "date:7d..", "first second"),
        ("UTC0", "date:..3mo", all),
        ("UTC0", "date:yesterday..today", ""),
    ] {
        let now = "2025-11-05T00:00Z"
            .parse::<Timestamp>()
            .unwrap()
            .to_zoned_datetime(jiff::tz::TimeZone::posix(zone).unwrap());
        let parsed = Query::parse_at(query, &now).unwrap();
        for route in [Route::Trapdoors, Route::Private] {
            let found = world
                .owner
                .with_route(route)
                .search_with(&parsed, &SearchOptions::default())
                .unwrap()
                .all()
                .unwrap();
            let mut names: Vec<_> = found.hits.iter().map(|hit| name_of(&hit.record)).collect();
            names.sort();
            assert_eq!(names.join(" "), subjects, "{query} in {zone} by {route:?}");
        }
    }
}

#[test]
fn a_keyless_tester_knows_a_mail_by_the_folder_and_day_that_it_came_with() {
    let world = World::local();
    world.deliver(&["Mail/.Urgent/cur/a:2,", "M/cur/b:2,"]);
    world.put();
    let key = world.owner.key();
    for (word, count) in [("label:urgent", 1), ("date:2026-03-03", 2)] {
        let trapdoors = vec![vec![trapdoor(key, word, None).unwrap()]];
        let search =
            peks_store::Search::new(key.inbox(), peks_store::Condition::Keyword(0), trapdoors);
        assert_eq!(
            world.store().search(search).unwrap().flat_map(|page| page.unwrap().hits).count(),
            count
        );
    }
    assert!(matches!(
        trapdoor(key, "folder:Urgent", None),
        Err(Error::NeedsPlaintext(Inexact::State))
    ));
}
