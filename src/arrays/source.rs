//! The bytes behind an open file of arrays. They are read and not mapped, so a file that changes cannot change a buffer.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use zip::ZipArchive;

use crate::draft::Fault;

/// A file, or its contents in memory.
pub trait Input: Read + Seek + Send {}

impl<T: Read + Seek + Send> Input for T {}

/// A sequence of *parts*: the entries of an archive, or else the whole file.
pub struct Source {
    pub path: PathBuf,
    reader: Mutex<Reader>,
}

enum Reader {
    Plain(Box<dyn Input>),
    Archive(ZipArchive<Box<dyn Input>>),
}

/// A run of bytes in one part.
#[derive(Clone, Copy)]
pub struct Extent {
    pub part: usize,
    pub start: u64,
    pub length: u64,
}

impl Source {
    pub fn new(input: Box<dyn Input>, path: &Path, is_archive: bool) -> Result<Self, Fault> {
        let reader = if is_archive { Reader::Archive(ZipArchive::new(input)?) } else { Reader::Plain(input) };
        Ok(Self { path: path.to_owned(), reader: Mutex::new(reader) })
    }

    /// The name of each part that has one.
    pub fn part_names(&self) -> Result<Vec<Option<String>>, Fault> {
        let Reader::Archive(archive) = &mut *self.reader() else { return Ok(vec![None]) };
        (0..archive.len()).map(|part| Ok(Some(archive.by_index_raw(part)?.name()?.into_owned()))).collect()
    }

    /// What `read` makes of a part and its length.
    pub fn with_part<T>(
        &self,
        part: usize,
        read: impl FnOnce(&mut dyn Read, u64) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        match &mut *self.reader() {
            Reader::Plain(input) => {
                let length = input.seek(SeekFrom::End(0))?;
                input.rewind()?;
                read(input, length)
            }
            Reader::Archive(archive) => {
                let mut entry = archive.by_index(part)?;
                let length = entry.size();
                read(&mut entry, length)
            }
        }
    }

    /// Fills `target` from the start of an extent, which in an archive runs to the end of its part.
    pub fn read(&self, Extent { part, start, .. }: Extent, target: &mut [u8]) -> Result<(), Fault> {
        match &mut *self.reader() {
            Reader::Plain(input) => {
                input.seek(SeekFrom::Start(start))?;
                input.read_exact(target).map_err(explain_end)
            }
            Reader::Archive(archive) => {
                let mut entry = archive.by_index(part)?;
                io::copy(&mut entry.by_ref().take(start), &mut io::sink())?;
                entry.read_exact(target).map_err(explain_end)?;
                // Reaching the end is what makes an archive compare its checksum.
                if entry.read(&mut [0])? == 0 { Ok(()) } else { Err(TOO_LONG.into()) }
            }
        }
    }

    /// Every read starts with a seek, so one that panicked leaves nothing wrong.
    fn reader(&self) -> MutexGuard<'_, Reader> {
        self.reader.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub const TOO_SHORT: &str = "the data ends too early";
pub const TOO_LONG: &str = "there is more data after the array";

pub fn explain_end(error: io::Error) -> Fault {
    if error.kind() == io::ErrorKind::UnexpectedEof { TOO_SHORT.into() } else { error.into() }
}
