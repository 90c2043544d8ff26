//! Fourier transforms: one pass along the rows, and one along each other dimension.

use std::slice;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use xlift_codegen::library::Fft;
use xlift_hlo::op::FftKind;
use xlift_hlo::{Complex, ElementType, Result};
use xlift_linalg::{ComplexToReal, FftDirection, Real, RealToComplex};

use super::{Run, Shared, blocks, share};
use crate::threads::Team;

/// The columns that are gathered together: whole cache lines of each row.
const COLUMNS: usize = 16;
/// Short rows are transformed together, up to this many elements.
const GROUP: usize = 2048;

pub(super) fn plan(call: &Fft) -> Box<dyn Run> {
    if call.real == ElementType::F64 { Box::new(Plan::<f64>::new(call)) } else { Box::new(Plan::<f32>::new(call)) }
}

struct Plan<T> {
    rows: usize,
    /// The length of a row of the signal, and of the spectrum.
    length: usize,
    width: usize,
    along_rows: AlongRows<T>,
    along_columns: Vec<AlongColumns<T>>,
    /// The factor of an inverse transform.
    scale: Option<T>,
}

enum AlongRows<T> {
    Complex(Arc<dyn xlift_linalg::Fft<T>>),
    FromReal(Arc<dyn RealToComplex<T>>),
    ToReal(Arc<dyn ComplexToReal<T>>),
}

/// A transform of `[outer, length, inner]` along its middle.
struct AlongColumns<T> {
    fft: Arc<dyn xlift_linalg::Fft<T>>,
    outer: usize,
    inner: usize,
}

/// About how long one thread takes for `count` transforms.
fn cycles(count: usize, length: usize) -> usize {
    count * length * (2 + length.ilog2() as usize / 2)
}

impl<T: Real + Pod> Plan<T> {
    fn new(Fft { kind, batch, lengths, .. }: &Fft) -> Self {
        let (&length, others) = lengths.split_last().expect("a transform has a dimension");
        let is_inverse = matches!(kind, FftKind::Inverse | FftKind::RealInverse);
        let direction = if is_inverse { FftDirection::Inverse } else { FftDirection::Forward };
        let (along_rows, width) = match kind {
            FftKind::Forward | FftKind::Inverse => (AlongRows::Complex(T::complex_fft(length, direction)), length),
            FftKind::RealForward => (AlongRows::FromReal(T::real_fft(length)), length / 2 + 1),
            FftKind::RealInverse => (AlongRows::ToReal(T::inverse_real_fft(length)), length / 2 + 1),
        };
        let product = |sizes: &[usize]| sizes.iter().product::<usize>();
        let along = |dim: usize| AlongColumns {
            fft: T::complex_fft(others[dim], direction),
            outer: batch * product(&others[..dim]),
            inner: product(&others[dim + 1..]) * width,
        };
        let along_columns = (0..others.len()).filter(|&dim| others[dim] > 1).map(along).collect();
        let scale = is_inverse.then(|| T::rounded(1.0 / product(lengths) as f64));
        Self { rows: batch * product(others), length, width, along_rows, along_columns, scale }
    }

    /// Transforms the rows of `from` into those of `to`, which does not overlap it.
    unsafe fn transform_rows(&self, from: *const T, to: *mut T, team: &Team) -> Result<()> {
        let &Self { rows, length, width, .. } = self;
        let ([taken, given], scratch_length) = match &self.along_rows {
            AlongRows::Complex(fft) => ([2 * width; 2], fft.get_immutable_scratch_len()),
            AlongRows::FromReal(fft) => ([length, 2 * width], width + fft.get_scratch_len()),
            AlongRows::ToReal(fft) => ([2 * width, length], width + fft.get_scratch_len()),
        };
        let (group, arrays) = ((GROUP / length).max(1), Shared((from, to)));
        let scratch_bytes = scratch_length * size_of::<Complex<T>>();
        share(rows.div_ceil(group), cycles(group, length), scratch_bytes, team, &|index, scratch| {
            let ((from, to), first) = (arrays.get(), index * group);
            let count = group.min(rows - first);
            // SAFETY: each group of rows has one task, and the scratch has the size that was asked for.
            let (from, to, scratch) = unsafe {
                (
                    slice::from_raw_parts(from.add(first * taken), count * taken),
                    slice::from_raw_parts_mut(to.add(first * given), count * given),
                    slice::from_raw_parts_mut(scratch.cast(), scratch_length),
                )
            };
            self.transform_group(from, to, scratch);
        })
    }

    fn transform_group(&self, from: &[T], to: &mut [T], scratch: &mut [Complex<T>]) {
        const FITS: &str = "the buffers have the planned sizes";
        let &Self { length, width, .. } = self;
        // The real transforms overwrite their input, so they get a copy.
        match &self.along_rows {
            AlongRows::Complex(fft) => {
                fft.process_immutable_with_scratch(cast_slice(from), cast_slice_mut(to), scratch)
            }
            AlongRows::FromReal(fft) => {
                let (copy, scratch) = scratch.split_at_mut(width);
                let copy = &mut cast_slice_mut(copy)[..length];
                for (from, to) in from.chunks(length).zip(cast_slice_mut(to).chunks_mut(width)) {
                    copy.copy_from_slice(from);
                    fft.process_with_scratch(copy, to, scratch).expect(FITS);
                }
            }
            AlongRows::ToReal(fft) => {
                let (copy, scratch) = scratch.split_at_mut(width);
                for (from, to) in cast_slice(from).chunks(width).zip(to.chunks_mut(length)) {
                    copy.copy_from_slice(from);
                    // The terms that are their own mirror images are real.
                    copy[0].im = T::zero();
                    if length % 2 == 0 {
                        copy[width - 1].im = T::zero();
                    }
                    fft.process_with_scratch(copy, to, scratch).expect(FITS);
                }
            }
        }
        if let Some(scale) = self.scale {
            to.iter_mut().for_each(|part| *part = *part * scale);
        }
    }
}

impl<T: Real + Pod> AlongColumns<T> {
    /// Transforms the columns of `from` into those of `to`, which may be the same array.
    unsafe fn transform(&self, from: *const Complex<T>, to: *mut Complex<T>, team: &Team) -> Result<()> {
        let &Self { ref fft, outer, inner } = self;
        let (length, bands, arrays) = (fft.len(), inner.div_ceil(COLUMNS), Shared((from, to)));
        let scratch_length = inner.min(COLUMNS) * length + fft.get_inplace_scratch_len();
        let scratch_bytes = scratch_length * size_of::<Complex<T>>();
        share(outer * bands, 2 * cycles(inner.min(COLUMNS), length), scratch_bytes, team, &|index, scratch| {
            let ((from, to), first) = (arrays.get(), index % bands * COLUMNS);
            let (start, count) = (index / bands * length * inner + first, COLUMNS.min(inner - first));
            // SAFETY: each band of columns has one task, and the scratch has the size that was asked for.
            unsafe {
                let scratch = slice::from_raw_parts_mut(scratch.cast(), scratch_length);
                let (columns, scratch) = scratch.split_at_mut(count * length);
                transpose([length, count], (from.add(start), inner), (columns.as_mut_ptr(), length));
                fft.process_with_scratch(columns, scratch);
                transpose([count, length], (columns.as_ptr(), length), (to.add(start), inner));
            }
        })
    }
}

/// Copies a matrix to its transpose. Each is given with the distance between its rows.
///
/// # Safety
/// Both are valid, and do not overlap.
unsafe fn transpose<T: Copy>([rows, columns]: [usize; 2], from: (*const T, usize), to: (*mut T, usize)) {
    /// Rows a power of two apart share a set of the cache, which has about this many ways.
    const SIDE: usize = 8;
    for columns in blocks(0..columns, SIDE) {
        for rows in blocks(0..rows, SIDE) {
            for column in columns.clone() {
                // SAFETY: the caller's promise.
                rows.clone()
                    .for_each(|row| unsafe { *to.0.add(column * to.1 + row) = *from.0.add(row * from.1 + column) });
            }
        }
    }
}

impl<T: Real + Pod> Run for Plan<T> {
    /// A real result has no room for the spectrum between passes.
    fn shared_bytes(&self) -> usize {
        let is_staged = matches!(self.along_rows, AlongRows::ToReal(_)) && !self.along_columns.is_empty();
        if is_staged { self.rows * self.width * size_of::<Complex<T>>() } else { 0 }
    }

    unsafe fn run(&self, buffers: &[*mut u8], workspace: *mut u8, team: &Team) -> Result<()> {
        let (mut from, result) = (buffers[0], buffers[1]);
        // SAFETY: the caller's promise. Each pass reads what the one before has written.
        unsafe {
            if matches!(self.along_rows, AlongRows::ToReal(_)) {
                for pass in &self.along_columns {
                    pass.transform(std::mem::replace(&mut from, workspace).cast(), workspace.cast(), team)?;
                }
                return self.transform_rows(from.cast(), result.cast(), team);
            }
            self.transform_rows(from.cast(), result.cast(), team)?;
            self.along_columns.iter().try_for_each(|pass| pass.transform(result.cast(), result.cast(), team))
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use xlift_hlo::{Op, evaluate_op};

    use super::*;
    use crate::library::testing::{rounded, run_op};

    #[test]
    fn every_kind_matches_the_evaluator() {
        let rng = &mut Rng::with_seed(1);
        let batches_and_lengths: [&[usize]; 9] =
            [&[1, 1], &[3, 2], &[700, 7], &[300, 64], &[1, 1031], &[2, 5, 1], &[2, 1, 6], &[9, 40, 37], &[2, 5, 6, 10]];
        for (case, dims) in batches_and_lengths.into_iter().enumerate() {
            for (number, &kind) in FftKind::ALL.iter().enumerate() {
                let (element, epsilon) =
                    [(ElementType::C64, f32::EPSILON.into()), (ElementType::C128, f64::EPSILON)][(case + number) % 2];
                let mut sizes = dims.to_vec();
                if kind == FftKind::RealInverse {
                    sizes[dims.len() - 1] = dims[dims.len() - 1] / 2 + 1;
                }
                let numbers: Vec<_> = (0..sizes.iter().product()).map(|_| Complex::cis(rng.f64() * 7.0)).collect();
                let x =
                    [rounded(if kind == FftKind::RealForward { element.real() } else { element }, &sizes, &numbers)];
                let op = Op::Fft { kind, lengths: dims[1..].into() };
                let results = run_op(&op, &x);
                let expected = evaluate_op(&op, results[0].shape(), &x).unwrap();
                let norm = |entry: &dyn Fn(usize) -> Complex<f64>| {
                    (0..expected.shape().elements()).map(|at| entry(at).norm_sqr()).sum::<f64>().sqrt()
                };
                for found in &results {
                    let error = norm(&|at| found.complex(at) - expected.complex(at)) / norm(&|at| expected.complex(at));
                    assert!(error < 6.0 * epsilon, "{kind:?} of {element}{dims:?} is off by {error:e}");
                }
            }
        }
    }
}
