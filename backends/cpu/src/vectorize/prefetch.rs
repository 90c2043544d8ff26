//! Asking early for the rows that data picks, which the processor cannot foresee.

use xlift_codegen::kernel::{Atom, Index, Node, Value};

use super::nest::NestWriter;
use super::points::Point;
use crate::loops::{IndexOp, Operand, Reg, Stmt, Sum};

/// How many rows early.
pub const AHEAD: i64 = 8;
/// A smaller array is taken to be in the core's own caches.
const CACHED_BYTES: usize = 512 << 10;
const LINE_BYTES: usize = 64;
/// The processor finds the rest of a longer row by itself.
const MOST_LINES: usize = 8;

impl NestWriter<'_> {
    /// In the loop over the next axis of `outer`, prefetches for a later iteration, if this is the loop that picks rows.
    pub fn prefetch_ahead(&mut self, outer: &Point, counter: Reg) {
        let (analysis, axis) = (self.analysis, outer.places.len());
        if self.strategy.vector.is_none_or(|vector| vector <= axis) || self.gathered(&analysis.values, axis).is_empty()
        {
            return;
        }
        let last = Operand::Constant(analysis.nest.axes[axis].extent as i64 - 1);
        for copy in 0..self.strategy.step(axis) as i64 {
            let later = self.builder.sum(Sum::of(counter, 1, AHEAD + copy));
            let mut point = outer.clone();
            point.places.push((Some(self.builder.index(IndexOp::Min, later, last)), 0));
            self.prefetch_gathered(&analysis.values, &point);
        }
    }

    /// Prefetches the rows that `values` gather at a point, whose last axis picks them.
    pub fn prefetch_gathered(&mut self, values: &[Value], point: &Point) {
        let nest = self.analysis.nest;
        let (entered, mut first) = (point.places.len(), point.clone());
        first.places.resize(nest.axes.len(), (None, 0));
        for (buffer, index) in self.gathered(values, entered - 1) {
            let known = self.compute(&nest.graph.needed_by(index.values()), std::slice::from_ref(&first)).remove(0);
            let start = self.sum(index, &first, &known, 0);
            let row = (entered..nest.axes.len()).map(|axis| nest.counter(axis) * index.stride(axis));
            self.prefetch_row(buffer, start, &row.fold(Index::default(), |sum, term| sum + term));
        }
    }

    /// Prefetches the first elements from `start` that `within` names without a gap.
    pub fn prefetch_row(&mut self, buffer: usize, start: Sum, within: &Index) {
        let array = self.arrays[buffer];
        let size = array.element.host_bytes();
        if array.element.is_packed() || array.elements * size <= CACHED_BYTES {
            return;
        }
        let mut run = 1;
        while let Some((atom, _)) = within.terms().iter().find(|&&(_, stride)| stride == run) {
            run *= atom.range().1 + 1;
        }
        for line in 0..(run as usize * size).div_ceil(LINE_BYTES).min(MOST_LINES) {
            let address = self.builder.address(array.start, &start.plus((line * LINE_BYTES / size) as i64), size);
            self.builder.push(Stmt::Prefetch(address));
        }
    }

    /// The loads from large arrays whose rows data picks along `axis`, and along none inside it.
    fn gathered<'n>(&self, values: &[Value], axis: usize) -> Vec<(usize, &'n Index)>
    where
        Self: 'n,
    {
        let analysis = self.analysis;
        let load = |&value: &Value| {
            let Node::Load(buffer, index) = &analysis.nest.graph[value] else { return None };
            let array = self.arrays[*buffer];
            let picking = index.values().into_iter().fold(0, |axes, data| axes | analysis.axes(data));
            let is_plain = index.terms().iter().all(|(atom, _)| matches!(atom, Atom::Axis(..) | Atom::Data(..)));
            let is_large = array.elements * array.element.host_bytes() > CACHED_BYTES;
            (picking >> axis == 1 && is_plain && is_large).then_some((*buffer, index))
        };
        values.iter().filter_map(load).collect()
    }
}
