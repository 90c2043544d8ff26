//! Sorts many short rows with a fixed sequence of exchanges, which fuses and is vectorised across the rows.

use super::{Rewritten, Simplifier};
use crate::passes::rewrite::Ids;
use crate::passes::sort_order::sort_key_count;
use crate::{Computation, Id, Op};

/// The most selections in a network. They grow with the square of the length, and more would run out of registers.
const MOST_SELECTIONS: usize = 270;
const LONGEST_ROW: usize = 10;
/// Fewer rows do not repay compiling a network.
const FEWEST_ROWS: usize = 512;

impl Simplifier<'_> {
    /// An odd-even transposition sort. It is stable, since it exchanges only neighbours that are out of order.
    pub(super) fn sort_by_network(&mut self, operands: &[Id], dimension: usize, comparator: &Computation) -> Rewritten {
        let shape = self.shape(operands[0]);
        let length = shape.dims[dimension];
        let is_small = length <= LONGEST_ROW && length * (length - 1) * operands.len() <= MOST_SELECTIONS;
        if !is_small || shape.elements() < FEWEST_ROWS * length || sort_key_count(comparator).is_none() {
            return Ok(None);
        }
        let place = |at: usize| self.each(operands, |this, operand| this.slice_along(operand, dimension, at..at + 1));
        let mut places = (0..length).map(place).collect::<Result<Vec<Ids>, _>>()?;
        for round in 0..length {
            for [first, second] in places[round % 2..].as_chunks_mut().0 {
                let arguments: Ids =
                    second.iter().zip(&*first).flat_map(|(&later, &earlier)| [later, earlier]).collect();
                let exchanges = self.map(comparator, &arguments)?[comparator.root()];
                for (a, b) in first.iter_mut().zip(second) {
                    (*a, *b) = (self.select(exchanges, *b, *a)?, self.select(exchanges, *a, *b)?);
                }
            }
        }
        let sorted = (0..operands.len()).map(|operand| {
            self.add(Op::Concatenate(dimension), &places.iter().map(|place| place[operand]).collect::<Ids>())
        });
        let sorted = sorted.collect::<Result<Ids, _>>()?;
        self.bundle(&sorted).map(Some)
    }
}
