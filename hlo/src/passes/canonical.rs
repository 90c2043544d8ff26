//! The canonical form, as a check.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::op::{Padding, UnaryOp};
use crate::{Computation, ElementType, Id, Instruction, Op};

/// The first instruction that is out of canonical form, in a sentence.
#[derive(Debug)]
pub(super) struct Flaw {
    pub text: String,
    /// The last pass that would have mended it.
    pub pass: &'static str,
}

/// Checks the entry, a loop body or a branch.
pub(super) fn check(computation: &Computation) -> Result<(), Flaw> {
    match computation[computation.root()].op {
        Op::Tuple => check_instructions(computation),
        _ => Err(Flaw { text: format!("the root of `{}` is no tuple", computation.name()), pass: "flatten" }),
    }
}

fn check_instructions(computation: &Computation) -> Result<(), Flaw> {
    let operands = computation.instructions().iter().flat_map(|instruction| instruction.operands.iter().copied());
    let used: FxHashSet<Id> = operands.chain([computation.root()]).collect();
    let mut parts = FxHashSet::default();
    for (id, instruction) in computation.iter() {
        let op = &instruction.op;
        let is_needed = used.contains(&id) || op.has_effects() || matches!(op, Op::Parameter { .. });
        let is_repeated = matches!(op, Op::GetTupleElement(_)) && !parts.insert(instruction);
        let flaw = |fault, pass| Err(Flaw { text: format!("{} {fault}", instruction.mention()), pass });
        if !is_needed {
            return flaw("is dead code", "prune");
        }
        if *op == Op::Barrier {
            return flaw("is left over", "prune");
        }
        if is_repeated || !is_canonical(computation, id) {
            return flaw("is not in canonical form", "simplify");
        }
        let takes_complex = |callee: &&Arc<Computation>| {
            let mut shapes = callee.parameters().iter().chain(callee.results()).map(|&id| callee[id].array());
            shapes.any(|array| array.element.is_complex())
        };
        if op.callees().iter().any(takes_complex) {
            return flaw("passes a complex array", "expand");
        }
        match op {
            Op::While { condition, body } => check_instructions(condition).and(check(body))?,
            Op::Conditional(branches) => branches.iter().try_for_each(|branch| check(branch))?,
            _ => op.callees().iter().try_for_each(|callee| check_instructions(callee))?,
        }
    }
    Ok(())
}

fn is_canonical(computation: &Computation, id: Id) -> bool {
    let Instruction { op, operands, shape, .. } = &computation[id];
    if let Op::GetTupleElement(_) = op {
        return shape.as_array().is_some_and(|array| array.elements() > 0);
    }
    let inputs = operands.iter().map(|&operand| computation[operand].shape.as_array()).collect::<Option<Vec<_>>>();
    let outputs = shape.parts().iter().map(|part| part.as_array()).collect::<Option<Vec<_>>>();
    let (Some(inputs), Some(outputs)) = (inputs, outputs) else { return false };
    let has_product_types = || {
        let (from, to) = (inputs[0].element, outputs[0].element);

        (from == to && !from.is_tiny_float())
            || (matches!(from, ElementType::F16 | ElementType::BF16) && to == ElementType::F32)
    };
    match op {
        Op::Parameter { .. } => shape.as_array().is_some(),
        Op::Tuple => id == computation.root(),
        Op::Constant(literal) => !literal.shape().element.is_complex() || literal.shape().elements() == 0,
        Op::CustomCall(_) | Op::Conditional(_) => true,
        Op::Communicate(exchange) => exchange.combiner().is_none(),
        Op::Call(_) | Op::AfterAll | Op::SelectAndScatter { .. } | Op::ReducePrecision { .. } => false,
        Op::RandomBits { .. } | Op::Unary(UnaryOp::Real | UnaryOp::Imag) => false,
        _ if inputs.iter().chain(&outputs).any(|array| array.elements() == 0) => false,
        Op::Fft { .. } | Op::Cholesky { .. } | Op::TriangularSolve(_) => true,
        Op::Bitcast(element) if element.real() == inputs[0].element.real() => true,
        _ if inputs.iter().chain(&outputs).any(|array| array.element.is_complex()) => false,
        Op::Bitcast(element) => element.bits() == inputs[0].element.bits(),
        Op::TopK(_) if inputs[0].element.lacks_infinities() => false,
        Op::Broadcast { dimensions, .. } => dimensions.is_sorted() && !inputs[0].dims.contains(&1),
        Op::Sort { .. } | Op::TopK(_) => inputs.iter().all(|array| !array.element.is_packed()),
        Op::Dot(_) => has_product_types(),
        Op::Convolution(convolution) => {
            has_product_types()
                && convolution.window.iter().all(|dim| dim.padding == Padding::default() && !dim.reversed)
        }
        _ => true,
    }
}
