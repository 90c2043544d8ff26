//! Rewrites what backends do not know into the core op set, in a flattened computation and all its callees.
//!
//! Complex numbers come last, since the other expansions may use them. A program that needs none of this is only read.

mod collectives;
mod complex;
mod fft;
mod precision;
mod random;
mod select_and_scatter;
mod triangular;

use std::sync::Arc;

use super::Target;
use super::budget::Budget;
use super::flatten::flatten;
use super::rewrite::{Memo, Renaming, any_instruction, rewrite_callees};
use crate::composed::{Formula, Term, compose, inline_factorization, is_tiny_factorization};
use crate::{Builder, Computation, Instruction, Op, Result};

pub(super) fn expand(entry: &Arc<Computation>, target: &Target) -> Result<Arc<Computation>> {
    if !any_instruction(entry, &|computation, instruction| is_expanded(computation, instruction, target)) {
        return complex::expand(entry);
    }
    // An expansion may use calls and tuples.
    complex::expand(&flatten(&*expand_within(entry, target, &Budget::default(), &mut Memo::default())?)?)
}

fn is_expanded(computation: &Computation, Instruction { op, operands, .. }: &Instruction, target: &Target) -> bool {
    match op {
        Op::Fft { .. } | Op::Cholesky { .. } | Op::TriangularSolve(_) => {
            let shapes: Vec<_> = operands.iter().map(|&operand| computation[operand].array()).collect();
            // Simplification removes an op on empty arrays.
            shapes.iter().all(|shape| shape.elements() > 0) && !(target.claims)(op, &shapes)
        }
        Op::CustomCall(call) => {
            let shapes: Option<Vec<_>> =
                operands.iter().map(|&operand| computation[operand].shape.as_array()).collect();
            shapes.is_some_and(|shapes| is_tiny_factorization(call, &shapes))
        }
        Op::RandomBits { .. } | Op::Communicate(_) | Op::ReducePrecision { .. } | Op::SelectAndScatter { .. } => true,
        _ => false,
    }
}

fn expand_within(
    computation: &Computation,
    target: &Target,
    budget: &Budget,
    memo: &mut Memo,
) -> Result<Arc<Computation>> {
    let (mut builder, mut renaming) = (Builder::new(computation.name()), Renaming::new(computation));
    for (id, instruction) in computation.iter() {
        let mut copy = renaming.copy(instruction);
        rewrite_callees(&mut copy.op, memo, |callee, memo| expand_within(callee, target, budget, memo))?;
        let (before, mut expanded) = (builder.size(), None);
        if is_expanded(computation, instruction, target) {
            builder.location = copy.location.clone();
            expanded = compose(&mut builder, |formula| {
                let operands: Vec<_> = copy.operands.iter().map(|&operand| formula.term(operand)).collect();
                expansion(formula, &copy.op, &operands).map(|term| term.id)
            })?;
        }
        renaming.set(id, expanded.unwrap_or_else(|| builder.push(copy)));
        budget.spend(builder.size() - before, "ops are expanded", &instruction.location)?;
    }
    builder.finish(renaming[computation.root()])
}

/// What stands for `op`, unless it stays as it is.
fn expansion<'f>(formula: &'f Formula, op: &Op, operands: &[Term<'f>]) -> Option<Term<'f>> {
    match op {
        Op::Fft { kind, lengths } => Some(fft::expand(operands[0], *kind, lengths)),
        Op::Cholesky { lower } => Some(triangular::cholesky(operands[0], *lower)),
        Op::TriangularSolve(solve) => Some(triangular::solve(operands[0], operands[1], *solve)),
        Op::CustomCall(call) => Some(inline_factorization(call, operands)),
        Op::RandomBits { algorithm, shape } => {
            Some(formula.add(Op::Tuple, &random::bits(operands[0], *algorithm, shape)))
        }
        Op::Communicate(exchange) => collectives::expand(formula, exchange, operands),
        Op::ReducePrecision { exponent_bits, mantissa_bits } => {
            Some(precision::reduce(operands[0], *exponent_bits, *mantissa_bits))
        }
        Op::SelectAndScatter { window, select, scatter } => {
            Some(select_and_scatter::expand([operands[0], operands[1], operands[2]], window, select, scatter))
        }
        _ => None,
    }
}
