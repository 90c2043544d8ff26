//! An open device, with the memory and the ordering that runs and transfers share.
//!
//! All runs queue on one stream. So a block can be given to the next run as soon as the last one has been queued, and
//! no run waits for another on the host. Only the other two streams, and the host, wait for a block's fence.

use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};

use xlift_hlo::{Error, Result};
use xlift_transfer::{DeviceMemory, Event, Progress};

use super::pool::{Block, Pool};
use super::{Address, Device, Fence, Stream, lock};

pub struct Queue<D: Device> {
    /// Fields are dropped in order, and all of these before the device.
    state: Mutex<State<D>>,
    memory: Pool<D::Memory, D::Fence>,
    pub(super) staging: Pool<D::Pinned, D::Fence>,
    pub device: D,
}

struct State<D: Device> {
    /// The last fence of the compute stream.
    latest: Option<Arc<D::Fence>>,
    retired: VecDeque<Retired<D::Fence>>,
}

/// Code that nobody will queue again, with a fence after its last use.
type Retired<F> = (Arc<F>, Box<dyn Send>);

impl<D: Device> Queue<D> {
    pub fn new(device: D, memory_limit: usize) -> Arc<Self> {
        let state = Mutex::new(State { latest: None, retired: VecDeque::new() });
        Arc::new(Self { state, memory: Pool::new(memory_limit), staging: Pool::new(usize::MAX), device })
    }

    /// A fence after all that the compute stream has been given. Whoever queues work on an allocation calls this
    /// before letting go of it.
    pub fn fence(&self) -> Result<Arc<D::Fence>> {
        let mut state = lock(&self.state);
        let fence = Arc::new(self.device.fence(Stream::Compute)?);
        state.latest = Some(fence.clone());
        let ended = state.retired.iter().take_while(|(fence, _)| fence.has_passed()).count();
        let unused: Vec<_> = state.retired.drain(..ended).collect();
        drop(state);
        drop(unused);
        Ok(fence)
    }

    /// An event that ends with all that the compute stream has been given.
    pub fn event(&self) -> Result<Event> {
        self.fence().map(|fence| Event::watching(Passing(fence)))
    }

    /// Drops something once the work that has been queued no longer needs it.
    pub fn retire(&self, code: impl Send + 'static) {
        if let Ok(fence) = self.fence() {
            lock(&self.state).retired.push_back((fence, Box::new(code)));
        }
    }

    /// Memory that the compute stream may use at once. To find some that another stream need not wait for, up to
    /// `spare` free blocks are passed over.
    pub fn allocate(
        self: &Arc<Self>,
        bytes: usize,
        spare: usize,
        purpose: impl FnOnce() -> String,
    ) -> Result<Allocation<D>> {
        let block = self.memory.take(bytes, spare, |capacity| self.device.allocate(capacity))?;
        let block = block.ok_or_else(|| Error::OutOfMemory { bytes, purpose: purpose() })?;
        Ok(Allocation { block: ManuallyDrop::new(block), queue: self.clone() })
    }
}

impl<D: Device> Drop for Queue<D> {
    fn drop(&mut self) {
        // The compute stream follows every upload, and downloads are waited for. A device that has failed runs nothing.
        let _ = self.fence().and_then(|fence| fence.wait());
    }
}

#[derive(Debug)]
pub struct Passing<F>(pub Arc<F>);

impl<F: Fence> Progress for Passing<F> {
    fn has_ended(&self) -> bool {
        self.0.has_passed()
    }

    fn wait(&self) -> Result<()> {
        self.0.wait()
    }
}

/// Device memory, which goes back to its pool when dropped.
pub struct Allocation<D: Device> {
    block: ManuallyDrop<Block<D::Memory, D::Fence>>,
    pub queue: Arc<Queue<D>>,
}

impl<D: Device> Allocation<D> {
    pub fn address(&self) -> Address {
        D::address(&self.block.memory)
    }

    /// Ends with the work that the memory's last owner queued.
    pub fn busy(&self) -> Option<&D::Fence> {
        self.block.busy.as_deref()
    }
}

impl<D: Device> DeviceMemory for Allocation<D> {
    fn backend(&self) -> &'static str {
        D::NAME
    }
}

impl<D: Device> Drop for Allocation<D> {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let mut block = unsafe { ManuallyDrop::take(&mut self.block) };
        block.busy = lock(&self.queue.state).latest.clone();
        self.queue.memory.put(block);
    }
}
