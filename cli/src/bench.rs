//! Timing a program.

use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use xlift::{ArrayShape, Buffer, Client, ElementKind, Executable, Literal, Program, Result};

use crate::feeds::{self, Infeed};
use crate::job::{self, Job};
use crate::source::SourceFile;

const COMPILES: usize = 3;
const MIN_RUNS: usize = 3;
const MAX_RUNS: usize = 100_000;
/// Between the two counts above, runs go on for this long.
const RUN_BUDGET: Duration = Duration::from_millis(500);
/// Random integers are below this, since they are often indices or trip counts.
const INTEGER_LIMIT: u64 = 100;

/// What was measured.
pub struct Report {
    backend: &'static str,
    first_compile: Duration,
    compile: Duration,
    run: Duration,
    runs: usize,
    temporary_bytes: usize,
    kernels: usize,
}

/// Compiles a program afresh a few times, from reading its file, and then runs it repeatedly.
pub fn measure(client: &Client, file: &SourceFile, inputs: &[PathBuf], infeed: &[PathBuf]) -> Result<Report> {
    let job = Job::load(file, inputs)?;
    let shapes = job::shapes(&job.inputs);
    let compile = || -> Result<_> {
        let start = Instant::now();
        let program = Program::from_bytes(&file.bytes, &file.name)?;
        let module = if program.is_polymorphic() { program.specialize(&shapes) } else { program.module() };
        let executable = client.compile(&module?)?;
        Ok((file.read_time + start.elapsed(), executable))
    };
    let (first_compile, executable) = compile()?;
    let mut compiles = vec![first_compile];
    while compiles.len() < COMPILES {
        compiles.push(compile()?.0);
    }
    let arguments = if inputs.is_empty() {
        let mut random = fastrand::Rng::with_seed(0);
        executable
            .parameters()
            .iter()
            .map(|shape| job::argument(client, &random_array(shape, &mut random)?, shape))
            .collect()
    } else {
        job.into_arguments(client)
    };
    let infeed = Infeed::attach(client, infeed, true);
    let (runs, _) = feeds::draining(client, None, || time_runs(&executable, arguments?, &infeed))?;
    Ok(Report {
        backend: client.backend_name(),
        first_compile,
        compile: median(compiles),
        runs: runs.len(),
        run: median(runs),
        temporary_bytes: executable.temporary_bytes(),
        kernels: executable.kernel_count(),
    })
}

/// A result that has the shape and the memory of a parameter is the next run's argument for it.
fn time_runs(executable: &Executable, mut arguments: Vec<Buffer>, infeed: &Infeed) -> Result<Vec<Duration>> {
    let mut feeds = vec![None; executable.results().len()];
    let mut is_fed = vec![false; arguments.len()];
    for alias in executable.aliases() {
        if executable.parameters()[alias.parameter] == executable.results()[alias.result] {
            (feeds[alias.result], is_fed[alias.parameter]) = (Some(alias.parameter), true);
        }
    }
    let mut time_one = || -> Result<Duration> {
        infeed.rewind();
        let start = Instant::now();
        let given =
            arguments.iter_mut().zip(&is_fed).map(|(buffer, &fed)| if fed { buffer.donate() } else { buffer.lend() });
        for (result, &feed) in executable.run_donating(given)?.into_iter().zip(&feeds) {
            if let Some(parameter) = feed {
                arguments[parameter] = result;
            }
        }
        Ok(start.elapsed())
    };
    // The first run pays for page faults and cold caches, and reads the infeed's files.
    time_one()?;
    let (mut times, start) = (Vec::new(), Instant::now());
    while times.len() < MIN_RUNS || times.len() < MAX_RUNS && start.elapsed() < RUN_BUDGET {
        times.push(time_one()?);
    }
    Ok(times)
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2
}

/// Floats are in (0, 1], where roots and logarithms are finite.
fn random_array(shape: &ArrayShape, random: &mut fastrand::Rng) -> Result<Literal> {
    let element = shape.element.real();
    Literal::fill(shape.clone(), |bytes| {
        for target in bytes.chunks_exact_mut(element.host_bytes()) {
            let bits = match element.kind() {
                ElementKind::Float => element.encode(1.0 - random.f64()),
                ElementKind::Pred => random.bool().into(),
                _ => random.u64(..INTEGER_LIMIT),
            };
            target.copy_from_slice(&bits.to_le_bytes()[..element.host_bytes()]);
        }
        Ok(())
    })
}

impl Report {
    /// One line that holds one JSON object.
    pub fn to_json(&self) -> String {
        let fields = [
            ("backend", format!("\"{}\"", self.backend)),
            ("compile_seconds", self.compile.as_secs_f64().to_string()),
            ("first_compile_seconds", self.first_compile.as_secs_f64().to_string()),
            ("run_seconds", self.run.as_secs_f64().to_string()),
            ("runs", self.runs.to_string()),
            ("temporary_bytes", self.temporary_bytes.to_string()),
            ("kernels", self.kernels.to_string()),
        ];
        format!("{{{}}}\n", fields.map(|(key, value)| format!("\"{key}\": {value}")).join(", "))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
        let (compile, first) = (milliseconds(self.compile), milliseconds(self.first_compile));
        writeln!(f, "backend    {}", self.backend)?;
        writeln!(f, "compile    {compile:.3} ms (median of {COMPILES}; the first took {first:.3} ms)")?;
        writeln!(f, "run        {:.6} ms (median of {})", milliseconds(self.run), self.runs)?;
        writeln!(f, "temporary  {} bytes", self.temporary_bytes)?;
        writeln!(f, "kernels    {}", self.kernels)
    }
}
