//! What a caller can ask about the parameters and results of an executable.

use xlift::Shape;

use crate::abi::{Counted, List, Query, Ref};
use crate::element::BufferType;
use crate::error::Result;
use crate::executable::Executable;
use crate::layout::Layout;
use crate::memory::{KINDS, Memory};

/// The parameters or the results of a program, in the lists that the API hands out. Tuples are flattened.
#[derive(Default)]
pub struct Signature {
    /// Tokens are among these, unlike the arrays of a run.
    pub types: Vec<BufferType>,
    /// Positions in [`KINDS`].
    pub memories: Vec<usize>,
    dims: Vec<usize>,
    ranks: Vec<usize>,
    layouts: Vec<Ref<Layout>>,
    kind_names: Vec<Ref<u8>>,
    kind_lengths: Vec<usize>,
}

impl Signature {
    pub fn of<'s>(shapes: impl IntoIterator<Item = &'s Shape>, kinds: &[Option<String>]) -> Result<Self> {
        let mut signature = Self::default();
        for (number, shape) in shapes.into_iter().enumerate() {
            let kind = kinds.get(number).and_then(Option::as_deref);
            signature.add(shape, kind.map_or(Ok(Memory::DEVICE), Memory::kind_named)?);
        }
        Ok(signature)
    }

    fn add(&mut self, shape: &Shape, memory: usize) {
        let (element, dims) = match shape {
            Shape::Tuple(parts) => return parts.iter().for_each(|part| self.add(part, memory)),
            Shape::Array(array) => (BufferType::of(array.element), &array.dims[..]),
            Shape::Token => (BufferType::TOKEN, &[][..]),
        };
        self.types.push(element);
        self.memories.push(memory);
        self.dims.extend(dims);
        self.ranks.push(dims.len());
        self.layouts.push(Layout::row_major(dims.len()));
        self.kind_names.push(Ref::to(KINDS[memory].as_ptr()));
        self.kind_lengths.push(KINDS[memory].len());
    }

    fn memory_kinds(&self) -> Ragged<Ref<u8>> {
        Ragged(self.types.len(), Ref::to(self.kind_names.as_ptr()), Ref::to(self.kind_lengths.as_ptr()))
    }

    /// With one device there is no sharding to tell of, which null lists say.
    fn shardings(&self) -> Ragged<Ref<u8>> {
        Ragged(self.types.len(), Ref::NULL, Ref::NULL)
    }
}

/// A count, the data of that many lists, and the length of each.
#[repr(C)]
pub struct Ragged<T>(usize, Ref<T>, Ref<usize>);

pub fn result_count(args: &mut Query<Executable, usize>) -> Result {
    args.reply(|executable| executable.results.types.len())
}

pub fn result_types(args: &mut Query<Executable, List<BufferType>>) -> Result {
    args.reply(|executable| List::of(&executable.results.types))
}

pub fn result_dimensions(args: &mut Query<Executable, Ragged<usize>>) -> Result {
    args.reply(|executable| {
        let Signature { dims, ranks, .. } = &executable.results;
        Ragged(ranks.len(), Ref::to(dims.as_ptr()), Ref::to(ranks.as_ptr()))
    })
}

pub fn parameter_memory_kinds(args: &mut Query<Executable, Ragged<Ref<u8>>>) -> Result {
    args.reply(|executable| executable.parameters.memory_kinds())
}

pub fn result_memory_kinds(args: &mut Query<Executable, Ragged<Ref<u8>>>) -> Result {
    args.reply(|executable| executable.results.memory_kinds())
}

pub fn parameter_layouts(args: &mut Query<Executable, Counted<Ref<Layout>>>) -> Result {
    args.reply(|executable| Counted::of(&executable.parameters.layouts))
}

pub fn result_layouts(args: &mut Query<Executable, Counted<Ref<Layout>>>) -> Result {
    args.reply(|executable| Counted::of(&executable.results.layouts))
}

pub fn parameter_shardings(args: &mut Query<Executable, Ragged<Ref<u8>>>) -> Result {
    args.reply(|executable| executable.parameters.shardings())
}

pub fn result_shardings(args: &mut Query<Executable, Ragged<Ref<u8>>>) -> Result {
    args.reply(|executable| executable.results.shardings())
}
