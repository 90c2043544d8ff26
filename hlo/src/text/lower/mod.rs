//! Building a module from its syntax tree.

mod aliases;
mod bitcast;
mod communication;
mod control;
mod custom_call;
mod frame;
mod opcodes;
mod settings;
mod site;

use std::cell::Cell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::frame::Frame;
use self::site::Callees;
use super::parse::{Body, Frames, Node, Scanner, Source, Tree};
use crate::{Computation, Error, Location, Module, Result};

/// The most branch arguments and members of groups that the short forms in one module may stand for.
const MAX_EXPANSION: usize = 2_000_000;

/// The attributes that name computations.
const CALLEE_ROLES: [&str; 9] = [
    "to_apply",
    "calls",
    "select",
    "scatter",
    "condition",
    "body",
    "branch_computations",
    "true_computation",
    "false_computation",
];

/// What all the computations of a module share.
struct Context<'s> {
    source: &'s Source<'s>,
    frames: &'s Frames,
    /// Whether an instruction with no position is left so.
    keeps_locations: bool,
    /// What is left of [`MAX_EXPANSION`].
    expansion: Cell<usize>,
}

impl Context<'_> {
    fn unsupported(&self, token: &str, what: String) -> Error {
        Error::Unsupported { what, location: Location::at(self.source.position(token)) }
    }
}

pub fn lower<'s>(source: &'s Source<'s>, tree: &'s Tree<'s>) -> Result<Module> {
    let attributes = &tree.attributes;
    let keeps_locations = attributes.flag("keep_locations")?;
    let context = Context { source, frames: &tree.frames, keeps_locations, expansion: Cell::new(MAX_EXPANSION) };
    if let Some(count @ 2..) = attributes.optional("num_partitions", Scanner::integer::<usize>)? {
        let place = attributes.raw("num_partitions").expect("it has a value");
        return Err(context.unsupported(place, format!("program for several devices (num_partitions = {count})")));
    }
    let mut calls = Calls { context: &context, bodies: &tree.bodies, built: FxHashMap::default(), open: Vec::new() };
    let mut module = Module::new(calls.computation(tree.entry, false)?);
    if let Some(name) = attributes.string("name", Scanner::string)?.or(tree.name.map(str::to_owned)) {
        module.name = name;
    }
    aliases::add(&mut module, attributes)?;
    attributes.finish().map(|()| module)
}

/// Builds each computation at its first call.
struct Calls<'a, 's> {
    context: &'a Context<'s>,
    bodies: &'s FxHashMap<&'s str, Body<'s>>,
    built: FxHashMap<(&'s str, bool), Arc<Computation>>,
    /// The callers of the one being built.
    open: Vec<&'s str>,
}

impl<'s> Calls<'_, 's> {
    /// If it `unpacks`, a computation that takes one tuple gets a parameter for each part.
    fn computation(&mut self, name: &'s str, unpacks: bool) -> Result<Arc<Computation>> {
        if let Some(computation) = self.built.get(&(name, unpacks)) {
            return Ok(computation.clone());
        }
        let body = self.open(name)?;
        let mut frame = Frame::new(self.context, body, unpacks)?;
        for &index in &body.order {
            let callees = self.callees(&body.nodes[index])?;
            frame.lower(index, callees)?;
        }
        self.open.pop();
        let computation = frame.finish()?;
        self.built.insert((name, unpacks), computation.clone());
        Ok(computation)
    }

    fn open(&mut self, name: &'s str) -> Result<&'s Body<'s>> {
        let source = self.context.source;
        if self.open.contains(&name) {
            return Err(self.context.unsupported(name, format!("recursive call of `{name}`")));
        }
        if self.open.len() == Computation::MAX_DEPTH {
            return Err(source.error(name, format!("calls are nested more than {} deep", Computation::MAX_DEPTH)));
        }
        self.open.push(name);
        self.bodies.get(name).ok_or_else(|| source.error(name, format!("there is no computation `{name}`")))
    }

    /// Callees are built before their op is, so that little is on the stack at each level of calls.
    fn callees(&mut self, node: &'s Node<'s>) -> Result<Callees<'s>> {
        let (mut callees, unpacks) = (Callees::new(), matches!(node.opcode, "while" | "conditional"));
        for (role, mut value) in node.attributes.iter().filter(|(role, _)| CALLEE_ROLES.contains(role)) {
            for name in value.names()? {
                callees.push((role, self.computation(name, unpacks)?));
            }
        }
        Ok(callees)
    }
}
