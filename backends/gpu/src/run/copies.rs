//! Copies between arrays, each of which is in device memory or in pinned host memory.

use std::{ptr, slice};

use xlift_hlo::{MemorySpace, Result};

use super::queue::Queue;
use super::{Address, Device, Fence, Stream, Work};

/// One side of a copy.
pub type End = (Address, MemorySpace);

/// The first byte at an address in host memory.
pub fn host_pointer(address: Address) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address.base as usize + address.offset)
}

impl<D: Device> Queue<D> {
    /// Queues a copy. One within a space is in the order of the compute stream. One between the spaces runs beside that
    /// stream where the device allows it, once `order` has made the stream that it is given wait, and returns the fence
    /// of its end.
    ///
    /// # Safety
    /// Both ends have this many bytes and do not overlap. Until the copy has ended nothing writes `from` or uses `to`,
    /// and both are kept.
    pub(super) unsafe fn start_copy(
        &self,
        [(from, source), (to, target)]: [End; 2],
        bytes: usize,
        order: impl FnOnce(Stream) -> Result<()>,
    ) -> Result<Option<D::Fence>> {
        let device = &self.device;
        // The device's end may be part of an arena that kernels are writing.
        let [upload, download] =
            if D::SHARES_ALLOCATIONS { [Stream::Upload, Stream::Download] } else { [Stream::Compute; 2] };
        // SAFETY: as the caller promises.
        unsafe {
            match (source, target) {
                _ if bytes == 0 => Ok(None),
                (MemorySpace::Device, MemorySpace::Device) => {
                    device.submit(&Work::Copy(bytes), &[from, to]).map(|()| None)
                }
                (MemorySpace::Host, MemorySpace::Host) => {
                    self.fence()?.wait()?;
                    host_pointer(to).copy_from_nonoverlapping(host_pointer(from), bytes);
                    Ok(None)
                }
                (MemorySpace::Host, MemorySpace::Device) => {
                    order(upload)?;
                    device.upload(upload, slice::from_raw_parts(host_pointer(from), bytes), to)?;
                    device.fence(upload).map(Some)
                }
                (MemorySpace::Device, MemorySpace::Host) => {
                    order(download)?;
                    device.download(download, from, slice::from_raw_parts_mut(host_pointer(to), bytes))?;
                    device.fence(download).map(Some)
                }
            }
        }
    }

    /// Makes a stream wait for all that the compute stream has been given.
    pub(super) fn follow_compute(&self, stream: Stream) -> Result<()> {
        self.device.follow(stream, &*self.fence()?)
    }
}
