//! The one device, whose limits are those of compute capability 8.0, and its primary context.

use super::{CURRENT_CONTEXT, Error, Handle, Locked, Out, Status, give, write_text};

pub const MAX_THREADS: u32 = 1024;
pub const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
pub const DEFAULT_MAX_SHARED: usize = 48 << 10;
pub const MAX_SHARED: usize = 163 << 10;

const PRIMARY_CONTEXT: Handle = 0x100;

fn on_device(device: i32) -> Result<Locked, Error> {
    Locked::initialised().and_then(|driver| if device == 0 { Ok(driver) } else { Err(Error::INVALID_DEVICE) })
}

#[unsafe(no_mangle)]
extern "C" fn cuInit(flags: u32) -> Status {
    if flags != 0 {
        return Err(Error::INVALID_VALUE);
    }
    Locked::new().initialised = true;
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(out: Out<i32>) -> Status {
    give(out, 12080)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(out: Out<i32>) -> Status {
    Locked::initialised().and_then(|_| give(out, 1))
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
        1 => MAX_THREADS,
        2..=4 => MAX_BLOCK[attribute as usize - 2],
        5..=7 => MAX_GRID[attribute as usize - 5],
        8 => DEFAULT_MAX_SHARED as u32,
        9 | 12 | 82 => 64 << 10, // constant memory; registers of a block and of a multiprocessor
        10 | 106 => 32,          // warp size; blocks of a multiprocessor
        16 => 4,                 // multiprocessors
        38 => 40 << 20,          // second-level cache
        39 => 2048,              // threads of a multiprocessor
        19 | 41 | 115 => 1,      // mapped host memory; unified addresses; stream-ordered allocation
        75 => 8,                 // major compute capability
        76 => 0,                 // minor compute capability
        81 => 164 << 10,         // shared memory of a multiprocessor
        97 => MAX_SHARED as u32,
        _ => return Err(driver.report(Error::NOT_SUPPORTED, format!("unknown device attribute {attribute}"))),
    };
    give(out, value)
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(out: Out<Handle>, device: i32) -> Status {
    on_device(device).and_then(|_| give(out, PRIMARY_CONTEXT))
}

/// The context lasts as long as the process, so that what was not released can still be counted.
#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRelease_v2(device: i32) -> Status {
    on_device(device).map(drop)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetCurrent(out: Out<Handle>) -> Status {
    give(out, CURRENT_CONTEXT.get())
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(context: Handle) -> Status {
    if ![0, PRIMARY_CONTEXT].contains(&context) {
        return Err(Error::INVALID_CONTEXT);
    }
    CURRENT_CONTEXT.set(context);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> Status {
    Locked::in_context()?.finish_all()
}
