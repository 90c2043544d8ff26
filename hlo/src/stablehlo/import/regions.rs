//! Regions, as computations. A region may use values from outside it, and a computation may not.

use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Importer;
use super::dynamic::Settled;
use super::emitter::{Emitter, Ids};
use super::scope::Scope;
use super::site::Site;
use crate::stablehlo::dense::Dense;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::{Operation, Region, Value};
use crate::stablehlo::types::spell_shape;
use crate::{Builder, Computation, Id, Literal, Location, Op, Result, Shape};

type Values = IndexMap<Value, Id, FxBuildHasher>;

/// What is known of an argument of a region.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Input {
    pub shape: Shape,
    /// Its value, if it is a constant that shapes depend on.
    pub value: Option<Literal>,
}

/// The arguments of a region, as their types describe them.
pub fn declared_inputs(site: Site, region: &Region) -> Result<Vec<Input>> {
    region.arguments.iter().map(|&(value, _)| Ok(Input { shape: site.shape(value)?.clone(), value: None })).collect()
}

/// An imported region.
#[derive(Clone)]
pub struct Body {
    pub computation: Arc<Computation>,
    /// The results that are constants and that shapes depend on, by position.
    constants: Vec<(usize, Literal)>,
}

impl Body {
    /// The results of a call of it, with its constants made again where they can be folded.
    pub fn with_constants(self, out: &mut Emitter, mut results: Ids) -> Result<Ids> {
        for (position, value) in self.constants {
            if let Some(result) = results.get_mut(position).filter(|id| out.array(**id) == Some(value.shape())) {
                *result = out.add(Op::Constant(value), &[])?;
            }
        }
        Ok(results)
    }
}

/// A region, with what stands for the outside values that it uses.
pub struct Closure<'p> {
    region: &'p Region<'p>,
    /// Values that become parameters, after the region's own.
    passed: Rc<[(Value, Shape)]>,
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
        Self { region, passed: Rc::default(), constants: Vec::new() }
    }
}

/// The values of a region that is not being imported have no ids, so those that have one are from outside.
fn find_outside_values(region: &Region, ids: &[Option<Id>], found: &mut Values) {
    for op in &region.operations {
        found.extend(op.operands.iter().filter_map(|&value| Some((value, ids[value]?))));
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

impl Importer<'_> {
    /// The closures of an op's regions. The instructions to pass to every one of them are appended to its operands. An
    /// outside value is folded instead if shapes depend on it, or if `folds_all`.
    pub(super) fn close<'a>(&self, out: &mut Emitter<'a>, folds_all: bool) -> Result<Vec<Closure<'a>>> {
        let (mut closures, mut passed) = (Vec::new(), Values::default());
        for region in &out.site.op.regions {
            let (mut outside, mut constants) = (Values::default(), Vec::new());
            find_outside_values(region, &self.ids, &mut outside);
            for (value, id) in outside {
                let mut constant = constant_value(&out.scope.builder, id);
                if constant.is_none() && (folds_all || self.shape_values.contains(&value)) {
                    constant = out.scope.fold(id)?.map(Dense::new);
                }
                match constant {
                    Some(dense) => constants.push((value, dense, out.scope.builder[id].location.clone())),
                    None => drop(passed.insert(value, id)),
                }
            }
            closures.push((region, constants));
        }
        out.operands.extend(passed.values().copied());
        let passed: Rc<[_]> = passed.into_iter().map(|(value, id)| (value, out.shape(id).clone())).collect();
        Ok(closures
            .into_iter()
            .map(|(region, constants)| Closure { region, passed: passed.clone(), constants })
            .collect())
    }

    /// Imports a region of the op at `site`.
    pub(super) fn computation(
        &mut self,
        site: Site,
        name: &str,
        closure: &Closure,
        inputs: &[Input],
        ending: Ending,
    ) -> Result<Body> {
        let mut scope = Scope::new(name);
        let shadowed = self.bind(Emitter::new(&mut scope, site, Ids::new()), closure, inputs)?;
        let returned = self.operations(&mut scope, site, closure.region);
        let body = returned.and_then(|(end, results)| self.finish(scope, end, results, closure, ending));
        shadowed.into_iter().for_each(|(value, id)| self.ids[value] = id);
        body
    }

    /// Ends a computation with what the `return` at `end` gives.
    #[inline(never)]
    fn finish(&self, mut scope: Scope, end: Site, mut results: Ids, closure: &Closure, ending: Ending) -> Result<Body> {
        let mut constants = Vec::new();
        for (position, (value, &id)) in end.op.operands.iter().zip(&results).enumerate() {
            if self.shape_values.contains(value) {
                constants.extend(scope.fold(id)?.map(|value| (position, value)));
            }
        }
        if let Ending::LoopState = ending {
            results.extend(closure.passed.iter().filter_map(|&(value, _)| self.ids[value]));
        }
        let root = match (ending, &*results) {
            (Ending::Value, &[only]) => only,
            _ => Emitter::new(&mut scope, end, results).apply(Op::Tuple)?[0],
        };
        Ok(Body { computation: scope.builder.finish(root)?, constants })
    }

    /// Imports a region without arguments in place of its op.
    pub(super) fn inline(&mut self, out: &mut Emitter, region: &Region) -> Result<Ids> {
        if !region.arguments.is_empty() {
            return Err(out.site.invalid("a region of it must take no arguments"));
        }
        let location = out.scope.builder.location.clone();
        let (_, results) = self.operations(out.scope, out.site, region)?;
        out.scope.builder.location = location;
        Ok(results)
    }

    /// Imports the ops of a region, and gives its `return` and what that returns.
    fn operations<'a>(&mut self, scope: &mut Scope, site: Site<'a>, region: &'a Region<'a>) -> Result<(Site<'a>, Ids)> {
        if self.depth == Computation::MAX_DEPTH {
            return Err(site.invalid(format!("calls and regions are nested more than {} deep", Computation::MAX_DEPTH)));
        }
        let (end, body) = match region.operations.split_last() {
            Some((end, body)) if end.opcode == Opcode::Return => (Site::new(site.program, end), body),
            _ => return Err(site.invalid("a region of it does not end with a return")),
        };
        self.depth += 1;
        for op in body {
            self.operation(scope, op)?;
        }
        self.depth -= 1;
        let results = self.operands(end)?;
        body.iter().for_each(|op| self.ids[op.results.clone()].fill(None));
        Ok((end, results))
    }

    /// Starts a computation with its parameters and constants, and returns the ids that their values had before.
    #[inline(never)]
    fn bind(&mut self, mut out: Emitter, closure: &Closure, inputs: &[Input]) -> Result<Vec<(Value, Option<Id>)>> {
        let (site, arguments, mut shadowed) = (out.site, &closure.region.arguments, Vec::new());
        if arguments.len() != inputs.len() {
            return Err(site.invalid(format!(
                "a region of it takes {} arguments, not {}",
                arguments.len(),
                inputs.len()
            )));
        }
        let (types, hoisted) = (&site.program.types, site.arguments_with("jax.const"));
        for (number, (&(value, location), input)) in arguments.iter().zip(inputs).enumerate() {
            site.check_type(value)?;
            if !types.admits(types.of(value), &input.shape) {
                let (taken, given) = (types.spell([types.of(value)]), spell_shape(&input.shape));
                return Err(
                    site.invalid(format!("a region of it takes {taken} as argument {number}, but is given {given}"))
                );
            }
            out.scope.builder.location = site.location(location);
            if hoisted.binary_search(&number).is_ok() {
                out.scope.builder.location.name = Some("jax.const".into());
            }
            let parameter = out.add(Op::Parameter { number, shape: input.shape.clone() }, &[])?;
            let id = input.value.clone().map_or(Ok(parameter), |value| out.add(Op::Constant(value), &[]))?;
            shadowed.push((value, self.ids[value].replace(id)));
        }
        out.scope.builder.location = site.location(site.op.location);
        for (number, (value, shape)) in (inputs.len()..).zip(&*closure.passed) {
            let parameter = out.add(Op::Parameter { number, shape: shape.clone() }, &[])?;
            shadowed.push((*value, self.ids[*value].replace(parameter)));
        }
        for (value, dense, location) in &closure.constants {
            out.scope.builder.location = location.clone();
            shadowed.push((*value, self.ids[*value].replace(out.constant(dense)?)));
        }
        Ok(shadowed)
    }

    fn operands(&self, site: Site) -> Result<Ids> {
        let undefined = || site.invalid("it uses a value that is not defined in its function");
        site.op.operands.iter().map(|&value| self.ids[value].ok_or_else(undefined)).collect()
    }

    fn operation(&mut self, scope: &mut Scope, op: &Operation) -> Result<()> {
        let mut settled = Settled::default();
        let mut out = self.prepare(scope, Site::new(self.members.program, op), &mut settled)?;
        self.lower(&mut out).and_then(|results| self.define(&mut out, results))
    }

    /// An op in its static form, with the operands that its instruction takes.
    #[inline(never)]
    fn prepare<'a>(&mut self, scope: &'a mut Scope, site: Site<'a>, settled: &'a mut Settled) -> Result<Emitter<'a>> {
        if site.opcode == Opcode::Unknown {
            return Err(site.unsupported_op());
        }
        self.count_op(site)?;
        site.op.results.clone().try_for_each(|value| site.check_type(value))?;
        let mut out = Emitter::new(scope, site.meaning()?, self.operands(site)?);
        *settled = out.settle()?;
        out.site = out.site.with_shapes(&settled.attributes, &settled.result_sizes);
        out.dequantize_operands().map(|()| out)
    }

    /// Makes what an op's instructions gave its results.
    #[inline(never)]
    fn define(&mut self, out: &mut Emitter, results: Ids) -> Result<()> {
        let results = out.quantize_results(results)?;
        out.check_results(&results)?;
        for (value, id) in out.site.op.results.clone().zip(results) {
            self.ids[value] = Some(id);
        }
        Ok(())
    }
}
