//! BLAKE2b with a domain label.
//!
//! The message is the label's length in one byte, the label, and the parts. Parts are only
//! concatenated, so under one label at most one of them may vary in length.

use blake2::Blake2bVarCore;
use blake2::digest::block_api::{Buffer, UpdateCore, VariableOutputCore};

use crate::ct::wipe;

/// Hashes to `N` bytes, from 1 to 64.
///
/// # Panics
///
/// If the label is longer than 255 bytes.
pub fn digest<const N: usize>(label: &str, parts: &[&[u8]]) -> [u8; N] {
    keyed(&[], label, parts)
}

/// Hashes to `N` bytes, from 1 to 64, in BLAKE2b's keyed mode.
///
/// # Panics
///
/// If the key is longer than 64 bytes or the label longer than 255.
pub fn keyed<const N: usize>(key: &[u8], label: &str, parts: &[&[u8]]) -> [u8; N] {
    const { assert!(N >= 1 && N <= 64, "BLAKE2b gives 1 to 64 bytes") };
    let mut out = [0; N];
    hash_into(key, label, parts, &mut out);
    out
}

fn hash_into(key: &[u8], label: &str, parts: &[&[u8]], out: &mut [u8]) {
    let label_len = u8::try_from(label.len()).expect("a label has at most 255 bytes");
    let mut core = Blake2bVarCore::new_with_params(&[], &[], key.len(), out.len());
    let mut buffer = Buffer::<Blake2bVarCore>::default();
    let mut absorb = |bytes: &[u8]| buffer.digest_blocks(bytes, |full| core.update_blocks(full));
    if !key.is_empty() {
        // BLAKE2b takes its key as a first block, padded with zeros.
        absorb(key);
        absorb(&[0; 128][key.len()..]);
    }
    absorb(&[label_len]);
    absorb(label.as_bytes());
    parts.iter().for_each(|part| absorb(part));

    let mut state = Default::default();
    core.finalize_variable_core(&mut buffer, &mut state);
    out.copy_from_slice(&state[..out.len()]);
    wipe(&mut state);
}
