//! A whole program.

use std::collections::VecDeque;
use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{ArrayShape, Computation, Dims, Shape};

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

    /// Where each of [`parameters`](Self::parameters) is: its parameter's number, and then tuple indices.
    pub(crate) fn parameter_paths(&self) -> Vec<Dims> {
        array_paths(&self.parameter_tuple())
    }

    /// The shapes of the entry's parameters, together.
    pub(crate) fn parameter_tuple(&self) -> Shape {
        Shape::tuple(self.entry.parameters().iter().map(|&id| self.entry[id].shape.clone()))
    }

    /// The tuple indices that lead to each of [`results`](Self::results).
    pub(crate) fn result_paths(&self) -> Vec<Dims> {
        array_paths(self.entry.result_shape())
    }

    /// Aliases each of these positions in [`parameters`](Self::parameters) to a free result of its size, if there is one.
    pub(crate) fn donate(&mut self, donors: &[usize]) {
        // An update in place is likeliest where the shapes agree.
        self.donate_by(donors, ArrayShape::clone);
        self.donate_by(donors, |shape| (shape.device_bytes(), shape.memory));
    }

    /// Gives each donor that has no alias the first free result with the same key.
    fn donate_by<K: Hash + Eq>(&mut self, donors: &[usize], key: impl Fn(&ArrayShape) -> K) {
        let (mut given, filled): (FxHashSet<_>, FxHashSet<_>) =
            self.aliases.iter().map(|alias| (alias.parameter, alias.result)).unzip();
        let mut free = FxHashMap::<K, VecDeque<usize>>::default();
        for (result, shape) in self.results().into_iter().enumerate().filter(|(result, _)| !filled.contains(result)) {
            free.entry(key(shape)).or_default().push_back(result);
        }
        let parameters = self.parameters();
        let pair = |&parameter: &usize| {
            Some(Alias { parameter, result: free.get_mut(&key(parameters[parameter]))?.pop_front()? })
        };
        let added: Vec<_> = donors.iter().filter(|&&parameter| given.insert(parameter)).filter_map(pair).collect();
        self.aliases.extend(added);
    }
}

/// The tuple indices that lead to each array in a shape, depth first.
fn array_paths(shape: &Shape) -> Vec<Dims> {
    fn walk(shape: &Shape, path: &mut Dims, paths: &mut Vec<Dims>) {
        match shape {
            Shape::Array(_) => paths.push(path.clone()),
            Shape::Tuple(parts) => {
                for (index, part) in parts.iter().enumerate() {
                    path.push(index);
                    walk(part, path, paths);
                    path.pop();
                }
            }
            Shape::Token => {}
        }
    }
    let mut paths = Vec::new();
    walk(shape, &mut Dims::new(), &mut paths);
    paths
}
