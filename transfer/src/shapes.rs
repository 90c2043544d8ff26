//! Checking arrays that come from outside a program.

use std::fmt::Display;

use xlift_hlo::{ArrayShape, Error, Result};

/// Checks that the arrays have the expected types, and sizes or bounds. An error starts with `subject`, as `it sent`.
pub fn check_shapes<'a, 'b>(
    subject: impl Display,
    given: impl IntoIterator<Item = &'a ArrayShape> + Clone,
    expected: impl IntoIterator<Item = &'b ArrayShape> + Clone,
) -> Result<()> {
    let mut rest = given.clone().into_iter();
    let is_next = |shape: &ArrayShape| rest.next().is_some_and(|next| shape.admits(next));
    if expected.clone().into_iter().all(is_next) && rest.next().is_none() {
        return Ok(());
    }
    Err(Error::InvalidArgument(format!("{subject} ({}), not ({})", list(given), list(expected))))
}

fn list<'a>(shapes: impl IntoIterator<Item = &'a ArrayShape>) -> String {
    shapes.into_iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
