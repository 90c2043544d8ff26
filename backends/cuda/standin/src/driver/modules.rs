//! Modules, their functions, and launches.

use std::ffi::{CStr, c_char};
use std::hash::BuildHasher;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::device::{MAX_BLOCK, MAX_GRID, MAX_SHARED, MAX_THREADS};
use super::work::Work;
use super::{Driver, Error, Handle, Out, Status, array, give, write_text};
use crate::machine::Geometry;
use crate::memory::Kind;
use crate::ptx::{self, Kernel};

const JIT_ERROR_LOG_BUFFER: u32 = 5;
const JIT_ERROR_LOG_BUFFER_SIZE: u32 = 6;

#[derive(Default)]
pub struct Module {
    functions: FxHashMap<String, Handle>,
    /// The address of each variable.
    variables: Vec<u64>,
}

fn admits(kernel: &Kernel, Geometry { grid, block, dynamic_shared }: Geometry) -> bool {
    let within = |sizes: [u32; 3], limits: [u32; 3]| (0..3).all(|axis| (1..=limits[axis]).contains(&sizes[axis]));
    within(grid, MAX_GRID)
        && within(block, MAX_BLOCK)
        && block.iter().product::<u32>() <= kernel.max_threads.unwrap_or(MAX_THREADS).min(MAX_THREADS)
        && kernel.required_block.is_none_or(|required| required == block)
        && dynamic_shared + kernel.shared.iter().sum::<usize>() <= MAX_SHARED
}

/// Saves a module's text for an assembler to check, if a directory is named for that.
fn keep(text: &str) -> Result<(), String> {
    let Some(directory) = std::env::var_os("XLIFT_STANDIN_KEEP_PTX").map(PathBuf::from) else { return Ok(()) };
    let path = directory.join(format!("{:016x}.ptx", FxBuildHasher.hash_one(text)));
    let written = std::fs::create_dir_all(&directory).and_then(|()| std::fs::write(&path, text));
    written.map_err(|error| format!("cannot write {}: {error}", path.display()))
}

impl Driver {
    fn load(&mut self, text: &str) -> Result<Handle, String> {
        keep(text)?;
        let mut module = Module::default();
        let parsed = ptx::parse(text, &mut |name, size, initial| {
            let address = self.allocate(size, Kind::Device).map_err(|_| format!("cannot allocate `{name}`"))?;
            module.variables.push(address);
            let (given, rest) = self.memory.bytes(address, size)?.split_at_mut(initial.len());
            given.copy_from_slice(initial);
            rest.fill(0);
            Ok(address)
        });
        if parsed.is_err() {
            module.variables.iter().try_for_each(|&address| self.memory.free(address))?;
        }
        for kernel in parsed? {
            module.functions.insert(kernel.name.clone(), self.create(|driver| &mut driver.functions, Arc::new(kernel)));
        }
        Ok(self.create(|driver| &mut driver.modules, module))
    }
}

/// # Safety
/// The pointer is null, or to a terminated string.
unsafe fn text<'a>(start: *const c_char) -> Result<&'a str, Error> {
    // SAFETY: the caller passes a terminated string.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_str().ok()).flatten().ok_or(Error::INVALID_VALUE)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadDataEx(
    out: Out<Handle>,
    image: *const c_char,
    count: u32,
    options: *const u32,
    values: *mut usize,
) -> Status {
    let mut driver = Driver::in_context()?;
    // SAFETY: the image is a string, each option has a value, and the log has the size given.
    unsafe {
        let log = match driver.load(text(image)?) {
            Ok(module) => return give(out, module),
            Err(log) => log,
        };
        let value = |wanted| Some(values.add(array(options, count as usize).iter().position(|&it| it == wanted)?));
        if let (Some(buffer), Some(size)) = (value(JIT_ERROR_LOG_BUFFER), value(JIT_ERROR_LOG_BUFFER_SIZE)) {
            *size = write_text(&log, *buffer as *mut u8, *size as u32 as usize);
        }
        Err(driver.report(Error::INVALID_PTX, log))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadData(out: Out<Handle>, image: *const c_char) -> Status {
    // SAFETY: the image is a string.
    unsafe { cuModuleLoadDataEx(out, image, 0, std::ptr::null(), std::ptr::null_mut()) }
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(module: Handle) -> Status {
    let mut driver = Driver::in_context()?;
    let module = driver.destroy("module", |driver| &mut driver.modules, module)?;
    module.functions.values().for_each(|function| _ = driver.functions.remove(function));
    module.variables.iter().try_for_each(|&address| driver.free(address, true))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(out: Out<Handle>, module: Handle, name: *const c_char) -> Status {
    // SAFETY: the name is a string.
    let name = unsafe { text(name) }?;
    let mut driver = Driver::in_context()?;
    let module = driver.find("module", |driver| &mut driver.modules, module)?;
    give(out, *module.functions.get(name).ok_or(Error::NOT_FOUND)?)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared: u32,
    stream: Handle,
    pointers: *const *const u8,
    extra: *const usize,
) -> Status {
    let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
    let mut driver = Driver::in_context()?;
    let kernel = driver.find("function", |driver| &mut driver.functions, function)?.clone();
    let geometry = Geometry { grid, block, dynamic_shared: dynamic_shared as usize };
    if !admits(&kernel, geometry) {
        let shape = format!("grid {grid:?}, block {block:?} and {dynamic_shared} bytes of dynamic shared memory");
        return Err(driver.report(Error::INVALID_VALUE, format!("kernel {} cannot run with {shape}", kernel.name)));
    }
    if !extra.is_null() || pointers.is_null() && !kernel.parameters.is_empty() {
        return Err(driver.report(Error::NOT_SUPPORTED, "parameters must be passed as an array of pointers"));
    }
    let mut parameters = vec![0; kernel.parameters.last().map_or(0, |last| last.end)];
    for (index, range) in kernel.parameters.iter().enumerate() {
        // SAFETY: the caller passes a pointer to each parameter.
        parameters[range.clone()].copy_from_slice(unsafe { array(*pointers.add(index), range.len()) });
    }
    driver.submit(stream, Work::Launch { kernel, geometry, parameters })
}
