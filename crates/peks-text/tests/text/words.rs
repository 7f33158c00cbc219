use peks_text::{Description, Format, Query, index, words};

use crate::{Record, Trickle, Verdict, today};

#[test]
fn words_are_normalised() {
    for (text, expected) in [
        ("Don't PANIC_now, 3.14", "don t panic now 3 14"),
        ("Gießkanne GIEẞKANNE", "giesskanne giesskanne"),
        ("Möwe Mo\u{308}we tiếng", "mowe mowe tieng"),
        ("ΟΔΌΣ οδός", "οδοσ οδοσ"),
        ("İstanbul ılık", "istanbul ilik"),
        ("ﬁle Ｗｉｄｅ x²", "file wide x2"),
        ("МОЙ мои\u{306} мои", "мой мой мои"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("사과 \u{1109}\u{1161}\u{1100}\u{116A}", "사과 사과"),
        ("PC用ｶﾞスか\u{3099}2台", "pc 用 ガ ス が 2 台"),
        ("กิน", "ก \u{E34} น"),
        ("lan\u{AD}te\u{200B}rn \u{FEFF}a", "lantern a"),
        ("❤\u{FE0F}love don´t 葛\u{E0100}", "love don t 葛"),
        ("Lantern™ a\u{A0}b\u{FFFD}c", "lantern tm a b c"),
        ("\x1b[1;31mfail\x1b[0med \x1b[m\x1b[Kok\x1b(B\x1b[m a\x1b[2Jb\x1bc", "failed ok a b c"),
    ] {
        assert_eq!(words(text).join(" "), expected, "{text}");
    }
}

#[test]
fn the_bytes_of_terms_are_pinned() {
    let mut description = Description::new(Format::Mail, "in/7.eml", today());
    description.source = "Pi-1".into();
    description.labels = vec!["Tax".into()];
    let mail = "From: a\nTo: b\nSubject: É\nMessage-ID: <X@y>\nContent-Type: image/png\n\n";
    let terms = |rules| {
        let mut description = description.clone();
        description.rules = rules;
        let record = Record::described(description, mail);
        record.index.terms.iter().map(String::from_utf8_lossy).collect::<Vec<_>>().join(" ")
    };
    let first =
        "n7 neml ltax wa fa wb tb we se d2026-03-10 d2026-03 d2026 d2020..2029 opi-1 iunindexed";
    assert_eq!(terms(peks_text::Rules::V1), first);
    assert_eq!(terms(peks_text::Rules::V2), format!("{first} imail hattachment mX@y"));
}

#[test]
fn sharp_s_matches_double_s() {
    Record::new(Format::Text, "Gießkanne").check(&["GIESSKANNE", "gieß*"], &["giess"]);
}

#[test]
fn japanese_is_found_without_spaces() {
    let record = Record::new(Format::Text, "明日は図書館で会う");
    record.check(&["図書館", "明日 会う", "書"], &["美術館", "館書図"]);
}

#[test]
fn addresses_match_whole() {
    let log = Record::new(Format::Log, "to kit@example.org.\n192.0.2.1:22\n192.0.2.15\n");
    assert_eq!(log.lines("kit@example.org"), [1]);
    assert_eq!(log.lines("192.0.2.1"), [2]);
    assert_eq!(log.lines("192.0.2.1*"), [2, 3]);
    assert_eq!(log.lines("192.0.2.1.*"), [2]);
}

#[test]
fn no_word_is_too_long() {
    let stem = "é".repeat(127);
    let record = Record::new(Format::Text, format!("{stem}abc {}", "z".repeat(200_000)));
    record.check(
        &[&format!("{stem}abc"), &format!("{stem}a*"), "zzz*"],
        &[&format!("{stem}abd"), &format!("{stem}a"), &"z".repeat(Query::MAX_LEN)],
    );
    assert_eq!(record.verdict(&format!("{stem}abd")), Verdict::NeedsBody);
}

#[test]
fn the_size_of_reads_changes_nothing() {
    let text = "<p>Mo\u{308}we \x1b[31mred\x1b[0m 図書 &eacute;t&#233; lan<b>tern</b></p>";
    for format in [Format::Text, Format::Html, Format::Log, Format::Mail] {
        let whole = Record::new(format, text);
        let trickled = index(&whole.description, Trickle(text.as_bytes())).unwrap();
        assert!(whole.index.terms.iter().eq(trickled.terms.iter()));
        let query = Query::parse("\"mowe red 図\"").unwrap();
        let hits = query.hits(&whole.description, &trickled.facts, Trickle(text.as_bytes()));
        assert_eq!(hits.unwrap(), whole.hits("\"mowe red 図\""));
        whole.check(&["\"mowe red 図\""], &[]);
    }
}
