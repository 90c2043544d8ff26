//! What the tests need of the driver.

use std::ffi::CString;
use std::process::Command;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering};

use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::sys::{CUfunction, CUstream};
use cudarc::driver::{DriverError, result};

/// Makes the context current, and returns a new stream.
pub fn stream() -> CUstream {
    xlift_cuda_standin::install();
    result::init().unwrap();
    // SAFETY: the device and the context come from the driver.
    unsafe { result::ctx::set_current(result::primary_ctx::retain(result::device::get(0).unwrap()).unwrap()).unwrap() };
    result::stream::create(StreamKind::NonBlocking).unwrap()
}

/// A kernel whose body starts on line 7, with its pointer in `%out`, its thread's number in `%t`, its block's in `%b`,
/// the address of the thread's word of `%out` in `%mine`, and that of its word of `tile` in `%slot`.
pub fn module(name: &str, body: &str) -> CString {
    let text = format!(
        ".version 8.0\n.target sm_80\n.address_size 64\n.const .u32 table[3] = {{5, 6}}; .visible .entry {name}(.param .u64 out) {{
        .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<16>, %t, %b, %slot; .reg .b64 %d<4>, %out, %mine; .shared .align 16 .b8 tile[512];
        ld.param.u64 %out, [out]; mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mad.wide.u32 %mine, %t, 4, %out; \
        mov.u32 %slot, tile; mad.lo.u32 %slot, %t, 4, %slot;\n{body}\nret;\n}}\n"
    );
    CString::new(text).unwrap()
}

pub struct Kernel {
    pub name: String,
    pub function: CUfunction,
}

impl Kernel {
    /// Loads a [`module`], which must also pass the assembler that `PTXAS` names, if it names one.
    pub fn new(body: &str) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("test{}_", COUNT.fetch_add(1, Ordering::Relaxed));
        let text = module(&name, body);
        if let Some(ptxas) = std::env::var_os("PTXAS") {
            let arguments = ["-arch=sm_80", "-O0", "-o", "/dev/null", "--input-as-string", text.to_str().unwrap()];
            let output = Command::new(ptxas).args(arguments).output().unwrap();
            assert!(output.status.success(), "{body}\n{}", String::from_utf8_lossy(&output.stderr));
        }
        // SAFETY: the text is terminated.
        let function = unsafe {
            let module = result::module::load_data(text.as_ptr().cast()).expect(body);
            result::module::get_function(module, CString::new(name.clone()).unwrap()).unwrap()
        };
        Self { name, function }
    }

    pub fn launch(&self, stream: CUstream, blocks: u32, threads: u32, mut out: u64) {
        let parameters = &mut [(&raw mut out).cast()];
        // SAFETY: the kernel takes one pointer.
        unsafe { result::launch_kernel(self.function, (blocks, 1, 1), (threads, 1, 1), 0, stream, parameters) }
            .unwrap();
    }
}

pub fn allocate(words: usize) -> u64 {
    // SAFETY: only the stand-in follows the address.
    unsafe { result::malloc_sync(4 * words) }.unwrap()
}

pub fn fill(stream: CUstream, address: u64, byte: u8, words: usize) {
    // SAFETY: the stand-in checks the address, and a copy from pageable memory has read it when it returns.
    unsafe { result::memcpy_htod_async(address, &vec![byte; 4 * words], stream) }.unwrap();
}

/// Waits for a stream, and reads device memory.
pub fn read(stream: CUstream, address: u64, words: usize) -> Result<Vec<u32>, DriverError> {
    let mut values = vec![0; words];
    // SAFETY: a copy to pageable memory is done when it returns.
    unsafe { result::memcpy_dtoh_async(&mut values, address, stream) }.map(|()| values)
}

/// Makes one stream wait for what another has been given so far.
pub fn follow(later: CUstream, earlier: CUstream) {
    use cudarc::driver::sys::*;
    let mut event = null_mut();
    // SAFETY: the stand-in checks the handles.
    unsafe {
        cuEventCreate(&mut event, 0).result().unwrap();
        cuEventRecord(event, earlier).result().unwrap();
        cuStreamWaitEvent(later, event, 0).result().unwrap();
        cuEventDestroy_v2(event).result().unwrap();
    }
}

/// Runs a body on 128 words of zeros. Returns them, or the report without the kernel's name.
pub fn run(blocks: u32, threads: u32, body: &str) -> Result<Vec<u32>, String> {
    let (stream, kernel, out) = (stream(), Kernel::new(body), allocate(128));
    fill(stream, out, 0, 128);
    kernel.launch(stream, blocks, threads, out);
    read(stream, out, 128).map_err(|_| {
        let prefix = format!("kernel {}, ", kernel.name);
        xlift_cuda_standin::install().faults().iter().find_map(|it| it.strip_prefix(&prefix)).unwrap().into()
    })
}
