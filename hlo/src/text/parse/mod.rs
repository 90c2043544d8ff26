//! The syntax of a module, as a tree whose names are resolved within each computation.

mod attributes;
mod constant;
mod locations;
mod order;
mod scanner;
mod shape;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::attributes::Attributes;
pub use self::locations::Frames;
use self::order::References;
pub use self::scanner::{Scanner, Source};
pub use self::shape::Layout;
use crate::{Literal, Result, Shape};

/// A module.
pub struct Tree<'s> {
    pub name: Option<&'s str>,
    pub attributes: Attributes<'s>,
    pub frames: Frames,
    pub bodies: FxHashMap<&'s str, Body<'s>>,
    pub entry: &'s str,
}

/// A computation.
pub struct Body<'s> {
    pub name: &'s str,
    pub nodes: Vec<Node<'s>>,
    /// The indices of the nodes, each after its operands. Parameters come in order of their numbers.
    pub order: Vec<usize>,
    pub root: usize,
}

/// An instruction.
pub struct Node<'s> {
    pub name: &'s str,
    pub shape: Shape,
    pub layout: Layout,
    pub opcode: &'s str,
    pub operands: SmallVec<[usize; 4]>,
    pub inside: Inside,
    pub attributes: Attributes<'s>,
}

/// What the brackets after an opcode hold.
pub enum Inside {
    Operands,
    /// That of a parameter.
    Number(usize),
    /// Those of a constant, depth first.
    Arrays(Vec<Literal>),
}

pub fn parse<'s>(source: &'s Source<'s>) -> Result<Tree<'s>> {
    let mut scanner = source.start();
    let name = scanner.eat_keyword("HloModule").then(|| scanner.name("the module's name")).transpose()?;
    let attributes = scanner.attributes(name.unwrap_or(scanner.rest))?;
    let frames = scanner.frames()?;
    let (mut bodies, mut entry) = (FxHashMap::default(), None);
    loop {
        let is_entry = scanner.eat_keyword("ENTRY");
        let body = scanner.body()?;
        let last = body.name;
        if bodies.insert(last, body).is_some() {
            return Err(source.error(last, format!("the computation `{last}` is already defined")));
        }
        if is_entry && let Some(first) = entry.replace(last) {
            return Err(source.error(last, format!("`{first}` is already the ENTRY")));
        }
        if scanner.rest.is_empty() {
            return Ok(Tree { name, attributes, frames, bodies, entry: entry.unwrap_or(last) });
        }
    }
}

impl<'s> Scanner<'s> {
    fn body(&mut self) -> Result<Body<'s>> {
        let name = self.name("a computation")?;
        let signature = self.at("(").then(|| self.signature()).transpose()?;
        self.expect("{")?;
        let (mut nodes, mut references, mut root) = (Vec::new(), Vec::new(), None);
        while nodes.is_empty() || !self.eat("}") {
            let start = *self;
            if self.eat_keyword("ROOT") && root.replace(nodes.len()).is_some() {
                return Err(start.error(format!("`{name}` already has a ROOT")));
            }
            let (node, refers_to) = self.node()?;
            nodes.push(node);
            references.push(refers_to);
        }
        self.attributes(name)?.finish()?;

        let order = order::resolve(self.source, &mut nodes, &references)?;
        let body = Body { name, root: root.unwrap_or(nodes.len() - 1), nodes, order };
        match signature {
            Some(signature) if !body.has_signature(&signature) => {
                Err(self.source.error(name, format!("the parameters and root of `{name}` do not fit its signature")))
            }
            _ => Ok(body),
        }
    }

    /// The shapes in `(x: f32[], y: f32[]) -> f32[]`.
    fn signature(&mut self) -> Result<Vec<Shape>> {
        let mut shapes: Vec<_> = self.list(["(", ")"], |scanner| {
            scanner.name("a parameter's name")?;
            scanner.expect(":")?;
            Ok(scanner.shape()?.0)
        })?;
        self.expect("->")?;
        shapes.push(self.shape()?.0);
        Ok(shapes)
    }

    fn node(&mut self) -> Result<(Node<'s>, References<'s>)> {
        let name = self.name("an instruction")?;
        self.expect("=")?;
        let (shape, layout) = self.shape()?;
        let opcode = self.name("an opcode")?;
        let mut references = References::default();
        let inside = match opcode {
            "parameter" => Inside::Number(self.bracketed(Self::integer)?),
            "constant" => {
                let mut arrays = Vec::new();
                self.bracketed(|scanner| scanner.constant(&shape, &mut arrays))?;
                Inside::Arrays(arrays)
            }
            _ => self.each(["(", ")"], |scanner| scanner.operand(&mut references)).map(|()| Inside::Operands)?,
        };
        let attributes = self.attributes(opcode)?;
        references.predecessors = attributes.optional("control-predecessors", Self::names)?.unwrap_or_default();
        Ok((Node { name, shape, layout, opcode, operands: SmallVec::new(), inside, attributes }, references))
    }

    fn operand(&mut self, references: &mut References<'s>) -> Result<()> {
        let shape = self.at_shape().then(|| self.shape()).transpose()?;
        let name = self.name("an operand")?;
        references.operands.push(name);
        references.shapes.extend(shape.map(|(shape, _)| (name, shape)));
        Ok(())
    }

    fn bracketed<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let value = read(self)?;
        self.expect(")").map(|()| value)
    }

    /// One name, or several in braces.
    pub fn names(&mut self) -> Result<Vec<&'s str>> {
        let name = |scanner: &mut Self| scanner.name("a name");
        if self.at("{") { self.list(["{", "}"], name) } else { name(self).map(|only| vec![only]) }
    }
}

impl Body<'_> {
    /// The indices of the parameters, by number.
    pub fn parameters(&self) -> impl Iterator<Item = usize> {
        self.order.iter().copied().filter(|&index| matches!(self.nodes[index].inside, Inside::Number(_)))
    }

    fn has_signature(&self, shapes: &[Shape]) -> bool {
        let actual: Vec<_> = self.parameters().chain([self.root]).map(|index| &self.nodes[index].shape).collect();
        actual.len() == shapes.len()
            && actual.into_iter().zip(shapes).all(|(actual, written)| actual.agrees_with(written))
    }
}
