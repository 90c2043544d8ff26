//! Spreading the work on one matrix over vector lanes and threads. Neither changes a result.

use std::sync::{Mutex, PoisonError};

use faer::MatMut;
use faer::traits::pulp::Arch;

/// Calls a task once for each index below a count, on any threads, and returns when all calls have.
pub type Threads<'a> = dyn Fn(usize, &(dyn Fn(usize) + Sync)) + 'a;

/// The [`Threads`] of a task that already has one to itself.
pub fn alone(tasks: usize, task: &(dyn Fn(usize) + Sync)) {
    (0..tasks).for_each(task);
}

/// Calls `work` with the first column of each band of columns of `a`, and the band. All of them take this many
/// multiply-adds, and the bands follow from that and the shape alone.
pub fn in_bands<T: Send + Sync>(
    a: MatMut<'_, T>,
    multiply_adds: usize,
    threads: &Threads<'_>,
    work: &(dyn Fn(usize, MatMut<'_, T>) + Sync),
) {
    /// The multiply-adds on bytes that are worth a task.
    const LEAST_WORK: usize = 4 << 20;
    /// Each band of a product packs the other operand again, and a narrower one does not repay that.
    const LEAST_WIDTH: usize = 64;
    const MOST_BANDS: usize = 16;
    /// Whole vectors of any type.
    const UNIT: usize = 16;

    let bands = (multiply_adds.saturating_mul(size_of::<T>()) / LEAST_WORK).min(a.ncols() / LEAST_WIDTH);
    if bands < 2 {
        return work(0, a);
    }
    let width = a.ncols().div_ceil(1 << bands.min(MOST_BANDS).ilog2()).next_multiple_of(UNIT);
    let (mut rest, mut bands) = (a, Vec::new());
    while rest.ncols() > 0 {
        let (band, count);
        count = width.min(rest.ncols());
        (band, rest) = rest.split_at_col_mut(count);
        bands.push(Mutex::new(band));
    }
    threads(bands.len(), &|index| {
        work(index * width, bands[index].lock().unwrap_or_else(PoisonError::into_inner).as_mut());
    });
}

/// Calls a closure, which is marked `#[inline(always)]`, as compiled for the machine's vectors.
#[inline(always)]
pub fn vectorized<R>(body: impl FnOnce() -> R) -> R {
    Arch::new().dispatch(body)
}

/// As [`vectorized`], and with AVX-512 too. That is a third copy of the code, so it is for loops of pure arithmetic.
#[inline(always)]
pub fn vectorized_widely(body: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        #[target_feature(enable = "avx512f")]
        fn call(body: impl FnOnce()) {
            body();
        }
        // SAFETY: the machine has the feature.
        return unsafe { call(body) };
    }
    vectorized(body);
}
