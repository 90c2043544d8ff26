//! Fences, as CUDA events that are recorded again and again.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use cudarc::driver::sys::{CUevent, CUevent_flags, CUresult, CUstream};
use xlift_gpu::run::{Fence, lock};
use xlift_hlo::Result;

use super::call::{call, status};
use super::context::{Context, Owned};

/// Events that no fence has. A stream that waits for one is not affected when it is recorded again.
#[derive(Clone, Debug, Default)]
pub struct Events(Arc<Mutex<Vec<Owned<CUevent>>>>);

/// A point in a stream.
#[derive(Debug)]
pub struct CudaFence {
    event: Option<Owned<CUevent>>,
    has_succeeded: AtomicBool,
    home: Events,
}

impl Events {
    /// # Safety
    /// The stream belongs to the context.
    pub unsafe fn record(&self, context: Context, stream: CUstream) -> Result<CudaFence> {
        let (spare, flags) = (lock(&self.0).pop(), CUevent_flags::CU_EVENT_DISABLE_TIMING as u32);
        context.enter()?;
        // SAFETY: no other fence has the event.
        unsafe {
            let new =
                || Owned::create(context, |it| call!(cuEventCreate(it, flags)), |it| call!(cuEventDestroy_v2(it)));
            let event = spare.map_or_else(new, Ok)?;
            call!(cuEventRecord(event.raw, stream))?;
            Ok(CudaFence { event: Some(event), has_succeeded: AtomicBool::new(false), home: self.clone() })
        }
    }
}

impl CudaFence {
    /// The event, with its context entered, unless it is known to have succeeded.
    pub(super) fn pending(&self) -> Result<Option<CUevent>> {
        let event = self.event.as_ref().filter(|_| !self.has_succeeded.load(Ordering::Acquire));
        event.map(|event| event.context.enter().map(|()| event.raw)).transpose()
    }
}

impl Fence for CudaFence {
    fn has_passed(&self) -> bool {
        let Ok(Some(event)) = self.pending() else { return true };
        // SAFETY: the fence owns the event.
        let status = unsafe { status!(driver::cuEventQuery(event)) };
        self.has_succeeded.fetch_or(matches!(status, Ok(CUresult::CUDA_SUCCESS)), Ordering::Release);
        !matches!(status, Ok(CUresult::CUDA_ERROR_NOT_READY))
    }

    fn wait(&self) -> Result<()> {
        if let Some(event) = self.pending()? {
            // SAFETY: the fence owns the event.
            unsafe { call!(cuEventSynchronize(event)) }?;
            self.has_succeeded.store(true, Ordering::Release);
        }
        Ok(())
    }
}

impl Drop for CudaFence {
    fn drop(&mut self) {
        lock(&self.home.0).extend(self.event.take());
    }
}
