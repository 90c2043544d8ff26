//! Kernels: what one fusion does to memory.

use std::sync::Arc;

use xlift_hlo::ElementType;
use xlift_hlo::op::BinaryOp;

use super::{Atom, Function, Graph, Index, Node, Value};

/// An array that a kernel addresses by element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// The type of its elements.
    pub element: ElementType,
    /// How many it has: none for a local that stays in registers.
    pub elements: usize,
}

/// How the iterations of a loop relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AxisKind {
    /// They are independent.
    Parallel,
    /// They add terms to a [`Fold`], which is stored after the last.
    Reduced,
    /// They take effect in order: each stores the [`Fold`] so far, or applies the next [`Update`].
    Ordered,
}

/// One loop, which counts from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The number of iterations, at least 2.
    pub extent: usize,
    /// How they relate.
    pub kind: AxisKind,
}

/// `buffer[index] = value`, truncated to the buffer's type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Store {
    /// The buffer's number.
    pub buffer: usize,
    /// The element.
    pub index: Index,
    /// What is written.
    pub value: Value,
}

/// What lets the terms of a [`Fold`] be taken in any order and grouping.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Regrouping {
    /// The bits of each part of the state of no terms.
    pub identity: Vec<u64>,
    /// `(state..., state...) -> state...`
    pub merge: Arc<Function>,
}

/// A fold over the axes that are not parallel, which are innermost.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fold {
    /// The first state, which is the same at every point.
    pub start: Vec<Value>,
    /// What each iteration contributes.
    pub terms: Vec<Value>,
    /// `(state..., terms...) -> state...`
    pub step: Arc<Function>,
    /// Present when the order of the terms does not matter. On an ordered axis, each term is then also a state.
    pub regrouping: Option<Regrouping>,
    /// `(state...) -> stored...`
    pub finish: Arc<Function>,
    /// The buffer and element for each stored value.
    pub targets: Vec<(usize, Index)>,
}

/// One window of a [`Scatter`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Update {
    /// The element at which the window starts, or -1 to drop it. It depends only on ordered axes.
    pub start: Value,
    /// What is combined into each target.
    pub values: Vec<Value>,
}

/// Updates at places that data decides. The ordered axes pick windows, and parallel axes inside them run over one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scatter {
    /// The buffers that are updated.
    pub targets: Vec<usize>,
    /// The updates at each point, in order.
    pub updates: Vec<Update>,
    /// The element within a window, from its start. It depends only on parallel axes.
    pub offset: Index,
    /// `(stored..., values...) -> stored...`
    pub combine: Arc<Function>,
    /// The op, if combining is just `op(stored, value)`.
    pub op: Option<BinaryOp>,
    /// Whether windows that start at different elements may still overlap.
    pub may_overlap: bool,
    /// No window crosses a multiple of this many elements, so threads can own such runs.
    pub run: usize,
    /// The ordered points fall into this many equal runs, no two of which write the same element.
    pub apart: usize,
    /// See [`IndexingDimensions::in_order`](xlift_hlo::op::IndexingDimensions::in_order).
    pub in_order: bool,
}

/// What a nest does at each point. All the loads of a point come before its writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Writes elements. All axes are parallel.
    Stores(Vec<Store>),
    /// See [`Fold`].
    Fold(Fold),
    /// See [`Scatter`].
    Scatter(Scatter),
}

/// Perfectly nested loops.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Nest {
    /// The loops, outermost first.
    pub axes: Vec<Axis>,
    /// The expressions, some of which may be unused.
    pub graph: Graph,
    /// What is done with them.
    pub action: Action,
}

impl Nest {
    /// The counter of an axis.
    pub fn counter(&self, axis: usize) -> Index {
        Atom::Axis(axis, self.axes[axis].extent as i64).into()
    }

    /// The values that the action needs, each after its operands.
    pub fn values(&self) -> Vec<Value> {
        let mut roots: Vec<Value> = self.written().flat_map(|(_, index)| index.values()).collect();
        match &self.action {
            Action::Stores(stores) => roots.extend(stores.iter().map(|store| store.value)),
            Action::Fold(fold) => roots.extend(fold.start.iter().chain(&fold.terms)),
            Action::Scatter(scatter) => {
                roots.extend(scatter.updates.iter().flat_map(|update| update.values.iter().chain([&update.start])));
            }
        }
        self.graph.needed_by(roots)
    }

    /// The buffers that it writes, with the index of each write; for a scatter, that within a window.
    pub fn written(&self) -> Box<dyn Iterator<Item = (usize, &Index)> + '_> {
        match &self.action {
            Action::Stores(stores) => Box::new(stores.iter().map(|store| (store.buffer, &store.index))),
            Action::Fold(fold) => Box::new(fold.targets.iter().map(|(buffer, index)| (*buffer, index))),
            Action::Scatter(scatter) => Box::new(scatter.targets.iter().map(|&buffer| (buffer, &scatter.offset))),
        }
    }

    /// The buffers that it loads, with the index of each load.
    pub fn loaded(&self) -> impl Iterator<Item = (usize, &Index)> {
        self.values().into_iter().filter_map(|value| match &self.graph[value] {
            Node::Load(buffer, index) => Some((*buffer, index)),
            _ => None,
        })
    }
}

/// Nests that run in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// The fusion's operands, then its results, then the locals, which only this kernel sees.
    pub buffers: Vec<Buffer>,
    /// The number of operands.
    pub inputs: usize,
    /// The number of results.
    pub outputs: usize,
    /// `None` when no nest loads what another writes. Otherwise the first axis of each nest and every local divide
    /// into this many rows, and a row loads only what the same row has written. So rows are independent, and only
    /// those being worked on need locals.
    pub rows: Option<usize>,
    /// The nests.
    pub nests: Vec<Nest>,
}

impl Kernel {
    /// The pairs `(input, output)`, by buffer number, that can share memory because no element of the input is loaded
    /// after the output has overwritten it.
    pub fn overwritable(&self) -> Vec<(usize, usize)> {
        let loads: Vec<Vec<_>> = self.nests.iter().map(|nest| nest.loaded().collect()).collect();
        let mut readers = vec![Vec::new(); self.inputs];
        for (nest, loads) in loads.iter().enumerate() {
            loads
                .iter()
                .filter(|(buffer, _)| *buffer < self.inputs)
                .for_each(|&(buffer, index)| readers[buffer].push((nest, index)));
        }
        let mut pairs = Vec::new();
        for output in self.inputs..self.inputs + self.outputs {
            let written = self.buffers[output];
            let writes = |nest: &Nest| nest.written().any(|(buffer, _)| buffer == output);
            let first_writer = self.nests.iter().position(writes);
            let is_safe = |&(number, index): &(usize, &Index)| {
                let nest = &self.nests[number];
                let stores_there =
                    |stores: &[Store]| stores.iter().any(|store| store.buffer == output && store.index == *index);
                matches!(&nest.action, Action::Stores(stores) if stores_there(stores))
                    || (self.nests.len() == 1 && nest.axes.is_empty())
                    || (Some(number) < first_writer && self.stays_in_row(nest, index, written.elements))
            };
            let fits =
                |read: Buffer| read.elements == written.elements && read.element.bits() == written.element.bits();
            let inputs = (0..self.inputs).filter(|&input| fits(self.buffers[input]) && !written.element.is_packed());
            pairs.extend(inputs.filter(|&input| readers[input].iter().all(is_safe)).map(|input| (input, output)));
        }
        pairs
    }

    /// Whether each row of a nest indexes only the same row of a buffer of this many elements.
    fn stays_in_row(&self, nest: &Nest, index: &Index, elements: usize) -> bool {
        match self.rows {
            None => false,
            Some(1) => true,
            Some(_) => {
                let (extent, stride) = (nest.axes[0].extent as i64, index.stride(0));
                let (low, high) = (index.clone() - Index::from(Atom::Axis(0, extent)) * stride).range();
                stride * extent == elements as i64 && low >= 0 && high < stride
            }
        }
    }
}
