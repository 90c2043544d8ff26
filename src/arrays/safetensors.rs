//! The safetensors format: the length of a JSON header, the header, and the bytes of each array.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::io::{Read, Write};

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use super::source::{Extent, Source, TOO_SHORT, explain_end};
use super::stored::{Element, Header, Layout};
use crate::draft::Fault;
use crate::{ArrayShape, ElementType};

/// The types that safetensors has. An array of any other is saved as its bytes on a device.
const DTYPES: &[(ElementType, Dtype)] = {
    use ElementType::*;
    &[
        (Pred, Dtype::BOOL),
        (S8, Dtype::I8),
        (S16, Dtype::I16),
        (S32, Dtype::I32),
        (S64, Dtype::I64),
        (U8, Dtype::U8),
        (U16, Dtype::U16),
        (U32, Dtype::U32),
        (U64, Dtype::U64),
        (F8E4M3FN, Dtype::F8_E4M3),
        (F8E5M2, Dtype::F8_E5M2),
        (F8E4M3FNUZ, Dtype::F8_E4M3FNUZ),
        (F8E5M2FNUZ, Dtype::F8_E5M2FNUZ),
        (F8E8M0FNU, Dtype::F8_E8M0),
        (F16, Dtype::F16),
        (BF16, Dtype::BF16),
        (F32, Dtype::F32),
        (F64, Dtype::F64),
        (C64, Dtype::C64),
    ]
};
/// With an array's name after it, the key of the metadata that gives the true shape of such bytes, as in `s4 3 5`.
const SHAPE_KEY: &str = "xlift.shape.";
/// The name that the format keeps for itself.
const RESERVED: &str = "__metadata__";
/// The format's own limit.
const LONGEST_HEADER: u64 = 100_000_000;
const LENGTH_BYTES: usize = size_of::<u64>();

/// The name and the header of each array, in the order of their data.
pub fn headers(source: &Source) -> Result<Vec<(String, Header)>, Fault> {
    let (metadata, first) = source.with_part(0, read_metadata)?;
    let mut tensors: Vec<_> = metadata.tensors().into_iter().collect();
    tensors.sort_by(|(a, left), (b, right)| (left.data_offsets, a).cmp(&(right.data_offsets, b)));
    let header = |(name, info): (String, &TensorInfo)| {
        let (element, dims) = match metadata.metadata().as_ref().and_then(|it| it.get(&format!("{SHAPE_KEY}{name}"))) {
            Some(text) => {
                let shape = parse_shape(text).ok_or_else(|| format!("`{name}` has the unknown shape `{text}`"))?;
                (Element::Known(shape.element), shape.dims)
            }
            None => {
                let known = DTYPES.iter().find(|(_, dtype)| *dtype == info.dtype);
                let foreign = || Element::Foreign { spelling: info.dtype.to_string(), could_be: Vec::new() };
                (known.map_or_else(foreign, |&(element, _)| Element::Known(element)), info.shape[..].into())
            }
        };
        let (start, end) = info.data_offsets;
        let data = Extent { part: 0, start: first + start as u64, length: (end - start) as u64 };
        Ok((name.clone(), Header { label: Some(name), element, dims, layout: Layout::Packed, data }))
    };
    tensors.into_iter().map(header).collect()
}

/// The header of a file of this length, and where its data starts.
fn read_metadata(reader: &mut dyn Read, file_length: u64) -> Result<(Metadata, u64), Fault> {
    let mut length = [0; LENGTH_BYTES];
    reader.read_exact(&mut length).map_err(explain_end)?;
    let length = u64::from_le_bytes(length);
    if length > LONGEST_HEADER {
        return Err(format!("the header is longer than the {LONGEST_HEADER} bytes that safetensors allows").into());
    }
    let first = LENGTH_BYTES as u64 + length;
    let available = file_length.checked_sub(first).ok_or(TOO_SHORT)?;
    let mut text = vec![0; length as usize];
    reader.read_exact(&mut text).map_err(explain_end)?;
    let metadata: Metadata = serde_json::from_slice(&text).map_err(|error| format!("invalid header: {error}"))?;
    match metadata.data_len() as u64 {
        needed if needed == available => Ok((metadata, first)),
        needed => Err(format!("the header describes {needed} bytes of data, but the file has {available}").into()),
    }
}

fn parse_shape(text: &str) -> Option<ArrayShape> {
    let mut words = text.split(' ');
    let name = words.next()?;
    let element = ElementType::ALL.iter().find(|element| element.name() == name)?;
    Some(ArrayShape::new(*element, &words.map(|word| word.parse().ok()).collect::<Option<Vec<_>>>()?))
}

/// Writes named arrays, from their static shapes and their bytes on a device.
pub fn write(writer: &mut dyn Write, mut arrays: Vec<(&str, &ArrayShape, &[u8])>) -> Result<(), Fault> {
    let dtype_of = |shape: &ArrayShape| DTYPES.iter().find(|(element, _)| *element == shape.element).map(|it| it.1);
    // The widest first, so that each is aligned for a reader that maps the file.
    arrays.sort_by_key(|&(name, shape, _)| (Reverse(dtype_of(shape).unwrap_or(Dtype::U8).bitsize()), name));
    let (mut tensors, mut shapes, mut names, mut end) = (Vec::new(), HashMap::new(), HashSet::new(), 0);
    for &(name, shape, bytes) in &arrays {
        if name == RESERVED {
            return Err(format!("safetensors cannot hold an array named `{RESERVED}`").into());
        }
        if !names.insert(name) {
            return Err(format!("two arrays are named `{name}`").into());
        }
        let (dtype, dims) = dtype_of(shape).map_or((Dtype::U8, vec![bytes.len()]), |it| (it, shape.dims.to_vec()));
        if dtype_of(shape).is_none() {
            let dims: String = shape.dims.iter().map(|dim| format!(" {dim}")).collect();
            shapes.insert(format!("{SHAPE_KEY}{name}"), format!("{}{dims}", shape.element));
        }
        tensors.push((name.to_owned(), TensorInfo { dtype, shape: dims, data_offsets: (end, end + bytes.len()) }));
        end += bytes.len();
    }
    let mut header = serde_json::to_vec(&Metadata::new(Some(shapes).filter(|it| !it.is_empty()), tensors)?)?;
    header.resize(header.len().next_multiple_of(LENGTH_BYTES), b' ');
    if header.len() as u64 > LONGEST_HEADER {
        return Err("there are too many names for the header of a safetensors file".into());
    }
    writer.write_all(&(header.len() as u64).to_le_bytes())?;
    writer.write_all(&header)?;
    Ok(arrays.iter().try_for_each(|(_, _, bytes)| writer.write_all(bytes))?)
}
