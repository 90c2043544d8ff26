//! Timing each step of a run.
//!
//! A probe costs more than a tiny kernel, and keeps threads from sharing the iterations of a loop. So a second
//! executable times each loop and branch whole, and the times of the steps inside only divide that among them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use xlift_codegen::plan::{Entry, Probe, Work};

use super::report::frame;
use super::{Event, Passes, Profile, Sources, Timing};
use crate::{Client, Executable, Module, Position, Result};

/// A time is the median of at most this many of the latest calls.
const KEPT_CALLS: usize = 501;
const KEPT_EVENTS: usize = 100_000;
/// A step that seems to take no time is given this part of a probe's for each few operations, as its weight within a loop.
const LEAST_WEIGHT: f64 = 0.01;

/// A program that times its own steps, from [`Client::profile`]. Run it from one thread at a time.
///
/// ```
/// use xlift::inspect::Sources;
///
/// let client = xlift::Client::cpu()?;
/// let profiler = client.profile(&xlift::parse(
///     "func.func @main(%x: tensor<4096xf32>) -> tensor<4096xf32> {
///        %y = stablehlo.tanh %x : tensor<4096xf32>
///        return %y : tensor<4096xf32>
///      }",
/// )?)?;
/// for executable in profiler.executables() {
///     executable.run([&client.buffer(&[4096], &[0.5f32; 4096])?])?;
/// }
/// let profile = profiler.profile(&mut Sources::from_files());
/// assert_eq!((&*profile.steps[0].op, profile.steps[0].calls), ("tanh", 1));
/// println!("{profile}");
/// # Ok::<(), xlift::Error>(())
/// ```
pub struct Profiler {
    /// One that times each step that does work, and if there are loops or branches, one that times the outermost steps.
    versions: Vec<(Executable, Arc<Mutex<Recorder>>)>,
    steps: Vec<Known>,
}

/// What is known of a step before it runs.
struct Known {
    number: usize,
    /// The outermost step that it is in, or else itself.
    outermost: usize,
    name: String,
    op: &'static str,
    position: Option<Position>,
    work: Work,
    /// Whether its calls do about the same work, as those to the host need not.
    is_steady: bool,
}

struct Recorder {
    runs: usize,
    steps: Vec<Samples>,
    /// The times from one probe to the next with no step between them.
    gaps: Samples,
    events: Vec<Event>,
    run_start: Instant,
    last_probe: Instant,
}

#[derive(Clone, Default)]
struct Samples {
    latest: Vec<f64>,
    count: usize,
    sum: f64,
}

impl Client {
    /// Compiles a module as [`compile`](Self::compile) does, but with a call to the host before and after each step. A
    /// device is waited for each time. A backend with no kernels refuses.
    pub fn profile(&self, module: &Module) -> Result<Profiler> {
        let inspection = self.inspect(module, &Passes::default())?;
        let plan = inspection.plan()?;
        let (outline, mut outermost) = (plan.outline(), Vec::new());
        for (number, entry) in outline.iter().enumerate() {
            outermost.push(entry.within.map_or(number, |(parent, _)| outermost[parent]));
        }
        let leaves = outline.iter().enumerate().filter(|(_, entry)| entry.is_leaf());
        let steps = leaves.map(|(number, entry)| Known {
            number,
            outermost: outermost[number],
            name: entry.name.clone(),
            op: entry.origin().map_or("", |origin| origin.principal().op.name()),
            position: entry.location().and_then(|location| location.position().cloned()),
            work: entry.work(plan),
            is_steady: entry.kind != "host",
        });
        let version = |is_timed: &fn(&Entry) -> bool| {
            let (recorder, mut plan) = (Arc::new(Mutex::new(Recorder::new(outline.len()))), plan.clone());
            let shared = recorder.clone();
            plan.watch_time(is_timed);
            let record = move |probe, _: &_| {
                lock(&shared).record(probe);
                Ok(())
            };
            Ok((self.load_probed(module, plan, record)?, recorder))
        };
        let choices: [fn(&Entry) -> bool; 2] = [|entry| entry.is_leaf(), |entry| entry.within.is_none()];
        let count = if outline.iter().all(Entry::is_leaf) { 1 } else { 2 };
        Ok(Profiler { versions: choices[..count].iter().map(version).collect::<Result<_>>()?, steps: steps.collect() })
    }
}

fn lock(recorder: &Mutex<Recorder>) -> MutexGuard<'_, Recorder> {
    recorder.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Samples {
    fn add(&mut self, seconds: f64) {
        match self.latest.get_mut(self.count % KEPT_CALLS) {
            Some(oldest) => *oldest = seconds,
            None => self.latest.push(seconds),
        }
        (self.count, self.sum) = (self.count + 1, self.sum + seconds);
    }

    fn median(&self) -> f64 {
        let mut sorted = self.latest.clone();
        sorted.sort_by(f64::total_cmp);
        sorted.get(sorted.len().saturating_sub(1) / 2).copied().unwrap_or_default()
    }
}

impl Recorder {
    fn new(steps: usize) -> Self {
        let (steps, now) = (vec![Samples::default(); steps], Instant::now());
        Self { runs: 0, steps, gaps: Samples::default(), events: Vec::new(), run_start: now, last_probe: now }
    }

    fn record(&mut self, probe: Probe) {
        let seconds = self.last_probe.elapsed().as_secs_f64();
        match probe {
            Probe::Start => {
                (self.runs, self.run_start) = (self.runs + 1, Instant::now());
                self.events.clear();
            }
            Probe::Before(_) => self.gaps.add(seconds),
            Probe::After(step) => {
                self.steps[step].add(seconds);
                let event = Event { step, start_seconds: (self.last_probe - self.run_start).as_secs_f64(), seconds };
                self.events.extend((self.events.len() < KEPT_EVENTS).then_some(event));
            }
        }
        self.last_probe = Instant::now();
    }

    fn calls(&self, step: usize) -> f64 {
        self.steps[step].count as f64 / self.runs.max(1) as f64
    }
}

impl Profiler {
    /// The versions of the program that take times. Run each a few times, as any other, on the same arguments.
    pub fn executables(&self) -> impl Iterator<Item = &Executable> {
        self.versions.iter().map(|(executable, _)| executable)
    }

    /// The times of the runs so far.
    pub fn profile(&self, sources: &mut Sources) -> Profile {
        let (fine, coarse) = (lock(&self.versions[0].1), self.versions.get(1).map(|(_, recorder)| lock(recorder)));
        let overhead_seconds = fine.gaps.median();
        let measured = |step: &Known| {
            let samples = &fine.steps[step.number];
            let each = if step.is_steady { samples.median() } else { samples.sum / samples.count.max(1) as f64 };
            let least = (LEAST_WEIGHT * (step.work.bytes + step.work.flops) / 8.0).clamp(LEAST_WEIGHT, 1.0);
            fine.calls(step.number) * (each - overhead_seconds).max(least * overhead_seconds)
        };
        let mut sums = vec![0.0; fine.steps.len()];
        self.steps.iter().for_each(|step| sums[step.outermost] += measured(step));
        let timing = |step: &Known| {
            let (calls, mut seconds) = (fine.calls(step.number), measured(step));
            let is_clear = seconds > calls * overhead_seconds;
            if let Some(coarse) =
                coarse.as_ref().filter(|it| it.runs > 0 && step.outermost != step.number && calls > 0.0)
            {
                seconds *= (coarse.steps[step.outermost].median() - overhead_seconds).max(0.0) / sums[step.outermost];
            }
            let rate = |each: f64| (is_clear && seconds > 0.0).then(|| each * calls / seconds / 1e9);
            Timing {
                step: step.number,
                name: step.name.clone(),
                op: step.op.to_owned(),
                source: step.position.as_ref().map(frame),
                code: step.position.as_ref().and_then(|at| sources.line(&at.file, at.line).map(str::to_owned)),
                calls: calls.ceil() as u64,
                seconds,
                gb_per_second: rate(step.work.bytes),
                gflop_per_second: rate(step.work.flops),
            }
        };
        let mut steps: Vec<_> = self.steps.iter().map(timing).collect();
        steps.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        Profile { runs: fine.runs, overhead_seconds, steps, events: fine.events.clone() }
    }
}
