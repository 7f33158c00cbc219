//! An application that brings its own keywords, and keeps records in its own table.
//!
//! It needs only the crate `peks-record`. A clinic's devices seal readings, the database tests them
//! with a trapdoor and no key, and the doctor confirms and opens the matches.

use std::error::Error;
use std::io::Write;

use peks_record::{PublicKey, RecordId, RecordReader, SecretKey, Suite, Trapdoor, os_rng};
use rusqlite::Connection;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let database = Connection::open_in_memory()?;
    database.execute("CREATE TABLE readings (record BLOB NOT NULL)", [])?;
    let key = SecretKey::generate(Suite::default(), &mut os_rng())?;

    let public = key.public_key()?;
    insert(&database, &public, "pulse 61", &["patient:17", "ward:north"])?;
    insert(&database, &public, "pulse 142", &["patient:23", "ward:north", "alarm"])?;
    insert(&database, &public, "pulse 88", &["patient:23", "ward:south"])?;

    let keyword = b"patient:23";
    let trapdoor = key.trapdoor(keyword, None, &mut os_rng())?;
    let mut readings = Vec::new();
    for record in matches(&database, &trapdoor)? {
        let mut reading = Vec::new();
        let header = key.decrypt(&record[..], &mut reading)?;
        // A sender can forge a record that matches every trapdoor, so the header has the last word.
        if header.holds(keyword) {
            readings.push(String::from_utf8(reading)?);
        }
    }
    println!("{readings:?}");
    assert_eq!(readings, ["pulse 142", "pulse 88"]);
    Ok(())
}

/// What a device does. A keyword is any string of bytes, and matches only itself.
fn insert(database: &Connection, key: &PublicKey, reading: &str, keywords: &[&str]) -> Result<()> {
    let rng = &mut os_rng();
    let mut sealer = key.seal(RecordId::random(rng), rng, Vec::new())?;
    sealer.write_all(reading.as_bytes())?;
    let record = sealer.finish(b"", keywords, rng)?;
    database.execute("INSERT INTO readings VALUES (?)", [record])?;
    Ok(())
}

/// What the database does. It learns which rows match, and neither the keyword nor a reading.
fn matches(database: &Connection, trapdoor: &Trapdoor) -> Result<Vec<Vec<u8>>> {
    let mut rows = database.prepare("SELECT record FROM readings ORDER BY rowid")?;
    let mut matches = Vec::new();
    for record in rows.query_map([], |row| row.get(0))? {
        let record: Vec<u8> = record?;
        if trapdoor.test(&RecordReader::new(&record[..])?.finish()?)? {
            matches.push(record);
        }
    }
    Ok(matches)
}
