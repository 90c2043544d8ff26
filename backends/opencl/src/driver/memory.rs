//! Device memory, and pinned memory on the host.

use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::Relaxed;
use std::{ptr, slice};

use opencl3::memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem, cl_mem_flags};
use xlift_gpu::run::Address;
use xlift_hlo::Result;
use xlift_transfer::HostBlock;

use super::context::{Context, failed, is_out_of_memory};

/// The buffer that an address lies in.
pub fn handle(address: &Address) -> cl_mem {
    ptr::with_exposed_provenance_mut(address.base as usize)
}

/// The same, as `opencl3` takes it. Its [`Memory`] still owns it.
pub fn borrowed(address: &Address) -> ManuallyDrop<Buffer<u8>> {
    ManuallyDrop::new(Buffer::new(handle(address)))
}

/// `None` if there was not enough memory.
fn had_memory<T>(outcome: opencl3::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(status) if is_out_of_memory(&status) => Ok(None),
        outcome => outcome.map(Some).map_err(failed("allocating memory")),
    }
}

fn create(context: &Context, flags: cl_mem_flags, bytes: usize) -> Result<Option<Buffer<u8>>> {
    if bytes > context.room.largest {
        return Ok(None);
    }
    // SAFETY: no flag asks for a pointer.
    had_memory(unsafe { Buffer::create(&context.raw, CL_MEM_READ_WRITE | flags, bytes, ptr::null_mut()) })
}

/// An allocation on the device.
pub struct Memory {
    buffer: Buffer<u8>,
    bytes: usize,
    context: &'static Context,
}

impl Memory {
    /// A driver may promise any amount and fail later, so the total is counted here.
    pub(super) fn new(context: &'static Context, bytes: usize) -> Result<Option<Self>> {
        let Some(buffer) = create(context, 0, bytes)? else { return Ok(None) };
        let fits = context.allocated.fetch_add(bytes, Relaxed) + bytes <= context.room.total;
        // Dropping one that does not fit takes it off the count again.
        Ok(Some(Self { buffer, bytes, context }).filter(|_| fits))
    }

    pub(super) fn address(&self) -> Address {
        Address { base: self.buffer.get().expose_provenance() as u64, offset: 0 }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.context.allocated.fetch_sub(self.bytes, Relaxed);
    }
}

/// A buffer in host memory that stays mapped, which is how drivers for GPUs give out page-locked memory.
pub struct Pinned {
    backing: Backing,
    start: *mut u8,
    bytes: usize,
    context: &'static Context,
}

enum Backing {
    Mapped(Buffer<u8>),
    /// For more bytes than one buffer can have. Copies take ordinary memory too, if more slowly.
    Ordinary {
        _block: HostBlock,
    },
}

// SAFETY: it owns the memory that it points to.
unsafe impl Send for Pinned {}
// SAFETY: the memory is reached only through `&mut`.
unsafe impl Sync for Pinned {}

impl Pinned {
    pub(super) fn new(context: &'static Context, bytes: usize) -> Result<Option<Self>> {
        if bytes > context.room.largest {
            return Ok(HostBlock::new(bytes, String::new).ok().map(|block| {
                let start = block.as_ptr();
                // SAFETY: the block is new and has this size.
                unsafe { start.write_bytes(0, bytes) };
                Self { backing: Backing::Ordinary { _block: block }, start, bytes, context }
            }));
        }
        let Some(buffer) = create(context, CL_MEM_ALLOC_HOST_PTR, bytes)? else { return Ok(None) };
        let (mut start, access) = (ptr::null_mut(), CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: the buffer is new and has this size, and the call blocks until it is mapped.
        unsafe {
            let mapped = context.mapper.enqueue_map_buffer(&buffer, CL_BLOCKING, access, 0, bytes, &mut start, &[]);
            Ok(had_memory(mapped)?.map(|_| {
                start.cast::<u8>().write_bytes(0, bytes);
                Self { backing: Backing::Mapped(buffer), start: start.cast(), bytes, context }
            }))
        }
    }
}

impl AsMut<[u8]> for Pinned {
    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: the memory is initialised, and this owns it.
        unsafe { slice::from_raw_parts_mut(self.start, self.bytes) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let Backing::Mapped(buffer) = &self.backing else { return };
        // SAFETY: this is the pointer that the buffer was mapped at.
        let unmapped = unsafe { self.context.mapper.enqueue_unmap_mem_object(buffer.get(), self.start.cast(), &[]) };
        // This fails only once the device has, and then nothing is left to release.
        let _ = unmapped.and_then(|event| event.wait());
    }
}
