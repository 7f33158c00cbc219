use std::io::{self, Write};
use std::sync::LazyLock;

use peks_file::{armor, stream};
use peks_proto::{Pin, ServerName, changes::ChangeJoiner, pieces::PageJoiner, proof, v1};
use peks_record::{
    Envelope, InboxId, KeyOptions, Month, PublicKey, RecordId, RecordReader, SecretKey, Suite,
    Trapdoor,
};
use peks_store::Search;
use prost::Message;

use crate::{edited, rng};

/// Valid values of one suite.
struct Valid {
    key: SecretKey,
    trapdoor: Trapdoor,
    public: Vec<u8>,
    secret: Vec<u8>,
    record: Vec<u8>,
}

static VALID: LazyLock<Vec<Valid>> = LazyLock::new(|| {
    let valid = |&suite: &Suite| {
        let rng = &mut rng();
        let key = SecretKey::generate(KeyOptions::from(suite).allow_insecure(true), rng).unwrap();
        let public = key.public_key().unwrap();
        let mut sealer = public.seal(RecordId::random(rng), rng, Vec::new()).unwrap();
        sealer.write_all(b"body").unwrap();
        let data = |text: &str| armor::decode(text.as_bytes()).unwrap().data.to_vec();
        Valid {
            record: sealer.finish_with_text(b"text", b"", ["heron"], rng).unwrap(),
            trapdoor: key.trapdoor(b"heron", None, rng).unwrap(),
            public: data(&public.to_text()),
            secret: data(&key.to_text()),
            key,
        }
    };
    Suite::all().iter().map(valid).collect()
});

/// A byte that chooses a parser, one for a suite, and its input: text blocks, keys, trapdoors,
/// records, sealed streams, and the protocol's messages and names.
pub fn binary(input: &[u8]) {
    let Some((&[parser, suite], input)) = input.split_first_chunk() else { return };
    let valid = &VALID[usize::from(suite) % VALID.len()];
    let block = |kind, valid| armor::encode(kind, "", &edited(valid, input));
    let text = String::from_utf8_lossy(input);
    match parser % 10 {
        0 => drop(armor::decode(input)),
        1 => drop(PublicKey::from_text(block("PEKS PUBLIC KEY", &valid.public).as_bytes())),
        2 => {
            // The scheme's part of a key is decoded for its first trapdoor.
            let key =
                SecretKey::from_text(block("PEKS SECRET KEY", &valid.secret).as_bytes(), None);
            let month = |key: &SecretKey| key.is_monthly().then(peks_record::Month::now);
            drop(key.and_then(|key| key.trapdoor(b"", month(&key), &mut peks_record::os_rng())));
        }
        3 => {
            let bytes = edited(&valid.trapdoor.to_bytes(), input);
            if let Ok(trapdoor) = Trapdoor::from_bytes(&bytes) {
                assert!(*trapdoor.to_bytes() == bytes, "a trapdoor has one encoding");
                drop(
                    trapdoor.test(&RecordReader::new(&valid.record[..]).unwrap().finish().unwrap()),
                );
            }
        }
        4 => record(valid, input),
        5 => drop(io::copy(&mut stream::Opener::new(&[0; 32], input), &mut io::sink())),
        6 => drop(
            v1::GetChangesResponse::decode(input)
                .map(|response| ChangeJoiner::default().push(response)),
        ),
        7 => drop(v1::SearchRequest::decode(input).map(Search::try_from)),
        8 => drop(
            v1::SearchResponse::decode(input).map(|response| PageJoiner::default().push(response)),
        ),
        _ => {
            let name = ServerName::parse(&text, 443);
            assert!(
                name.iter()
                    .all(|name| ServerName::parse(&name.to_string(), 1).as_ref() == Ok(name))
            );
            let names = [ServerName::parse("a", 1).unwrap()];
            assert!(proof::verify(input, &names, jiff::Timestamp::UNIX_EPOCH).is_err());
            drop((text.parse::<Pin>(), text.parse::<Month>(), text.parse::<InboxId>()));
        }
    }
}

/// A changed record has a right checksum, as a hostile sender's would, and never opens.
fn record(valid: &Valid, edit: &[u8]) {
    let mut record = edited(&valid.record[..valid.record.len() - 4], edit);
    record.extend(crc32fast::hash(&record).to_le_bytes());
    if let Ok(searchable) = RecordReader::new(&record[..]).and_then(RecordReader::finish) {
        assert_eq!(
            Envelope::from_bytes(&searchable.envelope.to_bytes()).unwrap(),
            searchable.envelope
        );
        drop(valid.trapdoor.test(&searchable));
    }
    assert_eq!(valid.key.decrypt(&record[..], io::sink()).is_ok(), record == valid.record);
}
