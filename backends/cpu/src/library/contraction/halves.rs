//! Products of `bf16` pairs by the instruction for them, which takes two steps in the time of one FMA.
//!
//! It rounds as two FMAs do, but flushes subnormals. So a strip that could meet one is computed with the FMAs, and the
//! result is the same either way.

#![expect(unsafe_op_in_unsafe_fn, reason = "each body is intrinsics on what the strip describes")]

use std::arch::x86_64::*;
use std::mem::transmute;

use super::ahead::Ahead;
use super::kernel::{self, Strip};
use super::multiplier::Multiplier;
use super::pack::adjacent;
use crate::library::vector::avx512::Avx512;
use crate::library::vector::{Stored, Target, Vector};

const LANES: usize = __m512::LANES;
const MANTISSA_BITS: u32 = 7;
/// With exponent fields that add up to this, a product is a multiple of the least normal `f32`, and so is any sum.
const SAFE_EXPONENTS: u32 = 2 * (127 + MANTISSA_BITS) - 126;

/// The instruction.
struct Flushing;

impl Multiplier<__m512> for Flushing {
    const GROUP: usize = 2;

    #[inline(always)]
    unsafe fn enter<R>(f: impl FnOnce() -> R) -> R {
        Avx512::enter_with_bf16(f)
    }

    #[inline(always)]
    unsafe fn mul_add(lhs: __m512, rhs: __m512, sum: __m512) -> __m512 {
        _mm512_dpbf16_ps(sum, transmute::<__m512, __m512bh>(lhs), transmute::<__m512, __m512bh>(rhs))
    }
}

/// The FMAs, in the instruction's order.
struct Exact;

impl Multiplier<__m512> for Exact {
    const GROUP: usize = 2;
    const TILE_ROWS: usize = kernel::FEW_SUMS;

    #[inline(always)]
    unsafe fn mul_add(lhs: __m512, rhs: __m512, sum: __m512) -> __m512 {
        let ([lhs_low, lhs_high], [rhs_low, rhs_high]) = (split(lhs), split(rhs));
        lhs_low.mul_add(rhs_low, lhs_high.mul_add(rhs_high, sum))
    }
}

#[inline(always)]
unsafe fn split(pairs: __m512) -> [__m512; 2] {
    let pairs = _mm512_castps_si512(pairs);
    let (low, high) = (_mm512_slli_epi32::<16>(pairs), _mm512_and_si512(pairs, _mm512_set1_epi32(-1 << 16)));
    [_mm512_castsi512_ps(low), _mm512_castsi512_ps(high)]
}

/// Computes a strip of packed operands.
///
/// # Safety
/// As for [`kernel::multiply`], with [`Flushing`].
pub(super) unsafe fn multiply(strip: &Strip<'_>, ahead: &mut Ahead) {
    let [left, right] = Avx512::enter(
        #[inline(always)]
        || least_exponents(strip),
    );
    if left.min(right) > 0 && left + right >= SAFE_EXPONENTS {
        kernel::multiply::<_, Flushing>(strip, ahead)
    } else {
        kernel::multiply::<_, Exact>(strip, ahead)
    }
}

/// The least exponent field among the numbers of each operand that are not zero.
#[inline(always)]
unsafe fn least_exponents(strip: &Strip<'_>) -> [u32; 2] {
    let (mut left, mut right) = (Least::new(), Least::new());
    let (rows, depth) = (strip.lhs_rows, strip.lhs_depth);
    let (lanes, lines) = if adjacent(&depth[..depth.len().min(2)]) { (depth, rows) } else { (rows, depth) };
    for lanes in lanes.chunks(LANES) {
        for line in lines {
            left.take(f32::load_first(strip.lhs.cast::<f32>().offset(line + lanes[0]), lanes.len()));
        }
    }
    for first in (0..strip.columns).step_by(LANES) {
        for step in 0..depth.len() as isize {
            right.take(f32::load(strip.rhs.cast::<f32>().offset(step * strip.rhs_stride).add(first)));
        }
    }
    [left.exponent(), right.exponent()]
}

/// Twice the least magnitude in each lane, less one, so that zero counts as the greatest.
struct Least(__m512i);

impl Least {
    #[inline(always)]
    unsafe fn new() -> Self {
        Self(_mm512_set1_epi16(-1))
    }

    #[inline(always)]
    unsafe fn take(&mut self, pairs: __m512) {
        let doubled = _mm512_slli_epi16::<1>(_mm512_castps_si512(pairs));
        self.0 = _mm512_min_epu16(self.0, _mm512_sub_epi16(doubled, _mm512_set1_epi16(1)));
    }

    #[inline(always)]
    unsafe fn exponent(self) -> u32 {
        let least = transmute::<__m512i, [u16; 32]>(self.0).into_iter().fold(u16::MAX, u16::min);
        (u32::from(least) + 1) >> (MANTISSA_BITS + 1)
    }
}
