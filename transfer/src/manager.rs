//! The contract that each backend's memory fulfils.

use xlift_hlo::{ArrayShape, Literal, MemorySpace, Result};

use crate::{DeviceBuffer, Event, Feeds, HostArray, HostBytes, packing};

/// Allocates a backend's buffers and moves bytes to, from and between them.
///
/// A manager sees only the form that arrays have on a device. Strides, packing and bounded sizes are dealt with on the
/// host, by [`HostArray`] and [`packing`], which write straight into the manager's memory and read straight from it.
///
/// A call returns an error when it cannot start. What goes wrong later is in the event that it returns, or that its
/// buffer carries. A transfer that reads a buffer comes after the event that defines it, and fails if that does.
pub trait TransferManager: Send + Sync {
    /// A buffer with arbitrary contents, for a result.
    fn allocate(&self, shape: &ArrayShape) -> Result<DeviceBuffer>;

    /// Copies an array to the device: [`HostArray::write`] fills the buffer or its staging memory before this returns.
    fn upload(&self, array: &HostArray) -> Result<DeviceBuffer>;

    /// A buffer with these bytes, which are in device form. A device that can compute on them in place keeps them.
    fn adopt(&self, shape: &ArrayShape, bytes: HostBytes) -> Result<DeviceBuffer> {
        self.upload(&HostArray::packed(shape, &bytes)?)
    }

    /// A buffer's bytes in host memory, aligned to its elements: its own if that is where it is, or else a copy.
    fn download(&self, buffer: &DeviceBuffer) -> Result<Event<HostBytes>>;

    /// Copies an array within the device, to a buffer that shares its memory with no other.
    fn copy(&self, buffer: &DeviceBuffer) -> Result<DeviceBuffer>;

    /// The same array in a memory space. A backend that computes on the host has only one, and shares the memory.
    fn relocate(&self, buffer: &DeviceBuffer, memory: MemorySpace) -> Result<DeviceBuffer> {
        Ok(buffer.reinterpret(&buffer.shape().in_memory(memory)))
    }

    /// The infeed and outfeed of a device that a client is opening. Their items hold arrays as the device does.
    fn open_feeds(&self) -> Feeds;

    /// A buffer with the array of a literal, whose memory it shares if it can.
    fn to_device(&self, literal: &Literal) -> Result<DeviceBuffer> {
        let array = HostArray::from(literal);
        match array.shape().element.is_packed() {
            true => self.upload(&array),
            false => self.adopt(array.shape(), literal.clone().into()),
        }
    }

    /// Waits for a buffer, and copies its array to the host. A bounded one has its true sizes there.
    fn to_literal(&self, buffer: &DeviceBuffer) -> Result<Literal> {
        packing::to_literal(buffer.shape(), &self.download(buffer)?.wait()?)
    }
}
