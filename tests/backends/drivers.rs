//! Which drivers the tests use, and what they skip for lack of one.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write};
use std::sync::Mutex;
use std::{env, thread};

fn is_set(name: &str) -> bool {
    env::var_os(name).is_some_and(|value| value == "1")
}

/// Says once what is not tested, and why: in the list that `./test` ends with, or else on standard error.
pub fn skip(what: &str, reason: &str) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let line = format!("{what}: {reason}\n");
    if SAID.lock().unwrap().insert(line.clone()) {
        match env::var_os("XLIFT_SKIPPED") {
            Some(list) => File::options().append(true).open(list).unwrap().write_all(line.as_bytes()).unwrap(),
            // The harness hides what the macros print in a test that passes.
            None => io::stderr().write_all(format!("Skipped {line}").as_bytes()).unwrap(),
        }
    }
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
        skip("a real GPU and cuBLASLt", "CUDA runs on a stand-in for the driver unless XLIFT_TEST_GPU is 1");
        xlift_cuda_standin::install();
    }
}

/// What was opened on OpenCL. With no device, the test is named as skipped, or fails if OpenCL is asked for.
pub fn opencl_or_skip<T>(opened: xlift::Result<T>) -> Option<T> {
    let report = |error: &xlift::Error| {
        assert!(!on_opencl() && error.to_string().starts_with("the opencl backend is unavailable"), "{error}");
        skip(&format!("{} on OpenCL", thread::current().name().unwrap_or_default()), &error.to_string());
    };
    opened.inspect_err(report).ok()
}
