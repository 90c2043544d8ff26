//! The functions of a module, and which of them is the entry.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::site::Site;
use super::symbol;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::{Operation, Program};
use crate::stablehlo::types::{Tensor, Type, TypeId, Types};
use crate::{Error, Result};

pub struct Members<'p> {
    program: &'p Program<'p>,
    /// The name of the module.
    pub name: Option<&'p [u8]>,
    pub functions: IndexMap<&'p [u8], Site<'p>, FxBuildHasher>,
}

/// The module, unless it is implied, and the ops in it.
fn top_level<'p>(program: &'p Program) -> (Option<Site<'p>>, impl Iterator<Item = Site<'p>>) {
    let (module, members): (_, &[Operation]) = match &program.operations[..] {
        [module @ Operation { opcode: Opcode::Module, regions, .. }] if regions.len() == 1 => {
            (Some(Site::new(program, module)), &regions[0].operations)
        }
        members => (None, members),
    };
    (module, members.iter().map(|member| Site::new(program, member)))
}

impl<'p> Members<'p> {
    pub fn of(program: &'p Program) -> Result<Self> {
        let (module, sites) = top_level(program);
        let mut members = Self { program, name: None, functions: IndexMap::default() };
        if let Some(module) = module {
            if let Some(count @ 2..) = module.optional("mhlo.num_partitions", Site::natural)? {
                return Err(module.unsupported(format!("program for several devices (mhlo.num_partitions = {count})")));
            }
            members.name = module.optional("sym_name", Site::string)?;
        }
        for site in sites {
            match site.op.opcode {
                Opcode::Func => {}
                Opcode::Mesh => continue,
                Opcode::Unknown => return Err(site.unsupported_op()),
                _ => return Err(site.invalid("it stands where only a function may")),
            }
            let name = site.string("sym_name")?;
            if members.functions.insert(name, site).is_some() {
                return Err(site.invalid(format!("{} is already defined", symbol(name))));
            }
        }
        Ok(members)
    }

    /// The function of this name, or else `main`, or else the only public one.
    pub fn entry(&self, name: Option<&str>) -> Result<(&'p [u8], Site<'p>)> {
        let is_public =
            |site: Site| matches!(site.optional("sym_visibility", Site::string), Ok(None | Some(b"" | b"public")));
        let mut public = self.functions.iter().filter(|&(_, &site)| is_public(site));
        let only_public = public.next().filter(|_| public.next().is_none());
        let entry = match (self.functions.get_key_value(name.unwrap_or("main").as_bytes()), name) {
            (None, Some(name)) => {
                return Err(Error::InvalidArgument(format!("{} has no function @{name}", self.program.file)));
            }
            (named, _) => named.or(only_public),
        };
        let missing =
            || Error::file(&*self.program.file, "there is no function @main, nor exactly one public function");
        entry.map(|(&name, &site)| (name, site)).ok_or_else(missing)
    }
}

/// The names of the functions that have a body.
pub fn function_names(program: &Program) -> Vec<String> {
    let has_body = |site: &Site| site.op.regions.iter().any(|body| !body.operations.is_empty());
    let functions = top_level(program).1.filter(|site| site.op.opcode == Opcode::Func).filter(has_body);
    functions.filter_map(|site| Some(String::from_utf8_lossy(site.string("sym_name").ok()?).into_owned())).collect()
}

/// The tensors that the default entry takes, depth first. A program without one takes none.
pub fn entry_tensors<'p>(program: &'p Program) -> Vec<&'p Tensor> {
    let mut tensors = Vec::new();
    if let Ok((_, entry)) = Members::of(program).and_then(|members| members.entry(None)) {
        let arguments = entry.op.regions.iter().flat_map(|body| &body.arguments);
        arguments.for_each(|&(value, _)| gather_tensors(&program.types, program.types.of(value), &mut tensors));
    }
    tensors
}

fn gather_tensors<'p>(types: &'p Types, id: TypeId, tensors: &mut Vec<&'p Tensor>) {
    match &types[id] {
        Type::Tensor(tensor) => tensors.push(tensor),
        Type::Tuple(parts) | Type::Future(parts) => parts.iter().for_each(|&part| gather_tensors(types, part, tensors)),
        Type::Token | Type::Other(_) => {}
    }
}
