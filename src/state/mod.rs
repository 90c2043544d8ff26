//! Variables: arrays that live on the device, and that compiled programs update in place.
//!
//! All of it lowers to plain HLO. A variable is a donated parameter that comes back as a result, and a run holds its
//! variables from start to end. An op that can fail sets a status, which switches off every later update and ends every
//! loop. So a failed run still returns, with each variable as it was before that op.

mod checkpoint;
mod container;
mod feeds;
mod lease;
mod ledger;
mod reference;
mod scatter;
mod session;
mod status;
mod variable;

pub use container::Container;
pub(crate) use container::Registry;
pub(crate) use lease::Lease;
pub(crate) use ledger::{Contract, Ledger};
pub use reference::VariableRef;
pub(crate) use session::Session;
pub use variable::Variable;
