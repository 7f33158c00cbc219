//! Mail as the commands show it: folders, tags, threads, links and times.

use crate::desk::{Desk, mail};

fn conversation() -> Desk {
    let desk = Desk::local();
    desk.ok("mkdir -p Mail/cur Mail/new Mail/.Sent/cur Mail/.Sent/new");
    let first = "Message-ID: <1@example.org>\nTo: Ann <ann@example.org>\nCc: bea@example.org\n";
    desk.write("Mail/.Sent/cur/1:2,RS", first.to_owned() + &mail("Plans", 1, "heron"));
    desk.write(
        "Mail/new/2",
        "From: Ann <ann@example.org>\nReply-To: list@example.org\nSubject: Other plans\n\
         In-Reply-To: <1@example.org>\nDate: 2 Mar 2026 07:00 +0900\nContent-Type: text/html\n\n\
         heron: <a href='https://example.org/?a&amp;b\x1b'>your <b>bank</b></a>\n",
    );
    desk.write("Mail/new/3", mail("Alone", 3, "heron egret"));
    desk.ok("peks put Mail");
    desk
}

#[test]
fn json_has_the_recipients_the_folders_and_the_time_in_the_readers_zone() {
    let desk = conversation();
    desk.ok("peks tag +Tax subject:plans");
    for command in ["search", "ls"] {
        let line = format!("peks {command} --json folder:Sent");
        let fields = ["to", "cc", "message_id", "folders", "flags", "tags"]
            .map(|field| desk.fields(&line, field).concat());
        assert_eq!(
            fields,
            [
                "Ann <ann@example.org>",
                "bea@example.org",
                "1@example.org",
                r#"["Sent"]"#,
                r#"["answered","seen"]"#,
                r#"["Tax"]"#
            ]
        );
    }
    assert_eq!(
        desk.fields("TZ=EST5 peks search --json from:ann date:2026-03-01", "date"),
        ["2026-03-01T17:00:00"]
    );
    assert_eq!(desk.fields("peks ls --json from:ann", "instant"), ["2026-03-01T22:00:00Z"]);
}

#[test]
fn a_conversation_is_one_line_and_is_shown_whole() {
    let desk = conversation();
    let lines = desk.ok("peks search --threads heron | cut -c 15-").out;
    assert_eq!(
        lines,
        "2026-03-03 12:00  [1/1]  desk@example.org       Alone\n\
         2026-03-01 22:00  [2/2]  desk@example.org, Ann  Plans\n"
    );
    assert_eq!(desk.ok("peks search --threads --count heron").out, "2\n");
    assert_eq!(
        desk.fields("peks search --threads --json -n 1 from:ann", "thread"),
        [desk.id("folder:Sent")]
    );

    let shown = desk.ok(&format!("peks show --thread {}", desk.id("from:ann"))).out;
    let places = [
        "1 of 2",
        "Subject: Plans",
        "2 of 2",
        "Reply-To: list@example.org",
        "Local time: 2026-03-01 22:00",
        "your bank <https://example.org/?a&b",
    ];
    let places = places.map(|text| shown.find(text).unwrap_or_else(|| panic!("{text}: {shown}")));
    assert!(places.is_sorted() && !shown.contains('\x1b'));
    assert_eq!(desk.count("https"), 0);
}

#[test]
fn a_minus_takes_a_tag_away_until_the_query_begins() {
    let desk = conversation();
    assert_eq!(desk.ok("peks tag +x +y -unread heron -egret").err, "Changed 2 of 2 files.\n");
    assert_eq!([desk.count("tag:x tag:y"), desk.count("is:unread")], [2, 1]);
    desk.ok("peks tag -y '+to do' --key owner.key '-folder:Sent heron'");
    assert_eq!([desk.count("tag:y"), desk.count("tag:\"to do\"")], [1, 2]);
    desk.ok("peks tag -x --scan -- -from:ann");
    assert_eq!(desk.count("tag:x"), 1);
    desk.fails("peks tag +x -y", 2, "a query must follow");
    desk.fails("peks tag heron", 2, "say first what to change");
    desk.fails("peks tag + heron", 2, "is no tag");
    desk.fails("peks tag +x stork", 1, "Changed 0 of 0");
}

#[test]
fn an_account_is_put_with_a_password_from_a_file_or_a_command() {
    let origin = conversation();
    origin.write("password", "\u{feff}pass word\r\n");
    let bridge = origin.spawn("peks imap --listen 127.0.0.1:0 --password-file password 2> said");
    crate::desk::eventually(|| origin.read("said").contains("any name"));
    let said = origin.read("said");
    let address = said.split_once("imap://").unwrap().1.split(',').next().unwrap();

    let desk = Desk::local();
    let put = format!("peks put imap://ann@{address}/");
    desk.fails(&put, 2, "needs --password-file");
    desk.fails(&format!("{put} --password-command false"), 2, "has failed");
    desk.fails(&format!("{put} --oauth-command 'echo token'"), 2, "takes no OAuth token");
    desk.fails(&format!("peks put imap://ann:secret@{address}/"), 2, "others can see a password");
    assert_eq!(
        desk.ok(&format!("{put}Sent --password-command 'echo pass word'")).err,
        "Stored 1 mail.\n"
    );
    let put = format!("{put} --password-file {}", origin.path("password").display());
    assert_eq!(desk.ok(&put).err, "Stored 2 mails.\n  1 record there already\n");
    assert_eq!(desk.count("is:unread folder:INBOX"), 2);

    assert_eq!(bridge.terminate(), Some(0));
    origin.fails("peks imap --listen 0.0.0.0:0 --password-file password", 2, "only on loopback");
}
