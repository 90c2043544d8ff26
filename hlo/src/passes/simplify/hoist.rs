//! Moves what a loop computes the same at each iteration to before it, and passes that in as more state.
//!
//! This is safe for a loop that never runs, because nothing that is hoisted can fail or run forever.

use std::sync::Arc;

use super::Simplifier;
use super::fold::is_view;
use crate::passes::rewrite::{Ids, Renaming};
use crate::{ArrayShape, Builder, Computation, Id, Op, Result};

/// An instruction of a loop's callee, and the element of the state that now holds its result.
type Hoisted = (Id, usize);

impl Simplifier<'_> {
    /// Adds a loop whose callees are already simplified.
    pub(super) fn add_hoisted_while(
        &mut self,
        mut state: Ids,
        is_invariant: &[bool],
        mut condition: Arc<Computation>,
        mut body: Arc<Computation>,
    ) -> Result<Id> {
        let from_condition = self.hoist(&condition, is_invariant, &mut state)?;
        let from_body = self.hoist(&body, is_invariant, &mut state)?;
        if state.len() > is_invariant.len() {
            condition = self.with_state(&condition, &state, &from_condition)?;
            body = self.with_state(&body, &state, &from_body)?;
        }
        self.add_verbatim(Op::While { condition, body }, &state)
    }

    /// Adds each hoisted result to `state`. Those that only fed others are pruned later.
    fn hoist(&mut self, callee: &Computation, is_invariant: &[bool], state: &mut Ids) -> Result<Vec<Hoisted>> {
        let is_worthwhile = worth_hoisting(callee, is_invariant);
        let mut is_needed = is_worthwhile.clone();
        for (id, instruction) in callee.iter().rev() {
            if is_needed[id.index()] {
                instruction.operands.iter().for_each(|operand| is_needed[operand.index()] = true);
            }
        }
        let (mut renaming, mut hoisted) = (Renaming::with_arguments(callee, state), Vec::new());
        for (id, instruction) in callee.iter() {
            if is_needed[id.index()] && !renaming.contains(id) {
                renaming.set(id, self.import(renaming.copy(instruction))?);
            }
            if is_worthwhile[id.index()] && instruction.shape.as_array().is_some() {
                hoisted.push((id, state.len()));
                state.push(renaming[id]);
            }
        }
        Ok(hoisted)
    }

    /// `callee` with a parameter for each element of the longer `state`. A body passes the new ones through.
    fn with_state(&self, callee: &Computation, state: &[Id], hoisted: &[Hoisted]) -> Result<Arc<Computation>> {
        let mut builder = Builder::new(callee.name());
        let parameters = state.iter().map(|&id| {
            builder.location = self.builder[id].location.clone();
            builder.parameter(self.builder[id].shape.clone())
        });
        let parameters = parameters.collect::<Result<Ids>>()?;
        let mut renaming = Renaming::with_arguments(callee, &parameters);
        hoisted.iter().for_each(|&(id, position)| renaming.set(id, parameters[position]));
        for (id, instruction) in callee.iter() {
            if !renaming.contains(id) {
                renaming.set(id, builder.push(renaming.copy(instruction)));
            }
        }
        let mut root = renaming[callee.root()];
        if builder[root].op == Op::Tuple {
            let results = [&builder[root].operands, &parameters[callee.parameters().len()..]].concat();
            builder.location = builder[root].location.clone();
            root = builder.add(Op::Tuple, &results)?;
        }
        builder.finish(root)
    }
}

/// For each instruction, whether it is invariant and cheaper to load than to compute.
fn worth_hoisting(callee: &Computation, is_invariant: &[bool]) -> Vec<bool> {
    // For each invariant result, the bytes that a fused reader of it would load.
    let mut loads: Vec<Option<usize>> = Vec::with_capacity(callee.instructions().len());
    let mut is_worthwhile = vec![false; callee.instructions().len()];
    for (id, instruction) in callee.iter() {
        let size = instruction.shape.as_array().map_or(0, ArrayShape::device_bytes);
        let read = instruction.operands.iter().try_fold(0usize, |sum, id| Some(sum.saturating_add(loads[id.index()]?)));
        loads.push(match &instruction.op {
            Op::Parameter { number, .. } => is_invariant[*number].then_some(size),
            Op::Constant(_) => Some(size),
            Op::While { .. } | Op::Conditional(_) | Op::CustomCall(_) | Op::Tuple | Op::Barrier => None,
            op if op.has_effects() => None,
            op => read.map(|read| {
                let grows = size > read.max(size_of::<u64>());
                let is_kept = is_heavy(op) || !(is_view(op) || grows);
                // A loop's state is real, so it takes the renaming that follows.
                let is_complex = instruction.shape.as_array().is_some_and(|array| array.element.is_complex());
                is_worthwhile[id.index()] = is_kept && !is_complex;
                if is_kept { size } else { read.min(size) }
            }),
        });
    }
    is_worthwhile
}

/// Whether the op does much work for each result, or reads the result of one that does.
fn is_heavy(op: &Op) -> bool {
    let is_routine = matches!(op, Op::TopK(_) | Op::Fft { .. } | Op::Cholesky { .. } | Op::TriangularSolve(_));
    is_routine || matches!(op, Op::Dot(_) | Op::Convolution(_) | Op::GetTupleElement(_)) || !op.callees().is_empty()
}
