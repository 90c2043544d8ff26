//! The micro-kernel: a tile of sums that stays in registers along a block of the depth.
//!
//! It broadcasts the left operand one element at a time, through a table of row offsets and a table of depth offsets.
//! So it reads any strided layout where it lies, the overlapping windows of a convolution too.

use std::cell::RefCell;

use super::ahead::{Ahead, Bursts};
use super::multiplier::Multiplier;
use crate::library::vector::{CACHE_LINE, Stored, Target, Vector, prefetch};

/// The rows of a full tile. Its sums hide the latency of two FMA units, and leave registers for the operands.
pub(super) const TILE_ROWS: usize = 6;
/// The steps along the depth in one turn of the kernel's loop.
pub(super) const UNROLL: usize = 4;

/// The most sums in a tile that [interleaves](Strip::interleaves).
pub(super) const FEW_SUMS: usize = 4;

/// The product of some rows of the left operand and one panel of the right, which is at most a tile wide. Offsets
/// count the vector's scalars.
pub(super) struct Strip<'a> {
    pub lhs: *const u8,
    pub lhs_rows: &'a [isize],
    pub lhs_depth: &'a [isize],
    /// Whole vectors of adjacent columns, for each depth.
    pub rhs: *const u8,
    pub rhs_stride: isize,
    /// The lanes of the last vector that are past the columns, and may be past the array. The stride is then positive.
    pub spare: usize,
    /// Whether a tile of few sums keeps several of each, for alternate steps, so that they need not wait for each other.
    pub interleaves: bool,
    /// The columns of each row are adjacent.
    pub sums: *mut u8,
    pub sum_rows: &'a [isize],
    pub columns: usize,
    /// Whether to add to the sums, or overwrite them.
    pub accumulate: bool,
    /// What is fetched a part before each tile.
    pub bursts: Option<&'a RefCell<Bursts>>,
}

/// Computes `strip`, and gives `ahead` a turn for each [`UNROLL`] steps of each tile.
///
/// # Safety
/// The machine has `M`, and every element that the strip describes is valid.
pub(super) unsafe fn multiply<V: Vector, M: Multiplier<V>>(strip: &Strip<'_>, ahead: &mut Ahead) {
    let vectors = strip.columns.div_ceil(V::LANES);
    let rows = strip.lhs_rows.len();
    let mut row = 0;
    while row < rows {
        let left = rows - row;
        // The last tiles share their rows evenly, as a short one waits on its own sums and on the right operand.
        let tiles_left = left.div_ceil(M::TILE_ROWS);
        let height = left.div_ceil(tiles_left);
        let count = left - tiles_left * (height - 1);
        macro_rules! dispatch {
            ($($vectors:literal: $($height:literal)*;)*) => {
                match (vectors, height) {
                    // SAFETY: the tiles lie within the strip.
                    $($(($vectors, $height) if const { $vectors <= V::Target::TILE_VECTORS && $height <= M::TILE_ROWS } => unsafe { tiles::<V, M, $height, $vectors>(strip, row, count, ahead) },)*)*
                    _ => unreachable!("no tile has {height} rows of {vectors} vectors"),
                }
            };
        }
        dispatch!(1: 1 2 3 4 5 6; 2: 1 2 3 4 5 6; 3: 1 2 3 4 5 6; 4: 1 2 3 4 5 6;);
        row += height * count;
    }
}

/// Computes `count` tiles, one below the other, from row `first` on.
#[inline(always)]
unsafe fn tiles<V: Vector, M: Multiplier<V>, const ROWS: usize, const VECTORS: usize>(
    strip: &Strip<'_>,
    first: usize,
    count: usize,
    ahead: &mut Ahead,
) {
    // SAFETY: only elements that the strip describes are accessed.
    unsafe {
        M::enter(
            #[inline(always)]
            move || {
                let lhs_rows = strip.lhs_rows[first..].as_chunks::<ROWS>().0;
                let sum_rows = strip.sum_rows[first..].as_chunks::<ROWS>().0;
                for (lhs_rows, sum_rows) in lhs_rows.iter().zip(sum_rows).take(count) {
                    if let Some(bursts) = strip.bursts {
                        bursts.borrow_mut().burst();
                    }
                    for &row in sum_rows {
                        let sums = strip.sums.cast::<V::Scalar>().offset(row);
                        for line in (0..VECTORS * size_of::<V>()).step_by(CACHE_LINE) {
                            prefetch(sums.wrapping_byte_add(line));
                        }
                        prefetch(sums.add(strip.columns - 1));
                    }
                    let sums = if const { ROWS * VECTORS <= FEW_SUMS } && strip.interleaves {
                        sum::<V, M, ROWS, VECTORS, 2>(strip, lhs_rows, ahead)
                    } else {
                        sum::<V, M, ROWS, VECTORS, 1>(strip, lhs_rows, ahead)
                    };
                    write(strip, sum_rows, sums);
                }
            },
        );
    }
}

#[inline(always)]
unsafe fn sum<V: Vector, M: Multiplier<V>, const ROWS: usize, const VECTORS: usize, const CHAINS: usize>(
    strip: &Strip<'_>,
    rows: &[isize; ROWS],
    ahead: &mut Ahead,
) -> [[V; VECTORS]; ROWS] {
    // SAFETY: only elements that the strip describes are accessed.
    unsafe {
        let mut lhs = [strip.lhs.cast::<V::Scalar>(); ROWS];
        for row in 0..ROWS {
            lhs[row] = lhs[row].wrapping_offset(rows[row]);
        }
        let (mut rhs, rhs_stride) = (strip.rhs.cast::<V::Scalar>(), strip.rhs_stride);
        let mut start = [V::zero(); VECTORS];
        if M::IS_BIASED {
            let line = rhs.offset(strip.lhs_depth.len() as isize * rhs_stride);
            for (vector, start) in start.iter_mut().enumerate() {
                *start = Stored::load(line.add(vector * V::LANES));
            }
        }
        let mut chains = [[[V::zero(); VECTORS]; ROWS]; CHAINS];
        chains[0] = [start; ROWS];
        // The spare lanes of all but the last lines fall on later lines.
        let last_lines = if strip.spare == 0 { 0 } else { strip.spare.div_ceil(rhs_stride as usize) };
        let groups = strip.lhs_depth[..strip.lhs_depth.len().saturating_sub(last_lines)].as_chunks::<UNROLL>().0;
        for group in groups {
            ahead.turn();
            for (step, &depth) in group.iter().enumerate() {
                add_products::<V, M, ROWS, VECTORS>(&mut chains[step % CHAINS], &lhs, depth, rhs, 0);
                rhs = rhs.wrapping_offset(rhs_stride);
            }
        }
        let mut sums = chains[0];
        for chain in &chains[1..] {
            for (sum, &other) in sums.as_flattened_mut().iter_mut().zip(chain.as_flattened()) {
                *sum = sum.add(other);
            }
        }
        for &depth in &strip.lhs_depth[groups.len() * UNROLL..] {
            add_products::<V, M, ROWS, VECTORS>(&mut sums, &lhs, depth, rhs, strip.spare);
            rhs = rhs.wrapping_offset(rhs_stride);
        }
        sums
    }
}

#[inline(always)]
unsafe fn add_products<V: Vector, M: Multiplier<V>, const ROWS: usize, const VECTORS: usize>(
    sums: &mut [[V; VECTORS]; ROWS],
    lhs: &[*const V::Scalar; ROWS],
    depth: isize,
    rhs: *const V::Scalar,
    spare: usize,
) {
    // SAFETY: the caller gives elements of its strip.
    unsafe {
        let mut columns = [V::zero(); VECTORS];
        for (vector, column) in columns.iter_mut().enumerate() {
            let (from, is_whole) = (rhs.add(vector * V::LANES), vector + 1 < VECTORS || spare == 0);
            *column = if is_whole { Stored::load(from) } else { Stored::load_first(from, V::LANES - spare) };
        }
        for (sums, row) in sums.iter_mut().zip(lhs) {
            let factor = V::splat(row.wrapping_offset(depth));
            for (sum, &column) in sums.iter_mut().zip(&columns) {
                *sum = M::mul_add(factor, column, *sum);
            }
        }
    }
}

#[inline(always)]
unsafe fn write<V: Vector, const ROWS: usize, const VECTORS: usize>(
    strip: &Strip<'_>,
    rows: &[isize; ROWS],
    sums: [[V; VECTORS]; ROWS],
) {
    let (base, accumulate) = (strip.sums.cast::<V::Scalar>(), strip.accumulate);
    let last_lanes = strip.columns - (VECTORS - 1) * V::LANES;
    // SAFETY: only elements that the strip describes are accessed.
    unsafe {
        for (&row, sums) in rows.iter().zip(sums) {
            for (vector, sum) in sums.into_iter().enumerate() {
                let lanes = if vector + 1 < VECTORS { V::LANES } else { last_lanes };
                write_vector(base.offset(row).add(vector * V::LANES), lanes, accumulate, sum);
            }
        }
    }
}

/// Writes the first `lanes` of `sum`, or adds them to what is there.
///
/// # Safety
/// The machine has `V`, and `to` holds that many scalars.
#[inline(always)]
pub(super) unsafe fn write_vector<V: Vector>(to: *mut V::Scalar, lanes: usize, accumulate: bool, sum: V) {
    // SAFETY: as the caller promises.
    unsafe {
        if lanes == V::LANES {
            Stored::store(to, if accumulate { sum.add(Stored::load(to)) } else { sum });
        } else {
            Stored::store_first(to, lanes, if accumulate { sum.add(Stored::load_first(to, lanes)) } else { sum });
        }
    }
}
