//! The published vectors of version 2 are accepted and refused as their table says.

use std::fs;

use peks_record::{Error, RecordReader, SecretKey, Trapdoor};
use peks_seal::SignedNote;

const FOLDER: &str = "tests/frozen/v2";

fn read(name: &str) -> Vec<u8> {
    fs::read(format!("{FOLDER}/{name}")).unwrap()
}

/// What a reader makes of a record, in the words of the table.
fn result(key: &SecretKey, record: &[u8]) -> Result<String, Error> {
    let mut body = Vec::new();
    key.decrypt(record, &mut body)?;
    let parts = RecordReader::new(record)?.finish()?;
    if parts.envelope.preamble.kind.is_note() {
        assert!(SignedNote::open(key, &parts.envelope)?.is_by_owner());
        return Ok("note".into());
    }

    let (metadata, header) = peks_seal::open(key, &parts.envelope)?;
    assert_eq!(metadata.draft.description.source, "Desk");
    assert!(header.holds(b"wheron") && header.holds(b"odesk") && !header.holds(b"oDesk"));
    let test = |name| Trapdoor::from_text(&read(name))?.test(&parts);
    assert_eq!([test("heron.trapdoor")?, test("other-month.trapdoor")?], [true, false]);
    assert!(body.iter().copied().eq("heron".bytes().cycle().take(body.len())));
    Ok(body.len().to_string())
}

#[test]
fn each_vector_gives_its_result() {
    let key = SecretKey::from_text(&read("owner.key"), None).unwrap();
    let table = String::from_utf8(read("README.md")).unwrap();
    let mut expected = Vec::new();
    let mut found = Vec::new();
    for row in table.lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<_> = row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
        let name = cells[1];
        let result = result(&key, &read(name)).unwrap_or_else(|error| format!("{error:?}"));
        expected.push((name, cells[2].to_owned()));
        found.push((name, result.chars().take_while(char::is_ascii_alphanumeric).collect()));
    }
    assert_eq!(found, expected);

    let names = fs::read_dir(FOLDER).unwrap().map(|file| file.unwrap().path());
    let records = names.filter(|name| name.extension().is_some_and(|ending| ending == "record"));
    assert_eq!(records.count(), expected.len());
}
