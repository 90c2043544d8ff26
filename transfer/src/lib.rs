//! How data moves between the host and xlift's devices.
//!
//! Each backend has a [`TransferManager`], which turns [`Literal`](xlift_hlo::Literal)s into [`DeviceBuffer`]s and
//! back. Work that may still be under way is represented by an [`Event`]. This crate knows no compiler pass.

mod buffer;
mod event;
mod host;
mod manager;
pub mod packing;
mod pool;

pub use buffer::{DeviceBuffer, DeviceMemory};
pub use event::{Event, Promise};
pub use host::HostTransferManager;
pub use manager::TransferManager;
pub use pool::HostBlock;
