//! Graphs, captured and built.

use std::collections::BTreeSet;
use std::ptr::{null, null_mut};

use cudarc::driver::sys::*;

use crate::device::{Kernel, allocate, fill, follow, read, stream};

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
fn branches_run_in_any_order() {
    let (main, side, kernel, address) = (stream(), stream(), Kernel::new(INCREMENT), allocate(1));
    let graph = capture(main, || {
        follow(side, main);
        fill(side, address, 0, 1);
        kernel.launch(main, 1, 1, address);
        follow(main, side);
    });
    let instance = instantiate(graph.unwrap());
    assert_eq!((0..64).map(|_| replay(instance, main, address)).collect::<BTreeSet<_>>(), [0, 1].into());
}

#[test]
fn a_capture_must_join_its_branches_and_may_not_wait() {
    let (main, side, address) = (stream(), stream(), allocate(1));
    let unjoined = capture(main, || {
        follow(side, main);
        fill(side, address, 0, 1);
    });
    assert_eq!(unjoined, Err(CUresult::CUDA_ERROR_STREAM_CAPTURE_UNJOINED));
    let waited = capture(main, || assert!(read(main, address, 1).is_err()));
    assert_eq!(waited, Err(CUresult::CUDA_ERROR_STREAM_CAPTURE_INVALIDATED));
}

#[test]
fn nodes_are_added_and_changed() {
    let (stream, kernel, mut counter, copy) = (stream(), Kernel::new(INCREMENT), allocate(1), allocate(1));
    let (mut graph, mut nodes, context) = (null_mut(), [null_mut(); 3], null_mut());
    let mut set = CUDA_MEMSET_NODE_PARAMS { dst: counter, pitch: 0, value: 100, elementSize: 4, width: 1, height: 1 };
    // SAFETY: zeros are valid in every field but the memory types, which are set before the value is used.
    unsafe {
        let mut moved = std::mem::MaybeUninit::<CUDA_MEMCPY3D>::zeroed();
        (&raw mut (*moved.as_mut_ptr()).srcMemoryType).write(CUmemorytype::CU_MEMORYTYPE_DEVICE);
        (&raw mut (*moved.as_mut_ptr()).dstMemoryType).write(CUmemorytype::CU_MEMORYTYPE_DEVICE);
        let mut moved = moved.assume_init();
        (moved.srcDevice, moved.dstDevice, moved.WidthInBytes, moved.Height, moved.Depth) = (counter, copy, 4, 1, 1);
        let mut parameters = [(&raw mut counter).cast()];
        let mut launch: CUDA_KERNEL_NODE_PARAMS = std::mem::zeroed();
        (launch.func, launch.kernelParams) = (kernel.function, parameters.as_mut_ptr());
        [launch.gridDimX, launch.gridDimY, launch.gridDimZ, launch.blockDimX, launch.blockDimY, launch.blockDimZ] =
            [1; 6];

        cuGraphCreate(&mut graph, 0).result().unwrap();
        cuGraphAddMemsetNode(&mut nodes[0], graph, null(), 0, &set, context).result().unwrap();
        cuGraphAddKernelNode_v2(&mut nodes[1], graph, &nodes[0], 1, &launch).result().unwrap();
        cuGraphAddMemcpyNode(&mut nodes[2], graph, &nodes[1], 1, &moved, context).result().unwrap();
        let instance = instantiate(graph);
        assert_eq!(replay(instance, stream, copy), 101);

        (set.value, launch.blockDimX) = (200, 7);
        cuGraphExecMemsetNodeSetParams(instance, nodes[0], &set, context).result().unwrap();
        cuGraphExecKernelNodeSetParams_v2(instance, nodes[1], &launch).result().unwrap();
        assert_eq!(replay(instance, stream, copy), 207);
        assert_eq!(cuGraphExecKernelNodeSetParams_v2(instance, nodes[0], &launch), CUresult::CUDA_ERROR_INVALID_VALUE);
    }
}
