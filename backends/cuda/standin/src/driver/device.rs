//! The one device, whose limits are those of compute capability 8.0, and its primary context.

use std::sync::MutexGuard;

use super::{CURRENT_CONTEXT, Driver, Error, Handle, Out, Status, give, write_text};

pub const MAX_THREADS: u32 = 1024;
pub const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
pub const MAX_SHARED: usize = 48 << 10;

/// It lasts as long as the process, so that what was not released can still be counted.
const PRIMARY_CONTEXT: Handle = 0x100;
const COMPUTE_CAPABILITY_MAJOR: u32 = 75;
const COMPUTE_CAPABILITY_MINOR: u32 = 76;

fn on_device(device: i32) -> Result<MutexGuard<'static, Driver>, Error> {
    Driver::initialised().and_then(|driver| if device == 0 { Ok(driver) } else { Err(Error::INVALID_DEVICE) })
}

#[unsafe(no_mangle)]
extern "C" fn cuInit(flags: u32) -> Status {
    if flags != 0 {
        return Err(Error::INVALID_VALUE);
    }
    Driver::lock().initialised = true;
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(out: Out<i32>) -> Status {
    give(out, 12080)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(out: Out<i32>) -> Status {
    Driver::initialised().and_then(|_| give(out, 1))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(out: Out<i32>, ordinal: i32) -> Status {
    on_device(ordinal).and_then(|_| give(out, 0))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetName(buffer: *mut u8, capacity: i32, device: i32) -> Status {
    // SAFETY: the buffer has that capacity.
    on_device(device).map(|_| _ = unsafe { write_text("xlift stand-in", buffer, capacity.max(0) as usize) })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceTotalMem_v2(out: Out<usize>, device: i32) -> Status {
    give(out, on_device(device)?.memory_limit)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(out: Out<u32>, attribute: u32, device: i32) -> Status {
    let mut driver = on_device(device)?;
    let value = match attribute {
        COMPUTE_CAPABILITY_MAJOR => 8,
        COMPUTE_CAPABILITY_MINOR => 0,
        _ => return Err(driver.report(Error::NOT_SUPPORTED, format!("unknown device attribute {attribute}"))),
    };
    give(out, value)
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(out: Out<Handle>, device: i32) -> Status {
    on_device(device).and_then(|_| give(out, PRIMARY_CONTEXT))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(context: Handle) -> Status {
    if ![0, PRIMARY_CONTEXT].contains(&context) {
        return Err(Error::INVALID_CONTEXT);
    }
    CURRENT_CONTEXT.set(context);
    Ok(())
}
