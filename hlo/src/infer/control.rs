//! Tuples, tokens, calls and control flow.

use std::sync::Arc;

use super::Checked;
use crate::op::{Fusion, FusionKind};
use crate::{ArrayShape, Computation, ElementType, Shape};

pub(super) fn get_tuple_element([tuple]: [&Shape; 1], index: usize) -> Checked<Shape> {
    let Shape::Tuple(parts) = tuple else { return Err(format!("the operand must be a tuple, not {tuple}")) };
    parts.get(index).cloned().ok_or_else(|| format!("{tuple} has no part {index}"))
}

/// What `callee` returns, when it takes these arguments.
pub(super) fn call<'a>(role: &str, callee: &'a Computation, arguments: &[&Shape]) -> Checked<&'a Shape> {
    let (taken, given) = (callee.parameters().len(), arguments.len());
    require!(taken == given, "the {role} takes {taken} arguments, but is given {given}");
    for (number, (&id, &given)) in callee.parameters().iter().zip(arguments).enumerate() {
        let taken = &callee[id].shape;
        require!(taken.agrees_with(given), "the {role} takes {taken} as argument {number}, but is given {given}");
    }
    Ok(callee.result_shape())
}

pub(super) fn while_loop(state: &[&Shape], condition: &Computation, body: &Computation) -> Checked<Shape> {
    let verdict = call("condition", condition, state)?;
    let is_pred = verdict.agrees_with(&Shape::array(ElementType::Pred, &[]));
    require!(is_pred, "the condition must return pred[], not {verdict}");
    let (next, state) = (call("body", body, state)?, Shape::tuple(state.iter().copied().cloned()));
    require!(next.agrees_with(&state), "the body must return {state}, not {next}");
    Ok(state)
}

pub(super) fn conditional(operands: &[&Shape], branches: &[Arc<Computation>]) -> Checked<Shape> {
    let (index, arguments) = operands.split_first().ok_or("it needs a branch index")?;
    require!(index.agrees_with(&Shape::array(ElementType::S32, &[])), "the branch index must be s32[], not {index}");
    let first = branches.first().ok_or("it needs at least one branch")?.result_shape();
    require!(matches!(first, Shape::Tuple(_)), "a branch must return a tuple, not {first}");
    for (number, branch) in branches.iter().enumerate() {
        let result = call("branch", branch, arguments)?;
        require!(result.agrees_with(first), "branch 0 returns {first}, but branch {number} returns {result}");
    }
    Ok(first.clone())
}

pub(super) fn after_all(operands: &[&Shape]) -> Checked<Shape> {
    for operand in operands {
        require!(**operand == Shape::Token, "it takes tokens, not {operand}");
    }
    Ok(Shape::Token)
}

pub(super) fn fusion(operands: &[&Shape], Fusion { kind, body, stages, rows, .. }: &Fusion) -> Checked<Shape> {
    let result = call("body", body, operands)?;
    require!(!body.has_effects(), "the body must have no effects");
    require!(*rows > 0, "the number of rows must be positive");
    require!(stages.is_sorted_by(|a, b| a < b), "the stages must be in the body's order, without repeats");
    for stage in stages {
        let instruction = body.instructions().get(stage.index());
        for array in instruction.ok_or_else(|| format!("the body has no instruction {stage}"))?.shape.arrays() {
            require!(array.elements().is_multiple_of(*rows), "the stage {array} does not divide into {rows} rows");
        }
    }
    if *kind == FusionKind::InPlace {
        let bytes = |shape: &Shape| shape.as_array().map(ArrayShape::device_bytes);
        for (number, part) in result.parts().iter().enumerate() {
            let fits = operands.get(number).is_some_and(|operand| bytes(operand) == bytes(part));
            require!(fits, "the result {part} needs operand {number}, which it overwrites, to be of its size");
        }
    }
    Ok(result.clone())
}
