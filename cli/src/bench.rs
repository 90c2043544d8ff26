//! Timing a program.

use std::fmt;
use std::time::{Duration, Instant};

use xlift::inspect::{Passes, Profile, Profiler};
use xlift::{Buffer, Executable, Result};

use crate::arguments::Bench;
use crate::feeds::{self, Infeed};
use crate::job::Job;
use crate::source::SourceFile;
use crate::streams::{is_standard, save};

const COMPILES: usize = 3;
const MIN_RUNS: usize = 3;
const MAX_RUNS: usize = 100_000;
/// Between the two counts above, runs go on for this long.
const RUN_BUDGET: Duration = Duration::from_millis(500);

/// What was measured.
struct Report {
    backend: &'static str,
    first_compile: Duration,
    compile: Duration,
    run: Duration,
    runs: usize,
    temporary_bytes: usize,
    kernels: usize,
    profile: Option<Profile>,
}

/// Saves the files that are asked for, and returns what is to be printed.
pub fn bench(options: &Bench, file: &SourceFile) -> Result<String> {
    let report = measure(options, file)?;
    Ok(match &report.profile {
        _ if options.trace.iter().chain(&options.html).any(|path| is_standard(path)) => String::new(),
        _ if options.json => report.to_json(),
        Some(profile) if options.all => format!("{report}\n{profile:#}"),
        Some(profile) => format!("{report}\n{profile}"),
        None => report.to_string(),
    })
}

/// Compiles a program afresh a few times, from reading its file, and then runs it repeatedly. A profile comes from
/// other executables, so it changes none of the other figures.
fn measure(options: &Bench, file: &SourceFile) -> Result<Report> {
    let (client, mut job) = (&options.program.backend.client()?, Job::load(file, &options.program)?);
    job.makes_up_inputs = options.program.inputs.is_empty();
    let shapes: Vec<_> = job.module.parameters().into_iter().cloned().collect();
    let compile = || -> Result<_> {
        let start = Instant::now();
        let executable = client.compile(&file.program()?.specialize(&shapes)?)?;
        Ok((file.read_time + start.elapsed(), executable))
    };
    let (first_compile, executable) = compile()?;
    let mut compiles = vec![first_compile];
    while compiles.len() < COMPILES {
        compiles.push(compile()?.0);
    }
    let is_profiled = options.profile || options.trace.is_some() || options.html.is_some();
    let profiler = is_profiled.then(|| client.profile(&job.module)).transpose()?;
    let infeed = Infeed::attach(client, &options.infeed.files, true);
    let time = || {
        let time = |executable| time_runs(executable, job.arguments(client)?, &infeed);
        let runs = time(&executable)?;
        profiler.iter().flat_map(Profiler::executables).try_for_each(|executable| time(executable).map(drop))?;
        Ok(runs)
    };
    let (runs, _) = feeds::draining(client, None, time)?;

    let profile = profiler.map(|profiler| profiler.profile(&mut file.sources()));
    if let (Some(path), Some(profile)) = (&options.trace, &profile) {
        save(path, &profile.to_trace())?;
    }
    if let (Some(path), Some(profile)) = (&options.html, &profile) {
        let mut page = client.inspect(&job.module, &Passes::default())?.report(&mut file.sources())?;
        page.timings.clone_from(&profile.steps);
        save(path, &page.to_html())?;
    }
    Ok(Report {
        backend: client.backend_name(),
        first_compile,
        compile: median(compiles),
        runs: runs.len(),
        run: median(runs),
        temporary_bytes: executable.temporary_bytes(),
        kernels: executable.kernel_count(),
        profile,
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

impl Report {
    /// One line that holds one JSON object.
    fn to_json(&self) -> String {
        let fields = [
            ("backend", format!("\"{}\"", self.backend)),
            ("compile_seconds", self.compile.as_secs_f64().to_string()),
            ("first_compile_seconds", self.first_compile.as_secs_f64().to_string()),
            ("run_seconds", self.run.as_secs_f64().to_string()),
            ("runs", self.runs.to_string()),
            ("temporary_bytes", self.temporary_bytes.to_string()),
            ("kernels", self.kernels.to_string()),
        ];
        let fields = fields.into_iter().chain(self.profile.as_ref().map(|profile| ("profile", profile.to_json())));
        format!("{{{}}}\n", fields.map(|(key, value)| format!("\"{key}\": {value}")).collect::<Vec<_>>().join(", "))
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
