//! Reading programs.

mod format;

use std::fs;
use std::path::Path;

use xlift_hlo::stablehlo::{MemoryKinds, Options, Source};

use self::format::Format;
use crate::{ArrayShape, ElementType, Error, Module, Result};

/// A program that has been read. Unlike a [`Module`], it may leave the sizes of its arguments open.
///
/// The format is told from the content: StableHLO text, StableHLO portable bytecode, a file from `Exported.serialize()`
/// in JAX, or HLO text.
///
/// ```
/// use xlift::{ArrayShape, ElementType, Program};
///
/// let text = "func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> { return %x : tensor<?xf32> }";
/// let program = Program::from_bytes(text.as_bytes(), "identity.mlir")?;
/// assert!(program.is_polymorphic());
/// let module = program.specialize(&[ArrayShape::new(ElementType::F32, &[5])])?;
/// assert_eq!(module.results()[0].to_string(), "f32[5]");
/// # Ok::<(), xlift::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Program(Contents, MemoryKinds);

#[derive(Clone, Debug)]
enum Contents {
    Static(Module),
    /// Each specialization reads the bytes again, which costs less than the import that follows.
    Polymorphic {
        bytes: Box<[u8]>,
        name: String,
        parameters: Vec<ElementType>,
    },
}

impl Program {
    /// Reads a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_bytes(&fs::read(path).map_err(|error| Error::file(path, error))?, &path.to_string_lossy())
    }

    /// Reads the contents of a file. `name` is only for locations and errors.
    pub fn from_bytes(bytes: &[u8], name: &str) -> Result<Self> {
        let parsed = read(bytes, name)?;
        let kinds =
            if let Parsed::StableHlo(source) = &parsed { source.memory_kinds()? } else { MemoryKinds::default() };
        let contents = match parsed {
            Parsed::Hlo(module) => Contents::Static(module),
            Parsed::StableHlo(source) if source.is_polymorphic() => Contents::Polymorphic {
                bytes: bytes.into(),
                name: name.into(),
                parameters: source.parameter_elements(),
            },
            Parsed::StableHlo(source) => Contents::Static(source.import(&Options::default())?),
        };
        Ok(Self(contents, kinds))
    }

    /// The kinds of memory that a StableHLO program names for its arguments and results.
    pub fn memory_kinds(&self) -> &MemoryKinds {
        &self.1
    }

    /// Whether the sizes of some arguments are left open, so that only [`specialize`](Self::specialize) gives a module.
    pub fn is_polymorphic(&self) -> bool {
        matches!(self.0, Contents::Polymorphic { .. })
    }

    /// The element type of each array that a run takes.
    pub fn parameter_elements(&self) -> Vec<ElementType> {
        match &self.0 {
            Contents::Static(module) => module.parameters().iter().map(|shape| shape.element).collect(),
            Contents::Polymorphic { parameters, .. } => parameters.clone(),
        }
    }

    /// The module of a program that is not polymorphic.
    pub fn module(&self) -> Result<Module> {
        match &self.0 {
            Contents::Static(module) => Ok(module.clone()),
            Contents::Polymorphic { name, .. } => {
                Err(Error::file(name, "the program is shape-polymorphic, so it needs the shapes of its arguments"))
            }
        }
    }

    /// The module for arguments of these shapes, which must pass the program's shape assertions. A program that is not
    /// polymorphic has only one module, and its arguments are checked when it runs.
    pub fn specialize(&self, arguments: &[ArrayShape]) -> Result<Module> {
        let Contents::Polymorphic { bytes, name, .. } = &self.0 else { return self.module() };
        match read(bytes, name)? {
            Parsed::StableHlo(source) => source.import(&Options { entry: None, arguments: Some(arguments) }),
            Parsed::Hlo(module) => Ok(module),
        }
    }
}

enum Parsed<'s> {
    StableHlo(Source<'s>),
    Hlo(Module),
}

fn read<'s>(bytes: &'s [u8], name: &str) -> Result<Parsed<'s>> {
    match Format::of(bytes, name)? {
        Format::Bytecode => Source::bytecode(bytes, name).map(Parsed::StableHlo),
        Format::StableHloText(text) => Source::text(text, name).map(Parsed::StableHlo),
        Format::HloText(text) => xlift_hlo::text::read(text, name).map(Parsed::Hlo),
    }
}

/// Reads a program with static shapes from StableHLO text or HLO text. Errors call the file `<text>`.
pub fn parse(text: &str) -> Result<Module> {
    Program::from_bytes(text.as_bytes(), "<text>")?.module()
}

/// Reads a program with static shapes from a file in any format of [`Program`].
pub fn load(path: impl AsRef<Path>) -> Result<Module> {
    Program::open(path)?.module()
}
