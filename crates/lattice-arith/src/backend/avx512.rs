//! 512-bit vectors on x86-64.

use core::arch::x86_64::*;

use super::avx2::Avx2;
use crate::lanes::{Int, Lanes, Vector};

cpufeatures::new!(cpuid, "avx2", "avx512f", "avx512bw", "avx512dq", "avx512vl");

/// Proof that the processor has AVX-512 F, BW, DQ and VL.
#[derive(Clone, Copy)]
pub(crate) struct Avx512(Avx2);

impl Avx512 {
    #[inline]
    pub(super) fn detect() -> Option<Self> {
        Avx2::detect().filter(|_| cpuid::get()).map(Self)
    }

    #[inline]
    pub(crate) fn run<R>(self, kernel: impl FnOnce(Self) -> R) -> R {
        #[target_feature(enable = "avx2,avx512f,avx512bw,avx512dq,avx512vl")]
        fn enabled<R>(lanes: Avx512, kernel: impl FnOnce(Avx512) -> R) -> R {
            kernel(lanes)
        }
        // SAFETY: `self` proves the instructions.
        unsafe { enabled(self, kernel) }
    }
}

impl Lanes for Avx512 {
    type U32 = U32;
    type U64 = U64;
    type F64 = F64;
    /// The even lanes, then the odd ones.
    type Sums = [U64; 2];
    type Narrow = Avx2;

    #[inline(always)]
    fn narrow(self) -> Avx2 {
        self.0
    }

    #[inline(always)]
    fn to_bits(self, x: F64) -> U64 {
        // SAFETY: `self` proves the instructions.
        U64(unsafe { _mm512_castpd_si512(x.0) })
    }

    #[inline(always)]
    fn to_float(self, bits: U64) -> F64 {
        // SAFETY: `self` proves the instructions.
        F64(unsafe { _mm512_castsi512_pd(bits.0) })
    }

    #[inline(always)]
    fn max(self, a: U32, b: U32) -> U32 {
        // SAFETY: `self` proves the instructions.
        U32(unsafe { _mm512_max_epu32(a.0, b.0) })
    }

    #[inline(always)]
    fn zero_sums(self) -> [U64; 2] {
        [self.u64(0); 2]
    }

    #[inline(always)]
    fn add_products(self, [even, odd]: [U64; 2], a: U32, b: U32) -> [U64; 2] {
        // SAFETY: `self` proves the instructions.
        unsafe {
            [even + U64(mul_even(a.0, b.0)), odd + U64(mul_even(odd_lanes(a.0), odd_lanes(b.0)))]
        }
    }

    #[inline(always)]
    fn halves(self, [even, odd]: [U64; 2]) -> (U32, U32) {
        // SAFETY: `self` proves the instructions.
        let [low, high] = unsafe { exchange(even.0, odd.0, 4) };
        (U32(low), U32(high))
    }

    #[inline(always)]
    fn rows_within(self, rows: &[[u8; 32]; 8], offsets: &[u8; 32], bound: u16) -> u8 {
        // SAFETY: `self` proves the instructions, and each load covers exactly one array.
        unsafe {
            let offsets = _mm512_broadcast_i64x4(_mm256_loadu_si256(offsets.as_ptr().cast()));
            // A signed byte's size is 128 less its distance from 128, which one instruction sums.
            let mut quarters = [_mm512_set1_epi8(i8::MIN); 4];
            for (sums, pair) in quarters.iter_mut().zip(rows.as_chunks::<2>().0) {
                let high = _mm512_and_si512(
                    _mm512_loadu_si512(pair.as_ptr().cast()),
                    _mm512_set1_epi8(-16),
                );
                *sums = _mm512_sad_epu8(_mm512_add_epi8(high, offsets), *sums);
            }
            // Each row has left four partial sums. Pack them closer, and add them to one a row.
            let [a, b, c, d] = quarters;
            let packed = _mm512_packus_epi32(_mm512_packus_epi32(a, b), _mm512_packus_epi32(c, d));
            let by_row = _mm512_setr_epi32(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15);
            let halves =
                _mm512_permutexvar_epi32(by_row, _mm512_madd_epi16(packed, _mm512_set1_epi16(1)));
            let sums = _mm256_add_epi32(
                _mm512_castsi512_si256(halves),
                _mm512_extracti64x4_epi64::<1>(halves),
            );
            _mm256_cmpge_epi32_mask(sums, _mm256_set1_epi32(32 * 128 - i32::from(bound)))
        }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        self.0.prefetch(address);
    }
}

vector!(U32(__m512i): [u32; 16], Avx512, __m512i);
vector!(U64(__m512i): [u64; 8], Avx512, __m512i);
vector!(F64(__m512d): [f64; 8], Avx512, __m512i);
operators!(U32: Add add _mm512_add_epi32, Sub sub _mm512_sub_epi32, Mul mul _mm512_mullo_epi32);
operators!(U64: Add add _mm512_add_epi64, Sub sub _mm512_sub_epi64, Mul mul _mm512_mullo_epi64);
operators!(F64: Add add _mm512_add_pd, Sub sub _mm512_sub_pd, Mul mul _mm512_mul_pd);
operators!(U32: BitAnd bitand _mm512_and_si512, BitOr bitor _mm512_or_si512);
operators!(U32: BitXor bitxor _mm512_xor_si512);
operators!(U64: BitAnd bitand _mm512_and_si512, BitOr bitor _mm512_or_si512);
operators!(U64: BitXor bitxor _mm512_xor_si512);

impl Int for U32 {
    #[inline(always)]
    fn mul_high(self, other: Self) -> Self {
        // SAFETY: `self` proves the instructions.
        Self(unsafe {
            let even = mul_even(self.0, other.0);
            let odd = mul_even(odd_lanes(self.0), odd_lanes(other.0));
            exchange(even, odd, 4)[1]
        })
    }

    #[inline(always)]
    fn reduce_once(self, m: Self) -> Self {
        // SAFETY: `self` proves the instructions.
        Self(unsafe { _mm512_min_epu32(self.0, (self - m).0) })
    }

    #[inline(always)]
    fn shl(self, bits: u32) -> Self {
        // SAFETY: `self` proves the instructions.
        Self(unsafe { _mm512_sllv_epi32(self.0, _mm512_set1_epi32(bits.cast_signed())) })
    }

    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        // SAFETY: `self` proves the instructions.
        Self(unsafe { _mm512_srlv_epi32(self.0, _mm512_set1_epi32(bits.cast_signed())) })
    }
}

impl Int for U64 {
    #[inline(always)]
    fn mul_high(self, other: Self) -> Self {
        // SAFETY: `self` proves the instructions.
        unsafe {
            // No instruction does this, so it is long multiplication on 32-bit halves.
            let a = self.0;
            let b = other.0;
            let a_high = odd_lanes(self.0);
            let b_high = odd_lanes(other.0);
            let first = Self(mul_even(a_high, b)) + Self(mul_even(a, b)).shr(32);
            let second = Self(mul_even(a, b_high)) + (first & Self(_mm512_set1_epi64(0xffff_ffff)));
            Self(mul_even(a_high, b_high)) + first.shr(32) + second.shr(32)
        }
    }

    #[inline(always)]
    fn reduce_once(self, m: Self) -> Self {
        // SAFETY: `self` proves the instructions.
        Self(unsafe { _mm512_min_epu64(self.0, (self - m).0) })
    }

    #[inline(always)]
    fn shl(self, bits: u32) -> Self {
        // SAFETY: `self` proves the instructions.
        Self(unsafe { _mm512_sllv_epi64(self.0, _mm512_set1_epi64(bits.into())) })
    }

    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        // SAFETY: `self` proves the instructions.
        Self(unsafe { _mm512_srlv_epi64(self.0, _mm512_set1_epi64(bits.into())) })
    }
}

/// The 64-bit products of the even 32-bit lanes.
#[inline]
#[target_feature(enable = "avx512f")]
fn mul_even(a: __m512i, b: __m512i) -> __m512i {
    _mm512_mul_epu32(a, b)
}

/// Copies each odd 32-bit lane over the even one below it.
#[inline]
#[target_feature(enable = "avx512f")]
fn odd_lanes(a: __m512i) -> __m512i {
    _mm512_shuffle_epi32::<0b11_11_01_01>(a)
}

/// `Vector::exchange` on runs of that many bytes.
#[inline]
#[target_feature(enable = "avx512f")]
fn exchange(a: __m512i, b: __m512i, bytes: usize) -> [__m512i; 2] {
    match bytes {
        4 => [
            _mm512_mask_shuffle_epi32::<0b10_10_00_00>(a, 0xaaaa, b),
            _mm512_mask_shuffle_epi32::<0b11_11_01_01>(b, 0x5555, a),
        ],
        8 => [_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b)],
        16 => [
            _mm512_mask_permutex_epi64::<0b01_00_01_00>(a, 0xcc, b),
            _mm512_mask_permutex_epi64::<0b11_10_11_10>(b, 0x33, a),
        ],
        _ => [
            _mm512_shuffle_i64x2::<0b01_00_01_00>(a, b),
            _mm512_shuffle_i64x2::<0b11_10_11_10>(a, b),
        ],
    }
}
