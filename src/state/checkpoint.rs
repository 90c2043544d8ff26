//! Containers in safetensors files.

use std::path::Path;

use super::{Container, Lease};
use crate::arrays::safetensors;
use crate::{ArrayFile, Error, Result, draft};

impl Container {
    /// Saves the variables that have a value, as they all were at one moment. The file is written beside its
    /// destination and then renamed, so a failure or a crash leaves the old one whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let variables = self.variables();
        let values = Lease::take(&variables, None)?.values.clone();
        let mut arrays = Vec::new();
        for (variable, value) in variables.iter().zip(&values).filter_map(|(it, value)| Some((it, value.as_ref()?))) {
            // The elements of a bounded array come first.
            arrays.push((variable.name(), value.dynamic_shape()?, value.device_bytes()?));
        }
        let arrays = arrays.iter().map(|(name, shape, bytes)| (*name, shape, &bytes[..shape.device_bytes()]));
        draft::replace(path.as_ref(), |file| safetensors::write(file, arrays.collect()))
    }

    /// Gives each array of an [`ArrayFile`] to the variable of its name, which is made if there is none. One that exists
    /// must have the array's element type, and takes its dimensions. After an error, nothing has changed.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<()> {
        let (mut variables, mut values) = (Vec::new(), Vec::new());
        for array in &ArrayFile::open(&path)? {
            let (name, shape) = (array.name(), array.shape()?);
            let variable = self.get(name).map_or_else(|| self.detached(name, &shape), Ok)?;
            if variable.shape().element != shape.element {
                let fault = format!("{variable} is {}, but the file holds {shape}", variable.shape());
                return Err(Error::file(path.as_ref(), fault));
            }
            variables.push(variable);
            values.push(Some(array.load(&self.client)?));
        }
        let variables: Vec<_> = variables.into_iter().map(|variable| self.adopt(variable)).collect();
        Lease::take(&variables, None)?.values = values;
        Ok(())
    }
}
