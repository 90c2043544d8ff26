//! Which drivers the tests use.

use std::io::{self, Write};
use std::{env, thread};

fn is_set(name: &str) -> bool {
    env::var_os(name).is_some_and(|value| value == "1")
}

/// Whether `XLIFT_TEST_GPU` asks for a real GPU in place of the stand-in.
pub fn on_real_gpu() -> bool {
    is_set("XLIFT_TEST_GPU")
}

/// Whether `XLIFT_TEST_OPENCL` asks for the common tests to run on OpenCL, in place of all other backends.
pub fn on_opencl() -> bool {
    is_set("XLIFT_TEST_OPENCL")
}

/// Loads the stand-in for NVIDIA's driver, unless a real GPU is asked for.
pub fn load_cuda() {
    if !on_real_gpu() {
        xlift_cuda_standin::install();
    }
}

/// What was opened on OpenCL. With no device, the test is named as skipped, or fails if OpenCL is asked for.
pub fn opencl_or_skip<T>(opened: xlift::Result<T>) -> Option<T> {
    let report = |error: &xlift::Error| {
        assert!(!on_opencl() && error.to_string().starts_with("the opencl backend is unavailable"), "{error}");
        // The harness hides what the macros print in a test that passes.
        let line = format!("skipped on OpenCL: {} ({error})\n", thread::current().name().unwrap_or_default());
        io::stderr().write_all(line.as_bytes()).unwrap();
    };
    opened.inspect_err(report).ok()
}
