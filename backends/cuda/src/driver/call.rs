//! Calls into NVIDIA's libraries, through `cudarc`'s raw bindings.

use std::ffi::CStr;
use std::ptr;

use cudarc::driver::sys::{self, CUresult};
use xlift_hlo::{Error, Result};

/// The status of a function of `cudarc::$library::sys`, or an error if the library lacks it, where `cudarc` would
/// panic. The library is known to load.
macro_rules! status {
    ($library:ident::$function:ident($($argument:expr),*)) => {{
        static IS_PRESENT: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
        let name = stringify!($function);
        match IS_PRESENT.get_or_init(|| cudarc::$library::sys::culib().get::<*const ()>(name.as_bytes()).is_ok()) {
            true => Ok(cudarc::$library::sys::$function($($argument),*)),
            false => Err($crate::driver::call::unavailable(&format!("NVIDIA's library has no function {name}"))),
        }
    }};
}

/// Calls a function of the driver, and makes an error of any status but success.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        $crate::driver::call::status!(driver::$function($($argument),*))
            .and_then(|status| $crate::driver::call::check(stringify!($function), status))
    };
}

pub(super) use {call, status};

pub fn unavailable(reason: &str) -> Error {
    xlift_gpu::unavailable("cuda", reason)
}

pub fn check(function: &str, status: CUresult) -> Result<()> {
    match status {
        sys::CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(Error::Internal(format!("{function} failed with {}", describe(status)))),
    }
}

/// As [`check`], but running out of memory is `false`.
pub fn had_memory(function: &str, status: CUresult) -> Result<bool> {
    if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY { Ok(false) } else { check(function, status).map(|()| true) }
}

pub fn describe(status: CUresult) -> String {
    let mut name = ptr::null();
    // SAFETY: the driver gives a string that lives as long as it does, or nothing.
    unsafe {
        match status!(driver::cuGetErrorName(status, &mut name)) {
            Ok(CUresult::CUDA_SUCCESS) if !name.is_null() => CStr::from_ptr(name).to_string_lossy().into_owned(),
            _ => format!("status {}", status as u32),
        }
    }
}
