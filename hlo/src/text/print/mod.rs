//! Printing modules.
//!
//! An instruction is named by its opcode and its [`Id`], which is also how a fusion lists its stages.
//!
//! XLA's `while` and `conditional` pass one tuple where ours pass any number of values. So the caller packs a tuple
//! named `arguments.ID` just before the op, and the callee starts with a parameter named `arguments`, from which a
//! `get-tuple-element` takes each of its own parameters, in that parameter's place.
//!
//! XLA's `send` and `recv` come in two halves, of which the first is named `started.ID`.

mod attributes;
mod communication;
mod constant;
mod locations;
mod syntax;
#[cfg(test)]
mod tests;

use std::fmt::{self, Display, Write};
use std::ptr;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::attributes::Attributes;
use self::constant::write_constant;
use self::locations::Tables;
use self::syntax::{braced, identifier, joined};
use crate::op::{Communication, UnaryOp};
use crate::{Alias, Computation, Id, Instruction, Module, Op, Shape};

/// XLA's HLO text. The alternate form, `{:#}`, leaves out source locations, and simplifies the names of computations.
impl Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer { shows_origins: !f.alternate(), ..Printer::default() };
        let entry = printer.body(&self.entry, Convention::Separate)?;

        let (name, mut attributes) = (identifier(&self.name), Attributes::default());
        if !self.aliases.is_empty() {
            attributes.set("input_output_alias", aliases(self));
        }
        if name != self.name {
            attributes.extra("name", &self.name);
        }
        if printer.lacks_positions {
            // Or the reader would give such instructions their place in this text.
            attributes.extra("keep_locations", true);
        }
        write!(f, "HloModule {name}{attributes}{}", printer.tables)?;
        for ((body, _), name) in &printer.callees {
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
    shows_origins: bool,
    tables: Tables,
    /// Whether a location was shown that has no position.
    lacks_positions: bool,
    /// The name of each distinct body, callees before their callers. Comparing text keeps the work linear, where
    /// comparing computations would descend into their callees once for each call. When origins are shown, the key
    /// also holds the computation's own name.
    callees: IndexMap<(String, Option<String>), String, FxBuildHasher>,
    /// Where each computation that was met is in `callees`.
    visited: FxHashMap<(*const Computation, Convention), usize>,
}

impl Printer {
    /// Prints a computation if it is new, and returns its name.
    fn callee(&mut self, computation: &Computation, convention: Convention) -> Result<String, fmt::Error> {
        let key = (ptr::from_ref(computation), convention);
        if !self.visited.contains_key(&key) {
            let body = self.body(computation, convention)?;
            let entry = self.callees.entry((body, self.shows_origins.then(|| computation.name().to_owned())));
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
        let (opcode, stands_in) = (op.name(), needs_stand_in(computation, id));
        let name = |&id: &Id| fmt::from_fn(move |f| write!(f, "{}.{id}", computation[id].op.name()));
        let names = |ids| joined(", ", <[Id]>::iter(ids).map(name));
        let packed = match op {
            Op::While { .. } => Some(&operands[..]),
            Op::Conditional(_) => Some(&operands[1..]),
            _ => None,
        };
        let passed = if packed.is_some() { Convention::Packed } else { Convention::Separate };
        let callees = op.callees().into_iter().map(|callee| self.callee(callee, passed));
        let mut attributes = Attributes::of(op, shape, &callees.collect::<Result<Vec<_>, _>>()?, stands_in);
        let metadata = if self.shows_origins { self.tables.metadata(location) } else { String::new() };
        self.lacks_positions |= self.shows_origins && location.position().is_none();

        if let Some(packed) = packed {
            writeln!(out, "  arguments.{id} = {} tuple({})", tuple_of(computation, packed), names(packed))?;
        }
        let in_flight = if stands_in { None } else { channel_data(computation, id) };
        if let Some(data) = in_flight {
            let operands = names(operands);
            writeln!(out, "  started.{id} = ({data}, u32[], token[]) {opcode}({operands}){attributes}{metadata}")?;
        }

        let is_root = id == computation.root();
        write!(out, "  {}{} = {shape} ", if is_root { "ROOT " } else { "" }, name(&id))?;
        match op {
            _ if stands_in => write!(out, "custom-call({})", names(operands))?,
            _ if in_flight.is_some() => write!(out, "{opcode}-done(started.{id})")?,
            Op::Parameter { number, .. } => match convention {
                Convention::Separate => write!(out, "parameter({number})")?,
                Convention::Packed => write!(out, "get-tuple-element(arguments), index={number}")?,
            },
            Op::Constant(literal) => {
                out.write_str("constant(")?;
                write_constant(out, literal)?;
                out.write_char(')')?;
            }
            Op::While { .. } => write!(out, "while(arguments.{id})")?,
            Op::Conditional(branches) => {
                let arguments = format!(", arguments.{id}").repeat(branches.len());
                write!(out, "conditional({}{arguments})", name(&operands[0]))?;
            }
            _ => write!(out, "{opcode}({})", names(operands))?,
        }
        if is_root && self.shows_origins && identifier(computation.name()) != computation.name() {
            attributes.extra("computation_name", computation.name());
        }
        writeln!(out, "{attributes}{metadata}")
    }
}

/// Whether XLA lacks the op, or this form of it.
fn needs_stand_in(computation: &Computation, id: Id) -> bool {
    use Communication::*;
    let Instruction { op, operands, .. } = &computation[id];
    match op {
        Op::Unary(UnaryOp::Exp2 | UnaryOp::Log2 | UnaryOp::Erfc | UnaryOp::ErfInv) | Op::Fma => true,
        // XLA's `copy` could not say that an array stays in the space where it is.
        Op::CopyTo(_) => true,
        Op::Pad(padding) => padding.is_empty(),
        Op::Communicate(exchange) => match **exchange {
            CollectiveReduce { .. } | Contribute { .. } | Collect { .. } => true,
            CollectiveBroadcast { dynamic_root, .. } => dynamic_root,
            Send(_) | Recv(..) | Infeed(_) | Outfeed => {
                operands.last().is_none_or(|&last| computation[last].shape != Shape::Token)
            }
            _ => false,
        },
        _ => false,
    }
}

/// The shape of what a `send` or a `recv` with a token carries.
fn channel_data(computation: &Computation, id: Id) -> Option<&Shape> {
    let Instruction { op: Op::Communicate(exchange), operands, .. } = &computation[id] else { return None };
    match &**exchange {
        Communication::Send(_) => Some(&computation[operands[0]].shape),
        Communication::Recv(_, data) => Some(data),
        _ => None,
    }
}

fn tuple_of(computation: &Computation, ids: &[Id]) -> Shape {
    Shape::tuple(ids.iter().map(|&id| computation[id].shape.clone()))
}

fn aliases(module: &Module) -> String {
    let (parameters, results) = (module.parameter_paths(), module.result_paths());
    let each = module.aliases.iter().map(|&Alias { parameter, result }| {
        match (parameters.get(parameter), results.get(result)) {
            (Some(from), Some(to)) => format!("{}: ({}, {}, may-alias)", braced(to), from[0], braced(&from[1..])),
            // A module that the verifier refuses is still worth a look.
            _ => format!("invalid(parameter {parameter}, result {result})"),
        }
    });
    format!("{{ {} }}", joined(", ", each))
}
