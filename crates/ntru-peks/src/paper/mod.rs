//! PEKS and Test as in section 3.1 of Behnia, Ozmen and Yavuz, "Lattice-Based Public Key Searchable
//! Encryption from Experimental Perspectives".
//!
//! A document's ciphertext is one entry (c0, c1, H2(k, c1)) for each keyword, with c0 in the NTT
//! domain. The scan reads all of c0 but little of c1, so c0 lies in whole words, and c1 fills their
//! spare bits:
//!
//! | bytes | holds |
//! |---|---|
//! | 4 N | word i is c0\[i\], and above it the low bits of c1\[i\] |
//! | N (2 log q - 32) / 8 | the high bits of each c1\[i\], packed |
//! | 32 | H2(k, c1) |

use alloc::vec::Vec;

use lattice_arith::scan::WINDOW;
use lattice_arith::{Coins, hash, pack, sample};
use peks_core::{DecodeError, Keyword, Matches};

use crate::keys::{Public, decode_error};
use crate::params::{NTRU_512, NTRU_1024, Params, SEED_LEN};
use crate::poly::Poly;
use crate::trapdoor::Preimage;

/// The scan passes over an entry whose noise exceeds this many sigma at a coefficient.
const TAIL: u32 = 14;

/// One of the paper's parameter sets.
pub(crate) struct Paper {
    params: &'static Params,
    /// The spread of r s + e2 - e1 t, rounded up.
    noise_sigma: u32,
}

pub(crate) const PAPER_1024: Paper = Paper { params: &NTRU_1024, noise_sigma: NTRU_1024.q / 204 };
pub(crate) const PAPER_512: Paper = Paper { params: &NTRU_512, noise_sigma: NTRU_512.q / 72 };

/// An encoded entry, and its three parts.
struct Entry<'a> {
    bytes: &'a [u8],
    words: &'a [[u8; 4]],
    high: &'a [u8],
    digest: &'a [u8],
}

impl Paper {
    /// How many bits of a coefficient of c1 share a word with c0.
    const fn low_bits(&self) -> u32 {
        32 - self.params.q_bits()
    }

    const fn high_bits(&self) -> u32 {
        self.params.q_bits() - self.low_bits()
    }

    /// The bits of a word that belong to c0.
    const fn c0_mask(&self) -> u32 {
        u32::MAX >> self.low_bits()
    }

    pub(crate) const fn entry_len(&self) -> usize {
        self.params.packed_len(2 * self.params.q_bits()) + SEED_LEN
    }

    /// PEKS: appends one entry for each keyword.
    pub(crate) fn encrypt(
        &self,
        key: &Public,
        keywords: &[Keyword],
        coins: &mut Coins,
        out: &mut Vec<u8>,
    ) {
        out.reserve(keywords.len() * self.entry_len());
        for keyword in keywords {
            self.encrypt_to(&key.h, &key.target(keyword).expand(self.params), coins, out);
        }
    }

    fn encrypt_to(&self, h: &[u32], target: &[u32], coins: &mut Coins, out: &mut Vec<u8>) {
        let params = self.params;
        let mut ternary = || {
            let mut noise = Poly::zeroed(params.n);
            sample::ternary(coins, &mut noise);
            noise
        };
        let r = ternary();
        let e1 = ternary();
        let e2 = ternary();
        let mut k = Poly::zeroed(params.n / 8);
        coins.fill(&mut k);

        // c0 = r h + e1
        let r = params.ntt(&r);
        let mut c0 = params.ntt(&e1);
        params.modulus().mul_add(&mut c0, &r, h);

        // c1 = r H(w) + e2 + floor(q/2) k, as coefficients
        let mut c1 = params.product(&r, target);
        params.ring().inverse(&mut c1);
        let mut message = Poly::zeroed(params.n);
        pack::unpack_u32(&k, 1, 2, &mut message).expect("k has N bits");
        params.modulus().scale(&mut message, params.q / 2);
        params.modulus().add(&mut c1, &message);
        params.modulus().add(&mut c1, &params.lift(&e2));

        // The shift drops the high bits of c1, which are packed after the words.
        let words = c0.iter().zip(c1.iter()).map(|(c0, c1)| c0 | c1 << params.q_bits());
        out.extend(words.flat_map(u32::to_le_bytes));
        let high = Poly::from_iter(c1.iter().map(|&c| c >> self.low_bits()));
        pack::pack_u32(&high, self.high_bits(), out);
        out.extend(self.h2(&k, &c1));
    }

    fn h2(&self, k: &[u8], c1: &[u32]) -> [u8; SEED_LEN] {
        let mut packed = Vec::with_capacity(self.params.packed_len(self.params.q_bits()));
        pack::pack_u32(c1, self.params.q_bits(), &mut packed);
        hash::digest("ntru-peks v1 H2", &[self.params.name.as_bytes(), k, &packed])
    }

    fn entries<'a>(
        &self,
        ciphertext: &'a [u8],
    ) -> Result<impl Iterator<Item = Entry<'a>>, DecodeError> {
        if !ciphertext.len().is_multiple_of(self.entry_len()) {
            return Err(DecodeError::Length);
        }
        Ok(ciphertext.chunks_exact(self.entry_len()).map(|bytes| {
            let (words, rest) = bytes.split_at(4 * self.params.n);
            let (high, digest) = rest.split_at(rest.len() - SEED_LEN);
            Entry { bytes, words: words.as_chunks().0, high, digest }
        }))
    }

    /// Puts a coefficient of c1 together from its two parts.
    fn join(&self, word: [u8; 4], high: u32) -> u32 {
        high << self.low_bits() | u32::from_le_bytes(word) >> self.params.q_bits()
    }

    /// Reads and checks (c0, c1).
    fn decode(&self, entry: &Entry<'_>) -> Result<[Poly<u32>; 2], DecodeError> {
        let mask = self.c0_mask();
        let c0: Poly<_> = entry.words.iter().map(|&word| u32::from_le_bytes(word) & mask).collect();
        let mut c1 = Poly::zeroed(self.params.n);
        pack::unpack_u32(entry.high, self.high_bits(), 1 << self.high_bits(), &mut c1)
            .map_err(decode_error)?;
        c1.iter_mut().zip(entry.words).for_each(|(c, &word)| *c = self.join(word, *c));
        let modulus = self.params.modulus();
        if !modulus.contains(&c0) || !modulus.contains(&c1) {
            return Err(DecodeError::Range);
        }
        Ok([c0, c1])
    }

    pub(crate) fn check(&self, ciphertext: &[u8]) -> Result<usize, DecodeError> {
        self.entries(ciphertext)?.try_fold(0, |count, entry| self.decode(&entry).map(|_| count + 1))
    }

    /// Test as printed: y = round((c1 - c0 t) / (q/2)), and a match is H2(y, c1) = H2(k, c1).
    fn literal_test_vartime(
        &self,
        trapdoor: &Preimage,
        entry: &Entry<'_>,
    ) -> Result<bool, DecodeError> {
        let params = self.params;
        let [c0, c1] = self.decode(entry)?;
        let mut product = params.product(&c0, &params.ntt(&trapdoor.t));
        params.ring().inverse(&mut product);
        let mut noisy = c1.clone();
        params.modulus().sub(&mut noisy, &product);

        // A bit is 1 where the coefficient is nearer to q/2 than to 0.
        let bits = Poly::from_iter(
            noisy.iter().map(|&c| u32::from(c.abs_diff(params.q / 2) <= params.q / 4)),
        );
        let mut y = Vec::with_capacity(params.n / 8);
        pack::pack_u32(&bits, 1, &mut y);
        Ok(self.h2(&y, &c1) == entry.digest)
    }

    /// Whether each coefficient in the window of c1 - c0 t is near 0 or q/2, as on a match.
    fn may_match_vartime(
        &self,
        trapdoor: &Preimage,
        entry: &Entry<'_>,
    ) -> Result<bool, DecodeError> {
        let product = trapdoor.window.of_masked_bytes(entry.bytes, self.c0_mask());
        let half = self.params.q / 2;
        let stride = self.params.n / WINDOW;
        // The stride is a multiple of 8, so each of these high parts starts on a byte.
        let highs = entry.high.chunks_exact(stride * self.high_bits() as usize / 8);
        let c1 = entry.words.iter().step_by(stride).zip(highs).map(|(&word, high)| {
            let high = u32::from_le_bytes([high[0], high[1], high[2], high[3]]);
            self.join(word, high & ((1 << self.high_bits()) - 1))
        });
        Ok(c1.zip(product.ok_or(DecodeError::Range)?).all(|(c1, product)| {
            // Folding at q/2 sends both 0 and q to q/2, and q/2 to 0.
            let folded = c1.abs_diff(product).abs_diff(half);
            folded.min(folded.abs_diff(half)) <= TAIL * self.noise_sigma
        }))
    }

    /// Test, for all the trapdoors in one pass. Only an entry that passes the filter costs a whole
    /// product and a hash. The server that runs it may know all that it handles.
    pub(crate) fn scan_vartime<'a>(
        &self,
        trapdoors: impl Iterator<Item = &'a Preimage> + Clone,
        ciphertext: &[u8],
    ) -> Result<Matches, DecodeError> {
        let mut matches = Matches::default();
        for entry in self.entries(ciphertext)? {
            for (position, trapdoor) in trapdoors.clone().enumerate() {
                if !matches.contains(position)
                    && self.may_match_vartime(trapdoor, &entry)?
                    && self.literal_test_vartime(trapdoor, &entry)?
                {
                    matches.insert(position);
                }
            }
        }
        Ok(matches)
    }
}

#[cfg(test)]
mod tests;
