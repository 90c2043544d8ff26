//! Building one computation, an instruction at a time.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Context;
use super::site::{Callees, Site};
use crate::text::parse::{Body, Inside, Node, Scanner};
use crate::text::spelling::CHANNEL_PAIRS;
use crate::{ArrayShape, Builder, Computation, Error, Id, Literal, Op, Result, Shape};

pub type Ids = SmallVec<[Id; 4]>;

pub struct Frame<'a, 's> {
    context: &'a Context<'s>,
    pub body: &'s Body<'s>,
    pub builder: Builder,
    /// The result of each node so far.
    values: Vec<Option<Id>>,
    /// The tuples that are never built, because they only pass values to or from control flow.
    pub is_folded: Vec<bool>,
    /// The parameter whose parts become parameters, and those that have so far.
    packed: Option<(usize, Vec<Id>)>,
    /// The `-done` of each op in two halves, and the reverse.
    partners: FxHashMap<usize, usize>,
}

impl<'a, 's> Frame<'a, 's> {
    pub fn new(context: &'a Context<'s>, body: &'s Body<'s>, unpacks: bool) -> Result<Box<Self>> {
        let exact_name = body.nodes[body.root].attributes.string("computation_name", Scanner::string)?;
        let builder = Builder::new(exact_name.unwrap_or_else(|| without_number(body.name).to_owned()));
        let packed = match body.parameters().collect::<Vec<_>>()[..] {
            [only] if unpacks && matches!(body.nodes[only].shape, Shape::Tuple(_)) => Some(only),
            _ => None,
        };
        let (values, is_folded) = (vec![None; body.nodes.len()], folded_tuples(body, packed));
        let (packed, partners) = (packed.map(|index| (index, Vec::new())), partners(context, body)?);
        Ok(Box::new(Self { context, body, builder, values, is_folded, packed, partners }))
    }

    #[inline(never)]
    pub fn finish(mut self: Box<Self>) -> Result<Arc<Computation>> {
        self.unpack(usize::MAX)?;
        let root = self.value(self.body.root)?;
        self.builder.finish(root)
    }

    /// An op in two halves is built at the first, except that `recv` waits only at the second.
    #[inline(never)]
    pub fn lower(&mut self, index: usize, callees: Callees<'s>) -> Result<()> {
        let (nodes, node) = (&self.body.nodes, &self.body.nodes[index]);
        let (first, last) = match (node.opcode, Half::of(node.opcode)) {
            (_, None) => (index, index),
            ("recv", _) => return Ok(()),
            (_, Some((_, Half::Start))) => (index, self.partners[&index]),
            (_, Some((base, half))) => {
                // These repeat what the first half says.
                node.attributes.ignore(&["channel_id", "is_host_transfer", CHANNEL_PAIRS, "calls"]);
                node.attributes.finish()?;
                if (base, half) != ("recv", Half::Done) {
                    return Ok(());
                }
                (self.partners[&index], index)
            }
        };
        let site = Site::new(self.context, &nodes[first], &nodes[last], callees)?;
        self.builder.location = site.location();
        self.values[last] = self.node(first, &site).map_err(|mut error| {
            if let Error::InvalidOp { location, .. } | Error::Unsupported { location, .. } = &mut error {
                *location = site.text_location();
            }
            error
        })?;
        let shape = match self.values[last] {
            Some(id) => self.builder[id].shape.clone(),
            None if node.opcode == "tuple" => Shape::tuple(node.operands.iter().map(|&part| nodes[part].shape.clone())),
            None => node.shape.clone(),
        };
        if !shape.agrees_with(site.shape) {
            return Err(site.invalid(format_args!("it gives {shape}, but declares {}", site.shape)));
        }
        site.attributes.finish()
    }

    fn node(&mut self, index: usize, site: &Site<'_, 's>) -> Result<Option<Id>> {
        let node = site.node;
        let packed = self.packed.as_ref().map(|&(packed, _)| packed);
        let id = match (&node.inside, node.opcode) {
            _ if self.is_folded[index] => return Ok(None),
            (Inside::Number(_), _) if packed == Some(index) => {
                let parts = self.unpack(usize::MAX)?.to_vec();
                self.add(Op::Tuple, &parts)?
            }
            (&Inside::Number(number), _) => self.add(Op::Parameter { number, shape: node.shape.clone() }, &[])?,
            (Inside::Arrays(arrays), _) => self.constant(&node.shape, &mut arrays.iter())?,
            (_, "get-tuple-element") if packed.is_some_and(|packed| *node.operands == [packed]) => {
                let part: usize = site.attributes.integer("index")?;
                let found = self.unpack(part.saturating_add(1))?.get(part).copied();
                found.ok_or_else(|| site.invalid(format_args!("its operand has no part {part}")))?
            }
            (_, "while") => self.while_loop(site)?,
            (_, "conditional") => self.conditional(site)?,
            (_, opcode) => {
                let operands = self.values(&node.operands)?;
                self.op(site, Half::of(opcode).map_or(opcode, |(base, _)| base), operands)?
            }
        };
        Ok(Some(id))
    }

    /// The parameters that stand for the parts of the packed one, once there are `count` of them or all.
    fn unpack(&mut self, count: usize) -> Result<&[Id]> {
        let Some((packed, parameters)) = &mut self.packed else { return Ok(&[]) };
        let parts = self.body.nodes[*packed].shape.parts();
        while parameters.len() < count.min(parts.len()) {
            parameters.push(self.builder.parameter(parts[parameters.len()].clone())?);
        }
        Ok(parameters)
    }

    fn constant(&mut self, shape: &Shape, arrays: &mut std::slice::Iter<Literal>) -> Result<Id> {
        let Shape::Tuple(parts) = shape else {
            return self.builder.constant(arrays.next().expect("each array was read").clone());
        };
        let parts = parts.iter().map(|part| self.constant(part, arrays)).collect::<Result<Ids>>()?;
        self.add(Op::Tuple, &parts)
    }

    pub fn value(&self, index: usize) -> Result<Id> {
        let name = self.body.nodes[index].name;
        let unfinished =
            || self.context.source.error(name, format!("only its `-done` may read the result of `{name}`"));
        self.values[index].ok_or_else(unfinished)
    }

    pub fn values(&self, indices: &[usize]) -> Result<Ids> {
        indices.iter().map(|&index| self.value(index)).collect()
    }

    pub fn add(&mut self, op: Op, operands: &[Id]) -> Result<Id> {
        self.builder.add(op, operands)
    }

    /// Results as the text declares them: one by itself, or any number in a tuple.
    pub fn results(&mut self, site: &Site, results: &[Id]) -> Result<Id> {
        match results {
            &[only] if !matches!(site.shape, Shape::Tuple(_)) => Ok(only),
            _ => self.add(Op::Tuple, results),
        }
    }

    /// The shape of an operand that must be an array.
    pub fn array(&self, site: &Site, operands: &[Id], number: usize) -> Result<ArrayShape> {
        let array = operands.get(number).and_then(|&id| self.builder[id].shape.as_array());
        array.cloned().ok_or_else(|| site.invalid(format_args!("it needs an array as operand {number}")))
    }
}

/// The operands, when there are `N`.
pub fn exactly<T: Copy, const N: usize>(site: &Site, operands: &[T]) -> Result<[T; N]> {
    operands.try_into().map_err(|_| site.invalid(format_args!("it cannot take {} operands", operands.len())))
}

/// A name without the number that makes it unique.
fn without_number(name: &str) -> &str {
    let (stem, number) = name.rsplit_once('.').unwrap_or_default();
    if number.parse::<u64>().is_ok() { stem } else { name }
}

/// Finds the packed parameter if it is only taken apart, and the tuples that only loops and branches read.
fn folded_tuples(body: &Body, packed: Option<usize>) -> Vec<bool> {
    let mut verdicts = vec![None; body.nodes.len()];
    packed.into_iter().for_each(|packed| verdicts[packed] = Some(true));
    for Node { opcode, operands, .. } in &body.nodes {
        for (position, &operand) in operands.iter().enumerate() {
            let takes_parts = match (*opcode, position) {
                ("get-tuple-element", _) => packed == Some(operand) && operands.len() == 1,
                ("while", _) | ("conditional", 1..) => body.nodes[operand].opcode == "tuple",
                _ => false,
            };
            *verdicts[operand].get_or_insert(true) &= takes_parts;
        }
    }
    verdicts[body.root] = None;
    verdicts.into_iter().map(Option::unwrap_or_default).collect()
}

/// A step of an op that XLA runs in the background.
#[derive(Clone, Copy, PartialEq)]
enum Half {
    Start,
    Update,
    Done,
}

impl Half {
    /// The opcode of the whole op, and which step this is.
    fn of(opcode: &str) -> Option<(&str, Self)> {
        match opcode.rsplit_once('-') {
            Some((base, "start")) => Some((base, Self::Start)),
            Some((base, "update")) => Some((base, Self::Update)),
            Some((base, "done")) => Some((base, Self::Done)),
            _ => matches!(opcode, "send" | "recv").then_some((opcode, Self::Start)),
        }
    }
}

fn partners(context: &Context, body: &Body) -> Result<FxHashMap<usize, usize>> {
    // The first step of each unfinished op, under its latest.
    let (mut running, mut partners) = (FxHashMap::default(), FxHashMap::default());
    for &index in &body.order {
        let Node { name, opcode, operands, .. } = &body.nodes[index];
        let Some((base, half)) = Half::of(opcode) else { continue };
        let start = match (half, &operands[..]) {
            (Half::Start, _) => Some((base, index)),
            (_, [previous]) => running.remove(previous).filter(|&(started, _)| started == base),
            _ => None,
        };
        let stray = || context.source.error(name, format!("`{name}` must read an unfinished `{base}`"));
        match (start.ok_or_else(stray)?, half) {
            ((_, start), Half::Done) => partners.extend([(start, index), (index, start)]),
            (start, _) => drop(running.insert(index, start)),
        }
    }
    match running.into_keys().min().map(|index| body.nodes[index].name) {
        Some(name) => Err(context.source.error(name, format!("`{name}` has no `-done` in its computation"))),
        None => Ok(partners),
    }
}
