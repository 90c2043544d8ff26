//! The `.npy` and `.npz` files that hold a run's arguments and results.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use xlift::{Error, Literal, Result};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::npy::{self, Fault, Wanted};
use crate::streams;
use crate::streams::draft_of;

/// Reads the arrays in the files, in order, for the leading parameters.
pub fn read_arrays(paths: &[PathBuf], parameters: &[Wanted]) -> Result<Vec<Literal>> {
    let (mut files, mut arrays) = (ArrayFiles::new(paths), Vec::new());
    let read = |reader: &mut dyn Read, number: usize| {
        let surplus = || format!("too many arrays: the program has no parameter {number}");
        npy::read(reader, &format!("parameter {number}"), *parameters.get(number).ok_or_else(surplus)?)
    };
    while let Some(array) = files.next(|reader| read(reader, arrays.len()))? {
        arrays.push(array);
    }
    Ok(arrays)
}

/// A file, or standard input once it is in memory.
trait Input: BufRead + Seek + Send {}

impl<T: BufRead + Seek + Send> Input for T {}

/// The arrays of some files, one at a time. Archives are told from single arrays by their contents.
pub struct ArrayFiles {
    /// Those that may have arrays left.
    paths: VecDeque<PathBuf>,
    /// The first of them, once it is open as an archive, and the number of its next entry.
    archive: Option<(ZipArchive<Box<dyn Input>>, usize)>,
}

impl ArrayFiles {
    pub fn new(paths: &[PathBuf]) -> Self {
        Self { paths: paths.iter().cloned().collect(), archive: None }
    }

    /// What `read` makes of the next array, if there is one.
    pub fn next<T>(&mut self, mut read: impl FnMut(&mut dyn Read) -> Result<T, Fault>) -> Result<Option<T>> {
        while let Some(path) = self.paths.front().cloned() {
            if let Some(array) = self.next_in(&path, &mut read).map_err(|fault| Error::file(path, fault))? {
                return Ok(Some(array));
            }
        }
        Ok(None)
    }

    /// Takes one step in the first file, which may give no array.
    fn next_in<T>(
        &mut self,
        path: &Path,
        read: impl FnOnce(&mut dyn Read) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        match &mut self.archive {
            Some((archive, next)) if *next < archive.len() => {
                let mut entry = archive.by_index(*next)?;
                *next += 1;
                let name = entry.name()?.into_owned();
                return Ok(Some(read(&mut entry).map_err(|fault| format!("{name}: {fault}"))?));
            }
            Some(_) => (self.archive, _) = (None, self.paths.pop_front()),
            None => {
                let mut file: Box<dyn Input> = match streams::is_standard(path) {
                    true => Box::new(Cursor::new(streams::read(path)?)),
                    false => Box::new(BufReader::new(File::open(path)?)),
                };
                if !file.fill_buf()?.starts_with(b"PK") {
                    self.paths.pop_front();
                    return read(&mut file).map(Some);
                }
                self.archive = Some((ZipArchive::new(file)?, 0));
            }
        }
        Ok(None)
    }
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

    /// A file for any number of arrays.
    pub fn archive(path: PathBuf) -> Result<Self, &'static str> {
        Self::new(path).ok().filter(|output| output.is_archive).ok_or("the name must end in .npz")
    }

    /// Refuses a format that cannot hold this many results, so that no run is wasted.
    pub fn check_room(&self, results: usize) -> Result<()> {
        if self.is_archive || results == 1 {
            return Ok(());
        }
        Err(Error::file(&self.path, format!("an .npy file holds one array, but the program has {results}: use .npz")))
    }

    /// Replaces the file in one step, so that a failure leaves what was there.
    pub fn write(&self, arrays: impl IntoIterator<Item = Result<Literal>>) -> Result<()> {
        // An array's own error is not about the file.
        let blame = |fault: Fault| fault.downcast().map_or_else(|fault| Error::file(&self.path, fault), |own| *own);
        self.try_write(arrays.into_iter()).map_err(blame)
    }

    fn try_write(&self, mut arrays: impl Iterator<Item = Result<Literal>>) -> Result<(), Fault> {
        let draft = draft_of(&self.path)?;
        let mut writer = BufWriter::new(draft.as_file());
        if self.is_archive {
            let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
            let mut archive = ZipWriter::new(&mut writer);
            for (number, array) in arrays.enumerate() {
                archive.start_file(format!("arr_{number}.npy"), options)?;
                npy::write(&mut archive, &array?)?;
            }
            archive.finish()?;
        } else {
            arrays.try_for_each(|array| npy::write(&mut writer, &array?))?;
        }
        writer.into_inner().map_err(|failure| failure.into_error())?.sync_all()?;
        draft.persist(&self.path).map_err(|failure| failure.error)?;
        Ok(())
    }
}
