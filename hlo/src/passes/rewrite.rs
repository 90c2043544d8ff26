//! What passes share to rebuild a computation in one forward walk.

use std::ops;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::op::Communication;
use crate::{Computation, Id, Instruction, Op, Result};

/// A short list of instructions.
pub(super) type Ids = SmallVec<[Id; 4]>;

/// What a pass has made of each combiner and comparator. Equal ones are rewritten once, and then shared.
pub(super) type Memo = FxHashMap<Arc<Computation>, Arc<Computation>>;

type Callees<'a> = SmallVec<[&'a mut Arc<Computation>; 2]>;

/// What stands for each instruction of a computation in the one being built.
pub(super) struct Renaming(Vec<Option<Id>>);

impl Renaming {
    /// A renaming of `computation` in which nothing has a name yet.
    pub fn new(computation: &Computation) -> Self {
        Self(vec![None; computation.instructions().len()])
    }

    /// A renaming in which the leading parameters stand for `arguments`.
    pub fn with_arguments(computation: &Computation, arguments: &[Id]) -> Self {
        let mut renaming = Self::new(computation);
        for (&parameter, &argument) in computation.parameters().iter().zip(arguments) {
            renaming.set(parameter, argument);
        }
        renaming
    }

    pub fn set(&mut self, old: Id, new: Id) {
        self.0[old.index()] = Some(new);
    }

    pub fn contains(&self, old: Id) -> bool {
        self.0[old.index()].is_some()
    }

    pub fn all(&self, old: &[Id]) -> Ids {
        old.iter().map(|&id| self[id]).collect()
    }

    /// `instruction`, reading the new names of its operands.
    pub fn copy(&self, instruction: &Instruction) -> Instruction {
        with_operands(instruction, self.all(&instruction.operands))
    }
}

impl ops::Index<Id> for Renaming {
    type Output = Id;

    fn index(&self, old: Id) -> &Id {
        self.0[old.index()].as_ref().expect("operands are rewritten before their users")
    }
}

/// `instruction`, reading other operands of the same shapes.
pub(super) fn with_operands(instruction: &Instruction, operands: Ids) -> Instruction {
    let Instruction { op, shape, location, .. } = instruction;
    Instruction { op: op.clone(), operands, shape: shape.clone(), location: location.clone() }
}

/// The combiners and comparators of `op`: the callees that work on single elements.
pub(super) fn scalar_callees(op: &mut Op) -> Callees<'_> {
    match op {
        Op::Scatter { combiner: callee, .. }
        | Op::Reduce { combiner: callee, .. }
        | Op::ReduceWindow { combiner: callee, .. }
        | Op::Sort { comparator: callee, .. } => smallvec![callee],
        Op::SelectAndScatter { select, scatter, .. } => smallvec![select, scatter],
        Op::Communicate(exchange) if exchange.combiner().is_some() => match Arc::make_mut(exchange) {
            Communication::AllReduce { combiner, .. }
            | Communication::ReduceScatter { combiner, .. }
            | Communication::CollectiveReduce { combiner, .. } => smallvec![combiner],
            _ => Callees::new(),
        },
        _ => Callees::new(),
    }
}

/// The condition and the body of a loop, or the branches of a `conditional`.
pub(super) fn control_callees(op: &mut Op) -> Callees<'_> {
    match op {
        Op::While { condition, body } => smallvec![condition, body],
        Op::Conditional(branches) => branches.iter_mut().collect(),
        _ => Callees::new(),
    }
}

/// Replaces each of the [`scalar_callees`] with what `rewrite` makes of it.
pub(super) fn rewrite_scalar_callees(
    op: &mut Op,
    memo: &mut Memo,
    rewrite: impl Fn(&Arc<Computation>, &mut Memo) -> Result<Arc<Computation>>,
) -> Result<()> {
    for callee in scalar_callees(op) {
        if let Some(known) = memo.get(callee) {
            *callee = known.clone();
        } else {
            let rewritten = rewrite(callee, memo)?;
            memo.insert(std::mem::replace(callee, rewritten.clone()), rewritten);
        }
    }
    Ok(())
}

/// Replaces the [`control_callees`] as well as the scalar ones.
pub(super) fn rewrite_callees(
    op: &mut Op,
    memo: &mut Memo,
    rewrite: impl Fn(&Arc<Computation>, &mut Memo) -> Result<Arc<Computation>>,
) -> Result<()> {
    for callee in control_callees(op) {
        *callee = rewrite(callee, memo)?;
    }
    rewrite_scalar_callees(op, memo, rewrite)
}

/// Whether `test` holds for an instruction of a flattened computation, or of any that it calls.
pub(super) fn any_instruction(computation: &Computation, test: &impl Fn(&Computation, &Instruction) -> bool) -> bool {
    computation.instructions().iter().any(|instruction| {
        test(computation, instruction) || instruction.op.callees().iter().any(|callee| any_instruction(callee, test))
    })
}
