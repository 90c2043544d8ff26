//! The xlift command. It knows nothing below the public API of the `xlift` crate.

mod bench;
mod check;
mod feeds;
mod files;
mod job;
mod npy;
mod source;
mod summary;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser};
use xlift::{Buffer, Client, Error, Result, Stage};

use crate::feeds::Infeed;
use crate::files::Output;
use crate::job::Job;
use crate::source::SourceFile;

/// Compiles and runs StableHLO programs.
#[derive(Parser)]
#[command(name = "xlift", version)]
enum Command {
    /// Run a program once
    Run {
        #[command(flatten)]
        program: Program,
        /// Save the results in an .npz file, or a single one in an .npy file, instead of printing a summary
        #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(Output::new))]
        output: Option<Output>,
        #[command(flatten)]
        infeed: InfeedFiles,
        /// Save the arrays that the program writes to its outfeed in an .npz file, instead of printing a summary
        #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(Output::archive))]
        outfeed: Option<Output>,
    },
    /// Time how long a program takes to compile and to run, on random inputs if none are given
    Bench {
        #[command(flatten)]
        program: Program,
        #[command(flatten)]
        infeed: InfeedFiles,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Run self-checking StableHLO programs, and list those that fail
    Check {
        /// Files, or folders to search for .mlir files
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        backend: Backend,
    },
    /// Print a program at one stage of compiling
    Dump {
        #[command(flatten)]
        program: Program,
        /// What to print; `hlo` is the program as it was read
        #[arg(long, value_parser = stage_names())]
        stage: String,
    },
}

#[derive(Args)]
struct Program {
    /// A file of StableHLO text or bytecode, a `jax.export` file, or HLO text
    #[arg(value_name = "PROGRAM")]
    path: PathBuf,
    /// An .npy or .npz file. Arrays feed the parameters in order, and an .npz counts in stored order
    #[arg(long = "input", value_name = "FILE")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    backend: Backend,
}

#[derive(Args)]
struct InfeedFiles {
    /// An .npz or .npy file. Each infeed op takes the next arrays, in stored order
    #[arg(long = "infeed", value_name = "FILE")]
    files: Vec<PathBuf>,
}

#[derive(Args)]
struct Backend {
    /// What to compile for
    #[arg(long = "backend", value_name = "BACKEND", value_parser = PossibleValuesParser::new(Client::backend_names()))]
    #[arg(default_value = Client::backend_names().next(), required = false)]
    name: String,
}

impl Program {
    /// Prints what `command` makes of the file, or explains its error.
    fn execute(&self, command: impl FnOnce(&SourceFile) -> Result<String>) -> Result<(), String> {
        let file = SourceFile::read(&self.path).map_err(plain)?;
        command(&file).and_then(|text| print(&text)).map_err(|error| file.explain(&error))
    }

    fn client(&self) -> Result<Client> {
        Client::named(&self.backend.name)
    }
}

fn stage_names() -> PossibleValuesParser {
    PossibleValuesParser::new(["hlo"].into_iter().chain(Stage::ALL.iter().map(|stage| stage.name())))
}

fn main() -> ExitCode {
    execute(Command::parse()).unwrap_or_else(|message| {
        // With standard error gone too, only the status is left to tell.
        let _ = writeln!(io::stderr(), "{message}");
        ExitCode::FAILURE
    })
}

fn plain(error: Error) -> String {
    format!("error: {error}")
}

fn execute(command: Command) -> Result<ExitCode, String> {
    match command {
        Command::Run { program, output, infeed, outfeed } => {
            program.execute(|file| run(&program, file, output, &infeed.files, outfeed))?
        }
        Command::Bench { program, infeed, json } => program.execute(|file| {
            let report = bench::measure(&program.client()?, file, &program.inputs, &infeed.files)?;
            Ok(if json { report.to_json() } else { report.to_string() })
        })?,
        Command::Check { paths, backend } => return check::check(&backend.name, &paths).map_err(plain),
        Command::Dump { program, stage } => program.execute(|file| {
            let module = Job::load(file, &program.inputs)?.module;
            match Stage::ALL.iter().find(|known| known.name() == stage) {
                Some(&stage) => Client::dump_for(&program.backend.name, &module, stage),
                None => Ok(module.to_string()),
            }
        })?,
    }
    Ok(ExitCode::SUCCESS)
}

fn run(
    program: &Program,
    file: &SourceFile,
    output: Option<Output>,
    infeed: &[PathBuf],
    outfeed: Option<Output>,
) -> Result<String> {
    let (client, job) = (program.client()?, Job::load(file, &program.inputs)?);
    let executable = client.compile(&job.module)?;
    if let Some(output) = &output {
        output.check_room(executable.results().len())?;
    }
    let mut arguments = job.into_arguments(&client)?;
    let infeed = Infeed::attach(&client, infeed, false);
    let work = || Ok((executable.run_donating(arguments.iter_mut().map(Buffer::donate))?, infeed.report()?));
    let ((results, unread), written) = feeds::draining(&client, outfeed.as_ref(), work)?;
    let results = results.iter().map(Buffer::to_literal);
    let shown = match output {
        Some(output) => output.write(results).map(|()| String::new()),
        None => results
            .enumerate()
            .map(|(number, it)| Ok(format!("result {number}: {}\n", summary::describe(&it?))))
            .collect(),
    };
    Ok(unread + &written + &shown?)
}

/// A reader that has seen enough and closed the pipe is not an error.
fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::file("standard output", error)),
        _ => Ok(()),
    }
}
