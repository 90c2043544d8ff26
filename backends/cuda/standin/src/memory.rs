//! Device memory and pinned host memory.

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::ptr::NonNull;

/// Fills memory that holds nothing. It reads as NaN in every float type.
pub const POISON: u8 = 0xff;

/// A device address is a slot's number above this many bits of offset. Slots are never reused, and no 32-bit index
/// reaches from one to the next, so every stray address is noticed.
const OFFSET_BITS: u32 = 40;

/// Keeps device addresses above the host's.
const FIRST_SLOT: u64 = 1 << (48 - OFFSET_BITS);

/// Bytes that the program under test may also hold a pointer to.
struct Bytes(NonNull<u8>, Layout);

// SAFETY: the bytes are owned.
unsafe impl Send for Bytes {}

impl Bytes {
    fn poisoned(size: usize) -> Option<Self> {
        let layout = Layout::from_size_align(size, 256).ok().filter(|_| size > 0)?;
        // SAFETY: the layout is not empty, and the write fills exactly what was allocated.
        unsafe {
            let start = NonNull::new(std::alloc::alloc(layout))?;
            start.write_bytes(POISON, size);
            Some(Self(start, layout))
        }
    }

    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: the bytes are owned and initialised.
        unsafe { std::slice::from_raw_parts_mut(self.0.as_ptr(), self.1.size()) }
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        std::hint::black_box(self.as_mut()).fill(POISON);
        // SAFETY: they were allocated with this layout.
        unsafe { std::alloc::dealloc(self.0.as_ptr(), self.1) }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Device,
    Pinned,
}

#[derive(Default)]
pub struct Memory {
    slots: Vec<Option<Bytes>>,
    /// The slot of each pinned allocation, by host address.
    pinned: BTreeMap<u64, usize>,
    pub device_bytes: usize,
    pub device_allocations: usize,
}

pub fn is_device_address(address: u64) -> bool {
    address >> OFFSET_BITS >= FIRST_SLOT
}

impl Memory {
    /// Returns the new allocation's address, unless the host is out of memory.
    pub fn allocate(&mut self, size: usize, kind: Kind) -> Option<u64> {
        let (bytes, slot) = (Bytes::poisoned(size)?, self.slots.len());
        let host_address = bytes.0.as_ptr() as u64;
        self.slots.push(Some(bytes));
        if kind == Kind::Pinned {
            self.pinned.insert(host_address, slot);
            return Some(host_address);
        }
        self.device_bytes += size;
        self.device_allocations += 1;
        // Aligned as the driver promises, and no better.
        Some((FIRST_SLOT + slot as u64) << OFFSET_BITS | 256)
    }

    /// The slot that an address belongs to, and its distance from the start, which wraps if it lies before that.
    fn locate(&self, address: u64) -> Option<(usize, usize)> {
        if is_device_address(address) {
            let offset = (address % (1 << OFFSET_BITS)).wrapping_sub(256);
            return Some((((address >> OFFSET_BITS) - FIRST_SLOT) as usize, offset as usize));
        }
        let (start, &slot) = self.pinned.range(..=address).next_back()?;
        let offset = (address - start) as usize;
        (offset < self.slots[slot].as_ref()?.1.size()).then_some((slot, offset))
    }

    pub fn free(&mut self, address: u64) -> Result<(), String> {
        let slot = self.locate(address).filter(|&(_, offset)| offset == 0).map(|(slot, _)| slot);
        let slot = slot.and_then(|slot| self.slots.get_mut(slot));
        let slot = slot.ok_or_else(|| format!("free of {address:#x}, which starts no allocation"))?;
        let allocation = slot.take().ok_or_else(|| format!("double free of {address:#x}"))?;
        if self.pinned.remove(&address).is_none() {
            self.device_bytes -= allocation.1.size();
            self.device_allocations -= 1;
        }
        Ok(())
    }

    pub fn is_pinned(&self, address: u64) -> bool {
        !is_device_address(address) && self.locate(address).is_some()
    }

    pub fn pinned_allocations(&self) -> usize {
        self.pinned.len()
    }

    #[inline]
    pub fn bytes(&mut self, address: u64, size: usize) -> Result<&mut [u8], String> {
        let located = self.locate(address).and_then(|(slot, offset)| Some((self.slots.get_mut(slot)?, offset)));
        match located {
            None => Err(format!("out-of-bounds access at {address:#x}, which is in no allocation")),
            Some((None, _)) => Err(format!("use after free at {address:#x}")),
            Some((Some(allocation), offset)) => within(allocation.as_mut(), offset, size),
        }
    }
}

#[inline]
pub fn within(bytes: &mut [u8], offset: usize, size: usize) -> Result<&mut [u8], String> {
    let length = bytes.len();
    (bytes.get_mut(offset..offset.wrapping_add(size)))
        .ok_or_else(|| format!("out-of-bounds access of {size} bytes at offset {} of {length}", offset as isize))
}
