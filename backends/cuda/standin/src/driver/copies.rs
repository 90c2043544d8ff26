//! Copies. Each waits only as far as the driver's notes on synchronisation promise.

use super::work::Work;
use super::{Driver, Error, Handle, Status, array};

fn copy(to: u64, from: u64, size: usize) -> Work {
    if size == 0 { Work::Nothing } else { Work::Copy { to, from, size } }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoDAsync_v2(to: u64, from: *const u8, size: usize, stream: Handle) -> Status {
    let mut driver = Driver::in_context()?;
    if size == 0 || driver.memory.is_pinned(from as u64) {
        return driver.submit(stream, copy(to, from as u64, size));
    }
    // SAFETY: the source has that size.
    driver.enqueue(stream, Work::Upload { to, bytes: unsafe { array(from, size) }.into() }).map(drop)
}

/// To pageable memory, this returns once the bytes have arrived.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: u64, size: usize, stream: Handle) -> Status {
    let mut driver = Driver::in_context()?;
    if size == 0 || driver.memory.is_pinned(to as u64) {
        return driver.submit(stream, copy(to as u64, from, size));
    }
    driver.finish_stream(stream)?;
    // SAFETY: the target has that size.
    let outcome = driver.memory.bytes(from, size).map(|bytes| unsafe { to.copy_from(bytes.as_ptr(), size) });
    outcome.map_err(|fault| driver.report(Error::INVALID_VALUE, format!("copy to the host: {fault}")))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, size: usize, stream: Handle) -> Status {
    Driver::in_context()?.submit(stream, copy(to, from, size))
}
