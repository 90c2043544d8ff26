//! Collectives, channels and feeds.

use super::Value;
use crate::op::Communication;
use crate::{Location, Outside, Result, Shape};

pub(super) fn communicate(_: &Communication, _: &Shape, _: &Location, _: Vec<Value>, _: &dyn Outside) -> Result<Value> {
    unimplemented!("PENDING replicas")
}
