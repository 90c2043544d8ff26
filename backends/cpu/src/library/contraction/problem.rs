//! A contraction as a batch of matrix products, and the cheaper of its two orientations.

use std::cmp::Reverse;

use smallvec::SmallVec;
use xlift_codegen::library::{Axis, Contraction};

use super::walk::Walk;

/// Sums up to this long run in index order.
pub(super) const ORDERED_DEPTH: usize = 16;

/// One array, seen as a batch of matrices.
#[derive(Debug)]
pub(super) struct Matrices {
    /// Its place among the call's buffers.
    pub buffer: usize,
    pub element_bytes: usize,
    pub origin: usize,
    pub batch: Walk,
    pub rows: Walk,
    pub columns: Walk,
}

impl Matrices {
    /// The address of the first element of matrix `index`.
    #[inline(always)]
    pub fn matrix(&self, buffers: &[*mut u8], index: usize) -> *mut u8 {
        let element = self.origin as isize + self.batch.offset(index);
        buffers[self.buffer].wrapping_offset(element * self.element_bytes as isize)
    }

    /// About how many cycles it takes to copy one element to or from a form in which the columns are adjacent.
    fn copy_cycles(&self, lanes: usize) -> f64 {
        let vectorised = |walk: &Walk| walk.is_contiguous_by(lanes) && walk.len() > 1 || walk.run() >= 2 * lanes;
        if vectorised(&self.columns) {
            1.5 / lanes as f64
        } else if vectorised(&self.rows) {
            3.5 / lanes as f64
        } else {
            1.5
        }
    }
}

/// `result = lhs * rhs`. Vectors run along the columns of `rhs` and of the result.
#[derive(Debug)]
pub(super) struct Problem {
    pub lhs: Matrices,
    pub rhs: Matrices,
    pub result: Matrices,
    pub batch: usize,
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    /// About how long one thread takes.
    pub cycles: usize,
}

impl Problem {
    /// Orients `call` for vectors of `lanes`, and panels of `panel` columns. Swapping the operands transposes the product.
    pub fn new(call: &Contraction, lanes: usize, panel: usize) -> Self {
        let [straight, swapped] = [false, true].map(|swap| Self::oriented(call, lanes, panel, swap));
        if swapped.cycles < straight.cycles { swapped } else { straight }
    }

    fn oriented(call: &Contraction, lanes: usize, panel: usize, swap: bool) -> Self {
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
        if depth.iter().map(|axis| axis.extent).product::<usize>() > ORDERED_DEPTH {
            depth.sort_by_key(|axis| Reverse(axis.lhs.unsigned_abs().min(axis.rhs.unsigned_abs())));
        }

        let matrices = |buffer: usize, rows: &[Axis], columns: &[Axis], stride: fn(&Axis) -> isize| Matrices {
            buffer,
            element_bytes: [call.operands, call.operands, call.result][buffer].host_bytes(),
            origin: [call.origins[0], call.origins[1], 0][buffer],
            batch: Walk::new(&batch, stride),
            rows: Walk::new(rows, stride),
            columns: Walk::new(columns, stride),
        };
        let lhs = matrices(usize::from(swap), &rows, &depth, |axis| axis.lhs);
        let rhs = matrices(usize::from(!swap), &depth, &columns, |axis| axis.rhs);
        let result = matrices(2, &rows, &columns, |axis| axis.result);
        let (batch, rows, columns, depth) = (lhs.batch.len(), lhs.rows.len(), rhs.columns.len(), rhs.rows.len());
        let mut problem = Self { lhs, rhs, result, batch, rows, columns, depth, cycles: 0 };
        problem.cycles = problem.estimate_cycles(lanes, panel);
        problem
    }

    fn estimate_cycles(&self, lanes: usize, panel: usize) -> usize {
        /// What a matrix costs however small it is.
        const SETUP: f64 = 100.0;
        let (rows, columns, depth) = (self.rows as f64, self.columns as f64, self.depth as f64);
        let vectors = self.columns.div_ceil(lanes) as f64;
        // Two FMAs start in each cycle, but each of a sum's FMAs waits four cycles for the one before.
        let arithmetic = depth * (rows * vectors / 2.0).max(4.0 * (rows / 6.0).ceil() * (vectors / 3.0).ceil());
        let lhs = rows * depth * if self.lhs.columns.step() == 1 { 0.0 } else { 1.5 / lanes as f64 };
        let rhs = depth * columns * self.rhs.copy_cycles(lanes);
        let direct = self.result.columns.is_contiguous_by(panel);
        let result = rows * columns * if direct { 0.0 } else { 2.0 * self.result.copy_cycles(lanes) };
        (self.batch as f64 * (SETUP + arithmetic + lhs + rhs + result)) as usize
    }
}
