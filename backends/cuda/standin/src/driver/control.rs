//! The functions behind [`crate::Standin`], which no real driver has.

use std::ffi::c_char;

use super::Driver;
use crate::Live;

#[unsafe(no_mangle)]
extern "C" fn standinSetSeed(seed: u64) {
    Driver::lock().rng.seed(seed);
}

#[unsafe(no_mangle)]
extern "C" fn standinSetMemoryLimit(bytes: u64) {
    Driver::lock().memory_limit = bytes as usize;
}

#[unsafe(no_mangle)]
extern "C" fn standinSetStepBudget(steps: u64) {
    Driver::lock().step_budget = steps;
}

#[unsafe(no_mangle)]
extern "C" fn standinLive(_: u64) -> Live {
    let driver = Driver::lock();
    Live {
        allocations: driver.memory.device_allocations,
        device_bytes: driver.memory.device_bytes,
        pinned_allocations: driver.memory.pinned_allocations(),
        streams: driver.streams.values().filter(|stream| !stream.destroyed).count(),
        events: driver.events.len(),
        modules: driver.modules.len(),
        graphs: driver.graphs.len() + driver.instances.len(),
    }
}

#[unsafe(no_mangle)]
extern "C" fn standinLaunches(_: u64) -> u64 {
    Driver::lock().launches
}

#[unsafe(no_mangle)]
extern "C" fn standinFault(index: u64) -> *const c_char {
    Driver::lock().faults.get(index as usize).map_or(std::ptr::null(), |report| report.as_ptr())
}
