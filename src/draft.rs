//! Replacing a file in one step.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use crate::{Error, Result};

/// Why a file could not be read or written.
pub type Fault = Box<dyn std::error::Error + Send + Sync>;

/// Lets `write` fill a new file beside `path`, which then takes its place. So a failure or a crash leaves what was there.
///
/// An [`Error`] from `write` is about what was to be written, and any other fault is about the file.
pub fn replace(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> Result<(), Fault>) -> Result<()> {
    let attempt = || -> Result<(), Fault> {
        let folder = path.parent().unwrap_or(Path::new("."));
        // Not `tempfile_in`, whose files only their owner can read.
        let draft = tempfile::Builder::new().prefix(".xlift").make_in(folder, |path| File::create_new(path))?;
        let mut writer = BufWriter::new(draft.as_file());
        write(&mut writer)?;
        writer.into_inner().map_err(|failure| failure.into_error())?.sync_all()?;
        draft.persist(path).map_err(|failure| failure.error)?;
        Ok(())
    };
    attempt().map_err(|fault| fault.downcast().map_or_else(|fault| Error::file(path, fault), |own| *own))
}
