//! Finding the devices of every platform, and what each can do.

use std::sync::Mutex;

use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, CL_FP_DENORM, CL_FP_FMA, Device,
};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};
use xlift_gpu::run::lock;
use xlift_gpu::{Capabilities, DeviceSummary};

use crate::{CAPABILITIES, c};

/// OpenCL tells only the number of compute units, each of which runs from about 100 to 2,500 threads.
const UNIT_THREADS: usize = 1024;
/// The query of `cl_intel_required_subgroup_size`, which `opencl3` does not export.
const CL_DEVICE_SUB_GROUP_SIZES_INTEL: u32 = 0x4108;

/// A device, with what kernels may use on it.
pub struct Found {
    pub device: Device,
    pub capabilities: Capabilities,
    pub build_options: String,
    pub summary: DeviceSummary,
}

/// Every device, GPUs first, or why there is none.
pub fn survey() -> Result<Vec<Found>, String> {
    // A platform starts at its first call, and PoCL shows no device to a second thread in the meantime.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = lock(&TURN);
    let platforms = match get_platforms() {
        Ok(platforms) if !platforms.is_empty() => platforms,
        Ok(_) | Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => return Err("no OpenCL platform is installed".to_owned()),
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => {
            return Err("the OpenCL library (libOpenCL) is not installed, or not on the library path".to_owned());
        }
        Err(error) => return Err(format!("the OpenCL library failed to start: {error}")),
    };
    // A platform whose driver is broken does not hide the others.
    let devices = platforms.iter().flat_map(|platform| {
        let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        ids.into_iter().map(move |id| examine(platform, Device::new(id)))
    });
    let mut devices = Vec::from_iter(devices);
    devices.sort_by_key(|found| !found.device.dev_type().is_ok_and(|kind| kind & CL_DEVICE_TYPE_GPU != 0));
    if devices.is_empty() { Err("no OpenCL platform has a device".to_owned()) } else { Ok(devices) }
}

fn examine(platform: &Platform, device: Device) -> Found {
    let names = [device.name(), platform.name()].map(|name| name.unwrap_or_else(|_| "unnamed".to_owned()));
    let name = format!("{} ({})", names[0].trim(), names[1].trim());
    let (capabilities, fault) = match capabilities(&device).and_then(|it| Ok((it, fault(&device, &it)?))) {
        Ok((capabilities, fault)) => (capabilities, fault.map(str::to_owned)),
        Err(error) => (CAPABILITIES, Some(format!("asking about it failed with {error}"))),
    };
    let bytes = device.global_mem_size().unwrap_or(0) as usize;
    let build_options = build_options(&platform.version().unwrap_or_default(), &capabilities);
    Found { device, capabilities, build_options, summary: DeviceSummary::new(&name, bytes, &capabilities, fault) }
}

fn build_options(platform_version: &str, capabilities: &Capabilities) -> String {
    let options = [
        (true, "-cl-std=CL1.2 -w"),
        (capabilities.exact_division, "-cl-fp32-correctly-rounded-divide-sqrt"),
        // Version 7 repeats a plain load after a barrier in place of keeping the value, even if the memory has changed.
        // Version 3 loses `bool`s across a barrier when it vectorises the work-items, which this keeps it from doing.
        (platform_version.contains("PoCL"), "-DACCESS=volatile"),
    ];
    Vec::from_iter(options.into_iter().filter_map(|(applies, option)| applies.then_some(option))).join(" ")
}

fn capabilities(device: &Device) -> opencl3::Result<Capabilities> {
    let (extensions, single) = (device.extensions()?, device.single_fp_config()?);
    let has = |extension| extensions.split_whitespace().any(|it| it == extension);
    let threads = device.max_work_item_sizes()?.into_iter().take(1).fold(device.max_work_group_size()?, usize::min);
    let shuffles = has("cl_intel_subgroups")
        && has("cl_intel_required_subgroup_size")
        && subgroup_sizes(device)?.contains(&c::SUBGROUP);
    Ok(Capabilities {
        subgroup: shuffles.then_some(c::SUBGROUP),
        f64: has("cl_khr_fp64"),
        subnormals: single & CL_FP_DENORM != 0,
        exact_division: single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        fma: single & CL_FP_FMA != 0,
        wide_atomics: has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics"),
        shared_bytes: CAPABILITIES.shared_bytes.min(device.local_mem_size()? as usize),
        block_threads: CAPABILITIES.block_threads.min(1 << threads.max(1).ilog2()),
        buffers: CAPABILITIES.buffers.min(Some(c::buffers_within(device.max_parameter_size()?))),
        resident_threads: device.max_compute_units()?.max(2) as usize * UNIT_THREADS,
        ..CAPABILITIES
    })
}

fn subgroup_sizes(device: &Device) -> opencl3::Result<Vec<usize>> {
    Ok(device
        .get_data(CL_DEVICE_SUB_GROUP_SIZES_INTEL)?
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(usize::from_ne_bytes)
        .collect())
}

/// Why kernels cannot run on a device.
fn fault(device: &Device, capabilities: &Capabilities) -> opencl3::Result<Option<&'static str>> {
    let version = device.opencl_c_version()?;
    let faults = [
        (!device.available()?, "its driver says that it is not available"),
        (!device.compiler_available()?, "it has no compiler"),
        (["OpenCL C 1.0", "OpenCL C 1.1"].iter().any(|old| version.starts_with(old)), "it lacks OpenCL C 1.2"),
        (device.profile()? != "FULL_PROFILE", "it has only OpenCL's embedded profile"),
        (!device.endian_little()?, "it is big-endian"),
    ];
    Ok(faults.into_iter().find_map(|(holds, fault)| holds.then_some(fault)).or(capabilities.fault()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn build_options_follow_the_platform_and_the_device() {
        let rough = Capabilities { exact_division: false, ..CAPABILITIES };
        assert_eq!(build_options("OpenCL 3.0 PoCL 7.1  Linux", &rough), "-cl-std=CL1.2 -w -DACCESS=volatile");
        assert_eq!(
            build_options("OpenCL 3.0 NEO", &CAPABILITIES),
            "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
        );
    }
}
