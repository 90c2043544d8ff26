//! The kinds of memory that a framework wants the entry's arguments and results in.

use super::members::Members;
use super::site::Site;
use crate::Result;
use crate::stablehlo::tree::Program;

/// The `mhlo.memory_kind` of each argument and result of an entry, such as `pinned_host`. They do not change what a
/// program computes. A tuple or a token counts as one, and a list is empty if none of its members has attributes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemoryKinds {
    /// Those of the arguments.
    pub arguments: Vec<Option<String>>,
    /// Those of the results.
    pub results: Vec<Option<String>>,
}

/// Those of the default entry.
pub fn memory_kinds(program: &Program) -> Result<MemoryKinds> {
    let (_, entry) = Members::of(program)?.entry(None)?;
    let kinds = |list| -> Result<Vec<_>> {
        let kind = |attributes| {
            let kind = entry.within(list, attributes)?.optional("mhlo.memory_kind", Site::string)?;
            Ok(kind.map(|kind| String::from_utf8_lossy(kind).into_owned()))
        };
        entry.items(list)?.iter().map(kind).collect()
    };
    Ok(MemoryKinds { arguments: kinds("arg_attrs")?, results: kinds("res_attrs")? })
}
