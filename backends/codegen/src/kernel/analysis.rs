//! Which loops change each value of a nest.

use super::{Atom, Index, Nest, Type, Value};

/// A set of axes. Each has at least 2 iterations and a nest at most 2^96, so the bits suffice.
pub type Axes = u128;

/// How an index moves along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// By this much at each step, which may be zero.
    Stride(i64),
    /// In some other way.
    Irregular,
}

/// A nest, with what code generation asks about it.
pub struct Analysis<'a> {
    /// The nest.
    pub nest: &'a Nest,
    /// The values that are used, in order.
    pub values: Vec<Value>,
    axes: Vec<Axes>,
}

impl<'a> Analysis<'a> {
    /// Analyses a nest.
    pub fn new(nest: &'a Nest) -> Self {
        let mut this = Self { nest, values: Vec::new(), axes: vec![0; nest.graph.values().len()] };
        let values = nest.values();
        for &value in &values {
            let node = &nest.graph[value];
            let of_operands = || node.operands().into_iter().fold(0, |axes, operand| axes | this.axes(operand));
            this.axes[value.index()] = node.index().map_or_else(of_operands, |index| this.index_axes(index));
        }
        Self { values, ..this }
    }

    /// The axes that a value depends on.
    pub fn axes(&self, value: Value) -> Axes {
        self.axes[value.index()]
    }

    /// The axes that an index depends on.
    pub fn index_axes(&self, index: &Index) -> Axes {
        index.terms().iter().fold(0, |axes, (atom, _)| axes | self.atom_axes(atom))
    }

    fn atom_axes(&self, atom: &Atom) -> Axes {
        match atom {
            Atom::Axis(axis, _) => 1 << axis,
            Atom::Data(value, _) => self.axes(*value),
            Atom::Quotient(inner, _) | Atom::Remainder(inner, _) | Atom::Clamp(inner, _) => self.index_axes(inner),
        }
    }

    /// How an index moves along an axis; along none, it stays.
    pub fn motion(&self, index: &Index, axis: Option<usize>) -> Motion {
        let Some(axis) = axis else { return Motion::Stride(0) };
        let is_hidden =
            |(atom, _): &(Atom, i64)| !matches!(atom, Atom::Axis(..)) && self.atom_axes(atom) >> axis & 1 == 1;
        if index.terms().iter().any(is_hidden) { Motion::Irregular } else { Motion::Stride(index.stride(axis)) }
    }
}

/// The narrowest integer that holds an index, a few steps past its end too.
pub fn counter_type(index: &Index) -> Type {
    let (low, high) = index.range();
    if low.abs().max(high.abs()) < 1 << 30 { Type::I32 } else { Type::I64 }
}
