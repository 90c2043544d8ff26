//! 256-bit vectors.

#![expect(unsafe_op_in_unsafe_fn, reason = "each body is intrinsics whose contract is the trait's own")]

use std::arch::x86_64::*;

use half::{bf16, f16};

use super::{Stored, Target, Vector};

/// x86-64 with AVX2, FMA, F16C and BMI2.
pub struct Avx2;

impl Target for Avx2 {
    type F32 = __m256;
    type F64 = __m256d;
    type I32 = __m256i;

    #[inline(never)]
    #[target_feature(enable = "avx2,fma,f16c,bmi2")]
    unsafe fn enter<R>(f: impl FnOnce() -> R) -> R {
        f()
    }
}

/// All ones in the first `count` 32-bit lanes.
#[inline(always)]
unsafe fn mask(count: usize) -> __m256i {
    _mm256_cmpgt_epi32(_mm256_set1_epi32(count as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
}

impl Vector for __m256 {
    type Target = Avx2;
    type Scalar = f32;
    type Lanes<T: Copy> = [T; 8];
    const LANES: usize = 8;

    #[inline(always)]
    unsafe fn zero() -> Self {
        _mm256_setzero_ps()
    }

    #[inline(always)]
    unsafe fn splat(from: *const f32) -> Self {
        _mm256_set1_ps(*from)
    }

    #[inline(always)]
    unsafe fn add(self, other: Self) -> Self {
        _mm256_add_ps(self, other)
    }

    #[inline(always)]
    unsafe fn mul_add(self, factor: Self, addend: Self) -> Self {
        _mm256_fmadd_ps(self, factor, addend)
    }

    #[inline(always)]
    unsafe fn transpose(rows: &mut Self::Lanes<Self>) {
        // Swapping 128-bit halves first lets the compiler fold that step into the loads.
        let mut halves = *rows;
        for i in 0..4 {
            halves[i] = _mm256_permute2f128_ps::<0x20>(rows[i], rows[i + 4]);
            halves[i + 4] = _mm256_permute2f128_ps::<0x31>(rows[i], rows[i + 4]);
        }
        for i in [0, 4] {
            let (a, b, c, d) = (halves[i], halves[i + 1], halves[i + 2], halves[i + 3]);
            let (ab_low, ab_high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
            let (cd_low, cd_high) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
            rows[i] = _mm256_shuffle_ps::<0x44>(ab_low, cd_low);
            rows[i + 1] = _mm256_shuffle_ps::<0xee>(ab_low, cd_low);
            rows[i + 2] = _mm256_shuffle_ps::<0x44>(ab_high, cd_high);
            rows[i + 3] = _mm256_shuffle_ps::<0xee>(ab_high, cd_high);
        }
    }

    #[inline(always)]
    unsafe fn pick(self, from: Self, sources: &[i32; 8]) -> Self {
        let sources = _mm256_loadu_si256(sources.as_ptr().cast());
        _mm256_blendv_ps(_mm256_permutevar8x32_ps(from, sources), self, _mm256_castsi256_ps(sources))
    }
}

impl Vector for __m256d {
    type Target = Avx2;
    type Scalar = f64;
    type Lanes<T: Copy> = [T; 4];
    const LANES: usize = 4;

    #[inline(always)]
    unsafe fn zero() -> Self {
        _mm256_setzero_pd()
    }

    #[inline(always)]
    unsafe fn splat(from: *const f64) -> Self {
        _mm256_set1_pd(*from)
    }

    #[inline(always)]
    unsafe fn add(self, other: Self) -> Self {
        _mm256_add_pd(self, other)
    }

    #[inline(always)]
    unsafe fn mul_add(self, factor: Self, addend: Self) -> Self {
        _mm256_fmadd_pd(self, factor, addend)
    }

    #[inline(always)]
    unsafe fn transpose(rows: &mut Self::Lanes<Self>) {
        let [a, b, c, d] = *rows;
        let (ac_low, ac_high) = (_mm256_permute2f128_pd::<0x20>(a, c), _mm256_permute2f128_pd::<0x31>(a, c));
        let (bd_low, bd_high) = (_mm256_permute2f128_pd::<0x20>(b, d), _mm256_permute2f128_pd::<0x31>(b, d));
        rows[0] = _mm256_unpacklo_pd(ac_low, bd_low);
        rows[1] = _mm256_unpackhi_pd(ac_low, bd_low);
        rows[2] = _mm256_unpacklo_pd(ac_high, bd_high);
        rows[3] = _mm256_unpackhi_pd(ac_high, bd_high);
    }

    #[inline(always)]
    unsafe fn pick(self, from: Self, sources: &[i32; 4]) -> Self {
        let halves = std::array::from_fn(|half| 2 * sources[half / 2] + half as i32 % 2);
        _mm256_castps_pd(_mm256_castpd_ps(self).pick(_mm256_castpd_ps(from), &halves))
    }
}

impl Stored<__m256> for f32 {
    #[inline(always)]
    unsafe fn load(from: *const Self) -> __m256 {
        _mm256_loadu_ps(from)
    }

    #[inline(always)]
    unsafe fn store(to: *mut Self, value: __m256) {
        _mm256_storeu_ps(to, value);
    }

    #[inline(always)]
    unsafe fn load_first(from: *const Self, count: usize) -> __m256 {
        _mm256_maskload_ps(from, mask(count))
    }

    #[inline(always)]
    unsafe fn store_first(to: *mut Self, count: usize, value: __m256) {
        _mm256_maskstore_ps(to, mask(count), value);
    }
}

impl Stored<__m256d> for f64 {
    #[inline(always)]
    unsafe fn load(from: *const Self) -> __m256d {
        _mm256_loadu_pd(from)
    }

    #[inline(always)]
    unsafe fn store(to: *mut Self, value: __m256d) {
        _mm256_storeu_pd(to, value);
    }

    #[inline(always)]
    unsafe fn load_first(from: *const Self, count: usize) -> __m256d {
        _mm256_maskload_pd(from, mask(2 * count))
    }

    #[inline(always)]
    unsafe fn store_first(to: *mut Self, count: usize, value: __m256d) {
        _mm256_maskstore_pd(to, mask(2 * count), value);
    }
}

impl Stored<__m256> for f16 {
    #[inline(always)]
    unsafe fn load(from: *const Self) -> __m256 {
        _mm256_cvtph_ps(_mm_loadu_si128(from.cast()))
    }

    #[inline(always)]
    unsafe fn store(to: *mut Self, value: __m256) {
        _mm_storeu_si128(to.cast(), _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(value));
    }
}

impl Stored<__m256> for bf16 {
    #[inline(always)]
    unsafe fn load(from: *const Self) -> __m256 {
        _mm256_castsi256_ps(_mm256_slli_epi32::<16>(_mm256_cvtepu16_epi32(_mm_loadu_si128(from.cast()))))
    }

    #[inline(always)]
    unsafe fn store(to: *mut Self, value: __m256) {
        let bits = _mm256_castps_si256(value);
        let odd = _mm256_and_si256(_mm256_srli_epi32::<16>(bits), _mm256_set1_epi32(1));
        let rounded = _mm256_add_epi32(bits, _mm256_add_epi32(odd, _mm256_set1_epi32(0x7fff)));
        let quiet = _mm256_or_si256(bits, _mm256_set1_epi32(1 << 22));
        let is_nan = _mm256_castps_si256(_mm256_cmp_ps::<_CMP_UNORD_Q>(value, value));
        let high = _mm256_srli_epi32::<16>(_mm256_blendv_epi8(rounded, quiet, is_nan));
        _mm_storeu_si128(
            to.cast(),
            _mm_packus_epi32(_mm256_castsi256_si128(high), _mm256_extracti128_si256::<1>(high)),
        );
    }
}
