//! Kernels that overwrite part of an array.

use std::sync::Arc;

use xlift_hlo::op::IndexingDimensions;
use xlift_hlo::{Computation, Dims, Id, Instruction, Op};

use super::domain::Domain;
use super::elements::{Coordinates, Elements, Sources, coordinates, position};
use super::{PIECES, scalar};
use crate::elementwise::{self, register_type, stored_type};
use crate::kernel::{
    Action, AxisKind, Binary, Conversion, Function, Index, Nest, Node, Scatter, Store, Type, Update, Value,
};

/// The fewest index vectors that are worth an inner loop, and the fewest neighbouring elements that are worth one more.
const MANY_VECTORS: usize = 16;
const SHORT_WINDOW: usize = 16;

/// The nests of an in-place fusion whose results start at buffer `first`.
pub(super) fn nests(body: &Computation, sources: &Sources, first: usize) -> Vec<Nest> {
    let root = &body[body.root()];
    let Op::Scatter { dimensions, combiner } = &root.op else { return update_slice(body, sources, first) };
    let parts = root.shape.parts().len();
    let previous = |scatter: &&Instruction| Some(&body[scatter.operands[0]]).filter(|inner| inner.op == root.op);
    let mut chain: Vec<_> = std::iter::successors(Some(root), previous).collect();
    chain.reverse();

    let windows = Windows::new(root, dimensions, body[root.operands[parts + 1]].dims());
    let combine = Arc::new(combine(combiner, parts));
    let (outer, inner) = windows.window.split_at(windows.outer_dimensions());
    let ordered = [outer, &windows.batch].concat();
    let ranges = [(ordered.iter().product(), AxisKind::Ordered), (inner.iter().product(), AxisKind::Parallel)];
    Domain::new(ranges, 1).nests(1, |[vector, within], _| {
        let mut elements = Elements::new(body, sources);
        let (vector, within) = (coordinates(vector, &ordered), coordinates(within, inner));
        let (part, batch) = vector.split_at(outer.len());
        let mut place: Coordinates = batch.iter().cloned().collect();
        dimensions.window.iter().zip(part.iter().chain(&within)).for_each(|(&dim, at)| place.insert(dim, at.clone()));
        let update = |scatter: &&Instruction| Update {
            start: windows.start(&mut elements, scatter.operands[parts], batch, windows.offset(0, part)),
            values: scatter.operands[parts + 1..].iter().map(|&update| elements.at(update, &place)).collect(),
        };
        let updates = chain.iter().map(update).collect();
        let (targets, offset) = ((first..first + parts).collect(), windows.offset(outer.len(), &within));
        (
            elements.graph,
            Action::Scatter(Scatter {
                targets,
                updates,
                offset,
                combine: combine.clone(),
                op: combiner.as_binary_op(),
                may_overlap: windows.may_overlap(),
                run: windows.run(outer.len()),
                apart: windows.apart(outer),
                in_order: dimensions.in_order,
            }),
        )
    })
}

fn update_slice(body: &Computation, sources: &Sources, buffer: usize) -> Vec<Nest> {
    let root = &body[body.root()];
    let update = root.operands[1];
    let ranges = [(body[update].elements(), AxisKind::Parallel), (1, AxisKind::Parallel)];
    Domain::new(ranges, 1).nests(PIECES, |[first, _], count| {
        let mut elements = Elements::new(body, sources);
        let starts = elements.starts(&root.operands[2..], root.dims(), body[update].dims());
        let store = |within: Index| {
            let place = coordinates(&within, body[update].dims()).into_iter().zip(&starts);
            let place: Coordinates = place.map(|(at, start)| at + start.clone()).collect();
            let value = elements.one(update, &within);
            let value = elementwise::encode(&mut elements.graph, root.array().element, value);
            Store { buffer, index: position(&place, root.dims()), value }
        };
        let stores = (0..count).map(|at| first.clone() + at as i64).map(store).collect();
        (elements.graph, Action::Stores(stores))
    })
}

/// A combiner that takes the old values as they are loaded, and returns what to store.
fn combine(combiner: &Computation, parts: usize) -> Function {
    let elements = &scalar::parameters(combiner)[..parts];
    let types: Vec<_> =
        elements.iter().copied().map(stored_type).chain(elements.iter().copied().map(register_type)).collect();
    Function::new(&types, |graph, arguments| {
        let mut arguments = arguments.to_vec();
        arguments.iter_mut().zip(elements).for_each(|(old, &element)| *old = elementwise::decode(graph, element, *old));
        let results = scalar::call(graph, combiner, &arguments).into_iter().zip(elements);
        results.map(|(value, &element)| elementwise::encode(graph, element, value)).collect()
    })
}

/// The geometry of a scatter.
struct Windows<'a> {
    dimensions: &'a IndexingDimensions,
    /// The sizes of the target, and of a window in each of its dimensions.
    target: &'a Dims,
    sizes: Dims,
    /// The sizes of the update's dimensions that pick a window, and of those within one.
    batch: Dims,
    window: Dims,
}

impl<'a> Windows<'a> {
    fn new(scatter: &'a Instruction, dimensions: &'a IndexingDimensions, update: &[usize]) -> Self {
        let target = scatter.dims();
        let window: Dims = dimensions.window.iter().map(|&dim| update[dim]).collect();
        let batch = (0..update.len()).filter(|dim| !dimensions.window.contains(dim)).map(|dim| update[dim]).collect();
        let mut sizes: Dims = smallvec::smallvec![1; target.len()];
        dimensions.operand_window(target.len()).into_iter().zip(&window).for_each(|(dim, &size)| sizes[dim] = size);
        Self { dimensions, target, sizes, batch, window }
    }

    /// How many dimensions of a window are better looped over outside the indices: those before all that are indexed,
    /// if the rest is only a few elements. Each element still gets its updates in order.
    fn outer_dimensions(&self) -> usize {
        let is_outer = |&&dim: &&usize| self.dimensions.indexed.iter().all(|&indexed| dim < indexed);
        let count = self.dimensions.operand_window(self.target.len()).iter().take_while(is_outer).count();
        let [vectors, rest] = [&self.batch[..], &self.window[count..]].map(|sizes| sizes.iter().product::<usize>());
        if vectors >= MANY_VECTORS && rest < SHORT_WINDOW { count } else { 0 }
    }

    /// See [`Scatter::apart`].
    fn apart(&self, outer: &[usize]) -> usize {
        let IndexingDimensions { indices_batch, index_vector, .. } = self.dimensions;
        let is_apart = |&(dim, &size): &(usize, &usize)| {
            size == 1 || indices_batch.contains(&(dim + usize::from(dim >= *index_vector)))
        };
        self.batch.iter().enumerate().take_while(is_apart).map(|(_, size)| size).chain(outer).product()
    }

    /// See [`Update::start`]. The part of the window that is applied begins at `part`.
    fn start(&self, elements: &mut Elements, indices: Id, batch: &[Index], part: Index) -> Value {
        let (place, vector) = elements.index_vector(indices, self.dimensions, batch, self.target.len());
        let ty = if self.target.iter().product::<usize>() < i32::MAX as usize { Type::I32 } else { Type::I64 };
        let mut start = elements.graph.add(ty, Node::Index(position(&place, self.target) + part));
        let mut all_fit = elements.graph.constant(Type::Bool, 1);
        for (&dim, value) in self.dimensions.indexed.iter().zip(vector) {
            let element = elements.body[indices].array().element;
            let (value, fits) = elements.check_start(value, element, self.target[dim] - self.sizes[dim]);
            let graph = &mut elements.graph;
            let value = graph.convert(Conversion::Numeric, value, ty);
            let stride = graph.constant(ty, self.target[dim + 1..].iter().product::<usize>() as u64);
            let distance = graph.binary(Binary::Mul, value, stride);
            start = graph.binary(Binary::Add, start, distance);
            all_fit = graph.binary(Binary::And, all_fit, fits);
        }
        let dropped = elements.graph.constant(ty, u64::MAX);
        elements.graph.select(all_fit, start, dropped)
    }

    /// The distance to these coordinates in the dimensions of a window from number `first`.
    fn offset(&self, first: usize, within: &[Index]) -> Index {
        let mut place: Coordinates = smallvec::smallvec![0.into(); self.target.len()];
        let dims = self.dimensions.operand_window(place.len());
        dims[first..].iter().zip(within).for_each(|(&dim, at)| place[dim] = at.clone());
        position(&place, self.target)
    }

    /// See [`Scatter::may_overlap`].
    fn may_overlap(&self) -> bool {
        self.dimensions.indexed.iter().any(|&dim| 1 < self.sizes[dim] && self.sizes[dim] < self.target[dim])
    }

    /// See [`Scatter::run`].
    fn run(&self, outer: usize) -> usize {
        let inner = &self.dimensions.operand_window(self.target.len())[outer..];
        inner.iter().find(|&&dim| self.sizes[dim] > 1).map_or(1, |&dim| self.target[dim..].iter().product())
    }
}
