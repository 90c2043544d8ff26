//! StableHLO's portable bytecode, read into the generic op tree.
//!
//! The file is MLIR bytecode whose ops belong to VHLO, a versioned copy of StableHLO. Ops refer to attributes and types
//! by index. Each is decoded at its first use, and one that we do not know stays opaque until the importer needs it.

mod attributes;
mod cursor;
mod exported;
mod locations;
mod operations;
mod tables;
mod types;
mod vhlo;

use rustc_hash::FxHashMap;

use self::attributes::Measured;
use self::cursor::{Cursor, Read};
pub use self::exported::Exported;
use self::locations::LocationTable;
use self::tables::{MAGIC, Tables};
use self::types::Decoded;
use self::vhlo::OpKind;
use super::tree::{Program, Value};
use super::types::Types;
use crate::{Error, Result};

/// How deeply regions, types and attributes may nest in each other. The reader recurses on nothing else.
const MAX_NESTING: usize = 200;
/// Entries share their parts, so a few bytes could stand for a tree of any size. This is how many times larger than
/// the file they may be when written out, beyond [`FREE_EXPANSION`].
const MAX_EXPANSION: usize = 256;
const FREE_EXPANSION: usize = 1 << 22;

struct Reader<'t, 's> {
    tables: &'t Tables<'s>,
    op_kinds: &'t [OpKind],
    attributes: Vec<Option<Measured<'s>>>,
    decoded_types: Vec<Option<Decoded<'s>>>,
    types: Types<'s>,
    locations: LocationTable,
    /// A slot for each value of the open regions, which is empty until the value is defined.
    slots: Vec<Option<Value>>,
    /// The slot that operands count from.
    first_slot: usize,
    nesting: usize,
    /// How much more shared entries may expand to.
    allowance: usize,
}

/// Whether the bytes start like MLIR bytecode, or like a file from `Exported.serialize()` in JAX.
pub fn is_bytecode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || Exported::find(bytes).is_some()
}

pub fn parse<'s>(bytes: &'s [u8], file_name: &str) -> Result<Program<'s>> {
    let program = match Exported::find(bytes) {
        Some(exported) => exported.program(file_name),
        None => read(Cursor::new(bytes, 0), file_name),
    };
    program.map_err(|fault| Error::file(file_name, String::from(fault)))
}

fn read<'s>(bytecode: Cursor<'s>, file_name: &str) -> Read<Program<'s>> {
    let tables = Tables::read(bytecode)?;
    let op_kinds: Vec<_> = tables.op_names.iter().map(|&(dialect, name)| OpKind::new(dialect, name)).collect();
    let mut reader = Reader {
        tables: &tables,
        op_kinds: &op_kinds,
        attributes: vec![None; tables.attributes.len()],
        decoded_types: vec![None; tables.types.len()],
        types: Types::default(),
        locations: LocationTable::new(&tables),
        slots: Vec::new(),
        first_slot: 0,
        nesting: 0,
        allowance: bytecode.rest().len().saturating_mul(MAX_EXPANSION).saturating_add(FREE_EXPANSION),
    };
    let operations = reader.block(&mut { tables.operations }, 0..0)?.operations;
    let locations = reader.locations.finish(&tables)?;
    Ok(Program { file: file_name.into(), operations, types: reader.types, locations, resources: FxHashMap::default() })
}

impl Reader<'_, '_> {
    /// Reads something that may contain its own kind, or even itself.
    fn nested<T>(&mut self, at: Cursor, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        self.nesting += 1;
        check_nesting(at, self.nesting)?;
        let result = read(self);
        self.nesting -= 1;
        result
    }

    /// Accounts for one use of an entry that is this large when written out.
    fn expand(&mut self, at: Cursor, size: usize) -> Read {
        self.allowance = self.remainder(at, size)?;
        Ok(())
    }

    /// The allowance that such a use would leave.
    fn remainder(&self, at: Cursor, size: usize) -> Read<usize> {
        let excess = || at.fault(format!("shared entries expand to more than {MAX_EXPANSION} times the file's size"));
        self.allowance.checked_sub(size).ok_or_else(excess)
    }
}

fn check_nesting(at: Cursor, levels: usize) -> Read {
    if levels > MAX_NESTING { Err(at.fault(format!("it nests more than {MAX_NESTING} levels deep"))) } else { Ok(()) }
}
