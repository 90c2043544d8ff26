//! Choosing the values that are computed once and kept.
//!
//! One backward walk counts how often each value would be computed if its readers did that themselves.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::access::reads;
use super::reasons::Cause;
use super::role::{Role, Roles, destinations};
use crate::passes::cheap::{is_cheap, loads_one_array};
use crate::passes::{Reduction, UNROLLED_TERMS};
use crate::{Computation, Id, Instruction, Op};

/// The most copies of one instruction's code, and of a costly one's.
const COPIES: u32 = 32;
const COSTLY_COPIES: u32 = 4;
/// The longest chain of cheap ops that may be computed more than once for each element.
const REPEATED_OPS: u32 = 8;
/// The longest chain of instructions between two stages. Lowering recurses on it.
const DEPTH: u32 = 160;
/// The most reshapes in such a chain. Each can multiply the size of an index expression.
const RESHAPES: u32 = 4;
/// The most pieces that a reader may have to select among.
const SELECTED_PIECES: usize = 8;

/// One way in which a stage reads a value.
#[derive(Clone, Copy)]
struct Read {
    stage: Id,
    /// Identifies the index arithmetic between them. Equal reads share their work.
    path: u64,
    /// The elements that it computes.
    count: f64,
    /// The copies of code that it needs.
    copies: u32,
}

/// What the readers of a value ask of it.
#[derive(Clone, Default)]
struct Demand {
    reads: SmallVec<[Read; 2]>,
    chain: Chain,
    /// A reader that is outside any loop fusion, or the root if that is this value.
    needs_memory: Option<Id>,
}

/// The worst of the chains of instructions from a value to the stages that would compute it.
#[derive(Clone, Copy, Default)]
struct Chain {
    depth: u32,
    reshapes: u32,
    repeated: u32,
    /// It ends in a reduction loop, which cannot be cut where a concatenation or padding changes source.
    is_reduced: bool,
}

/// How a value reaches its readers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Placement {
    /// Readers compute it, or nothing reads it.
    Inlined,
    /// Fused readers compute it, as that is free, and a stage writes it for the others.
    Exposed,
    /// Readers load it.
    Kept,
}

/// The placement of each instruction.
pub(super) struct Stages {
    placements: Vec<Placement>,
    /// Why values are not inlined, if that is to be explained.
    pub causes: Option<Vec<(Id, Cause)>>,
}

impl Stages {
    pub fn of(&self, id: Id) -> Placement {
        self.placements[id.index()]
    }

    pub fn choose(computation: &Computation, roles: &Roles, explains: bool) -> Self {
        let early = early_reads(computation, roles);
        let mut demands = vec![Demand::default(); computation.instructions().len()];
        let mut placements = vec![Placement::Inlined; demands.len()];
        let mut causes = explains.then(Vec::new);
        demands[computation.root().index()].needs_memory = Some(computation.root());
        for (id, instruction) in computation.iter().rev() {
            let mut demand = std::mem::take(&mut demands[id.index()]);
            demand.reads.sort_unstable_by_key(|read| (read.stage, read.path));
            demand.reads.dedup_by_key(|read| (read.stage, read.path));
            // More than enough to make any producer a stage.
            demand.reads.truncate(COPIES as usize + 1);
            let renames = matches!(instruction.op, Op::Reshape(_) | Op::GetTupleElement(_));
            let costs_nothing = instruction.operands.is_empty() || demand.reads.is_empty();
            let cause = match roles.of(id) {
                Role::Free if costs_nothing => None,
                Role::Free => early[id.index()].or(demand.chain.excess()),
                Role::Map => early[id.index()].or_else(|| reason_to_keep(computation, id, &mut demand)),
                role => Some(Cause::Role(role)),
            };
            let placement = match cause {
                Some(_) => Placement::Kept,
                None if demand.needs_memory.is_some() && !renames => Placement::Exposed,
                None => Placement::Inlined,
            };
            placements[id.index()] = placement;
            if let Some(causes) = &mut causes {
                causes.extend(cause.or(demand.needs_memory.map(Cause::Loaded)).map(|cause| (id, cause)));
            }

            let owner = roles.owner(id);
            let in_memory = match roles.of(owner) {
                Role::Opaque | Role::Product => instruction.operands.len(),
                Role::InPlace => destinations(instruction).len(),
                _ => 0,
            };
            for &operand in &instruction.operands[..in_memory] {
                let is_product = roles.of(owner) == Role::Product;
                let source = if is_product { roles.viewed(computation, operand).0 } else { operand };
                demands[source.index()].needs_memory = Some(id);
            }
            if renames && placement == Placement::Inlined && demand.needs_memory.is_some() {
                demands[instruction.operands[0].index()].needs_memory = demand.needs_memory;
            }
            if in_memory == instruction.operands.len() {
                continue;
            }
            if placement == Placement::Kept {
                demand = Demand::default();
                demand.chain.is_reduced = roles.of(id) == Role::Fold;
            }
            if placement != Placement::Inlined {
                demand.reads.push(Read { stage: owner, path: 0, count: instruction.elements() as f64, copies: 1 });
            }
            for (number, operand) in instruction.operands.iter().enumerate().skip(in_memory) {
                demand.pass_on(computation, id, number, &mut demands[operand.index()]);
            }
        }
        Self { placements, causes }
    }
}

impl Chain {
    /// How it is too long, if it is.
    fn excess(self) -> Option<Cause> {
        (self.depth >= DEPTH).then_some(Cause::LongChain).or((self.reshapes > RESHAPES).then_some(Cause::Reshapes))
    }
}

impl Demand {
    /// Adds what computing `id` for this demand asks of one of its operands.
    fn pass_on(&self, computation: &Computation, id: Id, number: usize, operand: &mut Demand) {
        if self.reads.is_empty() {
            return;
        }
        let instruction = &computation[id];
        let source = &computation[instruction.operands[number]];
        let share = reads(computation, id, number) / instruction.elements() as f64;
        let copies = match Reduction::of(computation, id) {
            Some(Reduction::Terms(terms)) if terms <= UNROLLED_TERMS => terms as u32,
            _ => 1,
        };
        // The inputs of a reduction or a scatter are all read at one index, but the pieces of other ops are not.
        let piece = if matches!(instruction.op, Op::Reduce { .. } | Op::ReduceWindow { .. }) { 0 } else { number };
        let step =
            (!instruction.is_pointwise()).then(|| FxBuildHasher.hash_one((&instruction.op, piece, source.dims())));
        operand.reads.extend(self.reads.iter().map(|read| Read {
            stage: read.stage,
            path: step.map_or(read.path, |step| FxBuildHasher.hash_one((read.path, step, 1u8))),
            count: read.count * share,
            copies: read.copies.saturating_mul(copies),
        }));
        let regroups = matches!(instruction.op, Op::Reshape(_))
            && !source.dims().iter().filter(|&&size| size > 1).eq(instruction.dims().iter().filter(|&&size| size > 1));
        let chain = &mut operand.chain;
        chain.depth = chain.depth.max(self.chain.depth + 1);
        chain.reshapes = chain.reshapes.max(self.chain.reshapes + u32::from(regroups));
        chain.repeated = chain.repeated.max(self.chain.repeated);
        chain.is_reduced |= self.chain.is_reduced;
    }
}

/// Why the readers of a `Map` instruction should not compute it, unless they should.
fn reason_to_keep(computation: &Computation, id: Id, demand: &mut Demand) -> Option<Cause> {
    let instruction = &computation[id];
    let has_edges = matches!(instruction.op, Op::Concatenate(_) | Op::Pad(_) | Op::DynamicUpdateSlice);
    let copies = demand.reads.iter().fold(0, |sum: u32, read| sum.saturating_add(read.copies));
    let is_cheap = is_cheap(instruction);
    let obstacle = (demand.needs_memory.map(Cause::Loaded))
        .or(demand.chain.excess())
        .or((copies > if is_cheap { COPIES } else { COSTLY_COPIES }).then_some(Cause::Copies(copies)))
        .or((has_edges && demand.chain.is_reduced).then_some(Cause::EdgesInReduction))
        .or((has_edges && instruction.operands.len() > SELECTED_PIECES).then_some(Cause::Pieces));
    if obstacle.is_some() {
        return obstacle;
    }
    let elements = instruction.elements();
    // A single value is hoisted out of its reader's loops.
    let count = |read: &Read| if elements == 1 { read.count.min(1.0) } else { read.count };
    let times = demand.reads.iter().map(count).sum::<f64>() / elements as f64;
    if times <= 1.01 {
        return None;
    }
    // Repeating a cheap op pays when it loads no more than loading its result would.
    demand.chain.repeated += 1;
    if !is_cheap {
        Some(Cause::Costly(times))
    } else if demand.chain.repeated > REPEATED_OPS {
        Some(Cause::RepeatedChain(times))
    } else {
        (!loads_one_array(computation, id)).then_some(Cause::RepeatedLoads(times))
    }
}

/// Marks the small reads of arrays that are overwritten. If such a read moved into a consumer that runs with or after
/// the write, the whole array would have to be copied.
fn early_reads(computation: &Computation, roles: &Roles) -> Vec<Option<Cause>> {
    let mut origins: Vec<Id> = Vec::with_capacity(computation.instructions().len());
    let mut writers = vec![None; computation.instructions().len()];
    for (id, instruction) in computation.iter() {
        let is_view =
            roles.of(id) == Role::Free && !matches!(instruction.op, Op::Broadcast { .. } | Op::GetTupleElement(_));
        origins.push(instruction.operands.first().filter(|_| is_view).map_or(id, |source| origins[source.index()]));
        if roles.of(roles.owner(id)) == Role::InPlace {
            destinations(instruction).iter().for_each(|array| writers[origins[array.index()].index()] = Some(id));
        }
    }
    let early = |instruction: &Instruction| {
        let is_read = matches!(instruction.op, Op::Slice(_) | Op::DynamicSlice(_) | Op::Gather { .. });
        let origin = is_read.then(|| origins[instruction.operands[0].index()])?;
        let writer = writers[origin.index()].filter(|_| 2 * instruction.elements() <= computation[origin].elements());
        writer.map(Cause::Early)
    };
    computation.instructions().iter().map(early).collect()
}
