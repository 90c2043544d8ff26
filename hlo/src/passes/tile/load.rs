//! How many elements of a batch one tile of a loop should take.

use super::bytes;
use super::pieces::{Pieces, Supply};
use crate::Op;
use crate::passes::Reduction;

/// The arrays of a tile should be this many times smaller than a tile of a product, to stay in the nearest cache.
const NEARER: usize = 16;
/// An iteration of a tile has at least a quarter as many operations as that has bytes, or only waits for its results.
const BYTES_PER_OPERATION: usize = 4;
/// Small loops are cut into this many tiles at most.
const FEW_TILES: usize = 4;
/// The fewest rows that a tile multiplies by a matrix that all tiles read.
const LEAST_ROWS: usize = 4;
/// A long tile has a multiple of this many elements, which fill vectors and cache lines.
const LANES: usize = 16;

/// What one iteration does, for the whole batch.
#[derive(Default)]
pub(super) struct Load {
    /// The operations that tiles divide, and those that each repeats.
    divided: usize,
    repeated: usize,
    /// The bytes of the largest array that they divide, and of the matrices that each multiplies by.
    largest: usize,
    shared: usize,
}

impl Load {
    pub fn of(pieces: &Pieces) -> Self {
        let (body, mut load) = (pieces.computation, Self::default());
        let mut varies: Vec<bool> = Vec::with_capacity(body.instructions().len());
        for (id, instruction) in body.iter() {
            varies.push(match instruction.op {
                Op::Parameter { number, .. } => body.results()[number] != id,
                _ => instruction.operands.iter().any(|operand| varies[operand.index()]),
            });
        }
        for ((id, cuts), supply) in &pieces.needed {
            let instruction = &body[*id];
            let is_free = matches!(instruction.op, Op::Broadcast { .. } | Op::Reshape(_) | Op::Iota { .. });
            let terms = match Reduction::of(body, *id) {
                Some(Reduction::Terms(terms)) => terms,
                _ => usize::from(!is_free && varies[id.index()] && *supply != Supply::Given),
            };
            // An update costs what it writes.
            let is_update = matches!(instruction.op, Op::DynamicUpdateSlice | Op::Scatter { .. });
            let elements = if is_update { 0 } else { instruction.elements() };
            let total = if cuts.is_whole() { &mut load.repeated } else { &mut load.divided };
            *total = total.saturating_add(elements.saturating_mul(terms));
            if !cuts.is_whole() && !is_free {
                load.largest = load.largest.max(bytes(body, *id));
            }
            if let (Op::Dot(_) | Op::Convolution(_), Supply::Computed(sources)) = (&instruction.op, supply) {
                let whole = instruction.operands.iter().zip(sources).filter(|(_, cuts)| cuts.is_whole());
                load.shared = whole.fold(load.shared, |sum, (&operand, _)| sum.saturating_add(bytes(body, operand)));
            }
        }
        load
    }

    /// The elements in a tile of a batch of `count`, if tiles pay.
    pub fn take(&self, count: usize, tile_bytes: usize) -> Option<usize> {
        let (&Self { divided, repeated, largest, shared }, nearest) = (self, tile_bytes / NEARER);
        let least = if shared > nearest { LEAST_ROWS } else { 1 };
        let most = (count / least).min(divided / (nearest / BYTES_PER_OPERATION).max(repeated.saturating_mul(4)));
        let tiles = largest.div_ceil(nearest.max(shared / 4)).max(FEW_TILES).next_power_of_two();
        let mut tiles = tiles.min(1 << most.checked_ilog2()?);
        // The last two tiles are one task if they overlap.
        if tiles == 2 && count % 2 == 1 {
            tiles = if count / 3 >= least { 3 } else { 1 };
        }
        let take = count.div_ceil(tiles);
        let is_long = take >= 4 * LANES && !(count.is_multiple_of(take) && tiles < 2 * FEW_TILES);
        let pays = tiles > 1 && shared <= 2 * tile_bytes && largest / count <= tile_bytes;
        pays.then_some(if is_long { take.next_multiple_of(LANES) } else { take })
    }
}
