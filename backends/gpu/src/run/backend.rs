//! A device behind the `Backend` contract.

use xlift_codegen::plan::Plan;
use xlift_codegen::{Backend, Executable, Generator, Passed};
use xlift_hlo::passes::optimize_in_halves;
use xlift_hlo::{Module, Result};
use xlift_transfer::TransferManager;

use super::executable::GpuExecutable;
use super::queue::Queue;
use super::transfer::GpuTransferManager;
use super::{Device, GpuOptions, Room};
use crate::{GpuGenerator, Program, TARGET};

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

// SAFETY: the code is planned from the module, and one queue allocates its memory and that of transfers.
unsafe impl<D: Device> Backend for GpuBackend<D> {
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
