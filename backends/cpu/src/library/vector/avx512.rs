//! 512-bit vectors.

#![expect(unsafe_op_in_unsafe_fn, reason = "each body is intrinsics whose contract is the trait's own")]

use std::arch::x86_64::*;
use std::sync::LazyLock;

use half::{bf16, f16};

use super::{Stored, Target, Vector};

/// x86-64 with [`Avx2`](super::avx2::Avx2), and the foundation, short vectors and short elements of AVX-512.
pub struct Avx512;

impl Target for Avx512 {
    type F32 = __m512;
    type F64 = __m512d;
    type I32 = __m512i;
    const TILE_VECTORS: usize = 4;
    const L2_SHARE: usize = 512 << 10;

    #[inline(never)]
    #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx2,fma,f16c,bmi2")]
    unsafe fn enter<R>(f: impl FnOnce() -> R) -> R {
        f()
    }
}

impl Avx512 {
    /// Whether the machine also has the instructions that sum products of bytes.
    pub fn has_vnni() -> bool {
        is_x86_feature_detected!("avx512vnni")
    }

    /// Whether the machine has the instruction that sums products of `bf16` pairs, and it is faster than two FMAs. On
    /// Intel's it is not.
    pub fn has_fast_bf16() -> bool {
        static IS_AMD: LazyLock<bool> = LazyLock::new(|| __cpuid(0).ebx.to_le_bytes() == *b"Auth");
        is_x86_feature_detected!("avx512bf16") && *IS_AMD
    }

    /// Like [`Target::enter`], with the instruction for `bf16` too.
    #[inline(never)]
    #[target_feature(enable = "avx512bf16,avx512f,avx512vl,avx512bw,avx2,fma,f16c,bmi2")]
    pub unsafe fn enter_with_bf16<R>(f: impl FnOnce() -> R) -> R {
        f()
    }

    /// Like [`Target::enter`], with the instructions for bytes too.
    #[inline(never)]
    #[target_feature(enable = "avx512vnni,avx512f,avx512vl,avx512bw,avx2,fma,f16c,bmi2")]
    pub unsafe fn enter_with_vnni<R>(f: impl FnOnce() -> R) -> R {
        f()
    }
}

/// The bits of the first `count` lanes.
#[inline(always)]
fn mask(count: usize) -> u16 {
    ((1u32 << count) - 1) as u16
}

macro_rules! vector {
    (
        $vector:ty = [$scalar:ty; $lanes:literal], $index:ty,
        $zero:ident $splat:ident $add:ident $fma:ident $permute:ident $load:ident $store:ident $load_some:ident
        $store_some:ident $pick:ident
    ) => {
        impl Vector for $vector {
            type Target = Avx512;
            type Scalar = $scalar;
            type Lanes<T: Copy> = [T; $lanes];
            const LANES: usize = $lanes;

            #[inline(always)]
            unsafe fn zero() -> Self {
                $zero()
            }

            #[inline(always)]
            unsafe fn splat(from: *const $scalar) -> Self {
                $splat(*from)
            }

            #[inline(always)]
            unsafe fn add(self, other: Self) -> Self {
                $add(self, other)
            }

            #[inline(always)]
            unsafe fn mul_add(self, factor: Self, addend: Self) -> Self {
                $fma(self, factor, addend)
            }

            /// Interleaving the two halves of the square rotates the bits of each element's position by one.
            #[inline(always)]
            unsafe fn transpose(rows: &mut [Self; $lanes]) {
                const INTERLEAVED: [$index; 2 * $lanes] = {
                    let (mut sources, mut lane) = ([0; 2 * $lanes], 0);
                    while lane < sources.len() {
                        sources[lane] = (lane / 2 + lane % 2 * $lanes) as $index;
                        lane += 1;
                    }
                    sources
                };
                let sources = INTERLEAVED.as_ptr().cast::<[__m512i; 2]>().read_unaligned();
                for _ in 0..Self::LANES.ilog2() {
                    let before = *rows;
                    for row in 0..$lanes {
                        rows[row] = $permute(before[row / 2], sources[row % 2], before[row / 2 + $lanes / 2]);
                    }
                }
            }

            #[inline(always)]
            unsafe fn pick(self, from: Self, sources: &[i32; $lanes]) -> Self {
                let sources = _mm512_maskz_loadu_epi32(mask($lanes), sources.as_ptr());
                let picked = _mm512_cmpge_epi32_mask(sources, _mm512_setzero_si512());
                let sources =
                    if $lanes == 8 { _mm512_cvtepi32_epi64(_mm512_castsi512_si256(sources)) } else { sources };
                $pick(self, picked as _, sources, from)
            }
        }

        impl Stored<$vector> for $scalar {
            #[inline(always)]
            unsafe fn load(from: *const Self) -> $vector {
                $load(from)
            }

            #[inline(always)]
            unsafe fn store(to: *mut Self, value: $vector) {
                $store(to, value);
            }

            #[inline(always)]
            unsafe fn load_first(from: *const Self, count: usize) -> $vector {
                $load_some(mask(count) as _, from)
            }

            #[inline(always)]
            unsafe fn store_first(to: *mut Self, count: usize, value: $vector) {
                $store_some(to, mask(count) as _, value);
            }
        }
    };
}

vector!(
    __m512 = [f32; 16], u32,
    _mm512_setzero_ps _mm512_set1_ps _mm512_add_ps _mm512_fmadd_ps _mm512_permutex2var_ps
    _mm512_loadu_ps _mm512_storeu_ps _mm512_maskz_loadu_ps _mm512_mask_storeu_ps _mm512_mask_permutexvar_ps
);
vector!(
    __m512d = [f64; 8], u64,
    _mm512_setzero_pd _mm512_set1_pd _mm512_add_pd _mm512_fmadd_pd _mm512_permutex2var_pd
    _mm512_loadu_pd _mm512_storeu_pd _mm512_maskz_loadu_pd _mm512_mask_storeu_pd _mm512_mask_permutexvar_pd
);

macro_rules! halves {
    ($stored:ty, $widen:path, $narrow:path) => {
        impl Stored<__m512> for $stored {
            #[inline(always)]
            unsafe fn load(from: *const Self) -> __m512 {
                $widen(_mm256_loadu_si256(from.cast()))
            }

            #[inline(always)]
            unsafe fn store(to: *mut Self, value: __m512) {
                _mm256_storeu_si256(to.cast(), $narrow(value));
            }

            #[inline(always)]
            unsafe fn load_first(from: *const Self, count: usize) -> __m512 {
                $widen(_mm256_maskz_loadu_epi16(mask(count), from.cast()))
            }

            #[inline(always)]
            unsafe fn store_first(to: *mut Self, count: usize, value: __m512) {
                _mm256_mask_storeu_epi16(to.cast(), mask(count), $narrow(value));
            }
        }
    };
}

halves!(f16, _mm512_cvtph_ps, _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>);
halves!(bf16, from_bf16, to_bf16);

#[inline(always)]
unsafe fn from_bf16(halves: __m256i) -> __m512 {
    _mm512_castsi512_ps(_mm512_slli_epi32::<16>(_mm512_cvtepu16_epi32(halves)))
}

/// The instruction for this flushes subnormals.
#[inline(always)]
unsafe fn to_bf16(value: __m512) -> __m256i {
    let bits = _mm512_castps_si512(value);
    let odd = _mm512_and_si512(_mm512_srli_epi32::<16>(bits), _mm512_set1_epi32(1));
    let rounded = _mm512_add_epi32(bits, _mm512_add_epi32(odd, _mm512_set1_epi32(0x7fff)));
    let is_nan = _mm512_cmp_ps_mask::<_CMP_UNORD_Q>(value, value);
    _mm512_cvtepi32_epi16(_mm512_srli_epi32::<16>(_mm512_mask_or_epi32(
        rounded,
        is_nan,
        bits,
        _mm512_set1_epi32(1 << 22),
    )))
}
