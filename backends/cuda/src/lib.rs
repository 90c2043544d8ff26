//! xlift's backend for NVIDIA's GPUs: a PTX printer and a driver binding, under the shared code of `xlift-gpu`.

mod driver;
pub mod ptx;

pub use driver::CudaDevice;
use xlift_codegen::Stage;
use xlift_gpu::Capabilities;
use xlift_gpu::run::{self, GpuBackend, GpuOptions};
use xlift_hlo::{Module, Result};

/// The backend of the first GPU that the driver shows. With no driver or no such GPU, the error says so.
pub fn open(options: GpuOptions) -> Result<GpuBackend<CudaDevice>> {
    Ok(GpuBackend::new(CudaDevice::open()?, options))
}

/// The text of a verified module at one stage of compiling. It needs no driver.
pub fn dump(module: &Module, stage: Stage, options: GpuOptions) -> Result<String> {
    run::dump::<CudaDevice>(module, stage, &Capabilities::NVIDIA, options)
}
