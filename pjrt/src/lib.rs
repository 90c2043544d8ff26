//! xlift as a plugin for the PJRT C API, version 0.115. It knows nothing below the public API of the `xlift` crate.
//!
//! Each function of the API is a Rust function of its argument struct. `table` wraps it for C, and `abi` has the
//! types that stand for C's pointers, so that the rest needs little `unsafe`.

mod abi;
mod buffer;
mod channels;
mod client;
mod element;
mod error;
mod event;
mod executable;
mod execute;
mod interrupt;
mod layout;
mod memory;
mod options;
mod signature;
mod subnormals;
mod table;
mod transfer;

use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The plugin's `PJRT_Api`, which lives as long as the process.
#[unsafe(no_mangle)]
pub extern "C" fn GetPjrtApi() -> *const c_void {
    (&raw const table::API).cast()
}

/// No update under these locks can be left half done by a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
