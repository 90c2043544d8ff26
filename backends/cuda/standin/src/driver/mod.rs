//! The functions of the driver's C interface that xlift and these tests call, and the state behind them.
//!
//! A pointer that the caller passes is trusted as far as the driver's documentation says that it must be valid.
//! Handles are numbers that are never reused, so a stale one is noticed.

mod control;
mod copies;
mod device;
mod graphs;
mod memory;
mod modules;
mod queue;
mod status;
mod streams;
mod work;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::mem::MaybeUninit;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use fastrand::Rng;

use crate::machine::Shadow;
use crate::memory::Memory;
use crate::ptx::Kernel;
use status::{Error, Status};
use work::Work;

type Handle = usize;

/// Where a function puts a result.
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

fn give<T>(out: Out<T>, value: T) -> Status {
    out.ok_or(Error::INVALID_VALUE)?.write(value);
    Ok(())
}

struct Driver {
    initialised: bool,
    last_handle: Handle,
    memory: Memory,
    /// Kept between launches only for its storage.
    shadow: Shadow,
    memory_limit: usize,
    step_budget: u64,
    rng: Rng,
    launches: u64,
    faults: Vec<CString>,
    streams: BTreeMap<Handle, queue::Stream>,
    /// The serial number of the last work submitted to any stream.
    last_serial: u64,
    /// Where each was last recorded.
    events: BTreeMap<Handle, Option<queue::Mark>>,
    modules: BTreeMap<Handle, modules::Module>,
    functions: BTreeMap<Handle, Arc<Kernel>>,
    graphs: BTreeMap<Handle, Vec<Work>>,
    instances: BTreeMap<Handle, Vec<Work>>,
}

static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| {
    let seed = std::env::var("XLIFT_STANDIN_SEED").map_or(0, |seed| seed.parse().expect("the seed is a number"));
    Mutex::new(Driver {
        initialised: false,
        last_handle: 0x1000,
        memory: Memory::default(),
        shadow: Shadow::default(),
        memory_limit: 4 << 30,
        step_budget: 1 << 30,
        rng: Rng::with_seed(seed),
        launches: 0,
        faults: Vec::new(),
        streams: BTreeMap::new(),
        last_serial: 0,
        events: BTreeMap::new(),
        modules: BTreeMap::new(),
        functions: BTreeMap::new(),
        graphs: BTreeMap::new(),
        instances: BTreeMap::new(),
    })
});

thread_local! {
    static CURRENT_CONTEXT: Cell<Handle> = const { Cell::new(0) };
}

impl Driver {
    fn lock() -> MutexGuard<'static, Self> {
        DRIVER.lock().expect("a panic in the stand-in ends the process")
    }

    fn initialised() -> Result<MutexGuard<'static, Self>, Error> {
        Some(Self::lock()).filter(|driver| driver.initialised).ok_or(Error::NOT_INITIALIZED)
    }

    /// For the functions that need a current context.
    fn in_context() -> Result<MutexGuard<'static, Self>, Error> {
        let driver = Self::initialised()?;
        if CURRENT_CONTEXT.get() == 0 { Err(Error::INVALID_CONTEXT) } else { Ok(driver) }
    }

    /// Prints and keeps the cause of an error.
    fn report(&mut self, error: Error, cause: impl Into<String>) -> Error {
        let cause = cause.into();
        eprintln!("CUDA stand-in: {cause}");
        self.faults.push(CString::new(cause).unwrap_or_default());
        error
    }

    fn stale(&mut self, kind: &str, handle: Handle) -> Error {
        self.report(Error::INVALID_HANDLE, format!("use of the {kind} {handle:#x}, which is destroyed or never was"))
    }

    fn find<T>(&mut self, kind: &str, table: Table<T>, handle: Handle) -> Result<&mut T, Error> {
        if !table(self).contains_key(&handle) {
            return Err(self.stale(kind, handle));
        }
        table(self).get_mut(&handle).ok_or(Error::INVALID_HANDLE)
    }

    fn create<T>(&mut self, table: Table<T>, value: T) -> Handle {
        self.last_handle += 1;
        let handle = self.last_handle;
        table(self).insert(handle, value);
        handle
    }

    fn destroy<T>(&mut self, kind: &str, table: Table<T>, handle: Handle) -> Result<T, Error> {
        table(self).remove(&handle).ok_or_else(|| self.stale(kind, handle))
    }
}

/// Picks the objects of one kind.
type Table<T> = fn(&mut Driver) -> &mut BTreeMap<Handle, T>;

/// Copies text into a caller's buffer, cut to fit and terminated. Returns the number of bytes written.
///
/// # Safety
/// The buffer is null, or has room for `capacity` bytes.
unsafe fn write_text(text: &str, buffer: *mut u8, capacity: usize) -> usize {
    if buffer.is_null() || capacity == 0 {
        return 0;
    }
    let length = text.len().min(capacity - 1);
    // SAFETY: as the caller promises, and `length` is below the capacity.
    unsafe {
        buffer.copy_from_nonoverlapping(text.as_ptr(), length);
        buffer.add(length).write(0);
    }
    length + 1
}

/// Views a caller's array, which may be null if it is empty.
///
/// # Safety
/// It has this many elements, which stay as they are while the slice lives.
unsafe fn array<'a, T>(start: *const T, length: usize) -> &'a [T] {
    // SAFETY: the caller passes that many elements.
    if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, length) } }
}
