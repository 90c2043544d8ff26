//! How an op that folds many terms into each result is computed.

use std::sync::Arc;

use crate::op::{BinaryOp, Padding, WindowDimension};
use crate::{Builder, Computation, Id, Instruction, Literal, Op, evaluate_op};

/// A reduction of at most this many terms is straight-line code, in index order.
pub const UNROLLED_TERMS: usize = 16;

/// A `reduce-window` that is a running fold along one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scan {
    /// The dimension.
    pub dimension: usize,
    /// Whether it runs from the end.
    pub backwards: bool,
}

/// How a reduce, reduce-window, dot or convolution is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// Each result folds this many terms.
    Terms(usize),
    /// Each result adds one term to its neighbour.
    Scan(Scan),
}

impl Reduction {
    /// How this instruction reduces, if it does.
    pub fn of(computation: &Computation, id: Id) -> Option<Self> {
        let instruction = &computation[id];
        let dims = |operand: usize| &computation[instruction.operands[operand]].array().dims;
        Some(Self::Terms(match &instruction.op {
            Op::Reduce { dimensions, .. } => dimensions.iter().map(|&dim| dims(0)[dim]).product(),
            Op::Dot(dot) => dot.contracting[0].iter().map(|&dim| dims(0)[dim]).product(),
            Op::Convolution(convolution) => dims(1).iter().product::<usize>() / dims(1)[convolution.kernel.batch],
            Op::ReduceWindow { window, combiner } => {
                let terms = window.iter().map(|dimension| dimension.size).product();
                match scan(computation, instruction, window, combiner) {
                    Some(scan) if terms > UNROLLED_TERMS => return Some(Self::Scan(scan)),
                    _ => terms,
                }
            }
            _ => return None,
        }))
    }

    /// The terms that each result costs.
    pub(super) fn cost(self) -> usize {
        match self {
            Self::Terms(terms) => terms,
            Self::Scan(_) => 1,
        }
    }
}

fn scan(
    computation: &Computation,
    instruction: &Instruction,
    window: &[WindowDimension],
    combiner: &Arc<Computation>,
) -> Option<Scan> {
    let (input, inits) = (instruction.operands[0], &instruction.operands[instruction.operands.len() / 2..]);
    let mut moving = window.iter().enumerate().filter(|(_, along)| **along != WindowDimension::of_size(1));
    let (Some((dimension, along)), None) = (moving.next(), moving.next()) else { return None };
    let size = computation[input].array().dims[dimension];
    let padded =
        |low, high| WindowDimension { padding: Padding { low, high, interior: 0 }, ..WindowDimension::of_size(size) };
    let backwards =
        *along == padded(0, size as i64 - 1) && combiner.as_binary_op().is_some_and(BinaryOp::is_commutative);
    if !backwards && *along != padded(size as i64 - 1, 0) {
        return None;
    }
    // The windows hold different amounts of padding, which must not matter.
    let constant = |&init: &Id| if let Op::Constant(init) = &computation[init].op { Some(init.clone()) } else { None };
    let inits = inits.iter().map(constant).collect::<Option<Vec<_>>>()?;
    let keeps = |(init, &result): (&Literal, &Id)| {
        let mut part = Builder::new("part");
        combiner.instructions().iter().for_each(|instruction| _ = part.push(instruction.clone()));
        let twice =
            part.finish(result).and_then(|part| evaluate_op(&Op::Call(part), init.shape(), &[&inits[..]; 2].concat()));
        twice.is_ok_and(|twice| twice == *init)
    };
    inits.iter().zip(combiner.results()).all(keeps).then_some(Scan { dimension, backwards })
}
