//! Reading StableHLO.
//!
//! A reader turns one encoding into the generic op tree of [`tree`], which has no trace of that encoding's syntax. One
//! importer turns the tree into HLO.

mod bytecode;
mod dense;
mod import;
mod locations;
mod opcode;
#[cfg(test)]
mod tests;
mod text;
mod tree;
mod types;

pub use self::bytecode::is_bytecode;
pub use self::import::MemoryKinds;
use crate::{ArrayShape, Module, Result, Signature};

/// A program that has been read, but not yet imported. It borrows from its input.
pub struct Source<'s> {
    program: tree::Program<'s>,
    export: Option<bytecode::Exported<'s>>,
}

/// What to import from a [`Source`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// The function that a run starts in. By default it is `main`, or else the only public one.
    pub entry: Option<&'a str>,
    /// The shapes of the entry's arguments, as [`Module::parameters`] lists them. They settle the sizes that its types
    /// leave open.
    pub arguments: Option<&'a [ArrayShape]>,
}

impl<'s> Source<'s> {
    /// Reads StableHLO text, in its pretty or generic form. `file_name` is only for locations and errors.
    pub fn text(source: &'s str, file_name: &str) -> Result<Self> {
        text::parse(source, file_name, 1).map(Self::bare)
    }

    /// Reads each of the programs that lines of `// -----` separate.
    pub fn texts(source: &'s str, file_name: &str) -> impl Iterator<Item = Result<Self>> {
        text::parts(source).map(|(line, part)| text::parse(part, file_name, line).map(Self::bare))
    }

    /// Reads portable bytecode: bare, or in a file from `Exported.serialize()` in JAX. The entry of such a file takes
    /// the arguments of the function that was exported.
    pub fn bytecode(bytes: &'s [u8], file_name: &str) -> Result<Self> {
        bytecode::parse(bytes, file_name).map(|program| Self { program, export: bytecode::Exported::find(bytes) })
    }

    fn bare(program: tree::Program<'s>) -> Self {
        Self { program, export: None }
    }

    /// The names of the functions that have a body, in order.
    pub fn function_names(&self) -> Vec<String> {
        import::function_names(&self.program)
    }

    /// Whether the default entry leaves sizes of its arguments open, so that it needs [`Options::arguments`].
    pub fn is_polymorphic(&self) -> bool {
        import::entry_tensors(&self.program).iter().any(|tensor| tensor.shape().is_none())
    }

    /// The arrays that the default entry declares, with the names that JAX gave them.
    pub fn signature(&self) -> Result<Signature> {
        let mut signature = import::signature(&self.program)?;
        self.export.iter().for_each(|export| export.complete(&mut signature));
        Ok(signature)
    }

    /// The kinds of memory that the default entry names.
    pub fn memory_kinds(&self) -> Result<MemoryKinds> {
        import::memory_kinds(&self.program)
    }

    /// Imports the entry, and the functions that it needs.
    pub fn import(&self, options: &Options) -> Result<Module> {
        import::import(&self.program, options)
    }
}

/// Reads StableHLO text, in its pretty or generic form. `file_name` is only for locations and errors.
///
/// The entry is the function `main`, or else the only public one. An instruction's location is its op's `loc(...)`, or
/// the op's place in the text if that names no file. The location of an error always starts with the place in the text.
///
/// ```
/// let module = xlift_hlo::stablehlo::read_text(
///     "func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
///        %y = stablehlo.tanh %x : tensor<4xf32>
///        return %y : tensor<4xf32>
///      }",
///     "tanh.mlir",
/// )?;
/// assert_eq!(module.results()[0].to_string(), "f32[4]");
/// # Ok::<(), xlift_hlo::Error>(())
/// ```
pub fn read_text(source: &str, file_name: &str) -> Result<Module> {
    Source::text(source, file_name)?.import(&Options::default())
}
