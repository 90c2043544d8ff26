//! An OpenCL 1.2 runtime as a [`Device`]. Its library is loaded at the first call.

mod context;
mod kernel;
mod memory;
mod survey;

use std::convert::Infallible;
use std::sync::atomic::Ordering::Relaxed;

use opencl3::command_queue::CommandQueue;
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::types::CL_NON_BLOCKING;
use xlift_codegen::Stage;
use xlift_gpu::ir::Kernel;
use xlift_gpu::run::{Address, Device, Fence, Gemm, Room, Stream, Work};
use xlift_gpu::{Capabilities, DeviceSummary};
use xlift_hlo::Result;

use self::context::{Context, failed};
use self::kernel::OpenClKernel;
use self::memory::{Memory, Pinned, borrowed};
use crate::c;

/// The devices of every platform in the order of their numbers, which puts GPUs first, or why there is none.
pub fn devices() -> Result<Vec<DeviceSummary>, String> {
    Ok(survey::survey()?.into_iter().map(|found| found.summary).collect())
}

/// An OpenCL device, with queues of its own.
pub struct OpenClDevice {
    context: &'static Context,
    /// One for each [`Stream`].
    queues: [CommandQueue; 3],
}

impl OpenClDevice {
    /// The device of this number, or else the first that is usable.
    pub fn open(number: Option<usize>) -> Result<Self> {
        let context = Context::open(number)?;
        let queue = || CommandQueue::create_default(&context.raw, 0).map_err(failed("making a queue"));
        Ok(Self { context, queues: [queue()?, queue()?, queue()?] })
    }

    fn queue(&self, stream: Stream) -> &CommandQueue {
        &self.queues[stream as usize]
    }
}

/// A marker in a queue.
#[derive(Debug)]
pub struct Marker(Event);

impl Fence for Marker {
    fn has_passed(&self) -> bool {
        // The status counts down, and a failure is below zero.
        !self.0.command_execution_status().is_ok_and(|status| status.0 > CL_COMPLETE)
    }

    fn wait(&self) -> Result<()> {
        self.0.wait().map_err(failed("waiting for the device"))
    }
}

impl Device for OpenClDevice {
    const NAME: &'static str = "opencl";
    const STAGE: Stage = Stage::OpenCl;
    // OpenCL leaves it undefined to change a buffer from one queue while another uses any part of it.
    const SHARES_ALLOCATIONS: bool = false;

    type Memory = Memory;
    type Pinned = Pinned;
    type Fence = Marker;
    type Kernel = OpenClKernel;
    type Product = Infallible;
    type Recording = Infallible;

    fn number(&self) -> usize {
        self.context.number
    }

    fn capabilities(&self) -> Capabilities {
        self.context.capabilities
    }

    fn room(&self, held: usize) -> Result<Room> {
        let others = self.context.allocated.load(Relaxed).saturating_sub(held);
        Ok(Room { total: self.context.room.total.saturating_sub(others), ..self.context.room })
    }

    fn source(kernels: &[&Kernel]) -> String {
        c::program(kernels)
    }

    fn allocate(&self, bytes: usize) -> Result<Option<Memory>> {
        Memory::new(self.context, bytes)
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Option<Pinned>> {
        Pinned::new(self.context, bytes)
    }

    fn address(memory: &Memory) -> Address {
        memory.address()
    }

    fn fence(&self, stream: Stream) -> Result<Marker> {
        // SAFETY: it waits for no event.
        let marker = unsafe { self.queue(stream).enqueue_marker_with_wait_list(&[]) };
        // Until a queue is flushed, nothing has to start, and another queue that follows it may wait for ever.
        marker.and_then(|marker| self.queue(stream).flush().map(|()| Marker(marker))).map_err(failed("queueing work"))
    }

    fn follow(&self, stream: Stream, fence: &Marker) -> Result<()> {
        // SAFETY: the event is live.
        let barrier = unsafe { self.queue(stream).enqueue_barrier_with_wait_list(&[fence.0.get()]) };
        barrier.map(drop).map_err(failed("ordering two queues"))
    }

    unsafe fn upload(&self, stream: Stream, from: &[u8], to: Address) -> Result<()> {
        let queue = self.queue(stream);
        // SAFETY: as the caller promises.
        let queued = unsafe { queue.enqueue_write_buffer(&mut borrowed(&to), CL_NON_BLOCKING, to.offset, from, &[]) };
        queued.map(drop).map_err(failed("copying to the device"))
    }

    unsafe fn download(&self, stream: Stream, from: Address, to: &mut [u8]) -> Result<()> {
        let queue = self.queue(stream);
        // SAFETY: as the caller promises.
        let queued = unsafe { queue.enqueue_read_buffer(&borrowed(&from), CL_NON_BLOCKING, from.offset, to, &[]) };
        queued.map(drop).map_err(failed("copying to the host"))
    }

    fn load(&self, kernels: &[&Kernel]) -> Result<Vec<OpenClKernel>> {
        kernel::load(self.context, kernels)
    }

    fn product(&self, _: &Gemm) -> Option<Infallible> {
        None
    }

    unsafe fn submit(&self, work: &Work<Self>, buffers: &[Address]) -> Result<()> {
        let queue = self.queue(Stream::Compute);
        // SAFETY: as the caller promises.
        let queued = unsafe {
            match work {
                Work::Kernel(kernel, scalars) => kernel.launch(queue, buffers, scalars),
                Work::Product(never) => match *never {},
                Work::Copy(bytes) => {
                    let [from, to] = [buffers[0], buffers[1]];
                    queue.enqueue_copy_buffer(&borrowed(&from), &mut borrowed(&to), from.offset, to.offset, *bytes, &[])
                }
            }
        };
        queued.map(drop).map_err(failed("queueing work"))
    }

    fn record(&self, _: &[(&Work<Self>, Vec<Address>)]) -> Result<Option<Infallible>> {
        Ok(None)
    }

    unsafe fn replay(&self, recording: &mut Infallible) -> Result<()> {
        match *recording {}
    }
}
