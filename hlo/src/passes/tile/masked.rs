//! Loops that run while any element of a batch is active, and leave the others as they are.
//!
//! A tile of such a loop can stop as soon as its own elements have.

use rustc_hash::FxHashMap;

use super::frame::callee;
use crate::op::{BinaryOp, SliceRange};
use crate::passes::rewrite::Ids;
use crate::{Builder, Computation, ElementType, Id, Literal, Op, Result, Shape};

/// The most ops between that array and the condition's result.
const DEPTH: usize = 8;

/// The array that says which elements are active, in the condition and in the body.
pub(super) fn active_elements(condition: &Computation, body: &Computation) -> Option<[Id; 2]> {
    let (tested, None) = any_of(condition, condition.root(), DEPTH)? else { return None };
    let mut masks = body.results().iter().zip(body.parameters()).filter(|(new, old)| new != old).map(|(&new, old)| {
        let (Op::Select, &[mut mask, _, kept]) = (&body[new].op, &body[new].operands[..]) else { return None };
        while let Op::Broadcast { .. } | Op::Reshape(_) = body[mask].op {
            mask = body[mask].operands[0];
        }
        (kept == *old).then_some(mask)
    });
    let mask = masks.next()??;
    let mut numbers = FxHashMap::default();
    let [in_condition, in_body] = [condition, body].map(|callee| numbered(callee, &mut numbers));
    let is_same = masks.all(|other| other == Some(mask)) && in_condition[tested.index()] == in_body[mask.index()];
    is_same.then_some([tested, mask])
}

/// The array that a scalar is true for any element of, or of a slice. A long reduction has been split by now.
fn any_of(computation: &Computation, id: Id, depth: usize) -> Option<(Id, Option<&[SliceRange]>)> {
    let (instruction, depth) = (&computation[id], depth.checked_sub(1)?);
    let operand = |number: usize| any_of(computation, instruction.operands[number], depth);
    match &instruction.op {
        Op::Reduce { combiner, .. } if combiner.as_binary_op() == Some(BinaryOp::Or) => {
            let start = &computation[instruction.operands[1]].op;
            matches!(start, Op::Constant(start) if start.bits(0) == 0).then(|| operand(0))?
        }
        Op::Reshape(_) => operand(0),
        Op::Slice(ranges) => Some((instruction.operands[0], Some(ranges))),
        Op::Binary(BinaryOp::Or) if instruction.elements() == 1 => {
            let ((array, Some(first)), (other, Some(second))) = (operand(0)?, operand(1)?) else { return None };
            let halves = first.iter().zip(second).zip(computation[array].dims());
            let mut cut = halves.filter(|&((a, b), &size)| a != b || *a != (0..size).into());
            let (Some(((a, b), &size)), None) = (cut.next(), cut.next()) else { return None };
            let is_whole = array == other && *a == (0..b.start).into() && *b == (b.start..size).into();
            is_whole.then(|| any_of(computation, array, depth))?
        }
        _ => Some((id, None)),
    }
}

/// Whether any element of an array is true.
pub(super) fn any(builder: &mut Builder, array: Id) -> Result<Id> {
    let (mut or, parameters) = callee(builder, "or", &[ElementType::Pred; 2].map(|pred| Shape::array(pred, &[])))?;
    let (either, start) = (or.add(Op::Binary(BinaryOp::Or), &parameters)?, builder.constant(Literal::scalar(false))?);
    let dimensions = (0..builder[array].dims().len()).collect();
    builder.add(Op::Reduce { dimensions, combiner: or.finish(either)? }, &[array, start])
}

/// A number for each instruction, which is the same for those that compute the same from the parameters.
fn numbered<'a>(computation: &'a Computation, known: &mut FxHashMap<(&'a Op, Ids), Id>) -> Vec<Id> {
    let mut numbers = Vec::<Id>::new();
    for instruction in computation.instructions() {
        let (operands, next) = (instruction.operands.iter().map(|id| numbers[id.index()]).collect(), known.len());
        numbers.push(*known.entry((&instruction.op, operands)).or_insert(Id::new(next)));
    }
    numbers
}
