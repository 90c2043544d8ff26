//! Options that are wrong together, in ways that their declarations cannot say.

use std::path::Path;

use clap::CommandFactory;
use clap::error::ErrorKind;
use xlift::Stage;
use xlift::inspect::Passes;

use crate::arguments::{Command, Dump, Program};
use crate::files::Output;
use crate::streams::is_standard;

/// Refuses such options as a wrong command line.
pub fn check(command: &Command) -> Result<(), clap::Error> {
    let (name, conflict) = match command {
        Command::Run(run) => {
            let written = [&run.output, &run.outfeed].map(|file| file.as_ref().map(Output::path));
            ("run", same_files(&run.program, written, "--output and --outfeed"))
        }
        Command::Bench(bench) => {
            ("bench", same_files(&bench.program, [bench.html.as_deref(), bench.trace.as_deref()], "--html and --trace"))
        }
        Command::Dump(dump) => {
            let written = [dump.html.as_deref(), dump.graphviz.as_deref()];
            ("dump", same_files(&dump.program, written, "--html and --graphviz").or(in_dump(dump).map(str::to_owned)))
        }
        _ => return Ok(()),
    };
    let Some(conflict) = conflict else { return Ok(()) };
    let mut all = Command::command();
    all.build();
    Err(all.find_subcommand_mut(name).expect("it was just parsed").error(ErrorKind::ArgumentConflict, conflict))
}

fn same_files(program: &Program, written: [Option<&Path>; 2], options: &str) -> Option<String> {
    let program = Some(&*program.path).filter(|path| !is_standard(path));
    let files: Vec<_> = program.into_iter().chain(written.into_iter().flatten()).collect();
    let has_twins = (1..files.len()).any(|later| files[..later].contains(&files[later]));
    has_twins.then(|| format!("the program, {options} must be different files"))
}

fn in_dump(dump: &Dump) -> Option<&'static str> {
    match dump.compiled_stage() {
        None | Some(Stage::Optimized | Stage::Buffers) if dump.kernel.is_some() => {
            Some("--kernel needs a stage that has code, such as `asm`")
        }
        None if dump.stage.is_some() && dump.chosen_passes() != Passes::default() => {
            Some("`--stage hlo` is the program before any pass: to choose passes, use `--stage optimized`")
        }
        _ if (dump.stage.is_some() || dump.diff)
            && dump.html.iter().chain(&dump.graphviz).any(|it| is_standard(it)) =>
        {
            Some("--stage and --diff print to standard output, so a page or a graph needs a file")
        }
        _ => None,
    }
}
