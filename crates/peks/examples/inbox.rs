//! Makes an inbox, puts a note into it, and finds it again.

use peks::{KeyOptions, Owner, Place, SecretKey, Sender, os_rng};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let place = Place::folder(folder.path()); // or Place::server("https://…")
    // The default key is monthly: a trapdoor is useless on what is sealed in later months.
    let key = SecretKey::generate(KeyOptions::default(), &mut os_rng())?;

    let sender = Sender::new(&place, key.public_key()?)?;
    sender.put("note.txt", &b"The invoice is overdue."[..])?;

    let found = Owner::new(&place, key)?.search("invoice AND overdue")?;
    assert_eq!(found.hits[0].text, "The invoice is overdue.");
    Ok(())
}
