//! NVIDIA's driver as a [`Device`].

mod blas;
mod call;
mod context;
mod event;
mod kernel;
mod memory;
mod survey;

use std::ptr;
use std::sync::{Arc, Mutex, OnceLock};

use cudarc::driver::sys::{CUgraphExec, CUstream, CUstream_flags, CUstreamCaptureMode};
use rayon::prelude::*;
use xlift_codegen::Stage;
use xlift_gpu::ir::Kernel;
use xlift_gpu::run::{Address, Device, Gemm, Room, Stream, Work, lock};
use xlift_gpu::{Capabilities, DeviceSummary};
use xlift_hlo::Result;

use self::blas::{Blas, Product};
use self::call::{call, had_memory, status};
use self::context::{Context, Owned};
use self::event::{CudaFence, Events};
use self::kernel::CudaKernel;
use self::memory::{Memory, Pinned, pointer};
pub use self::survey::devices;
use crate::ptx;

/// A GPU of NVIDIA's, with streams of its own.
pub struct CudaDevice {
    number: usize,
    context: Context,
    /// One for each [`Stream`].
    streams: [Owned<CUstream>; 3],
    /// Held while work is queued on the compute stream. One piece of work may be several launches, with a table or a
    /// workspace that the launches of another thread must not overwrite between them.
    turn: Mutex<()>,
    /// The stream that graphs are captured on.
    recorder: Mutex<Owned<CUstream>>,
    events: Events,
    /// Loaded for the first product, as that is slow.
    blas: OnceLock<Option<Arc<Blas>>>,
}

impl CudaDevice {
    /// The GPU of this number, or else the first that is usable.
    pub fn open(number: Option<usize>) -> Result<Self> {
        let number =
            DeviceSummary::choose(Self::NAME, &devices().map_err(|reason| call::unavailable(&reason))?, number)?;
        let (context, flags) = (Context::open(number)?, CUstream_flags::CU_STREAM_NON_BLOCKING as u32);
        // SAFETY: the stream is new, and is destroyed once.
        let stream = || unsafe {
            Owned::create(context, |it| call!(cuStreamCreate(it, flags)), |it| call!(cuStreamDestroy_v2(it)))
        };
        Ok(Self {
            number,
            context,
            streams: [stream()?, stream()?, stream()?],
            turn: Mutex::new(()),
            recorder: Mutex::new(stream()?),
            events: Events::default(),
            blas: OnceLock::new(),
        })
    }

    /// A stream, with the context entered.
    fn stream(&self, stream: Stream) -> Result<CUstream> {
        self.context.enter().map(|()| self.streams[stream as usize].raw)
    }
}

/// # Safety
/// As for [`Device::submit`]. The context is entered, and no other thread queues work on the stream during the call.
unsafe fn launch(stream: CUstream, work: &Work<CudaDevice>, buffers: &[Address]) -> Result<()> {
    // SAFETY: as the caller promises.
    unsafe {
        match work {
            Work::Kernel(kernel, scalars) => kernel.launch(stream, buffers, scalars),
            Work::Product(product) => product.launch(stream, buffers),
            Work::Copy(bytes) => {
                call!(cuMemcpyDtoDAsync_v2(pointer(&buffers[1]), pointer(&buffers[0]), *bytes, stream))
            }
        }
    }
}

impl Device for CudaDevice {
    const NAME: &'static str = "cuda";
    const STAGE: Stage = Stage::Ptx;
    const SHARES_ALLOCATIONS: bool = true;

    type Memory = Memory;
    type Pinned = Pinned;
    type Fence = CudaFence;
    type Kernel = CudaKernel;
    type Product = Product;
    type Recording = Owned<CUgraphExec>;

    fn number(&self) -> usize {
        self.number
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::NVIDIA
    }

    fn source(kernels: &[&Kernel]) -> String {
        ptx::module(kernels)
    }

    fn room(&self, held: usize) -> Result<Room> {
        Ok(Room { total: memory::free_bytes(self.context)?.saturating_add(held), largest: usize::MAX })
    }

    fn allocate(&self, bytes: usize) -> Result<Option<Memory>> {
        memory::allocate(self.context, bytes)
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Option<Pinned>> {
        Pinned::new(self.context, bytes)
    }

    fn address(memory: &Memory) -> Address {
        Address { base: memory.raw, offset: 0 }
    }

    fn fence(&self, stream: Stream) -> Result<CudaFence> {
        // SAFETY: the stream is of this context.
        unsafe { self.events.record(self.context, self.streams[stream as usize].raw) }
    }

    fn follow(&self, stream: Stream, fence: &CudaFence) -> Result<()> {
        let stream = self.stream(stream)?;
        // SAFETY: the event is live, and has been recorded.
        fence.pending()?.map_or(Ok(()), |event| unsafe { call!(cuStreamWaitEvent(stream, event, 0)) })
    }

    unsafe fn upload(&self, stream: Stream, from: &[u8], to: Address) -> Result<()> {
        let stream = self.stream(stream)?;
        // SAFETY: as the caller promises.
        unsafe { call!(cuMemcpyHtoDAsync_v2(pointer(&to), from.as_ptr().cast(), from.len(), stream)) }
    }

    unsafe fn download(&self, stream: Stream, from: Address, to: &mut [u8]) -> Result<()> {
        let stream = self.stream(stream)?;
        // SAFETY: as the caller promises.
        unsafe { call!(cuMemcpyDtoHAsync_v2(to.as_mut_ptr().cast(), pointer(&from), to.len(), stream)) }
    }

    fn load(&self, kernels: &[&Kernel]) -> Result<Vec<CudaKernel>> {
        // The driver compiles a module on one thread.
        let modules = kernels.par_chunks(kernels.len().div_ceil(rayon::current_num_threads()).max(1));
        let modules = modules.map(|kernels| kernel::load(self.context, kernels)).collect::<Result<Vec<_>>>()?;
        Ok(modules.into_iter().flatten().collect())
    }

    fn product(&self, gemm: &Gemm) -> Option<Product> {
        self.blas.get_or_init(|| Blas::open(self.context)).as_ref()?.plan(gemm)
    }

    unsafe fn submit(&self, work: &Work<Self>, buffers: &[Address]) -> Result<()> {
        let _turn = lock(&self.turn);
        // SAFETY: as the caller promises, and it is this thread's turn.
        unsafe { launch(self.stream(Stream::Compute)?, work, buffers) }
    }

    fn record(&self, sequence: &[(&Work<Self>, Vec<Address>)]) -> Result<Option<Self::Recording>> {
        let (context, recorder, mut instance) = (self.context, lock(&self.recorder), ptr::null_mut());
        context.enter()?;
        // SAFETY: a stream that is capturing runs nothing, and this thread has it to itself.
        unsafe {
            // Any stricter mode would forbid other threads to allocate in the meantime.
            call!(cuStreamBeginCapture_v2(recorder.raw, CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED))?;
            let captured = sequence.iter().try_for_each(|(work, buffers)| launch(recorder.raw, work, buffers));
            let end = |it: &mut _| call!(cuStreamEndCapture(recorder.raw, it));
            let graph = Owned::create(context, end, |it| call!(cuGraphDestroy(it)));
            // Another user of the context spoils a capture by waiting for the whole device. Plain launches still work,
            // and will report a real fault.
            let Ok(graph) = captured.and(graph) else { return Ok(None) };
            let status = status!(driver::cuGraphInstantiateWithFlags(&mut instance, graph.raw, 0))?;
            let is_made = had_memory("cuGraphInstantiate", status)?;
            Ok(is_made.then(|| Owned::new(context, instance, |it| call!(cuGraphExecDestroy(it)))))
        }
    }

    unsafe fn replay(&self, recording: &mut Self::Recording) -> Result<()> {
        let (_turn, stream) = (lock(&self.turn), self.stream(Stream::Compute)?);
        // SAFETY: as the caller promises.
        unsafe { call!(cuGraphLaunch(recording.raw, stream)) }
    }
}
