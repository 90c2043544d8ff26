//! The ops that cost less to compute again than to store and load.

use super::rewrite::Ids;
use crate::op::{BinaryOp, UnaryOp};
use crate::{Computation, Id, Instruction, Op};

/// The most ops that are looked through for the arrays behind a value.
const OPS: usize = 16;

pub(super) fn is_cheap(instruction: &Instruction) -> bool {
    match instruction.op {
        Op::Unary(op) => !op.is_approximate() && op != UnaryOp::Sqrt,
        Op::Binary(op) => !op.is_approximate() && !matches!(op, BinaryOp::Divide | BinaryOp::Remainder),
        Op::Fma | Op::Compare(_) | Op::Select | Op::Clamp | Op::Convert(_) | Op::Bitcast(_) | Op::DynamicSlice(_) => {
            true
        }
        _ => false,
    }
}

/// Whether computing an instruction, and perhaps a few cheap ops before it, loads at most one array of its size.
pub(super) fn loads_one_array(computation: &Computation, id: Id) -> bool {
    let is_large = |operand: &Id| {
        let operand = &computation[*operand];
        operand.elements() > 1 && !matches!(operand.op, Op::Broadcast { .. } | Op::Iota { .. })
    };
    let mut loaded = Ids::from_slice(&[id]);
    for _ in 0..OPS {
        let last = &computation[loaded.pop().expect("an array is left")];
        if !is_cheap(last) {
            return false;
        }
        loaded.extend(last.operands.iter().copied().filter(is_large));
        loaded.sort_unstable();
        loaded.dedup();
        if loaded.len() <= 1 {
            return true;
        }
    }
    false
}
