//! Choosing a nest's vector axis.

use std::iter::successors;

use xlift_codegen::kernel::{Action, Analysis, Axes, AxisKind, Function, Index, Motion, Nest, Node, counter_type};

use super::arithmetic::widest;
use super::strided::is_dense;
use super::unroll::{SHORT, UNROLLED_OPS};

/// The narrowest vector worth using.
const LEAST_VECTOR_BYTES: usize = 16;
/// The instructions that each vector of a square takes to be transposed in registers.
const REARRANGED: f64 = 4.0;

/// How a nest's loops become code.
#[derive(Clone, Debug)]
pub struct Strategy {
    /// The axis whose iterations share a vector.
    pub vector: Option<usize>,
    /// How many do.
    pub lanes: usize,
    /// The copies of the body along each axis.
    pub copies: Vec<usize>,
    /// The instructions that the whole nest executes, roughly.
    pub cost: f64,
}

impl Strategy {
    /// Plain loops, of one element at a time.
    pub fn scalar(nest: &Nest) -> Self {
        Self { vector: None, lanes: 1, copies: vec![1; nest.axes.len()], cost: 0.0 }
    }

    /// Vectors along an axis, with no unrolling and no estimate.
    pub fn along(analysis: &Analysis, axis: usize, vector_bytes: usize) -> Self {
        let nest = analysis.nest;
        // Results fill vectors even when they do not change from lane to lane.
        let results: Vec<_> = match &nest.action {
            Action::Stores(stores) => stores.iter().map(|store| store.value).collect(),
            Action::Fold(_) => Vec::new(),
            Action::Scatter(scatter) => scatter.updates.iter().map(|update| update.start).collect(),
        };
        let results = results.into_iter().map(|value| nest.graph.ty(value).bits());
        let counters = (0..nest.axes.len()).map(|axis| counter_type(&nest.counter(axis)).bits());
        let listed = counters.filter(|_| matches!(nest.action, Action::Scatter(_)));
        let bits = functions(nest).into_iter().map(widest).chain(results).chain(listed);
        let lanes = vector_bytes * 8 / bits.fold(widest_along(analysis, axis), u32::max) as usize;
        Self { vector: Some(axis), lanes, ..Self::scalar(nest) }
    }

    /// The cheapest strategy whose step along the first axis divides `first_step`, which zero leaves free.
    pub fn choose(analysis: &Analysis, vector_bytes: usize, first_step: usize) -> Self {
        let nest = analysis.nest;
        let candidate = |vector: Option<usize>, lanes: usize| {
            let strategy = Self { vector, lanes, ..Self::scalar(nest) };
            Self { cost: strategy.estimate(analysis), ..strategy }
        };
        // Short rows and small tiles do better with part of a register.
        let along = |axis: usize| {
            let lane_bytes = vector_bytes / Self::along(analysis, axis, vector_bytes).lanes;
            let widths = successors(Some(vector_bytes), |&bytes| (bytes > LEAST_VECTOR_BYTES).then_some(bytes / 2));
            let lanes =
                widths.map(|bytes| bytes / lane_bytes).filter(|&lanes| axis > 0 || first_step.is_multiple_of(lanes));
            let mut candidates = lanes.map(|lanes| candidate(Some(axis), lanes));
            let mut best = candidates.next()?;
            while let Some(narrower) = candidates.next().filter(|narrower| narrower.cost <= best.cost) {
                best = narrower;
            }
            Some(best)
        };
        // Of equals the first wins: the innermost axis.
        let axes = (0..nest.axes.len()).rev().filter(|&axis| may_vectorize(nest, axis));
        let candidates = axes.filter_map(along).chain([candidate(None, 1)]);
        let mut best = candidates.min_by(|a, b| a.cost.total_cmp(&b.cost)).expect("scalar code always serves");
        best.unroll(analysis, &functions(nest), vector_bytes, first_step);
        best
    }

    /// The iterations of an axis that one pass through the body covers.
    pub fn step(&self, axis: usize) -> usize {
        self.copies[axis] * if self.vector == Some(axis) { self.lanes } else { 1 }
    }

    /// The partial states of a fold that the copies along an axis keep apart.
    pub fn states(&self, nest: &Nest, axis: usize) -> usize {
        if nest.axes[axis].kind == AxisKind::Reduced { self.copies[axis] } else { 1 }
    }

    /// The passes that an axis takes before unrolling.
    pub fn trips(&self, nest: &Nest, axis: usize) -> usize {
        nest.axes[axis].extent.div_ceil(if self.vector == Some(axis) { self.lanes } else { 1 })
    }

    /// The axis along which an access that strides across lanes is contiguous. Its copies make squares to transpose.
    pub fn transposed_axis(&self, analysis: &Analysis, index: &Index) -> Option<usize> {
        let nest = analysis.nest;
        let Motion::Stride(stride) = analysis.motion(index, self.vector) else { return None };
        let fits = matches!(nest.action, Action::Stores(_))
            && stride.unsigned_abs() as usize >= self.lanes.max(2)
            && analysis.values.len() <= UNROLLED_OPS * SHORT;
        let is_contiguous = |&axis: &usize| analysis.motion(index, Some(axis)) == Motion::Stride(1);
        (0..nest.axes.len()).filter(|&axis| fits && nest.axes[axis].extent >= self.lanes).find(is_contiguous)
    }

    /// The inner axes that step through the gaps between the lanes of an access.
    pub fn axes_within(&self, analysis: &Analysis, index: &Index) -> impl Iterator<Item = usize> {
        let inner = self.vector.map_or(0..0, |axis| axis + 1..analysis.nest.axes.len());
        let stride = |axis| if let Motion::Stride(stride) = analysis.motion(index, axis) { stride.abs() } else { 0 };
        let gap = Some(stride(self.vector)).filter(|&gap| is_dense(gap, self.lanes)).unwrap_or(0);
        inner.filter(move |&axis| (1..gap).contains(&stride(Some(axis))))
    }

    /// Whether one pass can cover those axes, so that neighbouring elements are rearranged together.
    pub fn has_whole_groups(&self, analysis: &Analysis, index: &Index) -> bool {
        let (axes, is_stores) = (&analysis.nest.axes, matches!(analysis.nest.action, Action::Stores(_)));
        let mut members: usize = self.axes_within(analysis, index).map(|axis| axes[axis].extent).product();
        // An inner loop that this access does not move along would take its vectors apart again in each iteration.
        if let Some(vector) = self.vector.filter(|_| is_stores && members > 1) {
            members = axes[vector + 1..].iter().fold(1, |members: usize, axis| members.saturating_mul(axis.extent));
        }
        members <= SHORT || is_stores && members.saturating_mul(analysis.values.len()) <= UNROLLED_OPS * SHORT * 2
    }

    fn estimate(&self, analysis: &Analysis) -> f64 {
        let nest = analysis.nest;
        // What depends on no inner axis is hoisted out of its loop.
        let times = |axes: Axes| {
            (0..(Axes::BITS - axes.leading_zeros()) as usize).map(|axis| self.trips(nest, axis) as f64).product::<f64>()
        };
        let lanes = self.vector.map_or(1, |axis| self.lanes.min(nest.axes[axis].extent)) as f64;
        let access = |index: &Index, each: f64| match analysis.motion(index, self.vector) {
            Motion::Stride(0) => 1.0,
            Motion::Stride(1) if lanes < self.lanes as f64 => 2.0,
            Motion::Stride(1) => 1.0,
            Motion::Stride(-1) => 2.0,
            Motion::Stride(_) if self.transposed_axis(analysis, index).is_some() => REARRANGED.min(lanes * each),
            Motion::Stride(stride) if is_dense(stride, self.lanes) && self.has_whole_groups(analysis, index) => {
                let padded = stride.unsigned_abs().next_power_of_two();
                f64::from(1 + padded.ilog2()) * padded as f64 / stride.abs() as f64
            }
            Motion::Stride(_) => lanes * each,
            Motion::Irregular => {
                lanes
                    * (each
                        + 1.0
                        + 3.0 * index.terms().iter().filter(|(atom, _)| atom.inner().is_some()).count() as f64)
            }
        };
        let value = |&value: &_| {
            times(analysis.axes(value))
                * match &nest.graph[value] {
                    Node::Constant(_) => 0.0,
                    Node::Load(_, index) => access(index, 1.0),
                    Node::Index(index) | Node::NotNegative(index)
                        if analysis.motion(index, self.vector) == Motion::Irregular =>
                    {
                        access(index, 3.0)
                    }
                    _ => 1.0,
                }
        };
        let size = |function: &Function| function.graph.values().len() as f64;
        let everywhere = times((1 << nest.axes.len()) - 1);
        let stores: f64 = nest.written().map(|(_, index)| times(analysis.index_axes(index)) * access(index, 2.0)).sum();
        let action = match &nest.action {
            Action::Stores(_) => everywhere,
            Action::Fold(fold) => {
                let outputs = times(analysis.index_axes(&fold.targets[0].1));
                let is_across_lanes = self.vector.is_some_and(|axis| nest.axes[axis].kind == AxisKind::Reduced);
                let is_prefix = self.vector.is_some_and(|axis| nest.axes[axis].kind == AxisKind::Ordered);
                // Results that end together share all but the first steps.
                let steps = f64::from(1 + self.lanes.ilog2());
                let ending = (steps * outputs).min(steps + 2.0 * outputs);
                everywhere * (size(&fold.step) - 1.0)
                    + if is_across_lanes { ending * size(&fold.step) } else { 0.0 }
                    + if is_prefix { everywhere * 3.0 * f64::from(self.lanes.ilog2()) } else { 0.0 }
            }
            Action::Scatter(scatter) => {
                let is_serial = self.vector.is_some_and(|axis| nest.axes[axis].kind == AxisKind::Ordered);
                everywhere
                    * (size(&scatter.combine) + 1.0)
                    * scatter.updates.len() as f64
                    * if is_serial { lanes } else { 1.0 }
            }
        };
        analysis.values.iter().map(value).sum::<f64>() + stores + action
    }
}

/// What a nest's action computes.
fn functions(nest: &Nest) -> Vec<&Function> {
    match &nest.action {
        Action::Stores(_) => Vec::new(),
        Action::Fold(fold) => vec![&fold.step, &fold.finish],
        Action::Scatter(scatter) => vec![&scatter.combine],
    }
}

fn may_vectorize(nest: &Nest, axis: usize) -> bool {
    match (&nest.action, nest.axes[axis].kind) {
        (_, AxisKind::Parallel) => true,
        (Action::Fold(fold), AxisKind::Reduced) => fold.regrouping.is_some(),
        (Action::Fold(fold), _) => fold.regrouping.is_some() && axis + 1 == nest.axes.len(),
        _ => axis + 1 == nest.axes.len(),
    }
}

/// The width in bits of the widest value that changes along an axis.
fn widest_along(analysis: &Analysis, axis: usize) -> u32 {
    let graph = &analysis.nest.graph;
    let width = |&value| match &graph[value] {
        Node::NotNegative(index) => counter_type(index).bits(),
        Node::Repeat(_, step) => widest(step),
        _ => graph.ty(value).bits(),
    };
    analysis.values.iter().filter(|&&value| analysis.axes(value) >> axis & 1 == 1).map(width).fold(32, u32::max)
}
