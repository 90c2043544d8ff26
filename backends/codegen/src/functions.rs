//! The host's code that a running program calls.

use std::any::Any;
use std::hash::{BuildHasher, RandomState};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use xlift_hlo::composed::{Factorization, SEED_CALL};
use xlift_hlo::op::CustomCall;
use xlift_hlo::{ArrayShape, Computation, Error, Instruction, Literal, Location, Module, Op, Result};
use xlift_transfer::check_shapes;

use crate::factorize::factorize_literals;

/// What a host function returns: the arrays of the call's result, depth first, or any error.
pub type HostResult<T = Vec<Literal>> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

type HostFunction = dyn Fn(&CustomCall, &[Literal]) -> HostResult + Send + Sync;

/// The host's end of the `send` and `recv` ops that are host transfers. It is called on the thread of the run.
pub trait HostChannels: Send + Sync {
    /// Takes what the program sends on a channel.
    fn on_send(&self, channel: i64, arrays: &[Literal]) -> HostResult<()>;

    /// Gives the arrays of these shapes that the program receives from a channel.
    fn on_recv(&self, channel: i64, shapes: &[&ArrayShape]) -> HostResult;
}

/// The functions that custom calls name. Cloning is cheap, and a clone does not see later registrations.
#[derive(Clone)]
pub struct HostFunctions(Arc<FxHashMap<String, Arc<HostFunction>>>);

impl Default for HostFunctions {
    /// Answers only [`SEED_CALL`], each [`Factorization`] and JAX's `dce_sink`, which keeps its operand alive.
    fn default() -> Self {
        let mut functions = Self(Arc::default());
        functions
            .register(SEED_CALL, |_, _| Ok(vec![Literal::new(&[2], &[0, 1].map(|i| RandomState::new().hash_one(i)))?]));
        functions.register("dce_sink", |_, _| Ok(Vec::new()));
        Factorization::TARGETS.iter().for_each(|&target| functions.register(target, factorize_literals));
        functions
    }
}

impl HostFunctions {
    /// Adds a function, or replaces the one of that name.
    pub fn register(
        &mut self,
        target: impl Into<String>,
        function: impl Fn(&CustomCall, &[Literal]) -> HostResult + Send + Sync + 'static,
    ) {
        Arc::make_mut(&mut self.0).insert(target.into(), Arc::new(function));
    }

    /// Refuses a module with a custom call that none of these functions answers, or a factorization of the wrong shapes.
    pub fn check_calls(&self, module: &Module) -> Result<()> {
        for computation in all_computations(module) {
            for Instruction { op, operands, location, .. } in computation.instructions() {
                let Op::CustomCall(call) = op else { continue };
                self.find(call, location)?;
                if Factorization::is_called(call) {
                    let shapes: Vec<_> = operands.iter().flat_map(|&id| computation[id].shape.arrays()).collect();
                    Factorization::of(call, &shapes).map_err(|reason| Error::InvalidOp {
                        op: op.name(),
                        operands: shapes.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
                        location: location.clone(),
                        reason: format!("`{}`: {reason}", call.target),
                    })?;
                }
            }
        }
        Ok(())
    }

    pub(crate) fn call(&self, call: &CustomCall, location: &Location, arguments: &[Literal]) -> Result<Vec<Literal>> {
        let function = self.find(call, location)?;
        call_host(&call.target, location, &call.result.arrays(), || function(call, arguments))
    }

    fn find(&self, call: &CustomCall, location: &Location) -> Result<&HostFunction> {
        self.0.get(&call.target).map(Arc::as_ref).ok_or_else(|| Error::Unsupported {
            what: format!("custom call `{}` returning {} (no host function has that name)", call.target, call.result),
            location: location.clone(),
        })
    }
}

/// The instructions of each distinct computation in a module.
pub fn all_instructions(module: &Module) -> impl Iterator<Item = &Instruction> {
    all_computations(module).flat_map(Computation::instructions)
}

fn all_computations(module: &Module) -> impl Iterator<Item = &Computation> {
    let (mut seen, mut waiting) = (FxHashSet::default(), vec![&module.entry]);
    std::iter::from_fn(move || {
        let computation: &Computation = waiting.pop()?;
        let callees = computation.instructions().iter().flat_map(|instruction| instruction.op.callees());
        waiting.extend(callees.filter(|callee| seen.insert(Arc::as_ptr(callee))));
        Some(computation)
    })
}

/// Runs the host's code, which may fail, panic or return other shapes than those `expected`.
pub(crate) fn call_host(
    target: &str,
    location: &Location,
    expected: &[&ArrayShape],
    function: impl FnOnce() -> HostResult,
) -> Result<Vec<Literal>> {
    let checked = || -> HostResult {
        let results = catch_panic(function).map_err(|message| format!("it panicked: {message}"))??;
        check_shapes("it returned", results.iter().map(Literal::shape), expected.iter().copied())?;
        Ok(results)
    };
    checked().map_err(|source| match source.downcast_ref() {
        // A probe's finding is about the program, and not about the probe.
        Some(finding @ Error::Check { .. }) => finding.clone(),
        _ => Error::HostCall { target: target.to_owned(), location: location.clone(), source: source.into() },
    })
}

/// What `work` returns, or the message of its panic.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload: Box<dyn Any + Send>| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        formatted.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("with no message").to_owned()
    })
}
