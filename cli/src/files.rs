//! The files that hold a run's arguments and results.

use std::path::{Path, PathBuf};
use std::vec;

use xlift::{ArrayFile, ArrayFormat, Error, Literal, Result, StoredArray};

use crate::streams;

/// Opens a file of arrays, or reads standard input.
pub fn open(path: &Path) -> Result<ArrayFile> {
    match streams::is_standard(path) {
        true => ArrayFile::from_bytes(streams::read(path).map_err(|error| Error::file(path, error))?, "<stdin>"),
        false => ArrayFile::open(path),
    }
}

/// The arrays of some files, in stored order. Each file is opened when its turn comes.
pub struct ArraysInOrder {
    paths: vec::IntoIter<PathBuf>,
    arrays: vec::IntoIter<StoredArray>,
}

impl ArraysInOrder {
    pub fn new(paths: &[PathBuf]) -> Self {
        Self { paths: Vec::from(paths).into_iter(), arrays: Default::default() }
    }
}

impl Iterator for ArraysInOrder {
    type Item = Result<StoredArray>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.arrays.len() == 0 {
            match ordered_arrays(&self.paths.next()?) {
                Ok(arrays) => self.arrays = arrays.into_iter(),
                Err(error) => return Some(Err(error)),
            }
        }
        self.arrays.next().map(Ok)
    }
}

fn ordered_arrays(path: &Path) -> Result<Vec<StoredArray>> {
    let file = open(path)?;
    if file.format() == ArrayFormat::Safetensors && file.iter().len() > 1 {
        return Err(Error::file(path, "safetensors keeps no order: bind its arrays by name, with --weights"));
    }
    Ok(file.iter().cloned().collect())
}

/// Where results are saved.
#[derive(Clone)]
pub struct Output {
    path: PathBuf,
    format: ArrayFormat,
}

impl Output {
    /// Takes the format from the extension.
    pub fn new(path: PathBuf) -> Result<Self, &'static str> {
        let format = ArrayFormat::of_extension(&path).ok_or("the name must end in .npz, .npy or .safetensors")?;
        Ok(Self { path, format })
    }

    /// A file for any number of arrays, which are written as they come.
    pub fn archive(path: PathBuf) -> Result<Self, &'static str> {
        Self::new(path).ok().filter(|output| output.format == ArrayFormat::Npz).ok_or("the name must end in .npz")
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Refuses a format that cannot hold this many results, so that no run is wasted.
    pub fn check_room(&self, results: usize) -> Result<()> {
        if self.format != ArrayFormat::Npy || results == 1 {
            return Ok(());
        }
        Err(Error::file(&self.path, format!("an .npy file holds one array, but the program has {results}: use .npz")))
    }

    /// Saves arrays under the names that NumPy gives unnamed ones.
    pub fn write(&self, arrays: impl IntoIterator<Item = Result<Literal>>) -> Result<()> {
        let named = |(number, array): (usize, Result<Literal>)| Ok((format!("arr_{number}"), array?));
        self.format.save(&self.path, arrays.into_iter().enumerate().map(named))
    }
}
