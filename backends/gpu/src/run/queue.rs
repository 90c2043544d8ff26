//! An open device, with the memory and the ordering that runs and transfers share.
//!
//! All runs queue on one stream. So a block can be given to the next run as soon as the last one has been queued, and
//! no run waits for another on the host. Only the other two streams, and the host, wait for a block's fence.
//! The compute stream waits for every copy to or from an array in pinned memory, so the same holds for those.

use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};

use xlift_hlo::{Error, MemorySpace, Result};
use xlift_transfer::{DeviceMemory, Event, Progress};

use super::pool::{Block, Pool};
use super::{Address, Device, Fence, Room, Stream, lock};

pub struct Queue<D: Device> {
    /// Fields are dropped in order, and all of these before the device.
    state: Mutex<State<D>>,
    memory: Pool<D::Memory, D::Fence>,
    host: Pool<D::Pinned, D::Fence>,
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
        let (host, staging) = (Pool::new(usize::MAX), Pool::new(usize::MAX));
        Arc::new(Self { state, memory: Pool::new(memory_limit), host, staging, device })
    }

    /// The device memory that this client could have now, and how much of it is in use.
    pub fn room(&self) -> Result<(Room, usize)> {
        let [used, idle] = self.memory.held();
        Ok((self.device.room(used + idle)?, used))
    }

    /// What `allocate` makes with memory from the driver itself. If there is too little, idle blocks are freed.
    pub fn beside_pool<T>(&self, allocate: impl Fn() -> Result<T>) -> Result<T> {
        match allocate() {
            Err(Error::OutOfMemory { .. }) => self.memory.trim().and_then(|()| allocate()),
            outcome => outcome,
        }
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
        space: MemorySpace,
        bytes: usize,
        spare: usize,
        purpose: impl FnOnce() -> String,
    ) -> Result<Allocation<D>> {
        let held = match space {
            MemorySpace::Device => {
                let block = self.memory.take(bytes, spare, |capacity| self.device.allocate(capacity))?;
                block.map(|block| (D::address(&block.memory), Held::Device(block)))
            }
            MemorySpace::Host => {
                let block = self.host.take(bytes, spare, |capacity| self.device.allocate_pinned(capacity))?;
                block.map(|mut block| {
                    let base = block.memory.as_mut().as_mut_ptr().expose_provenance() as u64;
                    (Address { base, offset: 0 }, Held::Host(block))
                })
            }
        };
        let (address, held) = held.ok_or_else(|| Error::OutOfMemory { bytes, purpose: purpose() })?;
        Ok(Allocation { held: ManuallyDrop::new(held), address, queue: self.clone() })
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

enum Held<D: Device> {
    Device(Block<D::Memory, D::Fence>),
    Host(Block<D::Pinned, D::Fence>),
}

/// Device memory or pinned host memory, which goes back to its pool when dropped.
pub struct Allocation<D: Device> {
    held: ManuallyDrop<Held<D>>,
    address: Address,
    pub queue: Arc<Queue<D>>,
}

impl<D: Device> Allocation<D> {
    pub fn address(&self) -> Address {
        self.address
    }

    /// Ends with the work that the memory's last owner queued.
    pub fn busy(&self) -> Option<&D::Fence> {
        let (Held::Device(Block { busy, .. }) | Held::Host(Block { busy, .. })) = &*self.held;
        busy.as_deref()
    }
}

impl<D: Device> DeviceMemory for Allocation<D> {
    fn backend(&self) -> &'static str {
        D::NAME
    }
}

impl<D: Device> Drop for Allocation<D> {
    fn drop(&mut self) {
        let busy = lock(&self.queue.state).latest.clone();
        // SAFETY: the field is not used again.
        match unsafe { ManuallyDrop::take(&mut self.held) } {
            Held::Device(block) => self.queue.memory.put(block.busy_until(busy)),
            Held::Host(block) => self.queue.host.put(block.busy_until(busy)),
        }
    }
}
