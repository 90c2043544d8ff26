//! xlift's backend for OpenCL devices: an OpenCL C printer and a driver binding, under the shared code of `xlift-gpu`.

mod c;
mod driver;

pub use driver::{OpenClDevice, devices};
use xlift_gpu::run::{GpuBackend, GpuOptions};
use xlift_gpu::{Capabilities, GpuGenerator};
use xlift_hlo::Result;

/// What kernels use of a large device with every optional feature of the standard.
const CAPABILITIES: Capabilities = Capabilities {
    subgroup: None,
    f64: true,
    subnormals: true,
    exact_division: true,
    fma: true,
    wide_atomics: true,
    float_atomics: false,
    mma: false,
    narrow_indices: true,
    // These three are what OpenCL asks of every device, or all GPUs give.
    shared_bytes: 32 << 10,
    block_threads: 256,
    buffers: Some(c::buffers_within(1024)),
    resident_threads: 256 << 10,
};

/// The backend of the device that the options name, or else the first that is usable. With none, the error says why.
pub fn open(options: GpuOptions) -> Result<GpuBackend<OpenClDevice>> {
    Ok(GpuBackend::new(OpenClDevice::open(options.device)?, options))
}

/// What writes the backend's code, for a large device with every optional feature. It needs no OpenCL.
pub fn generator(options: GpuOptions) -> GpuGenerator {
    GpuGenerator::new::<OpenClDevice>(CAPABILITIES, options)
}
