//! Finds the few elements that are taken from one end of a sort, without sorting the others.

use std::sync::Arc;

use super::{Rewritten, Simplifier};
use crate::op::{BinaryOp, IndexingDimensions, SliceRange, UnaryOp};
use crate::passes::sort_order::sort_key_count;
use crate::{Dims, Id, Instruction, Op, Result};

/// At most one part in this many of a row is selected, so that little is lost if the sort is needed anyway.
const LEAST_SAVING: usize = 16;

impl Simplifier<'_> {
    /// A slice of one `part` of a tuple, if that is a sort of rows by one key.
    pub(super) fn select_from_sort(&mut self, sort: Id, part: usize, ranges: &[SliceRange]) -> Rewritten {
        let Instruction { op: Op::Sort { dimension, comparator }, operands, .. } = &self.builder[sort] else {
            return Ok(None);
        };
        let (keys, values, last) = (operands[0], operands[part], *dimension);
        let (length, wanted) = (self.shape(keys).dims[last], ranges[last]);
        // Slices of many lengths share a few selections.
        let [first_count, last_count] = [wanted.limit, length - wanted.start].map(usize::next_power_of_two);
        let count = first_count.min(last_count);
        let is_few = count <= length / LEAST_SAVING && i32::try_from(length).is_ok();
        if !is_few || last + 1 != ranges.len() || sort_key_count(comparator) != Some(1) {
            return Ok(None);
        }
        let mut ranges = ranges.to_vec();
        let positions = if count == first_count {
            let descending = self.unary(UnaryOp::Not, keys)?;
            self.largest(descending, count)?
        } else {
            let skipped = length - count;
            ranges[last] = SliceRange { start: wanted.start - skipped, limit: wanted.limit - skipped, ..wanted };
            // Among equal keys a selection prefers the first, and the end of a sort holds the last.
            let mirror = Op::Reverse([last][..].into());
            let mirrored = self.add(mirror.clone(), &[keys])?;
            let from_end = self.largest(mirrored, count)?;
            let end = self.filled_like(from_end, (length - 1) as f64)?;
            let descending = self.binary(BinaryOp::Subtract, end, from_end)?;
            self.add(mirror, &[descending])?
        };
        let selected = self.take_from_rows(values, positions)?;
        self.slice(selected, ranges).map(Some)
    }

    /// The positions of the largest keys of each row.
    fn largest(&mut self, keys: Id, count: usize) -> Result<Id> {
        let selection = self.add(Op::TopK(count), &[keys])?;
        self.add(Op::GetTupleElement(1), &[selection])
    }

    fn take_from_rows(&mut self, values: Id, positions: Id) -> Result<Id> {
        let rank = self.shape(values).rank();
        let (batch, row): (Dims, Dims) = (0..rank).partition(|&dim| dim + 1 < rank);
        let dimensions = Arc::new(IndexingDimensions {
            window: Dims::new(),
            collapsed: row.clone(),
            indexed: row,
            operand_batch: batch.clone(),
            indices_batch: batch,
            index_vector: rank,
            in_order: false,
        });
        self.add(Op::Gather { dimensions, slice_sizes: Dims::from_elem(1, rank) }, &[values, positions])
    }
}
