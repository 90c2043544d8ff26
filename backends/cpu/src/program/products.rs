//! Planning a program's products, so that an operand which a loop never changes is packed once, before that loop.

use std::ptr;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use xlift_codegen::library::{Contraction, LibraryCall};
use xlift_codegen::plan::{BufferId, Loop, Plan, Step};

use super::Layout;
use crate::compile::Machine;
use crate::isa::Isa;
use crate::library::Routine;
use crate::library::contraction::{self, Steady};

/// The most bytes of packed operands that are kept at one time, for each thread.
const KEPT_BYTES: usize = 3 << 20;
/// The most operands that are packed before one loop.
const KEPT_OPERANDS: usize = 64;

/// A routine, and the offset of the packed operand that is its last buffer.
#[derive(Clone)]
pub(super) struct Call {
    pub routine: Arc<Routine>,
    pub packed: Option<usize>,
}

/// A call that packs an operand into this many bytes, before a loop.
#[derive(Clone)]
pub(super) struct Packing {
    pub call: Call,
    pub operand: BufferId,
    pub bytes: usize,
}

/// The products of a plan.
#[derive(Default)]
pub(super) struct Products {
    /// The memory that packed operands need.
    pub packed_bytes: usize,
    /// The most scratch that a thread needs for any.
    pub task_bytes: usize,
    calls: FxHashMap<*const Step, Call>,
    packings: FxHashMap<*const Loop, Vec<Packing>>,
}

impl Products {
    pub fn new(plan: &Plan, layout: &Layout, &Machine { isa, team, .. }: &Machine) -> Self {
        let (products, planned, loops) = Default::default();
        let mut planner =
            Planner { plan, layout, isa, room: KEPT_BYTES * team.threads(), products, planned, loops, kept_bytes: 0 };
        planner.visit(&plan.steps, 0);
        planner.products
    }

    /// The call for a step of the plan that is a product.
    pub fn call(&self, step: &Step) -> Call {
        self.calls[&ptr::from_ref(step)].clone()
    }

    /// What is packed before a loop of the plan.
    pub fn packings(&self, repeat: &Loop) -> &[Packing] {
        self.packings.get(&ptr::from_ref(repeat)).map_or(&[], Vec::as_slice)
    }

    /// What is packed before the loops among these steps and inside them.
    pub fn packings_within(&self, steps: &[Step]) -> Vec<&Packing> {
        let mut packings = Vec::new();
        for step in steps {
            step.walk(&mut |step| {
                if let Step::Loop(repeat) = step {
                    packings.extend(self.packings(repeat));
                }
            });
        }
        packings
    }
}

/// A product's plan, and its routines that pack and multiply.
type Planned = (Arc<contraction::Plan>, [Arc<Routine>; 2]);

struct Planner<'a> {
    plan: &'a Plan,
    layout: &'a Layout,
    isa: Isa,
    room: usize,
    products: Products,
    planned: FxHashMap<(&'a Contraction, [Steady; 2]), Planned>,
    /// The loops being visited, outermost first, each with the buffers that it writes.
    loops: Vec<(&'a Loop, FxHashSet<BufferId>)>,
    /// The packed bytes within the outermost of them.
    kept_bytes: usize,
}

impl<'a> Planner<'a> {
    /// The loops from number `outermost` on run these steps in every iteration.
    fn visit(&mut self, steps: &'a [Step], outermost: usize) {
        for step in steps {
            match step {
                Step::Library(LibraryCall::Contraction(call), _, buffers, _) => {
                    let call = self.product(call, buffers, outermost);
                    self.products.calls.insert(step, call);
                }
                Step::Loop(repeat) => {
                    let mut written = FxHashSet::default();
                    step.walk(&mut |step| written.extend(self.plan.written(step)));
                    self.loops.push((repeat, written));
                    self.visit(&repeat.condition, outermost);
                    self.visit(&repeat.body, outermost);
                    self.loops.pop();
                    self.kept_bytes = if self.loops.is_empty() { 0 } else { self.kept_bytes };
                }
                Step::Branch(_, branches) => branches.iter().for_each(|branch| self.visit(branch, self.loops.len())),
                _ => {}
            }
        }
    }

    fn product(&mut self, call: &'a Contraction, buffers: &[BufferId], outermost: usize) -> Call {
        if let Some(constant) = buffers.iter().find_map(|buffer| self.layout.packed.get(buffer)) {
            self.products.task_bytes = self.products.task_bytes.max(constant.task_bytes);
            return Call { routine: constant.routine.clone(), packed: None };
        }
        let keeper =
            |side: usize| self.loops[outermost..].iter().find(|(_, written)| !written.contains(&buffers[side]));
        let keepers = [0, 1].map(|side| keeper(side).map(|&(repeat, _)| repeat));
        let steady = keepers.map(|keeper| keeper.map_or(Steady::No, |_| Steady::InLoop));
        let (plan, [pack, multiply]) = self.planned.entry((call, steady)).or_insert_with(|| {
            let plan = Arc::new(contraction::Plan::for_isa(call, self.isa, steady));
            (plan.clone(), plan.routines().map(Arc::new))
        });
        self.products.task_bytes = self.products.task_bytes.max(plan.task_bytes());
        let packed = plan.packed().and_then(|(side, bytes)| {
            let packings = self.products.packings.entry(keepers[side]?).or_default();
            let (operand, bytes) = (buffers[side], bytes.next_multiple_of(Plan::ALIGNMENT));
            if let Some(twin) = packings.iter().find(|it| it.operand == operand && Arc::ptr_eq(&it.call.routine, pack))
            {
                return twin.call.packed;
            }
            let (start, end) = (self.kept_bytes, self.kept_bytes + bytes);
            (end <= self.room && packings.len() < KEPT_OPERANDS).then(|| {
                packings.push(Packing { call: Call { routine: pack.clone(), packed: Some(start) }, operand, bytes });
                (self.kept_bytes, self.products.packed_bytes) = (end, self.products.packed_bytes.max(end));
                start
            })
        });
        Call { routine: multiply.clone(), packed }
    }
}
