//! Loops of small kernels, each as one procedure with no calls, and with its scalars in registers.

use rustc_hash::{FxHashMap, FxHashSet};
use xlift_codegen::elementwise::stored_type;
use xlift_codegen::kernel::Action;
use xlift_codegen::plan::{BufferId, Loop, Plan, Step};
use xlift_hlo::ElementType;

use super::{INLINE_COPY, Writer};
use crate::loops::{Address, Class, Expr, Reg, Stmt, Sum};
use crate::vectorize::{Tiling, cell, task_count};

/// The most steps in such a loop, and the most instructions that one of them executes.
const STEPS: usize = 48;
const KERNEL_COST: f64 = 1500.0;
/// The most elements of an array that is held in registers, and of all that live from one iteration to the next.
const HELD_ELEMENTS: usize = 8;
const CARRIED_ELEMENTS: usize = 12;

/// The loops of a plan that calls would slow down.
pub struct CompactLoops {
    /// Each loop's predicate, which no other has.
    predicates: FxHashSet<BufferId>,
    /// For each kernel, whether a step outside those loops runs it.
    pub is_called: Vec<bool>,
}

impl CompactLoops {
    pub fn find(plan: &Plan, tilings: &[Tiling]) -> Self {
        let mut found = Self { predicates: FxHashSet::default(), is_called: vec![false; tilings.len()] };
        // The steps inside a loop are visited right after it.
        let mut inside = 0;
        plan.for_each_step(|step| match step {
            _ if inside > 0 => inside -= 1,
            Step::Kernel(number, ..) => found.is_called[*number] = true,
            Step::Loop(repeat) if step.size() <= STEPS && is_compact(plan, repeat, tilings) => {
                found.predicates.insert(repeat.predicate);
                inside = step.size() - 1;
            }
            _ => {}
        });
        found
    }

    pub(super) fn contains(&self, repeat: &Loop) -> bool {
        self.predicates.contains(&repeat.predicate)
    }
}

/// Whether a loop has only small kernels, small copies and branches, and too little work for threads to share.
fn is_compact(plan: &Plan, repeat: &Loop, tilings: &[Tiling]) -> bool {
    let (mut fits, mut total) = (repeat.swaps.is_empty(), 0.0);
    for inner in repeat.condition.iter().chain(&repeat.body) {
        inner.walk(&mut |inner| {
            fits &= match inner {
                Step::Kernel(number, ..) => {
                    total += tilings[*number].cost;
                    tilings[*number].cost <= KERNEL_COST
                }
                Step::Copy(_, to, _) => plan.buffers[to.index()].shape.elements() <= INLINE_COPY / 2,
                _ => matches!(inner, Step::Branch(..)),
            }
        });
    }
    let shared = repeat.trips.filter(|_| repeat.independent.is_some());
    fits && shared.is_none_or(|trips| task_count(trips as f64 * total) == 1)
}

/// The arrays that a loop writes and that can be held in registers: it names each element by a constant, as one type,
/// and writes outside any branch or inner loop.
fn held(plan: &Plan, repeat: &Loop) -> Vec<BufferId> {
    let (mut written, mut refused) = (Vec::new(), FxHashSet::default());
    let shape = |buffer: BufferId| &plan.buffers[buffer.index()].shape;
    for step in repeat.condition.iter().chain(&repeat.body) {
        match step {
            Step::Kernel(number, buffers, _) => {
                let kernel = &plan.kernels[*number];
                let is_retyped =
                    |&(own, buffer): &(usize, &BufferId)| kernel.buffers[own].element != shape(*buffer).element;
                refused.extend(buffers.iter().enumerate().filter(is_retyped).map(|(_, buffer)| *buffer));
                written.extend(&buffers[kernel.inputs..]);
                for nest in &kernel.nests {
                    let is_straight = nest.axes.is_empty() && matches!(nest.action, Action::Stores(_));
                    let moving = nest.loaded().filter(|(_, index)| index.as_constant().is_none());
                    let looped = nest.written().filter(|(_, index)| !is_straight || index.as_constant().is_none());
                    refused.extend(moving.chain(looped).filter_map(|(own, _)| buffers.get(own)));
                }
            }
            Step::Copy(from, to, _) if shape(*from).element == shape(*to).element => written.push(*to),
            _ => refused.extend(step.buffers()),
        }
    }
    written.sort_unstable();
    written.dedup();
    let mut carried = 0;
    written.retain(|&buffer| {
        let (element, elements) = (shape(buffer).element, shape(buffer).elements());
        // A narrower element changes on its way through memory.
        let is_whole = element == ElementType::Pred || (element.bits() >= 32 && !element.is_complex());
        let fits = is_whole && elements <= HELD_ELEMENTS && !refused.contains(&buffer);
        carried += if fits && !repeat.owns(buffer) { elements } else { 0 };
        fits && (carried <= CARRIED_ELEMENTS || repeat.owns(buffer))
    });
    written
}

/// The register that holds each element, by the address that stands for it.
struct Held {
    /// For what lives across iterations: its variable, and the store that puts it back.
    carried: FxHashMap<Address, Reg>,
    stores: Vec<Stmt>,
    /// For the others: the base that stands for each array, and what was last stored.
    bases: FxHashSet<Reg>,
    last: FxHashMap<Address, Reg>,
}

impl Held {
    fn replace(&mut self, statements: &mut Vec<Stmt>) {
        for mut statement in std::mem::take(statements) {
            match &mut statement {
                Stmt::Let(_, expr) => {
                    if let Expr::Load(address, ..) = expr
                        && self.bases.contains(&address.base)
                    {
                        *expr = Expr::Copy(self.carried.get(address).copied().unwrap_or_else(|| self.last[address]));
                    }
                }
                &mut Stmt::Store(address, _, _, value) if self.bases.contains(&address.base) => {
                    statements.extend(self.carried.get(&address).map(|&variable| Stmt::Set(variable, value)));
                    self.last.insert(address, value);
                    continue;
                }
                Stmt::For { body, .. } => self.replace(body),
                Stmt::While { head, body, .. } | Stmt::If(_, head, body) => {
                    self.replace(head);
                    self.replace(body);
                }
                Stmt::Return(_) => statements.extend(self.stores.iter().cloned()),
                _ => {}
            }
            statements.push(statement);
        }
    }
}

impl Writer<'_> {
    /// Calls a new procedure of one of the [`CompactLoops`].
    pub(super) fn compact(&mut self, repeat: &Loop) {
        self.outline(self.vector_bytes, |this| this.repeat_in_registers(repeat));
    }

    fn repeat_in_registers(&mut self, repeat: &Loop) {
        let (carried, stores, bases, last) = Default::default();
        let mut registers = Held { carried, stores, bases, last };
        for buffer in held(self.plan, repeat) {
            let (home, shape) = (self.address(buffer), &self.plan.buffers[buffer.index()].shape);
            let base = self.builder.pinned(Class::Index, Expr::Constant(0));
            for position in (0..shape.elements() as i64).filter(|_| !repeat.owns(buffer)) {
                let (position, cell) = (Sum { offset: position, ..Sum::default() }, cell(shape.element));
                let [home, name] =
                    [home, base.into()].map(|array| self.builder.address(array, &position, cell.bytes.into()));
                let first = self.builder.pinned(Class::Scalar(stored_type(shape.element)), Expr::Load(home, cell, 1));
                let variable = self.builder.variable(first);
                registers.carried.insert(name, variable);
                registers.stores.push(Stmt::Store(home, cell, 1, variable));
            }
            registers.bases.insert(base);
            self.moved.insert(buffer, base);
        }
        self.inlines_kernels = true;
        let mut statements = self.block(|this| this.repeat(repeat));
        self.inlines_kernels = false;
        registers.replace(&mut statements);
        statements.into_iter().chain(registers.stores).for_each(|statement| self.builder.push(statement));
    }
}
