//! Work that needs nothing from the host between its parts, and so can be recorded and replayed.
//!
//! A recording holds addresses. The pool hands a repeated run the same few sets of them, so a sequence keeps one
//! recording for each set that it has lately seen twice. Addresses that never recur cost no more than plain launches.

use std::mem;
use std::sync::{Arc, Mutex};

use smallvec::SmallVec;
use xlift_hlo::Result;

use super::queue::Queue;
use super::{Address, Device, Work, lock};

/// A shorter sequence is as quick to queue as its recording.
const SHORTEST_RECORDED: usize = 3;
/// How many sets of addresses a sequence remembers.
const REMEMBERED: usize = 16;

/// A byte of the memory that a run has in one of its slots: a buffer of the plan, or after those the workspace.
#[derive(Clone, Copy)]
pub struct Place {
    pub slot: usize,
    pub offset: usize,
}

pub struct Command<D: Device> {
    pub work: Arc<Work<D>>,
    pub buffers: Vec<Place>,
}

impl<D: Device> Command<D> {
    fn addresses<T: FromIterator<Address>>(&self, slots: &[Address]) -> T {
        self.buffers.iter().map(|place| slots[place.slot] + place.offset).collect()
    }
}

struct Seen<D: Device> {
    addresses: Vec<Address>,
    /// Whether the device has been asked for a recording, which it may not have made.
    is_asked: bool,
    recording: Option<D::Recording>,
}

pub struct Sequence<D: Device> {
    /// The latest last. Recordings are dropped before the kernels in them.
    seen: Mutex<Vec<Seen<D>>>,
    commands: Vec<Command<D>>,
    /// The slots that the commands use.
    slots: Vec<usize>,
}

impl<D: Device> Sequence<D> {
    pub fn new(commands: Vec<Command<D>>) -> Self {
        let mut slots: Vec<_> = commands.iter().flat_map(|command| &command.buffers).map(|place| place.slot).collect();
        slots.sort_unstable();
        slots.dedup();
        Self { seen: Mutex::default(), commands, slots }
    }

    /// Queues the commands.
    ///
    /// # Safety
    /// `slots` holds the memory of a run of the program that this is part of.
    pub unsafe fn submit(&self, queue: &Queue<D>, slots: &[Address]) -> Result<()> {
        // SAFETY: as the caller promises.
        if self.commands.len() >= SHORTEST_RECORDED && unsafe { self.replay(queue, slots) }? {
            return Ok(());
        }
        self.commands.iter().try_for_each(|command| {
            // SAFETY: as the caller promises.
            unsafe { queue.device.submit(&command.work, &command.addresses::<SmallVec<[_; 8]>>(slots)) }
        })
    }

    /// Queues a recording, if these addresses have been seen before.
    ///
    /// # Safety
    /// As for [`submit`](Self::submit).
    unsafe fn replay(&self, queue: &Queue<D>, slots: &[Address]) -> Result<bool> {
        let addresses = || self.slots.iter().map(|&slot| slots[slot]);
        let mut seen = lock(&self.seen);
        let Some(found) = seen.iter().rposition(|seen| addresses().eq(seen.addresses.iter().copied())) else {
            if seen.len() == REMEMBERED
                && let Some(forgotten) = seen.remove(0).recording
            {
                queue.retire(forgotten);
            }
            seen.push(Seen { addresses: addresses().collect(), is_asked: false, recording: None });
            return Ok(false);
        };
        if !mem::replace(&mut seen[found].is_asked, true) {
            let commands = self.commands.iter().map(|command| (&*command.work, command.addresses(slots)));
            seen[found].recording = queue.device.record(&Vec::from_iter(commands))?;
        }
        seen[found..].rotate_left(1);
        let Some(Seen { recording: Some(recording), .. }) = seen.last_mut() else { return Ok(false) };
        // SAFETY: it was recorded with the addresses that the caller vouches for.
        unsafe { queue.device.replay(recording) }.map(|()| true)
    }
}
