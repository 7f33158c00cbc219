use peks_extract::samples::{page, pdf};
use peks_text::Unindexed;

use crate::{Record, saved};

fn drawn(operators: &str) -> Record {
    Record::of(pdf(&[&format!("BT /F 10 Tf 50 800 Td {operators} ET")], &[]))
}

#[test]
fn gaps_make_words_and_kerning_does_not() {
    drawn("[(W) 80 (ater) -280 (mi) -20 (ll)] TJ 100 0 Td (race) Tj")
        .check(&["\"water mill race\""], &["ater", "watermill"])
        .is_marked(&[]);
    drawn("1.5 Tc (SPACED OUT) Tj").check(&["\"spaced out\""], &["s"]);
}

#[test]
fn ligatures_are_their_letters() {
    drawn(r"(a \256ne \257ock) Tj").check(&["\"fine flock\""], &["ne"]);
    drawn("(sta) Tj /Span << /ActualText (ff) >> BDC (#) Tj EMC (ing) Tj")
        .check(&["staffing"], &[]);
}

#[test]
fn a_word_that_is_broken_at_a_lines_end_is_whole() {
    let lines = ["the inden-", "ture of a well-", "known Anglo-", "Saxon, pages 3-", "7"];
    let record = Record::of(pdf(&[&page(&lines)], &[]));
    record.check(&["\"the indenture of\"", "well-known", "saxon", "7"], &["anglosaxon", "37"]);
    assert!(record.shown().text.starts_with("the indenture of"));
}

#[test]
fn an_accent_that_is_drawn_apart_joins_its_letter() {
    drawn(r"[(r) -100 (\302) 440 (esum) -100 (\302) 440 (e)] TJ").check(&["resume"], &["r"]);
}

#[test]
fn raised_letters_are_read_apart_and_joined() {
    let record = drawn("4 Ts (1) Tj 0 Ts (Tenant on the 21) Tj /F 7 Tf 4 Ts (st) Tj");
    record.check(&["tenant", "21", "21st"], &["the21"]);
    assert_eq!(record.shown().text, "1 Tenant on the 21 st\n");
}

#[test]
fn text_that_is_drawn_twice_is_read_once() {
    drawn("2 Tr (out) Tj (lined words) Tj").check(&["\"outlined words\""], &["out"]);
}

#[test]
fn a_scan_is_marked_unless_it_has_been_recognised() {
    let picture =
        ("/Subtype /Image /Width 2 /Height 1 /BitsPerComponent 8 /ColorSpace /DeviceGray", "ab");
    let scan = |text: &str| {
        Record::of(pdf(
            &[&format!("q 595 0 0 842 0 0 cm /X0 Do Q 3 Tr {}", page(&[text]))],
            &[picture],
        ))
    };
    scan("").is_marked(&[Unindexed::Scan]);
    scan("EXHIBIT 7").check(&["exhibit"], &[]).is_marked(&[Unindexed::Scan]);
    scan(&"recognised text ".repeat(9)).check(&["recognised"], &[]).is_marked(&[]);
    Record::of(pdf(&[""], &[])).is_marked(&[]);
}

#[test]
fn locked_and_damaged_files_are_marked() {
    Record::of(saved("locked.pdf"))
        .check(&["sample"], &["orchard"])
        .is_marked(&[Unindexed::Locked]);
    Record::of("%PDF-1.7\nnothing more").is_marked(&[Unindexed::Damaged]);
}

#[test]
fn comments_and_embedded_files_are_read() {
    let file = "/FS << /F (rider.txt) /EF << /F 4 0 R >> >>";
    let annotations = format!("/Annots [<< /Contents (Ask the surveyor) {file} >>] /MediaBox");
    let plain = String::from_utf8(pdf(&[&page(&["Deed"])], &[("", "No goats.")])).unwrap();
    // The table of offsets is then wrong, as in many a real file.
    let record = Record::of(plain.replace("/MediaBox", &annotations));
    record.check(&["deed", "surveyor", "name:rider"], &[]);
    assert_eq!(record.hit("goats").unwrap().attachment.unwrap(), "rider.txt");
}
