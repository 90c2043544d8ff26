//! Reading programs.

use std::fs;
use std::path::Path;

use xlift_hlo::stablehlo;

use crate::{Error, Module, Result};

/// Reads a program from StableHLO text. Errors call the file `<text>`.
pub fn parse(text: &str) -> Result<Module> {
    stablehlo::read_text(text, "<text>")
}

/// Reads a program from a file of StableHLO text.
pub fn load(path: impl AsRef<Path>) -> Result<Module> {
    let path = path.as_ref();
    let text = fs::read_to_string(path).map_err(|error| Error::file(path, error))?;
    stablehlo::read_text(&text, &path.to_string_lossy())
}
