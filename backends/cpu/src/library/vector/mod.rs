//! The vector registers that routines are written against, once for every instruction set.

#[cfg(target_arch = "x86_64")]
pub(super) mod avx2;
pub(super) mod portable;

/// The most lanes of any [`Vector`].
pub(super) const MAX_LANES: usize = 8;

/// An instruction set.
pub(super) trait Target {
    type F32: Vector<Scalar = f32>;
    type F64: Vector<Scalar = f64>;

    /// Calls `f` in a function of its own that may use the set. Mark the closure `#[inline(always)]`.
    ///
    /// # Safety
    /// The machine has the set.
    unsafe fn enter<R>(f: impl FnOnce() -> R) -> R;
}

/// One register of floats.
///
/// # Safety
/// All methods need the machine to have the [`Target`]. Pointers are aligned to a scalar, and valid for the lanes that
/// are accessed.
pub(super) trait Vector: Copy {
    type Target: Target;
    type Scalar: Stored<Self>;
    const LANES: usize;

    unsafe fn zero() -> Self;
    unsafe fn splat(from: *const Self::Scalar) -> Self;
    unsafe fn add(self, other: Self) -> Self;
    /// `self * factor + addend`, fused where the target can.
    unsafe fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// Transposes the square in the first [`Self::LANES`] rows.
    unsafe fn transpose(rows: &mut [Self; MAX_LANES]);
}

/// A type in memory whose values are computed with as the lanes of `V`. The rules of [`Vector`] apply.
pub(super) trait Stored<V: Vector>: Copy + Default {
    unsafe fn load(from: *const Self) -> V;
    /// Rounds to nearest, ties to even.
    unsafe fn store(to: *mut Self, value: V);

    /// Loads `count` lanes, and makes the others zero.
    #[inline(always)]
    unsafe fn load_first(from: *const Self, count: usize) -> V {
        let mut lanes = [Self::default(); MAX_LANES];
        // SAFETY: `from` holds `count` elements, and `lanes` a whole vector.
        unsafe {
            from.copy_to_nonoverlapping(lanes.as_mut_ptr(), count);
            Self::load(lanes.as_ptr())
        }
    }

    /// Stores the first `count` lanes.
    #[inline(always)]
    unsafe fn store_first(to: *mut Self, count: usize, value: V) {
        let mut lanes = [Self::default(); MAX_LANES];
        // SAFETY: `to` holds `count` elements, and `lanes` a whole vector.
        unsafe {
            Self::store(lanes.as_mut_ptr(), value);
            to.copy_from_nonoverlapping(lanes.as_ptr(), count);
        }
    }
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub(super) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
