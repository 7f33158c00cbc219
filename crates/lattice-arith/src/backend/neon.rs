//! 128-bit vectors on aarch64.

use core::arch::aarch64::*;
use core::arch::asm;

use crate::lanes::{Int, Lanes, Vector};

/// Proof that the processor has NEON: this file is compiled only for targets that do.
#[derive(Clone, Copy)]
pub(crate) struct Neon;

impl Neon {
    #[inline]
    pub(crate) fn run<R>(self, kernel: impl FnOnce(Self) -> R) -> R {
        kernel(self)
    }
}

impl Lanes for Neon {
    type U32 = U32;
    type U64 = U64;
    type F64 = F64;
    /// The first two lanes, then the last two.
    type Sums = [U64; 2];
    type Narrow = Self;

    #[inline(always)]
    fn narrow(self) -> Self {
        self
    }

    #[inline(always)]
    fn to_bits(self, x: F64) -> U64 {
        // SAFETY: the target has NEON.
        U64(unsafe { vreinterpretq_u64_f64(x.0) })
    }

    #[inline(always)]
    fn to_float(self, bits: U64) -> F64 {
        // SAFETY: the target has NEON.
        F64(unsafe { vreinterpretq_f64_u64(bits.0) })
    }

    #[inline(always)]
    fn max(self, a: U32, b: U32) -> U32 {
        // SAFETY: the target has NEON.
        U32(unsafe { vmaxq_u32(a.0, b.0) })
    }

    #[inline(always)]
    fn zero_sums(self) -> [U64; 2] {
        [self.u64(0); 2]
    }

    #[inline(always)]
    fn add_products(self, [first, last]: [U64; 2], a: U32, b: U32) -> [U64; 2] {
        // SAFETY: the target has NEON.
        unsafe {
            [
                U64(vmlal_u32(first.0, vget_low_u32(a.0), vget_low_u32(b.0))),
                U64(vmlal_high_u32(last.0, a.0, b.0)),
            ]
        }
    }

    #[inline(always)]
    fn halves(self, [first, last]: [U64; 2]) -> (U32, U32) {
        // SAFETY: the target has NEON.
        unsafe {
            let first = vreinterpretq_u32_u64(first.0);
            let last = vreinterpretq_u32_u64(last.0);
            (U32(vuzp1q_u32(first, last)), U32(vuzp2q_u32(first, last)))
        }
    }

    #[inline(always)]
    fn rows_within(self, rows: &[[u8; 32]; 8], offsets: &[u8; 32], bound: u16) -> u8 {
        // SAFETY: the target has NEON, and each load covers one half of an array.
        unsafe {
            let mut partial = [vdupq_n_u16(0); 8];
            for (sums, row) in partial.iter_mut().zip(rows) {
                for half in [0, 16] {
                    let high = vandq_u8(vld1q_u8(row[half..].as_ptr()), vdupq_n_u8(0xf0));
                    let moved =
                        vreinterpretq_s8_u8(vaddq_u8(high, vld1q_u8(offsets[half..].as_ptr())));
                    *sums = vpadalq_u8(*sums, vreinterpretq_u8_s8(vabsq_s8(moved)));
                }
            }
            let [a, b, c, d, e, f, g, h] = partial;
            let first = vpaddq_u16(vpaddq_u16(a, b), vpaddq_u16(c, d));
            let last = vpaddq_u16(vpaddq_u16(e, f), vpaddq_u16(g, h));
            let within = vmovn_u16(vcleq_u16(vpaddq_u16(first, last), vdupq_n_u16(bound)));
            // NEON cannot gather sign bits, so each row keeps a bit of its own and they are summed.
            vaddv_u8(vand_u8(within, vcreate_u8(0x8040_2010_0804_0201)))
        }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        // SAFETY: a prefetch never faults and changes nothing.
        unsafe {
            asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
        }
    }
}

vector!(U32(uint32x4_t): [u32; 4], Neon, uint32x4_t);
vector!(U64(uint64x2_t): [u64; 2], Neon, uint32x4_t);
vector!(F64(float64x2_t): [f64; 2], Neon, uint32x4_t);
operators!(U32: Add add vaddq_u32, Sub sub vsubq_u32, Mul mul vmulq_u32);
operators!(U64: Add add vaddq_u64, Sub sub vsubq_u64, Mul mul mul_low_64);
operators!(F64: Add add vaddq_f64, Sub sub vsubq_f64, Mul mul vmulq_f64);
operators!(U32: BitAnd bitand vandq_u32, BitOr bitor vorrq_u32, BitXor bitxor veorq_u32);
operators!(U64: BitAnd bitand vandq_u64, BitOr bitor vorrq_u64, BitXor bitxor veorq_u64);

impl Int for U32 {
    #[inline(always)]
    fn mul_high(self, other: Self) -> Self {
        Neon.halves(Neon.add_products(Neon.zero_sums(), self, other)).1
    }

    #[inline(always)]
    fn reduce_once(self, m: Self) -> Self {
        // SAFETY: the target has NEON.
        Self(unsafe { vminq_u32(self.0, (self - m).0) })
    }

    #[inline(always)]
    fn shl(self, bits: u32) -> Self {
        // SAFETY: the target has NEON.
        Self(unsafe { vshlq_u32(self.0, vdupq_n_s32(bits.cast_signed())) })
    }

    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        // SAFETY: the target has NEON.
        Self(unsafe { vshlq_u32(self.0, vdupq_n_s32(-bits.cast_signed())) })
    }
}

impl Int for U64 {
    #[inline(always)]
    fn mul_high(self, other: Self) -> Self {
        // SAFETY: the target has NEON.
        unsafe {
            // No instruction does this, so it is long multiplication on 32-bit halves.
            let a = vmovn_u64(self.0);
            let a_high = vshrn_n_u64::<32>(self.0);
            let b = vmovn_u64(other.0);
            let b_high = vshrn_n_u64::<32>(other.0);
            let first = vmlal_u32(vshrq_n_u64::<32>(vmull_u32(a, b)), a_high, b);
            let second = vmlal_u32(vandq_u64(first, vdupq_n_u64(0xffff_ffff)), a, b_high);
            let carries = vsraq_n_u64::<32>(vshrq_n_u64::<32>(first), second);
            Self(vmlal_u32(carries, a_high, b_high))
        }
    }

    #[inline(always)]
    fn reduce_once(self, m: Self) -> Self {
        // SAFETY: the target has NEON.
        self - (m & Self(unsafe { vcgeq_u64(self.0, m.0) }))
    }

    #[inline(always)]
    fn shl(self, bits: u32) -> Self {
        // SAFETY: the target has NEON.
        Self(unsafe { vshlq_u64(self.0, vdupq_n_s64(bits.into())) })
    }

    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        // SAFETY: the target has NEON.
        Self(unsafe { vshlq_u64(self.0, vdupq_n_s64(-i64::from(bits))) })
    }
}

#[inline]
#[target_feature(enable = "neon")]
fn mul_low_64(a: uint64x2_t, b: uint64x2_t) -> uint64x2_t {
    let cross = vmulq_u32(vreinterpretq_u32_u64(a), vrev64q_u32(vreinterpretq_u32_u64(b)));
    vmlal_u32(vshlq_n_u64::<32>(vpaddlq_u32(cross)), vmovn_u64(a), vmovn_u64(b))
}

/// `Vector::exchange` on runs of that many bytes.
#[inline]
#[target_feature(enable = "neon")]
fn exchange(a: uint32x4_t, b: uint32x4_t, bytes: usize) -> [uint32x4_t; 2] {
    match bytes {
        4 => [vtrn1q_u32(a, b), vtrn2q_u32(a, b)],
        _ => [
            vcombine_u32(vget_low_u32(a), vget_low_u32(b)),
            vcombine_u32(vget_high_u32(a), vget_high_u32(b)),
        ],
    }
}
