//! Keys, records and trapdoors through the public interface, for every suite.

use std::io::{Read, Write};
use std::sync::LazyLock;

use peks_record::*;
use rand_chacha::ChaCha20Rng;
use rand_core::SeedableRng;

fn rng(seed: u64) -> ChaCha20Rng {
    ChaCha20Rng::seed_from_u64(seed)
}

fn generate(options: KeyOptions, seed: u64) -> SecretKey {
    SecretKey::generate(options.allow_insecure(true), &mut rng(seed)).unwrap()
}

static KEY: LazyLock<SecretKey> = LazyLock::new(|| generate(Suite::default().into(), 1));

fn seal(key: &SecretKey, month: Option<Month>, body: &[u8], keywords: &[&str]) -> Vec<u8> {
    let public = key.public_key().unwrap();
    let rng = &mut rng(body.len() as u64);
    let public = PublicKey::from_text(public.to_text().as_bytes()).unwrap();
    let mut sealer = public.seal_in(month, RecordId::random(rng), rng, Vec::new()).unwrap();
    sealer.write_all(body).unwrap();
    sealer.finish(b"metadata", keywords, rng).unwrap()
}

fn searchable(record: &[u8]) -> Result<Searchable, Error> {
    RecordReader::new(record)?.finish()
}

fn trapdoor(key: &SecretKey, word: &str, month: Option<Month>) -> Trapdoor {
    let text = key.trapdoor(word.as_bytes(), month, &mut rng(9)).unwrap().to_text();
    Trapdoor::from_text(text.as_bytes()).unwrap()
}

/// Repairs the checksum of an altered record, as an attacker would.
fn with_checksum(mut record: Vec<u8>) -> Vec<u8> {
    let (rest, sum) = record.split_last_chunk_mut().unwrap();
    *sum = crc32fast::hash(rest).to_le_bytes();
    record
}

#[test]
fn every_suite_conforms() {
    for &suite in Suite::all() {
        let generated = generate(suite.into(), 2);
        let key = SecretKey::from_text(generated.to_text().as_bytes(), None).unwrap();
        assert_eq!(key.to_text(), generated.to_text());
        assert_eq!(key.fingerprint(), key.public_key().unwrap().fingerprint());

        let record = seal(&key, None, b"body", &["heron", "egret", "heron"]);
        let parts = searchable(&record).unwrap();
        assert_eq!(parts.keywords.len(), suite.ciphertext_len(2), "{suite}");
        let trapdoors = ["egret", "stork", "heron", ""].map(|word| trapdoor(&key, word, None));
        let matches = Scanner::new(suite, &trapdoors).unwrap().scan(&parts.keywords).unwrap();
        assert_eq!(matches, Matches(0b0101), "{suite}");
        assert!(!trapdoors[0].test(&searchable(&seal(&key, None, b"", &[])).unwrap()).unwrap());

        let mut body = Vec::new();
        let header = key.decrypt(&record[..], &mut body).unwrap();
        assert_eq!((&body[..], header.metadata()), (&b"body"[..], &b"metadata"[..]));
        assert!(header.holds(b"egret") && !header.holds(b"stork"));

        let mut damaged = parts.clone();
        damaged.keywords.pop();
        assert!(matches!(trapdoors[0].test(&damaged), Err(Error::Malformed(_))), "{suite}");
        damaged.keywords = vec![0xff; parts.keywords.len()];
        assert!(matches!(trapdoors[0].test(&damaged), Err(Error::Malformed(_))), "{suite}");
        let bytes = trapdoors[0].to_bytes();
        assert!(Trapdoor::from_bytes(&bytes[..bytes.len() - 1]).is_err(), "{suite}");

        let most = suite.max_keywords();
        assert!(suite.ciphertext_len(most) <= MAX_KEYWORDS_LEN && most >= 100, "{suite}");
    }
}

#[test]
fn weak_suites_need_the_opt_in() {
    for &suite in Suite::all() {
        let info = suite.info();
        assert!(info.security_bits >= 90 || info.insecure.is_some(), "{suite}");
        assert_eq!(Suite::from_number(suite.number()).unwrap().info().name, info.name);
        if info.insecure.is_some() {
            assert!(matches!(SecretKey::generate(suite, &mut rng(0)), Err(Error::Insecure { .. })));
        }
    }
}

#[test]
fn every_cut_and_every_change_is_refused() {
    let record = seal(&KEY, None, b"a short body", &["heron"]);
    for place in (0..record.len()).filter(|place| *place < 70 || place % 23 == 0) {
        let cut = KEY.decrypt(&record[..place], Vec::new());
        assert!(matches!(cut, Err(Error::Truncated)) || place == 0, "cut at {place}");
        let mut altered = record.clone();
        altered[place] ^= 1;
        assert!(searchable(&altered).is_err(), "accident at {place}");
        let forged = with_checksum(altered);
        assert!(forged == record || KEY.decrypt(&forged[..], Vec::new()).is_err(), "{place}");
    }
    let longer = [&record[..], b"x"].concat();
    assert!(matches!(KEY.decrypt(&longer[..], Vec::new()), Err(Error::Altered)));
}

#[test]
fn parts_reassemble_but_do_not_swap() {
    let records = [&b"first"[..], b"the second"].map(|body| seal(&KEY, None, body, &["heron"]));
    let [(first, first_body), (_, second_body)] = records.each_ref().map(|record| {
        let mut reader = RecordReader::new(&record[..]).unwrap();
        let mut body = Vec::new();
        reader.read_to_end(&mut body).unwrap();
        (reader.finish().unwrap(), body)
    });
    let mut again = Vec::new();
    write_record(&first, &first_body[..], &mut again).unwrap();
    assert_eq!(again, records[0]);

    let header = KEY.open(&Envelope::from_bytes(&first.envelope.to_bytes()).unwrap()).unwrap();
    assert_eq!(std::io::read_to_string(header.body(&first_body[..])).unwrap(), "first");
    assert!(std::io::read_to_string(header.body(&second_body[..])).is_err());
}

fn seal_with_text(seed: u64, body: &[u8], text: &[u8]) -> Vec<u8> {
    let public = KEY.public_key().unwrap();
    let rng = &mut rng(seed);
    let heading = Heading { id: RecordId::random(rng), month: None, rules: 7 };
    let mut sealer = public.seal_as(heading, rng, Vec::new()).unwrap();
    sealer.write_all(body).unwrap();
    sealer.finish_with_text(text, b"metadata", ["heron"], rng).unwrap()
}

fn sealed_body(record: &[u8]) -> Vec<u8> {
    let mut body = Vec::new();
    RecordReader::new(record).unwrap().read_to_end(&mut body).unwrap();
    body
}

#[test]
fn a_text_part_opens_without_the_body() {
    let record = seal_with_text(1, b"%PDF", b"a heron");
    let parts = searchable(&record).unwrap();
    assert_eq!(parts.envelope.preamble.rules, 7);
    let header = KEY.decrypt(&record[..], Vec::new()).unwrap();
    assert_eq!(header.text_len(), Some(7));
    assert_eq!(std::io::read_to_string(header.text(&parts.text[..])).unwrap(), "a heron");
    assert!(std::io::read_to_string(header.text(&sealed_body(&record)[..])).is_err());

    let mut stripped = Vec::new();
    let without_text = Searchable { text: Vec::new(), ..parts };
    write_record(&without_text, &sealed_body(&record)[..], &mut stripped).unwrap();
    assert!(KEY.decrypt(&stripped[..], Vec::new()).is_err());
}

#[test]
fn a_header_commits_its_sender_to_one_body_and_one_text() {
    // The same randomness gives the same keys, as a sender who kept them would have.
    let honest = seal_with_text(1, b"pay 10", b"text 1");
    let other = seal_with_text(1, b"pay 99", b"text 2");
    let parts = searchable(&honest).unwrap();
    let other_parts = searchable(&other).unwrap();
    assert_eq!(parts.envelope.preamble, other_parts.envelope.preamble);
    assert_ne!(parts.envelope.digest(), other_parts.envelope.digest());

    let header = KEY.open(&parts.envelope).unwrap();
    assert!(header.body(&sealed_body(&other)[..]).read_exact(&mut [0; 6]).is_err());
    assert!(header.text(&other_parts.text[..]).read_exact(&mut [0; 6]).is_err());
    let other_text = Searchable { text: other_parts.text, ..parts.clone() };
    for (parts, body) in [(parts, sealed_body(&other)), (other_text, sealed_body(&honest))] {
        let mut mixed = Vec::new();
        write_record(&parts, &body[..], &mut mixed).unwrap();
        assert!(matches!(KEY.decrypt(&mixed[..], Vec::new()), Err(Error::Altered)));
    }
}

#[test]
fn equal_bodies_have_equal_hashes() {
    let hash = |seed, body: &[u8]| {
        let header = KEY.decrypt(&seal_with_text(seed, body, b"")[..], Vec::new()).unwrap();
        *header.body_hash().unwrap()
    };
    let long = vec![7; 200_000];
    assert_eq!(hash(1, &long), hash(2, &long));
    assert_ne!(hash(1, &long), hash(1, &long[1..]));
}

#[test]
fn a_note_has_no_keywords_and_no_month_and_cannot_pass_for_a_document() {
    let key = generate(KeyOptions::default(), 4);
    let id = RecordId::from_bytes([1; 16]);
    let note = key.public_key().unwrap().seal_state(id, 0, b"said", &mut rng(1)).unwrap();
    let parts = searchable(&note).unwrap();
    assert_eq!(parts.envelope.preamble.kind, RecordKind::State);
    assert_eq!(parts.envelope.preamble.month, None);
    assert_eq!(parts.keywords, []);
    assert_eq!(key.decrypt(&note[..], Vec::new()).unwrap().metadata(), b"said");

    let mut event = parts.envelope.clone();
    event.preamble.kind = RecordKind::Event;
    assert!(matches!(key.open(&event), Err(Error::Altered)));
    let mut with_keywords = Vec::new();
    let keywords = searchable(&seal(&KEY, None, b"", &["heron"])).unwrap().keywords;
    write_record(&Searchable { keywords, ..parts }, &sealed_body(&note)[..], &mut with_keywords)
        .unwrap();
    assert!(matches!(searchable(&with_keywords), Err(Error::Altered)));
}

#[test]
fn another_key_is_named_as_the_cause() {
    let record = seal(&KEY, None, b"body", &["heron"]);
    let other = generate(Suite::default().into(), 3);
    assert!(matches!(other.decrypt(&record[..], Vec::new()), Err(Error::WrongKey { .. })));
    let tested = trapdoor(&other, "heron", None).test(&searchable(&record).unwrap());
    assert!(matches!(tested, Err(Error::WrongKey { .. })));
    let other = generate("ntru-512".parse::<Suite>().unwrap().into(), 3);
    assert!(matches!(other.decrypt(&record[..], Vec::new()), Err(Error::WrongSuite { .. })));
}

#[test]
fn last_months_trapdoor_matches_nothing_of_this_month() {
    let key = generate(KeyOptions::default(), 4);
    let [last, this] = ["2026-02", "2026-03"].map(|month| month.parse().ok());
    let record = searchable(&seal(&key, this, b"body", &["heron"])).unwrap();
    assert!(trapdoor(&key, "heron", this).test(&record).unwrap());
    assert!(!trapdoor(&key, "heron", last).test(&record).unwrap());
    assert!(matches!(key.trapdoor(b"heron", None, &mut rng(0)), Err(Error::WrongMonth(None))));
}

#[test]
fn a_locked_key_needs_its_passphrase() {
    let text = KEY.to_locked_text("correct horse", &mut rng(5));
    let open = |passphrase| SecretKey::from_text(text.as_bytes(), passphrase);
    assert_eq!(open(Some("correct horse")).unwrap().to_text(), KEY.to_text());
    assert!(matches!(open(Some("wrong horse")), Err(Error::WrongPassphrase)));
    assert!(matches!(open(None), Err(Error::Locked)));
}

#[test]
fn a_signature_names_the_inbox_for_its_message_alone() {
    let identity = KEY.identity();
    let key = identity.verifying_key();
    let signature = identity.sign(Purpose::Proof, b"message");
    assert_eq!(Identity::verify(key, Purpose::Proof, b"message", &signature), Some(KEY.inbox()));
    assert_eq!(Identity::verify(key, Purpose::Proof, b"massage", &signature), None);
    assert_eq!(Identity::verify(key, Purpose::Note, b"message", &signature), None);
    assert_eq!(Identity::verify(&key[1..], Purpose::Proof, b"message", &signature), None);
}

#[test]
fn a_records_size_hides_the_exact_count_of_keywords() {
    let words: Vec<String> = (0..16).map(|i| i.to_string()).collect();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    assert_eq!(seal(&KEY, None, b"", &words[..1]).len(), seal(&KEY, None, b"", &words).len());
}

#[test]
fn the_published_vectors_are_accepted_and_refused() {
    let read = |name: &str| std::fs::read(format!("tests/vectors/{name}")).unwrap();
    let key = SecretKey::from_text(&read("owner.key"), None).unwrap();
    let table = String::from_utf8(read("README.md")).unwrap();
    let rows: Vec<Vec<_>> = (table.lines().filter(|line| line.starts_with("| `")))
        .map(|line| line.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect())
        .collect();
    assert_eq!(rows.len() + 2, std::fs::read_dir("tests/vectors").unwrap().count());
    for row in rows {
        let name = row[1];
        let record = read(row[1]);
        let mut body = Vec::new();
        match (key.decrypt(&record[..], &mut body), row[2].parse()) {
            (Ok(header), Ok(len)) => {
                assert!(body.into_iter().eq("heron".bytes().cycle().take(len)), "{name}");
                assert!(header.holds(b"wheron"), "{name}");
                assert!(
                    trapdoor(&key, "wheron", None).test(&searchable(&record).unwrap()).unwrap()
                );
            }
            // Its version byte, 2, has since been given a meaning, which its other bytes lack.
            (outcome, _) if name == "version.record" => {
                assert!(matches!(outcome, Err(Error::Altered)));
                let mut later = record.clone();
                later[8] = Preamble::VERSION + 1;
                assert!(matches!(key.decrypt(&later[..], Vec::new()), Err(Error::Version(3))));
            }
            (outcome, _) => {
                assert!(
                    format!("{:?}", outcome.err()).starts_with(&format!("Some({}", row[2])),
                    "{name}"
                );
            }
        }
    }
}

#[test]
fn a_batch_shares_its_encapsulation_and_no_key() {
    let public = KEY.public_key().unwrap();
    let rng = &mut rng(1);
    let batch = Batch::new(&public, rng);
    let [first, second] = [(); 2].map(|()| RecordId::random(rng));
    let records = [first, second, first].map(|id| {
        let mut sealer = batch.seal_as(Heading { id, month: None, rules: 1 }, rng, vec![]).unwrap();
        sealer.write_all(b"the same body").unwrap();
        sealer.finish(b"", ["heron"], rng).unwrap()
    });
    for record in &records {
        let mut body = Vec::new();
        assert!(KEY.decrypt(&record[..], &mut body).unwrap().holds(b"heron"));
        assert_eq!(body, b"the same body");
    }
    // Equal keys would seal equal bodies alike.
    let [a, b, c] = records.each_ref().map(|record| sealed_body(record));
    assert!(a != b && a != c && b != c);
    let [a, b, c] = records.each_ref().map(|record| &record[60..][..1120]);
    assert!(a == b && a != c);
}
