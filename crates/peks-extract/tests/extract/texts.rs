//! Formats that look like plain text, and are not.

use peks_extract::samples::{mail_with, wide};
use peks_text::Unindexed;

use crate::Record;

#[test]
fn rtf_has_its_text_and_no_markup() {
    let rtf = r"{\rtf1\ansi{\fonttbl{\f0 Optima;}{\f1\fcharset204 Pragmatica;}{\f2\fcharset128 Mincho;}}
{\*\generator Quill}{\info{\author Scribe}}\f0 A cr\'eape in the tea{\i pot}\par
hand\-ker
chief {\f1 \'f7\'e0\'e9} {\f2 \'92\'83} \u955?\u-10174?\u-8265?\uc0 \u246 l\par
{\field{\*\fldinst PAGEREF anchor}{\fldrslt shown}}{\pict\bin3 }}}ffd8} mid{\footnote aside}dle}";
    let found = [
        "crêpe",
        "teapot",
        "handkerchief",
        "чай",
        "茶",
        "λ",
        "𠮷",
        "öl",
        "shown",
        "middle",
        "aside",
    ];
    let missed = ["optima", "quill", "scribe", "anchor", "ffd8", "par", "pot"];
    Record::of(rtf).check(&found, &missed).is_marked(&[]);
    Record::of(format!("\u{FEFF}\r\n{rtf}\r\n\0")).check(&found, &missed).is_marked(&[]);
}

#[test]
fn rtf_that_nests_without_end_is_marked() {
    let rtf = r"{\rtf1 start ".to_owned() + &"{".repeat(100_000);
    Record::of(rtf).check(&["start"], &[]).is_marked(&[Unindexed::Damaged]);
}

#[test]
fn a_calendar_is_unfolded_before_it_is_decoded() {
    let calendar = b"BEGIN:VCALENDAR\r\nPRODID:Almanac\r\nBEGIN:VEVENT\r\n\
        SUMMARY;LANGUAGE=de:Fr\xC3\r\n \xBChst\xC3\xBCck im Gewachs\r\n\thaus\r\n\
        ATTENDEE;CN=\"Desk: Second\";ROLE=CHAIR:mailto:desk@example.org\r\n\
        DESCRIPTION:Oats\\, figs\\nTrowels too\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n";
    let found = ["\"frühstück im gewachshaus\"", "second", "desk@example.org", "\"figs trowels\""];
    let missed = ["haus", "ntrowels", "almanac", "vevent", "chair"];
    Record::of(calendar).check(&found, &missed).is_marked(&[]);
    Record::of(mail_with("a", "text/calendar", calendar)).check(&found, &missed).is_marked(&[]);
}

#[test]
fn a_card_is_read_however_it_is_saved() {
    let card = "begin:vcard\nN;CHARSET=ISO-8859-1;QUOTED-PRINTABLE:B=E4cke=\nrei;Nord\n\
        PHOTO;ENCODING=b:Zm9v\n YmFy\nNOTE:closed on Mon\n days\nend:vcard\n";
    let wide = wide(&format!("\u{FEFF}{card}"));
    for bytes in
        [card.into(), card.replace('\n', "\r").into(), card.replace('\n', "\r\n\r\n").into(), wide]
    {
        Record::of(&bytes).check(&["bäckerei", "nord", "mondays"], &["zm9v*"]).is_marked(&[]);
    }
    Record::of(b"BEGIN:VCARD\nFN:B\xE4cker Nord\n").is_marked(&[Unindexed::InvalidEncoding]);
}

#[test]
fn text_under_another_type_is_text() {
    let record = Record::of(mail_with("a.csv", "application/octet-stream", b"spelt;12\n"));
    record.check(&["spelt"], &[]).is_marked(&[]);
    assert!(record.shown().text.ends_with("[a.csv]\nspelt;12\n"));
}
