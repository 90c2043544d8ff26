//! Aligned host memory, recycled so that repeated runs neither map nor fault in pages.

mod guard;

use std::alloc::{self, Layout};
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

use xlift_hlo::{Error, Result};

use self::guard::Guarded;
pub use self::guard::{Guard, Partition};

/// Up to this size the allocator's own per-thread cache is faster than a shared pool.
const LARGEST_UNPOOLED: usize = 896;
/// The most memory that the process keeps for reuse.
const POOL_LIMIT: usize = 1 << 30;
/// A block is at most one part in this many larger than was asked for.
const CLASSES_PER_DOUBLING: usize = 8;
/// Fills the blocks of debug builds, so that an element that is never written does not look like a zero.
const POISON: u8 = 0xa5;

static POOL: Mutex<Pool> = Mutex::new(Pool::new(POOL_LIMIT));

fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Host memory with arbitrary contents, which goes back to a process-wide pool when dropped.
#[derive(Debug)]
pub struct HostBlock(Memory);

#[derive(Debug)]
enum Memory {
    Plain(ManuallyDrop<Allocation>),
    Guarded(Box<Guarded>),
}

impl HostBlock {
    /// The alignment of a block whose size is a multiple of this, and without a [`Guard`], of every block.
    pub const ALIGNMENT: usize = 64;

    /// A block of `bytes`. An error names its `purpose`.
    pub fn new(bytes: usize, purpose: impl FnOnce() -> String) -> Result<Self> {
        let (memory, is_filled) = match Guard::checked()? {
            Some(guard) => (Guarded::new(guard, bytes).map(|it| Memory::Guarded(Box::new(it))), true),
            None => (Allocation::reused(bytes).map(|it| Memory::Plain(ManuallyDrop::new(it))), cfg!(debug_assertions)),
        };
        let block = Self(memory.ok_or_else(|| Error::OutOfMemory { bytes, purpose: purpose() })?);
        if is_filled || block.capacity() <= LARGEST_UNPOOLED {
            // SAFETY: the block has this many bytes from its start, and nothing else refers to them.
            unsafe { block.as_ptr().write_bytes(POISON, block.capacity()) };
        }
        Ok(block)
    }

    /// The first byte. All of the block is initialised, and may be written by whoever has it to themselves.
    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        match &self.0 {
            Memory::Plain(allocation) => allocation.start(),
            Memory::Guarded(guarded) => guarded.start,
        }
    }

    /// The first `count` bytes.
    ///
    /// # Panics
    /// If the block is smaller.
    pub fn first_bytes(&mut self, count: usize) -> &mut [u8] {
        // SAFETY: the block is initialised, and is borrowed whole.
        &mut (unsafe { std::slice::from_raw_parts_mut(self.as_ptr(), self.capacity()) })[..count]
    }

    fn capacity(&self) -> usize {
        match &self.0 {
            Memory::Plain(allocation) => allocation.capacity,
            Memory::Guarded(guarded) => guarded.bytes,
        }
    }
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        let Memory::Plain(allocation) = &mut self.0 else { return };
        // SAFETY: the field is not used again.
        let allocation = unsafe { ManuallyDrop::take(allocation) };
        if allocation.capacity > LARGEST_UNPOOLED {
            pool().put(allocation);
        }
    }
}

/// The smallest size class that holds `bytes`.
fn capacity_for(bytes: usize) -> Option<usize> {
    let bytes = bytes.max(1);
    bytes.checked_next_multiple_of(((1 << bytes.ilog2()) / CLASSES_PER_DOUBLING).max(HostBlock::ALIGNMENT))
}

/// The number of the size class of a pooled capacity.
fn class_of(capacity: usize) -> usize {
    let shift = capacity.ilog2() - CLASSES_PER_DOUBLING.ilog2();
    shift as usize * CLASSES_PER_DOUBLING + (capacity >> shift)
}

/// Memory from the global allocator. It is aligned by hand, since asking for alignment leaves `malloc`'s fast paths.
#[derive(Debug)]
struct Allocation {
    base: NonNull<u8>,
    capacity: usize,
}

// SAFETY: an allocation owns its bytes, and only hands out raw pointers to them.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    fn layout(capacity: usize) -> Option<Layout> {
        Layout::array::<u8>(capacity.checked_add(HostBlock::ALIGNMENT - 1)?).ok()
    }

    /// At least `bytes`, from the pool if it has them.
    fn reused(bytes: usize) -> Option<Self> {
        let capacity = capacity_for(bytes)?;
        if capacity <= LARGEST_UNPOOLED {
            return Self::new(capacity);
        }
        let recycled = pool().take(capacity);
        recycled.or_else(|| Self::new(capacity)).or_else(|| {
            pool().shrink_to(0);
            Self::new(capacity)
        })
    }

    /// A pooled size starts as zeros, which fresh pages are for free. A smaller one is left for the caller to fill.
    fn new(capacity: usize) -> Option<Self> {
        let allocate = if capacity <= LARGEST_UNPOOLED { alloc::alloc } else { alloc::alloc_zeroed };
        // SAFETY: the layout is not empty.
        let base = NonNull::new(unsafe { allocate(Self::layout(capacity)?) })?;
        let allocation = Self { base, capacity };
        #[cfg(target_os = "linux")]
        allocation.prefer_huge_pages();
        Some(allocation)
    }

    #[inline]
    fn start(&self) -> *mut u8 {
        self.base.as_ptr().map_addr(|address| address.next_multiple_of(HostBlock::ALIGNMENT))
    }

    #[cfg(target_os = "linux")]
    fn prefer_huge_pages(&self) {
        const HUGE_PAGE: usize = 2 << 20;
        let first = self.start().map_addr(|address| address.next_multiple_of(HUGE_PAGE));
        let length = (self.start().addr() + self.capacity).saturating_sub(first.addr()) / HUGE_PAGE * HUGE_PAGE;
        if length > 0 {
            // SAFETY: the range is within the allocation, and the advice changes no contents. A refusal is harmless.
            unsafe { libc::madvise(first.cast(), length, libc::MADV_HUGEPAGE) };
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let layout = Self::layout(self.capacity).expect("it was allocated with this layout");
        // SAFETY: `base` came from the global allocator with this layout.
        unsafe { alloc::dealloc(self.base.as_ptr(), layout) };
    }
}

/// Free allocations. The newest of a class, which is the warmest, is reused first; the oldest of all is evicted first.
struct Pool {
    /// By size class, each with the time at which it was freed, oldest first.
    classes: Vec<VecDeque<(u64, Allocation)>>,
    clock: u64,
    bytes: usize,
    limit: usize,
}

impl Pool {
    const fn new(limit: usize) -> Self {
        Self { classes: Vec::new(), clock: 0, bytes: 0, limit }
    }

    fn take(&mut self, capacity: usize) -> Option<Allocation> {
        let (_, allocation) = self.classes.get_mut(class_of(capacity))?.pop_back()?;
        self.bytes -= capacity;
        Some(allocation)
    }

    fn put(&mut self, allocation: Allocation) {
        let Some(room) = self.limit.checked_sub(allocation.capacity) else { return };
        self.shrink_to(room);
        let class = class_of(allocation.capacity);
        if self.classes.len() <= class {
            self.classes.resize_with(class + 1, VecDeque::new);
        }
        self.clock += 1;
        self.bytes += allocation.capacity;
        self.classes[class].push_back((self.clock, allocation));
    }

    fn shrink_to(&mut self, bytes: usize) {
        while self.bytes > bytes {
            let oldest = self.classes.iter_mut().filter(|class| !class.is_empty()).min_by_key(|class| class[0].0);
            let (_, evicted) = oldest.and_then(VecDeque::pop_front).expect("the pool holds what it counts");
            self.bytes -= evicted.capacity;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_classes_are_tight_and_distinct() {
        let mut last = (0, 0);
        for bytes in (LARGEST_UNPOOLED + 1..1 << 20).step_by(31) {
            let capacity = capacity_for(bytes).unwrap();
            assert!((bytes..=bytes + bytes / CLASSES_PER_DOUBLING).contains(&capacity), "{bytes}");
            assert!(capacity.is_multiple_of(HostBlock::ALIGNMENT));
            assert_eq!(capacity > last.0, class_of(capacity) > last.1, "{bytes}");
            last = (capacity, class_of(capacity));
        }
    }

    #[test]
    fn blocks_are_aligned() {
        for bytes in [0, 1, 64, 65, 896, 897, 5000, 5 << 20] {
            let block = HostBlock::new(bytes, String::new).unwrap();
            assert!(block.as_ptr().addr().is_multiple_of(HostBlock::ALIGNMENT));
        }
    }

    #[test]
    fn an_impossible_size_is_an_error() {
        for size in [1 << 60, usize::MAX] {
            let error = HostBlock::new(size, || "a test".into()).unwrap_err();
            assert!(matches!(error, Error::OutOfMemory { bytes, purpose } if bytes == size && purpose == "a test"));
        }
    }

    #[test]
    fn the_pool_reuses_the_newest_and_evicts_the_oldest() {
        let mut pool = Pool::new(4096);
        let [_, older, newer, _] = [2048, 1024, 1024, 8192].map(|capacity| {
            let allocation = Allocation::new(capacity).unwrap();
            let base = allocation.base;
            pool.put(allocation);
            base
        });
        assert_eq!(pool.bytes, 4096);
        pool.put(Allocation::new(1536).unwrap());
        let taken = [8192, 2048, 1024, 1024, 1024].map(|capacity| pool.take(capacity).map(|block| block.base));
        assert_eq!(taken, [None, None, Some(newer), Some(older), None]);
        assert_eq!(pool.bytes, 1536);
    }
}
