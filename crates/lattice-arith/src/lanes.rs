//! The vector operations that every algorithm is written over, and that each back end supplies.
//!
//! A value of a [`Lanes`] type proves that the processor has its instructions. Vectors can only be
//! made from such a proof, so their operations are safe.
//!
//! Code over these traits must be `#[inline(always)]`, closures too: only then is it compiled
//! inside `dispatch!`, where the instructions are enabled.

use core::ops::{Add, BitAnd, BitOr, BitXor, Mul, Sub};

use bytemuck::Pod;

/// The most lanes that any vector has.
pub(crate) const MAX_LANES: usize = 16;

/// An instruction set that this processor has.
pub(crate) trait Lanes: Copy {
    type U32: Int<Lanes = Self, Element = u32>;
    type U64: Int<Lanes = Self, Element = u64>;
    type F64: Vector<Lanes = Self, Element = f64>;
    /// A 64-bit sum for each lane of a `U32`, in whatever order suits the instructions.
    type Sums: Copy;
    /// The widest instruction set with at most eight `U32` lanes.
    type Narrow: Lanes;

    fn narrow(self) -> Self::Narrow;

    fn to_bits(self, x: Self::F64) -> Self::U64;
    fn to_float(self, bits: Self::U64) -> Self::F64;

    fn max(self, a: Self::U32, b: Self::U32) -> Self::U32;

    fn zero_sums(self) -> Self::Sums;
    /// Adds the 64-bit products of `a` and `b`, wrapping.
    fn add_products(self, sums: Self::Sums, a: Self::U32, b: Self::U32) -> Self::Sums;
    /// The low and the high halves of the sums.
    fn halves(self, sums: Self::Sums) -> (Self::U32, Self::U32);

    /// Sets bit r if the sum of `|wrap_i8((rows[r][i] & 0xf0) + offsets[i])|` is at most `bound`.
    fn rows_within(self, rows: &[[u8; 32]; 8], offsets: &[u8; 32], bound: u16) -> u8;

    /// Hints that `address`, which need not be valid, will be read soon.
    fn prefetch(self, address: *const u8);

    #[inline(always)]
    fn u64(self, x: u64) -> Self::U64 {
        Vector::splat(self, x)
    }

    #[inline(always)]
    fn f64(self, x: f64) -> Self::F64 {
        Vector::splat(self, x)
    }
}

/// Lanes of numbers. Integers wrap; floats round as IEEE 754 says, after every operation.
pub(crate) trait Vector:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    type Lanes: Lanes;
    type Element: Pod + Default;
    const LEN: usize;

    fn splat(lanes: Self::Lanes, x: Self::Element) -> Self;
    /// Loads the first `LEN` elements.
    fn load(lanes: Self::Lanes, from: &[Self::Element]) -> Self;
    /// Loads the first `LEN` elements from their bytes, at any alignment.
    fn load_bytes(lanes: Self::Lanes, bytes: &[u8]) -> Self;
    /// Overwrites the first `LEN` elements.
    fn store(self, to: &mut [Self::Element]);
    /// One step of a transposition: cuts both vectors into runs of `run` lanes, and swaps the odd
    /// runs of `self` with the even runs of `other`. `run` is a power of two below `LEN`.
    fn exchange(self, other: Self, run: usize) -> (Self, Self);

    /// Like `load`, with zeros for elements that are missing.
    #[inline(always)]
    fn load_padded(lanes: Self::Lanes, from: &[Self::Element]) -> Self {
        if from.len() >= Self::LEN {
            Self::load(lanes, from)
        } else {
            Self::load(lanes, &padded(from))
        }
    }

    /// Like `store`, dropping lanes that do not fit.
    #[inline(always)]
    fn store_clipped(self, to: &mut [Self::Element]) {
        if to.len() >= Self::LEN { self.store(to) } else { clip(&self.to_array(), to) }
    }

    /// The lanes, followed by zeros.
    #[inline(always)]
    fn to_array(self) -> [Self::Element; MAX_LANES] {
        let mut array = [Self::Element::default(); MAX_LANES];
        self.store(&mut array);
        array
    }
}

#[cold]
fn padded<T: Copy + Default>(from: &[T]) -> [T; MAX_LANES] {
    let mut array = [T::default(); MAX_LANES];
    array[..from.len()].copy_from_slice(from);
    array
}

#[cold]
fn clip<T: Copy>(from: &[T; MAX_LANES], to: &mut [T]) {
    to.copy_from_slice(&from[..to.len()]);
}

/// Lanes of unsigned integers.
pub(crate) trait Int:
    Vector + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
    /// The high half of the product.
    fn mul_high(self, other: Self) -> Self;
    /// Subtracts `m` where `self >= m`. Needs `self < 2m`, and `m` at most half the word's range.
    fn reduce_once(self, m: Self) -> Self;
    /// Shifts left by less than the width of a lane.
    fn shl(self, bits: u32) -> Self;
    /// Shifts right by less than the width of a lane.
    fn shr(self, bits: u32) -> Self;
}

/// `u32` or `u64`, for algorithms that serve both.
pub(crate) trait Word: Pod + Default + From<u32> + Into<u64> {
    type Vector<S: Lanes>: Int<Lanes = S, Element = Self>;
    const BITS: u32;

    fn truncate(x: u128) -> Self;
}

impl Word for u32 {
    type Vector<S: Lanes> = S::U32;
    const BITS: u32 = 32;

    fn truncate(x: u128) -> Self {
        x as u32
    }
}

impl Word for u64 {
    type Vector<S: Lanes> = S::U64;
    const BITS: u32 = 64;

    fn truncate(x: u128) -> Self {
        x as u64
    }
}

/// Repeats a block for each index below a constant of at most 16. Unlike a loop, this is sure to
/// be unrolled, so that an array of vectors can live in registers.
macro_rules! unroll {
    (for $i:ident in ..$count:expr => $body:block) => {
        unroll!($i, $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($i:ident, $count:expr, $body:block, $($index:literal)*) => {{
        $(if const { ($index as usize) < $count } {
            let $i: usize = $index;
            $body
        })*
    }};
}
pub(crate) use unroll;
