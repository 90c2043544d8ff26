//! Allocating and freeing.

use super::{Driver, Error, Out, Status, give};
use crate::memory::{Kind, is_device_address};

impl Driver {
    fn free_bytes(&self) -> usize {
        self.memory_limit.saturating_sub(self.memory.device_bytes)
    }

    pub(super) fn allocate(&mut self, size: usize, kind: Kind) -> Result<u64, Error> {
        match size {
            0 => Err(Error::INVALID_VALUE),
            _ if kind == Kind::Device && size > self.free_bytes() => Err(Error::OUT_OF_MEMORY),
            _ => self.memory.allocate(size, kind).ok_or(Error::OUT_OF_MEMORY),
        }
    }

    /// Freeing waits for the whole device.
    pub(super) fn free(&mut self, address: u64, on_device: bool) -> Status {
        if address == 0 {
            return Ok(());
        }
        if is_device_address(address) != on_device {
            return Err(self.report(Error::INVALID_VALUE, format!("free of {address:#x} by the wrong function")));
        }
        self.finish_all();
        self.memory.free(address).map_err(|fault| self.report(Error::INVALID_VALUE, fault))
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) -> Status {
    let driver = Driver::in_context()?;
    give(free, driver.free_bytes()).and(give(total, driver.memory_limit))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(out: Out<u64>, size: usize) -> Status {
    give(out, Driver::in_context()?.allocate(size, Kind::Device)?)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(address: u64) -> Status {
    Driver::in_context()?.free(address, true)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostAlloc(out: Out<u64>, size: usize, _flags: u32) -> Status {
    give(out, Driver::in_context()?.allocate(size, Kind::Pinned)?)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeHost(address: u64) -> Status {
    Driver::in_context()?.free(address, false)
}
