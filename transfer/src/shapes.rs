//! Checking arrays that come from outside a program.

use std::fmt::Display;

use xlift_hlo::{ArrayShape, ElementType, Error, Result};

/// Checks that the arrays have the expected types and dimensions. An error starts with `subject`, such as `it sent`.
pub fn check_shapes<'a, 'b>(
    subject: impl Display,
    given: impl IntoIterator<Item = &'a ArrayShape> + Clone,
    expected: impl IntoIterator<Item = &'b ArrayShape> + Clone,
) -> Result<()> {
    if given.clone().into_iter().map(|shape| essence(shape)).eq(expected.clone().into_iter().map(|shape| essence(shape))) {
        return Ok(());
    }
    Err(Error::InvalidArgument(format!("{subject} ({}), not ({})", list(given), list(expected))))
}

fn essence(shape: &ArrayShape) -> (ElementType, &[usize]) {
    (shape.element, &shape.dims)
}

fn list<'a>(shapes: impl IntoIterator<Item = &'a ArrayShape>) -> String {
    shapes.into_iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
