//! Section 3.2: errors that spell out a string of bytes.

use alloc::vec::Vec;

use lattice_arith::backend::vectorised;
use lattice_arith::ct::Secret;
use lattice_arith::sample::NarrowGaussian;
use lattice_arith::{Coins, pack};

use crate::params::{Errors, SIGMA};

/// Packing costs by the value, so this many coefficients of a message go through it as one.
pub(crate) const GROUP: usize = 4;

static SAMPLER: NarrowGaussian = NarrowGaussian::new(SIGMA);

/// Turns rows of bytes into rows of errors.
pub(crate) struct Embedder {
    coins: Coins,
    words: Secret<u64>,
    v: Secret<u32>,
    centres: Secret<f64>,
    multiples: Secret<i64>,
}

impl Embedder {
    pub(crate) fn new(n: usize, coins: Coins) -> Self {
        let v = Secret::zeroed(n);
        let centres = Secret::zeroed(n);
        let multiples = Secret::zeroed(n);
        Self { coins, words: Secret::zeroed(n / GROUP), v, centres, multiples }
    }

    /// Draws an error from which [`extract`] reads `bytes`. It follows its distribution
    /// provided that the bytes are uniform.
    pub(crate) fn embed(&mut self, errors: Errors, bytes: &[u8], e: &mut [i32]) {
        let bits = errors.message_bits();
        pack::unpack_u64(bytes, GROUP as u32 * bits, 1 << 64, &mut self.words)
            .expect("any row of bytes is valid");
        let v = self.v.as_chunks_mut::<GROUP>().0;
        let words = &*self.words;
        vectorised(
            #[inline(always)]
            move || {
                for (group, word) in v.iter_mut().zip(words) {
                    for (i, v) in (0..).zip(group) {
                        *v = (word >> (i * bits)) as u32 & ((1 << bits) - 1);
                    }
                }
            },
        );
        match errors {
            Errors::Gaussian(log_p) => self.sample_cosets(log_p, e),
            Errors::Uniform(_) => {
                for (e, &v) in e.iter_mut().zip(self.v.iter()) {
                    *e = v as i32 - (1 << (bits - 1));
                }
            }
        }
    }

    /// Draws a Gaussian of width 4.7 p that carries nothing.
    pub(crate) fn sample(&mut self, log_p: u32, out: &mut [i32]) {
        // The Gaussian over a uniformly chosen coset is the Gaussian over all integers.
        self.coins.fill_u32(&mut self.v);
        self.v.iter_mut().for_each(|v| *v >>= 32 - log_p);
        self.sample_cosets(log_p, out);
    }

    /// Draws each coefficient from the Gaussian over v + pZ. The paper keeps a table for each v;
    /// indexing one would leak v, so v only moves the centre of a constant-time sampler.
    fn sample_cosets(&mut self, log_p: u32, e: &mut [i32]) {
        // e = v + p k is centred on 0 if k is centred on -v / p.
        let step = -1.0 / f64::from(1 << log_p);
        let v = &*self.v;
        let centres = &mut *self.centres;
        vectorised(
            #[inline(always)]
            move || {
                for (centre, &v) in centres.iter_mut().zip(v) {
                    *centre = f64::from(v as i32) * step;
                }
            },
        );
        SAMPLER.fill(&mut self.coins, &self.centres, &mut self.multiples);
        let multiples = &*self.multiples;
        vectorised(
            #[inline(always)]
            move || {
                for ((e, &v), &multiple) in e.iter_mut().zip(v).zip(multiples) {
                    *e = (v as i32).wrapping_add((multiple as i32) << log_p);
                }
            },
        );
    }
}

/// Appends the bytes that a row of errors carries. `words` has room for a row's groups.
pub(crate) fn extract(errors: Errors, e: &[i32], words: &mut [u64], out: &mut Vec<u8>) {
    let bits = errors.message_bits();
    let offset = match errors {
        Errors::Gaussian(_) => 0,
        Errors::Uniform(_) => 1 << (bits - 1),
    };
    let v = move |e: i32| u64::from(e.wrapping_add(offset) as u32 & ((1 << bits) - 1));
    vectorised(
        #[inline(always)]
        || {
            for (word, group) in words.iter_mut().zip(e.as_chunks::<GROUP>().0) {
                *word = group.iter().rev().fold(0, |word, &e| word << bits | v(e));
            }
        },
    );
    pack::pack_u64(words, GROUP as u32 * bits, out);
}
