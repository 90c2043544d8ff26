//! The kernel for a few rows and a right operand whose depth is adjacent in memory: vectors run along the depth.
//!
//! The right operand is then read once, where it lies. Each sum is kept in a vector of its own until the end of a
//! block, so the depth must be long.

#![expect(unsafe_op_in_unsafe_fn, reason = "each body accesses only elements that the strip describes")]

use super::ahead::Ahead;
use super::kernel::write_vector;
use crate::library::vector::{Stored, Target, Vector};

/// The columns of a tile.
pub(super) const TILE_COLUMNS: usize = 4;

/// The rows of a full tile, for a target with this many vectors across the other kernel's.
pub(super) const fn tile_rows(tile_vectors: usize) -> usize {
    if tile_vectors > 2 { 6 } else { 3 }
}

/// The product of packed rows and at most one vector of columns. Offsets count the vector's scalars.
pub(super) struct Strip<'a> {
    /// The depth of each row is adjacent.
    pub lhs: *const u8,
    pub lhs_stride: usize,
    pub rhs: *const u8,
    pub rhs_columns: &'a [isize],
    /// The offset and the length of each run of adjacent depth in a column.
    pub runs: &'a [(isize, usize)],
    /// Room for a square of scalars, of a vector each way, for each row.
    pub partial: *mut u8,
    /// The columns of each row are adjacent.
    pub sums: *mut u8,
    pub sum_rows: &'a [isize],
    /// Whether to add to the sums, or overwrite them.
    pub accumulate: bool,
}

/// Computes `strip`, and gives `ahead` a turn for each whole vector of the depth in each tile.
///
/// # Safety
/// The machine has `V`, which has at least [`TILE_COLUMNS`] lanes. All that the strip describes is valid and aligned.
pub(super) unsafe fn multiply<V: Vector>(strip: &Strip<'_>, ahead: &mut Ahead) {
    V::Target::enter(
        #[inline(always)]
        move || {
            let (rows, columns) = (strip.sum_rows.len(), strip.rhs_columns.len());
            let squares = strip.partial.cast::<V::Lanes<V>>();
            if columns < V::LANES {
                squares.write_bytes(0, rows);
            }
            // A tile's rows stay in the first-level cache while the columns pass.
            let (mut row, mut tiles) = (0, rows.div_ceil(tile_rows(V::Target::TILE_VECTORS)));
            while row < rows {
                let height = (rows - row).div_ceil(tiles);
                for first in (0..columns).step_by(TILE_COLUMNS) {
                    let mut rhs = [strip.rhs.cast::<V::Scalar>(); TILE_COLUMNS];
                    for (column, rhs) in rhs.iter_mut().enumerate() {
                        *rhs = rhs.wrapping_offset(strip.rhs_columns[(first + column).min(columns - 1)]);
                    }
                    let partial = squares.add(row).cast::<V>().add(first);
                    match height {
                        1 => tile::<V, 1>(strip, row, rhs, partial, ahead),
                        2 => tile::<V, 2>(strip, row, rhs, partial, ahead),
                        3 => tile::<V, 3>(strip, row, rhs, partial, ahead),
                        _ if const { tile_rows(V::Target::TILE_VECTORS) <= 3 } => {
                            unreachable!("no tile is {height} high")
                        }
                        4 => tile::<V, 4>(strip, row, rhs, partial, ahead),
                        5 => tile::<V, 5>(strip, row, rhs, partial, ahead),
                        _ => tile::<V, 6>(strip, row, rhs, partial, ahead),
                    }
                }
                (row, tiles) = (row + height, tiles - 1);
            }
            for (row, &offset) in strip.sum_rows.iter().enumerate() {
                let mut square = *squares.add(row);
                V::transpose(&mut square);
                let square = square.as_mut();
                for level in (0..V::LANES.ilog2()).rev() {
                    for lane in 0..1 << level {
                        square[lane] = square[lane].add(square[lane + (1 << level)]);
                    }
                }
                write_vector(strip.sums.cast::<V::Scalar>().offset(offset), columns, strip.accumulate, square[0]);
            }
        },
    );
}

/// Leaves a vector of partial sums for each row from `first` on and each column, with the rows a square apart.
#[inline(always)]
unsafe fn tile<V: Vector, const ROWS: usize>(
    strip: &Strip<'_>,
    first: usize,
    rhs: [*const V::Scalar; TILE_COLUMNS],
    partial: *mut V,
    ahead: &mut Ahead,
) {
    let (stride, mut sums) = (strip.lhs_stride, [[V::zero(); TILE_COLUMNS]; ROWS]);
    let mut lhs = strip.lhs.cast::<V::Scalar>().add(first * stride);
    for &(mut offset, length) in strip.runs {
        for _ in 0..length / V::LANES {
            ahead.turn();
            add_products(&mut sums, lhs, stride, rhs, offset, None);
            (lhs, offset) = (lhs.add(V::LANES), offset + V::LANES as isize);
        }
        if let rest @ 1.. = length % V::LANES {
            add_products(&mut sums, lhs, stride, rhs, offset, Some(rest));
            lhs = lhs.add(rest);
        }
    }
    for (row, sums) in sums.into_iter().enumerate() {
        partial.add(row * V::LANES).cast::<[V; TILE_COLUMNS]>().write(sums);
    }
}

/// Adds the terms of one vector of the depth, or of its first `lanes`.
#[inline(always)]
unsafe fn add_products<V: Vector, const ROWS: usize>(
    sums: &mut [[V; TILE_COLUMNS]; ROWS],
    lhs: *const V::Scalar,
    stride: usize,
    rhs: [*const V::Scalar; TILE_COLUMNS],
    offset: isize,
    lanes: Option<usize>,
) {
    let mut rows = [V::zero(); ROWS];
    for (row, factors) in rows.iter_mut().enumerate() {
        *factors = load(lhs.add(row * stride), lanes);
    }
    for (column, rhs) in rhs.into_iter().enumerate() {
        let terms = load(rhs.wrapping_offset(offset), lanes);
        for (sums, factors) in sums.iter_mut().zip(rows) {
            sums[column] = factors.mul_add(terms, sums[column]);
        }
    }
}

#[inline(always)]
unsafe fn load<V: Vector>(from: *const V::Scalar, lanes: Option<usize>) -> V {
    match lanes {
        Some(lanes) => Stored::load_first(from, lanes),
        None => Stored::load(from),
    }
}
