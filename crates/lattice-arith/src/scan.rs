//! The kernels of a search: a few coefficients of a ring product, and their distance to tags.
//!
//! The *window* of a polynomial of degree n is its 64 coefficients at multiples of n/64. It needs
//! no full inverse NTT: add up the values whose index is equal modulo 64, and invert those 64 sums.
//!
//! A *tag* is a window quantized to 4 bits a coefficient, low nibble first.

mod ahead;
mod sums;
mod tags;

use core::fmt;

use bytemuck::cast_slice;

use self::ahead::{DISTANCE, LINE, Prefetcher, ReadAhead};
pub use self::sums::FletcherSums;
pub use self::tags::{match_tags_vartime, tag_distance};
use crate::backend::dispatch;
use crate::ct::Secret;
use crate::lanes::{Int, Lanes, Vector};
use crate::zq::Zq;
use crate::{Modulus, Ring, ntt};

/// The number of coefficients in a window.
pub const WINDOW: usize = 64;

const ROW_BYTES: usize = WINDOW * size_of::<u32>();
/// How many products of two residues fit in 64 bits.
const RESIDUE_ROWS: usize = 16;
/// How many products of a residue and any word fit in 64 bits.
const WORD_ROWS: usize = 4;
/// The ticks that stand for the time of a window's inverse NTT, before it and again after it.
const NTT_TICKS: usize = 16;

/// A multiplier, prepared for finding windows of its products. It is wiped when dropped.
///
/// ```
/// use lattice_arith::{Ring, scan::Window};
///
/// static RING: Ring = Ring::new(1024, 12289, 7);
///
/// // The constants 3 and 5 have those values everywhere.
/// let product = Window::new(&RING, &[3; 1024]).of(&[5; 1024]);
/// assert_eq!(product[..2], [15, 0]);
/// ```
#[derive(Clone)]
pub struct Window {
    ring: &'static Ring,
    /// The multiplier's values times 2^32 / n, which Montgomery reduction and the NTT take out.
    values: Secret<u32>,
    /// 1/q modulo 2^32.
    q_inverse: u32,
    /// floor(2^40 / q), for quantizing to 8 bits.
    byte_quotient: u32,
}

impl Window {
    /// Prepares a multiplier, given in the NTT domain.
    ///
    /// # Panics
    ///
    /// If the ring's degree is below 64 or its modulus below 256.
    pub fn new(ring: &'static Ring, multiplier: &[u32]) -> Self {
        let modulus = ring.modulus();
        let q = ring.modulus().q();
        assert!(ring.degree() >= WINDOW && q > 256, "the ring is too small for a window");
        let mut values = Secret::zeroed(ring.degree());
        values.copy_from_slice(multiplier);
        modulus.scale(&mut values, modulus.pow_vartime(2, 32 - ring.degree().ilog2()));
        // An odd q is its own inverse to 3 bits, and each of Newton's steps doubles them.
        let newton = |x: u32, _| x.wrapping_mul(2u32.wrapping_sub(q.wrapping_mul(x)));
        let byte_quotient = modulus.0.quotient_vartime(256);
        Self { ring, values, q_inverse: (0..4).fold(q, newton), byte_quotient }
    }

    /// The window of the product with the element whose values are these words modulo q.
    pub fn of(&self, words: &[u32]) -> [u32; WINDOW] {
        let bytes = cast_slice(words);
        dispatch!(|lanes| self.product::<_, WORD_ROWS, false>(lanes, bytes, !0, &mut ()).0)
    }

    /// Like [`Self::of`], on little-endian words at any alignment, of which only the bits in `mask`
    /// count. Gives `None` if a word is then q or more. It prefetches the memory that comes next,
    /// where a store keeps further ciphertexts.
    ///
    /// `entry` may go on after its n words. Entries of that length are then taken to follow it,
    /// and only the words of each, and the first few bytes after them, are prefetched.
    pub fn of_masked_bytes(&self, entry: &[u8], mask: u32) -> Option<[u32; WINDOW]> {
        let (head, rest) = entry.split_at(self.head_len());
        let wanted = &entry[..head.len() + rest.len().min(3 * LINE)];
        let distance = DISTANCE.next_multiple_of(entry.len());
        let mut ahead = Prefetcher::new(wanted, distance, self.ticks());
        let (window, in_range) =
            dispatch!(|lanes| self.product::<_, RESIDUE_ROWS, true>(lanes, head, mask, &mut ahead));
        in_range.then_some(window)
    }

    /// The length in bytes of what it multiplies.
    fn head_len(&self) -> usize {
        self.ring.degree() * size_of::<u32>()
    }

    /// How often a product ticks: once for each line that it reads, and for its NTT.
    fn ticks(&self) -> usize {
        self.head_len() / LINE + 2 * NTT_TICKS
    }

    /// The window, and if `CHECK` whether all words were below q. Sums are reduced every `ROWS`.
    #[inline(always)]
    fn product<S: Lanes, const ROWS: usize, const CHECK: bool>(
        &self,
        lanes: S,
        bytes: &[u8],
        mask: u32,
        ahead: &mut impl ReadAhead,
    ) -> ([u32; WINDOW], bool) {
        /// How many vectors of a row are summed at once.
        const GROUP: usize = 4;
        assert_eq!(bytes.len(), self.head_len(), "the length is not the ring's degree");
        let modulus = &self.ring.modulus().0;
        let zq = Zq::new(lanes, modulus);
        let rows = bytes.as_chunks::<ROW_BYTES>().0;
        let own_rows = self.values.as_chunks::<WINDOW>().0;
        let mut window = [0; WINDOW];
        let mut largest = zq.splat(0);
        for start in (0..WINDOW).step_by(GROUP * S::U32::LEN) {
            let at = |i| start + i * S::U32::LEN;
            let mut totals = [zq.splat(0); GROUP];
            for (rows, own_rows) in rows.chunks(ROWS).zip(own_rows.chunks(ROWS)) {
                let mut sums = [lanes.zero_sums(); GROUP];
                for (row, own_row) in rows.iter().zip(own_rows) {
                    ahead.ticks(lanes, GROUP * size_of::<S::U32>() / LINE);
                    for (i, sums) in sums.iter_mut().enumerate() {
                        let x = S::U32::load_bytes(lanes, &row[4 * at(i)..]) & zq.splat(mask);
                        let own = S::U32::load(lanes, &own_row[at(i)..]);
                        *sums = lanes.add_products(*sums, x, own);
                        if CHECK {
                            largest = lanes.max(largest, x);
                        }
                    }
                }
                for (total, sums) in totals.iter_mut().zip(sums) {
                    *total = (*total + self.montgomery(zq, sums)).reduce_once(zq.two_q);
                }
            }
            for (i, total) in totals.into_iter().enumerate() {
                total.store(&mut window[at(i)..]);
            }
        }
        ahead.ticks(lanes, NTT_TICKS);
        // 64 values are too few for a transform on vectors of 16 lanes.
        ntt::inverse(
            Zq::new(lanes.narrow(), modulus),
            self.ring.inverse_roots(),
            None,
            &mut window,
        );
        ahead.ticks(lanes, NTT_TICKS);
        (window, !CHECK || largest.to_array().into_iter().fold(0, u32::max) < modulus.q)
    }

    /// Divides sums below 2^34 q by 2^32 modulo q, into [0, 2q).
    #[inline(always)]
    fn montgomery<S: Lanes>(&self, zq: Zq<S, u32>, sums: S::Sums) -> S::U32 {
        let (low, high) = zq.lanes.halves(sums);
        zq.reduce_lazy(high) + zq.q - (low * zq.splat(self.q_inverse)).mul_high(zq.q)
    }
}

impl zeroize::ZeroizeOnDrop for Window {}

impl fmt::Debug for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Window(..)")
    }
}

/// Whether the bytes are whole little-endian words, all below q.
pub fn in_range(modulus: &Modulus, head: &[u8]) -> bool {
    let (words, rest) = head.as_chunks::<4>();
    let largest = dispatch!(|_lanes| {
        let mut largest = 0;
        for &word in words {
            largest = u32::from_le_bytes(word).max(largest);
        }
        largest
    });
    rest.is_empty() && largest < modulus.q()
}
