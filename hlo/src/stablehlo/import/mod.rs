//! The generic op tree, imported as HLO.

mod calling;
mod donation;
mod emitter;
mod flat;
mod regions;
mod settings;
mod site;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::regions::{Closure, Ending};
use self::site::Site;
use super::opcode::Opcode;
use super::tree::{Attribute, Operation, Place, Program};
use crate::{Computation, Error, Id, Module, Result};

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
pub fn import(program: &Program) -> Result<Module> {
    let (name, members) = match &program.operations[..] {
        [module] if module.opcode == Opcode::Module => open_module(Site::new(program, module))?,
        members => (None, members),
    };
    let mut importer =
        Importer { program, functions: FxHashMap::default(), ids: vec![None; program.types.value_count()], depth: 0 };
    let (mut main, mut public) = (None, Vec::new());
    for site in members.iter().map(|member| Site::new(program, member)) {
        match site.op.opcode {
            Opcode::Func => {}
            Opcode::Mesh => continue,
            Opcode::Unknown => return Err(site.unsupported_op()),
            _ => return Err(site.invalid("it stands where only a function may")),
        }
        let name = site.string("sym_name")?;
        if importer.functions.insert(name, Function::Waiting(site)).is_some() {
            return Err(site.invalid(format!("{} is already defined", symbol(name))));
        }
        if name == b"main" {
            main = Some((site, name));
        } else if matches!(site.optional("sym_visibility", Site::string)?, None | Some(b"public")) {
            public.push((site, name));
        }
    }
    let Some((site, entry_name)) = main.or(if public.len() == 1 { public.pop() } else { None }) else {
        let reason = "there is no function @main, nor exactly one public function".into();
        return Err(Error::Syntax { position: Place::START.in_file(&program.file), reason });
    };
    let entry = importer.function(site, entry_name)?;
    let aliases = donation::aliases(site, &entry)?;
    let name = String::from_utf8_lossy(name.unwrap_or(entry_name)).into_owned();
    Ok(Module { name, entry, aliases })
}

/// The name and the members of a module for one device.
fn open_module<'p>(site: Site<'p>) -> Result<(Option<&'p [u8]>, &'p [Operation<'p>])> {
    for attribute in ["mhlo.num_partitions", "mhlo.num_replicas"] {
        if let Some(count @ 2..) = site.optional(attribute, Site::natural)? {
            return Err(site.unsupported(format!("program for several devices ({attribute} = {count})")));
        }
    }
    let [body] = site.regions()?;
    Ok((site.optional("sym_name", Site::string)?, &body.operations))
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
