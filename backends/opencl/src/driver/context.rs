//! What all clients of one device share, so that they can use each other's buffers.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;

use opencl3::command_queue::CommandQueue;
use opencl3::error_codes::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, ClError};
use xlift_gpu::run::{Device, Room, lock};
use xlift_gpu::{Capabilities, DeviceSummary};
use xlift_hlo::{Error, Result};

use super::OpenClDevice;
use super::survey::{Found, survey};

/// A device's context. It is kept until the process ends.
#[derive(Debug)]
pub struct Context {
    pub number: usize,
    pub raw: opencl3::context::Context,
    pub capabilities: Capabilities,
    pub build_options: String,
    pub room: Room,
    /// The bytes of all its buffers.
    pub allocated: AtomicUsize,
    /// Maps pinned memory, and so never waits for other work.
    pub mapper: CommandQueue,
}

impl Context {
    /// That of the device of this number, or else of the first that is usable.
    pub fn open(number: Option<usize>) -> Result<&'static Self> {
        static OPEN: Mutex<BTreeMap<usize, &Context>> = Mutex::new(BTreeMap::new());
        let found = survey().map_err(|reason| xlift_gpu::unavailable(OpenClDevice::NAME, &reason))?;
        let number = DeviceSummary::choose(OpenClDevice::NAME, found.iter().map(|it| &it.summary), number)?;
        let mut open = lock(&OPEN);
        if let Some(context) = open.get(&number) {
            return Ok(context);
        }
        let context = Self::new(number, &found[number]).map_err(failed("opening the device"))?;
        Ok(*open.entry(number).or_insert(Box::leak(Box::new(context))))
    }

    fn new(number: usize, Found { device, capabilities, build_options, .. }: &Found) -> opencl3::Result<Self> {
        let raw = opencl3::context::Context::from_device(device)?;
        Ok(Self {
            number,
            capabilities: *capabilities,
            build_options: build_options.clone(),
            room: Room { total: device.global_mem_size()? as usize, largest: device.max_mem_alloc_size()? as usize },
            allocated: AtomicUsize::new(0),
            mapper: CommandQueue::create_default(&raw, 0)?,
            raw,
        })
    }
}

/// Makes an error of the status that some action ended with.
pub fn failed<S: Into<ClError>>(action: &'static str) -> impl Fn(S) -> Error {
    move |status| match status.into() {
        // Drivers may find memory for a buffer only when it is first used.
        status if is_out_of_memory(&status) => {
            Error::InvalidArgument(format!("the OpenCL device ran out of resources while {action}: {status}"))
        }
        status => Error::Internal(format!("OpenCL failed with {status} while {action}")),
    }
}

pub fn is_out_of_memory(status: &ClError) -> bool {
    matches!(status.0, CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_RESOURCES | CL_OUT_OF_HOST_MEMORY)
}
