//! What the fuzzer runs. Each target takes any bytes, and panics if one of our parsers misbehaves.
//!
//! `findings/TARGET` holds starting points and past findings, which the tests replay.
//!
//! ```
//! peks_fuzz::text(b"heron\nnote.txt\nA heron stood here.");
//! ```

#![forbid(unsafe_code)]

mod binary;
mod documents;
mod imap;
mod lab;
mod signed;
mod text;

// The lab is a program, so its two parsers are compiled in from its source.
#[allow(dead_code)]
#[path = "../../services/lab/src/header.rs"]
mod header;
#[allow(dead_code)]
#[path = "../../services/lab/src/vector.rs"]
mod vector;

pub use binary::binary;
pub use documents::documents;
pub use imap::imap;
pub use lab::lab;
pub use signed::signed;
pub use text::text;

use rand_chacha::ChaCha8Rng;
use rand_core::SeedableRng;

/// Where the lab's parsers send their remarks.
fn remark(_: &str) {}

fn rng() -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(0)
}

/// Changes a valid encoding, which is too long for a fuzzer to find. The edit is a byte that says
/// whether to cut, three for a position from either end, and then what to write there.
fn edited(valid: &[u8], edit: &[u8]) -> Vec<u8> {
    let Some((&[how, a, b, c], patch)) = edit.split_first_chunk() else { return valid.to_vec() };
    let distance = u32::from_le_bytes([a, b, c, 0]) as usize % (valid.len() + 1);
    let start = if how & 1 == 0 { distance } else { valid.len() - distance };
    let rest = valid.get(start + patch.len()..).filter(|_| how & 2 == 0).unwrap_or_default();
    [&valid[..start], patch, rest].concat()
}
