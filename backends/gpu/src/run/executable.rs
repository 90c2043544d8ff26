//! A compiled program, and how a run of it starts.

use std::mem;
use std::sync::Arc;

use xlift_codegen::plan::{Home, Plan, Step, aliases_within_spaces};
use xlift_codegen::{Executable, Launch, RunContext};
use xlift_hlo::{ArrayShape, MemorySpace, Module, Result};
use xlift_transfer::{DeviceBuffer, Event, HostBlock, packing};

use super::queue::{Allocation, Queue};
use super::runner::Runner;
use super::script::{self, Node};
use super::sequence::Place;
use super::transfer::{new_buffer, visit};
use super::{Device, Fence, Stream};
use crate::Program;

pub struct GpuExecutable<D: Device> {
    queue: Arc<Queue<D>>,
    script: Vec<Node<D>>,
    /// Where each slot is among a run's allocations: its arguments, its results, the constants and the two arenas.
    homes: Vec<Place>,
    constants: Allocation<D>,
    /// The shape of each result, and the parameter whose memory it takes over.
    results: Vec<(ArrayShape, Option<usize>)>,
    /// The workspace comes last in it.
    arena_bytes: usize,
    host_arena_bytes: usize,
    kernel_count: usize,
}

impl<D: Device> GpuExecutable<D> {
    pub fn new(queue: &Arc<Queue<D>>, module: &Module, program: &Program, vendor_products: bool) -> Result<Self> {
        let plan = &program.plan;
        let script = queue.beside_pool(|| script::write(&queue.device, program, vendor_products))?;
        let mut results: Vec<_> = module.results().into_iter().map(|shape| (shape.clone(), None)).collect();
        aliases_within_spaces(module).iter().for_each(|alias| results[alias.result].1 = Some(alias.parameter));

        let (first_result, mut literals, mut image_bytes) = (module.parameters().len(), Vec::new(), 0);
        let (constants, arena) = (first_result + results.len(), first_result + results.len() + 1);
        let homes = plan.buffers.iter().map(|buffer| match &buffer.home {
            &Home::Parameter(slot) => Place { slot, offset: 0 },
            Home::Result(number) => Place { slot: first_result + number, offset: 0 },
            &Home::Arena(offset) => Place { slot: arena + buffer.shape.memory as usize, offset },
            Home::Constant(literal) => {
                let (offset, bytes) = (image_bytes, buffer.shape.device_bytes());
                image_bytes += bytes.next_multiple_of(Plan::ALIGNMENT);
                literals.push((literal, offset..offset + bytes));
                Place { slot: constants, offset }
            }
        });
        let homes = homes.chain([Place { slot: arena, offset: plan.arena_bytes }]).collect();
        let purpose = || format!("the program's constants on {}", D::NAME);
        let mut block = HostBlock::new(image_bytes, purpose)?;
        let image = block.first_bytes(image_bytes);
        for (literal, place) in literals {
            packing::pack(literal.shape().element, literal.bytes(), &mut image[place]);
        }
        let constants = queue.allocate(MemorySpace::Device, image.len(), 0, purpose)?;
        // SAFETY: the allocation is new, and has this size.
        let written = unsafe { queue.write(Stream::Compute, constants.address(), image) };
        queue.fence().and(written)?;

        let mut kernel_count = 0;
        plan.for_each_step(|step| kernel_count += usize::from(matches!(step, Step::Kernel(..) | Step::Library(..))));
        let arena_bytes = plan.arena_bytes.saturating_add(program.workspace_bytes);
        let (queue, host_arena_bytes) = (queue.clone(), plan.host_arena_bytes());
        Ok(Self { queue, script, homes, constants, results, arena_bytes, host_arena_bytes, kernel_count })
    }
}

impl<D: Device> Executable for GpuExecutable<D> {
    unsafe fn run(&self, arguments: &[&DeviceBuffer], context: &RunContext) -> Result<Launch> {
        let (queue, mut borrows) = (&self.queue, false);
        let mut starts = Vec::with_capacity(arguments.len() + self.results.len() + 3);
        for argument in arguments {
            starts.push(visit(queue, argument, &mut borrows)?);
        }
        let mut results = Vec::with_capacity(self.results.len());
        for (shape, donor) in &self.results {
            let (result, start) = match *donor {
                Some(parameter) => (arguments[parameter].reinterpret(shape), starts[parameter]),
                None => new_buffer(queue, shape)?,
            };
            results.push(result);
            starts.push(start);
        }
        let temporary = |space, bytes, place: &str| {
            queue.allocate(space, bytes, 0, || format!("the program's temporary arrays {place} {}", D::NAME))
        };
        let arena = temporary(MemorySpace::Device, self.arena_bytes, "on")?;
        let pinned = || temporary(MemorySpace::Host, self.host_arena_bytes, "in the pinned host memory of");
        let host_arena = (self.host_arena_bytes > 0).then(pinned).transpose()?;
        let host_start = host_arena.as_ref().map(Allocation::address).unwrap_or_default();
        starts.extend([self.constants.address(), arena.address(), host_start]);

        let slots = self.homes.iter().map(|home| starts[home.slot] + home.offset).collect();
        // SAFETY: the caller vouches for the arguments, and the rest was allocated for this plan.
        let queued = unsafe { Runner::run(queue, context, slots, &self.script) };
        let done = match borrows {
            true => queue.fence().and_then(|fence| fence.wait()).map(Event::ready),
            false => queue.event(),
        };
        Ok(Launch::new(results, queued.and(done).unwrap_or_else(|error| Err(error).into())))
    }

    fn temporary_bytes(&self) -> usize {
        self.arena_bytes
    }

    fn host_temporary_bytes(&self) -> usize {
        self.host_arena_bytes
    }

    fn kernel_count(&self) -> usize {
        self.kernel_count
    }
}

impl<D: Device> Drop for GpuExecutable<D> {
    fn drop(&mut self) {
        self.queue.retire(mem::take(&mut self.script));
    }
}
