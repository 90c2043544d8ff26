//! What a running program can reach: a cancel flag and the host's functions.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};
use xlift_hlo::op::CustomCall;
use xlift_hlo::{ArrayShape, Error, Literal, Location, Module, Op, Outside, Result};

/// What a host function returns: the arrays of the call's result, depth first, or any error.
pub type HostResult = Result<Vec<Literal>, Box<dyn std::error::Error + Send + Sync>>;

type HostFunction = dyn Fn(&CustomCall, &[Literal]) -> HostResult + Send + Sync;

/// The functions that custom calls name. Cloning is cheap, and a clone does not see later registrations.
#[derive(Clone, Default)]
pub struct HostFunctions(Arc<FxHashMap<String, Arc<HostFunction>>>);

impl HostFunctions {
    /// Adds a function, or replaces the one of that name.
    pub fn register(
        &mut self,
        target: impl Into<String>,
        function: impl Fn(&CustomCall, &[Literal]) -> HostResult + Send + Sync + 'static,
    ) {
        Arc::make_mut(&mut self.0).insert(target.into(), Arc::new(function));
    }

    /// Refuses a module with a custom call that none of these functions answers.
    pub fn check_calls(&self, module: &Module) -> Result<()> {
        let mut seen = FxHashSet::default();
        let mut waiting = vec![&module.entry];
        while let Some(computation) = waiting.pop() {
            for instruction in computation.instructions() {
                if let Op::CustomCall(call) = &instruction.op {
                    self.find(call, &instruction.location)?;
                }
                waiting.extend(instruction.op.callees().into_iter().filter(|callee| seen.insert(Arc::as_ptr(callee))));
            }
        }
        Ok(())
    }

    fn find(&self, call: &CustomCall, location: &Location) -> Result<&HostFunction> {
        self.0.get(&call.target).map(Arc::as_ref).ok_or_else(|| Error::Unsupported {
            what: format!("custom call `{}` returning {} (no host function has that name)", call.target, call.result),
            location: location.clone(),
        })
    }
}

/// Stops runs from another thread. Clones share one flag, which stays set.
#[derive(Clone, Debug, Default)]
pub struct CancelHandle(Arc<AtomicBool>);

impl CancelHandle {
    /// A handle that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes every run that was given this handle fail with [`Error::Cancelled`] at its next loop iteration.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// The surroundings of a run. Its host calls never unwind. A run that outlives the call that starts it keeps a clone.
#[derive(Clone, Default)]
pub struct RunContext {
    /// Asks the run to stop.
    pub cancel: CancelHandle,
    /// Answers its custom calls.
    pub functions: HostFunctions,
}

impl RunContext {
    /// The byte that compiled loops poll, which is nonzero once the run is cancelled. It lives as long as `self`.
    #[inline]
    pub fn cancel_flag(&self) -> *const AtomicBool {
        Arc::as_ptr(&self.cancel.0)
    }
}

impl Outside for RunContext {
    fn call(&self, call: &CustomCall, location: &Location, arguments: &[Literal]) -> Result<Vec<Literal>> {
        let function = self.functions.find(call, location)?;
        panic::catch_unwind(AssertUnwindSafe(|| function(call, arguments)))
            .unwrap_or_else(|payload| Err(format!("it panicked: {}", panic_message(&*payload)).into()))
            .and_then(|results| check_results(call, results))
            .map_err(|source| Error::HostCall {
                target: call.target.clone(),
                location: location.clone(),
                source: source.into(),
            })
    }

    fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }
}

fn check_results(call: &CustomCall, results: Vec<Literal>) -> HostResult {
    let (expected, returned) = (call.result.arrays(), results.iter().map(Literal::shape).collect::<Vec<_>>());
    if expected == returned {
        return Ok(results);
    }
    let list = |shapes: &[&ArrayShape]| shapes.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    Err(format!("it returned ({}), not ({})", list(&returned), list(&expected)).into())
}

fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("with no message")
}
