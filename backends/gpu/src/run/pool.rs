//! Device and pinned memory, kept for reuse: allocating either is slow, and freeing it stalls the device.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use xlift_hlo::Result;

use super::{Fence, lock};

/// Every capacity is a multiple of this, so a kernel may update the whole word that an array ends in.
const GRANULE: usize = 256;
/// A block is at most one part in this many larger than was asked for.
const CLASSES_PER_DOUBLING: usize = 8;
/// Nor is it larger by more than this, so that an arena can have nearly all of a device.
const LARGEST_GRANULE: usize = 2 << 20;
/// The pool may hold this many idle bytes, or as many as were ever in use at once.
const IDLE_BYTES: usize = 1 << 30;

fn granule(bytes: usize) -> usize {
    ((1 << bytes.max(1).ilog2()) / CLASSES_PER_DOUBLING).clamp(GRANULE, LARGEST_GRANULE)
}

/// What a request takes of a pool's limit.
pub fn block_bytes(bytes: usize) -> usize {
    bytes.max(1).checked_next_multiple_of(granule(bytes)).unwrap_or(usize::MAX)
}

/// The largest request that takes no more than this, or zero.
pub fn largest_block_within(bytes: usize) -> usize {
    bytes - bytes % granule(bytes)
}

/// Memory from a [`Pool`].
pub struct Block<M, F> {
    pub memory: M,
    /// Ends with the work that the block's last owner queued on it.
    pub busy: Option<Arc<F>>,
    capacity: usize,
    serial: u64,
}

impl<M, F> Block<M, F> {
    pub fn busy_until(self, busy: Option<Arc<F>>) -> Self {
        Self { busy, ..self }
    }
}

/// Free blocks by size class. The oldest of a class is taken first, whatever order they were freed in, so a program
/// that is run again and again sees the same few addresses, and can replay what it recorded.
pub struct Pool<M, F> {
    limit: usize,
    state: Mutex<State<M, F>>,
}

struct State<M, F> {
    free: BTreeMap<(usize, u64), Block<M, F>>,
    serial: u64,
    idle: usize,
    used: usize,
    peak: usize,
}

impl<M, F: Fence> Pool<M, F> {
    /// A pool that never holds more than `limit` bytes.
    pub fn new(limit: usize) -> Self {
        // No allocation is larger, so a size that has saturated is never passed on.
        let limit = limit.min(isize::MAX as usize);
        Self { limit, state: Mutex::new(State { free: BTreeMap::new(), serial: 0, idle: 0, used: 0, peak: 0 }) }
    }

    /// A block of at least `bytes`, or `None` if there is no memory. Up to `spare` free blocks are passed over if they
    /// are still busy.
    pub fn take(
        &self,
        bytes: usize,
        spare: usize,
        allocate: impl Fn(usize) -> Result<Option<M>>,
    ) -> Result<Option<Block<M, F>>> {
        let (capacity, mut state) = (block_bytes(bytes), lock(&self.state));
        let block = match state.reuse(capacity, spare) {
            Some(block) => block,
            None => {
                let fresh = |state: &State<M, F>| match capacity <= self.limit - state.used - state.idle {
                    true => allocate(capacity),
                    false => Ok(None),
                };
                let mut memory = if state.idle <= state.peak.max(IDLE_BYTES) { fresh(&state)? } else { None };
                if memory.is_none() && state.idle > 0 {
                    state.trim()?;
                    memory = fresh(&state)?;
                }
                let Some(memory) = memory else { return Ok(None) };
                state.serial += 1;
                Block { memory, busy: None, capacity, serial: state.serial }
            }
        };
        state.used += capacity;
        state.peak = state.peak.max(state.used);
        Ok(Some(block))
    }

    /// The bytes that are in use, and those that are kept idle.
    pub fn held(&self) -> [usize; 2] {
        let state = lock(&self.state);
        [state.used, state.idle]
    }

    /// Frees the idle blocks, once their work has ended.
    pub fn trim(&self) -> Result<()> {
        lock(&self.state).trim()
    }

    /// Takes a block back.
    pub fn put(&self, block: Block<M, F>) {
        let mut state = lock(&self.state);
        state.used -= block.capacity;
        state.idle += block.capacity;
        state.free.insert((block.capacity, block.serial), block);
    }
}

impl<M, F: Fence> State<M, F> {
    fn reuse(&mut self, capacity: usize, spare: usize) -> Option<Block<M, F>> {
        let mut class = self.free.range((capacity, 0)..=(capacity, u64::MAX)).enumerate();
        let is_idle = |block: &Block<M, F>| block.busy.as_ref().is_none_or(|fence| fence.has_passed());
        let (_, (&key, _)) = class.find(|(passed_over, (_, block))| *passed_over == spare || is_idle(block))?;
        self.idle -= capacity;
        self.free.remove(&key)
    }

    fn trim(&mut self) -> Result<()> {
        self.free.values().flat_map(|block| &block.busy).try_for_each(|fence| fence.wait())?;
        self.free.clear();
        self.idle = 0;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[derive(Debug, Default)]
    struct Flag(AtomicBool);

    impl Fence for Flag {
        fn has_passed(&self) -> bool {
            self.0.load(Ordering::Relaxed)
        }

        fn wait(&self) -> Result<()> {
            self.0.store(true, Ordering::Relaxed);
            Ok(())
        }
    }

    fn take(pool: &Pool<(), Flag>, bytes: usize, spare: usize) -> Option<Block<(), Flag>> {
        pool.take(bytes, spare, |_| Ok(Some(()))).unwrap()
    }

    #[test]
    fn blocks_are_reused_in_one_order_however_they_were_freed() {
        let pool = Pool::new(usize::MAX);
        let [a, b, c] = [1000, 1024, 900].map(|bytes| take(&pool, bytes, 0).unwrap());
        [b, c, a].into_iter().for_each(|block| pool.put(block));
        assert_eq!([(); 4].map(|()| take(&pool, 1000, 0).unwrap().serial), [1, 2, 3, 4]);
    }

    #[test]
    fn the_largest_block_within_a_limit_is_granted_and_no_larger_one() {
        for limit in [256, 1000, 4096, 100_000, (40 << 30) - 1] {
            let (pool, bytes) = (Pool::new(limit), largest_block_within(limit));
            assert!(take(&pool, bytes + 1, 0).is_none() && take(&pool, bytes, 0).is_some());
            assert!(limit - bytes < LARGEST_GRANULE);
        }
    }

    #[test]
    fn only_so_many_busy_blocks_are_passed_over() {
        let pool = Pool::new(usize::MAX);
        let serials = [(); 4].map(|()| {
            let block = take(&pool, 64, 2).unwrap();
            let serial = block.serial;
            pool.put(Block { busy: Some(Arc::default()), ..block });
            serial
        });
        assert_eq!(serials, [1, 2, 3, 3]);
    }

    #[test]
    fn idle_blocks_make_room_once_their_work_has_ended() {
        let (pool, fence) = (Pool::new(4096), Arc::new(Flag::default()));
        let block = take(&pool, 3000, 0).unwrap();
        assert!(take(&pool, 2048, 0).is_none() && take(&pool, usize::MAX, 0).is_none());
        pool.put(Block { busy: Some(fence.clone()), ..block });
        assert!(take(&pool, 4096, 0).is_some() && fence.has_passed());
    }
}
