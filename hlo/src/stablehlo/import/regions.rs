//! Regions, as computations. A region may use values from outside it, and a computation may not.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Importer;
use super::emitter::{Emitter, Ids};
use super::site::Site;
use crate::stablehlo::dense::Dense;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::{Operation, Region, Value};
use crate::{Builder, Computation, Id, Location, Op, Result};

type Values = IndexSet<Value, FxBuildHasher>;

/// A region, with what stands for the outside values that it uses.
pub struct Closure<'p> {
    region: &'p Region<'p>,
    /// Values that become parameters, after the region's own.
    passed: Arc<[Value]>,
    /// Values that are made again inside, where passes can see them.
    constants: Vec<(Value, Dense, Location)>,
}

/// What a computation makes of the values that its region returns.
#[derive(Clone, Copy)]
pub enum Ending {
    /// One value as it is, and any other number as a tuple.
    Value,
    Tuple,
    /// A tuple that ends with the passed values, unchanged.
    LoopState,
}

impl<'p> Closure<'p> {
    /// The closure of a function, which has no value around it.
    pub fn isolated(region: &'p Region<'p>) -> Self {
        Self { region, passed: Arc::default(), constants: Vec::new() }
    }
}

/// The values of a region that is not yet imported have no ids, so those that have one are from outside.
fn find_outside_values(region: &Region, ids: &[Option<Id>], found: &mut Values) {
    for op in &region.operations {
        found.extend(op.operands.iter().filter(|&&value| ids[value].is_some()));
        op.regions.iter().for_each(|inner| find_outside_values(inner, ids, found));
    }
}

/// The value of a constant, or of a scalar constant's broadcast.
fn constant_value(builder: &Builder, id: Id) -> Option<Dense> {
    let instruction = &builder[id];
    let source = match &instruction.op {
        Op::Broadcast { dimensions, .. } if dimensions.is_empty() => &builder[instruction.operands[0]],
        _ => instruction,
    };
    let Op::Constant(values) = &source.op else { return None };
    Some(Dense { dims: instruction.array().dims.clone(), values: values.clone() })
}

impl<'p> Importer<'p> {
    /// The closures of an op's regions, and the instructions to pass to every one of them.
    pub(super) fn close(&self, out: &Emitter<'_, 'p>) -> (Vec<Closure<'p>>, Ids) {
        let (mut closures, mut passed) = (Vec::new(), Values::default());
        for region in &out.site.op.regions {
            let (mut outside, mut constants) = (Values::default(), Vec::new());
            find_outside_values(region, &self.ids, &mut outside);
            for (value, id) in outside.into_iter().filter_map(|value| Some((value, self.ids[value]?))) {
                match constant_value(out.builder, id) {
                    Some(dense) => constants.push((value, dense, out.builder[id].location.clone())),
                    None => drop(passed.insert(value)),
                }
            }
            closures.push((region, constants));
        }
        let passed: Arc<[Value]> = passed.into_iter().collect();
        let closures =
            closures.into_iter().map(|(region, constants)| Closure { region, passed: passed.clone(), constants });
        (closures.collect(), passed.iter().filter_map(|&value| self.ids[value]).collect())
    }

    /// Imports a region of the op at `site`.
    pub(super) fn computation(
        &mut self,
        site: Site<'p>,
        name: &str,
        closure: Closure<'p>,
        ending: Ending,
    ) -> Result<Arc<Computation>> {
        if self.depth == Computation::MAX_DEPTH {
            return Err(site.invalid(format!("calls and regions are nested more than {} deep", Computation::MAX_DEPTH)));
        }
        let (end, body) = match closure.region.operations.split_last() {
            Some((end, body)) if end.opcode == Opcode::Return => (Site::new(self.program, end), body),
            _ => return Err(site.invalid("a region of it does not end with a return")),
        };
        let mut builder = Builder::new(name);
        let shadowed = self.bind(Emitter::new(&mut builder, site), &closure)?;
        self.depth += 1;
        for op in body {
            self.operation(&mut builder, op)?;
        }
        self.depth -= 1;

        let mut results = self.ids_of(end, &end.op.operands)?;
        if let Ending::LoopState = ending {
            results.extend(self.ids_of(end, &closure.passed)?);
        }
        let root = match (ending, &*results) {
            (Ending::Value, &[only]) => only,
            _ => Emitter::new(&mut builder, end).add(Op::Tuple, &results)?,
        };
        for (value, id) in shadowed {
            self.ids[value] = id;
        }
        builder.finish(root)
    }

    /// Starts a computation with its parameters and constants, and returns the ids that their values had before.
    fn bind(&mut self, mut out: Emitter<'_, 'p>, closure: &Closure) -> Result<Vec<(Value, Option<Id>)>> {
        let (site, mut shadowed) = (out.site, Vec::new());
        let passed = closure.passed.iter().map(|&value| (value, site.op.location));
        for (number, (value, location)) in closure.region.arguments.iter().copied().chain(passed).enumerate() {
            out.builder.location = site.location(location);
            shadowed.push((value, self.ids[value].replace(out.parameter(number, site.shape(value)?.clone())?)));
        }
        for (value, dense, location) in &closure.constants {
            out.builder.location = location.clone();
            shadowed.push((*value, self.ids[*value].replace(out.constant(dense)?)));
        }
        Ok(shadowed)
    }

    fn ids_of(&self, site: Site, values: &[Value]) -> Result<Ids> {
        let undefined = || site.invalid("it uses a value that is not defined in its function");
        values.iter().map(|&value| self.ids[value].ok_or_else(undefined)).collect()
    }

    fn operation(&mut self, builder: &mut Builder, op: &'p Operation<'p>) -> Result<()> {
        let site = Site::new(self.program, op);
        if op.opcode == Opcode::Unknown {
            return Err(site.unsupported_op());
        }
        op.results.clone().try_for_each(|value| site.shape(value).map(drop))?;
        let mut out = Emitter::new(builder, site);
        let results = self.lower(&mut out, self.ids_of(site, &op.operands)?)?;
        out.check_results(&results)?;
        for (value, id) in op.results.clone().zip(results) {
            self.ids[value] = Some(id);
        }
        Ok(())
    }
}
