//! PEKS and Test of the `bundle` suite.
//!
//! In the paper's scheme c0 does not depend on the keyword, and Test needs only to recognise c1.
//! So up to 512 keywords share one c0, the head, and each adds a tag of 64 rounded coefficients:
//!
//! ```text
//! head = r h + e1
//! tag  = top 4 bits of window(r H(w)) + flood
//! ```
//!
//! With the trapdoor t of w, window(head t) is close to the tag; with another it is unrelated.
//! A match tells the server r s - e1 t + flood, a hint about the (r, e1) that hides the other
//! tags. The flood drowns that hint. **Matching works without it, and security does not.**

mod hints;

use alloc::vec::Vec;

use lattice_arith::sample::{TableGaussian, WideGaussian};
use lattice_arith::scan::{self, FletcherSums, WINDOW, Window};
use lattice_arith::{Coins, ct, pack};
use peks_core::{DecodeError, Keyword, Matches};

pub(crate) use self::hints::problems;
use crate::keys::Public;
use crate::params::BUNDLE;
use crate::poly::Poly;
use crate::trapdoor::Preimage;

/// The most tags under one head. Raising it, like lowering the flood, spends security.
const MAX_TAGS: usize = 512;
/// A bundle's tags are padded to a multiple of this.
const TAG_STEP: usize = 16;
const TAG_BITS: u32 = 4;
const TAG_LEN: usize = WINDOW * TAG_BITS as usize / 8;
const HEAD_LEN: usize = 4 * BUNDLE.n;
const FULL_BUNDLE_LEN: usize = HEAD_LEN + MAX_TAGS * TAG_LEN;
/// The largest distance that is a match. A match sums to 707 +- 67, anything else to 4096 +- 300.
const MATCH_BOUND: u16 = 1487;

/// The spread of r and e1.
const NOISE_SIGMA: f64 = 6.0;
const FLOOD_SIGMA: f64 = BUNDLE.q as f64 / 21.0;

static NOISE: TableGaussian = TableGaussian::new(NOISE_SIGMA);
static FLOOD: WideGaussian = WideGaussian::new(FLOOD_SIGMA);

type Tag = [u8; TAG_LEN];

pub(crate) const fn padded_count(keywords: usize) -> usize {
    keywords.next_multiple_of(TAG_STEP)
}

pub(crate) const fn ciphertext_len(keywords: usize) -> usize {
    keywords.div_ceil(MAX_TAGS) * HEAD_LEN + padded_count(keywords) * TAG_LEN
}

/// PEKS: appends the bundles of a document.
pub(crate) fn encrypt(key: &Public, keywords: &[Keyword], coins: &mut Coins, out: &mut Vec<u8>) {
    out.reserve(ciphertext_len(keywords.len()));
    for keywords in keywords.chunks(MAX_TAGS) {
        let r = write_head(key, coins, out);
        let start = out.len();
        write_tags(key, &r, keywords, coins, out);
        let end = out.len();
        out.resize(start + padded_count(keywords.len()) * TAG_LEN, 0);
        // Real tags look uniform, so random bytes serve as padding.
        coins.fill(&mut out[end..]);
        sort(out[start..].as_chunks_mut().0);
    }
}

/// Appends r h + e1 for a fresh r, and returns that r.
fn write_head(key: &Public, coins: &mut Coins, out: &mut Vec<u8>) -> Window {
    let r = noise(coins);
    let mut head = noise(coins);
    BUNDLE.modulus().mul_add(&mut head, &r, &key.h);
    // The head stays in the NTT domain and in whole words, so a scan multiplies it in place.
    out.extend(head.iter().flat_map(|value| value.to_le_bytes()));
    Window::new(BUNDLE.ring(), &r)
}

/// Draws r or e1, in the NTT domain.
fn noise(coins: &mut Coins) -> Poly<u32> {
    let mut noise = Poly::zeroed(BUNDLE.n);
    NOISE.fill(coins, &mut noise);
    BUNDLE.ntt(&noise)
}

fn write_tags(
    key: &Public,
    r: &Window,
    keywords: &[Keyword],
    coins: &mut Coins,
    out: &mut Vec<u8>,
) {
    let mut flood = Poly::zeroed(keywords.len() * WINDOW);
    FLOOD.fill(coins, &mut flood);
    // An i32 holds 42 sigma of the flood.
    let mut values = BUNDLE.lift(&Poly::from_iter(flood.iter().map(|&value| value as i32)));
    let mut target = Poly::zeroed(BUNDLE.n);
    for (values, keyword) in values.chunks_exact_mut(WINDOW).zip(keywords) {
        // `Window::of` takes any words, which saves reducing H(w) modulo q.
        key.target(keyword).write_words(&mut target);
        let mut product = r.of(&target);
        BUNDLE.modulus().add(values, &product);
        ct::wipe(&mut product);
    }
    BUNDLE.modulus().quantize(&mut values, TAG_BITS);
    pack::pack_u32(&values, TAG_BITS, out);
}

/// Sorts tags by their first 63 bits, so that a tag's place says nothing of its keyword or of
/// whether it is padding.
///
/// The sorted tags are public but the permutation is not, so this is a sorting network: Batcher's
/// merge exchange (Knuth, algorithm 5.2.2M), whose comparisons depend on the count alone.
fn sort(tags: &mut [Tag]) {
    let top = tags.len().next_power_of_two() / 2;
    let halvings = |from: usize| core::iter::successors(Some(from), |p| Some(p / 2));
    for p in halvings(top).take_while(|&p| p > 0) {
        // Knuth's d and r: compare i with i + distance wherever i & p is `bit`.
        let merges = halvings(top).take_while(|&q| q > p).map(|q| (q - p, p));
        for (distance, bit) in core::iter::once((p, 0)).chain(merges) {
            for i in (0..tags.len() - distance).filter(|i| i & p == bit) {
                let (low, high) = tags.split_at_mut(i + distance);
                order(&mut low[i], &mut high[0]);
            }
        }
    }
}

/// Swaps two tags if they are out of order, with no branch.
fn order(a: &mut Tag, b: &mut Tag) {
    let a = a.as_chunks_mut().0;
    let b = b.as_chunks_mut().0;
    // With only 63 bits, the difference of two ranks cannot overflow.
    let rank = |words: &[[u8; 8]]| (u64::from_be_bytes(words[0]) >> 1).cast_signed();
    // The barrier stops the compiler from turning the mask back into a branch.
    let swap = core::hint::black_box(rank(b).wrapping_sub(rank(a)) >> 63);
    for (a, b) in a.iter_mut().zip(b) {
        let x = i64::from_ne_bytes(*a);
        let y = i64::from_ne_bytes(*b);
        let difference = (x ^ y) & swap;
        *a = (x ^ difference).to_ne_bytes();
        *b = (y ^ difference).to_ne_bytes();
    }
}

/// Each bundle. All but the last are full, so the length gives the layout.
fn bundles(ciphertext: &[u8]) -> impl Iterator<Item = Result<&[u8], DecodeError>> {
    ciphertext.chunks(FULL_BUNDLE_LEN).map(|bundle| match bundle.len().checked_sub(HEAD_LEN) {
        Some(tags @ 1..) if tags.is_multiple_of(TAG_STEP * TAG_LEN) => Ok(bundle),
        _ => Err(DecodeError::Length),
    })
}

pub(crate) fn check(ciphertext: &[u8]) -> Result<usize, DecodeError> {
    let mut count = 0;
    for bundle in bundles(ciphertext) {
        let (head, tags) = bundle?.split_at(HEAD_LEN);
        if !scan::in_range(BUNDLE.modulus(), head) {
            return Err(DecodeError::Range);
        }
        count += tags.len() / TAG_LEN;
    }
    Ok(count)
}

/// Test, for all the trapdoors in one pass. The server that runs it may know all that it handles.
pub(crate) fn scan_vartime<'a>(
    trapdoors: impl ExactSizeIterator<Item = &'a Preimage> + Clone,
    ciphertext: &[u8],
    mut sums: Option<&mut FletcherSums>,
) -> Result<Matches, DecodeError> {
    bundles(ciphertext).try_fold(Matches::default(), |matches, bundle| {
        let windows = trapdoors.clone().map(|trapdoor| &trapdoor.window);
        // A bundle is whole rows of the sums, so those of its parts are those of the ciphertext.
        let found = scan::match_tags_vartime(windows, bundle?, MATCH_BOUND, sums.as_deref_mut());
        Ok(Matches(matches.0 | found.ok_or(DecodeError::Range)?))
    })
}

#[cfg(test)]
mod tests;
