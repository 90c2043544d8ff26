//! The functions of a module, and which of them is the entry.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::regions::Input;
use super::site::Site;
use super::symbol;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::{Operation, Program, Value};
use crate::stablehlo::types::{Tensor, Type, TypeId, Types};
use crate::{ArrayShape, Error, MemorySpace, Result, Shape};

pub struct Members<'p> {
    pub program: &'p Program<'p>,
    pub replicas: usize,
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
        let mut members = Self { program, replicas: 1, name: None, functions: IndexMap::default() };
        if let Some(module) = module {
            if let Some(count @ 2..) = module.optional("mhlo.num_partitions", Site::natural)? {
                return Err(module.unsupported(format!("program for several devices (mhlo.num_partitions = {count})")));
            }
            members.replicas = module.optional("mhlo.num_replicas", Site::natural)?.unwrap_or(1);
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

    /// The function that `caller` names.
    pub fn function(&self, caller: Site, name: &[u8]) -> Result<Site<'p>> {
        self.functions
            .get(name)
            .copied()
            .ok_or_else(|| caller.invalid(format!("there is no function {}", symbol(name))))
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
    Members::of(program).and_then(|members| members.entry(None)).map_or(Vec::new(), |(_, entry)| tensors_of(entry))
}

fn argument_values(function: Site<'_>) -> impl Iterator<Item = Value> {
    function.op.regions.iter().take(1).flat_map(|body| &body.arguments).map(|&(value, _)| value)
}

fn tensors_of(function: Site<'_>) -> Vec<&Tensor> {
    let (types, mut tensors) = (&function.program.types, Vec::new());
    argument_values(function).for_each(|value| gather_tensors(types, types.of(value), &mut tensors));
    tensors
}

/// The entry's arguments, with the shapes that are given for its arrays, or else with those of its types.
pub fn entry_inputs(entry: Site, name: &[u8], given: Option<&[ArrayShape]>) -> Result<Vec<Input>> {
    argument_values(entry).try_for_each(|value| entry.check_type(value))?;
    let refuse = |fault| Error::InvalidArgument(format!("{} in {} {fault}", symbol(name), entry.program.file));
    let (types, tensors) = (&entry.program.types, tensors_of(entry));
    if let Some(given) = given.filter(|given| given.len() != tensors.len()) {
        return Err(refuse(format!("takes {} arrays, but is given {}", tensors.len(), given.len())));
    }
    let array = |(number, tensor): (usize, &Tensor)| match given.map(|given| &given[number]) {
        Some(shape) if tensor.admits(shape) => Ok(ArrayShape { memory: MemorySpace::Device, ..shape.clone() }),
        Some(shape) => {
            Err(refuse(format!("takes {tensor} as argument {number}, but is given {}", Tensor::from(shape))))
        }
        None => tensor.shape().ok_or_else(|| {
            refuse(format!(
                "is shape-polymorphic, so it needs the shapes of its arguments: argument {number} is {tensor}"
            ))
        }),
    };
    let mut arrays = tensors.into_iter().enumerate().map(array).collect::<Result<Vec<_>>>()?.into_iter();
    Ok(argument_values(entry)
        .map(|value| Input { shape: fill(types, types.of(value), &mut arrays), value: None })
        .collect())
}

/// The shape of a type whose tensors, depth first, are these arrays.
fn fill(types: &Types, id: TypeId, arrays: &mut impl Iterator<Item = ArrayShape>) -> Shape {
    match &types[id] {
        Type::Tensor(_) => arrays.next().expect("there is an array for each tensor").into(),
        Type::Future(parts) if parts.len() == 1 => fill(types, parts[0], arrays),
        Type::Tuple(parts) | Type::Future(parts) => Shape::tuple(parts.iter().map(|&part| fill(types, part, arrays))),
        Type::Token | Type::Other(_) => Shape::Token,
    }
}

pub fn gather_tensors<'p>(types: &'p Types, id: TypeId, tensors: &mut Vec<&'p Tensor>) {
    match &types[id] {
        Type::Tensor(tensor) => tensors.push(tensor),
        Type::Tuple(parts) | Type::Future(parts) => parts.iter().for_each(|&part| gather_tensors(types, part, tensors)),
        Type::Token | Type::Other(_) => {}
    }
}
