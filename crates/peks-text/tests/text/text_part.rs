//! The text part's bytes and limits. [`Record::hits`] compares its hits with the body's.

use std::io::{self, ErrorKind};

use peks_text::{Format, Hit, MAX_TEXT_LEN, Query};

use crate::{Record, Trickle};

const MAIL: &str = "Subject: Hi\n\nA heron";
const TEXT: &[u8] = b"\x01\
    \x01\x01\0\0\0\x01\x02\x02\0\0\0Hi\
    \x80\x0d\0\0\0\x00\x01\x01\0\0\0\x05\x02\0\0\0Hi\
    \x80\x12\0\0\0\x03\x0d\0\0\0Subject: Hi\n\n\
    \x01\x01\0\0\0\x00\x02\x07\0\0\0A heron\
    \x80\x1a\0\0\0\x01\x0a\0\0\0text/plain\x00\x07\0\0\0\0\0\0\0\x01\x00\
    \x00\0\0\0\0";

fn hits(text: impl io::Read) -> io::Result<Vec<Hit>> {
    let record = Record::new(Format::Mail, MAIL);
    Query::parse("heron").unwrap().hits_in_text(&record.description, &record.index.facts, text)
}

fn entry(kind: u8, content: &[u8]) -> Vec<u8> {
    [&[kind][..], &(content.len() as u32).to_le_bytes(), content].concat()
}

/// [`TEXT`] with `entries` before its own.
fn beginning_with(entries: &[u8]) -> Vec<u8> {
    [&TEXT[..1], entries, &TEXT[1..]].concat()
}

#[test]
fn the_bytes_are_as_documented() {
    assert_eq!(Record::new(Format::Mail, MAIL).text_part.unwrap(), TEXT);
    assert_eq!(hits(Trickle(TEXT)).unwrap()[0].text, "A heron");
}

#[test]
fn only_a_mail_whose_text_is_searched_has_one() {
    for format in [Format::Text, Format::Html, Format::Log, Format::Binary] {
        assert_eq!(Record::new(format, MAIL).text_part, None);
    }
    let mut description = Record::new(Format::Mail, MAIL).description;
    description.keywords_only = true;
    let hidden = Record::described(description, MAIL);
    assert_eq!(hidden.text_part, None);

    for record in [hidden, Record::new(Format::Log, MAIL)] {
        let query = Query::parse("heron").unwrap();
        let error = query.hits_in_text(&record.description, &record.index.facts, TEXT).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidData);
    }
}

#[test]
fn a_mail_with_too_much_text_has_none_and_is_still_indexed() {
    let record = Record::new(Format::Mail, format!("To: a\n\n{}heron", " ".repeat(MAX_TEXT_LEN)));
    assert!(record.text_part.is_none());
    assert_eq!(record.verdict("heron"), peks_text::Verdict::Yes);
}

#[test]
fn malformed_text_is_invalid_data() {
    let mut texts: Vec<_> = (0..TEXT.len()).map(|len| TEXT[..len].to_vec()).collect();
    texts.extend([
        [TEXT, b"\0"].concat(),
        [b"\0", &TEXT[1..]].concat(),
        beginning_with(&entry(0, b"x")),
        beginning_with(&entry(1, b"")),
        beginning_with(&entry(2, b"no passage")),
        beginning_with(&[entry(1, &[0]), entry(2, b"\xC3")].concat()),
        beginning_with(b"\x02\xFF\xFF\xFF\xFF"),
        // Each passes one limit: of an entry, of the whole, and of the number of entries.
        beginning_with(&entry(0x80, &vec![0; (4 << 20) + 1])),
        beginning_with(&entry(0x80, &vec![0; 4 << 20]).repeat(12)),
        beginning_with(&entry(0x80, b"").repeat(1 << 20)),
    ]);
    for (number, text) in texts.iter().enumerate() {
        assert_eq!(hits(&text[..]).unwrap_err().kind(), ErrorKind::InvalidData, "{number}");
    }
}

#[test]
fn what_is_newer_is_skipped_if_optional_and_else_unsupported() {
    assert_eq!(hits(&beginning_with(&entry(0x80, b"\xFF"))[..]).unwrap(), hits(TEXT).unwrap());
    for text in [vec![2], beginning_with(&entry(3, b"")), beginning_with(&entry(1, &[7]))] {
        let error = hits(&text[..]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.to_string().ends_with("upgrade peks"));
    }
}
