//! What xlift's backends share: their contract, the schedule, the buffer plan and kernel IR. It knows no one target.

#![deny(unsafe_code)]

#[expect(unsafe_code, reason = "it declares the contract, and has no unsafe block")]
mod backend;
mod bounded;
mod context;
pub mod elementwise;
mod exchange;
mod factorize;
mod functions;
mod generator;
pub mod kernel;
pub mod library;
mod lower;
mod math;
pub mod plan;

pub use backend::{Backend, Executable, Launch};
pub use context::{ATTENDED_PREFIX, Attendant, Contacts, RunContext, RunOptions};
pub use factorize::{Fork, factorize};
pub use functions::{HostChannels, HostFunctions, HostResult, all_instructions, catch_panic};
pub use generator::{Generator, Listing, Passed, Section, Stage};
