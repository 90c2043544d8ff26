//! How the processes of a grid reach each other.

mod local;
#[cfg(test)]
mod tests;

use std::fmt;

pub use local::LocalTransport;
use xlift_hlo::op::Groups;
use xlift_hlo::{Error, Literal, Result};

use crate::Patience;

/// How many processes run together. They are numbered `replica * partitions + partition`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// The number of replicas.
    pub replicas: usize,
    /// The number of partitions in each.
    pub partitions: usize,
}

impl Grid {
    /// The grid of a program that runs alone.
    pub const SINGLE: Self = Self { replicas: 1, partitions: 1 };

    /// The number of processes, if it is from 1 to [`Groups::MAX_PROCESSES`].
    pub fn processes(self) -> Result<usize> {
        let limit = Groups::MAX_PROCESSES;
        let count = self.replicas.checked_mul(self.partitions).filter(|count| (1..=limit).contains(count));
        count.ok_or_else(|| Error::InvalidArgument(format!("a grid has from 1 to {limit} processes, not {self}")))
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count| if count == 1 { "" } else { "s" };
        let Self { replicas, partitions } = *self;
        write!(f, "{replicas} replica{} by {partitions} partition{}", plural(replicas), plural(partitions))
    }
}

/// One process's connection to the others, over which every collective and channel is built. It serves one run at a
/// time.
///
/// Messages with one sender, receiver and tag arrive in order, and a process may send to itself. With `None` for the
/// peer, a message goes to whichever process first asks for its tag with `None`. No call may wait for what cannot come.
pub trait Transport: Send + Sync {
    /// The grid's size.
    fn grid(&self) -> Grid;

    /// This process's number.
    fn process(&self) -> usize;

    /// Sends arrays. It may wait for earlier messages with this peer and tag to be received, but not for this one.
    fn send(&self, to: Option<usize>, tag: &str, arrays: Vec<Literal>, patience: &Patience) -> Result<()>;

    /// Waits for the next message from a peer with this tag.
    fn receive(&self, from: Option<usize>, tag: &str, patience: &Patience) -> Result<Vec<Literal>>;

    /// Is called once after each run, with its error if it failed or was refused, so that no peer goes on waiting for
    /// it. An error fails a run that had succeeded.
    fn end_run(&self, failure: Option<&Error>) -> Result<()>;
}
