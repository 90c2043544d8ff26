//! A device behind the `Backend` contract.

use std::env;

use xlift_codegen::plan::Plan;
use xlift_codegen::{Backend, Executable, Stage};
use xlift_hlo::passes::optimize;
use xlift_hlo::{Error, Module, Result};
use xlift_transfer::TransferManager;

use super::Device;
use super::executable::GpuExecutable;
use super::queue::Queue;
use super::transfer::GpuTransferManager;
use crate::{Capabilities, Program, TARGET};

/// How a GPU backend compiles and runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuOptions {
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
        Self { deterministic: false, vendor_products: true, memory_limit: None, capabilities: None }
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
        let defaults = Self::default();
        Ok(Self {
            deterministic: switch("XLIFT_DETERMINISTIC", defaults.deterministic)?,
            vendor_products: switch("XLIFT_VENDOR_PRODUCTS", defaults.vendor_products)?,
            ..defaults
        })
    }
}

/// Compiles programs to kernels, and queues them on a device.
pub struct GpuBackend<D: Device> {
    memory: GpuTransferManager<D>,
    options: GpuOptions,
}

impl<D: Device> GpuBackend<D> {
    /// The backend of a device that is open.
    pub fn new(device: D, options: GpuOptions) -> Self {
        let queue = Queue::new(device, options.memory_limit.unwrap_or(usize::MAX));
        Self { memory: GpuTransferManager { queue }, options }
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
        let queue = &self.memory.queue;
        let program = program(module, &queue.device.capabilities(), self.options)?;
        Ok(Box::new(GpuExecutable::new(queue, module, &program, self.options.vendor_products)?))
    }

    fn dump(&self, module: &Module, stage: Stage) -> Result<String> {
        dump::<D>(module, stage, &self.memory.queue.device.capabilities(), self.options)
    }
}

fn plan(module: &Module) -> Result<Plan> {
    Plan::new(&optimize(module, &TARGET)?)
}

fn program(module: &Module, device: &Capabilities, options: GpuOptions) -> Result<Program> {
    Program::new(plan(module)?, options.capabilities.as_ref().unwrap_or(device), options.deterministic)
}

/// The text of a verified module at one stage, which needs no device. Every product has a kernel of ours in it.
pub fn dump<D: Device>(
    module: &Module,
    stage: Stage,
    capabilities: &Capabilities,
    options: GpuOptions,
) -> Result<String> {
    let program = || program(module, capabilities, options);
    match stage {
        Stage::Optimized => Ok(optimize(module, &TARGET)?.to_string()),
        Stage::Buffers => Ok(plan(module)?.to_string()),
        Stage::Kernel => Ok(program()?.to_string()),
        _ if stage == D::STAGE => Ok(D::source(&Vec::from_iter(&program()?.kernels))),
        _ => Err(stage.missing_from(D::NAME)),
    }
}
