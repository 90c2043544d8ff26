//! Products, convolutions, sorts and selections, written in thread IR.

use xlift_codegen::kernel::Function;
use xlift_codegen::library::LibraryCall;
use xlift_hlo::{ArrayShape, Error, Op, Result};

use crate::{Capabilities, Routine};

/// See [`Target::claims`](xlift_hlo::passes::Target::claims).
pub(crate) fn claims(_: &Op, _: &[&ArrayShape]) -> bool {
    false
}

/// The launches that perform a call on its step's buffers.
pub fn launches(call: &LibraryCall, _comparator: Option<&Function>, _: &Capabilities) -> Result<Routine> {
    // PENDING gpulib
    Err(Error::Internal(format!("no GPU kernel for a {}", call.name())))
}
