//! Vector registers, for the loops that the compiler does not vectorise well by itself.

use std::ops::Range;

use faer::traits::ComplexField;
use faer::traits::pulp::Simd;

use super::Number;

type Vector<T, S> = <<T as Number>::Native as ComplexField>::SimdVec<S>;
/// Partial sums that take terms in turn, so that no addition waits for the one before.
type Sums<T, S> = [Vector<T, S>; 4];

/// Arithmetic on as many `T` as a register of `S` holds.
pub struct Lanes<T: Number, S: Simd>(<T::Native as ComplexField>::SimdCtx<S>);

impl<T: Number, S: Simd> Lanes<T, S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self(T::Native::simd_ctx(simd))
    }

    /// The first position of each of the aligned vectors that hold a range.
    #[inline(always)]
    pub fn covering(&self, range: Range<usize>) -> impl Iterator<Item = usize> + use<T, S> {
        let count = size_of::<Vector<T, S>>() / size_of::<T>();
        (range.start / count..range.end.div_ceil(count)).map(move |vector| vector * count)
    }

    /// # Safety
    /// `from` has a whole vector at `at`.
    #[inline(always)]
    pub unsafe fn load(&self, from: &[T], at: usize) -> Vector<T, S> {
        // SAFETY: the caller's promise, and a vector is an array of its elements.
        unsafe { from.as_ptr().add(at).cast::<Vector<T, S>>().read_unaligned() }
    }

    /// # Safety
    /// As for [`Self::load`].
    #[inline(always)]
    pub unsafe fn store(&self, to: &mut [T], at: usize, value: Vector<T, S>) {
        // SAFETY: as above.
        unsafe { to.as_mut_ptr().add(at).cast::<Vector<T, S>>().write_unaligned(value) }
    }

    #[inline(always)]
    pub fn splat(&self, value: T) -> Vector<T, S> {
        // SAFETY: each of the four `Number`s has the layout of its `Native`.
        T::Native::simd_splat(&self.0, unsafe { &*(&raw const value).cast() })
    }

    #[inline(always)]
    pub fn mul_add(&self, a: Vector<T, S>, b: Vector<T, S>, addend: Vector<T, S>) -> Vector<T, S> {
        T::Native::simd_mul_add(&self.0, a, b, addend)
    }

    #[inline(always)]
    pub fn no_sums(&self) -> Sums<T, S> {
        [self.splat(T::default()); 4]
    }

    /// Adds the products of the conjugates of `a` with `b`.
    #[inline(always)]
    pub fn accumulate(&self, sums: &mut Sums<T, S>, a: Vector<T, S>, b: Vector<T, S>) {
        *sums = [sums[1], sums[2], sums[3], T::Native::simd_conj_mul_add(&self.0, a, b, sums[0])];
    }

    #[inline(always)]
    pub fn total(&self, [a, b, c, d]: Sums<T, S>) -> T {
        let halves = [T::Native::simd_add(&self.0, a, b), T::Native::simd_add(&self.0, c, d)];
        let total = T::Native::simd_reduce_sum(&self.0, T::Native::simd_add(&self.0, halves[0], halves[1]));
        // SAFETY: each of the four `Number`s has the layout of its `Native`.
        unsafe { std::mem::transmute_copy(&total) }
    }
}
