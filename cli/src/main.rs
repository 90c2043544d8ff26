//! The xlift command. It knows nothing below the public API of the `xlift` crate.

mod arguments;
mod bench;
mod check;
mod devices;
mod dump;
mod feeds;
mod files;
mod job;
mod run;
mod source;
mod streams;
mod summary;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::error::ErrorKind;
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
        Command::Run(options) => with_program(&options.program, |file| run::run(&options, file))?,
        Command::Bench(options) => with_program(&options.program, |file| bench::bench(&options, file))?,
        Command::Dump(options) => {
            if let Some(conflict) = dump::conflict(&options) {
                let mut command = Command::command();
                command.build();
                let dump = command.find_subcommand_mut("dump").expect("it was just parsed");
                dump.error(ErrorKind::ArgumentConflict, conflict).exit();
            }
            with_program(&options.program, |file| dump::dump(&options, file))?
        }
        Command::Signature { path } => with_file(&path, false, |file| Ok(file.program()?.signature().to_string()))?,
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

fn with_program(program: &Program, command: impl FnOnce(&SourceFile) -> Result<String>) -> Result<(), String> {
    with_file(&program.path, !program.no_source, command)
}

/// Prints what `command` makes of a program's file, or explains its error.
fn with_file(
    path: &Path,
    opens_sources: bool,
    command: impl FnOnce(&SourceFile) -> Result<String>,
) -> Result<(), String> {
    let file = SourceFile::read(path, opens_sources).map_err(plain)?;
    command(&file).and_then(|text| print(&text)).map_err(|error| file.explain(&error, streams::colours_errors()))
}
