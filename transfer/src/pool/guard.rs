//! Guard pages, a switch for testing: an access just outside a buffer then ends the process.

use std::sync::LazyLock;
use std::{env, io};

use xlift_hlo::{Error, Result};

use super::HostBlock;

/// The side of every buffer that touches an inaccessible page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// The byte before the first is inaccessible.
    Start,
    /// The byte after the last is. A buffer is then aligned only as its size is.
    End,
}

static SETTING: LazyLock<Result<Option<Guard>>> = LazyLock::new(|| {
    let value = env::var_os("XLIFT_GUARD_PAGES").unwrap_or_default();
    let refuse = |reason| Err(Error::InvalidArgument(format!("XLIFT_GUARD_PAGES is {value:?}, but {reason}")));
    match value.to_str() {
        Some("") => Ok(None),
        _ if cfg!(not(target_os = "linux")) => refuse("needs Linux"),
        Some("start") => Ok(Some(Guard::Start)),
        Some("end") => Ok(Some(Guard::End)),
        _ => refuse("must be `start` or `end`"),
    }
});

impl Guard {
    /// What `XLIFT_GUARD_PAGES` asks of this process. A wrong value is reported by [`HostBlock::new`].
    #[inline]
    pub fn chosen() -> Option<Self> {
        *SETTING.as_ref().unwrap_or(&None)
    }

    pub(super) fn checked() -> Result<Option<Self>> {
        SETTING.as_ref().copied().map_err(Error::clone)
    }

    /// The size of the whole pages that hold a buffer, and its offset in them.
    fn place(self, bytes: usize) -> (usize, usize) {
        let room = bytes.div_ceil(pages::size()).saturating_mul(pages::size());
        (room, if self == Self::End { room - bytes } else { 0 })
    }
}

/// A block of memory that is divided into buffers, one after another. Sizes saturate.
///
/// Each buffer is aligned as a [`HostBlock`] is. With a [`Guard`] it has pages of its own, and a fence after them.
#[derive(Clone, Debug, Default)]
pub struct Partition {
    bytes: usize,
    /// The offset of each page that is to be inaccessible.
    fences: Vec<usize>,
}

impl Partition {
    /// A block of this size, with no fences in it.
    pub fn whole(bytes: usize) -> Self {
        Self { bytes, fences: Vec::new() }
    }

    /// The size of the block.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Adds a buffer, and returns its offset.
    pub fn add(&mut self, bytes: usize) -> usize {
        let Some(guard) = Guard::chosen() else {
            let lines = bytes.div_ceil(HostBlock::ALIGNMENT);
            return self.nest(&Self::whole(lines.saturating_mul(HostBlock::ALIGNMENT)));
        };
        let (room, offset) = guard.place(bytes);
        self.nest(&Self { bytes: room.saturating_add(pages::size()), fences: vec![room] }).saturating_add(offset)
    }

    /// Adds all the buffers of another, and returns what their offsets count from.
    pub fn nest(&mut self, inner: &Self) -> usize {
        let start = self.bytes;
        self.fences.extend(inner.fences.iter().map(|fence| fence.saturating_add(start)));
        self.bytes = start.saturating_add(inner.bytes);
        start
    }

    /// A new block with its fences up. An error names its `purpose`.
    ///
    /// # Safety
    /// Only the buffers in it are used.
    #[inline]
    pub unsafe fn allocate(&self, purpose: impl FnOnce() -> String) -> Result<HostBlock> {
        let block = HostBlock::new(self.bytes, purpose)?;
        // SAFETY: the block has this size, and the caller promises the rest.
        unsafe { self.fence(block.as_ptr()) }.map(|()| block)
    }

    /// Puts up the fences in a block, for as long as it lives.
    ///
    /// # Safety
    /// `start` is that of a [`HostBlock`] of this size, of which only the buffers are used from now on.
    #[inline]
    pub unsafe fn fence(&self, start: *mut u8) -> Result<()> {
        // SAFETY: there are fences only with a guard, when a block is a mapping of its own. These pages are in it.
        let closed = self.fences.iter().try_for_each(|&fence| unsafe { pages::close(start.add(fence)) });
        closed.map_err(|error| Error::InvalidArgument(format!("cannot guard {} buffers: {error}", self.fences.len())))
    }
}

/// A mapping that holds one buffer, between two inaccessible pages.
#[derive(Debug)]
pub(super) struct Guarded {
    mapping: *mut u8,
    length: usize,
    pub start: *mut u8,
    pub bytes: usize,
}

// SAFETY: it owns its pages, and only hands out raw pointers to them.
unsafe impl Send for Guarded {}
// SAFETY: as above.
unsafe impl Sync for Guarded {}

impl Guarded {
    pub fn new(guard: Guard, bytes: usize) -> Option<Self> {
        let (page, (room, offset)) = (pages::size(), guard.place(bytes));
        let length = room.checked_add(2 * page)?;
        let mapping = pages::map(length).ok()?;
        let this = Self { mapping, length, start: mapping.wrapping_add(page + offset), bytes };
        // SAFETY: these are the first and last pages of the new mapping.
        unsafe { pages::close(mapping).and_then(|()| pages::close(mapping.add(page + room))) }.ok().map(|()| this)
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, which is not used again.
        unsafe { pages::unmap(self.mapping, self.length) };
    }
}

#[cfg(target_os = "linux")]
mod pages {
    use super::io;

    pub fn size() -> usize {
        // SAFETY: this only reads a setting, which every Linux has.
        unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
    }

    pub fn map(length: usize) -> io::Result<*mut u8> {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping changes no other memory.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), length, access, flags, -1, 0) };
        if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(start.cast()) }
    }

    /// # Safety
    /// The page came from [`map`], and is not used again.
    pub unsafe fn close(page: *mut u8) -> io::Result<()> {
        // SAFETY: as the caller promises.
        let status = unsafe { libc::mprotect(page.cast(), size(), libc::PROT_NONE) };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    /// # Safety
    /// The pages came from [`map`], and are not used again.
    pub unsafe fn unmap(start: *mut u8, length: usize) {
        // SAFETY: as the caller promises.
        unsafe { libc::munmap(start.cast(), length) };
    }
}

/// No guard can be chosen here, so nothing calls these.
#[cfg(not(target_os = "linux"))]
mod pages {
    use super::io;

    pub fn size() -> usize {
        1
    }

    pub fn map(_: usize) -> io::Result<*mut u8> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub unsafe fn close(_: *mut u8) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub unsafe fn unmap(_: *mut u8, _: usize) {}
}
