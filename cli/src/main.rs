//! The xlift command. It knows nothing below the public API of the `xlift` crate.

mod arguments;
mod bench;
mod check;
mod devices;
mod dump;
mod feeds;
mod files;
mod job;
mod npy;
mod run;
mod source;
mod streams;
mod summary;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use xlift::Result;

use crate::arguments::{Command, Program};
use crate::source::{SourceFile, plain};
use crate::streams::print;

fn main() -> ExitCode {
    execute(Command::parse()).unwrap_or_else(|message| {
        // With standard error gone too, only the status is left to tell.
        let _ = writeln!(io::stderr(), "{message}");
        ExitCode::FAILURE
    })
}

fn execute(command: Command) -> Result<ExitCode, String> {
    match command {
        Command::Run(options) => with_file(&options.program, |file| run::run(&options, file))?,
        Command::Bench(options) => with_file(&options.program, |file| bench::bench(&options, file))?,
        Command::Dump(options) => with_file(&options.program, |file| dump::dump(&options, file))?,
        Command::Check { paths, backend } => return check::check(&backend, &paths).map_err(plain),
        Command::Devices => print(&devices::table()).map_err(plain)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "xlift", &mut script);
            print(&String::from_utf8_lossy(&script)).map_err(plain)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Prints what `command` makes of a program's file, or explains its error.
fn with_file(program: &Program, command: impl FnOnce(&SourceFile) -> Result<String>) -> Result<(), String> {
    let file = SourceFile::read(&program.path, !program.no_source).map_err(plain)?;
    command(&file).and_then(|text| print(&text)).map_err(|error| file.explain(&error, streams::colours_errors()))
}
