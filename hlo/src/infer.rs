//! The shape of each op's result.

use crate::{Op, Shape};

/// The shape of `op` applied to `operands`, or the rule that they break.
pub(crate) fn infer(op: &Op, operands: &[&Shape]) -> Result<Shape, String> {
    match op {
        Op::Parameter { shape, .. } => Ok(shape.clone()),
        Op::Constant(literal) => Ok(literal.shape().clone().into()),
        Op::Tuple => Ok(Shape::tuple(operands.iter().copied().cloned())),
        _ => Err("no inference rule".into()),
    }
}
