//! Collectives, channels and feeds.

use super::Checked;
use crate::Shape;
use crate::op::Communication;

pub(super) fn communicate(_: &Communication, _: &[&Shape]) -> Checked<Shape> {
    unimplemented!("PENDING replicas")
}
