//! The signature of the entry, read without importing it.

use rustc_hash::FxHashMap;

use super::members::{Members, gather_tensors};
use super::site::Site;
use crate::stablehlo::locations::LocationId;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::{Attribute, Program, Value};
use crate::stablehlo::types::{self, TypeId};
use crate::{ArrayShape, MemorySpace, Port, Result, Signature, Size};

/// What JAX calls the function that it exported, when it adds a `main` to check sizes or to choose a platform.
const WRAPPED: &[u8] = b"_wrapped_jax_export_main";

/// That of the default entry.
pub fn signature(program: &Program) -> Result<Signature> {
    let members = Members::of(program)?;
    let entry = members.entry(None)?.1;
    let (Attribute::Signature(declared), [body]) = (entry.required("function_type")?, entry.regions()?) else {
        return Err(entry.malformed("function_type", "a function type"));
    };
    let inner = wrapped_locations(&members, entry).unwrap_or_default();
    let name_at = |location: &LocationId| program.locations.get(*location).name.as_deref();

    let mut signature = Signature::default();
    for (number, (value, location)) in body.arguments.iter().enumerate() {
        let name = name_at(location).or_else(|| name_at(inner.get(value)?));
        let attributes = attributes_of(entry, "arg_attrs", number)?;
        signature.parameters.extend(ports(attributes, program.types.of(*value), "jax.arg_info", name)?);
    }
    for (number, &ty) in declared.outputs.iter().enumerate() {
        signature.results.extend(ports(attributes_of(entry, "res_attrs", number)?, ty, "jax.result_info", None)?);
    }
    Ok(signature)
}

fn attributes_of<'p>(function: Site<'p>, list: &str, number: usize) -> Result<Site<'p>> {
    match function.items(list)?.get(number) {
        Some(attributes) => function.within(list, attributes),
        None => Ok(function.with_no_attributes()),
    }
}

/// The arrays of one argument or result. It names only an array that is all of it.
fn ports(attributes: Site, ty: TypeId, name_key: &str, other_name: Option<&str>) -> Result<Vec<Port>> {
    let text = |key| attributes.optional(key, Site::string).map(|text| text.map(String::from_utf8_lossy));
    let (types, mut tensors) = (&attributes.program.types, Vec::new());
    gather_tensors(types, ty, &mut tensors);
    let name = text(name_key)?;
    let name = types.tensor(ty).and(name.as_deref().or(other_name)).filter(|name| !name.is_empty());
    let memory = text("mhlo.memory_kind")?.and_then(|kind| MemorySpace::of_kind(&kind)).unwrap_or_default();
    let is_donated = attributes.has("tf.aliasing_output") || attributes.flag("jax.buffer_donor")?;
    let size = |size: &types::Size| match *size {
        types::Size::Fixed(size) => Size::Fixed(size),
        types::Size::AtMost(bound) => Size::AtMost(bound),
        types::Size::Open => Size::Open(None),
    };
    let port = |tensor: &types::Tensor| Port {
        name: name.map(str::to_owned),
        dims: tensor.sizes.as_ref().map(|sizes| sizes.iter().map(size).collect()),
        is_donated,
        ..Port::from(&ArrayShape::scalar(tensor.element).in_memory(memory))
    };
    Ok(tensors.into_iter().map(port).collect())
}

/// The location that each value of the entry has as an argument of the [`WRAPPED`] function.
fn wrapped_locations(members: &Members, entry: Site) -> Option<FxHashMap<Value, LocationId>> {
    let ([body], [wrapped]) = (entry.regions().ok()?, members.functions.get(WRAPPED)?.regions().ok()?);
    let mut locations = FxHashMap::default();
    for op in body.operations.iter().rev() {
        match (op.opcode, &op.operands[..]) {
            (Opcode::Call, operands) if Site::new(members.program, op).callee().ok() == Some(WRAPPED) => {
                locations.extend(operands.iter().copied().zip(wrapped.arguments.iter().map(|&(_, location)| location)));
            }
            (Opcode::Convert, &[source]) => {
                locations.extend(locations.get(&op.results.start).copied().map(|location| (source, location)));
            }
            _ => {}
        }
    }
    Some(locations)
}
