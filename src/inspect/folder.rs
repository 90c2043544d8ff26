//! What `XLIFT_DUMP_TO` keeps of each program that is compiled.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, process};

use super::{Passes, Sources};
use crate::{Client, Error, Module, Result};

/// Writes the program and its page to a new folder. If it cannot be compiled there is no page, and compiling says why.
pub fn write(client: &Client, module: &Module, parent: &Path) -> Result<()> {
    static WRITTEN: AtomicUsize = AtomicUsize::new(0);
    let name: String = module.name.chars().take(100).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let folder = parent.join(format!("{}-{:04}-{name}", process::id(), WRITTEN.fetch_add(1, Ordering::Relaxed)));
    fs::create_dir_all(&folder).map_err(|error| Error::file(&folder, error))?;
    let save = |name, text: String| super::save(folder.join(name), &text);
    // First, so that it is there even if the compiler never returns.
    save("program.hlo", module.to_string())?;
    let report = client.inspect(module, &Passes::default())?.report(&mut Sources::from_files());
    report.map_or(Ok(()), |report| save("index.html", report.to_html()))
}
