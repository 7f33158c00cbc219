use peks_text::{Format, index};

use crate::{Record, Trickle};

#[track_caller]
fn check_line(line: &str, found: &[&str], missed: &[&str]) {
    Record::new(Format::Log, line).check(found, missed);
}

#[test]
fn json_is_read_as_its_writer_meant() {
    let line = r#"{"m":"kiln\nCooling \u0022M\u00fchle\u0022 \ud842\udfb7","a":["x","\tgrate"]}"#;
    for format in [Format::Log, Format::Text] {
        let found = ["\"kiln cooling mühle\"", "𠮷", "grate"];
        Record::new(format, line).check(&found, &["ncooling", "u00fchle", "tgrate"]);
    }
    check_line(r#"Mar  3 12:00:00 host app: {"m" : "cut\nshort"#, &["short"], &["nshort"]);
    check_line(r#"{"m":"half \ud842 pair\nwhole"}"#, &["pair", "whole"], &[]);
}

#[test]
fn json_within_json_is_read_twice_and_nothing_else_is() {
    let docker = r#"{"log":"{\"m\":\"a\\nburner\",\"p\":\"C:\\\\new\"}\n","stream":"stdout"}"#;
    check_line(docker, &["burner", "new", "stdout"], &["nburner", "ew"]);
    check_line(r#"{"path":"C:\\new\\table","m":"a\nb"}"#, &["new", "table"], &["ew", "able"]);
}

#[test]
fn a_backslash_outside_json_is_no_escape() {
    for line in [
        r"C:\new\table",
        r#"path="C:\new\table""#,
        r#""x","C:\new\table""#,
        r#"["C:\new\table\x"]"#,
    ] {
        check_line(line, &["new", "table", r"C:\new"], &["ew", "able"]);
    }
}

#[test]
fn rsyslog_has_its_controls_and_numbers_stay() {
    let line = "gate: latch#011stuck #012#011Retrying#015 #033[31mred#033[0m sum#01142";
    check_line(line, &["\"latch stuck retrying red sum 42\""], &["011stuck", "31mred"]);
    check_line("ticket #012 and order #01234 (#033)", &["012", "01234", "033"], &["34"]);
    Record::new(Format::Text, "part#012b").check(&["012b"], &["b"]);
}

#[test]
fn urls_are_decoded_and_other_percent_signs_stay() {
    let line = "GET /autumn%20prices/%D1%81%D1%8B%D1%80?to=a%252Fvault&x=%E9t 20%de /%02d";
    for format in [Format::Log, Format::Text, Format::Html, Format::Mail] {
        let found = ["\"autumn prices сыр\"", "vault", "e9t", "de", "02d"];
        Record::new(format, format!("\n{line}")).check(&found, &["20prices", "d1", "2fvault"]);
    }
    check_line("up 5%20 times", &["20"], &[]);
}

#[test]
fn a_piece_of_a_line_finds_that_line_by_either_rules() {
    let line = r#"{"u":"/autumn%20prices","m":"M\u00fchle"} latch#011stuck"#;
    for record in [Record::new(Format::Log, line), Record::by_first_rules(Format::Log, line)] {
        record
            .check(&["autumn%20prices", r"M\u00fchle", "latch#011stuck"], &["NOT autumn%20prices"]);
    }
    Record::by_first_rules(Format::Log, line).check(&["20prices"], &["prices", "stuck"]);
}

#[test]
fn a_line_is_shown_as_written_with_the_match_marked() {
    let line = r#"{"m":"a\n\u00d6l\tb","u":"/%C3%B6l%20x"}"#;
    let hit = Record::new(Format::Log, line).hits("öl").remove(0);
    assert_eq!(hit.text, line);
    assert_eq!(
        Vec::from_iter(hit.highlights.into_iter().map(|r| &line[r])),
        [r"\u00d6l", "%C3%B6l"]
    );
}

#[test]
fn a_very_long_line_has_the_same_words_in_any_pieces() {
    let text: String = (0..9000).map(|n| format!(r#"{{"k":"a\nw{n}"}},"#)).collect();
    let record = Record::new(Format::Text, &text);
    record.check(&["w0", "w8999"], &["nw*"]);
    let trickled = index(&record.description, Trickle(text.as_bytes())).unwrap();
    assert!(record.index.terms.iter().eq(trickled.terms.iter()));
}
