//! Printing modules.
//!
//! An instruction is named by its opcode and its [`Id`], which is also how a fusion lists its stages.
//!
//! XLA's `while` and `conditional` pass one tuple where ours pass any number of values. So the caller packs a tuple
//! named `arguments.ID` just before the op, and the callee starts with a parameter named `arguments`, from which a
//! `get-tuple-element` takes each of its own parameters, in that parameter's place.

use std::fmt::{self, Display, Write};
use std::ptr;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::attributes::{write_attributes, write_metadata};
use super::constant::write_constant;
use super::syntax::{braced, identifier, joined, quoted};
use crate::op::UnaryOp;
use crate::{Alias, Computation, Dims, Id, Instruction, Module, Op, Shape};

/// XLA's HLO text. The alternate form, `{:#}`, leaves out source locations.
impl Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer { shows_locations: !f.alternate(), ..Printer::default() };
        let entry = printer.body(&self.entry, Convention::Separate)?;

        let name = identifier(&self.name);
        write!(f, "HloModule {name}")?;
        write_aliases(f, self)?;
        if name != self.name {
            write!(f, ", frontend_attributes={{xlift.name={}}}", quoted(&self.name))?;
        }
        for (body, name) in &printer.callees {
            write!(f, "\n\n{name} {{\n{body}}}")?;
        }
        writeln!(f, "\n\nENTRY {}.{} {{\n{entry}}}", identifier(self.entry.name()), printer.callees.len())
    }
}

/// How a computation receives its arguments in the text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Convention {
    Separate,
    Packed,
}

#[derive(Default)]
struct Printer {
    shows_locations: bool,
    /// The name of each distinct body, callees before their callers. Comparing text keeps the work linear, where
    /// comparing computations would descend into their callees once for each call.
    callees: IndexMap<String, String, FxBuildHasher>,
    /// Where each computation that was met is in `callees`.
    visited: FxHashMap<(*const Computation, Convention), usize>,
}

impl Printer {
    /// Prints a computation if it is new, and returns its name.
    fn callee(&mut self, computation: &Computation, convention: Convention) -> Result<String, fmt::Error> {
        let key = (ptr::from_ref(computation), convention);
        if !self.visited.contains_key(&key) {
            let body = self.body(computation, convention)?;
            let entry = self.callees.entry(body);
            let number = entry.index();
            entry.or_insert_with(|| format!("{}.{number}", identifier(computation.name())));
            self.visited.insert(key, number);
        }
        Ok(self.callees[self.visited[&key]].clone())
    }

    fn body(&mut self, computation: &Computation, convention: Convention) -> Result<String, fmt::Error> {
        let mut out = String::new();
        if convention == Convention::Packed {
            writeln!(out, "  arguments = {} parameter(0)", tuple_of(computation, computation.parameters()))?;
        }
        for (id, _) in computation.iter() {
            self.write_instruction(&mut out, computation, id, convention)?;
        }
        Ok(out)
    }

    fn write_instruction(
        &mut self,
        out: &mut String,
        computation: &Computation,
        id: Id,
        convention: Convention,
    ) -> fmt::Result {
        let Instruction { op, operands, shape, location } = &computation[id];
        let name = |&id: &Id| fmt::from_fn(move |f| write!(f, "{}.{id}", computation[id].op.name()));
        let packed = match op {
            Op::While { .. } => Some(&operands[..]),
            Op::Conditional(_) => Some(&operands[1..]),
            _ => None,
        };
        if let Some(packed) = packed {
            let (shape, names) = (tuple_of(computation, packed), joined(", ", packed.iter().map(name)));
            writeln!(out, "  arguments.{id} = {shape} tuple({names})")?;
        }

        write!(out, "  {}{} = {shape} ", if id == computation.root() { "ROOT " } else { "" }, name(&id))?;
        match op {
            Op::Parameter { number, .. } => match convention {
                Convention::Separate => write!(out, "parameter({number})")?,
                Convention::Packed => write!(out, "get-tuple-element(arguments), index={number}")?,
            },
            Op::Constant(literal) => {
                out.write_str("constant(")?;
                write_constant(out, literal)?;
                out.write_char(')')?;
            }
            Op::Unary(UnaryOp::ErfInv) => write!(out, "custom-call({})", name(&operands[0]))?,
            Op::While { .. } => write!(out, "while(arguments.{id})")?,
            Op::Conditional(branches) => {
                let arguments = format!(", arguments.{id}").repeat(branches.len());
                write!(out, "conditional({}{arguments})", name(&operands[0]))?;
            }
            _ => write!(out, "{}({})", op.name(), joined(", ", operands.iter().map(name)))?,
        }

        let passed = if packed.is_some() { Convention::Packed } else { Convention::Separate };
        let callees = op.callees().into_iter().map(|callee| self.callee(callee, passed));
        write_attributes(out, op, &callees.collect::<Result<Vec<_>, _>>()?)?;
        if self.shows_locations {
            write_metadata(out, location)?;
        }
        out.write_char('\n')
    }
}

fn tuple_of(computation: &Computation, ids: &[Id]) -> Shape {
    Shape::tuple(ids.iter().map(|&id| computation[id].shape.clone()))
}

fn write_aliases(f: &mut fmt::Formatter<'_>, Module { entry, aliases, .. }: &Module) -> fmt::Result {
    if aliases.is_empty() {
        return Ok(());
    }
    let (parameters, results) = (array_paths(&tuple_of(entry, entry.parameters())), array_paths(entry.result_shape()));
    let each =
        aliases.iter().map(|&Alias { parameter, result }| match (parameters.get(parameter), results.get(result)) {
            (Some(from), Some(to)) => format!("{}: ({}, {}, may-alias)", braced(to), from[0], braced(&from[1..])),
            // A module that the verifier refuses is still worth a look.
            _ => format!("invalid(parameter {parameter}, result {result})"),
        });
    write!(f, ", input_output_alias={{ {} }}", joined(", ", each))
}

/// The tuple indices that lead to each array in a shape, depth first.
fn array_paths(shape: &Shape) -> Vec<Dims> {
    match shape {
        Shape::Array(_) => vec![Dims::new()],
        Shape::Tuple(parts) => {
            let under = |(index, part)| {
                array_paths(part).into_iter().map(move |path| [index].into_iter().chain(path).collect())
            };
            parts.iter().enumerate().flat_map(under).collect()
        }
        Shape::Token => Vec::new(),
    }
}
