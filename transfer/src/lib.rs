//! How data moves between the host and xlift's devices.
//!
//! Each backend has a [`TransferManager`], which turns [`Literal`](xlift_hlo::Literal)s into [`DeviceBuffer`]s and
//! back, and opens the [`Feeds`] that stream data to and from running programs. Work that may still be under way is
//! represented by an [`Event`]. Runs reach each other through a [`Transport`]. This crate knows no compiler pass.

mod array;
pub mod bounded;
mod buffer;
mod bytes;
mod cancel;
mod event;
mod feed;
mod host;
mod manager;
mod monitor;
pub mod packing;
mod pool;
mod shapes;
mod strided;
mod transport;
mod transpose;

pub use array::{HostArray, check_limits};
pub use buffer::{DeviceBuffer, DeviceMemory};
pub use bytes::HostBytes;
pub use cancel::CancelHandle;
pub use event::{Event, Progress};
pub use feed::{Feed, FeedArray, FeedItem, Feeds};
pub use host::HostTransferManager;
pub use manager::TransferManager;
pub use monitor::Patience;
pub use pool::{Guard, HostBlock, Partition};
pub use shapes::check_shapes;
pub use transport::{Grid, LocalTransport, Transport};
