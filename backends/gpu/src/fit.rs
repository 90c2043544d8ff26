//! Making a program fit the device's memory, or saying why it cannot.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::fmt::Write;

use xlift_codegen::plan::{Home, Plan, Stacks, aliases_within_spaces, offload_stacks, one_line, uses_host_memory};
use xlift_codegen::{Generator, Passed};
use xlift_hlo::passes::{Target, fuse_again};
use xlift_hlo::{Error, MemorySpace, Module, Result};

use crate::run::{Room, block_bytes, largest_block_within};
use crate::{GpuGenerator, Program, TARGET};

/// A program that swaps leaves one part in this many of the memory free if it can, for the small arrays that live
/// beside its runs, and for the driver.
const HEADROOM: usize = 16;
/// How many arrays a refusal names.
const NAMED_ARRAYS: usize = 8;

/// The memory that a program is compiled for.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub room: Room,
    /// What arrays take of that now. The program's arguments are taken to be among them.
    pub used: usize,
}

/// What a run takes from the allocator.
struct Footprint {
    arguments: usize,
    /// The arguments, the results and the constants.
    fixed: usize,
    workspace: usize,
}

impl Footprint {
    fn of(program: &Program) -> Self {
        let (mut arguments, mut results, mut constants) = (0usize, 0usize, 0usize);
        for buffer in program.plan.buffers.iter().filter(|buffer| buffer.shape.memory == MemorySpace::Device) {
            let bytes = buffer.shape.device_bytes();
            match buffer.home {
                Home::Parameter(_) => arguments = arguments.saturating_add(block_bytes(bytes)),
                Home::Result(_) => results = results.saturating_add(block_bytes(bytes)),
                Home::Constant(_) => constants += bytes.next_multiple_of(Plan::ALIGNMENT),
                Home::Arena(_) => {}
            }
        }
        let fixed = arguments.saturating_add(results).saturating_add(block_bytes(constants));
        Self { arguments, fixed, workspace: program.workspace_bytes }
    }

    /// The allocation that holds a plan's arena and the workspace.
    fn temporary(&self, plan: &Plan) -> usize {
        block_bytes(plan.arena_bytes.saturating_add(self.workspace))
    }

    fn peak(&self, plan: &Plan) -> usize {
        self.fixed.saturating_add(self.temporary(plan))
    }

    fn fits(&self, plan: &Plan, room: Room) -> bool {
        self.peak(plan) <= room.total && self.temporary(plan) <= room.largest
    }

    /// The largest arena that fits, or zero.
    fn arena_within(&self, room: Room) -> usize {
        largest_block_within(room.total.saturating_sub(self.fixed).min(room.largest)).saturating_sub(self.workspace)
    }
}

/// How to fuse a module.
#[derive(Clone, Copy)]
struct Recipe {
    stacks: Stacks,
    /// Whether stages share kernels. All the arrays of a kernel must be on the device together, and one kernel can be
    /// the whole of a narrow network.
    merges: bool,
}

/// The recipes that save ever more memory for ever more time. The plain one comes first, and needs `excess` too much.
fn recipes(excess: usize) -> impl Iterator<Item = Recipe> {
    let residuals = [0, excess, excess.saturating_mul(2), usize::MAX].map(Stacks::Residuals);
    let each = move |merges| residuals.into_iter().chain([Stacks::All]).map(move |stacks| Recipe { stacks, merges });
    [true, false].into_iter().flat_map(each)
}

/// A module, fused in one way. Its plan still has placement calls.
struct Candidate {
    program: Program,
    footprint: Footprint,
    /// What tells it from others: whether its stages merge, and the size of the stacks that it offloads unasked.
    key: (bool, usize),
    /// Its plan with the smallest arena, once that is known.
    smallest: OnceCell<Box<Plan>>,
}

impl Candidate {
    fn new(generator: &GpuGenerator, passed: &Passed, fused: &Module, key: (bool, usize)) -> Result<Self> {
        let mut plan = Plan::new(&Module { aliases: aliases_within_spaces(passed.read), ..fused.clone() })?;
        plan.take_spaces_from(passed.read);
        let program = generator.program(plan)?;
        Ok(Self { footprint: Footprint::of(&program), program, key, smallest: OnceCell::new() })
    }

    /// The candidate of a recipe, unless it is one of those `known`.
    fn of(generator: &GpuGenerator, passed: &Passed, recipe: Recipe, known: &[Self]) -> Result<Option<Self>> {
        let (module, bytes) = offload_stacks(passed.unfused, passed.read, recipe.stacks)?;
        let (key, target) =
            ((recipe.merges, bytes), if recipe.merges { TARGET } else { Target { cache_bytes: 0, ..TARGET } });
        let candidate = || Self::new(generator, passed, &fuse_again(&module, &target)?, key);
        known.iter().all(|it| it.key != key).then(candidate).transpose()
    }

    fn swapped(&self, room: Room) -> Option<Plan> {
        if self.smallest.get().is_some_and(|plan| !self.footprint.fits(plan, room)) {
            return None;
        }
        match self.program.plan.swapped(self.footprint.arena_within(room)) {
            Ok(plan) if self.footprint.fits(&plan, room) => return Some(plan),
            Ok(plan) => _ = self.smallest.set(Box::new(plan)),
            Err(plan) => _ = self.smallest.set(plan),
        }
        None
    }

    fn with_plan(mut self, plan: Option<Plan>) -> Program {
        self.program.plan = plan.unwrap_or(self.program.plan);
        self.program
    }
}

/// The program of a module, with the transfers that it asks for. With a budget, it also swaps as much as it must.
pub fn fit(generator: &GpuGenerator, passed: &Passed, budget: Option<Budget>) -> Result<Program> {
    let plain = Recipe { stacks: Stacks::Residuals(0), merges: true };
    let asked = uses_host_memory(passed.read).then(|| Candidate::of(generator, passed, plain, &[]));
    let (first, placed) = match asked.transpose()?.flatten() {
        Some(first) => {
            let plan = first.program.plan.swapped(usize::MAX).unwrap_or_else(|plan| *plan);
            (first, Some(plan))
        }
        None => (Candidate::new(generator, passed, passed.fused, (true, 0))?, None),
    };
    let Some(Budget { room, used }) = budget else { return Ok(first.with_plan(placed)) };
    let unswapped = placed.as_ref().unwrap_or(&first.program.plan);
    let free = Room { total: room.total.saturating_sub(used.saturating_sub(first.footprint.arguments)), ..room };
    if first.footprint.fits(unswapped, free) {
        return Ok(first.with_plan(placed));
    }

    let (peak, fits_alone) = (first.footprint.peak(unswapped), first.footprint.fits(unswapped, room));
    let roomy = Room { total: free.total.saturating_sub(room.total / HEADROOM), ..room };
    // The arguments may not be on the device yet, as when JAX is given NumPy arrays.
    let wary = Room { total: roomy.total.saturating_sub(used.min(first.footprint.arguments)), ..room };
    if let Some(plan) = (wary.total < roomy.total).then(|| first.swapped(wary)).flatten() {
        return Ok(first.with_plan(Some(plan)));
    }
    let excess = unswapped.arena_bytes.saturating_sub(first.footprint.arena_within(roomy));
    let (mut candidates, mut recipes) = (vec![first], recipes(excess).skip(1));
    // Other arrays may be gone by the time that it runs, so they are no reason to refuse it.
    for aim in [roomy, free].into_iter().chain((!fits_alone).then_some(room)) {
        for number in 0.. {
            while number == candidates.len()
                && let Some(recipe) = recipes.next()
            {
                candidates.extend(Candidate::of(generator, passed, recipe, &candidates)?);
            }
            let Some(candidate) = candidates.get(number) else { break };
            if let Some(plan) = candidate.swapped(aim) {
                return Ok(candidates.swap_remove(number).with_plan(Some(plan)));
            }
        }
    }
    if fits_alone {
        return Ok(candidates.swap_remove(0).with_plan(placed));
    }
    let smallest = candidates.iter().filter_map(|it| Some((&it.footprint, &**it.smallest.get()?)));
    let (footprint, plan) = smallest.min_by_key(|(footprint, plan)| footprint.peak(plan)).expect("one was tried");
    Err(refusal(generator.backend(), passed, footprint, plan, peak, room))
}

fn refusal(backend: &str, passed: &Passed, footprint: &Footprint, plan: &Plan, unswapped: usize, room: Room) -> Error {
    let (name, peak) = (one_line(&passed.read.name), footprint.peak(plan));
    let (bytes, what, limit) = match peak > room.total {
        true => (peak, "peak", format!("The limit is {}", room.total)),
        false => {
            (footprint.temporary(plan), "temporary arrays", format!("One allocation has at most {}", room.largest))
        }
    };
    let mut purpose = format!(
        "the {what} of `{name}` on {backend}, even with swapping. {limit} bytes, and the peak with no swaps is \
         {unswapped}. The largest arrays on the device at the peak are:"
    );
    let mut arrays = plan.arrays_at_peak(passed.fused);
    arrays.sort_by_key(|(buffer, _)| Reverse(plan.bytes(*buffer)));
    let width = arrays.first().map_or(0, |(buffer, _)| plan.bytes(*buffer).to_string().len());
    for (buffer, source) in arrays.iter().take(NAMED_ARRAYS) {
        let shape = &plan.buffers[buffer.index()].shape;
        _ = write!(purpose, "\n  {:width$} bytes: {shape}, {}", plan.bytes(*buffer), one_line(source));
    }
    if let Some(rest @ [_, ..]) = arrays.get(NAMED_ARRAYS..) {
        let bytes = rest.iter().map(|(buffer, _)| plan.bytes(*buffer)).fold(0, usize::saturating_add);
        _ = write!(purpose, "\n  and {} more, of {bytes} bytes in all", rest.len());
    }
    if footprint.workspace > 0 {
        _ = write!(purpose, "\n  besides {} bytes of workspace for kernels", footprint.workspace);
    }
    Error::OutOfMemory { bytes, purpose }
}
