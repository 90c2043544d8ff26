//! How a running program reaches the world around it.

use std::sync::Arc;

use crate::op::{Communication, CustomCall};
use crate::{Error, Literal, Location, Result};

/// The error of a host function.
pub type HostError = Arc<dyn std::error::Error + Send + Sync>;

/// The surroundings of one run.
pub trait Outside {
    /// Calls a host function on the arrays among the call's operands, depth first. On success the results have the
    /// shapes of the arrays in [`CustomCall::result`].
    fn call(&self, call: &CustomCall, location: &Location, arguments: &[Literal]) -> Result<Vec<Literal>>;

    /// Performs an exchange that has no [combiner](Communication::combiner), on the arrays among its operands. On success
    /// the results have the shapes of the arrays that the op returns. By default there is nobody to exchange with.
    fn communicate(
        &self,
        exchange: &Communication,
        location: &Location,
        _arguments: &[Literal],
    ) -> Result<Vec<Literal>> {
        Err(Error::Unsupported { what: format!("{} outside a run", exchange.name()), location: location.clone() })
    }

    /// Whether the run should stop. Loops ask at each iteration.
    fn is_cancelled(&self) -> bool;
}
