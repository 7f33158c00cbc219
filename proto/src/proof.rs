//! The proof that a caller owns an inbox: a signature on a server's name and an expiry.

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{SignedDuration, Timestamp};
use peks_record::{Identity, InboxId, Purpose};
use peks_store::Error;
use prost::Message;

use crate::{ServerName, v1::OwnerProof};

/// The metadata that carries a proof.
pub const KEY: &str = "peks-owner";
/// How long a client makes a proof last. A server allows twice that, for clocks that differ.
pub const LIFE: SignedDuration = SignedDuration::from_mins(10);

/// Makes a proof for one server. The name must be the one that the caller dials, never one that a
/// server suggests: that server could then pass the proof on to another.
pub fn sign(owner: &Identity, server: &ServerName, expires: Timestamp) -> String {
    let server = server.to_string();
    let expires = expires.as_second();
    let signature = owner.sign(Purpose::Proof, statement(&server, expires).as_bytes());
    let verifying_key = owner.verifying_key().to_vec();
    BASE64_STANDARD.encode(OwnerProof { server, expires, verifying_key, signature }.encode_to_vec())
}

/// Checks a proof at a server with these names. It gives the inbox, and when the proof expires.
pub fn verify(
    proof: &[u8],
    names: &[ServerName],
    now: Timestamp,
) -> Result<(InboxId, Timestamp), Error> {
    let denied = |why: &str| Error::Denied(format!("the owner's proof {why}"));
    let proof = (BASE64_STANDARD.decode(proof).ok())
        .and_then(|bytes| OwnerProof::decode(&bytes[..]).ok())
        .ok_or_else(|| denied("is malformed"))?;
    if !names.iter().any(|name| name.to_string() == proof.server) {
        return Err(denied(
            "is for a name that this server does not have; use the URL that its operator gave, \
             or have this one added with `peks-server --name`",
        ));
    }
    let expires = (Timestamp::from_second(proof.expires).ok())
        .filter(|&expires| now < expires && expires.duration_since(now) <= LIFE * 2)
        .ok_or_else(|| {
            denied(&format!("is out of date; check your clock against the server's, {now:.0}"))
        })?;
    let statement = statement(&proof.server, proof.expires);
    let inbox = Identity::verify(
        &proof.verifying_key,
        Purpose::Proof,
        statement.as_bytes(),
        &proof.signature,
    );
    Ok((inbox.ok_or_else(|| denied("has a wrong signature"))?, expires))
}

fn statement(server: &str, expires: i64) -> String {
    format!("proof 1 {server} {expires}")
}
