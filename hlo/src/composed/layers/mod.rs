//! Batch normalisation, random distributions and other ops on whole arrays.

mod batch_norm;
mod distribution;
mod map;
mod ragged_dot;
mod scan;
mod terms;
#[cfg(test)]
mod tests;

pub use batch_norm::{BatchNorm, batch_norm};
pub use distribution::{Distribution, SEED_CALL, rng};
pub use map::map;
pub use ragged_dot::{RaggedDot, ragged_dot};
pub use scan::scan;

use crate::infer::infer;
use crate::{ArrayShape, Builder, ElementType, Error, Id, Op, Result, Shape};

/// What `check` makes of the shapes of an op's operands, which must be arrays. It fails with the rule that they break.
pub(super) fn checked<T>(
    builder: &Builder,
    op: &'static str,
    operands: &[Id],
    check: impl FnOnce(&[&ArrayShape]) -> Result<T, String>,
) -> Result<T> {
    let shapes = || operands.iter().map(|&id| &builder[id].shape);
    let is_elementwise = super::Special::ALL.iter().any(|function| function.name() == op);
    let arrays = shapes().map(|shape| match shape.as_array() {
        // Its formula could count the padding.
        Some(array) if array.bounded != 0 && !is_elementwise => Err(format!("it cannot mask the padding of {array}")),
        array => array.ok_or_else(|| format!("it takes arrays, not {shape}")),
    });
    arrays.collect::<Result<Vec<_>, _>>().and_then(|arrays| check(&arrays)).map_err(|reason| {
        let operands = shapes().map(Shape::to_string).collect::<Vec<_>>().join(", ");
        Error::InvalidOp { op, operands, location: builder.location.clone(), reason }
    })
}

/// The shape of `op` applied to these arrays, or the rule that they break.
fn inferred(op: Op, operands: impl IntoIterator<Item = ArrayShape>) -> Result<Shape, String> {
    let shapes: Vec<Shape> = operands.into_iter().map(Shape::from).collect();
    infer(&op, &shapes.iter().collect::<Vec<_>>())
}

/// The type in which several steps on elements of this type are computed, so that they round to it only once.
pub(crate) fn working_type(element: ElementType) -> ElementType {
    if element.is_float() && element != ElementType::F64 { ElementType::F32 } else { element }
}
