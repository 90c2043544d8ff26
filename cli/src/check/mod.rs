//! Running self-checking programs, in the form of the StableHLO project's tests.

mod hide;
mod parallel;
mod verdict;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use walkdir::WalkDir;
use xlift::stablehlo::{Options, Source};
use xlift::{Client, Error, Literal, Result};

use self::verdict::Tolerance;
use crate::print;
use crate::source::SourceFile;

/// Prints each failure as it is found, and then the count of files.
pub fn check(backend: &str, paths: &[PathBuf]) -> Result<ExitCode> {
    let client = checking_client(backend)?;
    let files = paths.iter().map(|path| files_in(path)).collect::<Result<Vec<_>>>()?.concat();
    let mut failed = 0;
    for path in &files {
        let file = SourceFile::read(path).map_err(crate::plain);
        if let Err(fault) = file.and_then(|file| check_file(&client, &file).map_err(|error| file.explain(&error))) {
            print(&format!("FAILED {}\n{fault}\n\n", path.display()))?;
            failed += 1;
        }
    }
    print(&format!("{} passed, {failed} failed\n", files.len() - failed))?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The file itself, or the `.mlir` files anywhere in a folder.
fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|error| Error::file(path, error))?;
        let is_program = entry.depth() == 0 || entry.path().extension().is_some_and(|extension| extension == "mlir");
        files.extend((is_program && !entry.file_type().is_dir()).then(|| entry.into_path()));
    }
    if files.is_empty() { Err(Error::file(path, "the folder holds no .mlir file")) } else { Ok(files) }
}

fn checking_client(backend: &str) -> Result<Client> {
    let mut client = Client::named(backend)?;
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
            if client.backend_name() != "interp" {
                client.compile(&hide::hide_constants(&module)?)?.run([])?;
            }
        }
        programs += entries.len();
    }
    if programs == 0 { Err(Error::file(&file.name, "it holds no function")) } else { Ok(()) }
}
