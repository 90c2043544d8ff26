//! Sharing the iterations of a loop among threads.
//!
//! An iteration becomes a procedure whose arena is a thread's scratch memory. Its steps do not fork again.

use std::mem;

use rustc_hash::FxHashMap;
use xlift_codegen::elementwise::stored_type;
use xlift_codegen::library::LibraryCall;
use xlift_codegen::plan::{BufferId, Home, Independent, Loop, Plan, Step};
use xlift_transfer::Partition;

use super::guarded::Guarded;
use super::products::Packing;
use super::{Writer, pointer};
use crate::cranelift;
use crate::loops::{Builder, Class, Expr, Reg, Stmt, Sum};
use crate::runtime::{Iterations, Service};
use crate::vectorize::{cell, task_count};

/// The most memory that each thread takes for the temporaries of an iteration.
const THREAD_BYTES: usize = 3 << 20;
/// An iteration with no more temporaries than this has steps too small for many threads.
const SMALL_BYTES: usize = 256 << 10;
/// A guess at the trips of a loop that data ends, and at the instructions that a routine spends on each byte.
const USUAL_TRIPS: u64 = 16;
const BYTE_COST: f64 = 0.5;
const FLOPS_PER_INSTRUCTION: f64 = 16.0;

/// Where the temporaries of an iteration are in a thread's memory.
pub(super) struct Private {
    pub offsets: FxHashMap<BufferId, usize>,
    /// The same for what its loops pack, by the offset that this has otherwise.
    pub packed: FxHashMap<usize, usize>,
    pub bytes: usize,
}

impl Private {
    /// Keeps the overlaps that they have in the plan's arena, and closes the gaps.
    fn new(plan: &Plan, repeat: &Loop, counter: BufferId, used: &[BufferId], packings: &[&Packing]) -> Self {
        let placed = |&buffer: &BufferId| match plan.buffers[buffer.index()].home {
            Home::Arena(offset) if repeat.owns(buffer) => Some((offset, buffer)),
            _ => None,
        };
        let mut placed: Vec<_> = used.iter().filter_map(placed).collect();
        placed.sort_unstable();
        let (mut offsets, mut bytes, mut end) = (FxHashMap::default(), Plan::ALIGNMENT, 0usize);
        offsets.insert(counter, 0);
        for (offset, buffer) in placed {
            let start = bytes - end.saturating_sub(offset).min(bytes);
            let size = plan.bytes(buffer).next_multiple_of(Plan::ALIGNMENT);
            offsets.insert(buffer, start);
            (bytes, end) = (bytes.max(start.saturating_add(size)), offset.saturating_add(size).max(end));
        }
        let mut packed = FxHashMap::default();
        for packing in packings {
            packed.extend(packing.call.packed.map(|offset| (offset, bytes)));
            bytes = bytes.saturating_add(packing.bytes);
        }
        Self { offsets, packed, bytes }
    }
}

impl Writer<'_> {
    /// Writes a loop as a call that shares out its iterations, if they are independent and that pays.
    pub(super) fn share_iterations(&mut self, step: &Step, repeat: &Loop) -> bool {
        let (Some(independent), Some(trips), None) = (&repeat.independent, repeat.trips, &self.private) else {
            return false;
        };
        let mut calls_host = false;
        step.walk(&mut |step| calls_host |= matches!(step, Step::HostCall(_)));
        let (tasks, mut shared) = (task_count(self.cost(step)).min(trips as usize), step.buffers());
        shared.sort_unstable();
        shared.dedup();
        let packings = self.products.packings_within(&repeat.body);
        let private = Private::new(self.plan, repeat, independent.counter, &shared, &packings);
        let has_enough = 2 * tasks >= self.threads || private.bytes <= SMALL_BYTES;
        if calls_host || tasks < 2 || !has_enough || private.bytes > THREAD_BYTES {
            return false;
        }
        shared.retain(|buffer| !private.offsets.contains_key(buffer));
        // The others are found through the program's table.
        shared.retain(|&buffer| self.moved.contains_key(&buffer) || self.plan.is_temporary(buffer));

        let (mut builder, [table, scratch, run, iteration]) = Builder::new(cranelift::VECTOR_BYTES);
        let [outer_table, flag] = [0, 1].map(|slot| pointer(&mut builder, table, slot).base);
        let addresses = (2..).zip(&shared).map(|(slot, &buffer)| (buffer, pointer(&mut builder, table, slot).base));
        let addresses = addresses.collect();
        let (private_bytes, workspace_bytes) = (private.bytes, mem::take(&mut self.workspace_bytes));
        let first_service = self.services.len();
        self.private = Some(private);
        let outer = self.guarded.take();
        self.guarded = outer.as_ref().map(Guarded::inner);
        let procedure = self.helper(builder, [outer_table, scratch, run, flag], addresses, |this| {
            let count = this.builder.sum(Sum::of(iteration, independent.step, independent.first));
            this.set_counter(independent, count);
            this.steps(&repeat.body);
        });
        self.private = None;
        let scratch_bytes = private_bytes.saturating_add(mem::replace(&mut self.workspace_bytes, workspace_bytes));
        let scratch = mem::replace(&mut self.guarded, outer).map_or(Partition::whole(scratch_bytes), |own| own.memory);
        let task_bytes = self.services[first_service..].iter().fold(0, |most, service| match service {
            Service::Library { routine, .. } => routine.task_bytes().max(self.products.task_bytes).max(most),
            _ => most,
        });

        let addresses = [vec![self.arguments[0].into(), self.arguments[3].into()], self.addresses(&shared)].concat();
        let iterations = Iterations { procedure, trips, tasks, period: independent.period, scratch, task_bytes };
        self.serve_at(Service::Iterations(iterations), addresses);
        let last = independent.first.wrapping_add(independent.step.wrapping_mul(trips as i64));
        let last = self.builder.sum(Sum::constant(last));
        self.set_counter(independent, last);
        true
    }

    fn set_counter(&mut self, &Independent { counter, element, .. }: &Independent, count: Reg) {
        let address = self.address(counter);
        let value = self.builder.pure(Class::Scalar(stored_type(element)), Expr::FromIndex(count));
        self.builder.push(Stmt::Store(address, cell(element), 1, value));
    }

    /// The instructions that a step executes, roughly.
    fn cost(&self, step: &Step) -> f64 {
        let all = |steps: &[Step]| steps.iter().map(|step| self.cost(step)).sum::<f64>();
        match step {
            Step::Kernel(number, ..) => self.kernels[*number].tiling.cost,
            Step::Library(LibraryCall::Contraction(_), _, _, origin) => origin.work().flops / FLOPS_PER_INSTRUCTION,
            Step::Loop(repeat) => {
                repeat.trips.unwrap_or(USUAL_TRIPS) as f64 * (all(&repeat.condition) + all(&repeat.body))
            }
            Step::Branch(_, branches) => branches.iter().map(|branch| all(branch)).fold(0.0, f64::max),
            _ => step.buffers().into_iter().map(|buffer| self.plan.bytes(buffer) as f64 * BYTE_COST).sum(),
        }
    }
}
