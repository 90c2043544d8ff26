//! Matrix products and convolutions.
//!
//! A task owns a block of the result, and packs what it needs by itself, so threads never wait for each other. Each
//! sum is a chain of FMAs within a block of the depth, and the blocks are added in order.

mod block;
mod blocking;
mod kernel;
mod pack;
mod plain;
mod problem;
#[cfg(test)]
mod tests;
mod walk;

use half::{bf16, f16};
use xlift_codegen::library::Contraction;
use xlift_hlo::{ElementType, Result};

use super::vector::portable::Portable;
use super::vector::{Registers, Stored, Target, Vector};
use super::{Run, Shared, task_count};
use crate::threads::Team;
use block::{Memory, ScratchLayout};
use blocking::{Blocking, Partition};
use pack::{Pack, Unpack, pack, unpack};
use problem::Problem;

/// A contraction, ready to run.
pub(super) struct Plan {
    problem: Problem,
    blocking: Blocking,
    scratch: ScratchLayout,
    /// The bytes of one depth part's sums in the workspace.
    part_bytes: usize,
    copies: Copies,
    /// The tasks of a product that goes to [`plain`].
    plain: Option<Partition>,
    run: unsafe fn(&Self, &[*mut u8], *mut u8, &Team) -> Result<()>,
}

/// The routines that depend on the types in memory.
struct Copies {
    pack_lhs: Pack,
    pack_rhs: Pack,
    unpack: Unpack,
}

impl Copies {
    fn of<V: Vector, S: Stored<V>>() -> Self {
        Self { pack_lhs: pack::<V, S, false>, pack_rhs: pack::<V, S, true>, unpack: unpack::<V, S> }
    }
}

impl Plan {
    pub fn new(call: &Contraction, registers: Registers) -> Self {
        match registers {
            Registers::Portable => {
                let plan = Self::for_target::<Portable>(call);
                let is_plain = plain::suits(&plan.problem, call.operands.host_bytes().max(size_of::<f32>()));
                Self { plain: is_plain.then(|| plain::partition(&plan.problem, &plan.blocking)), ..plan }
            }
            #[cfg(target_arch = "x86_64")]
            Registers::Avx2 => Self::for_target::<super::vector::avx2::Avx2>(call),
            #[cfg(target_arch = "x86_64")]
            Registers::Avx512 => Self::for_target::<super::vector::avx512::Avx512>(call),
        }
    }

    fn for_target<T: Target>(call: &Contraction) -> Self
    where
        f16: Stored<T::F32>,
        bf16: Stored<T::F32>,
        f32: Stored<T::F32>,
        f64: Stored<T::F64>,
    {
        let copies = |element| match element {
            ElementType::F16 => Copies::of::<T::F32, f16>(),
            ElementType::BF16 => Copies::of::<T::F32, bf16>(),
            ElementType::F32 => Copies::of::<T::F32, f32>(),
            ElementType::F64 => Copies::of::<T::F64, f64>(),
            _ => unreachable!("a contraction has float elements, not {element}"),
        };
        let for_vector =
            if call.operands == ElementType::F64 { Self::for_vector::<T::F64> } else { Self::for_vector::<T::F32> };
        for_vector(call, Copies { unpack: copies(call.result).unpack, ..copies(call.operands) })
    }

    fn for_vector<V: Vector>(call: &Contraction, copies: Copies) -> Self {
        let scalar_bytes = size_of::<V::Scalar>();
        let problem = Problem::new(call, V::LANES, V::Target::TILE_VECTORS * V::LANES);
        let blocking = Blocking::new::<V>(&problem);
        let scratch = ScratchLayout::new::<V>(&problem, &blocking);
        let part_bytes = problem.batch * problem.rows * problem.columns.next_multiple_of(V::LANES) * scalar_bytes;
        Self { problem, blocking, scratch, part_bytes, copies, plain: None, run: Self::run_with::<V> }
    }

    unsafe fn run_with<V: Vector>(&self, buffers: &[*mut u8], workspace: *mut u8, team: &Team) -> Result<()> {
        let Self { problem, blocking, .. } = self;
        let shared = Shared((buffers, workspace));
        let fork = |partition: Partition, work: unsafe fn(&Self, &blocking::Task, Memory<'_>)| {
            let tasks = partition.tasks();
            let run = |index: usize, scratch: *mut u8| {
                let (buffers, workspace) = shared.get();
                // SAFETY: tasks write disjoint blocks of the result or of the workspace.
                unsafe { work(self, &partition.task(problem, blocking, index), Memory { buffers, workspace, scratch }) }
            };
            if partition.is_threaded() {
                team.for_each(tasks, self.scratch.bytes, &run)
            } else {
                team.for_each(1, self.scratch.bytes, &|_, scratch| (0..tasks).for_each(|index| run(index, scratch)))
            }
        };
        if let Some(partition) = self.plain {
            fork(partition, plain::multiply::<V>)?;
        } else {
            let tasks = task_count(problem.cycles, team);
            fork(Partition::new(problem, blocking, blocking.depth_parts, tasks, team.threads()), block::multiply::<V>)?;
        }
        if blocking.depth_parts > 1 {
            // The parts come from other cores' caches, at about four bytes a cycle.
            let tasks = task_count(self.shared_bytes() / 4, team);
            fork(Partition::new(problem, blocking, 1, tasks, team.threads()), block::add_parts::<V>)?;
        }
        Ok(())
    }
}

impl Run for Plan {
    fn shared_bytes(&self) -> usize {
        if self.blocking.depth_parts > 1 { self.blocking.depth_parts * self.part_bytes } else { 0 }
    }

    unsafe fn run(&self, buffers: &[*mut u8], workspace: *mut u8, team: &Team) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { (self.run)(self, buffers, workspace, team) }
    }
}
