//! Shorthands with which rules read and add instructions.

use std::sync::Arc;

use super::Simplifier;
use super::constants::number;
use super::elementwise::is_elementwise;
use crate::op::{BinaryOp, Comparison, SliceRange, UnaryOp};
use crate::passes::rewrite::{Ids, Renaming};
use crate::{ArrayShape, Computation, Dims, ElementType, Id, Instruction, Literal, Op, Result, Shape};

impl Simplifier<'_> {
    pub(super) fn shape(&self, id: Id) -> &ArrayShape {
        self.builder[id].array()
    }

    pub(super) fn element(&self, id: Id) -> ElementType {
        self.shape(id).element
    }

    pub(super) fn dims(&self, id: Id) -> Dims {
        self.shape(id).dims.clone()
    }

    pub(super) fn constant(&mut self, literal: Literal) -> Result<Id> {
        self.add(Op::Constant(literal), &[])
    }

    /// An array of `dims` that repeats a scalar.
    pub(super) fn filled(&mut self, scalar: Literal, dims: &[usize]) -> Result<Id> {
        let scalar = self.constant(scalar)?;
        self.broadcast(scalar, dims, &[])
    }

    /// An array shaped like `like` that repeats `value`.
    pub(super) fn filled_like(&mut self, like: Id, value: f64) -> Result<Id> {
        self.filled(number(self.element(like), value), &self.dims(like))
    }

    pub(super) fn zeros(&mut self, shape: &ArrayShape) -> Result<Id> {
        self.filled(number(shape.element, 0.0), &shape.dims)
    }

    pub(super) fn iota(&mut self, element: ElementType, dims: &[usize], dimension: usize) -> Result<Id> {
        self.add(Op::Iota { shape: ArrayShape::new(element, dims), dimension }, &[])
    }

    pub(super) fn unary(&mut self, op: UnaryOp, x: Id) -> Result<Id> {
        self.add(Op::Unary(op), &[x])
    }

    pub(super) fn binary(&mut self, op: BinaryOp, lhs: Id, rhs: Id) -> Result<Id> {
        self.add(Op::Binary(op), &[lhs, rhs])
    }

    /// `op` with the same `value` on the right for each element.
    pub(super) fn binary_with(&mut self, op: BinaryOp, lhs: Id, value: f64) -> Result<Id> {
        let rhs = self.filled_like(lhs, value)?;
        self.binary(op, lhs, rhs)
    }

    pub(super) fn compare(&mut self, comparison: impl Into<Comparison>, lhs: Id, rhs: Id) -> Result<Id> {
        self.add(Op::Compare(comparison.into()), &[lhs, rhs])
    }

    pub(super) fn select(&mut self, condition: Id, on_true: Id, on_false: Id) -> Result<Id> {
        self.add(Op::Select, &[condition, on_true, on_false])
    }

    pub(super) fn convert(&mut self, x: Id, element: ElementType) -> Result<Id> {
        self.add(Op::Convert(element), &[x])
    }

    pub(super) fn bitcast(&mut self, x: Id, element: ElementType) -> Result<Id> {
        self.add(Op::Bitcast(element), &[x])
    }

    pub(super) fn broadcast(&mut self, x: Id, sizes: &[usize], dimensions: &[usize]) -> Result<Id> {
        self.add(Op::Broadcast { sizes: sizes.into(), dimensions: dimensions.into() }, &[x])
    }

    pub(super) fn reshape(&mut self, x: Id, sizes: &[usize]) -> Result<Id> {
        self.add(Op::Reshape(sizes.into()), &[x])
    }

    pub(super) fn slice(&mut self, x: Id, ranges: impl IntoIterator<Item = SliceRange>) -> Result<Id> {
        self.add(Op::Slice(ranges.into_iter().collect()), &[x])
    }

    /// A slice that takes all of the other dimensions.
    pub(super) fn slice_along(&mut self, x: Id, dimension: usize, range: std::ops::Range<usize>) -> Result<Id> {
        let mut ranges: Vec<SliceRange> = self.shape(x).dims.iter().map(|&size| (0..size).into()).collect();
        ranges[dimension] = range.into();
        self.slice(x, ranges)
    }

    /// What `emit` makes of each of `ids`.
    pub(super) fn each(&mut self, ids: &[Id], mut emit: impl FnMut(&mut Self, Id) -> Result<Id>) -> Result<Ids> {
        ids.iter().map(|&id| emit(self, id)).collect()
    }

    /// The result of an op that returns an array for one, and a tuple for more.
    pub(super) fn bundle(&mut self, arrays: &[Id]) -> Result<Id> {
        if let [only] = arrays { Ok(*only) } else { self.add(Op::Tuple, arrays) }
    }

    /// The parts of a tuple, or else the array alone.
    pub(super) fn unbundle(&mut self, id: Id) -> Result<Ids> {
        match &self.builder[id].shape {
            Shape::Tuple(parts) => (0..parts.len()).map(|index| self.add(Op::GetTupleElement(index), &[id])).collect(),
            _ => Ok(Ids::from_slice(&[id])),
        }
    }

    /// A combiner or comparator of scalars of these types, whose results `body` makes of its parameters.
    pub(super) fn scalar_callee(
        &mut self,
        name: &str,
        elements: impl IntoIterator<Item = ElementType>,
        body: impl FnOnce(&mut Simplifier, &[Id]) -> Result<Ids>,
    ) -> Result<Arc<Computation>> {
        let mut callee = self.callee(name);
        let parameters = elements.into_iter().map(|element| callee.parameter(Shape::array(element, &[])));
        let parameters = parameters.collect::<Result<Ids>>()?;
        let results = body(&mut callee, &parameters)?;
        let root = callee.bundle(&results)?;
        callee.builder.finish(root)
    }

    /// Applies a [mappable](is_mappable) computation to each element of `arguments`, which have the same dimensions.
    pub(super) fn map(&mut self, computation: &Computation, arguments: &[Id]) -> Result<Renaming> {
        let dims = self.dims(arguments[0]);
        let mut renaming = Renaming::with_arguments(computation, arguments);
        for (id, Instruction { op, operands, .. }) in computation.iter() {
            match op {
                Op::Parameter { .. } | Op::Tuple => {}
                Op::Constant(scalar) => renaming.set(id, self.filled(scalar.clone(), &dims)?),
                _ => renaming.set(id, self.add(op.clone(), &renaming.all(operands))?),
            }
        }
        Ok(renaming)
    }

    /// The results of a [mappable](is_mappable) combiner for each element of `old` and `new`.
    pub(super) fn combine(&mut self, combiner: &Computation, old: &[Id], new: &[Id]) -> Result<Ids> {
        Ok(self.map(combiner, &[old, new].concat())?.all(combiner.results()))
    }
}

/// Whether a computation is only elementwise ops on scalars, so that it can be applied to whole arrays.
pub(super) fn is_mappable(computation: &Computation) -> bool {
    computation.instructions().iter().all(|instruction| match &instruction.op {
        Op::Parameter { .. } | Op::Tuple => true,
        Op::Constant(literal) => literal.shape().rank() == 0,
        op => is_elementwise(op),
    })
}

/// The numbers of the dimensions whose size is not 1.
pub(super) fn long_dimensions(dims: &[usize]) -> Dims {
    (0..dims.len()).filter(|&dim| dims[dim] != 1).collect()
}
