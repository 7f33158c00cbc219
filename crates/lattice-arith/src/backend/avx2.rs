//! 256-bit vectors on x86-64.

use core::arch::x86_64::*;

use crate::lanes::{Int, Lanes, Vector};

cpufeatures::new!(cpuid, "avx2");

/// Proof that the processor has AVX2.
#[derive(Clone, Copy)]
pub(crate) struct Avx2(());

impl Avx2 {
    #[inline]
    pub(super) fn detect() -> Option<Self> {
        cpuid::get().then_some(Self(()))
    }

    #[inline]
    pub(crate) fn run<R>(self, kernel: impl FnOnce(Self) -> R) -> R {
        #[target_feature(enable = "avx2")]
        fn enabled<R>(lanes: Avx2, kernel: impl FnOnce(Avx2) -> R) -> R {
            kernel(lanes)
        }
        // SAFETY: `self` proves the instructions.
        unsafe { enabled(self, kernel) }
    }
}

impl Lanes for Avx2 {
    type U32 = U32;
    type U64 = U64;
    type F64 = F64;
    /// The even lanes, then the odd ones.
    type Sums = [U64; 2];
    type Narrow = Self;

    #[inline(always)]
    fn narrow(self) -> Self {
        self
    }

    #[inline(always)]
    fn to_bits(self, x: F64) -> U64 {
        // SAFETY: `self` proves the instructions.
        U64(unsafe { _mm256_castpd_si256(x.0) })
    }

    #[inline(always)]
    fn to_float(self, bits: U64) -> F64 {
        // SAFETY: `self` proves the instructions.
        F64(unsafe { _mm256_castsi256_pd(bits.0) })
    }

    #[inline(always)]
    fn max(self, a: U32, b: U32) -> U32 {
        // SAFETY: `self` proves the instructions.
        U32(unsafe { _mm256_max_epu32(a.0, b.0) })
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
            let offsets = _mm256_loadu_si256(offsets.as_ptr().cast());
            // A signed byte's size is 128 less its distance from 128, which one instruction sums.
            let mut quarters = [_mm256_set1_epi8(i8::MIN); 8];
            for (sums, row) in quarters.iter_mut().zip(rows) {
                let high = _mm256_and_si256(
                    _mm256_loadu_si256(row.as_ptr().cast()),
                    _mm256_set1_epi8(-16),
                );
                *sums = _mm256_sad_epu8(_mm256_add_epi8(high, offsets), *sums);
            }
            // Each row has left four partial sums. Pack them closer, and add them to one a row.
            let [a, b, c, d, e, f, g, h] = quarters;
            let first = _mm256_packus_epi32(_mm256_packus_epi32(a, b), _mm256_packus_epi32(c, d));
            let last = _mm256_packus_epi32(_mm256_packus_epi32(e, f), _mm256_packus_epi32(g, h));
            let [low, high] = exchange(first, last, 16);
            let sums = _mm256_madd_epi16(_mm256_add_epi16(low, high), _mm256_set1_epi16(1));
            let is_far = _mm256_sub_epi32(sums, _mm256_set1_epi32(32 * 128 - i32::from(bound)));
            !_mm256_movemask_ps(_mm256_castsi256_ps(is_far)) as u8
        }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        // SAFETY: a prefetch never faults, and all of x86-64 has it.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }
}

vector!(U32(__m256i): [u32; 8], Avx2, __m256i);
vector!(U64(__m256i): [u64; 4], Avx2, __m256i);
vector!(F64(__m256d): [f64; 4], Avx2, __m256i);
operators!(U32: Add add _mm256_add_epi32, Sub sub _mm256_sub_epi32, Mul mul _mm256_mullo_epi32);
operators!(U64: Add add _mm256_add_epi64, Sub sub _mm256_sub_epi64, Mul mul mul_low_64);
operators!(F64: Add add _mm256_add_pd, Sub sub _mm256_sub_pd, Mul mul _mm256_mul_pd);
operators!(U32: BitAnd bitand _mm256_and_si256, BitOr bitor _mm256_or_si256);
operators!(U32: BitXor bitxor _mm256_xor_si256);
operators!(U64: BitAnd bitand _mm256_and_si256, BitOr bitor _mm256_or_si256);
operators!(U64: BitXor bitxor _mm256_xor_si256);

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
        Self(unsafe { _mm256_min_epu32(self.0, (self - m).0) })
    }

    #[inline(always)]
    fn shl(self, bits: u32) -> Self {
        // SAFETY: `self` proves the instructions.
        Self(unsafe { _mm256_sllv_epi32(self.0, _mm256_set1_epi32(bits.cast_signed())) })
    }

    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        // SAFETY: `self` proves the instructions.
        Self(unsafe { _mm256_srlv_epi32(self.0, _mm256_set1_epi32(bits.cast_signed())) })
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
            let second =
                Self(mul_even(a, b_high)) + (first & Self(_mm256_set1_epi64x(0xffff_ffff)));
            Self(mul_even(a_high, b_high)) + first.shr(32) + second.shr(32)
        }
    }

    #[inline(always)]
    fn reduce_once(self, m: Self) -> Self {
        // SAFETY: `self` proves the instructions.
        unsafe {
            // AVX2 has no minimum of 64-bit lanes, but this blend chooses by the sign bit.
            let difference = _mm256_castsi256_pd((self - m).0);
            let chosen = _mm256_blendv_pd(difference, _mm256_castsi256_pd(self.0), difference);
            Self(_mm256_castpd_si256(chosen))
        }
    }

    #[inline(always)]
    fn shl(self, bits: u32) -> Self {
        // SAFETY: `self` proves the instructions.
        Self(unsafe { _mm256_sllv_epi64(self.0, _mm256_set1_epi64x(bits.into())) })
    }

    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        // SAFETY: `self` proves the instructions.
        Self(unsafe { _mm256_srlv_epi64(self.0, _mm256_set1_epi64x(bits.into())) })
    }
}

/// The 64-bit products of the even 32-bit lanes.
#[inline]
#[target_feature(enable = "avx2")]
fn mul_even(a: __m256i, b: __m256i) -> __m256i {
    _mm256_mul_epu32(a, b)
}

/// Copies each odd 32-bit lane over the even one below it.
#[inline]
#[target_feature(enable = "avx2")]
fn odd_lanes(a: __m256i) -> __m256i {
    _mm256_shuffle_epi32::<0b11_11_01_01>(a)
}

#[inline]
#[target_feature(enable = "avx2")]
fn mul_low_64(a: __m256i, b: __m256i) -> __m256i {
    let cross = _mm256_add_epi64(mul_even(odd_lanes(a), b), mul_even(a, odd_lanes(b)));
    _mm256_add_epi64(mul_even(a, b), _mm256_slli_epi64::<32>(cross))
}

/// `Vector::exchange` on runs of that many bytes.
#[inline]
#[target_feature(enable = "avx2")]
fn exchange(a: __m256i, b: __m256i, bytes: usize) -> [__m256i; 2] {
    match bytes {
        4 => [
            _mm256_blend_epi32::<0xaa>(a, _mm256_shuffle_epi32::<0b10_10_00_00>(b)),
            _mm256_blend_epi32::<0xaa>(odd_lanes(a), b),
        ],
        8 => [_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)],
        _ => [_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b)],
    }
}
