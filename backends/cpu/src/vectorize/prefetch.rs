//! Asking early for what the processor does not foresee: rows that data picks, and narrow strips of a matrix.

use xlift_codegen::kernel::{Atom, AxisKind, Index, Motion, Node, Value};

use super::arithmetic::Registers;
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
/// The processor keeps up with a wider strip by itself.
const STRIP_BYTES: usize = 256;
/// The lines of a strip that are on their way at once: what arrives while one waits for memory.
const LINES_IN_FLIGHT: usize = 64;
/// A matrix of fewer elements is taken to be cached. One of narrow elements takes fewer prefetches for the same work.
const CACHED_ELEMENTS: usize = CACHED_BYTES / 4;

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

    /// In the loop over the next axis of `outer`, prefetches later rows of the strips that a fold walks down.
    pub fn prefetch_strips(&mut self, outer: &[Point], counter: Reg) {
        let (analysis, axis) = (self.analysis, outer[0].places.len());
        let axes = &analysis.nest.axes;
        let Some(vector) = self.strategy.vector.filter(|&vector| vector < axis) else { return };
        if axes[axis].kind != AxisKind::Reduced || axes[vector].kind != AxisKind::Parallel {
            return;
        }
        let (width, step) = (self.strategy.step(vector), self.strategy.step(axis));
        let within: usize = axes[axis + 1..].iter().map(|inner| inner.extent).product();
        for &value in &analysis.values {
            let Node::Load(buffer, index) = &analysis.nest.graph[value] else { continue };
            let array = self.arrays[*buffer];
            let bytes = |elements: usize| elements * array.element.bits() / 8;
            let is_strip = analysis.index_axes(index) >> axis == 1
                && index.terms().iter().all(|(atom, _)| matches!(atom, Atom::Axis(..)))
                && analysis.motion(index, Some(vector)) == Motion::Stride(1)
                && usize::try_from(index.stride(axis)).is_ok_and(|row| row > width && bytes(row) > LINE_BYTES);
            if !is_strip || bytes(width) > STRIP_BYTES || array.elements.saturating_mul(within) < CACHED_ELEMENTS {
                continue;
            }
            let lines = bytes(width).div_ceil(LINE_BYTES).max(1);
            let ahead = LINES_IN_FLIGHT.div_ceil(lines.saturating_mul(within));
            let mut first = outer[0].clone();
            first.places.push((Some(counter), ahead as i64));
            let start = self.sum(index, &first, &Registers::new(&analysis.nest.graph, 1), 0);
            for (row, line) in (0..step as i64).flat_map(|row| (1..=lines).map(move |line| (row, line))) {
                // If the strip starts within a line, the strip before it has brought that one.
                let last = start.plus(row * index.stride(axis) + (width * line / lines) as i64 - 1);
                let address = array.byte_of(self.builder, &last);
                self.builder.push(Stmt::Prefetch(address));
            }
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
