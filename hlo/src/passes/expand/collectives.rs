//! Brings exchanges to the forms that a backend runs.

use crate::composed::{Formula, Term};
use crate::op::Communication;

/// What stands for a flattened exchange, in the shape of its result, unless it stays as it is.
pub(super) fn expand<'f>(_formula: &'f Formula, _exchange: &Communication, _operands: &[Term<'f>]) -> Option<Term<'f>> {
    unimplemented!("PENDING replicas")
}
