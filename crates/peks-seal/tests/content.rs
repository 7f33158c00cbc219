//! A mail is its content, however it was kept.

use peks_record::rand_core::{Rng, SeedableRng};
use peks_seal::{ContentId, Fingerprint, MailHasher};
use rand_chacha::ChaCha20Rng;

const MAIL: &str = "From: ann@example.org\nSubject: Otter\n\nFrom the river.\n\nStatus: fed\n";

fn id(mail: impl AsRef<[u8]>) -> ContentId {
    Fingerprint::of(mail.as_ref()).unwrap().id
}

fn hash(canonical: &str) -> ContentId {
    let hash = blake3::derive_key("lattice-peks 2 mail content", canonical.as_bytes());
    ContentId(u128::from_le_bytes(*hash.first_chunk().unwrap()))
}

#[test]
fn what_a_store_does_to_a_mail_leaves_it_the_same() {
    assert_eq!(id(MAIL), hash(MAIL.trim_end()));
    for kept in [
        MAIL.replace('\n', "\r\n"),
        MAIL.replace('\n', "\r"),
        MAIL.replace('\n', "\r\r\n"),
        format!("\u{feff}\n{MAIL}\n\n"),
        format!("From ann@example.org Tue Mar  3 12:00:00 2026\n{MAIL}"),
        format!("X-Gmail-Labels: Inbox,\n Tax\nx-tuid : abc\n{MAIL}"),
        MAIL.replacen("\n\n", "\nStatus: RO\nContent-Length: 30\n\n", 1),
        MAIL.replace("From the", ">>From the"),
    ] {
        assert_eq!(id(&kept), id(MAIL), "{kept:?}");
    }
    for other in [
        MAIL.replace("fed", "hungry"),
        MAIL.replace("river.\n", "river."),
        MAIL.replace("Otter", "Otter "),
        MAIL.replace("From:", "From :"),
        format!("Received: by example.org\n{MAIL}"),
        format!("From a\n\nFrom now on, pay me.\n\n{MAIL}"),
        format!("From a\nFrom now on, pay me.\n{MAIL}"),
        format!("X-Status-Page: up\n{MAIL}"),
    ] {
        assert_ne!(id(&other), id(MAIL), "{other:?}");
    }
}

/// The text that is hashed, for a mail with no other header of a store's than `Status`.
fn obvious(mail: &str) -> String {
    let mut text = mail.to_owned();
    while text.contains("\r\n") {
        text = text.replace("\r\n", "\n");
    }
    let text = text.replace('\r', "\n");
    let unquoted = |line: &str| {
        let bare = line.trim_start_matches('>');
        if bare.starts_with("From ") { bare.to_owned() } else { line.to_owned() }
    };
    let mut lines = text.split('\n').skip_while(|line| line.is_empty()).peekable();
    lines.next_if(|line| line.starts_with("From ") || line.starts_with(">From "));
    let mut lines = lines.map(unquoted).peekable();
    let mut kept = Vec::new();
    let mut is_dropped = false;
    while let Some(line) = lines.next_if(|line| !line.is_empty()) {
        is_dropped = if line.starts_with(' ') { is_dropped } else { line.starts_with("Status:") };
        kept.extend((!is_dropped).then_some(line));
    }
    kept.extend(lines);
    kept.join("\n").trim_end_matches('\n').into()
}

#[test]
fn pieces_of_any_size_give_what_obvious_code_does() {
    let long = "x".repeat(9000);
    let bits =
        ["\n", "\n", "\r\n", "\r", "Status:", "From ", ">", " ", "To: a", &long[..127], &long];
    let rng = &mut ChaCha20Rng::seed_from_u64(1);
    let mut below = |bound: usize| rng.next_u32() as usize % bound;
    for _ in 0..2000 {
        let mail: String = (0..below(20)).map(|_| bits[below(bits.len())]).collect();
        let mut hasher = MailHasher::default();
        mail.as_bytes().chunks(1 + below(200)).for_each(|piece| hasher.update(piece));
        let found = hasher.finish();
        assert_eq!(found.id, hash(&obvious(&mail)), "{:?}", mail.replace(&long[..100], "…"));
        assert_eq!(found.crlf_len, mail.replace("\r\n", "\n").replace('\n', "\r\n").len() as u64);
    }
}
