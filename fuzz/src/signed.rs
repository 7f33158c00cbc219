use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use peks::DeviceKey;
use peks_file::armor;
use peks_record::{Identity, Purpose};
use peks_seal::{Metadata, SignedNote};
use peks_text::log;
use prost::Message;
use tempfile::TempDir;

use crate::edited;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../services/cli/tests/frozen/v2");
/// The one log in the sample of a proof.
const LOG: &str = "verified/gate/gate.log";

/// A byte that chooses a parser, and its input: notes, metadata with its clock and signature, a proof,
/// and a device's file.
pub fn signed(input: &[u8]) {
    let Some((&parser, input)) = input.split_first() else { return };
    match parser % 8 {
        0 => proof(input),
        1 => device_key(input),
        2..5 => note(input),
        _ => metadata(input),
    }
}

/// Anyone can sign a note, so this one has a right signature.
fn note(message: &[u8]) {
    #[derive(Message)]
    struct Signed {
        #[prost(bytes, tag = "1")]
        message: Vec<u8>,
        #[prost(bytes, tag = "2")]
        verifying_key: Vec<u8>,
        #[prost(bytes, tag = "3")]
        signature: Vec<u8>,
    }
    static WRITER: LazyLock<Identity> = LazyLock::new(|| Identity::new(&[7; 32]));

    let signed = Signed {
        message: message.to_vec(),
        verifying_key: WRITER.verifying_key().to_vec(),
        signature: WRITER.sign(Purpose::Note, message),
    };
    if let Ok(read) = SignedNote::from_bytes(&[&[2], &signed.encode_to_vec()[..]].concat()) {
        let again = read.note().clone().sign(&WRITER).to_bytes();
        assert_eq!(SignedNote::from_bytes(&again).unwrap().note(), read.note());
    }
}

/// Whatever clock a sender claims, the owner reads lines by it.
fn metadata(bytes: &[u8]) {
    let Ok(metadata) = Metadata::from_bytes(bytes) else { return };
    assert_eq!(Metadata::from_bytes(&metadata.to_bytes()).unwrap(), metadata);
    let lines = b"first\nMar  3 12:00:00 second\n2026-10-25 02:30:00 third\n03/04/2026 fourth\n";
    log::times(&metadata.draft.description, lines);
}

fn proof(edit: &[u8]) {
    static VALID: LazyLock<Vec<u8>> = LazyLock::new(|| sample("proof/proof.peks"));
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
        let folder = TempDir::new().unwrap();
        let log = folder.path().join(LOG);
        fs::create_dir_all(log.parent().unwrap()).unwrap();
        fs::write(log, sample(&format!("proof/{LOG}"))).unwrap();
        folder
    });
    let bytes = edited(&VALID, edit);
    fs::write(FOLDER.path().join("proof.peks"), &bytes).unwrap();
    let outcome = peks::verify_proof(FOLDER.path());
    assert!(bytes != *VALID || outcome.unwrap().1.faults().next().is_none());
}

fn device_key(edit: &[u8]) {
    static VALID: LazyLock<armor::Block> =
        LazyLock::new(|| armor::decode(&sample("gate.key")).unwrap());
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
    let path = FOLDER.path().join("gate.key");
    fs::write(&path, armor::encode(&VALID.kind, "", &edited(&VALID.data, edit))).unwrap();
    drop(DeviceKey::read(&path));
}

fn sample(name: &str) -> Vec<u8> {
    fs::read(Path::new(SAMPLES).join(name)).unwrap()
}
