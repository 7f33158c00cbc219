//! Arithmetic on slices of residues, entry by entry.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::Coins;
use crate::backend::{dispatch, portable::Portable};
use crate::ct::{Secret, opaque};
use crate::lanes::{Int, Vector};
use crate::zq::{Constants, Zq};

/// Sets `out` to an expression in which each input names one vector of that slice.
macro_rules! lanewise {
    ($modulus:expr, $out:ident = |$zq:ident, $($input:ident),*| $value:expr) => {{
        $(assert_eq!($input.len(), $out.len(), "the slices differ in length");)*
        dispatch!(|lanes| {
            let $zq = Zq::new(lanes, &$modulus.0);
            for i in $zq.starts($out.len()) {
                let value = {
                    $(let $input = $zq.load(&$input[i..]);)*
                    $value
                };
                value.store_clipped(&mut $out[i..]);
            }
        })
    }};
}

macro_rules! modulus {
    ($(#[$doc:meta])* $name:ident, $word:ty, $signed:ty) => {
        $(#[$doc])*
        ///
        /// Slices may have any length. Residues lie in [0, q), going in and coming out; other
        /// values give meaningless results, so check untrusted ones with [`Self::contains`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name(pub(crate) Constants<$word>);

        impl $name {
            /// Prepares a modulus.
            ///
            /// # Panics
            ///
            /// If `q` is below 2 or too large for this type.
            pub const fn new(q: $word) -> Self {
                const WIDTH: u32 = <$word>::BITS;
                assert!(q >= 2 && q >> (WIDTH - 2) == 0, "the modulus is out of range");
                let length = q.ilog2() + 1;
                let reciprocal = ((1 << WIDTH) / q as u128) as $word;
                let barrett = (((1 << (WIDTH + length - 1)) - 1) / q as u128) as $word;
                Self(Constants { q, length, reciprocal, barrett })
            }

            /// The modulus.
            pub const fn q(&self) -> $word {
                self.0.q
            }

            /// How many bits a residue takes.
            pub const fn bits(&self) -> u32 {
                (self.0.q - 1).ilog2() + 1
            }

            /// A power of a public value.
            pub const fn pow_vartime(&self, base: $word, mut exponent: $word) -> $word {
                let q = self.0.q as u128;
                let mut power = 1;
                let mut square = base as u128;
                while exponent > 0 {
                    if exponent & 1 == 1 {
                        power = power * square % q;
                    }
                    square = square * square % q;
                    exponent >>= 1;
                }
                power as $word
            }

            /// `a += b`.
            pub fn add(&self, a: &mut [$word], b: &[$word]) {
                lanewise!(self, a = |zq, a, b| zq.add(a, b));
            }

            /// `a -= b`.
            pub fn sub(&self, a: &mut [$word], b: &[$word]) {
                lanewise!(self, a = |zq, a, b| zq.sub(a, b));
            }

            /// `a -= b` if `negate`, else `a += b`, without revealing which.
            pub fn add_signed(&self, a: &mut [$word], b: &[$word], negate: bool) {
                let mask = <$word>::from(opaque(negate.into())).wrapping_neg();
                // Under the mask, !b + q + 1 is q - b.
                let offset = mask & (self.q() + 1);
                lanewise!(self, a = |zq, a, b| zq.add(a, (b ^ zq.splat(mask)) + zq.splat(offset)));
            }

            /// `a = -a`.
            pub fn neg(&self, a: &mut [$word]) {
                lanewise!(self, a = |zq, a| zq.sub(zq.splat(0), a));
            }

            /// `a *= b`.
            pub fn mul(&self, a: &mut [$word], b: &[$word]) {
                lanewise!(self, a = |zq, a, b| zq.mul(a, b));
            }

            /// `sum += a * b`.
            pub fn mul_add(&self, sum: &mut [$word], a: &[$word], b: &[$word]) {
                lanewise!(self, sum = |zq, sum, a, b| zq.add(sum, zq.mul(a, b)));
            }

            /// `a *= c`, for one residue `c`.
            pub fn scale(&self, a: &mut [$word], c: $word) {
                lanewise!(self, a = |zq, a| zq.mul(a, zq.splat(c)));
            }

            /// The sum of `a[i] * b[i]`.
            pub fn dot(&self, a: &[$word], b: &[$word]) -> $word {
                assert_eq!(a.len(), b.len(), "the slices differ in length");
                let sums = dispatch!(|lanes| {
                    let zq = Zq::new(lanes, &self.0);
                    let mut sums = zq.splat(0);
                    for i in zq.starts(a.len()) {
                        sums = zq.add(sums, zq.mul(zq.load(&a[i..]), zq.load(&b[i..])));
                    }
                    sums.to_array()
                });
                // The lanes are added up one at a time.
                let zq = Zq::new(Portable, &self.0);
                sums.into_iter().fold(zq.splat(0), |total, sum| zq.add(total, zq.splat(sum))).0
            }

            /// Inverts every nonzero entry, for a prime q, and says whether all were nonzero.
            /// The answer is as secret as `a`.
            #[must_use]
            pub fn invert(&self, a: &mut [$word]) -> bool {
                let mut prefixes = Secret::zeroed(a.len());
                dispatch!(|lanes| Zq::new(lanes, &self.0).invert(a, &mut prefixes))
            }

            /// Reduces any words to residues.
            pub fn reduce(&self, a: &mut [$word]) {
                lanewise!(self, a = |zq, a| zq.reduce(a));
            }

            /// Writes the residues of any signed integers.
            pub fn lift(&self, signed: &[$signed], out: &mut [$word]) {
                // The bias makes every value unsigned, and its residue is taken off afterwards.
                const BIAS: $word = 1 << (<$word>::BITS - 1);
                let words: &[$word] = cast_slice(signed);
                let excess = BIAS % self.q();
                lanewise!(self, out = |zq, words| {
                    zq.sub(zq.reduce(words + zq.splat(BIAS)), zq.splat(excess))
                });
            }

            /// Writes each residue's representative in [-q/2, q/2).
            pub fn centre(&self, a: &[$word], out: &mut [$signed]) {
                let out: &mut [$word] = cast_slice_mut(out);
                let half = self.q() / 2;
                lanewise!(self, out = |zq, a| zq.add(a, zq.splat(half)) - zq.splat(half));
            }

            /// `a = floor(2^bits * a / q)`.
            ///
            /// # Panics
            ///
            /// Unless 2^bits is below q.
            pub fn quantize(&self, a: &mut [$word], bits: u32) {
                assert!(bits < self.bits(), "there must be fewer levels than residues");
                let quotient = self.0.quotient_vartime(1 << bits);
                lanewise!(self, a = |zq, a| zq.mul_div(a, zq.factor(1 << bits, quotient)));
            }

            /// Whether every word is below q.
            pub fn contains(&self, a: &[$word]) -> bool {
                let signs = dispatch!(|lanes| {
                    let zq = Zq::new(lanes, &self.0);
                    let mut signs = zq.splat(0);
                    for i in zq.starts(a.len()) {
                        let x = zq.load(&a[i..]);
                        // The top bit of x, or of q - 1 - x, is set exactly if x is q or more.
                        signs = signs | x | (zq.splat(self.q() - 1) - x);
                    }
                    signs.shr(<$word>::BITS - 1).to_array()
                });
                signs.into_iter().fold(0, |any, sign| any | sign) == 0
            }

            /// Draws uniform residues: the stream's words, masked to [`Self::bits`], skipping
            /// those of q or more. Its time shows which words were skipped, and no more.
            pub fn uniform_vartime(&self, coins: &mut Coins, mut out: &mut [$word]) {
                let q = self.q();
                let mask = (1 << self.bits()) - 1;
                while !out.is_empty() {
                    coins.fill(cast_slice_mut(out));
                    dispatch!(|_lanes| out.iter_mut().for_each(|word| *word &= mask));
                    // Declassified, here and below: whether a word is skipped says nothing of those kept.
                    if crate::ct::declassify(self.contains(out)) {
                        break;
                    }
                    // Move the words that are kept to the front, and draw the rest again.
                    let mut kept = 0;
                    for i in 0..out.len() {
                        let word = out[i];
                        out[kept] = word;
                        kept += usize::from(crate::ct::declassify(word < q));
                    }
                    out = &mut out[kept..];
                }
            }
        }
    };
}

modulus! {
    /// A modulus below 2^30.
    Modulus, u32, i32
}

modulus! {
    /// A modulus below 2^62.
    WideModulus, u64, i64
}
