//! The contract that each backend's memory fulfils.

use xlift_hlo::{ArrayShape, Literal, Result};

use crate::{DeviceBuffer, Event, Feeds};

/// Allocates a backend's buffers and moves data to, from and between them.
///
/// A call returns an error when it cannot start. What goes wrong later is in the event that it returns, or that its
/// buffer carries. A transfer that reads a buffer comes after the event that defines it, and fails if that does.
pub trait TransferManager: Send + Sync {
    /// A buffer with arbitrary contents, for a result.
    fn allocate(&self, shape: &ArrayShape) -> Result<DeviceBuffer>;

    /// Copies an array to the device.
    fn to_device(&self, literal: &Literal) -> Result<DeviceBuffer>;

    /// Copies an array to the host.
    fn to_literal(&self, buffer: &DeviceBuffer) -> Result<Event<Literal>>;

    /// Copies an array within the device, to a buffer that shares its memory with no other.
    fn copy(&self, buffer: &DeviceBuffer) -> Result<DeviceBuffer>;

    /// The infeed and outfeed of a device that a client is opening. Their items hold arrays as the device does.
    fn open_feeds(&self) -> Feeds;
}
