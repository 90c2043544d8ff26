//! Where a run spends its time: as tables, and as a trace for Perfetto.

use std::collections::BTreeMap;
use std::fmt::{self, Formatter};

use serde::Serialize;
use serde_json::json;

use crate::{Frame, one_line};

/// A table ends when it has this many rows, and sums the rest.
const ROWS: usize = 20;
const CODE_CHARACTERS: usize = 72;

/// The times of a program's steps. It prints as tables of the slowest steps and source lines, or under `{:#}` of all.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Profile {
    /// How many runs were timed.
    pub runs: usize,
    /// The time of measuring one step, which has been taken off each.
    pub overhead_seconds: f64,
    /// The steps that do work, slowest first.
    pub steps: Vec<Timing>,
    /// The steps of the last run as they happened, or its first hundred thousand.
    #[serde(skip)]
    pub events: Vec<Event>,
}

/// The time of one step in a run.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Timing {
    /// Its number in the schedule.
    pub step: usize,
    /// What it calls.
    pub name: String,
    /// The opcode of its costliest op.
    pub op: String,
    /// Where that came from.
    pub source: Option<Frame>,
    /// The text of that line, if it could be read.
    pub code: Option<String>,
    /// How often it runs.
    pub calls: u64,
    /// The time of all those calls.
    pub seconds: f64,
    /// The bytes that it must read and write, over that time, in billions. `None` if it is too quick to measure.
    pub gb_per_second: Option<f64>,
    /// The same for its floating-point operations.
    pub gflop_per_second: Option<f64>,
}

/// One call of a step.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    /// The step's number.
    pub step: usize,
    /// When it started, from the start of the run.
    pub start_seconds: f64,
    /// How long it took, measuring included.
    pub seconds: f64,
}

impl Profile {
    /// The time of each source line, with its slowest step, slowest first. A step counts for its costliest line.
    pub fn lines(&self) -> Vec<(f64, &Timing)> {
        let mut lines = BTreeMap::new();
        for timing in &self.steps {
            let key = timing.source.as_ref().map(|frame| (&frame.file, frame.line));
            lines.entry(key).or_insert((0.0, timing)).0 += timing.seconds;
        }
        let mut lines: Vec<_> = lines.into_values().collect();
        lines.sort_by(|a, b| b.0.total_cmp(&a.0));
        lines
    }

    /// One JSON object.
    pub fn to_json(&self) -> String {
        let line = |(seconds, it): (f64, &Timing)| json!({"source": it.source, "code": it.code, "seconds": seconds});
        let mut object = json!(self);
        object["lines"] = self.lines().into_iter().map(line).collect();
        object.to_string()
    }

    /// The last run in Chrome's trace event format, which Perfetto opens.
    pub fn to_trace(&self) -> String {
        let steps: BTreeMap<_, _> = self.steps.iter().map(|timing| (timing.step, timing)).collect();
        let event = |event: &Event| {
            let timing = steps.get(&event.step)?;
            let source = timing.source.as_ref().map(|frame| format!("{}:{}", frame.file, frame.line));
            Some(json!({
                "name": format!("{} {}", timing.name, place(timing)), "cat": timing.op, "ph": "X", "pid": 1, "tid": 1,
                "ts": event.start_seconds * 1e6, "dur": event.seconds * 1e6,
                "args": {"step": event.step, "source": source, "code": timing.code},
            }))
        };
        let process = json!({"name": "process_name", "ph": "M", "pid": 1, "args": {"name": "xlift"}});
        let events: Vec<_> = [process].into_iter().chain(self.events.iter().filter_map(event)).collect();
        json!({"traceEvents": events, "displayTimeUnit": "ns"}).to_string() + "\n"
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let total = self.steps.iter().fold(0.0, |sum, timing| sum + timing.seconds);
        let time =
            |seconds: f64| format!("{:>10.4} {:>5.1}%", seconds * 1e3, 100.0 * seconds / total.max(f64::MIN_POSITIVE));
        let rate =
            |rate: Option<f64>| rate.filter(|&rate| rate > 0.0).map_or("-".to_owned(), |rate| format!("{rate:.1}"));
        let limit = if f.alternate() { usize::MAX } else { ROWS };
        let rest = |f: &mut Formatter<'_>, seconds: Vec<f64>, what: &str| match seconds.get(limit..) {
            Some(rest @ [_, ..]) => writeln!(f, "{}  in {} other {what}", time(rest.iter().sum()), rest.len()),
            _ => Ok(()),
        };

        let names = self.steps.iter().take(limit).map(|timing| timing.name.len()).fold(6, usize::max);
        writeln!(f, "        ms  share    calls     GB/s  GFLOP/s  step  {:names$}  source", "kernel")?;
        for it in self.steps.iter().take(limit) {
            let (bytes, flops, name) = (rate(it.gb_per_second), rate(it.gflop_per_second), &it.name);
            let (start, end) = (time(it.seconds), format!("{} {}", place(it), it.op));
            writeln!(f, "{start} {:>8} {bytes:>8} {flops:>8} {:>5}  {name:names$}  {}", it.calls, it.step, end.trim())?;
        }
        rest(f, self.steps.iter().map(|timing| timing.seconds).collect(), "steps")?;

        let lines = self.lines();
        let width = lines.iter().take(limit).map(|(_, timing)| place(timing).chars().count()).max().unwrap_or(0);
        writeln!(f, "\n        ms  share  source line")?;
        for &(seconds, timing) in lines.iter().take(limit) {
            let code: String =
                one_line(timing.code.as_deref().unwrap_or("").trim()).chars().take(CODE_CHARACTERS).collect();
            writeln!(f, "{}", format!("{}  {:width$}  {code}", time(seconds), place(timing)).trim_end())?;
        }
        rest(f, lines.iter().map(|&(seconds, _)| seconds).collect(), "lines")?;
        let (milliseconds, overhead) = (total * 1e3, self.overhead_seconds * 1e6);
        writeln!(
            f,
            "\n{milliseconds:.4} ms in all steps (from {} runs, less {overhead:.2} us a call for measuring)",
            self.runs
        )
    }
}

fn place(timing: &Timing) -> String {
    timing.source.as_ref().map_or_else(|| "unknown".to_owned(), |frame| one_line(&frame.brief()))
}
