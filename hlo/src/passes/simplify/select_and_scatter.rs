//! Expands `select-and-scatter`: a `reduce-window` finds each window's position, and the source is then put there.

use std::sync::Arc;

use super::Simplifier;
use super::constants::{index_type, number};
use super::emit::is_mappable;
use crate::op::{BinaryOp, Direction, IndexingDimensions, Padding, WindowDimension};
use crate::passes::rewrite::Ids;
use crate::{Computation, Dims, Error, Id, Op, Result};

impl Simplifier<'_> {
    pub(super) fn expand_select_and_scatter(
        &mut self,
        [x, source, init]: [Id; 3],
        window: &[WindowDimension],
        select: &Computation,
        scatter: &Arc<Computation>,
    ) -> Result<Id> {
        let shape = self.shape(x).clone();
        if select.has_effects() {
            let what = format!("select-and-scatter({shape}) whose select function has effects");
            return Err(Error::Unsupported { what, location: self.builder.location.clone() });
        }
        let (count, element) = (shape.elements(), index_type(shape.elements()));
        let positions = self.iota(element, &[count], 0)?;
        let positions = self.reshape(positions, &shape.dims)?;
        let nowhere = self.constant(number(element, -1.0))?;
        let combiner = self.choosing_combiner([x, positions], window, select)?;
        let choices = self.add(Op::ReduceWindow { window: window.into(), combiner }, &[x, positions, init, nowhere])?;
        let chosen = self.add(Op::GetTupleElement(1), &[choices])?;

        let overlaps =
            window.iter().zip(&self.shape(source).dims).any(|(dim, &count)| count > 1 && dim.size > dim.stride);
        if overlaps || !is_mappable(scatter) {
            let first = Dims::from_slice(&[0]);
            let dimensions = IndexingDimensions {
                collapsed: first.clone(),
                indexed: first,
                index_vector: shape.rank(),
                ..IndexingDimensions::default()
            };
            let start = self.broadcast(init, &[count], &[])?;
            let scatter = Op::Scatter { dimensions: Arc::new(dimensions), combiner: scatter.clone() };
            let scattered = self.add(scatter, &[start, chosen, source])?;
            return self.reshape(scattered, &shape.dims);
        }
        let chosen = self.spread_over_windows(chosen, nowhere, window, &shape.dims)?;
        let source = self.spread_over_windows(source, init, window, &shape.dims)?;
        let start = self.broadcast(init, &shape.dims, &[])?;
        let combined = self.combine(scatter, &[start], &[source])?;
        let is_chosen = self.compare(Direction::Eq, chosen, positions)?;
        self.select(is_chosen, combined[0], start)
    }

    /// Folds (value, position) pairs as `select` says. A negative position marks the start, and padding.
    fn choosing_combiner(
        &mut self,
        arrays: [Id; 2],
        window: &[WindowDimension],
        select: &Computation,
    ) -> Result<Arc<Computation>> {
        let is_padded = window.iter().any(|dim| dim.padding.low > 0 || dim.padding.high > 0);
        let pair = arrays.map(|array| self.element(array));
        self.scalar_callee("choose", [pair, pair].concat(), |callee, parameters| {
            let [best, best_position, value, position] = [0, 1, 2, 3].map(|number| parameters[number]);
            let zero = callee.filled_like(position, 0.0)?;
            let has_best = callee.compare(Direction::Ge, best_position, zero)?;
            let prefers_best = callee.inline(select, &[best, value])?[0];
            let mut keep = callee.binary(BinaryOp::And, has_best, prefers_best)?;
            if is_padded {
                let is_padding = callee.compare(Direction::Lt, position, zero)?;
                keep = callee.binary(BinaryOp::Or, keep, is_padding)?;
            }
            Ok(Ids::from_slice(&[callee.select(keep, best, value)?, callee.select(keep, best_position, position)?]))
        })
    }

    /// An array of `dims` that holds each window's element of `x` from the window's start to that of the next.
    fn spread_over_windows(&mut self, x: Id, outside: Id, window: &[WindowDimension], dims: &[usize]) -> Result<Id> {
        let (mut counts, mut places, mut split, mut merged) = (Dims::new(), Dims::new(), Dims::new(), Dims::new());
        let mut padding = Vec::new();
        for ((dim, &count), &size) in window.iter().zip(&self.shape(x).dims).zip(dims) {
            let (cell, low) = if count == 1 { (size, 0) } else { (dim.stride, -dim.padding.low) };
            if count > 1 {
                counts.push(count);
                places.push(split.len());
            }
            split.extend([count, cell].into_iter().filter(|&size| size > 1));
            merged.push(count * cell);
            padding.push(Padding { low, high: size as i64 - (count * cell) as i64 - low, interior: 0 });
        }
        let x = self.reshape(x, &counts)?;
        let x = self.broadcast(x, &split, &places)?;
        let x = self.reshape(x, &merged)?;
        self.add(Op::Pad(padding), &[x, outside])
    }
}
