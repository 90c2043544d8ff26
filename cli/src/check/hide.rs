//! Hiding a program's constants from the compiler, which would otherwise fold most of a test away.

use std::collections::HashMap;
use std::sync::Arc;

use xlift::op::CustomCall;
use xlift::{Builder, Computation, HostResult, Literal, Module, Op, Result};

/// The custom call that stands for a constant, whose bytes are its config.
pub const CALL: &str = "check.constant";

/// Answers [`CALL`].
pub fn reveal(call: &CustomCall) -> HostResult {
    let shape = call.result.as_array().ok_or("a constant is an array")?;
    Ok(vec![Literal::from_bytes(shape.clone(), &call.config)?])
}

/// The same module, with the constants outside combiners and comparators coming from the host.
pub fn hide_constants(module: &Module) -> Result<Module> {
    Ok(Module { entry: hide(&module.entry, &mut HashMap::new())?, ..module.clone() })
}

type Hidden = HashMap<*const Computation, Arc<Computation>>;

fn hide(computation: &Arc<Computation>, done: &mut Hidden) -> Result<Arc<Computation>> {
    if let Some(hidden) = done.get(&Arc::as_ptr(computation)) {
        return Ok(hidden.clone());
    }
    let mut builder = Builder::new(computation.name());
    for instruction in computation.instructions() {
        let op = match &instruction.op {
            Op::Constant(literal) => Op::CustomCall(Arc::new(CustomCall {
                target: CALL.to_owned(),
                config: literal.bytes().to_vec(),
                has_effects: false,
                result: instruction.shape.clone(),
            })),
            Op::Call(callee) => Op::Call(hide(callee, done)?),
            Op::While { condition, body } => Op::While { condition: hide(condition, done)?, body: hide(body, done)? },
            Op::Conditional(branches) => {
                Op::Conditional(branches.iter().map(|branch| hide(branch, done)).collect::<Result<_>>()?)
            }
            other => other.clone(),
        };
        builder.location = instruction.location.clone();
        builder.add(op, &instruction.operands)?;
    }
    let hidden = builder.finish(computation.root())?;
    done.insert(Arc::as_ptr(computation), hidden.clone());
    Ok(hidden)
}
