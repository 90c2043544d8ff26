//! Adding nodes to a graph one by one, and changing them in an executable graph.

use super::copies::{copy, fill};
use super::modules::Launch;
use super::work::Work;
use super::{Driver, Error, Handle, Locked, Out, Status, array, give};

/// One side of a `CUDA_MEMCPY3D`.
#[repr(C)]
struct Side {
    x: u64,
    y_z_and_level: [usize; 3],
    memory_type: u32,
    host: u64,
    device: u64,
    _array_and_layout: [usize; 4],
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
struct Copy3d {
    from: Side,
    to: Side,
    width: usize,
    height_and_depth: [usize; 2],
}

/// `CUDA_MEMSET_NODE_PARAMS`.
#[repr(C)]
struct Fill {
    to: u64,
    _pitch: usize,
    value: u32,
    element_size: u32,
    width: usize,
    height: usize,
}

impl Driver {
    fn copy_node(&mut self, node: &Copy3d) -> Result<Work, Error> {
        let [from, to] = [&node.from, &node.to].map(|side| match (side.memory_type, side.y_z_and_level) {
            (1, [0, 0, 0]) if self.memory.is_pinned(side.host) => Some(side.host + side.x),
            (2 | 4, [0, 0, 0]) => Some(side.device + side.x),
            _ => None,
        });
        match (to, from, node.width, node.height_and_depth) {
            (Some(to), Some(from), 1.., [1, 1]) => Ok(copy(to, from, node.width)),
            _ => Err(self.report(Error::NOT_SUPPORTED, "a copy node must move one row of device or pinned memory")),
        }
    }

    fn fill_node(&mut self, node: &Fill) -> Result<Work, Error> {
        match (node.element_size, node.width, node.height) {
            (size @ (1 | 2 | 4), 1.., 1) => fill(node.to, &node.value.to_le_bytes()[..size as usize], node.width),
            _ => Err(self.report(Error::NOT_SUPPORTED, "a memset node must fill one row")),
        }
    }
}

/// Defines the functions that add and that change one kind of node. The context that some are also passed is unused.
macro_rules! nodes {
    ($($add:ident, $change:ident: $parameters:ty => $work:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $add(
            out: Out<Handle>,
            graph: Handle,
            dependencies: *const Handle,
            count: usize,
            parameters: Option<&$parameters>,
        ) -> Status {
            let mut driver = Locked::initialised()?;
            let work = $work(&mut driver, parameters.ok_or(Error::INVALID_VALUE)?)?;
            // SAFETY: the caller passes that many dependencies.
            give(out, driver.add_node(graph, unsafe { array(dependencies, count) }.into(), work)?)
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $change(instance: Handle, node: Handle, parameters: Option<&$parameters>) -> Status {
            let mut driver = Locked::initialised()?;
            let work = $work(&mut driver, parameters.ok_or(Error::INVALID_VALUE)?)?;
            let node = driver.instance(instance)?.nodes.get_mut(&node);
            let node = node.filter(|node| std::mem::discriminant(&node.work) == std::mem::discriminant(&work));
            node.map(|node| node.work = work).ok_or(Error::INVALID_VALUE)
        }
    )*};
}

nodes! {
    cuGraphAddKernelNode_v2, cuGraphExecKernelNodeSetParams_v2: Launch => |driver: &mut Driver, launch| {
        // SAFETY: the caller passes a pointer to each of the kernel's parameters.
        unsafe { driver.launch(launch) }
    };
    cuGraphAddMemcpyNode, cuGraphExecMemcpyNodeSetParams: Copy3d => Driver::copy_node;
    cuGraphAddMemsetNode, cuGraphExecMemsetNodeSetParams: Fill => Driver::fill_node;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuGraphAddEmptyNode(
    out: Out<Handle>,
    graph: Handle,
    dependencies: *const Handle,
    count: usize,
) -> Status {
    // SAFETY: the caller passes that many dependencies.
    give(out, Locked::initialised()?.add_node(graph, unsafe { array(dependencies, count) }.into(), Work::Nothing)?)
}
