//! The contract that every backend fulfils.

use xlift_hlo::{Error, Module, Result};
use xlift_transfer::{DeviceBuffer, Event, TransferManager};

use crate::plan::Plan;
use crate::{Generator, RunContext};

/// A compiler for one kind of device, with that device's memory.
///
/// # Safety
/// Safe callers check arguments against a module and a backend's name, and then [run](Executable::run) its code. So:
/// - What [`compile`](Self::compile) and [`load`](Self::load) return is code for the module that they were given.
/// - Its buffers, from the transfer manager and from runs, have the shapes that were asked for and memory of that size.
///   The memory of a [copy](TransferManager::copy) is shared with no other buffer.
/// - The transfer manager and the generator, with its plans, are those that the code is written for.
///
/// A backend that only passes each call on to another meets all this.
pub unsafe trait Backend: Send + Sync {
    /// The name that users choose it by, and that its buffers carry.
    fn name(&self) -> &'static str;

    /// How data reaches the device and returns.
    fn transfer_manager(&self) -> &dyn TransferManager;

    /// Turns a verified module into runnable code. No compiling is left for the first run.
    fn compile(&self, module: &Module) -> Result<Box<dyn Executable>>;

    /// What plans modules and writes their code, unless the backend runs them as they are.
    fn generator(&self) -> Option<&dyn Generator> {
        None
    }

    /// Ends a compile, from the [generator](Self::generator)'s plan of a module. The plan may have gained probes.
    fn load(&self, _module: &Module, _plan: Plan) -> Result<Box<dyn Executable>> {
        Err(Error::InvalidArgument(format!("the {} backend has no kernels", self.name())))
    }
}

/// A compiled module, which any number of threads may run at once.
pub trait Executable: Send + Sync {
    /// Starts a run, after the events that define the arguments.
    ///
    /// An error means that the run did not start and has written no argument, as when its memory cannot be allocated.
    /// A run that fails or is cancelled once started reports that in [`Launch::done`].
    ///
    /// The run may overwrite the argument of each of the module's [aliases](Module::aliases), and returns that memory,
    /// through [`DeviceBuffer::reinterpret`], as the alias's result. It writes no other argument.
    ///
    /// # Safety
    /// The module was verified, and any plan was made from it by the backend's generator.
    /// The arguments belong to this backend and have the shapes of [`Module::parameters`]. The memory of an aliased
    /// argument is shared with no other buffer, and once the run has started it is used only through the result.
    unsafe fn run(&self, arguments: &[&DeviceBuffer], context: &RunContext) -> Result<Launch>;

    /// The bytes that a run needs besides its arguments and results, as far as they are planned.
    fn temporary_bytes(&self) -> usize;

    /// The bytes of pinned host memory that a run needs besides.
    fn host_temporary_bytes(&self) -> usize {
        0
    }

    /// The number of kernels and library calls in the program, each counted once however often it runs.
    fn kernel_count(&self) -> usize;
}

/// A run that has started.
#[derive(Debug)]
pub struct Launch {
    /// One buffer for each of [`Module::results`], defined by `done`.
    pub results: Vec<DeviceBuffer>,
    /// Ends with the run.
    pub done: Event,
}

impl Launch {
    /// A run whose results are defined by `done`. One that has already ended passes `outcome.into()`.
    #[inline]
    pub fn new(mut results: Vec<DeviceBuffer>, done: Event) -> Self {
        results.iter_mut().for_each(|result| result.defined = done.clone());
        Self { results, done }
    }
}
