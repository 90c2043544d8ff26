//! Constant folding, through the evaluator.

use super::elementwise::is_elementwise;
use super::{Rewritten, Simplifier};
use crate::op::BinaryOp;
use crate::{Id, Instruction, Literal, Op, Result, evaluate_op};

/// The most elements that folding reads from one array, or makes. Past this, computing is cheaper than loading.
const MAX_ELEMENTS: usize = 128;

/// Whether the result is small, and so exactly specified that folding cannot differ from computing.
pub(crate) fn is_foldable(instruction: &Instruction) -> bool {
    let Some(shape) = instruction.shape.as_array().filter(|shape| shape.elements() <= MAX_ELEMENTS) else {
        return false;
    };
    match &instruction.op {
        Op::Unary(op) => !op.is_approximate(),
        Op::Binary(op) => !(op.is_approximate() && shape.element.is_float()),
        Op::Reduce { combiner, .. } => combiner.as_binary_op().is_some_and(|op| {
            matches!(op, BinaryOp::Maximum | BinaryOp::Minimum) || (op.is_commutative() && !shape.element.is_float())
        }),
        op => is_elementwise(op) || is_data_movement(op) || matches!(op, Op::Gather { .. }),
    }
}

/// Whether each element of the result is a constant, a coordinate, or an operand's element at an affine position.
pub(super) fn is_data_movement(op: &Op) -> bool {
    is_view(op) || matches!(op, Op::Concatenate(_) | Op::Pad(_) | Op::DynamicUpdateSlice)
}

/// Whether the op costs nothing once it is fused with what reads it.
pub(super) fn is_view(op: &Op) -> bool {
    use Op::*;
    matches!(
        op,
        Constant(_)
            | Iota { .. }
            | Broadcast { .. }
            | Reshape(_)
            | Transpose(_)
            | Reverse(_)
            | Slice(_)
            | DynamicSlice(_)
    )
}

/// The result of a [foldable](is_foldable) instruction.
pub(super) fn evaluate(instruction: &Instruction, operands: &[Literal]) -> Result<Literal> {
    evaluate_op(&instruction.op, instruction.array(), operands)
}

impl Simplifier<'_> {
    pub(super) fn fold(&mut self, instruction: &Instruction) -> Rewritten {
        // These are the compact forms of constants.
        let is_final = matches!(instruction.op, Op::Constant(_) | Op::Iota { .. } | Op::Broadcast { .. });
        if is_final || !instruction.operands.iter().all(|&id| self.is_fixed(id)) || !is_foldable(instruction) {
            return Ok(None);
        }
        let operands = instruction.operands.iter().map(|&id| self.small_value(id).transpose());
        let Some(operands) = operands.collect::<Option<Result<Vec<_>>>>() else { return Ok(None) };
        self.constant(evaluate(instruction, &operands?)?).map(Some)
    }

    /// Turns a constant that repeats one element into a broadcast.
    pub(super) fn shrink_splat(&mut self, literal: &Literal) -> Rewritten {
        let scalar = literal.repeated_scalar().filter(|_| literal.shape().elements() > 1);
        scalar.map(|scalar| self.filled(scalar, &literal.shape().dims)).transpose()
    }

    /// Whether `id` is a constant, an iota, or a broadcast of a constant.
    pub(super) fn is_fixed(&self, id: Id) -> bool {
        matches!(self.builder[self.unbroadcast(id)].op, Op::Constant(_) | Op::Iota { .. })
    }

    /// The value of `id`, if it is [fixed](Self::is_fixed) and small.
    pub(super) fn small_value(&self, id: Id) -> Result<Option<Literal>> {
        let instruction = &self.builder[id];
        if !self.is_fixed(id) || !is_foldable(instruction) {
            return Ok(None);
        }
        match (&instruction.op, instruction.operands.first()) {
            (Op::Constant(literal), _) => Ok(Some(literal.clone())),
            (_, None) => evaluate(instruction, &[]).map(Some),
            (_, Some(&source)) => self.small_value(source)?.map(|source| evaluate(instruction, &[source])).transpose(),
        }
    }

    /// The constant of one element that `id` repeats.
    pub(super) fn splat(&self, id: Id) -> Option<&Literal> {
        match &self.builder[self.unbroadcast(id)].op {
            Op::Constant(literal) if literal.shape().elements() == 1 => Some(literal),
            _ => None,
        }
    }

    fn unbroadcast(&self, id: Id) -> Id {
        let instruction = &self.builder[id];
        if matches!(instruction.op, Op::Broadcast { .. }) { instruction.operands[0] } else { id }
    }
}
