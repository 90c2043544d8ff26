//! Capturing graphs, and launching them.

use std::ptr::null_mut;

use cudarc::driver::sys::*;

use crate::device::{Kernel, allocate, fill, read, stream};

const INCREMENT: &str = "red.global.add.u32 [%out], 1;";

fn capture(stream: CUstream, work: impl FnOnce()) -> Result<CUgraph, CUresult> {
    let mut graph = null_mut();
    // SAFETY: the stand-in checks the handle.
    unsafe {
        cuStreamBeginCapture_v2(stream, CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED).result().unwrap();
        work();
        cuStreamEndCapture(stream, &mut graph).result().map(|()| graph).map_err(|error| error.0)
    }
}

fn instantiate(graph: CUgraph) -> CUgraphExec {
    let mut instance = null_mut();
    // SAFETY: the stand-in checks the handle.
    unsafe {
        cuGraphInstantiateWithFlags(&mut instance, graph, 0).result().unwrap();
        cuGraphDestroy(graph).result().unwrap();
    }
    instance
}

/// Launches a graph, and then reads a word.
fn replay(instance: CUgraphExec, stream: CUstream, address: u64) -> u32 {
    // SAFETY: the stand-in checks the handles.
    unsafe { cuGraphLaunch(instance, stream) }.result().unwrap();
    read(stream, address, 1).unwrap()[0]
}

#[test]
fn captured_work_runs_only_when_launched() {
    let (stream, kernel, address) = (stream(), Kernel::new(INCREMENT), allocate(1));
    fill(stream, address, 0, 1);
    let instance = instantiate(capture(stream, || kernel.launch(stream, 2, 3, address)).unwrap());
    assert_eq!([(); 2].map(|()| replay(instance, stream, address)), [6, 12]);
}

#[test]
fn a_capture_may_not_wait() {
    let (stream, address) = (stream(), allocate(1));
    let waited = capture(stream, || assert!(read(stream, address, 1).is_err()));
    assert_eq!(waited, Err(CUresult::CUDA_ERROR_STREAM_CAPTURE_INVALIDATED));
}
