//! Vectors of one lane, in plain Rust.

use core::num::Wrapping;

use crate::ct::opaque;
use crate::lanes::{Int, Lanes, Vector};

#[derive(Clone, Copy)]
pub(crate) struct Portable;

impl Portable {
    #[inline]
    pub(crate) fn run<R>(self, kernel: impl FnOnce(Self) -> R) -> R {
        kernel(self)
    }
}

impl Lanes for Portable {
    type U32 = Wrapping<u32>;
    type U64 = Wrapping<u64>;
    type F64 = f64;
    type Sums = u64;
    type Narrow = Self;

    #[inline(always)]
    fn narrow(self) -> Self {
        self
    }

    #[inline(always)]
    fn to_bits(self, x: f64) -> Self::U64 {
        Wrapping(x.to_bits())
    }

    #[inline(always)]
    fn to_float(self, bits: Self::U64) -> f64 {
        f64::from_bits(bits.0)
    }

    #[inline(always)]
    fn max(self, a: Self::U32, b: Self::U32) -> Self::U32 {
        // The borrow fills the high half with ones exactly if a < b.
        let less = (u64::from(a.0).wrapping_sub(b.0.into()) >> 32) as u32;
        a ^ ((a ^ b) & Wrapping(opaque(less)))
    }

    #[inline(always)]
    fn zero_sums(self) -> u64 {
        0
    }

    #[inline(always)]
    fn add_products(self, sums: u64, a: Self::U32, b: Self::U32) -> u64 {
        sums.wrapping_add(u64::from(a.0) * u64::from(b.0))
    }

    #[inline(always)]
    fn halves(self, sums: u64) -> (Self::U32, Self::U32) {
        (Wrapping(sums as u32), Wrapping((sums >> 32) as u32))
    }

    #[inline(always)]
    fn rows_within(self, rows: &[[u8; 32]; 8], offsets: &[u8; 32], bound: u16) -> u8 {
        let term = |(byte, offset): (&u8, &u8)| {
            u16::from((byte & 0xf0).wrapping_add(*offset).cast_signed().unsigned_abs())
        };
        let within = |row: &[u8; 32]| row.iter().zip(offsets).map(term).sum::<u16>() <= bound;
        rows.iter().rev().fold(0, |bits, row| bits << 1 | u8::from(within(row)))
    }

    #[inline(always)]
    fn prefetch(self, _: *const u8) {}
}

macro_rules! one_lane {
    ($vector:ty, $element:ty, $wrap:expr, $unwrap:expr) => {
        impl Vector for $vector {
            type Lanes = Portable;
            type Element = $element;
            const LEN: usize = 1;

            #[inline(always)]
            fn splat(_: Portable, x: $element) -> Self {
                $wrap(x)
            }

            #[inline(always)]
            fn load(_: Portable, from: &[$element]) -> Self {
                $wrap(from[0])
            }

            #[inline(always)]
            fn load_bytes(_: Portable, bytes: &[u8]) -> Self {
                $wrap(bytemuck::pod_read_unaligned::<$element>(&bytes[..size_of::<$element>()]))
            }

            #[inline(always)]
            fn store(self, to: &mut [$element]) {
                to[0] = $unwrap(self);
            }

            fn exchange(self, _: Self, _: usize) -> (Self, Self) {
                unreachable!("one lane has no shorter runs")
            }
        }
    };
}

one_lane!(f64, f64, f64::from, f64::from);
one_lane!(Wrapping<u32>, u32, Wrapping, |x: Self| x.0);
one_lane!(Wrapping<u64>, u64, Wrapping, |x: Self| x.0);

macro_rules! int {
    ($word:ty, $double:ty) => {
        impl Int for Wrapping<$word> {
            #[inline(always)]
            fn mul_high(self, other: Self) -> Self {
                let product = <$double>::from(self.0).wrapping_mul(other.0.into());
                Wrapping((product >> <$word>::BITS) as $word)
            }

            #[inline(always)]
            fn reduce_once(self, m: Self) -> Self {
                let difference = self - m;
                // Add m back if the difference is negative, by a mask and not a branch.
                let negative = opaque((difference.0.cast_signed() >> (<$word>::BITS - 1)) as u32);
                difference + (m & Wrapping(negative.cast_signed() as $word))
            }

            #[inline(always)]
            fn shl(self, bits: u32) -> Self {
                self << bits as usize
            }

            #[inline(always)]
            fn shr(self, bits: u32) -> Self {
                self >> bits as usize
            }
        }
    };
}

int!(u32, u64);
int!(u64, u128);
