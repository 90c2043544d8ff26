//! x86's vectors of 32-bit integers. They move their lanes as the floats of that width do.

#![expect(unsafe_op_in_unsafe_fn, reason = "each body is intrinsics whose contract is the trait's own")]

use std::arch::asm;
use std::arch::x86_64::*;

use super::{Integers, Stored, Vector};

macro_rules! vector {
    (
        $vector:ty, $floats:ty, $to_bits:ident $from_bits:ident $splat:ident $add:ident $multiply:ident,
        $pin:ident $register:ident $feature:literal
    ) => {
        /// Hides where a sum came from. The compiler would regroup the sums of a tile, and run out of registers.
        #[inline]
        #[target_feature(enable = $feature)]
        unsafe fn $pin(mut sum: $vector) -> $vector {
            asm!("/* {} */", inout($register) sum, options(pure, nomem, nostack, preserves_flags));
            sum
        }

        impl Vector for $vector {
            type Target = <$floats as Vector>::Target;
            type Scalar = i32;
            type Lanes<T: Copy> = [T; <$floats>::LANES];
            const LANES: usize = <$floats>::LANES;

            #[inline(always)]
            unsafe fn zero() -> Self {
                $splat(0)
            }

            #[inline(always)]
            unsafe fn splat(from: *const i32) -> Self {
                $splat(*from)
            }

            #[inline(always)]
            unsafe fn add(self, other: Self) -> Self {
                $add(self, other)
            }

            #[inline(always)]
            unsafe fn mul_add(self, factor: Self, addend: Self) -> Self {
                $pin($add($multiply(self, factor), addend))
            }

            #[inline(always)]
            unsafe fn transpose(rows: &mut Self::Lanes<Self>) {
                <$floats>::transpose(&mut *std::ptr::from_mut(rows).cast());
            }

            #[inline(always)]
            unsafe fn pick(self, from: Self, sources: &Self::Lanes<i32>) -> Self {
                $to_bits($from_bits(self).pick($from_bits(from), sources))
            }
        }

        impl Stored<$vector> for i32 {
            #[inline(always)]
            unsafe fn load(from: *const Self) -> $vector {
                $to_bits(f32::load(from.cast()))
            }

            #[inline(always)]
            unsafe fn store(to: *mut Self, value: $vector) {
                f32::store(to.cast(), $from_bits(value));
            }

            #[inline(always)]
            unsafe fn load_first(from: *const Self, count: usize) -> $vector {
                $to_bits(f32::load_first(from.cast(), count))
            }

            #[inline(always)]
            unsafe fn store_first(to: *mut Self, count: usize, value: $vector) {
                f32::store_first(to.cast(), count, $from_bits(value));
            }
        }
    };
}

vector!(
    __m256i, __m256, _mm256_castps_si256 _mm256_castsi256_ps _mm256_set1_epi32 _mm256_add_epi32 _mm256_mullo_epi32,
    pin_256 ymm_reg "avx2"
);
vector!(
    __m512i, __m512, _mm512_castps_si512 _mm512_castsi512_ps _mm512_set1_epi32 _mm512_add_epi32 _mm512_mullo_epi32,
    pin_512 zmm_reg "avx512f"
);

/// The shifts that bring each 4-bit integer of a word to its top.
#[inline(always)]
unsafe fn nibble_shifts() -> __m256i {
    _mm256_setr_epi32(28, 24, 20, 16, 12, 8, 4, 0)
}

impl Integers for __m256i {
    type Floats = __m256;

    #[inline(always)]
    unsafe fn widen(from: *const u8, bits: usize, signed: bool) -> Self {
        match (bits, signed) {
            (8, true) => _mm256_cvtepi8_epi32(_mm_loadu_si64(from)),
            (8, false) => _mm256_cvtepu8_epi32(_mm_loadu_si64(from)),
            (_, true) => _mm256_cvtepi16_epi32(_mm_loadu_si128(from.cast())),
            (_, false) => _mm256_cvtepu16_epi32(_mm_loadu_si128(from.cast())),
        }
    }

    #[inline(always)]
    unsafe fn nibbles(word: u64, signed: bool) -> Self {
        let top = _mm256_sllv_epi32(_mm256_set1_epi32(word as i32), nibble_shifts());
        if signed { _mm256_srai_epi32::<28>(top) } else { _mm256_srli_epi32::<28>(top) }
    }

    #[inline(always)]
    unsafe fn narrow(self, to: *mut u8, bits: usize) {
        let low = self.field(bits, 0);
        let halves = _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256::<1>(low));
        match bits {
            8 => _mm_storeu_si64(to, _mm_packus_epi16(halves, halves)),
            16 => _mm_storeu_si128(to.cast(), halves),
            _ => _mm256_storeu_si256(to.cast(), self),
        }
    }

    #[inline(always)]
    unsafe fn field(self, bits: usize, shift: usize) -> Self {
        let low = _mm256_and_si256(self, _mm256_set1_epi32((u32::MAX >> (32 - bits)) as i32));
        _mm256_sllv_epi32(low, _mm256_set1_epi32(shift as i32))
    }

    #[inline(always)]
    unsafe fn mul_add_pairs(self, factor: Self, addend: Self) -> Self {
        pin_256(addend.add(_mm256_madd_epi16(self, factor)))
    }

    #[inline(always)]
    unsafe fn to_floats(self) -> __m256 {
        _mm256_cvtepi32_ps(self)
    }
}

impl Integers for __m512i {
    type Floats = __m512;

    #[inline(always)]
    unsafe fn widen(from: *const u8, bits: usize, signed: bool) -> Self {
        match (bits, signed) {
            (8, true) => _mm512_cvtepi8_epi32(_mm_loadu_si128(from.cast())),
            (8, false) => _mm512_cvtepu8_epi32(_mm_loadu_si128(from.cast())),
            (_, true) => _mm512_cvtepi16_epi32(_mm256_loadu_si256(from.cast())),
            (_, false) => _mm512_cvtepu16_epi32(_mm256_loadu_si256(from.cast())),
        }
    }

    #[inline(always)]
    unsafe fn nibbles(word: u64, signed: bool) -> Self {
        let halves = _mm512_setr_epi32(0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1);
        let words = _mm512_permutexvar_epi32(halves, _mm512_set1_epi64(word as i64));
        let top = _mm512_sllv_epi32(words, _mm512_broadcast_i64x4(nibble_shifts()));
        if signed { _mm512_srai_epi32::<28>(top) } else { _mm512_srli_epi32::<28>(top) }
    }

    #[inline(always)]
    unsafe fn narrow(self, to: *mut u8, bits: usize) {
        match bits {
            8 => _mm_storeu_si128(to.cast(), _mm512_cvtepi32_epi8(self)),
            16 => _mm256_storeu_si256(to.cast(), _mm512_cvtepi32_epi16(self)),
            _ => _mm512_storeu_si512(to.cast(), self),
        }
    }

    #[inline(always)]
    unsafe fn field(self, bits: usize, shift: usize) -> Self {
        let low = _mm512_and_si512(self, _mm512_set1_epi32((u32::MAX >> (32 - bits)) as i32));
        _mm512_sllv_epi32(low, _mm512_set1_epi32(shift as i32))
    }

    #[inline(always)]
    unsafe fn mul_add_pairs(self, factor: Self, addend: Self) -> Self {
        pin_512(addend.add(_mm512_madd_epi16(self, factor)))
    }

    #[inline(always)]
    unsafe fn to_floats(self) -> __m512 {
        _mm512_cvtepi32_ps(self)
    }
}
