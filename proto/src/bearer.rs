//! Bearer secrets: a sender's token, and the one that follows a grant.

use peks_record::rand_core::Rng;
use peks_record::{InboxId, os_rng};
use zeroize::Zeroizing;

const GRANT_PREFIX: &str = "peks-grant-";
const RANDOM_LEN: usize = 32;
/// The hexadecimal digits of an id.
pub const ID_LEN: usize = 12;

/// A new secret: the prefix, and 256 random bits.
pub fn new(prefix: &str) -> Zeroizing<String> {
    let mut bytes = Zeroizing::new([0; RANDOM_LEN]);
    os_rng().fill_bytes(&mut *bytes);
    [prefix, &Zeroizing::new(hex::encode(&bytes))].concat().into()
}

/// A new secret for a grant in that inbox.
pub fn new_for_grant(inbox: InboxId) -> Zeroizing<String> {
    new(&format!("{GRANT_PREFIX}{inbox}-"))
}

/// The inbox that a grant's secret names, if it has the form of one.
pub fn inbox_of_grant(secret: &str) -> Option<InboxId> {
    let (inbox, random) = secret.strip_prefix(GRANT_PREFIX)?.split_once('-')?;
    inbox.parse().ok().filter(|_| random.len() == 2 * RANDOM_LEN)
}

/// All that a server keeps of a secret. Looking this up tells nothing of the secret by its timing.
pub fn hash(secret: &str) -> String {
    hex::encode(blake3::derive_key("lattice-peks 1 bearer token", secret.as_bytes()))
}

/// What names a secret in a listing: the beginning of its hash.
pub fn id(secret: &str) -> String {
    hash(secret)[..ID_LEN].to_owned()
}
