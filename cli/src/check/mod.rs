//! Running self-checking programs, in the form of the StableHLO project's tests.

mod hide;
mod parallel;
mod verdict;

use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use walkdir::WalkDir;
use xlift::inspect::one_line;
use xlift::stablehlo::{Options, Source};
use xlift::{Client, Error, Literal, Result};

use self::verdict::Tolerance;
use crate::arguments::{Backend, EVALUATOR};
use crate::source::{SourceFile, heading};
use crate::streams::{colours_output, is_standard, print};

/// A check that ends sooner shows no progress bar.
const QUIET_TIME: Duration = Duration::from_millis(500);

/// Prints each failure as it is found, and then the count of files. Returns whether all passed.
pub fn check(backend: &Backend, paths: &[PathBuf]) -> Result<bool> {
    let client = checking_client(backend)?;
    let files = paths.iter().map(|path| files_in(path)).collect::<Result<Vec<_>>>()?.concat();
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} files, {eta} left  {wide_msg}");
    let bar = ProgressBar::hidden().with_style(style.map_err(|error| Error::Internal(error.to_string()))?);
    bar.set_length(files.len() as u64);
    let (mut failed, in_colour) = (0, colours_output());
    for path in &files {
        if bar.is_hidden() && bar.elapsed() > QUIET_TIME {
            // This hides it again unless standard error is a terminal.
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.set_message(one_line(&path.to_string_lossy()));
        let file = SourceFile::read(path, false).map_err(|error| heading(&error.to_string(), in_colour));
        let check = |file| check_file(&client, &file).map_err(|error| file.explain(&error, in_colour));
        if let Err(fault) = file.and_then(check) {
            bar.suspend(|| print(&format!("FAILED {}\n{fault}\n\n", path.display())))?;
            failed += 1;
        }
        bar.inc(1);
    }
    bar.finish_and_clear();
    print(&format!("{} passed, {failed} failed\n", files.len() - failed))?;
    Ok(failed == 0)
}

/// The file itself, or the `.mlir` files anywhere in a folder.
fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if is_standard(path) {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|error| Error::file(path, error))?;
        let is_program = entry.depth() == 0 || entry.path().extension().is_some_and(|extension| extension == "mlir");
        files.extend((is_program && !entry.file_type().is_dir()).then(|| entry.into_path()));
    }
    if files.is_empty() { Err(Error::file(path, "the folder holds no .mlir file")) } else { Ok(files) }
}

fn checking_client(backend: &Backend) -> Result<Client> {
    let mut client = backend.client()?;
    for &(name, tolerance) in verdict::CALLS {
        client.register(name, move |call, arrays| {
            tolerance.compare(arrays)?;
            Ok(call.result.arrays().iter().map(|_| Literal::scalar(true)).collect())
        });
    }
    for &name in verdict::OPS {
        client.register(name, |call, arrays| Tolerance::of_op(&call.config)?.compare(arrays));
    }
    client.register(hide::CALL, |call, _| hide::reveal(call));
    Ok(client)
}

/// Runs `main` in each module of the file, or in a module without one, each function.
fn check_file(client: &Client, file: &SourceFile) -> Result<()> {
    let text = str::from_utf8(&file.bytes).map_err(|error| Error::file(&file.name, error))?;
    let mut programs = 0;
    for source in Source::texts(text, &file.name) {
        let (source, mut client) = (source?, client.clone());
        let mut entries = source.function_names();
        if entries.iter().any(|name| name == "main") {
            entries.retain(|name| name == "main");
        }
        for entry in &entries {
            let module = source.import(&Options { entry: Some(entry), arguments: None })?;
            parallel::register(&mut client, &source, &module)?;
            client.compile(&module)?.run([])?;
            // The evaluator folds nothing.
            if client.backend_name() != EVALUATOR {
                client.compile(&hide::hide_constants(&module)?)?.run([])?;
            }
        }
        programs += entries.len();
    }
    if programs == 0 { Err(Error::file(&file.name, "it holds no function")) } else { Ok(()) }
}

/// One of the `key=value` settings that the importer gives the ops of tests.
fn setting<'a>(config: &'a str, key: &str) -> Option<&'a str> {
    config.split(' ').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
}
