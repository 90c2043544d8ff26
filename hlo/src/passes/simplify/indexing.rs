//! Rules for the gathers and scatters that need no loop over indices.

use super::constants::{index_type, number};
use super::emit::is_mappable;
use super::{Rewritten, Simplifier};
use crate::op::{BinaryOp, Direction, IndexingDimensions};
use crate::passes::rewrite::Ids;
use crate::{ArrayShape, Computation, Dims, Id, Literal, Op, Result};

/// The arrays, the indices and the updates among the operands of a scatter.
pub(super) fn scatter_operands(operands: &[Id]) -> (&[Id], Id, &[Id]) {
    let count = operands.len() / 2;
    (&operands[..count], operands[count], &operands[count + 1..])
}

impl Simplifier<'_> {
    /// A gather of one window is a `dynamic-slice`, which clamps in the same way.
    pub(super) fn simplify_gather(
        &mut self,
        [x, indices]: [Id; 2],
        dimensions: &IndexingDimensions,
        slice_sizes: &Dims,
        result: &ArrayShape,
    ) -> Rewritten {
        if self.shape(indices).elements() != dimensions.indexed.len() {
            return Ok(None);
        }
        let zero = self.constant(number(self.element(indices), 0.0))?;
        let mut operands = Ids::from_elem(zero, slice_sizes.len());
        for (part, &dim) in dimensions.indexed.iter().enumerate() {
            operands[dim] = self.index_part(indices, dimensions, part, &[])?;
        }
        operands.insert(0, x);
        let window = self.add(Op::DynamicSlice(slice_sizes.clone()), &operands)?;
        self.reshape(window, &result.dims).map(Some)
    }

    /// One part of each index vector, as an array of `sizes`.
    fn index_part(&mut self, indices: Id, dimensions: &IndexingDimensions, part: usize, sizes: &[usize]) -> Result<Id> {
        let is_whole = dimensions.indexed.len() == 1;
        let parts =
            if is_whole { indices } else { self.slice_along(indices, dimensions.index_vector, part..part + 1)? };
        self.reshape(parts, sizes)
    }

    pub(super) fn simplify_scatter(
        &mut self,
        operands: &[Id],
        dimensions: &IndexingDimensions,
        combiner: &Computation,
    ) -> Rewritten {
        let (arrays, indices, updates) = scatter_operands(operands);
        if !is_mappable(combiner) {
            return Ok(None);
        }
        let vectors = self.shape(indices).elements() / dimensions.indexed.len();
        if vectors == 1
            && let Some(vector) = self.small_value(indices)?
        {
            return self.scatter_one_window(arrays, &vector, updates, dimensions, combiner).map(Some);
        }
        let batch: usize = self.shape(indices).sizes_of(&dimensions.indices_batch).iter().product();
        let is_one_hot = vectors == batch && self.shape(updates[0]).elements() == batch;
        if is_one_hot && arrays.iter().all(|&array| matches!(self.builder[array].op, Op::Broadcast { .. })) {
            return self.scatter_one_hot(arrays, indices, updates, dimensions, combiner).map(Some);
        }
        Ok(None)
    }

    /// A scatter at one constant index vector is a `dynamic-update-slice`, or nothing if the window does not fit.
    fn scatter_one_window(
        &mut self,
        arrays: &[Id],
        vector: &Literal,
        updates: &[Id],
        dimensions: &IndexingDimensions,
        combiner: &Computation,
    ) -> Result<Id> {
        let dims = self.dims(arrays[0]);
        let (mut starts, mut sizes) = (Dims::from_elem(0, dims.len()), Dims::from_elem(1, dims.len()));
        for (&at, dim) in dimensions.window.iter().zip(dimensions.operand_window(dims.len())) {
            sizes[dim] = self.shape(updates[0]).dims[at];
        }
        for (part, &dim) in dimensions.indexed.iter().enumerate() {
            match usize::try_from(vector.integer(part)) {
                Ok(start) if start <= dims[dim] - sizes[dim] => starts[dim] = start,
                _ => return self.bundle(arrays),
            }
        }
        let ranges = || starts.iter().zip(&sizes).map(|(&start, size)| (start..start + size).into());
        let old = self.each(arrays, |this, array| this.slice(array, ranges()))?;
        let new = self.each(updates, |this, update| this.reshape(update, &sizes))?;
        let windows = self.combine(combiner, &old, &new)?;

        let element = index_type(dims.iter().product());
        let starts =
            starts.iter().map(|&start| self.constant(number(element, start as f64))).collect::<Result<Ids>>()?;
        let updated = arrays
            .iter()
            .zip(windows)
            .map(|(&array, window)| self.add(Op::DynamicUpdateSlice, &[&[array, window], &starts[..]].concat()));
        let updated = updated.collect::<Result<Ids>>()?;
        self.bundle(&updated)
    }

    /// With one update for each element of the batch, each element can ask whether it is the one. Then nothing need
    /// hold the broadcast that is scattered into.
    fn scatter_one_hot(
        &mut self,
        arrays: &[Id],
        indices: Id,
        updates: &[Id],
        dimensions: &IndexingDimensions,
        combiner: &Computation,
    ) -> Result<Id> {
        let shape = self.shape(arrays[0]).clone();
        let mut pairs: Vec<_> = dimensions.indices_batch.iter().zip(&dimensions.operand_batch).collect();
        pairs.sort();
        let batch: Dims = pairs.into_iter().map(|(_, &dim)| dim).collect();
        let batch_sizes = shape.sizes_of(&batch);

        let mut is_hit = self.filled(Literal::scalar(true), &shape.dims)?;
        for dim in shape.dimensions_except(&[&batch]) {
            let index = match dimensions.indexed.iter().position(|&indexed| indexed == dim) {
                Some(part) => self.index_part(indices, dimensions, part, &batch_sizes)?,
                None => self.filled(number(self.element(indices), 0.0), &batch_sizes)?,
            };
            // An unsigned index that wraps becomes negative, and is still out of range.
            let element =
                if self.element(index).bits() == 64 { self.element(index) } else { index_type(shape.dims[dim]) };
            let index = self.convert(index, element)?;
            let index = self.broadcast(index, &shape.dims, &batch)?;
            let coordinate = self.iota(element, &shape.dims, dim)?;
            let matches = self.compare(Direction::Eq, coordinate, index)?;
            is_hit = self.binary(BinaryOp::And, is_hit, matches)?;
        }
        let new = self.each(updates, |this, update| {
            let update = this.reshape(update, &batch_sizes)?;
            this.broadcast(update, &shape.dims, &batch)
        })?;
        let combined = self.combine(combiner, arrays, &new)?;
        let results = arrays.iter().zip(combined).map(|(&old, combined)| self.select(is_hit, combined, old));
        let results = results.collect::<Result<Ids>>()?;
        self.bundle(&results)
    }
}
