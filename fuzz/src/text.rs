use std::io::{self, ErrorKind};
use std::sync::LazyLock;

use peks_seal::{Fingerprint, MailHasher};
use peks_text::mail::{self, Mail, Node, Stored};
use peks_text::mbox::Mbox;
use peks_text::{Clock, Date, Description, Flag, Format, MAX_TERMS, Query, Term, Verdict, Zone};
use peks_text::{detect, folder, index_with_text, log};

/// Not this machine's, so that a finding is the same everywhere.
static ZONE: LazyLock<Zone> = LazyLock::new(|| "+01:00".parse().unwrap());

/// A query, a file's name and a document, with a line feed between them: the query language,
/// detection, encodings, escapes, mbox, MIME, HTML, logs with their stamps and fields, dates and text
/// parts. The name is also read as a zone, a format of stamps, a folder and a flag.
pub fn text(input: &[u8]) {
    let mut parts = input.splitn(3, |&byte| byte == b'\n');
    let [query, name, document] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let [query, name] = [query, name].map(String::from_utf8_lossy);
    let query = Query::parse(&query).inspect_err(|mistake| drop(mistake.to_string())).ok();

    let detected = detect(&name, document, None);
    let clock = Clock::new(name.parse().unwrap_or_else(|_| ZONE.clone()), name.parse().ok());
    names(&name);
    let mut description =
        Description::new(detected.format, name, Date::new(2026, 3, 3, 0, 0, 0).unwrap());
    description.encoding = detected.encoding;
    let mut bytes = document.to_vec();
    match detected.format {
        Format::Mbox => {
            description.format = Format::Mail;
            let mut mbox = Mbox::new(document);
            while let Some(mut message) = mbox.next_message().unwrap() {
                bytes.clear();
                io::copy(&mut message, &mut bytes).unwrap();
                search(&description, &bytes, query.as_ref());
            }
        }
        Format::Log => {
            description.clock = Some(clock);
            let mut rest = &bytes[..];
            while let Some(chunk) = log::next_chunk(rest, description.encoding, true) {
                search(&description, rest.split_off(..chunk.len).unwrap(), query.as_ref());
                description.continues_line = chunk.cut;
            }
            assert!(rest.is_empty(), "chunks must cover the log");
        }
        _ => search(&description, &bytes, query.as_ref()),
    }
}

fn names(name: &str) {
    let path = folder::path(folder::names_of_maildir(name));
    drop((folder::from_utf7(name), folder::to_maildir(&path)));
    assert_eq!(folder::from_utf7(&folder::to_utf7(&path, "")), path);
    drop((Flag::from_imap(name), Flag::from_name(name)));
}

fn in_pieces(mail: &[u8]) -> Fingerprint {
    let mut hasher = MailHasher::default();
    mail.chunks(7).for_each(|piece| hasher.update(piece));
    hasher.finish()
}

/// Neither the server's plan nor the header may hide a hit that the body has, and the text part
/// gives the same hits.
fn search(description: &Description, bytes: &[u8], query: Option<&Query>) {
    let (index, text_part) = index_with_text(description, bytes, MAX_TERMS).unwrap();
    if description.format == Format::Mail {
        Stored::of(bytes).placements(None);
        Node::of(bytes);
        assert_eq!(Fingerprint::of(bytes).unwrap(), in_pieces(bytes), "one mail has two ids");
        for part in Mail::read(description, bytes).parts.iter().take(4) {
            assert_eq!(mail::part(description, bytes, part.number).unwrap().len(), part.len);
        }
    }
    let Some(query) = query else { return };
    let has = |term: &Term| index.terms.contains(term);
    let hits = query.hits(description, &index.facts, bytes).unwrap();
    assert!(
        hits.iter().all(|hit| hit.highlights.iter().all(|at| hit.text.get(at.clone()).is_some()))
    );
    let hits_in = |text: &[u8]| query.hits_in_text(description, &index.facts, text);
    if let Some(text_part) = text_part {
        assert_eq!(hits_in(&text_part).unwrap(), hits);
    }
    // A sender may claim that any bytes are a text part.
    if let Err(error) = hits_in(bytes) {
        assert!(matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::Unsupported));
    }
    if !hits.is_empty() {
        assert_ne!(query.decide(description, &index.facts, has), Verdict::No);
        assert!(query.plan().map_or(true, |plan| plan.admits(has)));
    }
}
