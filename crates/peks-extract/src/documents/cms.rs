//! What is signed in the Cryptographic Message Syntax (RFC 5652): an opaque S/MIME mail, or a
//! `.p7m` around any file. The signature is not checked.

use std::io;

use bcder::decode::{Constructed, DecodeError, Source};
use bcder::{Mode, OctetString, Oid, Tag};
use peks_text::Unindexed;
use peks_text::extract::{Finder, Found};

use super::damaged;

/// 1.2.840.113549.1.7.2
const SIGNED_DATA: &[u8] = b"\x2A\x86\x48\x86\xF7\x0D\x01\x07\x02";

pub(super) fn read(bytes: &[u8], found: &mut Finder<'_>) -> io::Result<()> {
    // Mailers stream their signatures, so the lengths are BER's and not DER's.
    let content = Mode::Ber.decode(bytes, |all| all.take_sequence(content_info));
    let content = match content.map_err(damaged)? {
        Signed::Content(content) => content.into_bytes(),
        Signed::Detached => return Ok(()),
        Signed::Not => return Err(Unindexed::Locked.into()),
    };
    let begins =
        |name: &[u8]| content.get(..name.len()).is_some_and(|s| s.eq_ignore_ascii_case(name));
    if begins(b"Content-") || begins(b"MIME-Version") {
        found(Found::Mail(&content))
    } else {
        found(Found::Wrapped(&mut &content[..]))
    }
}

enum Signed {
    Content(OctetString),
    /// It is the signature of something else.
    Detached,
    /// Every other type that is in use is encrypted.
    Not,
}

type Decoded<S> = Result<Signed, DecodeError<<S as Source>::Error>>;

fn content_info<S: Source>(fields: &mut Constructed<'_, S>) -> Decoded<S> {
    if Oid::take_from(fields)?.as_ref() != SIGNED_DATA {
        skip_rest(fields)?;
        return Ok(Signed::Not);
    }
    fields.take_constructed_if(Tag::CTX_0, |content| content.take_sequence(signed_data))
}

fn signed_data<S: Source>(fields: &mut Constructed<'_, S>) -> Decoded<S> {
    // The version, and the digest algorithms.
    fields.skip_one()?;
    fields.skip_one()?;
    let content = fields.take_sequence(|encapsulated| {
        Oid::skip_in(encapsulated)?;
        encapsulated.take_opt_constructed_if(Tag::CTX_0, OctetString::take_from)
    })?;
    // The certificates and the signers.
    skip_rest(fields)?;
    Ok(content.map_or(Signed::Detached, Signed::Content))
}

/// The library's `skip_all` fails at the end of a value of indefinite length.
fn skip_rest<S: Source>(fields: &mut Constructed<'_, S>) -> Result<(), DecodeError<S::Error>> {
    while fields.skip_opt(|_, _, _| Ok(()))?.is_some() {}
    Ok(())
}
