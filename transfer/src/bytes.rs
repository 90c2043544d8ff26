//! Host memory that is shared instead of copied.

use std::any::Any;
use std::sync::Arc;
use std::{fmt, ops, ptr, slice};

use xlift_hlo::{Error, Literal, NativeType};

use crate::HostBlock;

/// Bytes in host memory, which stay alive and unchanged for as long as this does. Clones share them.
#[derive(Clone)]
pub struct HostBytes {
    bytes: *const [u8],
    owner: Arc<dyn Any + Send + Sync>,
    /// Whether the bytes were given away, so that whoever is their last holder may write them.
    is_given: bool,
}

// SAFETY: the owner is `Send` and `Sync`, and the bytes are not written while they are shared.
unsafe impl Send for HostBytes {}
// SAFETY: as above.
unsafe impl Sync for HostBytes {}

impl HostBytes {
    /// The bytes of anything that has some, such as a mapped file. It is dropped with the last clone.
    pub fn from_owner(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        let owner = Arc::new(owner);
        Self { bytes: (*owner).as_ref(), owner, is_given: false }
    }

    /// The memory of a vector. A buffer that adopts it can be updated in place.
    pub fn from_vec<T: NativeType>(mut values: Vec<T>) -> Self {
        let length = size_of_val(&*values);
        let bytes = ptr::slice_from_raw_parts(values.as_mut_ptr().cast_const().cast(), length);
        Self { bytes, owner: Arc::new(values), is_given: true }
    }

    /// `length` bytes, aligned to elements that fill them, all of which `write` sets. A buffer that adopts them can be
    /// updated in place. An error in allocating names its `purpose`.
    pub fn fill<E: From<Error>>(
        length: usize,
        purpose: impl FnOnce() -> String,
        write: impl FnOnce(&mut [u8]) -> Result<(), E>,
    ) -> Result<Self, E> {
        let mut block = HostBlock::new(length, purpose)?;
        write(block.first_bytes(length))?;
        let bytes = ptr::slice_from_raw_parts(block.as_ptr().cast_const(), length);
        Ok(Self { bytes, owner: Arc::new(block), is_given: true })
    }

    /// The caller's own memory, which is never written. `release` is called, on any thread, when the last clone drops.
    ///
    /// # Safety
    /// Until then, the `length` bytes from `start` are readable, and nothing writes them.
    pub unsafe fn from_raw(start: *const u8, length: usize, release: impl FnOnce() + Send + Sync + 'static) -> Self {
        let bytes = if length == 0 { &[] } else { ptr::slice_from_raw_parts(start, length) };
        // SAFETY: as the caller promises.
        unsafe { Self::kept_by(Arc::new(Release(Some(release))), &*bytes) }
    }

    /// Bytes that belong to `owner`, such as a backend's staging memory.
    ///
    /// # Safety
    /// While the owner is shared, the bytes are readable, and nothing writes them.
    pub unsafe fn kept_by(owner: Arc<dyn Any + Send + Sync>, bytes: &[u8]) -> Self {
        Self { bytes, owner, is_given: false }
    }

    /// The first byte, which may be written only if [`is_writable`](Self::is_writable).
    pub(crate) fn start(&self) -> *mut u8 {
        self.bytes.cast::<u8>().cast_mut()
    }

    pub(crate) fn is_given(&self) -> bool {
        self.is_given
    }

    pub(crate) fn is_writable(&mut self) -> bool {
        self.is_given && Arc::get_mut(&mut self.owner).is_some()
    }
}

impl ops::Deref for HostBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the owner keeps the bytes, and they are not written while they are shared.
        unsafe { slice::from_raw_parts(self.bytes.cast(), self.bytes.len()) }
    }
}

impl From<Literal> for HostBytes {
    fn from(literal: Literal) -> Self {
        let owner = Arc::new(literal);
        Self { bytes: owner.bytes(), owner, is_given: false }
    }
}

impl fmt::Debug for HostBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.len())
    }
}

struct Release<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> Drop for Release<F> {
    fn drop(&mut self) {
        if let Some(release) = self.0.take() {
            release();
        }
    }
}
