//! NumPy's format for one array.

use std::io::{self, Read, Write};
use std::mem;

use npyz::{DType, Endianness, NpyHeader, Order, TypeStr, WriteOptions, WriterBuilder};
use xlift::{ArrayShape, Dims, ElementKind, ElementType, HostArray, Literal};

/// Why an array could not be read or written.
pub type Fault = Box<dyn std::error::Error + Send + Sync>;

/// NumPy's name for a type, without the byte order. Those that NumPy lacks are raw bytes, as `ml_dtypes` saves them:
/// a 2- or 4-bit element is the low bits of a byte, just as in a literal.
fn type_code(element: ElementType) -> String {
    let letter = match element.kind() {
        ElementKind::Float if element == ElementType::BF16 || element.bits() <= 8 => 'V',
        _ if element.is_packed() => 'V',
        ElementKind::Complex => 'c',
        ElementKind::Pred => 'b',
        ElementKind::Signed => 'i',
        ElementKind::Unsigned => 'u',
        ElementKind::Float => 'f',
    };
    format!("{letter}{}", element.host_bytes())
}

/// What a parameter takes.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    Shape(&'a ArrayShape),
    /// Any dimensions, from which a polymorphic program takes its own.
    Elements(ElementType),
}

/// Reads the one array that `reader` holds, for `subject`, such as `parameter 2`. The header is compared with what
/// is wanted before anything is allocated.
pub fn read(mut reader: impl Read, subject: &str, wanted: Wanted) -> Result<Literal, Fault> {
    let header = NpyHeader::from_reader(PlainHeader { reader: &mut reader, brackets: 0 }).map_err(explain_end)?;
    let DType::Plain(stored) = header.dtype() else { return Err("structured arrays are not supported".into()) };
    let dims = header.shape().iter().map(|&dim| dim as usize).collect();
    let wanted = match wanted {
        Wanted::Shape(shape) => shape,
        Wanted::Elements(element) => &ArrayShape { dims: Dims::clone(&dims), ..ArrayShape::scalar(element) },
    };
    let shape = &ArrayShape { dims, bounded: 0, ..wanted.clone() };
    if code_of(&stored) != type_code(shape.element) || !wanted.admits(shape) {
        let found = describe(&stored, header.shape());
        return Err(format!("{subject} is {wanted}, but the array is {found}").into());
    }
    let size = shape.element.real().host_bytes();
    let literal = Literal::fill(shape.clone(), |bytes| -> Result<(), Fault> {
        reader.read_exact(bytes).map_err(explain_end)?;
        if stored.endianness() == Endianness::Big {
            bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        Ok(())
    })?;
    // Reaching the end is also what makes an archive compare its checksum.
    if reader.read(&mut [0])? != 0 {
        return Err("there is more data after the array".into());
    }
    match header.order() {
        Order::C => Ok(literal),
        Order::Fortran => Ok(from_column_major(&literal)?),
    }
}

/// Writes an array, little-endian and row-major.
pub fn write(writer: impl Write, literal: &Literal) -> Result<(), Fault> {
    let dtype = DType::Plain(format!("<{}", type_code(literal.shape().element)).parse()?);
    let options = WriteOptions::new_header_only().dtype(dtype).shape(&dims_of(literal.shape()));
    Ok(options.writer(writer).write_header_only()?.write_all(literal.bytes())?)
}

fn dims_of(shape: &ArrayShape) -> Vec<u64> {
    shape.dims.iter().map(|&dim| dim as u64).collect()
}

fn code_of(stored: &TypeStr) -> String {
    format!("{}{}", stored.type_char().to_str(), stored.size_field())
}

/// A stored shape as HLO would print it, with NumPy's name for a type that is raw or unknown.
fn describe(stored: &TypeStr, dims: &[u64]) -> String {
    let code = code_of(stored);
    let element = ElementType::ALL.iter().find(|&&element| !code.starts_with('V') && type_code(element) == code);
    let dims = dims.iter().map(u64::to_string).collect::<Vec<_>>().join(",");
    format!("{}[{dims}]", element.map_or_else(|| format!("'{stored}'"), ElementType::to_string))
}

fn explain_end(error: io::Error) -> Fault {
    if error.kind() == io::ErrorKind::UnexpectedEof { "the data ends too early".into() } else { error.into() }
}

/// The array whose elements `stored` lists with the first coordinate moving fastest.
fn from_column_major(stored: &Literal) -> xlift::Result<Literal> {
    let shape = stored.shape();
    let step = |stride: &mut usize, &dim: &usize| Some(mem::replace(stride, *stride * dim) as isize);
    let strides: Vec<_> = shape.dims.iter().scan(shape.element.host_bytes(), step).collect();
    // A literal is not packed.
    let unpacked = shape.with_element(if shape.element.is_packed() { ElementType::U8 } else { shape.element });
    Literal::fill(shape.clone(), |bytes| HostArray::strided(&unpacked, stored.bytes(), 0, &strides)?.write(bytes))
}

/// Refuses a header with more brackets than a plain array needs, since `npyz` recurses on them without a limit.
struct PlainHeader<R> {
    reader: R,
    brackets: usize,
}

impl<R: Read> Read for PlainHeader<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        const MAX_BRACKETS: usize = 8;
        let length = self.reader.read(bytes)?;
        self.brackets += bytes[..length].iter().filter(|byte| b"([{".contains(byte)).count();
        if self.brackets > MAX_BRACKETS {
            return Err(io::Error::other("the header does not describe a plain array"));
        }
        Ok(length)
    }
}
