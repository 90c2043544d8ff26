//! The generic op tree, imported as HLO.

mod calling;
mod donation;
mod emitter;
mod flat;
mod members;
mod regions;
mod settings;
mod site;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::members::Members;
pub use self::members::{entry_tensors, function_names};
use self::regions::{Closure, Ending};
use self::site::Site;
use super::Options;
use super::tree::{Attribute, Program};
use crate::{Computation, Id, Module, Result};

struct Importer<'p> {
    program: &'p Program<'p>,
    functions: FxHashMap<&'p [u8], Function<'p>>,
    /// The instruction behind each value that has been imported, in the innermost open computation that uses it.
    ids: Vec<Option<Id>>,
    /// The number of open computations.
    depth: usize,
}

enum Function<'p> {
    Waiting(Site<'p>),
    Open,
    Imported(Arc<Computation>),
}

/// Imports the entry function, and the functions that it needs.
pub fn import(program: &Program, options: &Options) -> Result<Module> {
    let members = Members::of(program)?;
    let (entry_name, site) = members.entry(options.entry)?;
    let functions = members.functions.iter().map(|(&name, &site)| (name, Function::Waiting(site))).collect();
    let mut importer = Importer { program, functions, ids: vec![None; program.types.value_count()], depth: 0 };
    let entry = importer.function(site, entry_name)?;
    let aliases = donation::aliases(site, &entry)?;
    let name = String::from_utf8_lossy(members.name.unwrap_or(entry_name)).into_owned();
    Ok(Module { name, entry, aliases })
}

fn symbol(name: &[u8]) -> String {
    format!("@{}", String::from_utf8_lossy(name))
}

impl<'p> Importer<'p> {
    /// The computation of a function, which is imported at its first call.
    fn function(&mut self, caller: Site<'p>, name: &'p [u8]) -> Result<Arc<Computation>> {
        let site = match self.functions.get(name) {
            Some(&Function::Waiting(site)) => site,
            Some(Function::Imported(computation)) => return Ok(computation.clone()),
            Some(Function::Open) => return Err(caller.unsupported(format!("recursive call of {}", symbol(name)))),
            None => return Err(caller.invalid(format!("there is no function {}", symbol(name)))),
        };
        let [body] = site.regions()?;
        let Some(end) = body.operations.last() else {
            return Err(site.invalid(format!("{} has no body", symbol(name))));
        };
        self.functions.insert(name, Function::Open);
        let computation =
            self.computation(site, &String::from_utf8_lossy(name), Closure::isolated(body), Ending::Value)?;
        self.functions.insert(name, Function::Imported(computation.clone()));

        let Attribute::Signature(declared) = site.required("function_type")? else {
            return Err(site.malformed("function_type", "a function type"));
        };
        let types = &self.program.types;
        let inputs: Vec<_> = body.arguments.iter().map(|&(value, _)| types.of(value)).collect();
        let outputs: Vec<_> = end.operands.iter().map(|&value| types.of(value)).collect();
        for (verb, actual, declared) in [("takes", inputs, &declared.inputs), ("returns", outputs, &declared.outputs)] {
            if actual != **declared {
                let (actual, declared) = (types.spell(actual), types.spell(declared.iter().copied()));
                return Err(site.invalid(format!("{} {verb} ({actual}), but declares ({declared})", symbol(name))));
            }
        }
        Ok(computation)
    }
}
