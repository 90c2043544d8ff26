//! Keeping arrays in host memory: those that a program puts there, and those for which the device has no room.
//!
//! 1. Before fusion, [`stacks`] makes loops move the rows of some stacks one at a time.
//! 2. In the plan, [`marks`] turns what the passes left of host copies into transfers.
//! 3. [`uses`] finds on which side each step needs each buffer.
//! 4. [`evict`] picks the idle stretches that buffers spend on the host.
//! 5. [`rewrite`] gives each stay on the device a buffer of its own, with transfers between them.
//! 6. [`overlap`] starts those early and awaits them late.
//!
//! Arguments, results and constants in device memory never move.

mod blame;
mod evict;
mod marks;
mod overlap;
mod rewrite;
mod stacks;
mod uses;

pub use stacks::{Stacks, offload_stacks};
use xlift_hlo::{Alias, MemorySpace, Module, Op};

use self::marks::Marked;
use self::uses::Block;
use super::{Home, Plan, arena};
use crate::all_instructions;

/// The sixteenths of an arena that are filled in turn, until the gaps between its buffers fit in the rest.
const FILLS: [usize; 7] = [16, 15, 14, 13, 12, 8, 4];

/// Whether a module, as it was read, takes, returns or puts any array in host memory.
pub fn uses_host_memory(module: &Module) -> bool {
    module.parameters().into_iter().chain(module.results()).any(|shape| shape.memory == MemorySpace::Host)
        || all_instructions(module).any(|instruction| instruction.op == Op::CopyTo(MemorySpace::Host))
}

/// The aliases that a device with its own memory can honour.
pub fn aliases_within_spaces(module: &Module) -> Vec<Alias> {
    let (parameters, results) = (module.parameters(), module.results());
    module.aliases.iter().copied().filter(|it| parameters[it.parameter].memory == results[it.result].memory).collect()
}

impl Plan {
    /// Puts the parameters and results in the memory spaces that they have in the module as it was read.
    pub fn take_spaces_from(&mut self, module: &Module) {
        let (parameters, results) = (module.parameters(), module.results());
        for buffer in &mut self.buffers {
            match buffer.home {
                Home::Parameter(number) => buffer.shape.memory = parameters[number].memory,
                Home::Result(number) => buffer.shape.memory = results[number].memory,
                Home::Constant(_) | Home::Arena(_) => {}
            }
        }
    }

    /// This plan with the transfers that its program asks for, and with as many swaps as bring its arena down to
    /// `bytes`. If none do, the error is the plan with the smallest arena. Kernels stay as they are.
    pub fn swapped(&self, bytes: usize) -> Result<Self, Box<Self>> {
        let attempt = |marked: &Marked, target: usize| {
            let mut plan = rewrite::rewrite(&marked.plan, &Block::of(marked), target);
            arena::place(&mut plan);
            plan
        };
        let fitting = |marked, fill| Some(attempt(marked, bytes / 16 * fill)).filter(|plan| plan.arena_bytes <= bytes);
        let roomy = Marked::new(self, true);
        if let Some(plan) = fitting(&roomy, 16) {
            return Ok(plan);
        }
        let plain = Marked::new(self, false);
        let smallest = attempt(&plain, 0);
        if smallest.arena_bytes > bytes {
            return Err(Box::new(smallest));
        }
        let mut tries = [&roomy, &plain].into_iter().flat_map(|marked| FILLS.map(|fill| (marked, fill))).skip(1);
        Ok(tries.find_map(|(marked, fill)| fitting(marked, fill)).unwrap_or(smallest))
    }

    /// The size of the second arena, which holds the temporary buffers in host memory.
    pub fn host_arena_bytes(&self) -> usize {
        let ends = self.buffers.iter().filter_map(|buffer| match (&buffer.home, buffer.shape.memory) {
            (Home::Arena(offset), MemorySpace::Host) => Some(offset.saturating_add(buffer.shape.device_bytes())),
            _ => None,
        });
        ends.max().unwrap_or(0)
    }
}
