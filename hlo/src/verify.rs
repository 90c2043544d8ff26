//! Checking that a module keeps the invariants which a builder gives it.

use std::ptr;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::infer::infer;
use crate::{Alias, Computation, Error, Instruction, Module, Op, Result, Shape};

/// Checks the order, attributes and shape of every instruction, and the aliases. A callee is visited once, however
/// many ops share it.
pub fn verify(module: &Module) -> Result<()> {
    let mut seen = FxHashSet::default();
    let mut pending = vec![&*module.entry];
    while let Some(computation) = pending.pop() {
        verify_computation(computation)?;
        let callees = computation.instructions().iter().flat_map(|instruction| instruction.op.callees());
        pending.extend(callees.map(|callee| &**callee).filter(|&callee| seen.insert(ptr::from_ref(callee))));
    }
    verify_aliases(module)
}

fn verify_computation(computation: &Computation) -> Result<()> {
    let name = computation.name();
    for (id, Instruction { op, operands, shape, location }) in computation.iter() {
        if let Some(late) = operands.iter().find(|&&operand| operand >= id) {
            let op = op.name();
            return Err(Error::Internal(format!("in `{name}`, {op} {id} reads {late}, which does not come before it")));
        }
        let shapes: SmallVec<[&Shape; 4]> = operands.iter().map(|&operand| &computation[operand].shape).collect();
        let invalid = |reason| Error::invalid_op(op, &shapes, location, reason);
        if let Op::Parameter { number, .. } = op
            && computation.parameters().get(*number) != Some(&id)
        {
            return Err(invalid(format!("parameter {number} of `{name}` is out of order")));
        }
        let inferred = infer(op, &shapes).map_err(invalid)?;
        if inferred != *shape {
            return Err(invalid(format!("its result is {inferred}, but `{name}` records {shape}")));
        }
    }
    Ok(())
}

pub(crate) fn verify_aliases(module: &Module) -> Result<()> {
    let (parameters, results) = (module.parameters(), module.results());
    let (mut donated, mut filled) = (FxHashSet::default(), FxHashSet::default());
    for &Alias { parameter, result } in &module.aliases {
        let reason = match (parameters.get(parameter), results.get(result)) {
            (None, _) => format!("there are {} parameters", parameters.len()),
            (_, None) => format!("there are {} results", results.len()),
            _ if !donated.insert(parameter) => "the parameter has another alias".into(),
            _ if !filled.insert(result) => "the result has another alias".into(),
            (Some(from), Some(to)) if from.device_bytes() != to.device_bytes() => {
                format!("{from} and {to} differ in size")
            }
            _ => continue,
        };
        return Err(Error::InvalidArgument(format!("parameter {parameter} cannot alias result {result}: {reason}")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::ElementType::F32;
    use crate::op::UnaryOp;
    use crate::testing::{computation, doubling_calls};
    use crate::{Builder, Id, Location};

    fn check(module: &Module) -> String {
        verify(module).map_or_else(|error| error.to_string(), |()| "valid".into())
    }

    /// A module that calls a function of an `f32[2]`, whose second instruction is added unchecked.
    fn unchecked(op: Op, operands: &[usize], dims: &[usize]) -> Module {
        let mut callee = Builder::new("callee");
        callee.parameter(Shape::array(F32, &[2])).unwrap();
        let operands = operands.iter().copied().map(Id::new).collect();
        callee.push(Instruction { op, operands, shape: Shape::array(F32, dims), location: Location::default() });
        let callee = callee.finish(Id::new(0)).unwrap();
        let arguments = vec!["f32[2]"; callee.parameters().len()].join(" ");
        Module::new(computation(&arguments, |b, p| b.add(Op::Call(callee), p)))
    }

    fn aliased(pairs: &[(usize, usize)]) -> Module {
        let entry = computation("f32[2] s32[2] f32[3]", |b, p| b.add(Op::Tuple, p));
        let aliases = pairs.iter().map(|&(parameter, result)| Alias { parameter, result }).collect();
        Module { aliases, ..Module::new(entry) }
    }

    #[test]
    fn instructions() {
        let abs = || Op::Unary(UnaryOp::Abs);
        assert_snapshot!(check(&unchecked(abs(), &[0], &[2])), @"valid");
        assert_snapshot!(check(&unchecked(abs(), &[1], &[2])), @"internal error: in `callee`, abs 1 reads 1, which does not come before it");
        assert_snapshot!(check(&unchecked(abs(), &[0], &[3])), @"invalid abs(f32[2]) at an unknown place: its result is f32[2], but `callee` records f32[3]");
        assert_snapshot!(check(&unchecked(Op::Unary(UnaryOp::Not), &[0], &[2])), @"invalid not(f32[2]) at an unknown place: it takes preds or integers, not f32");
        let repeated = Op::Parameter { number: 0, shape: Shape::array(F32, &[2]) };
        assert_snapshot!(check(&unchecked(repeated, &[], &[2])), @"invalid parameter() at an unknown place: parameter 0 of `callee` is out of order");
    }

    #[test]
    fn aliases() {
        assert_snapshot!(check(&aliased(&[(0, 1), (1, 0), (2, 2)])), @"valid");
        assert_snapshot!(check(&aliased(&[(3, 0)])), @"parameter 3 cannot alias result 0: there are 3 parameters");
        assert_snapshot!(check(&aliased(&[(0, 3)])), @"parameter 0 cannot alias result 3: there are 3 results");
        assert_snapshot!(check(&aliased(&[(0, 0), (0, 1)])), @"parameter 0 cannot alias result 1: the parameter has another alias");
        assert_snapshot!(check(&aliased(&[(0, 0), (1, 0)])), @"parameter 1 cannot alias result 0: the result has another alias");
        assert_snapshot!(check(&aliased(&[(0, 2)])), @"parameter 0 cannot alias result 2: f32[2] and f32[3] differ in size");
    }

    #[test]
    fn a_shared_callee_is_visited_once() {
        assert_eq!(check(&Module::new(doubling_calls(Computation::MAX_DEPTH))), "valid");
    }
}
