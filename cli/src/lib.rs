//! The xlift command. It knows nothing below the public API of the `xlift` crate.
//!
//! It is a library too, so that the Python package can hold it and the plugin in one file.

#![forbid(unsafe_code)]

mod arguments;
mod bench;
mod check;
mod conflicts;
mod devices;
mod dump;
mod feeds;
mod files;
mod job;
mod run;
mod source;
mod streams;
mod summary;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use clap::{CommandFactory, Parser};
use xlift::Result;

use crate::arguments::{Command, Program};
use crate::source::{SourceFile, plain};
use crate::streams::print;

/// Runs a command line, which starts with the command's own name, and returns the exit status. For help, or a wrong
/// line, it ends the process.
pub fn main(line: impl IntoIterator<Item = OsString>) -> u8 {
    let command = Command::parse_from(line);
    conflicts::check(&command).unwrap_or_else(|conflict| conflict.exit());
    let succeeded = execute(command).unwrap_or_else(|message| {
        // With standard error gone too, only the status is left to tell.
        let _ = writeln!(io::stderr(), "{message}");
        false
    });
    u8::from(!succeeded)
}

/// Whether it succeeded, or an error that is still to be shown.
fn execute(command: Command) -> Result<bool, String> {
    match command {
        Command::Run(options) => with_program(&options.program, |file| run::run(&options, file))?,
        Command::Bench(options) => with_program(&options.program, |file| bench::bench(&options, file))?,
        Command::Dump(options) => with_program(&options.program, |file| dump::dump(&options, file))?,
        Command::Signature { path } => with_file(&path, false, |file| Ok(file.program()?.signature().to_string()))?,
        Command::Check { paths, backend } => return check::check(&backend, &paths).map_err(plain),
        Command::Devices => print(&devices::table()).map_err(plain)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "xlift", &mut script);
            print(&String::from_utf8_lossy(&script)).map_err(plain)?;
        }
    }
    Ok(true)
}

fn with_program(program: &Program, command: impl FnOnce(&mut SourceFile) -> Result<String>) -> Result<(), String> {
    with_file(&program.path, !program.no_source, command)
}

/// Prints what `command` makes of a program's file, or explains its error.
fn with_file(
    path: &Path,
    opens_sources: bool,
    command: impl FnOnce(&mut SourceFile) -> Result<String>,
) -> Result<(), String> {
    let mut file = SourceFile::read(path, opens_sources).map_err(plain)?;
    command(&mut file).and_then(|text| print(&text)).map_err(|error| file.explain(&error, streams::colours_errors()))
}
