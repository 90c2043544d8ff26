//! Reading programs.

mod binding;
mod format;
mod model;

use std::borrow::Cow;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use xlift_hlo::stablehlo::{MemoryKinds, Options, Source};

pub use self::binding::Binding;
use self::format::Format;
pub use self::model::Model;
use crate::{ArrayShape, ElementType, Error, Module, Result, Signature};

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
/// assert_eq!(program.signature().parameters[0].to_string(), "f32[?]");
/// let module = program.specialize(&[ArrayShape::new(ElementType::F32, &[5])])?;
/// assert_eq!(module.results()[0].to_string(), "f32[5]");
/// # Ok::<(), xlift::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Program {
    contents: Contents,
    signature: Signature,
    memory_kinds: MemoryKinds,
}

#[derive(Clone, Debug)]
enum Contents {
    Static(Module),
    /// Each specialization reads the bytes again, which costs less than the import that follows.
    Polymorphic {
        bytes: Arc<Vec<u8>>,
        name: String,
    },
}

impl Program {
    /// Reads a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::new(fs::read(path).map_err(|error| Error::file(path, error))?.into(), &path.to_string_lossy())
    }

    /// Reads the contents of a file. `name` is only for locations and errors.
    pub fn from_bytes(bytes: &[u8], name: &str) -> Result<Self> {
        Self::new(bytes.into(), name)
    }

    fn new(bytes: Cow<[u8]>, name: &str) -> Result<Self> {
        let (module, declared, memory_kinds) = match read(&bytes, name)? {
            Parsed::Hlo(module) => (Some(module), Signature::default(), MemoryKinds::default()),
            Parsed::StableHlo(source) => {
                let module = (!source.is_polymorphic()).then(|| source.import(&Options::default())).transpose()?;
                (module, source.signature()?, source.memory_kinds()?)
            }
        };
        let signature = match &module {
            Some(module) => named_after(module.signature(), declared),
            None => declared,
        };
        let polymorphic = || Contents::Polymorphic { bytes: Arc::new(bytes.into_owned()), name: name.into() };
        Ok(Self { contents: module.map_or_else(polymorphic, Contents::Static), signature, memory_kinds })
    }

    /// The names, types and sizes of the arrays that a run takes and returns.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The kinds of memory that a StableHLO program names for its arguments and results.
    pub fn memory_kinds(&self) -> &MemoryKinds {
        &self.memory_kinds
    }

    /// Whether the sizes of some arguments are left open, so that only [`specialize`](Self::specialize) gives a module.
    pub fn is_polymorphic(&self) -> bool {
        matches!(self.contents, Contents::Polymorphic { .. })
    }

    /// The element type of each array that a run takes.
    pub fn parameter_elements(&self) -> Vec<ElementType> {
        self.signature.parameters.iter().map(|port| port.element).collect()
    }

    /// The module of a program that is not polymorphic.
    pub fn module(&self) -> Result<Module> {
        match &self.contents {
            Contents::Static(module) => Ok(module.clone()),
            Contents::Polymorphic { name, .. } => {
                Err(Error::file(name, "the program is shape-polymorphic, so it needs the shapes of its arguments"))
            }
        }
    }

    /// The module for arguments of these shapes, which must pass the program's shape assertions. A program that is not
    /// polymorphic has only one module, and its arguments are checked when it runs.
    pub fn specialize(&self, arguments: &[ArrayShape]) -> Result<Module> {
        let Contents::Polymorphic { bytes, name } = &self.contents else { return self.module() };
        match read(bytes, name)? {
            Parsed::StableHlo(source) => source.import(&Options { entry: None, arguments: Some(arguments) }),
            Parsed::Hlo(module) => Ok(module),
        }
    }
}

/// A module knows the sizes that its source leaves to inference, and only the source has every name.
fn named_after(mut signature: Signature, declared: Signature) -> Signature {
    let parameters = signature.parameters.iter_mut().zip(declared.parameters);
    for (port, declared) in parameters.chain(signature.results.iter_mut().zip(declared.results)) {
        port.name = declared.name.or(port.name.take());
    }
    signature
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
