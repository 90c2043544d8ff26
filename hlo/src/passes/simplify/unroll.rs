//! Unrolls the loops that are known to be short.

use super::Simplifier;
use super::elementwise::is_elementwise;
use super::fold::{evaluate, is_data_movement, is_foldable};
use crate::passes::rewrite::Ids;
use crate::{Computation, Id, Literal, Op, Result};

/// The most iterations of a loop that is unrolled, and the most instructions that it may become.
const MAX_TRIPS: usize = 8;
const MAX_INSTRUCTIONS: usize = 1024;

impl Simplifier<'_> {
    /// The results of a loop, if it runs at most once, or a few times with a body that can then fuse with its copies.
    pub(super) fn unroll(
        &mut self,
        operands: &[Id],
        condition: &Computation,
        body: &Computation,
    ) -> Result<Option<Ids>> {
        if condition.has_effects() {
            return Ok(None);
        }
        let fuses =
            |op: &Op| is_elementwise(op) || is_data_movement(op) || matches!(op, Op::Parameter { .. } | Op::Tuple);
        let instructions = body.instructions();
        let limit = match instructions.iter().all(|instruction| fuses(&instruction.op)) {
            true => (MAX_INSTRUCTIONS / instructions.len()).clamp(1, MAX_TRIPS),
            false => 1,
        };
        let start = operands.iter().map(|&operand| self.small_value(operand)).collect::<Result<_>>()?;
        let Some(trips) = trip_count(start, condition, body, limit)? else { return Ok(None) };
        (0..trips).try_fold(operands.into(), |state: Ids, _| self.inline(body, &state)).map(Some)
    }
}

/// How many times a loop runs, if what is known of its state settles that, and it is at most `limit`.
fn trip_count(
    mut state: Vec<Option<Literal>>,
    condition: &Computation,
    body: &Computation,
    limit: usize,
) -> Result<Option<usize>> {
    for trips in 0..=limit {
        match &known_results(condition, &state)?[0] {
            Some(verdict) if verdict.bits(0) == 0 => return Ok(Some(trips)),
            Some(_) if trips < limit => state = known_results(body, &state)?,
            _ => break,
        }
    }
    Ok(None)
}

/// The results that fold when only some arguments are known.
fn known_results(computation: &Computation, arguments: &[Option<Literal>]) -> Result<Vec<Option<Literal>>> {
    let mut values: Vec<Option<Literal>> = Vec::with_capacity(computation.instructions().len());
    for instruction in computation.instructions() {
        let operands = instruction.operands.iter().map(|id| values[id.index()].clone());
        values.push(match &instruction.op {
            Op::Parameter { number, .. } => arguments[*number].clone(),
            _ if !is_foldable(instruction) => None,
            _ => operands.collect::<Option<Vec<_>>>().map(|operands| evaluate(instruction, &operands)).transpose()?,
        });
    }
    Ok(computation.results().iter().map(|id| values[id.index()].clone()).collect())
}
