//! The generic op tree, imported as HLO.
//!
//! Shapes come from inference, forward from the entry's arguments, and a declared type has only to admit them. So a
//! program with open sizes is specialised in the same one pass that imports any other.

mod calling;
mod combining;
mod communication;
mod config;
mod custom;
mod demand;
mod donation;
mod dynamic;
mod emitter;
mod flat;
mod members;
mod placement;
mod products;
mod quantized;
mod rearranged;
mod regions;
mod scope;
mod settings;
mod signature;
mod site;

use rustc_hash::{FxHashMap, FxHashSet};

use self::members::Members;
pub use self::members::{entry_tensors, function_names};
pub use self::placement::{MemoryKinds, memory_kinds};
use self::regions::{Body, Closure, Ending, Input};
pub use self::signature::signature;
use self::site::Site;
use super::Options;
use super::opcode::Opcode;
use super::tree::{Attribute, Program, Value};
use super::types::TypeList;
use crate::{Id, Module, Result};

/// How many ops may be imported again, for other shapes. Each link in a chain of calls could double their number.
const MAX_REPEATED_OPS: usize = 1 << 18;

struct Importer<'p> {
    members: Members<'p>,
    /// The values that shapes depend on.
    shape_values: FxHashSet<Value>,
    /// What each function that has been called became, for each list of arguments.
    imported: FxHashMap<&'p [u8], FxHashMap<Vec<Input>, Body>>,
    /// The functions that are being imported, outermost first, and whether each was imported before.
    open: Vec<(&'p [u8], bool)>,
    repeated_ops: usize,
    /// The instruction behind each value in scope, in the innermost open computation that uses it.
    ids: Vec<Option<Id>>,
    /// The number of open regions.
    depth: usize,
}

/// Imports the entry function, and the functions that it needs.
pub fn import(program: &Program, options: &Options) -> Result<Module> {
    let members = Members::of(program)?;
    let (entry_name, site) = members.entry(options.entry)?;
    let name = String::from_utf8_lossy(members.name.unwrap_or(entry_name)).into_owned();
    let inputs = members::entry_inputs(site, entry_name, options.arguments)?;
    let mut importer = Importer {
        shape_values: demand::shape_values(&members),
        members,
        imported: FxHashMap::default(),
        open: Vec::new(),
        repeated_ops: 0,
        ids: vec![None; program.types.value_count()],
        depth: 0,
    };
    let entry = importer.function(site, site, inputs)?.computation;
    let entry = placement::place_entry(site, entry)?;
    let mut module = Module { name, entry, aliases: Vec::new() };
    donation::add_aliases(site, &mut module).map(|()| module)
}

fn symbol(name: &[u8]) -> String {
    format!("@{}", String::from_utf8_lossy(name))
}

impl<'p> Importer<'p> {
    /// The computation of a function, which is imported at its first call with these arguments.
    fn function(&mut self, caller: Site, function: Site<'p>, inputs: Vec<Input>) -> Result<Body> {
        let name = function.string("sym_name")?;
        if self.open.iter().any(|&(open, _)| open == name) {
            return Err(caller.unsupported(format!("recursive call of {}", symbol(name))));
        }
        let versions = self.imported.get(name);
        if versions.is_none() {
            check_definition(function, name)?;
        }
        if matches!(caller.opcode, Opcode::Call | Opcode::Composite) {
            check_signature(caller, function, name, caller.op.operands.iter().copied(), caller.op.results.clone())?;
        }
        if let Some(body) = versions.and_then(|versions| versions.get(&inputs)) {
            return Ok(body.clone());
        }
        self.open.push((name, versions.is_some()));
        let closure = Closure::isolated(&function.op.regions[0]);
        let body = self.computation(function, &String::from_utf8_lossy(name), &closure, &inputs, Ending::Value)?;
        self.open.pop();
        self.imported.entry(name).or_default().insert(inputs, body.clone());
        Ok(body)
    }

    fn count_op(&mut self, site: Site) -> Result<()> {
        self.repeated_ops += usize::from(matches!(self.open.last(), Some((_, true))));
        if self.repeated_ops > MAX_REPEATED_OPS {
            return Err(site.invalid(format!(
                "functions are called with so many shapes that more than {MAX_REPEATED_OPS} ops repeat"
            )));
        }
        Ok(())
    }
}

/// Checks that a function has a body, which agrees with its type.
#[inline(never)]
fn check_definition(function: Site, name: &[u8]) -> Result<()> {
    let [body] = function.regions()?;
    match body.operations.last() {
        None => Err(function.invalid(format!("{} has no body", symbol(name)))),
        Some(end) if end.opcode == Opcode::Return => {
            let arguments = body.arguments.iter().map(|&(value, _)| value);
            check_signature(function, function, name, arguments, end.operands.iter().copied())
        }
        Some(_) => Err(function.invalid(format!("{} does not end with a return", symbol(name)))),
    }
}

/// Checks that the values which go into and come out of a function, at `site`, have the types that it declares.
#[inline(never)]
fn check_signature(
    site: Site,
    function: Site,
    name: &[u8],
    inputs: impl Iterator<Item = Value>,
    outputs: impl Iterator<Item = Value>,
) -> Result<()> {
    let Attribute::Signature(declared) = function.required("function_type")? else {
        return Err(function.malformed("function_type", "a function type"));
    };
    let types = &site.program.types;
    let inputs: TypeList = inputs.map(|value| types.of(value)).collect();
    let outputs: TypeList = outputs.map(|value| types.of(value)).collect();
    let [taking, giving] =
        if site.opcode == Opcode::Func { ["takes", "returns"] } else { ["is given", "is to return"] };
    for (verb, actual, declared) in [(taking, inputs, &declared.inputs), (giving, outputs, &declared.outputs)] {
        if actual != *declared {
            let (actual, declared) = (types.spell(actual), types.spell(declared.clone()));
            return Err(site.invalid(format!("{} {verb} ({actual}), but declares ({declared})", symbol(name))));
        }
    }
    Ok(())
}
