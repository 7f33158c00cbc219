//! Metadata and notes come back as they were written, and nothing else passes for them.

use std::sync::LazyLock;

use jiff::Timestamp;
use peks_record::rand_core::{Rng, SeedableRng};
use peks_record::{Envelope, Error, InboxId, RecordId, RecordReader, SecretKey, Suite};
use peks_seal::*;
use peks_text::{Date, Description, Facts, Flag, Format, MailFacts, Placement, Tag, Unindexed};
use rand_chacha::ChaCha20Rng;

static KEY: LazyLock<SecretKey> =
    LazyLock::new(|| SecretKey::generate(Suite::default(), &mut rng(1)).unwrap());

fn rng(seed: u64) -> ChaCha20Rng {
    ChaCha20Rng::seed_from_u64(seed)
}

fn envelope(record: &[u8]) -> Envelope {
    RecordReader::new(record).unwrap().finish().unwrap().envelope
}

/// Metadata in which each optional field is set in about half of all cases.
fn random_metadata(rng: &mut ChaCha20Rng) -> Metadata {
    let choices = rng.next_u32();
    let has = |field: u32| choices >> field & 1 == 1;
    let dates = [Date::MIN, Date::new(1969, 12, 31, 23, 59, 59).unwrap(), Date::MAX];
    let mut date = || dates[rng.next_u32() as usize % dates.len()];

    let format = if has(0) { Format::Text } else { Format::Log };
    let mut description = Description::new(format, "naïve\n.txt", date());
    description.encoding = if has(1) { "utf-16le" } else { "utf-8" }.parse().unwrap();
    description.source = "pi".repeat(has(2).into());
    description.labels = vec![String::new(); has(3).into()];
    description.keywords = vec!["tax".into(); has(4).into()];
    description.keywords_only = has(5);
    description.continues_line = has(6);

    let mut facts = Facts::new(date());
    facts.last = date();
    facts.offset = has(7).then_some(if has(8) { 0 } else { -34_200 });
    facts.from = has(9).then(String::new);
    facts.subject = has(10).then(|| "Invoice".into());
    facts.attachments = has(11).into();
    facts.unindexed = vec![Unindexed::NotText; has(12).into()];

    let mut draft = Draft::anonymous(Mark::random(rng), description);
    let root = Mark::random(rng);
    let link = Link { root, after: Mark::random(rng), offset: 1 << 40, line: 9, fragment: has(13) };
    draft.link = has(14).then_some(link);
    draft.sender = has(15).then(|| InboxId::from_bytes([3; 32]).into());
    draft.history.first_arrival = has(16).then_some(Timestamp::UNIX_EPOCH);
    draft.history.inboxes = vec![InboxId::from_bytes([4; 32]); has(17).into()];
    draft.history.after_expiry = has(18);
    draft.is_revived = has(19);
    draft.description.offset = has(20).then_some(3600);
    let flags = [Flag::Seen, Flag::Tag(Tag::new("to do").unwrap())].into();
    draft.description.placements =
        vec![Placement { folder: "Clients/Mühle".into(), flags }; has(21).into()];
    draft.description.folder_labels = has(22).into();
    facts.mail = has(23).then(|| {
        let mut mail = MailFacts::default();
        mail.cc = "ann@example.org".into();
        mail.message_id = has(24).then(|| "2@example.org".into());
        mail.references = vec!["1@example.org".into(); has(25).into()];
        mail.has_attachment = has(26);
        mail.into()
    });
    let is_mail = has(27) && draft.link.is_none();
    if is_mail {
        draft.description.format = Format::Mail;
    }
    let fingerprint = is_mail.then_some(Fingerprint { id: ContentId(u128::MAX - 1), crlf_len: 7 });
    Metadata { draft, facts, fingerprint }
}

#[test]
fn metadata_comes_back_whole() {
    let rng = &mut rng(2);
    for _ in 0..500 {
        let metadata = random_metadata(rng);
        assert_eq!(Metadata::from_bytes(&metadata.to_bytes()).unwrap(), metadata);
    }
}

#[test]
fn changed_metadata_is_refused_or_reads_as_something_that_can_be_written() {
    let rng = &mut rng(3);
    for _ in 0..5000 {
        let mut bytes = random_metadata(rng).to_bytes();
        let position = rng.next_u32() as usize % bytes.len();
        bytes[position] = rng.next_u32() as u8;
        if let Ok(metadata) = Metadata::from_bytes(&bytes) {
            assert_eq!(Metadata::from_bytes(&metadata.to_bytes()).unwrap(), metadata);
        }
    }
}

#[test]
fn what_a_later_release_adds_is_told_from_damage() {
    let bytes = random_metadata(&mut rng(4)).to_bytes();
    let with = |fields: &[u8]| Metadata::from_bytes(&[&bytes, fields].concat());
    // Field 1 lists the required fields, and field 3 is the format.
    assert!(with(&[1 << 3, 22]).is_ok());
    assert!(with(&[1 << 3, 99]).unwrap_err().needs_upgrade());
    assert!(with(&[3 << 3, 99]).unwrap_err().needs_upgrade());
    assert!(Metadata::from_bytes(&[3]).unwrap_err().needs_upgrade());
    assert!(matches!(with(&[3 << 3]), Err(Error::Altered)));
    assert!(matches!(Metadata::from_bytes(&[]), Err(Error::Altered)));
}

#[test]
fn a_date_keeps_the_offset_that_was_written() {
    let rng = &mut rng(5);
    let mail = b"Date: Tue, 3 Mar 2026 23:30:00 -0930\n\nheron\n";
    let draft = Draft::anonymous(Mark::random(rng), Description::new(Format::Mail, "", Date::MIN));
    let mut record = Vec::new();
    seal(&KEY.public_key().unwrap(), None, &draft, &mut &mail[..], rng, &mut record).unwrap();
    let (metadata, header) = open(&KEY, &envelope(&record)).unwrap();
    assert_eq!(metadata.facts.first.to_string(), "2026-03-03T23:30:00");
    assert_eq!(metadata.facts.offset, Some(-34_200));
    assert_eq!(header.text_len(), None);
}

#[test]
fn a_note_opens_as_it_was_signed_and_no_change_to_it_does() {
    let rng = &mut rng(6);
    let public = KEY.public_key().unwrap();
    let sender = SenderSecret::generate(rng);
    let marks = vec![Mark::random(rng), Mark::random(rng)];
    for statement in [
        Statement::Deleted(marks.clone()),
        Statement::Current { page: 0, marks: Vec::new() },
        Statement::Gap(Gap { log: marks[0], bytes: 5..9, line: 2 }),
    ] {
        let note = Note { mark: Mark::random(rng), inbox: KEY.inbox(), counter: 7, statement };
        let record = note.clone().sign(sender.identity()).seal(&public, rng).unwrap();
        let opened = SignedNote::open(&KEY, &envelope(&record)).unwrap();
        assert_eq!(*opened.note(), note);
        assert_eq!(opened.writer(), sender.signer());
        assert!(!opened.is_by_owner());
        assert!(note.sign(&KEY.identity()).is_by_owner());
        assert!(open(&KEY, &envelope(&record)).is_err());

        // Anyone can seal other bytes, and only the signature refuses them.
        let id = envelope(&record).preamble.id;
        let signed = KEY.open(&envelope(&record)).unwrap().metadata().to_vec();
        let mut opens_under = |id| {
            let again = public.seal_state(id, 0, &signed, rng).unwrap();
            SignedNote::open(&KEY, &envelope(&again)).is_ok()
        };
        assert!(opens_under(id));
        assert!(!opens_under(RecordId::from_bytes([1; 16])));
        for position in [10, 60, 500, signed.len() - 100] {
            let mut forged = signed.clone();
            forged[position] ^= 1;
            let forged = public.seal_state(id, 0, &forged, rng).unwrap();
            assert!(matches!(SignedNote::open(&KEY, &envelope(&forged)), Err(Error::Altered)));
        }
    }
}
