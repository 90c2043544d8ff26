//! LU with partial pivoting, by halves, so that nearly all of the work is in products.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::Number;
use super::vectors::{divide, largest, subtract_multiple};
use super::work::{Threads, in_bands, vectorized};

/// The most columns that are eliminated one at a time.
const PANEL: usize = 16;

pub fn lu<T: Number>(
    a: MatRef<'_, T>,
    mut factors: MatMut<'_, T>,
    pivots: &mut [i32],
    permutation: &mut [i32],
    threads: &Threads<'_>,
) {
    factors.copy_from(a);
    eliminate(factors.as_mut(), 0..pivots.len(), pivots, threads);
    update(factors, 0..pivots.len(), a.ncols(), threads);
    permutation.iter_mut().zip(0..).for_each(|(row, number)| *row = number);
    pivots.iter().enumerate().for_each(|(row, &pivot)| permutation.swap(row, pivot as usize));
}

/// Factors these columns. Swaps move whole rows.
fn eliminate<T: Number>(mut a: MatMut<'_, T>, columns: Range<usize>, pivots: &mut [i32], threads: &Threads<'_>) {
    if columns.len() <= PANEL {
        return vectorized(
            #[inline(always)]
            || eliminate_panel(a, columns, pivots),
        );
    }
    let middle = columns.start + (columns.len() / 2).next_multiple_of(PANEL);
    eliminate(a.as_mut(), columns.start..middle, pivots, threads);
    update(a.as_mut(), columns.start..middle, columns.end, threads);
    eliminate(a, middle..columns.end, pivots, threads);
}

/// Applies the factored columns `done` to those from there to `end`.
fn update<T: Number>(a: MatMut<'_, T>, done: Range<usize>, end: usize, threads: &Threads<'_>) {
    if done.end < end {
        let (corner, mut right, below, rest) =
            a.get_mut(done.start.., done.start..end).split_at_mut(done.len(), done.len());
        let (corner, below, row_work) = (corner.as_ref(), below.as_ref(), done.len() * right.ncols());
        in_bands(right.as_mut(), done.len() * row_work / 2, threads, &|_, band| {
            T::solve_lower(corner, false, true, band)
        });
        // What is left of a panel is tall, so the tasks take rows.
        in_bands(rest.transpose_mut(), below.nrows() * row_work, threads, &|top, band| {
            let below = below.subrows(top, band.ncols());
            matmul(band.transpose_mut(), Accum::Add, below, right.as_ref(), T::of(-1.0), Par::Seq);
        });
    }
}

#[inline(always)]
fn eliminate_panel<T: Number>(mut a: MatMut<'_, T>, columns: Range<usize>, pivots: &mut [i32]) {
    let (start, rows, width) = (columns.start, a.nrows() - columns.start, columns.len());
    let mut panel = vec![T::default(); rows * width];
    MatMut::from_column_major_slice_mut(&mut panel, rows, width).copy_from(a.as_ref().get(start.., columns.clone()));
    for step in 0..width {
        let pivot = step + largest(panel[step * rows..][step..rows].iter().map(|element| element.size()));
        pivots[start + step] = (start + pivot) as i32;
        if pivot != step {
            panel.chunks_exact_mut(rows).for_each(|column| column.swap(step, pivot));
            faer::perm::swap_rows_idx(a.as_mut(), start + step, start + pivot);
        }
        let (column, later) = panel[step * rows..].split_at_mut(rows);
        let (divisor, multipliers) = (column[step], &mut column[step + 1..]);
        if divisor != T::default() {
            divide(multipliers, divisor);
        }
        for column in later.chunks_exact_mut(rows) {
            let head = column[step];
            subtract_multiple(&mut column[step + 1..], multipliers, head);
        }
    }
    a.get_mut(start.., columns).copy_from(MatRef::from_column_major_slice(&panel, rows, width));
}
