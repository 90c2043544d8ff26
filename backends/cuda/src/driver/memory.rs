//! Device memory, and pinned memory on the host.

use std::ffi::c_void;
use std::{ptr, slice};

use cudarc::driver::sys::CUdeviceptr;
use xlift_gpu::run::Address;
use xlift_hlo::{Error, Result};

use super::call::{call, had_memory, status};
use super::context::{Context, Owned};

/// An allocation on the device.
pub type Memory = Owned<CUdeviceptr>;

pub fn pointer(address: &Address) -> CUdeviceptr {
    address.base + address.offset as u64
}

pub fn free_bytes(context: Context) -> Result<usize> {
    let (mut free, mut total) = (0, 0);
    context.enter()?;
    // SAFETY: the call writes only the two locals.
    unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total)) }.map(|()| free)
}

pub fn allocate(context: Context, bytes: usize) -> Result<Option<Memory>> {
    let mut start = 0;
    context.enter()?;
    // SAFETY: the allocation is new, and is freed once.
    unsafe {
        let found = had_memory("cuMemAlloc", status!(driver::cuMemAlloc_v2(&mut start, bytes))?)?;
        Ok(found.then(|| Owned::new(context, start, |it| call!(cuMemFree_v2(it)))))
    }
}

/// Memory that the binding needs for itself.
pub fn reserve(context: Context, bytes: usize, purpose: &str) -> Result<Memory> {
    allocate(context, bytes)?.ok_or_else(|| Error::OutOfMemory { bytes, purpose: purpose.to_owned() })
}

/// Page-locked host memory. It is cached, not write-combined, since the host reads it too.
pub struct Pinned {
    start: Owned<*mut c_void>,
    bytes: usize,
}

impl Pinned {
    pub(super) fn new(context: Context, bytes: usize) -> Result<Option<Self>> {
        let mut start = ptr::null_mut();
        context.enter()?;
        // SAFETY: the allocation is new, has this size, and is freed once.
        unsafe {
            if !had_memory("cuMemHostAlloc", status!(driver::cuMemHostAlloc(&mut start, bytes, 0))?)? {
                return Ok(None);
            }
            start.cast::<u8>().write_bytes(0, bytes);
            Ok(Some(Self { start: Owned::new(context, start, |it| call!(cuMemFreeHost(it))), bytes }))
        }
    }
}

impl AsMut<[u8]> for Pinned {
    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: the memory is initialised, and this owns it.
        unsafe { slice::from_raw_parts_mut(self.start.raw.cast(), self.bytes) }
    }
}
