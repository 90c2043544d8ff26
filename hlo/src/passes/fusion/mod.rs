//! Fusion: which values get memory, and which are computed together.
//!
//! 1. [`role`] says what each instruction can be.
//! 2. [`stages`] picks the values that are computed once and kept. All others are computed where they are read, with
//!    data movement as index arithmetic. This alone folds the pieces of a split into their consumers, and the producers
//!    of a scatter's indices and updates into the scatter.
//! 3. [`groups`] merges stages that can run a row at a time, or that read the same input, into one kernel.
//! 4. [`emit`] wraps each group in a `fusion`.
//!
//! Afterwards a computation holds only parameters, constants, fusions, library ops, host calls, control flow, tuples,
//! and the reshapes and complex bitcasts that rename memory.

mod access;
mod emit;
mod groups;
mod role;
mod stages;

use std::sync::Arc;

pub use role::{Reduction, Scan, UNROLLED_TERMS};

use super::Target;
use crate::{Computation, Result};

/// Fuses a computation in canonical form, and its loops and branches.
pub(super) fn fuse(computation: &Arc<Computation>, target: &Target) -> Result<Arc<Computation>> {
    let roles = role::Roles::new(computation, target);
    let stages = stages::Stages::choose(computation, &roles);
    let groups = groups::group(computation, &roles, &stages, target);
    emit::emit(computation, &roles, &stages, &groups, |callee| fuse(callee, target))
}
