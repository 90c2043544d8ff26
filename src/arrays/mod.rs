//! Files of named arrays: safetensors, and NumPy's `.npz` and `.npy`.

mod npy;
pub(crate) mod safetensors;
mod source;
mod stored;

use std::fs::{self, File};
use std::io::{BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use indexmap::map::Values;

use self::source::{Input, Source};
pub use self::stored::StoredArray;
use crate::draft::{self, Fault};
use crate::{Error, FeedArray, Literal, Result};

/// An open file of named arrays: safetensors, `.npz` or `.npy`, which is told from its content.
///
/// Opening reads only the headers. Each array is read when it is [loaded](StoredArray::load).
///
/// ```
/// use xlift::{ArrayFile, ArrayFormat, Client, Literal};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("weights.safetensors");
/// ArrayFormat::Safetensors.save(&path, [Ok(("bias".to_owned(), Literal::new(&[2], &[1f32, 2.0])?))])?;
///
/// let file = ArrayFile::open(&path)?;
/// for array in &file {
///     println!("{}: {}", array.name(), array.shape()?);
/// }
/// let bias = file.get("bias")?.load(&Client::cpu()?)?;
/// assert_eq!(bias.to_vec::<f32>()?, [1.0, 2.0]);
/// # Ok::<(), xlift::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ArrayFile {
    path: PathBuf,
    format: ArrayFormat,
    arrays: IndexMap<String, StoredArray>,
}

/// A kind of [`ArrayFile`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArrayFormat {
    /// One array, which is named after the file without its extension.
    Npy,
    /// A zip archive of those, compressed or not.
    Npz,
    /// Arrays in no order that their writer chose.
    Safetensors,
}

impl ArrayFile {
    /// Opens a file, which stays open while this or any of its arrays lives. A pipe is read into memory.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let input = || -> Result<Box<dyn Input>, Fault> {
            Ok(match fs::metadata(path)?.is_file() {
                true => Box::new(BufReader::new(File::open(path)?)),
                false => Box::new(Cursor::new(fs::read(path)?)),
            })
        };
        input().and_then(|input| Self::read(input, path)).map_err(|fault| Error::file(path, fault))
    }

    /// Takes the contents of a file. `name` is for errors, and names the array of an `.npy`.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + 'static, name: &str) -> Result<Self> {
        Self::read(Box::new(Cursor::new(bytes)), Path::new(name)).map_err(|fault| Error::file(name, fault))
    }

    fn read(mut input: Box<dyn Input>, path: &Path) -> Result<Self, Fault> {
        let mut start = Vec::new();
        input.by_ref().take(64).read_to_end(&mut start)?;
        let format = ArrayFormat::of_content(&start)?;
        let source = Arc::new(Source::new(input, path, format == ArrayFormat::Npz)?);
        let headers = match format {
            ArrayFormat::Safetensors => safetensors::headers(&source)?,
            ArrayFormat::Npy | ArrayFormat::Npz => npy::headers(&source)?,
        };
        let mut arrays = IndexMap::with_capacity(headers.len());
        for (name, header) in headers {
            if let Some(twin) = arrays.insert(name.clone(), StoredArray::new(name, header, source.clone())) {
                return Err(format!("two arrays are named `{}`", twin.name()).into());
            }
        }
        Ok(Self { path: path.to_owned(), format, arrays })
    }

    /// The kind of file.
    pub fn format(&self) -> ArrayFormat {
        self.format
    }

    /// The arrays, in stored order.
    pub fn iter(&self) -> Values<'_, String, StoredArray> {
        self.arrays.values()
    }

    /// The array of exactly this name.
    pub fn get(&self, name: &str) -> Result<&StoredArray> {
        self.arrays.get(name).ok_or_else(|| {
            let names = some_of(self.arrays.keys().map(|name| format!("`{name}`")));
            Error::file(&self.path, format!("there is no array `{name}`: the file has {names}"))
        })
    }
}

impl<'a> IntoIterator for &'a ArrayFile {
    type Item = &'a StoredArray;
    type IntoIter = Values<'a, String, StoredArray>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl ArrayFormat {
    /// The format that the extension of a path names.
    pub fn of_extension(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "npy" => Some(Self::Npy),
            "npz" => Some(Self::Npz),
            "safetensors" => Some(Self::Safetensors),
            _ => None,
        }
    }

    pub(crate) fn of_content(start: &[u8]) -> Result<Self, &'static str> {
        Err(match start {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => return Ok(Self::Npy),
            [b'P', b'K', 3 | 5, 4 | 6, ..] => return Ok(Self::Npz),
            [_, _, _, _, 0, 0, 0, 0, b'{', ..] => return Ok(Self::Safetensors),
            [] => "this file is empty, where arrays were expected",
            [0x1F, 0x8B, ..] => "this file is compressed with gzip; decompress it first",
            _ if start.starts_with(b"version https://git-lfs") => "this is a Git LFS pointer; run `git lfs pull` first",
            _ => "this is not a file of arrays that xlift reads: .npy, .npz or safetensors",
        })
    }

    /// Saves named arrays, or stops at the first error among them. An `.npz` is written an array at a time.
    ///
    /// The file is written beside its destination and then renamed, so a failure leaves the old one whole.
    pub fn save(
        self,
        path: impl AsRef<Path>,
        arrays: impl IntoIterator<Item = Result<(String, Literal)>>,
    ) -> Result<()> {
        let mut arrays = arrays.into_iter();
        draft::replace(path.as_ref(), |file| match self {
            Self::Npz => npy::write_archive(file, arrays),
            Self::Npy => match (arrays.next().transpose()?, arrays.next().transpose()?) {
                (Some((_, array)), None) => npy::write(file, &array),
                _ => Err("an .npy file holds one array: use .npz".into()),
            },
            Self::Safetensors => {
                let packed = |(name, array)| Ok((name, FeedArray::from_literal(&array)?));
                let arrays = arrays.map(|array| array.and_then(packed)).collect::<Result<Vec<_>>>()?;
                let bytes = arrays.iter().map(|(name, array)| (&**name, array.shape(), array.device_bytes()));
                safetensors::write(file, bytes.collect())
            }
        })
    }
}

/// The first few items, and how many more there are.
pub(crate) fn some_of(items: impl IntoIterator<Item = String>) -> String {
    const SHOWN: usize = 4;
    let mut items = items.into_iter();
    let shown = items.by_ref().take(SHOWN).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 if shown.is_empty() => "none".to_owned(),
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
