//! The values that shapes depend on. Only these are folded across calls and regions, so that a function is imported
//! again only for an argument that can change its shapes.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::dynamic::shape_operand_count;
use super::members::Members;
use super::site::Site;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::{Region, Value};

pub fn shape_values(members: &Members) -> FxHashSet<Value> {
    let mut pending = Vec::new();
    for_each_op(members, &mut |site| {
        if site.opcode == Opcode::Func {
            // The platform's index is one of these, and picks the branches that exist for that platform.
            let arguments = site.op.regions.first().map_or(&[][..], |body| &body.arguments);
            let marked = site.arguments_with("jax.global_constant");
            pending.extend(marked.into_iter().filter_map(|number| Some(arguments.get(number)?.0)));
        }
        pending.extend(site.op.operands.iter().rev().take(shape_operand_count(site)));
    });

    let mut sources = FxHashMap::<Value, SmallVec<[Value; 2]>>::default();
    if !pending.is_empty() {
        for_each_op(members, &mut |site| {
            for_each_flow(members, site, |(value, source)| sources.entry(value).or_default().push(source));
        });
    }
    let mut found = FxHashSet::default();
    while let Some(value) = pending.pop() {
        found.insert(value);
        pending.extend(sources.remove(&value).unwrap_or_default());
    }
    found
}

fn for_each_op<'p>(members: &Members<'p>, visit: &mut impl FnMut(Site<'p>)) {
    let mut pending: Vec<_> = members.functions.values().copied().collect();
    while let Some(site) = pending.pop() {
        // The importer reports what is wrong with an op, if it is ever reached.
        visit(site.meaning().unwrap_or(site));
        let inner = site.op.regions.iter().flat_map(|region| &region.operations);
        pending.extend(inner.map(|op| Site::new(site.program, op)));
    }
}

fn arguments<'r>(region: &'r Region) -> impl Iterator<Item = Value> + 'r {
    region.arguments.iter().map(|&(value, _)| value)
}

fn returned<'r>(region: &'r Region) -> impl Iterator<Item = Value> + 'r {
    region.operations.last().into_iter().flat_map(|end| end.operands.iter().copied())
}

/// Visits each value that an op gives, with each value that it may be folded from.
fn for_each_flow(members: &Members, site: Site, mut visit: impl FnMut((Value, Value))) {
    let (operands, results) = (site.op.operands.iter().copied(), site.op.results.clone());
    let regions = match site.opcode {
        Opcode::GetDimensionSize | Opcode::ConstantLike => return,
        Opcode::Call | Opcode::Composite => match site.callee().ok().and_then(|name| members.functions.get(name)) {
            Some(function) => &function.op.regions,
            None => return,
        },
        Opcode::Case | Opcode::If | Opcode::ManualComputation => &site.op.regions,
        Opcode::While => {
            site.op.regions.iter().flat_map(|region| arguments(region).zip(operands.clone())).for_each(&mut visit);
            return results.zip(operands).for_each(visit);
        }
        _ if results.len() == 1 => return operands.for_each(|operand| visit((results.start, operand))),
        _ => return results.zip(operands).for_each(visit),
    };
    for region in regions {
        arguments(region).zip(operands.clone()).chain(results.clone().zip(returned(region))).for_each(&mut visit);
    }
    if matches!(site.opcode, Opcode::Case | Opcode::If) {
        results.zip(operands.take(1).cycle()).for_each(visit);
    }
}
