//! Running programs and moving data on any [`Device`].

mod backend;
mod copies;
mod device;
mod executable;
mod gemm;
mod options;
mod pool;
mod queue;
mod runner;
mod script;
mod sequence;
mod staging;
mod transfer;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use backend::GpuBackend;
pub use device::{Address, Device, Fence, Room, Stream, Work};
pub use gemm::{Gemm, Matrix};
pub use options::GpuOptions;
pub(crate) use pool::{block_bytes, largest_block_within};

/// Locks state that a panic cannot leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
