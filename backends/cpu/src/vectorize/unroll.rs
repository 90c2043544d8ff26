//! Choosing how far to unroll each loop of a nest.

use xlift_codegen::kernel::{
    Action, Analysis, Axes, AxisKind, Conversion, Function, Graph, Index, Motion, Node, Value,
};

use super::strategy::Strategy;
use super::strided::is_dense;

/// The vector registers that the copies of a loop body may fill: in AVX-512, and elsewhere.
const REGISTERS: [usize; 2] = [28, 12];
/// The most ops in an unrolled body, for each byte of vector width up to 32. Narrow code compiles more slowly.
pub const UNROLLED_OPS: usize = 24;
/// The most lanes in an unrolled body that gathers.
const GATHERED_LANES: usize = 32;
/// A loop this short is unrolled whole.
pub const SHORT: usize = 4;
/// A body of this many ops is a chain too long for the processor to overlap with the next.
const LONG_CHAIN: usize = 16;
/// A nest of fewer passes does not repay more than a few copies.
const MANY_PASSES: usize = 32;

impl Strategy {
    /// Adds copies of the body, to hide latency, until registers or code size run out.
    pub fn unroll(&mut self, analysis: &Analysis, functions: &[&Function], vector_bytes: usize, first_step: usize) {
        let nest = analysis.nest;
        let Some(innermost) = nest.axes.len().checked_sub(1) else { return };
        let ops = code_size(&nest.graph, analysis.values.iter().copied())
            + functions.iter().map(|function| code_size(&function.graph, function.graph.values())).sum::<usize>();
        let transposed =
            nest.loaded().chain(nest.written()).find_map(|(_, index)| self.transposed_axis(analysis, index));
        if let Some(axis) = transposed.filter(|&axis| axis > 0 || first_step.is_multiple_of(self.lanes)) {
            // Two squares use all of each cache line.
            let is_double = analysis.values.len() <= SHORT
                && nest.axes[axis].extent >= 2 * self.lanes
                && (axis > 0 || first_step == 0);
            self.copies[axis] = self.lanes << usize::from(is_double);
            return;
        }
        let accesses = || nest.loaded().chain(nest.written()).map(|(_, index)| index);
        let mut grouped = accesses().filter(|index| self.has_whole_groups(analysis, index));
        let is_long = |index: &&Index| self.axes_within(analysis, index).any(|axis| nest.axes[axis].extent > SHORT);
        if let Some(index) = grouped.find(is_long) {
            let within: Vec<_> = self.axes_within(analysis, index).collect();
            return within.into_iter().for_each(|axis| self.copies[axis] = nest.axes[axis].extent);
        }
        // The vectors that lanes are picked from stay in registers for the other members of their groups.
        let spanned = accesses().map(|index| match analysis.motion(index, self.vector) {
            Motion::Stride(stride @ 2..) if is_dense(stride, self.lanes) => 2 * stride as usize,
            _ => 0,
        });
        let live = pressure(analysis, 1 << innermost | self.vector.map_or(0, |axis| 1 << axis));
        let (live, least) =
            spanned.max().filter(|&vectors| vectors > 0).map_or((live, 2), |vectors| (live + vectors, 1));
        let (wanted, order): (usize, Vec<usize>) = match &nest.action {
            Action::Scatter(_) if nest.axes[innermost].kind == AxisKind::Ordered => return,
            Action::Scatter(_) => (4, vec![innermost]),
            Action::Fold(_) if self.vector.is_some_and(|axis| nest.axes[axis].kind == AxisKind::Ordered) => {
                (4, vec![innermost])
            }
            Action::Stores(_) => {
                let inner = self.vector.unwrap_or(innermost)..=innermost;
                let is_short = |&axis: &usize| Some(axis) == self.vector || self.trips(nest, axis) <= SHORT;
                let mut order: Vec<_> = inner.rev().filter(is_short).collect();
                // The processor overlaps short chains of ops itself. Long ones must lie side by side, even across rows.
                let passes = (0..=innermost).map(|axis| self.trips(nest, axis)).fold(1, usize::saturating_mul);
                let is_heavy = ops >= LONG_CHAIN && passes >= MANY_PASSES && self.vector.is_some();
                if is_heavy && order.iter().all(|&axis| self.trips(nest, axis) <= SHORT) {
                    order.extend(self.vector.and_then(|axis| axis.checked_sub(1)));
                }
                (4, order)
            }
            Action::Fold(fold) => {
                // Each copy is another chain of dependent steps. Those of other results need no merging.
                let last_parallel = nest.axes.iter().rposition(|axis| axis.kind == AxisKind::Parallel);
                let reduced = fold
                    .regrouping
                    .as_ref()
                    .filter(|_| nest.axes[innermost].kind == AxisKind::Reduced)
                    .map(|_| self.vector.filter(|&axis| Some(axis) > last_parallel).unwrap_or(innermost));
                let is_shared = |(_, index): (usize, &Index)| {
                    last_parallel.is_some_and(|axis| analysis.index_axes(index) >> axis & 1 == 0)
                        && analysis.motion(index, self.vector) != Motion::Stride(0)
                };
                let is_long = reduced.is_some_and(|axis| self.vector == Some(axis) && self.trips(nest, axis) >= 16);
                let is_few = last_parallel.is_some_and(|axis| self.trips(nest, axis) <= SHORT);
                let is_across_lanes = self.vector > last_parallel;
                // Rows that go together load what they share once, and end together.
                if is_long && !is_few && !nest.loaded().any(is_shared) {
                    (4, [reduced, last_parallel].into_iter().flatten().collect())
                } else {
                    let has_many = if is_across_lanes { self.lanes > 8 && !is_long } else { self.vector.is_some() };
                    (if has_many { 8 } else { 4 }, [last_parallel, reduced].into_iter().flatten().collect())
                }
            }
        };
        let states = if let Action::Fold(fold) = &nest.action { fold.start.len() } else { 0 };
        let registers = REGISTERS[usize::from(vector_bytes < 64)];
        let by_registers =
            if states > 0 && live <= 2 { registers / states } else { registers / (live + states).max(1) };
        let mut left = wanted.min(by_registers.max(least)).min(UNROLLED_OPS * vector_bytes.min(32) / ops.max(1)).max(1);
        // Lanes that are loaded one by one are many chains already, and their addresses crowd the general registers.
        let is_gathered = |(_, index): (usize, &Index)| match analysis.motion(index, self.vector) {
            Motion::Stride(stride) => stride != 0 && !is_dense(stride, self.lanes.max(2)),
            Motion::Irregular => true,
        };
        if nest.loaded().any(is_gathered) {
            left = left.min(GATHERED_LANES / self.lanes).max(1);
        }
        for axis in order {
            let trips = self.trips(nest, axis);
            let mut copies = if trips <= left.max(SHORT) && left > 1 { trips } else { 1 << left.ilog2() };
            while axis == 0 && copies > 1 && !first_step.is_multiple_of(copies * self.step(0)) {
                copies -= 1;
            }
            self.copies[axis] = copies;
            left = (left / copies).max(1);
        }
    }
}

/// The instructions that some values take. A slow path counts for less, as it is out of the way.
fn code_size(graph: &Graph, values: impl Iterator<Item = Value>) -> usize {
    let size = |value| match &graph[value] {
        Node::Constant(_) | Node::Argument(_) | Node::Part(..) | Node::Convert(Conversion::Bitcast, _) => 0,
        Node::Repeat(_, step) => code_size(&step.graph, step.graph.values()) / 2,
        _ => 1,
    };
    values.map(size).sum()
}

/// The registers that the values which depend on these axes need: between the most that are live at once and the mean,
/// since at a peak the idle ones spill cheaply.
fn pressure(analysis: &Analysis, axes: Axes) -> usize {
    let graph = &analysis.nest.graph;
    let mut is_live = vec![false; graph.values().len()];
    let (mut live, mut most, mut total, mut count) = (0usize, 0, 0, 0);
    for &value in analysis.values.iter().rev().filter(|&&value| analysis.axes(value) & axes != 0) {
        // One that nothing here reads is a result, and lives to the end.
        if is_live[value.index()] {
            live -= 1
        } else {
            (most, total) = (most + 1, total + count)
        }
        for operand in graph[value].operands().into_iter().filter(|&operand| analysis.axes(operand) & axes != 0) {
            live += usize::from(!std::mem::replace(&mut is_live[operand.index()], true));
        }
        (most, total, count) = (most.max(live), total + live, count + 1);
    }
    (most + total / count.max(1)) / 2
}
