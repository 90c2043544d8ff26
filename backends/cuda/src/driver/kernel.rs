//! Loading PTX, and launching what is in it.

use std::ffi::{CStr, CString, c_void};
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{CUfunction, CUjit_option, CUmodule, CUstream};
use smallvec::SmallVec;
use xlift_gpu::ir::Kernel;
use xlift_gpu::run::Address;
use xlift_hlo::{Error, Result};

use super::call::{call, had_memory, status};
use super::context::{Context, Owned};
use super::memory::{self, Memory};
use crate::ptx;

const LOG_BYTES: usize = 4096;

/// A function, with the module that keeps it.
struct Function {
    raw: CUfunction,
    _module: Arc<Owned<CUmodule>>,
}

// SAFETY: a function belongs to a context, and any number of threads may launch it.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

/// Loaded code, with the size of its grid.
pub struct CudaKernel {
    function: Function,
    blocks: u32,
    threads: u32,
    /// If its buffers are too many to pass: their table, and what fills it.
    table: Option<(Memory, Function)>,
}

fn c_string(text: String) -> CString {
    CString::new(text).expect("PTX has no null character")
}

/// Compiles kernels as one module.
pub fn load(context: Context, kernels: &[&Kernel]) -> Result<Vec<CudaKernel>> {
    let (text, mut log) = (c_string(ptx::module(kernels)), [0u8; LOG_BYTES]);
    let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(LOG_BYTES - 1)];
    // SAFETY: the text ends with a null, and the options describe the log.
    let module = unsafe {
        let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
        let compile = |it: &mut _| {
            let status = status!(driver::cuModuleLoadDataEx(it, text.as_ptr().cast(), 2, options, values))?;
            let full =
                || Error::OutOfMemory { bytes: text.count_bytes(), purpose: "a module of PTX on cuda".to_owned() };
            had_memory("cuModuleLoadDataEx", status)?.then_some(()).ok_or_else(full)
        };
        Owned::create(context, compile, |it| call!(cuModuleUnload(it)))
    };
    let module = Arc::new(module.map_err(|error| match (error, CStr::from_bytes_until_nul(&log)) {
        (Error::Internal(what), Ok(log)) if !log.is_empty() => {
            Error::Internal(format!("{what}: {}", log.to_string_lossy()))
        }
        (error, _) => error,
    })?);
    let function = |name| {
        let (mut raw, name) = (ptr::null_mut(), c_string(name));
        // SAFETY: the module is loaded, and the name ends with a null.
        unsafe { call!(cuModuleGetFunction(&mut raw, module.raw, name.as_ptr())) }?;
        Ok(Function { raw, _module: module.clone() })
    };
    let loaded = |kernel: &&Kernel| {
        let table = || {
            let table = memory::reserve(context, 8 * kernel.buffers, "a kernel's table of buffers")?;
            Result::<_>::Ok((table, function(ptx::FILL_TABLE.to_owned())?))
        };
        Ok(CudaKernel {
            function: function(kernel.symbol())?,
            blocks: kernel.blocks as u32,
            threads: kernel.threads as u32,
            table: ptx::needs_table(kernel).then(table).transpose()?,
        })
    };
    kernels.iter().map(loaded).collect()
}

impl CudaKernel {
    /// # Safety
    /// The context is entered, the arguments are what the kernel was written for, and no other thread queues work on
    /// the stream during the call.
    pub(super) unsafe fn launch(&self, stream: CUstream, buffers: &[Address], scalars: &[u32]) -> Result<()> {
        let mut pointers: SmallVec<[_; 16]> = buffers.iter().map(memory::pointer).collect();
        if let Some((table, filler)) = &self.table {
            for (number, part) in pointers.chunks(ptx::PASSED_BUFFERS - 1).enumerate() {
                let mut passed = [&[table.raw + (8 * number * (ptx::PASSED_BUFFERS - 1)) as u64], part].concat();
                passed.resize(ptx::PASSED_BUFFERS, 0);
                // SAFETY: the table has room for every address.
                unsafe { filler.launch(stream, part.len() as u32, 1, &passed, &[]) }?;
            }
            pointers = SmallVec::from_slice(&[table.raw]);
        }
        // SAFETY: as the caller promises.
        unsafe { self.function.launch(stream, self.blocks, self.threads, &pointers, scalars) }
    }
}

impl Function {
    /// # Safety
    /// As for [`CudaKernel::launch`].
    unsafe fn launch(
        &self,
        stream: CUstream,
        blocks: u32,
        threads: u32,
        buffers: &[u64],
        scalars: &[u32],
    ) -> Result<()> {
        let mut parameters: [*const c_void; 2] = [buffers.as_ptr().cast(), scalars.as_ptr().cast()];
        // An empty array is not declared.
        let (parameters, extra) = (parameters[usize::from(buffers.is_empty())..].as_mut_ptr().cast(), ptr::null_mut());
        // SAFETY: the driver copies the parameters before it returns, and writes none.
        unsafe { call!(cuLaunchKernel(self.raw, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, extra)) }
    }
}
