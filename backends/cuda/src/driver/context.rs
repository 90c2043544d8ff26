//! Opening a device, and owning the driver's objects.

use std::ptr;

use cudarc::driver::sys;
use xlift_hlo::Result;

use super::call::call;

/// The device's primary context, which other users of CUDA in the process share. It is kept until the process ends.
#[derive(Clone, Copy, Debug)]
pub struct Context(sys::CUcontext);

// SAFETY: any number of threads may have a context current.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    /// That of one of the [`devices`](super::devices).
    pub fn open(number: usize) -> Result<Self> {
        let (mut device, mut context) = (0, ptr::null_mut());
        // SAFETY: each call writes only the local that it is given.
        unsafe {
            call!(cuDeviceGet(&mut device, number as i32))?;
            call!(cuDevicePrimaryCtxRetain(&mut context, device))?;
        }
        Ok(Self(context))
    }

    /// Makes it the context of this thread's calls.
    pub fn enter(self) -> Result<()> {
        // SAFETY: the context is never released.
        unsafe { call!(cuCtxSetCurrent(self.0)) }
    }
}

/// An object of the driver or of a library, which is released when this is dropped.
#[derive(Debug)]
pub struct Owned<T: Copy> {
    pub raw: T,
    pub context: Context,
    release: unsafe fn(T) -> Result<()>,
}

// SAFETY: `raw` is only ever a handle or an allocation of NVIDIA's, which belongs to a context and not to a thread. Those
// that only one thread may use at a time, graphs and a stream that is capturing, are reached through `&mut` or a lock.
unsafe impl<T: Copy> Send for Owned<T> {}
// SAFETY: as above.
unsafe impl<T: Copy> Sync for Owned<T> {}

impl<T: Copy> Owned<T> {
    /// # Safety
    /// `release` may be called on `raw` once, when this is dropped.
    pub unsafe fn new(context: Context, raw: T, release: unsafe fn(T) -> Result<()>) -> Self {
        Self { raw, context, release }
    }
}

impl<T> Owned<*mut T> {
    /// The object that `create` writes to its argument.
    ///
    /// # Safety
    /// If `create` succeeds, as for [`new`](Self::new).
    pub unsafe fn create(
        context: Context,
        create: impl FnOnce(&mut *mut T) -> Result<()>,
        release: unsafe fn(*mut T) -> Result<()>,
    ) -> Result<Self> {
        let mut raw = ptr::null_mut();
        context.enter()?;
        create(&mut raw)?;
        Ok(Self { raw, context, release })
    }
}

impl<T: Copy> Drop for Owned<T> {
    fn drop(&mut self) {
        // This fails only once the device has, or the process is ending, and then nothing is left to release.
        // SAFETY: as was promised when it was made.
        let _ = self.context.enter().and_then(|()| unsafe { (self.release)(self.raw) });
    }
}
