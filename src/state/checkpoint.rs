//! Containers in safetensors files.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::{self, File};
use std::path::Path;

use safetensors::{Dtype, SafeTensors, View};

use super::{Container, Lease};
use crate::{ArrayShape, Buffer, ElementType, Error, FeedArray, HostArray, Result};

type Fault = Box<dyn std::error::Error + Send + Sync>;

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

/// An array as the file has it.
struct Stored {
    dtype: Dtype,
    dims: Vec<usize>,
    array: FeedArray,
}

impl View for Stored {
    fn dtype(&self) -> Dtype {
        self.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.dims
    }

    fn data(&self) -> Cow<'_, [u8]> {
        self.array.device_bytes().into()
    }

    fn data_len(&self) -> usize {
        self.array.device_bytes().len()
    }
}

impl Container {
    /// Saves the variables that have a value, as they all were at one moment. The file is written beside its
    /// destination and then renamed, so a failure or a crash leaves the old one whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.try_save(path.as_ref()).map_err(|fault| Error::file(path.as_ref(), fault))
    }

    /// Gives each array of a safetensors file to the variable of its name, which is made if there is none. One that
    /// exists must have the array's element type, and takes its dimensions. After an error, nothing has changed.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<()> {
        self.try_load(path.as_ref()).map_err(|fault| Error::file(path.as_ref(), fault))
    }

    fn try_save(&self, path: &Path) -> Result<(), Fault> {
        let variables = self.variables();
        let values = Lease::take(&variables, None)?.values.clone();
        let (mut arrays, mut metadata) = (Vec::new(), HashMap::new());
        for (name, value) in
            variables.iter().zip(values).filter_map(|(variable, value)| Some((variable.name(), value?)))
        {
            if name == RESERVED {
                return Err(format!("safetensors cannot hold a variable named `{RESERVED}`").into());
            }
            let (shape, array) = (value.shape(), FeedArray::from_literal(&value.to_literal()?)?);
            let (dtype, dims) = match DTYPES.iter().find(|(element, _)| *element == shape.element) {
                Some(&(_, dtype)) => (dtype, shape.dims.to_vec()),
                None => {
                    let dims: String = shape.dims.iter().map(|dim| format!(" {dim}")).collect();
                    metadata.insert(format!("{SHAPE_KEY}{name}"), format!("{}{dims}", shape.element));
                    (Dtype::U8, vec![shape.device_bytes()])
                }
            };
            arrays.push((name, Stored { dtype, dims, array }));
        }
        let folder = path.parent().unwrap_or(Path::new("."));
        // Not `tempfile_in`, whose files only their owner can read.
        let draft = tempfile::Builder::new().prefix(".xlift").make_in(folder, |path| File::create_new(path))?;
        safetensors::serialize_to_file(arrays, Some(metadata).filter(|it| !it.is_empty()), draft.path())?;
        File::open(draft.path())?.sync_all()?;
        draft.persist(path).map_err(|failure| failure.error)?;
        Ok(())
    }

    fn try_load(&self, path: &Path) -> Result<(), Fault> {
        let (mut variables, mut values) = (Vec::new(), Vec::new());
        for (name, value) in self.read_arrays(&fs::read(path)?)? {
            let variable = self.get(&name).map_or_else(|| self.detached(&name, value.shape()), Ok)?;
            if variable.shape().element != value.shape().element {
                return Err(format!("{variable} is {}, but the file holds {}", variable.shape(), value.shape()).into());
            }
            variables.push(variable);
            values.push(Some(value));
        }
        let variables: Vec<_> = variables.into_iter().map(|variable| self.adopt(variable)).collect();
        Lease::take(&variables, None)?.values = values;
        Ok(())
    }

    fn read_arrays(&self, bytes: &[u8]) -> Result<Vec<(String, Buffer)>, Fault> {
        let metadata = SafeTensors::read_metadata(bytes)?.1.metadata().clone().unwrap_or_default();
        let read = |(name, view): (String, safetensors::tensor::TensorView)| {
            let shape = match metadata.get(&format!("{SHAPE_KEY}{name}")) {
                Some(text) => parse_shape(text).ok_or_else(|| format!("`{name}` has the unknown shape `{text}`"))?,
                None => {
                    let known = DTYPES.iter().find(|(_, dtype)| *dtype == view.dtype());
                    ArrayShape::new(
                        known.ok_or_else(|| format!("`{name}` has the unsupported type {}", view.dtype()))?.0,
                        view.shape(),
                    )
                }
            };
            let array = HostArray::packed(&shape, view.data()).map_err(|error| format!("`{name}`: {error}"))?;
            Ok((name, self.client.upload(&array)?))
        };
        SafeTensors::deserialize(bytes)?.tensors().into_iter().map(read).collect()
    }
}

fn parse_shape(text: &str) -> Option<ArrayShape> {
    let mut words = text.split(' ');
    let name = words.next()?;
    let element = ElementType::ALL.iter().find(|element| element.name() == name)?;
    Some(ArrayShape::new(*element, &words.map(|word| word.parse().ok()).collect::<Option<Vec<_>>>()?))
}
