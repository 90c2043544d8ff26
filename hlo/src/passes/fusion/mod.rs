//! Fusion: which values get memory, and which are computed together.
//!
//! 1. [`role`] says what each instruction can be.
//! 2. [`stages`] picks the values that are computed once and kept. All others are computed where they are read, with
//!    data movement as index arithmetic. This alone folds the pieces of a split into their consumers, and the producers
//!    of a scatter's indices and updates into the scatter.
//! 3. [`groups`] merges stages that can run a row at a time, or that read the same input, into one kernel.
//! 4. [`emit`] wraps each group in a `fusion`.
//!
//! Steps 2 and 3 give a reason with each refusal, which [`reasons`] puts into words on request.
//!
//! Afterwards a computation holds only parameters, constants, fusions, library ops, host calls, control flow, tuples,
//! and the reshapes and complex bitcasts that rename memory.

mod access;
mod emit;
mod groups;
mod reasons;
mod role;
mod stages;

use std::sync::Arc;

use super::Target;
use crate::{Computation, Result};

/// Fuses a computation in canonical form, and its loops and branches. If it `explains`, fusions have notes.
pub(super) fn fuse(computation: &Arc<Computation>, target: &Target, explains: bool) -> Result<Arc<Computation>> {
    fuse_within(computation, target, explains.then_some("it is a result"))
}

/// To explain, it needs the words for why a result of this computation is stored.
fn fuse_within(
    computation: &Arc<Computation>,
    target: &Target,
    as_result: Option<&'static str>,
) -> Result<Arc<Computation>> {
    let (explains, in_callees) = (as_result.is_some(), as_result.and(Some("its loop or branch takes it")));
    let roles = role::Roles::new(computation, target);
    let stages = stages::Stages::choose(computation, &roles, explains);
    let (groups, apart) = groups::group(computation, &roles, &stages, target);
    let reasons = stages
        .causes
        .as_ref()
        .zip(as_result)
        .map(|(causes, as_result)| reasons::Reasons::new(computation, &roles, causes, apart, as_result));
    emit::emit(computation, &roles, &stages, &groups, reasons, |callee| fuse_within(callee, target, in_callees))
}
