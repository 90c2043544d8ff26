//! Passes that transform one contiguous signal at a time, of any length.

use std::slice;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use xlift_hlo::op::FftKind;
use xlift_hlo::{Complex, Result};
use xlift_linalg::{ComplexToReal, Fft, FftDirection, Real, RealToComplex};

use super::{Columns, Pass, Rows, cycles};
use crate::library::{Shared, blocks, share};
use crate::threads::Team;

/// The columns that are gathered together: whole cache lines of each row.
const COLUMNS: usize = 16;
/// Short rows are transformed together, up to this many elements.
const GROUP: usize = 2048;

pub(super) fn along_rows<T: Real + Pod>(rows: Rows) -> Box<dyn Pass> {
    let fft = match rows.kind {
        FftKind::Forward => RowFft::Complex(T::complex_fft(rows.length, FftDirection::Forward)),
        FftKind::Inverse => RowFft::Complex(T::complex_fft(rows.length, FftDirection::Inverse)),
        FftKind::RealForward => RowFft::FromReal(T::real_fft(rows.length)),
        FftKind::RealInverse => RowFft::ToReal(T::inverse_real_fft(rows.length)),
    };
    Box::new(AlongRows { rows, fft })
}

pub(super) fn along_columns<T: Real + Pod>(columns: Columns) -> Box<dyn Pass> {
    let direction = if columns.is_inverse { FftDirection::Inverse } else { FftDirection::Forward };
    Box::new(AlongColumns { columns, fft: T::complex_fft(columns.length, direction) })
}

struct AlongRows<T> {
    rows: Rows,
    fft: RowFft<T>,
}

enum RowFft<T> {
    Complex(Arc<dyn Fft<T>>),
    FromReal(Arc<dyn RealToComplex<T>>),
    ToReal(Arc<dyn ComplexToReal<T>>),
}

struct AlongColumns<T> {
    columns: Columns,
    fft: Arc<dyn Fft<T>>,
}

impl<T: Real + Pod> Pass for AlongRows<T> {
    fn task_bytes(&self) -> usize {
        size_of::<Complex<T>>()
            * match &self.fft {
                RowFft::Complex(fft) => fft.get_immutable_scratch_len(),
                RowFft::FromReal(fft) => self.rows.width() + fft.get_scratch_len(),
                RowFft::ToReal(fft) => self.rows.width() + fft.get_scratch_len(),
            }
    }

    unsafe fn run(&self, from: *const u8, to: *mut u8, team: &Team) -> Result<()> {
        let (Rows { count: rows, length, .. }, [taken, given]) = (self.rows, self.rows.parts());
        let (group, arrays) = ((GROUP / length).max(1), Shared((from.cast::<T>(), to.cast::<T>())));
        let scratch_length = self.task_bytes() / size_of::<Complex<T>>();
        share(rows.div_ceil(group), cycles(group, length), self.task_bytes(), team, &|index, scratch| {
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
}

impl<T: Real + Pod> AlongRows<T> {
    fn transform_group(&self, from: &[T], to: &mut [T], scratch: &mut [Complex<T>]) {
        const FITS: &str = "the buffers have the planned sizes";
        let (Rows { length, scale, .. }, width) = (self.rows, self.rows.width());
        // The real transforms overwrite their input, so they get a copy.
        match &self.fft {
            RowFft::Complex(fft) => fft.process_immutable_with_scratch(cast_slice(from), cast_slice_mut(to), scratch),
            RowFft::FromReal(fft) => {
                let (copy, scratch) = scratch.split_at_mut(width);
                let copy = &mut cast_slice_mut(copy)[..length];
                for (from, to) in from.chunks(length).zip(cast_slice_mut(to).chunks_mut(width)) {
                    copy.copy_from_slice(from);
                    fft.process_with_scratch(copy, to, scratch).expect(FITS);
                }
            }
            RowFft::ToReal(fft) => {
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
        if scale != 1.0 {
            let scale = T::rounded(scale);
            to.iter_mut().for_each(|part| *part = *part * scale);
        }
    }
}

impl<T: Real + Pod> Pass for AlongColumns<T> {
    fn task_bytes(&self) -> usize {
        let Columns { length, inner, .. } = self.columns;
        (inner.min(COLUMNS) * length + self.fft.get_inplace_scratch_len()) * size_of::<Complex<T>>()
    }

    unsafe fn run(&self, from: *const u8, to: *mut u8, team: &Team) -> Result<()> {
        let &Self { ref fft, columns: Columns { outer, length, inner, .. } } = self;
        let (bands, arrays) = (inner.div_ceil(COLUMNS), Shared((from.cast::<Complex<T>>(), to.cast::<Complex<T>>())));
        let scratch_length = self.task_bytes() / size_of::<Complex<T>>();
        share(outer * bands, 2 * cycles(inner.min(COLUMNS), length), self.task_bytes(), team, &|index, scratch| {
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
