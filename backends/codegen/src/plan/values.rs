//! The arrays of a fused computation, seen through the instructions that only rename them.

use smallvec::SmallVec;
use xlift_hlo::op::FusionKind;
use xlift_hlo::{Computation, Id, Instruction, Op};

/// The number of an array within one computation.
pub(super) type Array = usize;

/// The arrays of each instruction's result.
pub(super) struct Arrays {
    of: Vec<SmallVec<[Array; 2]>>,
    /// The instruction that makes each array, and which part of its result that is.
    pub makers: Vec<(Id, usize)>,
}

impl Arrays {
    pub fn new(computation: &Computation) -> Self {
        let mut this = Self { of: Vec::with_capacity(computation.instructions().len()), makers: Vec::new() };
        for (id, instruction) in computation.iter() {
            let operands = &instruction.operands;
            let part = |part: usize| match instruction.op {
                Op::Reshape(_) | Op::Bitcast(_) | Op::Tuple => this.of[operands[part].index()][0],
                Op::GetTupleElement(index) => this.of[operands[0].index()][index],
                Op::While { ref body, .. } if passes_through(body, part) => this.of[operands[part].index()][0],
                _ => {
                    this.makers.push((id, part));
                    this.makers.len() - 1
                }
            };
            let arrays = (0..instruction.shape.parts().len()).map(part).collect();
            this.of.push(arrays);
        }
        this
    }

    /// The arrays of an instruction's result.
    pub fn of(&self, id: Id) -> &[Array] {
        &self.of[id.index()]
    }

    /// The array of each operand.
    pub fn operands<'a>(&'a self, instruction: &'a Instruction) -> impl Iterator<Item = Array> + 'a {
        instruction.operands.iter().map(|&operand| self.of(operand)[0])
    }
}

/// Whether an instruction does anything when it runs.
pub(super) fn is_step(instruction: &Instruction) -> bool {
    !matches!(
        instruction.op,
        Op::Parameter { .. } | Op::Constant(_) | Op::Reshape(_) | Op::Bitcast(_) | Op::Tuple | Op::GetTupleElement(_)
    )
}

/// Whether a loop never changes this part of its state.
pub(super) fn passes_through(body: &Computation, part: usize) -> bool {
    body.results()[part] == body.parameters()[part]
}

/// The operand that one part of a result is an update of, and should share memory with.
pub(super) fn updated_operand(instruction: &Instruction, part: usize) -> Option<usize> {
    match &instruction.op {
        Op::Fusion(fusion) => (fusion.kind == FusionKind::InPlace).then_some(part),
        Op::While { body, .. } => (!passes_through(body, part)).then_some(part),
        Op::Conditional(branches) => {
            branches.iter().find_map(|branch| updated_parameter(branch, part)).map(|number| number + 1)
        }
        _ => None,
    }
}

/// The parameter that a branch returns as one of its results, updated or not.
fn updated_parameter(branch: &Computation, result: usize) -> Option<usize> {
    let (mut id, mut part) = (branch.results()[result], 0);
    loop {
        let instruction = &branch[id];
        (id, part) = match instruction.op {
            Op::Parameter { number, .. } => return Some(number),
            Op::Reshape(_) | Op::Bitcast(_) => (instruction.operands[0], 0),
            Op::GetTupleElement(index) => (instruction.operands[0], index),
            _ => (instruction.operands[updated_operand(instruction, part)?], 0),
        };
    }
}
