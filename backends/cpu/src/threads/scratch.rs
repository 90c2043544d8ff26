//! Memory that each thread keeps between tasks.

use std::cell::Cell;

use xlift_hlo::{Error, Result};
use xlift_transfer::{Guard, HostBlock};

/// The alignment of a task's scratch memory, in bytes.
pub const SCRATCH_ALIGNMENT: usize = align_of::<Line>();

#[repr(C, align(64))]
struct Line([u8; 64]);

thread_local! {
    static SPARE: Cell<Vec<Line>> = const { Cell::new(Vec::new()) };
}

/// This thread's scratch memory. It leaves the thread's slot while in use, so a task that forks gets other memory for
/// the inner tasks. With guard pages it is a new block instead.
pub(super) struct Scratch(Vec<Line>, Option<HostBlock>);

impl Scratch {
    pub fn take(bytes: usize) -> Result<Self> {
        if bytes == 0 {
            return Ok(Self(Vec::new(), None));
        }
        let (lines, purpose) = (bytes.div_ceil(size_of::<Line>()), || "a thread's scratch space".into());
        if Guard::chosen().is_some() {
            return Ok(Self(Vec::new(), Some(HostBlock::new(lines.saturating_mul(size_of::<Line>()), purpose)?)));
        }
        // The slot is gone while the thread runs its destructors.
        let mut memory = SPARE.try_with(Cell::take).unwrap_or_default();
        if memory.capacity() < lines {
            // Growing the old block would copy it.
            memory = Vec::new();
            memory.try_reserve_exact(lines).map_err(|_| Error::OutOfMemory { bytes, purpose: purpose() })?;
        }
        Ok(Self(memory, None))
    }

    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.1.as_ref().map_or(self.0.as_mut_ptr().cast(), HostBlock::as_ptr)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.0.capacity() > 0 {
            _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.0)));
        }
    }
}
