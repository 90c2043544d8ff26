//! Everything that can go wrong, from reading a program to running it.

use std::path::PathBuf;
use std::time::Duration;

use crate::{HostError, Location, Op, Position, Shape};

/// The result of any fallible xlift call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a program could not be read, built, compiled or run.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not a well-formed program.
    #[error("{position}: {reason}")]
    Syntax {
        /// Where reading stopped.
        position: Position,
        /// What was wrong there.
        reason: String,
    },
    /// An op does not fit its operands.
    #[error("invalid {op}({operands}) at {location}: {reason}")]
    InvalidOp {
        /// The op's name.
        op: &'static str,
        /// The shapes of its operands.
        operands: String,
        /// Where it came from.
        location: Location,
        /// The rule that it breaks.
        reason: String,
    },
    /// The program is valid, but xlift cannot run it.
    #[error("unsupported {what} at {location}")]
    Unsupported {
        /// The op, type or attribute, with its shapes.
        what: String,
        /// Where it came from.
        location: Location,
    },
    /// A value from the caller is not what was asked for.
    #[error("{0}")]
    InvalidArgument(String),
    /// A file could not be read or written, or does not hold what it should.
    #[error("{}: {source}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        source: HostError,
    },
    /// Memory could not be allocated.
    #[error("out of memory: cannot allocate {bytes} bytes for {purpose}")]
    OutOfMemory {
        /// The size of the request.
        bytes: usize,
        /// What the memory was for, with its shape.
        purpose: String,
    },
    /// A host function returned an error or panicked.
    #[error("host call `{target}` at {location} failed: {source}")]
    HostCall {
        /// The function's name.
        target: String,
        /// Where the call came from.
        location: Location,
        /// The function's own error.
        source: HostError,
    },
    /// A collective, or an op on a channel or a feed, failed.
    #[error("{op} at {location} failed: {source}")]
    Exchange {
        /// The op's name.
        op: &'static str,
        /// Where it came from.
        location: Location,
        /// Why it failed.
        source: Box<Error>,
    },
    /// The processes of a grid do not make the same exchanges: one ended without taking part, or all are waiting.
    #[error("{0}")]
    Unmatched(String),
    /// A wait was given up, because what it was for has failed.
    #[error("{who} failed: {source}")]
    Aborted {
        /// The peer or the run.
        who: String,
        /// Its own error.
        source: Box<Error>,
    },
    /// The feed of this name is closed.
    #[error("the {0} is closed")]
    Closed(&'static str),
    /// A wait took longer than it was allowed.
    #[error("timed out after {0:?}")]
    TimedOut(Duration),
    /// An op on a variable failed, and left it unchanged.
    #[error("{op} on {variable} at {location} failed: {fault}")]
    State {
        /// The op's name.
        op: &'static str,
        /// The variable's name.
        variable: Box<str>,
        /// Where the op came from.
        location: Location,
        /// Why it failed.
        fault: StateFault,
    },
    /// A run that was asked to check itself has found a NaN, or a difference from another backend.
    #[error("{finding}")]
    Check {
        /// Where the op to blame came from.
        location: Location,
        /// What was found.
        finding: String,
    },
    /// The run was cancelled.
    #[error("the run was cancelled")]
    Cancelled,
    /// A fault in xlift itself.
    #[error("internal error: {0}")]
    Internal(String),
}

/// Why an op on a variable failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StateFault {
    /// The variable has no value.
    #[error("it is not initialized")]
    Uninitialized,
    /// An index of a scatter is negative or too large.
    #[error("indices{position:?} is {index}, which is not in 0..{bound}")]
    IndexOutOfRange {
        /// The first such index.
        index: i64,
        /// Where it is among the indices.
        position: Box<[usize]>,
        /// The size of its axis.
        bound: usize,
    },
    /// A scatter would divide an integer by zero.
    #[error("updates{position:?} is a divisor of zero")]
    DivisionByZero {
        /// Where the first zero is among the updates.
        position: Box<[usize]>,
    },
    /// A counter cannot go on.
    #[error("it has reached its limit of {limit}")]
    LimitReached {
        /// The limit.
        limit: i64,
    },
}

impl Error {
    pub(crate) fn invalid_op(op: &Op, operands: &[&Shape], location: &Location, reason: String) -> Self {
        Self::invalid_named(op.name(), operands, location, reason)
    }

    /// An [`Error::InvalidOp`] about an op that need not be an instruction.
    pub(crate) fn invalid_named(op: &'static str, operands: &[&Shape], location: &Location, reason: String) -> Self {
        let operands = operands.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        Self::InvalidOp { op, operands, location: location.clone(), reason }
    }

    /// Where the op that it is about came from.
    pub fn location(&self) -> Option<&Location> {
        match self {
            Self::InvalidOp { location, .. }
            | Self::Unsupported { location, .. }
            | Self::HostCall { location, .. }
            | Self::State { location, .. }
            | Self::Check { location, .. }
            | Self::Exchange { location, .. } => Some(location),
            Self::Aborted { source, .. } => source.location(),
            _ => None,
        }
    }

    /// An [`Error::File`].
    pub fn file(path: impl Into<PathBuf>, source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::File { path: path.into(), source: source.into().into() }
    }
}
