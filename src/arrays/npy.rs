//! NumPy's format for one array, and its archives of them.

use std::io::{self, Read, Seek, Write};
use std::mem;

use npyz::{DType, Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::source::{Extent, Source, explain_end};
use super::stored::{Element, Header, Layout, labelled};
use crate::draft::Fault;
use crate::{ElementKind, ElementType, Literal, Result};

/// NumPy's letter for a type. Those that NumPy lacks are raw bytes, as `ml_dtypes` saves them: a 2- or 4-bit element
/// is the low bits of a byte, just as in a literal.
fn type_letter(element: ElementType) -> &'static str {
    match element.kind() {
        ElementKind::Float if element == ElementType::BF16 || element.bits() <= 8 => RAW,
        _ if element.is_packed() => RAW,
        ElementKind::Complex => "c",
        ElementKind::Pred => "b",
        ElementKind::Signed => "i",
        ElementKind::Unsigned => "u",
        ElementKind::Float => "f",
    }
}

const RAW: &str = "V";

/// The name and the header of each array.
pub fn headers(source: &Source) -> Result<Vec<(String, Header)>, Fault> {
    let labels = source.part_names()?;
    if labels.iter().flatten().any(|label| label.ends_with("/data.pkl")) {
        return Err("this is a PyTorch checkpoint; save its tensors as safetensors".into());
    }
    let stem = source.path.file_stem().unwrap_or_default().to_string_lossy();
    let array = |(part, label): (usize, Option<String>)| {
        let header = source.with_part(part, |reader, length| header(reader, part, length));
        let header = header.map_err(|fault| labelled(label.as_deref(), fault))?;
        let name = label.as_deref().map_or(&*stem, |label| label.strip_suffix(".npy").unwrap_or(label));
        Ok((name.to_owned(), Header { label, ..header }))
    };
    // Archivers add these to a folder of arrays.
    let is_clutter = |label: &str| label.ends_with('/') || label.starts_with("__MACOSX/");
    labels.into_iter().enumerate().filter(|(_, label)| !label.as_deref().is_some_and(is_clutter)).map(array).collect()
}

fn header(reader: &mut dyn Read, part: usize, length: u64) -> Result<Header, Fault> {
    let mut reader = PlainHeader { reader, length: 0, brackets: 0, number: 0, product: 1 };
    let header = NpyHeader::from_reader(&mut reader).map_err(explain_end)?;
    let DType::Plain(stored) = header.dtype() else { return Err("structured arrays are not supported".into()) };
    let (letter, size) = (stored.type_char().to_str(), stored.size_field());
    let is_stored_so = |element: &ElementType| type_letter(*element) == letter && element.host_bytes() as u64 == size;
    let could_be: Vec<_> = ElementType::ALL.iter().copied().filter(is_stored_so).collect();
    let element = match could_be[..] {
        [element] if letter != RAW => Element::Known(element),
        _ => Element::Foreign { spelling: format!("'{stored}'"), could_be },
    };
    let (is_column_major, is_big_endian) = (header.order() == Order::Fortran, stored.endianness() == Endianness::Big);
    Ok(Header {
        label: None,
        element,
        dims: header.shape().iter().map(|&dim| dim as usize).collect(),
        layout: Layout::Unpacked { is_column_major, is_big_endian },
        data: Extent { part, start: reader.length, length: length.saturating_sub(reader.length) },
    })
}

/// Writes an array, little-endian and row-major.
pub fn write(writer: impl Write, literal: &Literal) -> Result<(), Fault> {
    let (element, dims) = (literal.shape().element, &literal.shape().dims);
    let dtype = DType::Plain(format!("<{}{}", type_letter(element), element.host_bytes()).parse()?);
    let dims: Vec<_> = dims.iter().map(|&dim| dim as u64).collect();
    let options = WriteOptions::new_header_only().dtype(dtype).shape(&dims);
    Ok(options.writer(writer).write_header_only()?.write_all(literal.bytes())?)
}

pub fn write_archive(
    writer: impl Write + Seek,
    arrays: impl Iterator<Item = Result<(String, Literal)>>,
) -> Result<(), Fault> {
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    let mut archive = ZipWriter::new(writer);
    for array in arrays {
        let (name, array) = array?;
        archive.start_file(format!("{name}.npy"), options)?;
        write(&mut archive, &array)?;
    }
    archive.finish()?;
    Ok(())
}

/// Measures a header, and refuses what `npyz` would not survive: it recurses on brackets without a limit, and
/// multiplies sizes unchecked.
struct PlainHeader<'a> {
    reader: &'a mut dyn Read,
    length: u64,
    brackets: usize,
    /// The decimal number that is being read, and the product of those before it.
    number: u64,
    product: u64,
}

impl Read for PlainHeader<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        const MAX_BRACKETS: usize = 8;
        let length = self.reader.read(bytes)?;
        self.length += length as u64;
        for &byte in &bytes[..length] {
            match byte {
                b'0'..=b'9' => self.number = self.number.saturating_mul(10).saturating_add((byte - b'0').into()),
                _ => self.product = self.product.saturating_mul(mem::take(&mut self.number).max(1)),
            }
            self.brackets += usize::from(b"([{".contains(&byte));
        }
        match (self.brackets > MAX_BRACKETS, self.product == u64::MAX) {
            (true, _) => Err(io::Error::other("the header does not describe a plain array")),
            (_, true) => Err(io::Error::other("the array has too many elements")),
            _ => Ok(length),
        }
    }
}
