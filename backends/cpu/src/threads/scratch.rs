//! Memory that each thread keeps between tasks. It never shrinks, so a task cannot be refused what was reserved for it.

use std::cell::Cell;
use std::ptr;

use xlift_hlo::Result;
use xlift_transfer::{Guard, HostBlock};

/// The alignment of a task's scratch memory, in bytes.
pub const SCRATCH_ALIGNMENT: usize = HostBlock::ALIGNMENT;

/// The bytes of scratch that a task needs, and then those that the tasks which it forks need.
pub type Nested = [usize; 2];

/// A size, and a block of at least that size.
type Memory = Option<(usize, HostBlock)>;

thread_local! {
    /// One for each depth of [`Nested`].
    static KEPT: [Cell<Memory>; 2] = const { [Cell::new(None), Cell::new(None)] };
    /// How many unfinished tasks on this thread have scratch.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Makes sure that this thread has the scratch for such tasks.
pub fn reserve([outer, inner]: Nested) -> Result<()> {
    let _outer = Scratch::take(outer)?;
    Scratch::take(inner).map(drop)
}

/// This thread's memory for one task. A task that forks gets other memory for the inner tasks.
pub(super) struct Scratch {
    memory: Memory,
    depth: usize,
}

impl Scratch {
    pub fn take(bytes: usize) -> Result<Option<Self>> {
        if bytes == 0 {
            return Ok(None);
        }
        let depth = DEPTH.replace(DEPTH.get() + 1);
        let mut scratch = Self { memory: exchange(depth, None), depth };
        if scratch.memory.as_ref().is_none_or(|&(size, _)| size < bytes) {
            // If this fails, the smaller block goes back: a run further up the stack may have reserved it.
            let bytes = bytes.checked_next_multiple_of(SCRATCH_ALIGNMENT).unwrap_or(bytes);
            scratch.memory = Some((bytes, HostBlock::new(bytes, || "a thread's scratch space".to_owned())?));
        }
        Ok(Some(scratch))
    }

    /// The first byte, or an aligned address if there is none.
    pub fn start(scratch: Option<&Self>) -> *mut u8 {
        let memory = scratch.and_then(|scratch| scratch.memory.as_ref());
        memory.map_or(ptr::without_provenance_mut(SCRATCH_ALIGNMENT), |(_, block)| block.as_ptr())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        DEPTH.set(self.depth);
        exchange(self.depth, self.memory.take());
    }
}

/// Replaces what this thread keeps for a depth. It keeps nothing while it runs its destructors, nor with guard pages,
/// which need a new block of the exact size for each task.
fn exchange(depth: usize, memory: Memory) -> Memory {
    let memory = memory.filter(|_| Guard::chosen().is_none());
    KEPT.try_with(|kept| kept.get(depth)?.replace(memory)).ok().flatten()
}
