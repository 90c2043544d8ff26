//! Finding the driver and its GPUs.

use std::ffi::CStr;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use xlift_gpu::{Capabilities, DeviceSummary};
use xlift_hlo::{Error, Result};

use super::call::{call, describe, status};

/// The first driver that reads our version of PTX.
const OLDEST_DRIVER: i32 = 12010;
const OLDEST_ARCHITECTURE: i32 = 8;

/// The GPUs that the driver shows, in its order, or why there is none.
pub fn devices() -> Result<Vec<DeviceSummary>, String> {
    let (mut version, mut count, text) = (0, 0, |error: Error| error.to_string());
    // SAFETY: loading the driver has no other effect, and each call writes only the local that it is given.
    unsafe {
        if !sys::is_culib_present() {
            return Err("NVIDIA's driver (libcuda) is not installed, or not on the library path".to_owned());
        }
        match status!(driver::cuInit(0)).map_err(text)? {
            CUresult::CUDA_SUCCESS => call!(cuDeviceGetCount(&mut count)).map_err(text)?,
            CUresult::CUDA_ERROR_NO_DEVICE => {}
            other => return Err(format!("NVIDIA's driver failed to start: {}", describe(other))),
        }
        if count == 0 {
            return Err("NVIDIA's driver finds no GPU".to_owned());
        }
        call!(cuDriverGetVersion(&mut version)).map_err(text)?;
    }
    if version < OLDEST_DRIVER {
        return Err(format!("the driver is for CUDA {}.{}, and 12.1 is needed", version / 1000, version % 1000 / 10));
    }
    (0..count).map(examine).collect::<Result<_>>().map_err(text)
}

fn examine(number: i32) -> Result<DeviceSummary> {
    let (mut device, mut name, mut bytes, mut major, mut minor) = (0, [0u8; 256], 0, 0, 0);
    // SAFETY: each call writes only the local that it is given.
    unsafe {
        call!(cuDeviceGet(&mut device, number))?;
        call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, device))?;
        call!(cuDeviceTotalMem_v2(&mut bytes, device))?;
        call!(cuDeviceGetAttribute(&mut major, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device))?;
        call!(cuDeviceGetAttribute(&mut minor, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device))?;
    }
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy();
    let fault = (major < OLDEST_ARCHITECTURE).then(|| "sm_80 is needed".to_owned());
    Ok(DeviceSummary::new(&format!("{name} (sm_{major}{minor})"), bytes, &Capabilities::NVIDIA, fault))
}
