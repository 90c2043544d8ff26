//! Allocating and freeing.

use super::work::Work;
use super::{Driver, Error, Handle, Locked, Out, Status, give};
use crate::memory::{Kind, is_device_address};

impl Driver {
    fn free_bytes(&self) -> usize {
        self.memory_limit.saturating_sub(self.memory.device_bytes)
    }

    pub(super) fn allocate(&mut self, size: usize, kind: Kind) -> Result<u64, Error> {
        match size {
            0 => Err(Error::INVALID_VALUE),
            _ if kind != Kind::Pinned && size > self.free_bytes() => Err(Error::OUT_OF_MEMORY),
            _ => self.memory.allocate(size, kind).ok_or(Error::OUT_OF_MEMORY),
        }
    }
}

impl Locked {
    /// Freeing waits for the whole device, whose failures are for their streams to tell.
    pub(super) fn free(&mut self, address: u64, on_device: bool) -> Status {
        if address == 0 {
            return Ok(());
        }
        if is_device_address(address) != on_device {
            return Err(self.report(Error::INVALID_VALUE, format!("free of {address:#x} by the wrong function")));
        }
        _ = self.finish_all();
        self.memory.free(address).map_err(|fault| self.report(Error::INVALID_VALUE, fault))
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) -> Status {
    let driver = Locked::in_context()?;
    give(free, driver.free_bytes()).and(give(total, driver.memory_limit))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(out: Out<u64>, size: usize) -> Status {
    give(out, Locked::in_context()?.allocate(size, Kind::Device)?)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(address: u64) -> Status {
    Locked::in_context()?.free(address, true)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocAsync(out: Out<u64>, size: usize, stream: Handle) -> Status {
    let mut driver = Locked::in_context()?;
    driver.refuse_capture(stream)?;
    if size == 0 {
        return give(out, 0);
    }
    if size > driver.free_bytes() {
        // What this stream has been told to free can be used again.
        driver.finish_stream(stream)?;
    }
    let address = driver.allocate(size, Kind::Promised)?;
    driver.enqueue(stream, Work::Allocate(address))?;
    give(out, address)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeAsync(address: u64, stream: Handle) -> Status {
    Locked::in_context()?.enqueue(stream, if address == 0 { Work::Nothing } else { Work::Free(address) }).map(drop)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostAlloc(out: Out<u64>, size: usize, _flags: u32) -> Status {
    give(out, Locked::in_context()?.allocate(size, Kind::Pinned)?)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocHost_v2(out: Out<u64>, size: usize) -> Status {
    cuMemHostAlloc(out, size, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostGetDevicePointer_v2(out: Out<u64>, address: u64, _flags: u32) -> Status {
    if Locked::in_context()?.memory.is_pinned(address) { give(out, address) } else { Err(Error::INVALID_VALUE) }
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeHost(address: u64) -> Status {
    Locked::in_context()?.free(address, false)
}
