//! Checking the operands of an op before its formula is written.

use crate::{ArrayShape, Builder, Error, Id, Result};

/// The error of an op whose operands break a rule.
pub(super) fn invalid(builder: &Builder, op: &'static str, operands: &[Id], reason: String) -> Error {
    let shapes: Vec<_> = operands.iter().map(|&id| &builder[id].shape).collect();
    Error::invalid_named(op, &shapes, &builder.location, reason)
}

/// What `check` makes of the shapes of an op's operands, which must be arrays. It fails with the rule that they break.
pub(super) fn checked<T>(
    builder: &Builder,
    op: &'static str,
    operands: &[Id],
    check: impl FnOnce(&[&ArrayShape]) -> Result<T, String>,
) -> Result<T> {
    let shapes = operands.iter().map(|&id| &builder[id].shape);
    let arrays = shapes.map(|shape| shape.as_array().ok_or_else(|| format!("it takes arrays, not {shape}")));
    let verdict = arrays.collect::<Result<Vec<_>, _>>().and_then(|arrays| check(&arrays));
    verdict.map_err(|reason| invalid(builder, op, operands, reason))
}

/// [`checked`], for an op whose formula could count the padding of a bounded array.
pub(super) fn checked_static<T>(
    builder: &Builder,
    op: &'static str,
    operands: &[Id],
    check: impl FnOnce(&[&ArrayShape]) -> Result<T, String>,
) -> Result<T> {
    checked(builder, op, operands, |arrays| match arrays.iter().find(|array| array.bounded != 0) {
        Some(array) => Err(format!("it cannot mask the padding of {array}")),
        None => check(arrays),
    })
}
