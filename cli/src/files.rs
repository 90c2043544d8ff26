//! The `.npy` and `.npz` files that hold a run's arguments and results.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read};
use std::path::{Path, PathBuf};

use xlift::{Buffer, Error, Literal, Result};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::npy::{self, Fault, Wanted};

/// Reads the arrays in the files, in order, for the leading parameters.
pub fn read_arrays(paths: &[PathBuf], parameters: &[Wanted]) -> Result<Vec<Literal>> {
    let mut arrays = Vec::new();
    for path in paths {
        for_each_array(path, |reader| {
            let number = arrays.len();
            let surplus = || format!("too many arrays: the program has no parameter {number}");
            arrays.push(npy::read(reader, number, *parameters.get(number).ok_or_else(surplus)?)?);
            Ok(())
        })
        .map_err(|fault| Error::file(path, fault))?;
    }
    Ok(arrays)
}

/// Archives are told from single arrays by their contents.
fn for_each_array(path: &Path, mut visit: impl FnMut(&mut dyn Read) -> Result<(), Fault>) -> Result<(), Fault> {
    let mut file = BufReader::new(File::open(path)?);
    if !file.fill_buf()?.starts_with(b"PK") {
        return visit(&mut file);
    }
    let mut archive = ZipArchive::new(file)?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let name = entry.name()?.into_owned();
        visit(&mut entry).map_err(|fault| format!("{name}: {fault}"))?;
    }
    Ok(())
}

/// Where results are saved.
#[derive(Clone)]
pub struct Output {
    path: PathBuf,
    is_archive: bool,
}

impl Output {
    /// Takes the format from the extension.
    pub fn new(path: PathBuf) -> Result<Self, &'static str> {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("npz") => Ok(Self { path, is_archive: true }),
            Some("npy") => Ok(Self { path, is_archive: false }),
            _ => Err("the name must end in .npz or .npy"),
        }
    }

    /// Refuses a format that cannot hold this many results, so that no run is wasted.
    pub fn check_room(&self, results: usize) -> Result<()> {
        if self.is_archive || results == 1 {
            return Ok(());
        }
        Err(Error::file(&self.path, format!("an .npy file holds one array, but the program has {results}: use .npz")))
    }

    /// Replaces the file in one step, so that a failure leaves what was there.
    pub fn write(&self, results: &[Buffer]) -> Result<()> {
        self.try_write(results).map_err(|fault| Error::file(&self.path, fault))
    }

    fn try_write(&self, results: &[Buffer]) -> Result<(), Fault> {
        let folder = self.path.parent().unwrap_or(Path::new("."));
        // Not `tempfile_in`, whose files only their owner can read.
        let draft = tempfile::Builder::new().prefix(".xlift").make_in(folder, |path| File::create_new(path))?;
        let mut writer = BufWriter::new(draft.as_file());
        if self.is_archive {
            let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
            let mut archive = ZipWriter::new(&mut writer);
            for (number, result) in results.iter().enumerate() {
                archive.start_file(format!("arr_{number}.npy"), options)?;
                npy::write(&mut archive, &result.to_literal()?)?;
            }
            archive.finish()?;
        } else {
            npy::write(&mut writer, &results[0].to_literal()?)?;
        }
        writer.into_inner().map_err(|failure| failure.into_error())?.sync_all()?;
        draft.persist(&self.path).map_err(|failure| failure.error)?;
        Ok(())
    }
}
