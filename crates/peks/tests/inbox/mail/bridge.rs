//! Mail clients at the bridge.

use std::fs;
use std::time::Duration;

use peks::*;

use super::letter;
use super::wire::PASSWORD;
use crate::follower::wait_until;
use crate::world::{World, mail_with_attachment, tree};

fn inbox(world: World) -> World {
    world.deliver(&[
        "Mail/cur/a:2,S",
        "Mail/cur/b:2,",
        "Mail/cur/c:2,F",
        "Mail/.Clients.Vertr&AOQ-ge/cur/d:2,",
    ]);
    world.maildir("Mail/.Empty");
    world.put_one("Mail");
    world
}

#[test]
fn a_client_lists_flags_moves_and_expunges() {
    for world in World::both().map(inbox) {
        let bridge = world.bridge();
        let mut client = bridge.select("inbox");
        assert_eq!(
            client.ok("LIST \"\" *"),
            "* LIST (\\HasChildren \\Noselect) \"/\" Clients\n\
             * LIST (\\HasNoChildren) \"/\" Clients/Vertr&AOQ-ge\n\
             * LIST (\\HasNoChildren) \"/\" Empty\n\
             * LIST (\\HasNoChildren) \"/\" INBOX"
        );
        assert_eq!(
            client.ok("STORE 2 FLAGS (\\Answered work)").lines().last(),
            Some(
                "* OK [PERMANENTFLAGS (\\Answered \\Flagged \\Deleted \\Seen \\Draft $Forwarded work \\*)] Ok"
            )
        );
        assert!(
            client
                .ok("FETCH 3 BODY[TEXT]")
                .starts_with("* 3 FETCH (FLAGS (\\Flagged \\Seen) BODY[TEXT] {14}\nAll is well.")
        );
        assert!(client.ok("UID MOVE 2 Empty").ends_with(" 2 1] Ok\n* 2 EXPUNGE"));
        assert!(client.run("COPY 1 Nowhere").contains("NO [TRYCREATE]"));
        client.ok("COPY 1 Clients/Vertr&AOQ-ge");
        assert_eq!(client.ok("STORE 1:* +FLAGS.SILENT (\\Deleted)"), "");
        assert_eq!(client.ok("EXPUNGE"), "* 1 EXPUNGE\n* 1 EXPUNGE");
        client.ok("RENAME Clients Old");
        client.ok("CREATE New");
        client.ok("LOGOUT");
        let filing =
            "a@Old/Verträge[seen] b@Empty[answered,work] c@Archive[flagged,seen] d@Old/Verträge";
        assert_eq!((&*world.filing(), world.holdings().0), (filing, 4));
        // The source still has them as they were.
        world.put_by(&world.device("phone"), "Mail");
        assert_eq!(world.filing(), filing);

        // Clients move out of the archive in the same way, and nothing leaves it for good.
        let mut client = bridge.select("Archive");
        client.ok("COPY 1 New");
        client.ok("STORE 1 +FLAGS (\\Deleted)");
        client.ok("CLOSE");
        client.ok("DELETE Empty");
        client.ok("LOGOUT");
        assert_eq!([world.subjects("folder:Archive"), world.subjects("folder:New")], ["b", "c"]);
    }
}

#[test]
fn uids_last_and_are_never_given_twice() {
    let world = inbox(World::local());
    let state = || {
        let bridge = world.bridge();
        assert!(
            world
                .bridge_with(Duration::MAX)
                .is_err_and(|error| error.to_string().contains("another bridge"))
        );
        let mut client = bridge.select("INBOX");
        (
            client.ok("STATUS INBOX (UIDVALIDITY)"),
            client.ok("UID SEARCH ALL"),
            client.ok("UID SEARCH SUBJECT b"),
        )
    };
    let (validity, all, _) = state();
    assert_eq!(all, "* SEARCH 1 2 3");

    world
        .owner
        .delete(&[world.owner.search("subject:c").unwrap().hits[0].record.id().to_string()])
        .unwrap();
    world.write("early.eml", letter("early").replace("2026", "2001"));
    world.put_one("early.eml");
    world.owner.rebuild_index().unwrap();
    assert_eq!(state(), (validity.clone(), "* SEARCH 1 2 4".into(), "* SEARCH 2".into()));

    let files = tree(&world.path("owner/bridges"));
    let (name, mut bytes) = files.into_iter().find(|(name, _)| name.ends_with("uids")).unwrap();
    assert!(!bytes.windows(5).any(|window| window == b"INBOX"));
    bytes[50] ^= 1;
    fs::write(world.path("owner/bridges").join(name), bytes).unwrap();
    // The new one is the time in seconds.
    std::thread::sleep(Duration::from_secs(1));
    assert_ne!(state().0, validity);
}

#[test]
fn a_client_reads_parts_and_searches() {
    let world = inbox(World::local());
    let attached = "Subject: =?utf-8?Q?caf=C3=A9?=\nFrom: =?utf-8?Q?Zo=C3=AB?= <zoe@example.org>\nTo: Team: bea@example.org;\n\
                    Date: 4 Mar 2026 23:00 -0800\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nsee a\n--b\n\
                    Content-Type: message/rfc822\n\nSubject: inner\n\nhidden\0 heron\n--b--\n";
    world.write("x/1.eml", attached);
    world.write(
        "x/2.eml",
        format!("Date: 5 Mar 2026 12:00 +0000\n{}", mail_with_attachment("large heron")),
    );
    world.put_one("x");
    let bridge = world.bridge();
    let mut client = bridge.select("INBOX");
    for (command, expected) in [
        ("FETCH 4 BODY.PEEK[1]", "BODY[1] {5}\nsee a)"),
        ("FETCH 4 BODY.PEEK[2.HEADER]", "{18}\nSubject: inner\n\n)"),
        ("FETCH 4 BODY.PEEK[2.1]<8.3>", "BODY[2.1]<8> {3}\nher)"),
        ("FETCH 4 BODY.PEEK[2.MIME]", "Content-Type: message/rfc822\n\n)"),
        ("FETCH 4 BODY.PEEK[7.1]", "{0}\n)"),
        (
            "FETCH 4 ENVELOPE",
            "((\"=?utf-8?Q?Zo=C3=AB?=\" NIL \"zoe\" \"example.org\")) ((NIL NIL \"Team\" NIL)(NIL NIL \"bea\" \"example.org\")(NIL NIL NIL NIL)) NIL NIL NIL NIL))",
        ),
        ("FETCH 4 BODY", "(\"TEXT\" \"plain\" NIL NIL NIL \"7bit\" 13 0) 2) \"mixed\"))"),
        ("FETCH 5 BODY.PEEK[HEADER.FIELDS (subject)]", "{18}\nSubject: Plans\n\n)"),
        ("SEARCH TEXT hero", "* SEARCH 4 5"),
        ("SEARCH BODY a", "* SEARCH 1 2 3 4"),
        ("SEARCH BODY ann", "* SEARCH"),
        ("SEARCH CHARSET UTF-8 SUBJECT {5+}\r\ncafé", "* SEARCH 4"),
        ("SEARCH OR FLAGGED (FROM zoe@example.org TO bea) NOT SEEN", "* SEARCH 3 4"),
        ("SEARCH SENTON 4-Mar-2026", "* SEARCH 4"),
        ("SEARCH LARGER 100000", "* SEARCH 5"),
        ("UID SEARCH 2:* HEADER Message-ID <B@EXAMPLE", "* SEARCH 2"),
    ] {
        let answer = client.ok(command);
        assert!(answer.ends_with(expected), "{command}: {answer}");
    }
    for number in 1..=5 {
        let answer = client.ok(&format!("FETCH {number} (RFC822.SIZE BODY.PEEK[])"));
        let size = answer.split(' ').nth(4).unwrap();
        assert!(answer.contains(&format!("BODY[] {{{size}}}")), "{answer:.200}");
    }
    assert_eq!(client.ok("SEARCH SEEN"), "* SEARCH 1");
}

#[test]
fn appended_mail_is_stored_once_and_an_idle_client_hears_of_all() {
    let world = inbox(World::served());
    let bridge = world.bridge();
    let mut idler = bridge.select("Empty");
    idler.send("tag IDLE\r\n");
    assert!(idler.line().starts_with('+'));

    let mut client = bridge.select("INBOX");
    for _ in 0..2 {
        assert!(
            client
                .append("Empty (\\Seen) \"01-Feb-2003 04:05:06 +0100\"", &letter("e"))
                .contains(" 1] Done")
        );
    }
    assert_eq!(idler.line(), "* 1 EXISTS\n");
    assert_eq!(world.holdings().0, 5);
    assert!(world.texts().contains(&letter("e")));
    world.tag("subject:e", &[("flagged", true)]);
    assert_eq!(idler.line(), "* 1 FETCH (UID 1 FLAGS (\\Flagged \\Seen))\n");
    assert!(
        bridge.select("Empty").ok("FETCH 1 INTERNALDATE").contains("01-Feb-2003 03:05:06 +0000")
    );

    world
        .owner
        .delete(&[world.owner.search("subject:e").unwrap().hits[0].record.id().to_string()])
        .unwrap();
    assert_eq!(idler.line(), "* 1 EXPUNGE\n");
    idler.send("DONE\r\n");
    assert!(idler.answer().starts_with("tag OK"));
    assert!(client.append("INBOX", &letter("e")).contains("NO this mail was deleted"));
}

#[test]
fn numbers_do_not_shift_under_a_client_that_counts_on_them() {
    let world = inbox(World::local());
    let bridge = world.bridge();
    let mut slow = bridge.select("INBOX");
    bridge.select("INBOX").ok("MOVE 1 Empty");
    assert_eq!(slow.ok("FETCH 2 UID"), "* 2 FETCH (UID 2)");
    assert_eq!(slow.ok("SEARCH ALL"), "* SEARCH 2 3");
    assert_eq!(slow.ok("NOOP"), "* 1 EXPUNGE");
    assert_eq!(slow.ok("FETCH 2,9:* UID"), "* 2 FETCH (UID 3)");
}

#[test]
fn changes_outlast_an_outage_and_a_restart_and_many_take_few_notes() {
    let world = inbox(World::served());
    let bridge = world.bridge();
    let mut client = bridge.select("INBOX");
    for round in 0..60 {
        client.ok(&format!("STORE 1 +FLAGS (t{round})"));
    }
    client.ok("CHECK");
    assert_eq!(world.subjects("tag:t0 tag:t59"), "a");
    assert!(world.holdings().1 < 30);

    world.restart(|| {
        client.ok("MOVE 2 Empty");
        assert!(client.ok("FETCH 1 BODY.PEEK[TEXT]").contains("well"));
        drop(bridge);
    });
    assert_eq!(world.subjects("folder:Empty"), "");
    let bridge = world.bridge();
    assert_eq!(bridge.select("Empty").ok("UID SEARCH ALL"), "* SEARCH 1");
    wait_until("the outbox", || world.subjects("folder:Empty") == "b");
}

#[test]
fn garbage_and_stalling_get_an_answer_and_change_nothing() {
    let world = inbox(World::local());
    let before = world.filing();
    let outside = Bridge::new(
        &world.owner,
        world.device("owner"),
        ([0, 0, 0, 0], 0).into(),
        BridgeOptions::new(PASSWORD.to_owned().into(), world.path("owner")),
    );
    assert!(outside.is_err_and(|error| error.to_string().contains("only on loopback")));
    let bridge = world.bridge_with(Duration::from_secs(3)).unwrap();
    let mut silent = bridge.connect();
    let mut stalled = bridge.select("INBOX");
    stalled.send("tag APPEND INBOX {500+}\r\nSubject: half");

    let mut stranger = bridge.connect();
    assert!(stranger.run("SELECT INBOX").contains("BAD Log in first"));
    assert!(stranger.run("LOGIN a {99999}").contains("NO [TOOBIG]"));
    assert!(stranger.run("LOGIN a open").contains("NO [AUTHENTICATIONFAILED]"));
    stranger.send([b'x'; 9000]);
    assert_eq!(stranger.line(), "* BYE This command is too long\n");

    let mut client = bridge.select("INBOX");
    let nested = format!("SEARCH {}ALL{}", "(".repeat(50_000), ")".repeat(50_000));
    for garbage in [
        "FETCH 0 UID",
        "FETCH 1 ()",
        "STORE 1 +FLAGS (",
        "\u{0}\u{1b}ü",
        "SORT (DATE) UTF-8 ALL",
        &nested,
    ] {
        assert!(client.run(garbage).starts_with("tag BAD"), "{garbage:.30}");
    }
    assert!(client.run("APPEND INBOX {4000000000}").contains("NO [TOOBIG]"));
    assert_eq!(client.ok("UID FETCH 4:4294967295 UID"), "");
    client.send("\r\n".repeat(20));
    assert!(client.answer().ends_with("* BYE Too many bad commands\n"));

    assert_eq!(silent.line(), "* BYE No login has come in time\n");
    assert!(stalled.line().starts_with("* BYE The rest of this command has not come in time"));
    assert_eq!(world.filing(), before);
}
