//! The PJRT plugin and the command in one library, so that a wheel holds the compiler once.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::{panic, slice};

pub use xlift_pjrt::GetPjrtApi;

/// The status of a Rust executable that panics.
const PANICKED: u8 = 101;

/// Runs the `xlift` command, and returns its exit status.
///
/// # Safety
/// `words` points to `count` C strings, which stay as they are during the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn XliftCommand(count: usize, words: *const *const c_char) -> u8 {
    // SAFETY: as the caller promises.
    let words = unsafe { slice::from_raw_parts(words, count).iter().map(|&word| CStr::from_ptr(word)) };
    let line: Vec<_> = words.map(|word| OsStr::from_bytes(word.to_bytes()).to_owned()).collect();
    panic::catch_unwind(|| xlift_cli::main(line)).unwrap_or(PANICKED)
}
