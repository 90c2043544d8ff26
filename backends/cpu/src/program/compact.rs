//! Loops of small kernels, each as one procedure with no calls, and with its scalars in registers.

use rustc_hash::{FxHashMap, FxHashSet};
use xlift_codegen::elementwise::stored_type;
use xlift_codegen::kernel::Action;
use xlift_codegen::plan::{BufferId, Loop, Plan, Step};
use xlift_hlo::ElementType;

use super::{INLINE_COPY, Writer};
use crate::loops::{Address, Class, Expr, Reg, Stmt, Sum};
use crate::vectorize::{cell, task_count};

/// The most steps in such a loop, and the most instructions that one of them executes.
const STEPS: usize = 48;
const KERNEL_COST: f64 = 1500.0;
/// The most elements of an array that is held in registers, and of all that live from one iteration to the next.
const HELD_ELEMENTS: usize = 8;
const CARRIED_ELEMENTS: usize = 12;

/// Whether a step is a loop that calls would slow down, given the cost of each kernel.
pub(super) fn is_compact(plan: &Plan, step: &Step, cost: &dyn Fn(usize) -> f64) -> bool {
    let Step::Loop(repeat) = step else { return false };
    let (mut fits, mut total) = (repeat.swaps.is_empty() && step.size() <= STEPS, 0.0);
    for inner in repeat.condition.iter().chain(&repeat.body) {
        inner.walk(&mut |inner| {
            fits &= match inner {
                Step::Kernel(number, ..) => {
                    total += cost(*number);
                    cost(*number) <= KERNEL_COST
                }
                Step::Copy(_, to, _) => plan.buffers[to.index()].shape.elements() <= INLINE_COPY / 2,
                _ => matches!(inner, Step::Branch(..)),
            }
        });
    }
    let shared = repeat.trips.filter(|_| repeat.independent.is_some());
    fits && shared.is_none_or(|trips| task_count(trips as f64 * total) == 1)
}

/// For each kernel, whether a step outside those loops runs it.
pub fn called_kernels(plan: &Plan, cost: &dyn Fn(usize) -> f64) -> Vec<bool> {
    let mut calls = vec![0; plan.kernels.len()];
    let mut count = |step: &Step, change: isize| {
        if let Step::Kernel(number, ..) = step {
            calls[*number] += change;
        }
    };
    plan.for_each_step(|step| {
        count(step, 1);
        if is_compact(plan, step, cost) {
            step.walk(&mut |inner| count(inner, -1));
        }
    });
    calls.into_iter().map(|calls| calls > 0).collect()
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
    /// Calls a new procedure of a [compact](is_compact) loop.
    pub(super) fn compact(&mut self, step: &Step, repeat: &Loop) {
        let mut kernels = Vec::new();
        step.walk(&mut |step| kernels.extend(if let Step::Kernel(number, ..) = step { Some(*number) } else { None }));
        self.outline(self.vector_bytes, |this| this.repeat_in_registers(repeat));
        self.inlined.insert(self.helpers.len() - 1, kernels);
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
