//! The kinds of memory that a framework wants arrays in.

use std::sync::Arc;

use super::emitter::{Emitter, Ids};
use super::members::Members;
use super::site::Site;
use crate::stablehlo::tree::Program;
use crate::text::spelling::{PLACEMENT, copied_to};
use crate::{Builder, Computation, Id, MemorySpace, Op, Result, Shape};

/// The `mhlo.memory_kind` of each argument and result of an entry, such as `pinned_host`. A tuple or a token counts as
/// one, and a list is empty if none of its members has attributes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemoryKinds {
    /// Those of the arguments.
    pub arguments: Vec<Option<String>>,
    /// Those of the results.
    pub results: Vec<Option<String>>,
}

/// Those of the default entry.
pub fn memory_kinds(program: &Program) -> Result<MemoryKinds> {
    kinds_of(Members::of(program)?.entry(None)?.1)
}

fn kinds_of(entry: Site) -> Result<MemoryKinds> {
    let kinds = |list| -> Result<Vec<_>> {
        let kind = |attributes| {
            let kind = entry.within(list, attributes)?.optional("mhlo.memory_kind", Site::string)?;
            Ok(kind.map(|kind| String::from_utf8_lossy(kind).into_owned()))
        };
        entry.items(list)?.iter().map(kind).collect()
    };
    Ok(MemoryKinds { arguments: kinds("arg_attrs")?, results: kinds("res_attrs")? })
}

fn space_of(site: Site, kind: &str) -> Result<MemorySpace> {
    MemorySpace::of_kind(kind).ok_or_else(|| site.unsupported(format!("memory kind `{}`", kind.escape_debug())))
}

/// The entry, with each array that it takes or returns in the space of its memory kind, or else on the device.
pub fn place_entry(site: Site, entry: Arc<Computation>) -> Result<Arc<Computation>> {
    let placed = |shapes: Vec<&Shape>, kinds: &[Option<String>]| -> Result<(Vec<Shape>, bool)> {
        let mut placed = Vec::with_capacity(shapes.len());
        for (number, &shape) in shapes.iter().enumerate() {
            let space = space_of(site, kinds.get(number).and_then(Option::as_deref).unwrap_or("device"))?;
            placed.push(shape.as_array().map_or_else(|| shape.clone(), |array| array.in_memory(space).into()));
        }
        let is_same = placed.iter().eq(shapes);
        Ok((placed, is_same))
    };
    let (kinds, returned) = (kinds_of(site)?, entry.result_shape());
    let (parameters, takes) =
        placed(entry.parameters().iter().map(|&id| &entry[id].shape).collect(), &kinds.arguments)?;
    let (results, returns) = placed(returned.parts().iter().collect(), &kinds.results)?;
    if takes && returns {
        return Ok(entry);
    }
    let mut builder = Builder::new(entry.name());
    let mut arguments = Ids::new();
    for (&id, shape) in entry.parameters().iter().zip(parameters) {
        builder.location = entry[id].location.clone();
        arguments.push(builder.parameter(shape)?);
    }
    builder.location = entry[entry.root()].location.clone();
    let (call, is_tuple) = (builder.add(Op::Call(entry.clone()), &arguments)?, matches!(returned, Shape::Tuple(_)));
    let result = |(number, shape): (usize, &Shape)| -> Result<Id> {
        let part = if is_tuple { builder.add(Op::GetTupleElement(number), &[call])? } else { call };
        match shape {
            Shape::Array(array) if builder[part].shape != *shape => builder.add(Op::CopyTo(array.memory), &[part]),
            _ => Ok(part),
        }
    };
    let results = results.iter().enumerate().map(result).collect::<Result<Ids>>()?;
    let root = if is_tuple { builder.add(Op::Tuple, &results)? } else { results[0] };
    builder.finish(root)
}

impl Emitter<'_> {
    /// The operands of an op that says how arrays are stored, copied to the memory space that it names, if any.
    pub fn annotation(&mut self) -> Result<Ids> {
        let (site, operands) = (self.site, self.operands.clone());
        let target = site.optional("call_target_name", Site::string)?.map(String::from_utf8_lossy);
        let hints = site.optional("mhlo.frontend_attributes", |site, name| site.within(name, site.required(name)?))?;
        let kind = hints.map(|hints| hints.optional(PLACEMENT, Site::string)).transpose()?.flatten();
        let named = kind.map(|kind| space_of(site, &String::from_utf8_lossy(kind))).transpose()?;
        let Some(space) = target.and_then(|target| copied_to(&target)).or(named) else { return Ok(operands) };
        let copy = |x| if self.array(x).is_some() { self.add(Op::CopyTo(space), &[x]) } else { Ok(x) };
        operands.into_iter().map(copy).collect()
    }
}
