//! A contraction as a batch of matrix products, in one of its two orientations.

use std::cmp::Reverse;

use smallvec::SmallVec;
use xlift_codegen::library::{Axis, Contraction};

use super::source::Matrix;
use super::walk::Walk;

/// Sums up to this long run in index order, and round as the evaluator's do.
pub(super) const ORDERED_DEPTH: usize = xlift_hlo::passes::UNROLLED_TERMS;

pub(super) fn is_ordered(call: &Contraction) -> bool {
    call.depth.iter().map(|axis| axis.extent).product::<usize>() <= ORDERED_DEPTH
}

/// One array, seen as a batch of matrices.
#[derive(Debug)]
pub(super) struct Matrices {
    /// Its place among the call's buffers.
    pub buffer: usize,
    /// The size of an element.
    pub bits: usize,
    origin: usize,
    /// One more than the last element that is reached.
    pub end: usize,
    pub batch: Walk,
    pub rows: Walk,
    pub columns: Walk,
}

impl Matrices {
    /// Matrix `index` of `array`.
    #[inline(always)]
    pub fn matrix(&self, array: *const u8, index: usize) -> Matrix {
        Matrix { array, origin: self.origin as isize + self.batch.offset(index), end: self.end }
    }

    /// The address of the first element of matrix `index`.
    #[inline(always)]
    pub fn address(&self, buffers: &[*mut u8], index: usize) -> *mut u8 {
        self.matrix(buffers[self.buffer], index).address(0, self.bits).cast_mut()
    }

    /// The bytes that this many elements take.
    pub fn bytes(&self, elements: usize) -> usize {
        elements.saturating_mul(self.bits).div_ceil(8)
    }
}

/// `result = lhs * rhs`. Vectors of sums run along the columns of `rhs` and of the result.
#[derive(Debug)]
pub(super) struct Problem {
    pub lhs: Matrices,
    pub rhs: Matrices,
    pub result: Matrices,
    pub batch: usize,
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
}

impl Problem {
    /// Swapping the operands transposes the product.
    pub fn new(call: &Contraction, swap: bool) -> Self {
        let orient = |axes: &[Axis]| -> SmallVec<[Axis; 4]> {
            axes.iter().map(|&axis| if swap { Axis { lhs: axis.rhs, rhs: axis.lhs, ..axis } } else { axis }).collect()
        };
        let (rows, columns) = if swap { (&call.columns, &call.rows) } else { (&call.rows, &call.columns) };
        let [mut batch, mut rows, mut columns, mut depth] =
            [&call.batch, rows, columns, &call.depth].map(|a| orient(a));

        // A batch loop along which one operand stands still makes the other's matrix larger.
        batch.retain(|axis| {
            match (axis.lhs, axis.rhs) {
                (_, 0) => rows.push(*axis),
                (0, _) => columns.push(*axis),
                _ => return true,
            }
            false
        });
        batch.sort_by_key(|axis| Reverse(axis.result.unsigned_abs()));
        rows.sort_by_key(|axis| Reverse(axis.result.unsigned_abs()));
        columns.sort_by_key(|axis| Reverse(axis.result.unsigned_abs()));
        if !is_ordered(call) {
            depth.sort_by_key(|axis| Reverse(axis.lhs.unsigned_abs().min(axis.rhs.unsigned_abs())));
        }

        let matrices = |buffer: usize, rows: &[Axis], columns: &[Axis], stride: fn(&Axis) -> isize| {
            let origin = [call.origins[0], call.origins[1], 0][buffer];
            let reach = |axis: &Axis| stride(axis).max(0) as usize * (axis.extent - 1);
            Matrices {
                buffer,
                bits: [call.stored[0], call.stored[1], call.result][buffer].bits(),
                origin,
                end: origin + batch.iter().chain(rows).chain(columns).map(reach).sum::<usize>() + 1,
                batch: Walk::new(&batch, stride),
                rows: Walk::new(rows, stride),
                columns: Walk::new(columns, stride),
            }
        };
        let lhs = matrices(usize::from(swap), &rows, &depth, |axis| axis.lhs);
        let rhs = matrices(usize::from(!swap), &depth, &columns, |axis| axis.rhs);
        let result = matrices(2, &rows, &columns, |axis| axis.result);
        let (batch, rows, columns, depth) = (lhs.batch.len(), lhs.rows.len(), rhs.columns.len(), rhs.rows.len());
        Self { lhs, rhs, result, batch, rows, columns, depth }
    }

    /// Keeps the offsets of short walks, so that small products need not compute them.
    pub fn tabulate(&mut self) {
        for side in [&mut self.lhs, &mut self.rhs, &mut self.result] {
            side.rows.tabulate();
            side.columns.tabulate();
        }
    }
}
