//! The instructions with which the micro-kernel takes a step along the depth.

#![expect(unsafe_op_in_unsafe_fn, reason = "each body is intrinsics whose contract is the trait's own")]

use super::kernel::TILE_ROWS;
use crate::library::vector::{Integers, Target, Vector};

/// One step for a vector of sums. All methods need the machine to have its instructions.
pub(super) trait Multiplier<V: Vector> {
    /// The terms in each lane of an operand, which neighbour along the depth.
    const GROUP: usize;
    /// The most rows of a tile, which leave it registers to work in.
    const TILE_ROWS: usize = TILE_ROWS;
    /// Whether the left operand is packed with a bias. The sums then start from the line after a panel's last.
    const IS_BIASED: bool = false;

    /// As [`Target::enter`].
    #[inline(always)]
    unsafe fn enter<R>(f: impl FnOnce() -> R) -> R {
        V::Target::enter(f)
    }

    unsafe fn mul_add(lhs: V, rhs: V, sum: V) -> V;
}

/// One term at a time.
pub(super) struct Singles;

impl<V: Vector> Multiplier<V> for Singles {
    const GROUP: usize = 1;

    #[inline(always)]
    unsafe fn mul_add(lhs: V, rhs: V, sum: V) -> V {
        lhs.mul_add(rhs, sum)
    }
}

/// One term at a time, with each product rounded before it is added, as in a short sum.
pub(super) struct Rounded;

impl<V: Vector> Multiplier<V> for Rounded {
    const GROUP: usize = 1;
    const TILE_ROWS: usize = 4;

    #[inline(always)]
    unsafe fn mul_add(lhs: V, rhs: V, sum: V) -> V {
        // This zero can change only the sign of a zero product, which a sum that starts from it never shows.
        sum.add(lhs.mul_add(rhs, V::zero()))
    }
}

/// Two signed 16-bit terms at a time.
pub(super) struct Pairs;

impl<V: Integers> Multiplier<V> for Pairs {
    const GROUP: usize = 2;
    const TILE_ROWS: usize = if V::Target::TILE_VECTORS > 2 { TILE_ROWS } else { TILE_ROWS - 1 };

    #[inline(always)]
    unsafe fn mul_add(lhs: V, rhs: V, sum: V) -> V {
        lhs.mul_add_pairs(rhs, sum)
    }
}

#[cfg(target_arch = "x86_64")]
pub(super) mod vnni {
    use std::arch::x86_64::*;

    use super::Multiplier;
    use crate::library::vector::Vector;
    use crate::library::vector::avx512::Avx512;

    /// Four bytes at a time: unsigned on the left, where a bias makes them so, and signed on the right.
    pub struct Quads;

    impl Multiplier<__m512i> for Quads {
        const GROUP: usize = 4;
        const IS_BIASED: bool = true;

        #[inline(always)]
        unsafe fn enter<R>(f: impl FnOnce() -> R) -> R {
            Avx512::enter_with_vnni(f)
        }

        #[inline(always)]
        unsafe fn mul_add(lhs: __m512i, rhs: __m512i, sum: __m512i) -> __m512i {
            _mm512_dpbusd_epi32(sum, lhs, rhs)
        }
    }

    /// Writes, after the `lines` of a panel of `width` columns, the line that cancels the left operand's `bias`.
    ///
    /// # Safety
    /// The machine has [`Quads`], and the panel is aligned and has room for the line.
    pub unsafe fn cancel_bias(panel: *mut u8, lines: usize, width: usize, bias: i32) {
        Quads::enter(
            #[inline(always)]
            move || {
                let (panel, vectors) = (panel.cast::<__m512i>(), width / __m512i::LANES);
                for vector in 0..vectors {
                    let mut sum = __m512i::zero();
                    for line in 0..lines {
                        let terms = *panel.add(line * vectors + vector);
                        // Adding apart keeps the multiplier's latency out of the chain.
                        sum =
                            _mm512_sub_epi32(sum, Quads::mul_add(_mm512_set1_epi8(bias as i8), terms, __m512i::zero()));
                    }
                    *panel.add(lines * vectors + vector) = sum;
                }
            },
        );
    }
}
