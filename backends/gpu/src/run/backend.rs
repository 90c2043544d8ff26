//! A device behind the `Backend` contract.

use std::env;

use xlift_codegen::plan::Plan;
use xlift_codegen::{Backend, Executable, Generator};
use xlift_hlo::passes::optimize;
use xlift_hlo::{Error, Module, Result};
use xlift_transfer::TransferManager;

use super::Device;
use super::executable::GpuExecutable;
use super::queue::Queue;
use super::transfer::GpuTransferManager;
use crate::{Capabilities, GpuGenerator, TARGET};

/// How a GPU backend compiles and runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuOptions {
    /// The number of the device, as `xlift devices` lists it. By default, the first that is usable.
    pub device: Option<usize>,
    /// Whether scatters apply their updates in index order, so that every run gives the same bits.
    pub deterministic: bool,
    /// Whether plain matrix products go to the vendor's library, when it loads.
    pub vendor_products: bool,
    /// The most device memory that arrays and temporaries may take.
    pub memory_limit: Option<usize>,
    /// What kernels may use, if that is to be less than the device has.
    pub capabilities: Option<Capabilities>,
}

impl Default for GpuOptions {
    fn default() -> Self {
        Self { device: None, deterministic: false, vendor_products: true, memory_limit: None, capabilities: None }
    }
}

impl GpuOptions {
    /// The defaults, unless `XLIFT_DETERMINISTIC` or `XLIFT_VENDOR_PRODUCTS` says otherwise.
    pub fn from_env() -> Result<Self> {
        let switch = |name, default| match env::var_os(name).unwrap_or_default().to_string_lossy().as_ref() {
            "" => Ok(default),
            "0" => Ok(false),
            "1" => Ok(true),
            other => Err(Error::InvalidArgument(format!("{name} is {other:?}, but must be 0 or 1"))),
        };
        let number = |text: String| {
            text.parse().map_err(|_| Error::InvalidArgument(format!("XLIFT_DEVICE is {text:?}, but must be a number")))
        };
        let device = env::var_os("XLIFT_DEVICE").filter(|text| !text.is_empty());
        let defaults = Self::default();
        Ok(Self {
            device: device.map(|text| number(text.to_string_lossy().into_owned())).transpose()?,
            deterministic: switch("XLIFT_DETERMINISTIC", defaults.deterministic)?,
            vendor_products: switch("XLIFT_VENDOR_PRODUCTS", defaults.vendor_products)?,
            ..defaults
        })
    }
}

/// Compiles programs to kernels, and queues them on a device.
pub struct GpuBackend<D: Device> {
    memory: GpuTransferManager<D>,
    generator: GpuGenerator,
    options: GpuOptions,
}

impl<D: Device> GpuBackend<D> {
    /// The backend of a device that is open.
    pub fn new(device: D, options: GpuOptions) -> Self {
        let generator = GpuGenerator::new::<D>(device.capabilities(), options);
        let queue = Queue::new(device, options.memory_limit.unwrap_or(usize::MAX));
        Self { memory: GpuTransferManager { queue }, generator, options }
    }
}

impl<D: Device> Backend for GpuBackend<D> {
    fn name(&self) -> &'static str {
        D::NAME
    }

    fn transfer_manager(&self) -> &dyn TransferManager {
        &self.memory
    }

    fn compile(&self, module: &Module) -> Result<Box<dyn Executable>> {
        self.load(module, self.generator.plan(&optimize(module, &TARGET)?)?)
    }

    fn generator(&self) -> Option<&dyn Generator> {
        Some(&self.generator)
    }

    fn load(&self, module: &Module, plan: Plan) -> Result<Box<dyn Executable>> {
        let program = self.generator.program(plan)?;
        Ok(Box::new(GpuExecutable::new(&self.memory.queue, module, &program, self.options.vendor_products)?))
    }
}
