//! The xlift command. It knows nothing below the public API of the `xlift` crate.

mod bench;
mod files;
mod npy;
mod summary;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser};
use xlift::{Buffer, Client, Error, Result, Stage};

use crate::files::Output;

/// Compiles and runs StableHLO programs.
#[derive(Parser)]
#[command(name = "xlift", version)]
enum Command {
    /// Run a program once
    Run {
        #[command(flatten)]
        program: Program,
        #[command(flatten)]
        inputs: Inputs,
        /// Save the results in an .npz file, or a single one in an .npy file, instead of printing a summary
        #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(Output::new))]
        output: Option<Output>,
    },
    /// Time how long a program takes to compile and to run, on random inputs if none are given
    Bench {
        #[command(flatten)]
        program: Program,
        #[command(flatten)]
        inputs: Inputs,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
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
    /// A file of StableHLO text
    #[arg(value_name = "PROGRAM")]
    path: PathBuf,
    /// What to compile for
    #[arg(long, value_parser = PossibleValuesParser::new(Client::backend_names()))]
    #[arg(default_value = Client::backend_names().next(), required = false)]
    backend: String,
}

#[derive(Args)]
struct Inputs {
    /// An .npy or .npz file. Arrays feed the parameters in order, and an .npz counts in stored order
    #[arg(long = "input", value_name = "FILE")]
    paths: Vec<PathBuf>,
}

fn stage_names() -> PossibleValuesParser {
    PossibleValuesParser::new(["hlo"].into_iter().chain(Stage::ALL.iter().map(|stage| stage.name())))
}

fn main() -> ExitCode {
    match execute(Command::parse()).and_then(|text| print(&text)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // With standard error gone too, only the status is left to tell.
            let _ = writeln!(io::stderr(), "error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Returns the text to print.
fn execute(command: Command) -> Result<String> {
    match command {
        Command::Run { program, inputs, output } => run(&program, &inputs, output),
        Command::Bench { program, inputs, json } => {
            let report = bench::measure(&Client::named(&program.backend)?, &program.path, &inputs.paths)?;
            Ok(if json { report.to_json() } else { report.to_string() })
        }
        Command::Dump { program, stage } => {
            let module = xlift::load(&program.path)?;
            match Stage::ALL.iter().find(|known| known.name() == stage) {
                Some(&stage) => Client::named(&program.backend)?.dump(&module, stage),
                None => Ok(module.to_string()),
            }
        }
    }
}

fn run(program: &Program, inputs: &Inputs, output: Option<Output>) -> Result<String> {
    let client = Client::named(&program.backend)?;
    let executable = client.compile(&xlift::load(&program.path)?)?;
    if let Some(output) = &output {
        output.check_room(executable.results().len())?;
    }
    let mut arguments = files::read_arguments(&client, &inputs.paths, executable.parameters())?;
    let results = executable.run_donating(arguments.iter_mut().map(Buffer::donate))?;
    match output {
        Some(output) => output.write(&results).map(|()| String::new()),
        None => {
            let line = |(number, result): (usize, &Buffer)| {
                Ok(format!("result {number}: {}\n", summary::describe(&result.to_literal()?)))
            };
            results.iter().enumerate().map(line).collect()
        }
    }
}

/// A reader that has seen enough and closed the pipe is not an error.
fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::file("standard output", error)),
        _ => Ok(()),
    }
}
