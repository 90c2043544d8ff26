//! Showing what the compiler makes of a program.

use clap::builder::styling::{AnsiColor, Style};
use xlift::inspect::{Change, Inspection};
use xlift::{Result, Stage};

use crate::arguments::Dump;
use crate::job::Job;
use crate::source::SourceFile;
use crate::streams::{colours_output, save};

/// Saves the files that are asked for, and returns what is to be printed.
pub fn dump(options: &Dump, file: &SourceFile) -> Result<String> {
    let module = Job::load(file, &options.program)?.module;
    let (stage, passes) = (options.compiled_stage(), options.chosen_passes());
    let backend = stage.and_then(Inspection::backend_for).unwrap_or(&options.program.backend.name);
    let inspection = match options.program.backend.limited()? {
        Some(limited) => Inspection::for_gpu(backend, limited, &module, &passes)?,
        None => Inspection::new(backend, &module, &passes)?,
    };
    let saves = options.html.is_some() || options.graphviz.is_some();
    let text = match (stage, &options.kernel) {
        (Some(stage), Some(kernel)) => inspection.kernel_text(stage, kernel),
        (Some(stage), None) => inspection.text(stage),
        _ if options.stage.is_some() => Ok(module.to_string()),
        _ if options.diff => Ok(inspection.changes()?.iter().map(|change| show(change, colours_output())).collect()),
        _ if saves => Ok(String::new()),
        _ => inspection.text(Stage::Optimized),
    }?;
    if saves {
        let report = inspection.report(&mut file.sources())?;
        if let Some(path) = &options.graphviz {
            // A graph is of kernels, which a backend may not have.
            inspection.text(Stage::Buffers)?;
            save(path, &report.to_graphviz())?;
        }
        options.html.iter().try_for_each(|path| save(path, &report.to_html()))?;
    }
    Ok(text)
}

fn show(Change { pass, seconds, instructions: (before, after), diff }: &Change, in_colour: bool) -> String {
    let diff = diff.as_deref().unwrap_or_default();
    let effect = if diff.is_empty() { "no change".to_owned() } else { format!("{before} instructions become {after}") };
    let heading = format!("=== {pass}: {effect}, in {:.3} ms", seconds * 1e3);
    let line = |line: &str| {
        let style = match line.chars().next().filter(|_| in_colour) {
            Some('=') => Style::new().bold(),
            Some('@') => AnsiColor::Cyan.on_default(),
            Some('+') => AnsiColor::Green.on_default(),
            Some('-') => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        format!("{style}{line}{style:#}\n")
    };
    [&*heading].into_iter().chain(diff.lines()).map(line).collect()
}
