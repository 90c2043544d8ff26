//! A whole program.

use std::sync::Arc;

use crate::{ArrayShape, Computation};

/// A promise that a parameter's buffer may become a result's, when the caller donates it. Both are counted among the
/// arrays of the entry computation, depth first, and have the same size on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alias {
    /// A position in [`Module::parameters`].
    pub parameter: usize,
    /// A position in [`Module::results`].
    pub result: usize,
}

/// A whole program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    /// The name, for people.
    pub name: String,
    /// The computation that a run starts in.
    pub entry: Arc<Computation>,
    /// The parameters that can be donated. No parameter or result appears twice.
    pub aliases: Vec<Alias>,
}

impl Module {
    /// A module with no donation, named after its entry.
    pub fn new(entry: Arc<Computation>) -> Self {
        Self { name: entry.name().to_owned(), entry, aliases: Vec::new() }
    }

    /// The arrays that a run takes. Tuples are flattened, and tokens need no argument.
    pub fn parameters(&self) -> Vec<&ArrayShape> {
        self.entry.parameters().iter().flat_map(|&id| self.entry[id].shape.arrays()).collect()
    }

    /// The arrays that a run returns, flattened in the same way.
    pub fn results(&self) -> Vec<&ArrayShape> {
        self.entry.result_shape().arrays()
    }
}
