//! Loops that run while any element of a batch is active, and leave the others as they are.
//!
//! A tile of such a loop can stop as soon as its own elements have.

use rustc_hash::FxHashMap;

use crate::op::BinaryOp;
use crate::passes::rewrite::Ids;
use crate::{Computation, Id, Op};

/// The array that says which elements are active, in the condition and in the body.
pub(super) fn active_elements(condition: &Computation, body: &Computation) -> Option<[Id; 2]> {
    let root = &condition[condition.root()];
    let (Op::Reduce { combiner, .. }, &[tested, start]) = (&root.op, &root.operands[..]) else { return None };
    let starts_false = matches!(&condition[start].op, Op::Constant(start) if start.bits(0) == 0);
    if combiner.as_binary_op() != Some(BinaryOp::Or) || !starts_false {
        return None;
    }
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

/// A number for each instruction, which is the same for those that compute the same from the parameters.
fn numbered<'a>(computation: &'a Computation, known: &mut FxHashMap<(&'a Op, Ids), Id>) -> Vec<Id> {
    let mut numbers = Vec::<Id>::new();
    for instruction in computation.instructions() {
        let (operands, next) = (instruction.operands.iter().map(|id| numbers[id.index()]).collect(), known.len());
        numbers.push(*known.entry((&instruction.op, operands)).or_insert(Id::new(next)));
    }
    numbers
}
