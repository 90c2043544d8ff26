//! Products, convolutions, sorts and selections, written in thread IR.

mod contraction;
mod sort;

use xlift_codegen::kernel::Function;
use xlift_codegen::library::LibraryCall;
use xlift_hlo::{ArrayShape, Error, Op, Result};

use crate::{Capabilities, Routine};

/// See [`Target::claims`](xlift_hlo::passes::Target::claims).
pub(crate) fn claims(_: &Op, _: &[&ArrayShape]) -> bool {
    false
}

/// The launches that perform a call on its step's buffers.
pub fn launches(call: &LibraryCall, comparator: Option<&Function>, capabilities: &Capabilities) -> Result<Routine> {
    match call {
        LibraryCall::Contraction(call) => contraction::launches(call, capabilities),
        LibraryCall::Sort(call) => sort::launches(call, comparator, capabilities),
        LibraryCall::TopK(call) => sort::top_k::launches(call, capabilities),
        LibraryCall::Fft(_) | LibraryCall::Cholesky(_) | LibraryCall::Solve(_) => {
            Err(Error::Internal(format!("a {} reached a GPU without being expanded", call.name())))
        }
    }
}
