//! Building OpenCL C, and launching what is in it.

use std::ptr;
use std::sync::Mutex;

use opencl3::command_queue::CommandQueue;
use opencl3::error_codes::{CL_BUILD_PROGRAM_FAILURE, ClError};
use opencl3::program::Program;
use xlift_gpu::ir::Kernel;
use xlift_gpu::run::{Address, lock};
use xlift_hlo::{Error, Location, Result};

use super::context::{Context, failed};
use super::memory::handle;
use crate::c;

/// How much of a failed build's log an error quotes.
const LOG_LINES: usize = 20;

/// Built code, with the size of its grid.
pub struct OpenClKernel {
    /// It holds the arguments of the next launch, so threads take turns. It keeps its program alive.
    function: Mutex<opencl3::kernel::Kernel>,
    blocks: usize,
    threads: usize,
}

/// Builds kernels as one program, since each build has a large fixed cost.
pub fn load(context: &Context, kernels: &[&Kernel]) -> Result<Vec<OpenClKernel>> {
    if kernels.is_empty() {
        return Ok(Vec::new());
    }
    let (device, source) = (context.raw.default_device(), c::program(kernels));
    let mut program = Program::create_from_source(&context.raw, &source).map_err(failed("reading kernels"))?;
    program.build(&[device], &context.build_options).map_err(|status| match status {
        ClError(CL_BUILD_PROGRAM_FAILURE) => {
            let log = program.get_build_log(device).unwrap_or_default();
            let start = Vec::from_iter(log.lines().take(LOG_LINES)).join("\n");
            Error::Internal(format!("the OpenCL compiler refused the program's kernels:\n{start}"))
        }
        status => failed("building kernels")(status),
    })?;
    let loaded = |kernel: &&Kernel| {
        let Kernel { ref name, blocks, threads, .. } = **kernel;
        let function = opencl3::kernel::Kernel::create(&program, &kernel.symbol());
        let function = function.map_err(failed("finding a kernel"))?;
        // A kernel that needs many registers may have smaller groups than the device does, and would fail each launch.
        let most = function.get_work_group_size(device).map_err(failed("asking about a kernel"))?;
        if threads > most {
            let what = format!("kernel `{name}` with groups of {threads} threads (the OpenCL driver gives it {most})");
            return Err(Error::Unsupported { what, location: Location::default() });
        }
        Ok(OpenClKernel { function: Mutex::new(function), blocks, threads })
    };
    kernels.iter().map(loaded).collect()
}

impl OpenClKernel {
    /// # Safety
    /// The arguments are what the kernel was written for.
    pub(super) unsafe fn launch(
        &self,
        queue: &CommandQueue,
        buffers: &[Address],
        scalars: &[u32],
    ) -> opencl3::Result<opencl3::event::Event> {
        let function = lock(&self.function);
        // SAFETY: as the caller promises. The driver copies each argument, and all of them for the launch.
        unsafe {
            for (position, buffer) in (0..).step_by(2).zip(buffers) {
                function.set_arg(position, &handle(buffer))?;
                function.set_arg(position + 1, &(buffer.offset as u64))?;
            }
            (2 * buffers.len() as u32..).zip(scalars).try_for_each(|(position, it)| function.set_arg(position, it))?;
            let all = self.blocks * self.threads;
            queue.enqueue_nd_range_kernel(function.get(), 1, ptr::null(), &all, &self.threads, &[])
        }
    }
}
