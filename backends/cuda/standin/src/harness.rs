//! The tests' side: loads the shared library and questions it.

use std::ffi::{CStr, c_char};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use libloading::Library;

/// Names the test that a process was started for.
const ISOLATED_TEST: &str = "XLIFT_STANDIN_ISOLATED_TEST";

/// What has been created and not yet released.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Live {
    /// Allocations of device memory.
    pub allocations: usize,
    /// Their total size.
    pub device_bytes: usize,
    /// Allocations of pinned host memory.
    pub pinned_allocations: usize,
    /// Streams.
    pub streams: usize,
    /// Events.
    pub events: usize,
    /// Modules.
    pub modules: usize,
    /// Graphs, instantiated or not.
    pub graphs: usize,
}

/// The loaded stand-in. Its state belongs to the process, so a test that sets or counts any runs [`isolated`].
pub struct Standin {
    library: Library,
    directory: PathBuf,
}

/// Loads the stand-in, so that from now on this process finds it under the driver's name.
pub fn install() -> &'static Standin {
    static STANDIN: LazyLock<Standin> = LazyLock::new(|| {
        // Cargo leaves the libraries of dependencies beside the test.
        let test = std::env::current_exe().expect("the test has a path");
        let directory = test.with_file_name("standin");
        let path = directory.join("libcuda.so");
        std::fs::create_dir_all(&directory).expect("the target directory is writable");
        if let Err(error) = std::os::unix::fs::symlink("../libxlift_cuda_standin.so", &path) {
            assert_eq!(error.kind(), ErrorKind::AlreadyExists, "cannot create {}", path.display());
        }
        // SAFETY: loading the library runs none of its code.
        Standin { library: unsafe { Library::new(&path) }.expect("the stand-in is built"), directory }
    });
    &STANDIN
}

/// Runs the calling test again in a process of its own, and there runs `test`. It must be the test's whole body.
pub fn isolated(test: impl FnOnce(&'static Standin)) {
    let thread = std::thread::current();
    let name = thread.name().expect("a test's thread has its name");
    if std::env::var(ISOLATED_TEST).is_ok_and(|isolated| isolated == name) {
        return test(install());
    }
    let mut command = Command::new(std::env::current_exe().expect("the test has a path"));
    let output = command.args([name, "--exact"]).env(ISOLATED_TEST, name).output().expect("the test starts");
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && stdout.contains(" 1 passed"), "{stdout}{stderr}");
}

impl Standin {
    /// The directory to put in `LD_LIBRARY_PATH` for another process to use the stand-in.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Calls a function of `driver::control`.
    ///
    /// # Safety
    /// Its result has the type `R`.
    unsafe fn call<R>(&self, name: &str, argument: u64) -> R {
        // SAFETY: each of those functions takes one integer, and the caller vouches for its result.
        unsafe { self.library.get::<extern "C" fn(u64) -> R>(name).expect("the stand-in has the function")(argument) }
    }

    fn set(&self, name: &str, value: u64) {
        // SAFETY: the setters return nothing.
        unsafe { self.call(name, value) }
    }

    /// Seeds the order of streams, blocks, warps and atomics.
    pub fn set_seed(&self, seed: u64) {
        self.set("standinSetSeed", seed);
    }

    /// Sets the size of the device's memory.
    pub fn set_memory_limit(&self, bytes: usize) {
        self.set("standinSetMemoryLimit", bytes as u64);
    }

    /// Sets the number of instructions after which a warp counts as endless.
    pub fn set_step_budget(&self, steps: u64) {
        self.set("standinSetStepBudget", steps);
    }

    /// What has been created and not yet released.
    pub fn live(&self) -> Live {
        // SAFETY: `standinLive` returns a `Live`.
        unsafe { self.call("standinLive", 0) }
    }

    /// The number of kernels that have run, in graphs or not.
    pub fn launches(&self) -> u64 {
        // SAFETY: `standinLaunches` returns a `u64`.
        unsafe { self.call("standinLaunches", 0) }
    }

    /// Every report so far, as it was printed on standard error.
    pub fn faults(&self) -> Vec<String> {
        // SAFETY: the result is null, or a string that is never freed.
        let report = |index| unsafe {
            let text: *const c_char = self.call("standinFault", index);
            (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
        };
        (0..).map_while(report).collect()
    }
}
