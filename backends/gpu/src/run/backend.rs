//! A device behind the `Backend` contract.

use std::env;

use xlift_codegen::plan::Plan;
use xlift_codegen::{Backend, Executable, Generator, Passed};
use xlift_hlo::passes::optimize_in_halves;
use xlift_hlo::{Error, Module, Result};
use xlift_transfer::TransferManager;

use super::executable::GpuExecutable;
use super::queue::Queue;
use super::transfer::GpuTransferManager;
use super::{Device, Room};
use crate::{Capabilities, GpuGenerator, Program, TARGET};

/// How a GPU backend compiles and runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuOptions {
    /// The number of the device, as `xlift devices` lists it. By default, the first that is usable.
    pub device: Option<usize>,
    /// Whether scatters apply their updates in index order, so that every run gives the same bits.
    pub deterministic: bool,
    /// Whether plain matrix products go to the vendor's library, when it loads.
    pub vendor_products: bool,
    /// The most device memory that arrays and temporaries may take, if that is to be less than the device has free.
    pub memory_limit: Option<usize>,
    /// Whether a program that needs more swaps arrays to the host, and is refused if that is not enough. Otherwise it
    /// is compiled as it is, and its runs fail.
    pub swap: bool,
    /// What kernels may use, if that is to be less than the device has.
    pub capabilities: Option<Capabilities>,
}

impl Default for GpuOptions {
    fn default() -> Self {
        Self {
            device: None,
            deterministic: false,
            vendor_products: true,
            memory_limit: None,
            swap: true,
            capabilities: None,
        }
    }
}

impl GpuOptions {
    /// The defaults, unless `XLIFT_DETERMINISTIC`, `XLIFT_VENDOR_PRODUCTS`, `XLIFT_MEMORY_LIMIT` or `XLIFT_SWAP`
    /// says otherwise.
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
        let (defaults, limit) = (Self::default(), env::var_os("XLIFT_MEMORY_LIMIT").filter(|text| !text.is_empty()));
        let bytes = |text: &str| {
            Self::parse_bytes(text)
                .map_err(|fault| Error::InvalidArgument(format!("XLIFT_MEMORY_LIMIT is wrong: {fault}")))
        };
        Ok(Self {
            device: device.map(|text| number(text.to_string_lossy().into_owned())).transpose()?,
            deterministic: switch("XLIFT_DETERMINISTIC", defaults.deterministic)?,
            vendor_products: switch("XLIFT_VENDOR_PRODUCTS", defaults.vendor_products)?,
            memory_limit: limit.map(|text| bytes(&text.to_string_lossy())).transpose()?,
            swap: switch("XLIFT_SWAP", defaults.swap)?,
            ..defaults
        })
    }

    /// A number of bytes, such as `65536`, `512MiB` or `1.5GB`.
    pub fn parse_bytes(text: &str) -> Result<usize> {
        let bytes = parse_size::parse_size(text).ok().and_then(|bytes| bytes.try_into().ok());
        bytes.ok_or_else(|| Error::InvalidArgument(format!("{text:?} is not a size, such as 65536, 512MiB or 1.5GB")))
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
        // A device that cannot say fails again at the first compile, which asks anew.
        let room = device.room(0).unwrap_or(Room::UNLIMITED);
        let generator = GpuGenerator::new::<D>(device.capabilities(), options).within(room);
        let queue = Queue::new(device, options.memory_limit.unwrap_or(usize::MAX));
        Self { memory: GpuTransferManager { queue }, generator, options }
    }

    fn executable(&self, module: &Module, program: &Program) -> Result<Box<dyn Executable>> {
        Ok(Box::new(GpuExecutable::new(&self.memory.queue, module, program, self.options.vendor_products)?))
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
        let [unfused, fused] = &optimize_in_halves(&self.generator.prepare(module)?, &TARGET)?;
        let (room, used) = self.memory.queue.room()?;
        self.executable(module, &self.generator.within(room).fit(&Passed { read: module, unfused, fused }, used)?)
    }

    fn generator(&self) -> Option<&dyn Generator> {
        Some(&self.generator)
    }

    fn load(&self, module: &Module, plan: Plan) -> Result<Box<dyn Executable>> {
        self.executable(module, &self.generator.program(plan)?)
    }
}
