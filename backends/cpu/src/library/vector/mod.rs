//! The vector registers that routines are written against, once for every instruction set.

#[cfg(target_arch = "x86_64")]
pub(super) mod avx2;
#[cfg(target_arch = "x86_64")]
pub(super) mod avx512;
#[cfg(target_arch = "x86_64")]
mod integers;
pub(super) mod portable;

use crate::isa::Isa;

/// Names a [`Target`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Registers {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Registers {
    /// Those that routines may use on this machine beside code for `isa`, narrowest first.
    pub fn within(isa: Isa) -> &'static [Self] {
        match isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => &[Self::Portable, Self::Avx2, Self::Avx512],
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => &[Self::Portable, Self::Avx2],
            _ => &[Self::Portable],
        }
    }

    pub fn widest(isa: Isa) -> Self {
        Self::within(isa).last().copied().unwrap_or(Self::Portable)
    }
}

/// An instruction set.
pub(super) trait Target {
    type F32: Vector<Scalar = f32>;
    type F64: Vector<Scalar = f64>;
    type I32: Integers<Floats = Self::F32>;
    /// The vectors across a full tile of a product, whose sums fill three quarters of x86's registers.
    const TILE_VECTORS: usize = 2;
    /// The bytes of the second-level cache that one operand of a product may fill.
    const L2_SHARE: usize = 256 << 10;

    /// Calls `f` in a function of its own that may use the set. Mark the closure `#[inline(always)]`.
    ///
    /// # Safety
    /// The machine has the set.
    unsafe fn enter<R>(f: impl FnOnce() -> R) -> R;
}

/// One register of floats, or of integers that wrap.
///
/// # Safety
/// All methods need the machine to have the [`Target`]. Pointers are aligned to a scalar, and valid for the lanes that
/// are accessed.
pub(super) trait Vector: Copy {
    type Target: Target;
    type Scalar: Stored<Self>;
    /// An array of [`Self::LANES`].
    type Lanes<T: Copy>: Array<T>;
    const LANES: usize;

    unsafe fn zero() -> Self;
    unsafe fn splat(from: *const Self::Scalar) -> Self;
    unsafe fn add(self, other: Self) -> Self;
    /// `self * factor + addend`, fused where the target can.
    unsafe fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// Transposes a square.
    unsafe fn transpose(rows: &mut Self::Lanes<Self>);
    /// Replaces each lane by the one of `from` that `sources` names, unless that number is negative.
    unsafe fn pick(self, from: Self, sources: &Self::Lanes<i32>) -> Self;
}

/// One register of 32-bit integers. The rules of [`Vector`] apply, and a width in `bits` is 8, 16 or 32.
pub(super) trait Integers: Vector<Scalar = i32> {
    type Floats;

    /// Loads integers of 8 or 16 `bits`.
    unsafe fn widen(from: *const u8, bits: usize, signed: bool) -> Self;
    /// The 4-bit integers of `word`, lowest first.
    unsafe fn nibbles(word: u64, signed: bool) -> Self;
    /// Stores the low `bits` of each lane.
    unsafe fn narrow(self, to: *mut u8, bits: usize);
    /// The low `bits` of each lane, moved up by `shift`.
    unsafe fn field(self, bits: usize, shift: usize) -> Self;
    /// Multiplies the signed halves of each lane by those of `factor`, and adds both products to `addend`.
    unsafe fn mul_add_pairs(self, factor: Self, addend: Self) -> Self;
    unsafe fn to_floats(self) -> Self::Floats;
}

/// An array whose length is that of some vector.
pub(super) trait Array<T>: Copy + AsRef<[T]> + AsMut<[T]> {
    fn repeat(value: T) -> Self;
}

impl<T: Copy, const N: usize> Array<T> for [T; N] {
    #[inline(always)]
    fn repeat(value: T) -> Self {
        [value; N]
    }
}

/// A type in memory whose values are computed with as the lanes of `V`. The rules of [`Vector`] apply.
pub(super) trait Stored<V: Vector>: Copy + Default {
    unsafe fn load(from: *const Self) -> V;
    /// Rounds to nearest, ties to even.
    unsafe fn store(to: *mut Self, value: V);

    /// Loads `count` lanes, and makes the others zero.
    #[inline(always)]
    unsafe fn load_first(from: *const Self, count: usize) -> V {
        let mut lanes = V::Lanes::repeat(Self::default());
        // SAFETY: `from` holds `count` elements, and `lanes` a whole vector.
        unsafe {
            from.copy_to_nonoverlapping(lanes.as_mut().as_mut_ptr(), count);
            Self::load(lanes.as_ref().as_ptr())
        }
    }

    /// Stores the first `count` lanes.
    #[inline(always)]
    unsafe fn store_first(to: *mut Self, count: usize, value: V) {
        let mut lanes = V::Lanes::repeat(Self::default());
        // SAFETY: `to` holds `count` elements, and `lanes` a whole vector.
        unsafe {
            Self::store(lanes.as_mut().as_mut_ptr(), value);
            to.copy_from_nonoverlapping(lanes.as_ref().as_ptr(), count);
        }
    }
}

/// The bytes that one [`prefetch`] brings.
pub(super) const CACHE_LINE: usize = 64;

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub(super) fn prefetch<T>(address: *const T) {
    prefetch_into::<1>(address.cast());
}

/// Like [`prefetch`], but no nearer than the cache of this level, which is 1 or 2.
#[inline(always)]
pub(super) fn prefetch_into<const LEVEL: usize>(address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if LEVEL == 1 { _mm_prefetch::<_MM_HINT_T0>(address) } else { _mm_prefetch::<_MM_HINT_T1>(address) }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Like [`prefetch`], for a line that is about to be written. It is taken from the caches of other cores.
#[inline(always)]
pub(super) fn prefetch_to_write<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it never faults, and an x86-64 that lacks it skips it. Rust's intrinsic gives a plain prefetch.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address.addr(), options(nomem, nostack, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
