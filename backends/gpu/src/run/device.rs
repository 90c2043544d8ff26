//! What a driver binding provides. Everything else about running a program is written once, on top of it.

use std::fmt::Debug;
use std::ops::Add;
use std::sync::Arc;

use xlift_codegen::Stage;
use xlift_hlo::Result;

use super::Gemm;
use crate::Capabilities;
use crate::ir::Kernel;

/// A place in device memory. The runtime also has them for pinned memory, with a pointer as the base.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Address {
    /// What the device knows an allocation by: a pointer or a handle.
    pub base: u64,
    /// Bytes from the allocation's start.
    pub offset: usize,
}

impl Add<usize> for Address {
    type Output = Self;

    fn add(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

/// One of a device's queues. Each does its work in order, and at the same time as the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Runs, and the copies that they wait for.
    Compute,
    /// Large copies to the device, and those within runs.
    Upload,
    /// Copies of finished arrays to the host, and those within runs.
    Download,
}

/// How much device memory a client can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Room {
    /// The bytes in all.
    pub total: usize,
    /// The bytes in one allocation.
    pub largest: usize,
}

impl Room {
    /// No bound on either.
    pub const UNLIMITED: Self = Self { total: usize::MAX, largest: usize::MAX };
}

/// A point in a stream.
pub trait Fence: Debug + Send + Sync + 'static {
    /// Whether the work before it has ended, well or badly.
    fn has_passed(&self) -> bool;

    /// Blocks until the work before it has ended.
    fn wait(&self) -> Result<()>;
}

/// Something that the compute stream does, given the addresses of its buffers.
pub enum Work<D: Device> {
    /// Launches a kernel, with these scalars.
    Kernel(Arc<D::Kernel>, Vec<u32>),
    /// Multiplies `[a, b, c]` of a [`Gemm`] with the vendor's library.
    Product(D::Product),
    /// Copies this many bytes, at least one, from the first buffer to the second.
    Copy(usize),
}

/// An open device, which any number of threads may call at once. Its objects are released when they are dropped, which
/// happens only when no queued work needs them.
pub trait Device: Send + Sync + Sized + 'static {
    /// The name of the backend.
    const NAME: &'static str;
    /// The stage that [`source`](Self::source) prints.
    const STAGE: Stage;
    /// Whether a stream may write one part of an allocation while another stream uses the rest.
    const SHARES_ALLOCATIONS: bool;

    /// An allocation on the device.
    type Memory: Send + Sync;
    /// Initialised host memory that the device can copy without the host's help.
    type Pinned: AsMut<[u8]> + Send + Sync;
    /// A point in a stream.
    type Fence: Fence;
    /// Loaded code, with the size of its grid.
    type Kernel: Send + Sync;
    /// A product that the vendor's library has planned.
    type Product: Send + Sync;
    /// Recorded work, with its addresses.
    type Recording: Send;

    /// Which of the backend's devices it is. Only clients of one device can use each other's buffers.
    fn number(&self) -> usize;

    /// What kernels may use.
    fn capabilities(&self) -> Capabilities;

    /// The text that kernels are compiled from.
    fn source(kernels: &[&Kernel]) -> String;

    /// What a client could have now, counting the `held` bytes that it has allocated already.
    fn room(&self, held: usize) -> Result<Room>;

    /// Memory that is aligned to 256 bytes, or `None` if there is not that much.
    fn allocate(&self, bytes: usize) -> Result<Option<Self::Memory>>;

    /// Pinned memory, or `None` if there is not that much.
    fn allocate_pinned(&self, bytes: usize) -> Result<Option<Self::Pinned>>;

    /// The start of an allocation.
    fn address(memory: &Self::Memory) -> Address;

    /// A fence after all that a stream has been given.
    fn fence(&self, stream: Stream) -> Result<Self::Fence>;

    /// Makes the work that a stream is given from now on wait for a fence.
    fn follow(&self, stream: Stream, fence: &Self::Fence) -> Result<()>;

    /// Queues a copy to the device.
    ///
    /// # Safety
    /// The bytes are pinned, and `to` has room for them. Until the copy has ended the bytes are kept, and nothing else
    /// writes them or uses `to`.
    unsafe fn upload(&self, stream: Stream, from: &[u8], to: Address) -> Result<()>;

    /// Queues a copy to the host.
    ///
    /// # Safety
    /// The bytes are pinned, and `from` has that many. Until the copy has ended the bytes are kept, and nothing else
    /// uses them or writes `from`.
    unsafe fn download(&self, stream: Stream, from: Address, to: &mut [u8]) -> Result<()>;

    /// Compiles kernels.
    fn load(&self, kernels: &[&Kernel]) -> Result<Vec<Self::Kernel>>;

    /// Plans a product, if there is a vendor's library that takes it.
    fn product(&self, gemm: &Gemm) -> Option<Self::Product>;

    /// Queues work on the compute stream.
    ///
    /// # Safety
    /// The buffers are those that the work was compiled for, and no other stream uses what it writes.
    unsafe fn submit(&self, work: &Work<Self>, buffers: &[Address]) -> Result<()>;

    /// Records a sequence of work without doing it, if the device can.
    fn record(&self, sequence: &[(&Work<Self>, Vec<Address>)]) -> Result<Option<Self::Recording>>;

    /// Queues recorded work on the compute stream.
    ///
    /// # Safety
    /// As for [`submit`](Self::submit), with the addresses that were recorded.
    unsafe fn replay(&self, recording: &mut Self::Recording) -> Result<()>;
}
