//! Arrays in host memory, and programs that are larger than the device.

mod generator;
mod limits;
mod network;
mod spaces;

use xlift::{Error, Executable, GpuOptions, MemorySpace, Module};

use crate::backends::gpu;

pub fn limited(bytes: usize) -> GpuOptions {
    GpuOptions { memory_limit: Some(bytes), ..GpuOptions::default() }
}

/// The device memory of a run whose arguments are donated, before the allocator rounds it up.
fn peak(executable: &Executable) -> usize {
    let is_new = |&(number, _): &(usize, _)| executable.aliases().iter().all(|alias| alias.result != number);
    let results = executable.results().iter().enumerate().filter(is_new).map(|(_, shape)| shape);
    let on_device = executable.parameters().iter().chain(results).filter(|shape| shape.memory == MemorySpace::Device);
    on_device.map(|shape| shape.device_bytes()).sum::<usize>() + executable.temporary_bytes()
}

/// Whether a plan has a kernel between the start of each transfer and the wait for it.
fn every_copy_overlaps(plan: &str) -> bool {
    let steps: Vec<_> = plan.lines().filter(|line| !line.contains("//")).collect();
    steps.iter().enumerate().filter(|(_, line)| line.contains("= copy-to-")).all(|(start, line)| {
        let wait = format!("await({})", line.split_whitespace().nth(1).unwrap());
        steps[start..].iter().take_while(|it| !it.ends_with(&wait)).any(|it| it.contains("kernel"))
    })
}

/// The least memory that a module can run in, as its refusal says.
pub fn least_memory(module: &Module) -> usize {
    match gpu(limited(0)).compile(module) {
        Err(Error::OutOfMemory { bytes, .. }) => bytes,
        other => panic!("{other:?} is no refusal of\n{module}"),
    }
}
