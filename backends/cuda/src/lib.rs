//! xlift's backend for NVIDIA's GPUs: a PTX printer and a driver binding, under the shared code of `xlift-gpu`.

mod driver;
mod ptx;

pub use driver::{CudaDevice, devices};
use xlift_gpu::run::{GpuBackend, GpuOptions};
use xlift_gpu::{Capabilities, GpuGenerator};
use xlift_hlo::Result;

/// The backend of the GPU that the options name, or else the first that is usable. With none, the error says why.
pub fn open(options: GpuOptions) -> Result<GpuBackend<CudaDevice>> {
    Ok(GpuBackend::new(CudaDevice::open(options.device)?, options))
}

/// What writes the backend's code. It needs no driver.
pub fn generator(options: GpuOptions) -> GpuGenerator {
    GpuGenerator::new::<CudaDevice>(Capabilities::NVIDIA, options)
}
