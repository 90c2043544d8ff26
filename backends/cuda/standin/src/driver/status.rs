//! `CUresult`.

use std::ffi::c_char;
use std::num::NonZeroU32;

use super::{Out, give};

#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Error(NonZeroU32);

/// Rust passes this as a 32-bit integer, with zero for success.
pub type Status = Result<(), Error>;

macro_rules! errors {
    ($($name:ident = $code:literal,)*) => {
        impl Error {
            $(pub const $name: Self = Self(NonZeroU32::new($code).unwrap());)*
        }

        fn name(code: u32) -> Option<&'static str> {
            match code {
                0 => Some("CUDA_SUCCESS\0"),
                $($code => Some(concat!("CUDA_ERROR_", stringify!($name), "\0")),)*
                _ => None,
            }
        }
    };
}

errors! {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    INVALID_PTX = 218,
    INVALID_HANDLE = 400,
    ILLEGAL_STATE = 401,
    NOT_FOUND = 500,
    NOT_READY = 600,
    ILLEGAL_ADDRESS = 700,
    LAUNCH_FAILED = 719,
    NOT_SUPPORTED = 801,
    STREAM_CAPTURE_UNSUPPORTED = 900,
    STREAM_CAPTURE_INVALIDATED = 901,
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(code: u32, out: Out<*const c_char>) -> Status {
    give(out, name(code).map_or(std::ptr::null(), |name| name.as_ptr().cast()))?;
    name(code).map(drop).ok_or(Error::INVALID_VALUE)
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(code: u32, out: Out<*const c_char>) -> Status {
    cuGetErrorName(code, out)
}
