//! Kernels in thread IR, printed and launched on each GPU backend. Each op must give what kernel IR defines.

#[path = "../backends/drivers.rs"]
mod drivers;
mod ops;
mod samples;

use std::sync::Arc;

use xlift::ElementType::U64;
use xlift_cuda::CudaDevice;
use xlift_gpu::Capabilities;
use xlift_gpu::ir::{Builder, Kernel, Type};
use xlift_gpu::run::{Device, Fence, Stream, Work};
use xlift_opencl::OpenClDevice;

/// A device of any backend.
trait Runner {
    fn capabilities(&self) -> Capabilities;

    /// What a kernel leaves in buffers of equal lengths. If the device records, a replay must leave the same.
    fn run(&self, kernel: &Kernel, buffers: &[Vec<u64>]) -> Vec<Vec<u64>>;
}

impl<D: Device> Runner for D {
    fn capabilities(&self) -> Capabilities {
        Device::capabilities(self)
    }

    fn run(&self, kernel: &Kernel, buffers: &[Vec<u64>]) -> Vec<Vec<u64>> {
        let work = Work::Kernel(Arc::new(self.load(&[kernel]).unwrap().remove(0)), Vec::new());
        let bytes: Vec<_> = buffers.iter().flatten().flat_map(|word| word.to_le_bytes()).collect();
        let (memory, pinned) = (self.allocate(bytes.len()).unwrap(), self.allocate_pinned(bytes.len()).unwrap());
        let (memory, mut pinned, length) = (memory.unwrap(), pinned.unwrap(), buffers[0].len());
        let (start, pinned) = (D::address(&memory), pinned.as_mut());
        let addresses: Vec<_> = (0..kernel.buffers).map(|number| start + 8 * length * number).collect();
        let mut run = |recording: Option<&mut D::Recording>| {
            pinned.copy_from_slice(&bytes);
            // SAFETY: the memory has the size of the bytes, and the stream is waited for before they are read.
            unsafe {
                self.upload(Stream::Compute, pinned, start).unwrap();
                recording.map_or_else(|| self.submit(&work, &addresses), |it| self.replay(it)).unwrap();
                self.download(Stream::Compute, start, pinned).unwrap();
            }
            self.fence(Stream::Compute).unwrap().wait().unwrap();
            Vec::from_iter(pinned.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)))
        };
        let launched = run(None);
        if let Some(mut recording) = self.record(&[(&work, addresses.clone())]).unwrap() {
            assert!(run(Some(&mut recording)) == launched);
        }
        launched.chunks(length).map(<[u64]>::to_vec).collect()
    }
}

fn cuda() -> CudaDevice {
    drivers::load_cuda();
    CudaDevice::open(None).unwrap()
}

fn on_every_device(test: impl Fn(&dyn Runner)) {
    test(&cuda());
    if let Some(device) = drivers::opencl_or_skip(OpenClDevice::open(None)) {
        println!("on OpenCL");
        test(&device);
    }
}

#[test]
fn integer_ops() {
    on_every_device(|device| {
        [Type::I32, Type::I64].into_iter().for_each(|ty| ops::check(device, ty, device.capabilities()));
    });
}

#[test]
fn float_ops() {
    on_every_device(|device| {
        [Type::F32, Type::F64].into_iter().for_each(|ty| ops::check(device, ty, device.capabilities()));
    });
}

#[test]
fn emulated_ops_give_the_same_bits() {
    on_every_device(|device| {
        let rough = Capabilities { exact_division: false, fma: false, ..device.capabilities() };
        ops::check(device, Type::F32, rough);
        for ty in [Type::I32, Type::I64, Type::F32, Type::F64] {
            ops::check(device, ty, Capabilities { f64: false, subnormals: false, ..rough });
        }
    });
}

#[test]
fn on_opencl_a_kernel_whose_groups_are_too_large_fails_as_it_loads() {
    let Some(device) = drivers::opencl_or_skip(OpenClDevice::open(None)) else { return };
    let b = Builder::new(1 << 16);
    b.buffer(0, U64).store(b.thread(), b.thread().to(Type::I64));
    let error = device.load(&[&b.finish("crowd", 1)]).err().expect("no device has such groups").to_string();
    // A driver's compiler may refuse it first.
    assert!(error.contains("kernel `crowd` with groups of 65536 threads") || error.contains("refused"), "{error}");
}

#[test]
fn on_cuda_a_kernel_may_have_more_buffers_than_a_launch_can_pass() {
    for count in [3072, 3073, 7000] {
        let buffers: Vec<_> = (0..count).map(|number| vec![number, count - 1 - number]).collect();
        let b = Builder::new(2);
        let (second, last) = (b.buffer(1, U64), b.buffer(count as usize - 1, U64));
        last.store(b.thread(), second.picked(second.load(b.thread()).to(Type::I32)).load(b.thread()));
        assert_eq!(cuda().run(&b.finish("table", 1), &buffers).last().unwrap(), &[1, 1]);
    }
}
