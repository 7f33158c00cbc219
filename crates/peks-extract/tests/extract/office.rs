use peks_extract::samples::{mail_with, zip};
use peks_text::{Format, Unindexed};

use crate::{Record, saved};

/// Checks a file by itself, and attached under a type that says nothing and one that misleads.
#[track_caller]
fn check_saved(name: &str, found: &[&str], missed: &[&str]) {
    let bytes = saved(name);
    let record = Record::of(&bytes);
    record.check(found, missed).is_marked(&[]);
    assert_eq!(record.description.format, Format::Document);
    for media_type in ["application/octet-stream", "text/plain"] {
        let mail = Record::of(mail_with("copy", media_type, &bytes));
        mail.check(found, missed).is_marked(&[]);
        assert_eq!(mail.hit(found[0]).unwrap().attachment.unwrap(), "copy");
    }
}

#[test]
fn a_text_has_its_tables_headers_and_notes() {
    let found = [
        "\"the orchard and its beehives\"",
        "\"quince medlar\"",
        "letterhead",
        "\"see the old survey\"",
        "façade",
        "аренда",
        "契約",
    ];
    for ending in ["doc", "docx", "odt", "pdf", "rtf"] {
        check_saved(&format!("lease.{ending}"), &found, &["hives", "quincemedlar", "liberation"]);
    }
}

#[test]
fn text_from_right_to_left_is_in_the_order_of_reading() {
    for ending in ["docx", "pdf", "rtf"] {
        check_saved(&format!("lease.{ending}"), &["\"חוזה שכירות\"", "\"عقد الإيجار\""], &["הזוח"]);
    }
}

#[test]
fn a_workbook_has_every_sheet_and_its_numbers() {
    for ending in ["ods", "xls", "xlsx"] {
        check_saved(
            &format!("stock.{ending}"),
            &["\"rye flour\"", "4711", "sorghum"],
            &["flour4711"],
        );
    }
}

#[test]
fn slides_have_their_notes() {
    for ending in ["odp", "pptx"] {
        check_saved(&format!("talk.{ending}"), &["\"tidal mills\"", "sluice"], &[]);
    }
}

#[test]
fn a_book_has_its_chapters_and_no_markup() {
    let book = zip(&[
        ("mimetype", b"application/epub+zip"),
        ("META-INF/container.xml", b"<container>plumbing</container>"),
        (
            "one.xhtml",
            b"<html><style>p { margin: 0 }</style><p>Call me <i>Hen</i>rietta.</p></html>",
        ),
        ("cover.png", b"\x89PNG\0\0"),
    ]);
    Record::of(book).check(&["\"me henrietta\""], &["margin", "plumbing"]).is_marked(&[]);
}

#[test]
fn locked_and_damaged_documents_are_marked() {
    let manifest = b"<m:manifest><m:encryption-data/></m:manifest>";
    let kind = b"application/vnd.oasis.opendocument.text";
    Record::of(zip(&[("mimetype", kind), ("META-INF/manifest.xml", manifest)]))
        .is_marked(&[Unindexed::Locked]);
    for name in ["lease.docx", "lease.odt", "lease.doc", "stock.xls", "lease.rtf"] {
        let bytes = saved(name);
        Record::of(&bytes[..bytes.len() / 2]).is_marked(&[Unindexed::Damaged]);
    }
}
