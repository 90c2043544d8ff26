//! Runs that look at what each step has written.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread::{self, ThreadId};

use xlift_codegen::plan::{Entry, Origin, Plan, Probe};

use super::report::isolated;
use super::{Passes, compare, nans};
use crate::{Buffer, Client, Error, Executable, Literal, Location, Module, Result};

/// What [`Client::compile_checked`] checks after each step. The first finding stops a run with [`Error::Check`].
#[derive(Clone, Debug, Default)]
pub struct Checks {
    /// That no NaN was stored. A backend with no kernels checks the result of every op.
    pub nans: bool,
    /// That this client gets the same results from the step's own operands.
    pub reference: Option<Client>,
    /// How far floats may then differ: see [`difference`](super::difference).
    pub tolerance: Option<f64>,
}

/// What is known of a step before it runs.
struct Known {
    name: String,
    origin: Option<Origin>,
    location: Location,
    /// Whose memory each operand is.
    homes: Vec<String>,
    /// The number of each array that it writes, among the results of its instruction.
    parts: Vec<usize>,
    /// The step alone, compiled for the reference.
    twin: OnceLock<Result<Executable>>,
}

/// The state of a run, all of whose probes are called on one thread.
#[derive(Default)]
struct Progress {
    operands: Vec<Literal>,
    calls: HashMap<usize, u64>,
}

struct Checker {
    checks: Checks,
    backend: &'static str,
    steps: Vec<Known>,
    runs: Mutex<HashMap<ThreadId, Progress>>,
}

impl Client {
    /// Compiles a module to the same kernels as [`compile`](Self::compile) does, and checks them as they run, in loops
    /// and branches too. That copies the operands and results of each to the host.
    ///
    /// ```
    /// use xlift::inspect::Checks;
    ///
    /// let client = xlift::Client::cpu()?;
    /// let module = xlift::parse(
    ///     "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
    ///        %root = stablehlo.sqrt %x : tensor<2xf32>
    ///        %sum = stablehlo.add %root, %x : tensor<2xf32>
    ///        return %sum : tensor<2xf32>
    ///      }",
    /// )?;
    /// let checked = client.compile_checked(&module, Checks { nans: true, ..Checks::default() })?;
    /// let error = checked.run([&client.buffer(&[2], &[4f32, -1.0])?]).unwrap_err();
    /// assert!(error.to_string().starts_with("the `sqrt` at <text>:2 makes a NaN at [1] of f32[2], from -1.0"));
    /// # Ok::<(), xlift::Error>(())
    /// ```
    pub fn compile_checked(&self, module: &Module, checks: Checks) -> Result<Executable> {
        if !checks.nans && checks.reference.is_none() {
            return self.compile(module);
        }
        let inspection = self.inspect(module, &Passes::default())?;
        if inspection.generator().is_none() && checks.reference.is_none() {
            return nans::compile_watching_ops(self, module);
        }
        let mut plan = inspection.plan()?.clone();
        if let Some(parent) = &self.dump_folder {
            super::folder::write(self, module, parent)?;
        }
        let homes = plan.homes(inspection.trail()?.end());
        let steps = plan.outline().iter().map(|entry| Known::new(entry, &plan, &homes)).collect();
        let checks = Checks { reference: checks.reference.map(Self::without_dumps), ..checks };
        let checker = Checker { checks, backend: self.backend_name(), steps, runs: Mutex::default() };
        plan.watch_arrays()?;
        self.load_probed(module, plan, move |probe, arrays| checker.visit(probe, arrays))
    }

    /// Loads a plan, whose probes call `visit`.
    pub(super) fn load_probed(
        &self,
        module: &Module,
        plan: Plan,
        visit: impl Fn(Probe, &[Literal]) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Executable> {
        let mut client = self.clone();
        client.register(Probe::TARGET, move |call, arrays| {
            visit(Probe::of(call).ok_or("the call is no probe")?, arrays)?;
            Ok(Vec::new())
        });
        self.check_calls(module)?;
        Ok(client.executable(module, self.backend.load(module, plan)?))
    }
}

impl Known {
    fn new(entry: &Entry, plan: &Plan, homes: &[String]) -> Self {
        Self {
            name: entry.name.clone(),
            origin: entry.origin().cloned(),
            location: entry.location().cloned().unwrap_or_default(),
            homes: entry.operands().iter().map(|(buffer, _)| homes[buffer.index()].clone()).collect(),
            parts: entry.results(plan).into_iter().map(|(part, ..)| part).collect(),
            twin: OnceLock::new(),
        }
    }
}

impl Checker {
    fn visit(&self, probe: Probe, arrays: &[Literal]) -> Result<()> {
        let mut runs = self.runs.lock().unwrap_or_else(PoisonError::into_inner);
        let run = runs.entry(thread::current().id()).or_default();
        let number = match probe {
            Probe::Before(_) => {
                run.operands = arrays.to_vec();
                return Ok(());
            }
            Probe::Start => {
                run.calls.clear();
                return Ok(());
            }
            Probe::After(number) => number,
        };
        let calls = *run.calls.entry(number).and_modify(|calls| *calls += 1).or_insert(1);
        let (operands, step) = (std::mem::take(&mut run.operands), &self.steps[number]);
        drop(runs);
        let finding = self
            .difference(step, &operands, arrays)?
            .map_or_else(|| self.nan(step, &operands, arrays), |it| Ok(Some(it)))?;
        let Some((location, finding)) = finding else { return Ok(()) };
        let again = if calls > 1 { format!(", on call {calls} of that step") } else { String::new() };
        Err(Error::Check { location, finding: format!("{finding} (in {}, step {number}{again})", step.name) })
    }

    fn nan(&self, step: &Known, operands: &[Literal], results: &[Literal]) -> Result<Option<(Location, String)>> {
        let Some(found) = results.iter().filter(|_| self.checks.nans).find_map(nans::describe) else { return Ok(None) };
        let blamed =
            step.origin.as_ref().map(|origin| nans::blame(&isolated(origin)?, operands, &step.homes)).transpose()?;
        let place = step.location.position().map(|at| format!(" at {}", at.brief())).unwrap_or_default();
        let whole = || (step.location.clone(), format!("the step{place} writes {found}"));
        Ok(Some(blamed.flatten().unwrap_or_else(whole)))
    }

    fn difference(
        &self,
        step: &Known,
        operands: &[Literal],
        results: &[Literal],
    ) -> Result<Option<(Location, String)>> {
        let (Some(reference), Some(origin)) = (&self.checks.reference, &step.origin) else { return Ok(None) };
        let alone = isolated(origin)?;
        let twin = step.twin.get_or_init(|| reference.compile(&alone)).as_ref().map_err(Error::clone)?;
        let operands = operands.iter().map(|operand| reference.to_device(operand)).collect::<Result<Vec<Buffer>>>()?;
        let expected = twin.run(&operands)?;
        for (&part, found) in step.parts.iter().zip(results) {
            let sides = [(self.backend, found), (reference.backend_name(), &expected[part].to_literal()?)];
            if let Some(difference) = compare::difference(&alone, sides, self.checks.tolerance) {
                let finding =
                    format!("the first kernel that differs is that of {}: {difference}", origin.principal().mention());
                return Ok(Some((step.location.clone(), finding)));
            }
        }
        Ok(None)
    }
}
