//! Copies and fills. Each waits only as far as the driver's notes on synchronisation promise.

use super::queue::DEFAULT_STREAM;
use super::work::Work;
use super::{Error, Handle, Locked, Status, array};

pub fn copy(to: u64, from: u64, size: usize) -> Work {
    if size == 0 { Work::Nothing } else { Work::Copy { to, from, size } }
}

pub fn fill(to: u64, pattern: &[u8], count: usize) -> Result<Work, Error> {
    match count {
        0 => Ok(Work::Nothing),
        _ if !to.is_multiple_of(pattern.len() as u64) => Err(Error::INVALID_VALUE),
        _ => Ok(Work::Fill { to, pattern: pattern.into(), count }),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoDAsync_v2(to: u64, from: *const u8, size: usize, stream: Handle) -> Status {
    let mut driver = Locked::in_context()?;
    if size == 0 || driver.memory.is_pinned(from as u64) {
        return driver.submit(stream, copy(to, from as u64, size));
    }
    // SAFETY: the source has that size.
    driver.enqueue(stream, Work::Upload { to, bytes: unsafe { array(from, size) }.into() }).map(drop)
}

/// From pageable memory, this may return before the bytes have arrived.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoD_v2(to: u64, from: *const u8, size: usize) -> Status {
    Locked::in_context()?.finish_stream(DEFAULT_STREAM)?;
    // SAFETY: the source has that size.
    unsafe { cuMemcpyHtoDAsync_v2(to, from, size, DEFAULT_STREAM) }?;
    let mut driver = Locked::in_context()?;
    if driver.memory.is_pinned(from as u64) { driver.finish_stream(DEFAULT_STREAM) } else { Ok(()) }
}

/// To pageable memory, this returns once the bytes have arrived.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: u64, size: usize, stream: Handle) -> Status {
    let mut driver = Locked::in_context()?;
    if size == 0 || driver.memory.is_pinned(to as u64) {
        return driver.submit(stream, copy(to as u64, from, size));
    }
    driver.finish_stream(stream)?;
    // SAFETY: the target has that size.
    let outcome = driver.memory.bytes(from, size).map(|bytes| unsafe { to.copy_from(bytes.as_ptr(), size) });
    outcome.map_err(|fault| driver.report(Error::INVALID_VALUE, format!("copy to the host: {fault}")))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoH_v2(to: *mut u8, from: u64, size: usize) -> Status {
    // SAFETY: the target has that size.
    unsafe { cuMemcpyDtoHAsync_v2(to, from, size, DEFAULT_STREAM) }?;
    Locked::in_context()?.finish_stream(DEFAULT_STREAM)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, size: usize, stream: Handle) -> Status {
    Locked::in_context()?.submit(stream, copy(to, from, size))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoD_v2(to: u64, from: u64, size: usize) -> Status {
    cuMemcpyDtoDAsync_v2(to, from, size, DEFAULT_STREAM)
}

macro_rules! fills {
    ($($on_stream:ident, $on_default_stream:ident: $element:ty;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $on_stream(to: u64, value: $element, count: usize, stream: Handle) -> Status {
            Locked::in_context()?.submit(stream, fill(to, &value.to_le_bytes(), count)?)
        }

        #[unsafe(no_mangle)]
        extern "C" fn $on_default_stream(to: u64, value: $element, count: usize) -> Status {
            $on_stream(to, value, count, DEFAULT_STREAM)
        }
    )*};
}

fills! {
    cuMemsetD8Async, cuMemsetD8_v2: u8;
    cuMemsetD16Async, cuMemsetD16_v2: u16;
    cuMemsetD32Async, cuMemsetD32_v2: u32;
}
