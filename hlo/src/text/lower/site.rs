//! One instruction of the text, while it is being built.

use std::iter;
use std::sync::Arc;

use super::Context;
use crate::text::parse::{Attributes, Layout, Node, Scanner};
use crate::{ArrayShape, Computation, Error, Location, Result, Shape};

/// Computations, each with the attribute that names it.
pub type Callees<'s> = Vec<(&'s str, Arc<Computation>)>;

pub struct Site<'a, 's> {
    pub context: &'a Context<'s>,
    pub node: &'s Node<'s>,
    pub attributes: &'s Attributes<'s>,
    /// The shape that the text gives the result, and its layout. For an op in two halves, these are the second's.
    pub shape: &'s Shape,
    pub layout: &'s Layout,
    pub callees: Callees<'s>,
    /// What the metadata says.
    pub origin: Location,
}

impl<'a, 's> Site<'a, 's> {
    /// An op in one piece is both `node` and `last`.
    pub fn new(context: &'a Context<'s>, node: &'s Node<'s>, last: &'s Node<'s>, callees: Callees<'s>) -> Result<Self> {
        let attributes = &node.attributes;
        let origin = attributes.optional("metadata", |scanner| scanner.metadata(context.frames))?.unwrap_or_default();
        Ok(Self { context, node, attributes, shape: &last.shape, layout: &last.layout, callees, origin })
    }

    /// The location of the instructions that this one becomes.
    pub fn location(&self) -> Location {
        let is_placed = self.origin.stack.is_some() || self.context.keeps_locations;
        if is_placed { self.origin.clone() } else { self.text_location() }
    }

    /// The place in the text, and then the origin.
    pub fn text_location(&self) -> Location {
        let frames = self.origin.stack.as_deref().unwrap_or_default().iter().cloned();
        let stack = iter::once(self.context.source.position(self.node.name)).chain(frames).collect();
        Location { name: self.origin.name.clone(), stack: Some(stack) }
    }

    #[cold]
    pub fn invalid(&self, reason: impl std::fmt::Display) -> Error {
        let Node { name, opcode, .. } = self.node;
        self.context.source.error(name, format!("invalid {opcode} `{name}`: {reason}"))
    }

    #[cold]
    pub fn unsupported(&self, what: impl Into<String>) -> Error {
        Error::Unsupported { what: what.into(), location: self.text_location() }
    }

    /// The shape of a result that must be an array.
    pub fn array(&self) -> Result<&'s ArrayShape> {
        self.array_in(Some(self.shape))
    }

    /// The shape of a part of the result that must be an array.
    pub fn array_at(&self, part: usize) -> Result<&'s ArrayShape> {
        self.array_in(self.shape.parts().get(part))
    }

    fn array_in(&self, shape: Option<&'s Shape>) -> Result<&'s ArrayShape> {
        shape.and_then(Shape::as_array).ok_or_else(|| self.invalid(format_args!("it cannot return {}", self.shape)))
    }

    /// The shape that an op asks for, which is `shown` in its result unless an attribute says otherwise.
    pub fn asked_shape(&self, shown: &Shape) -> Result<Shape> {
        Ok(self.attributes.optional("shape", Scanner::shape)?.map_or_else(|| shown.clone(), |(asked, _)| asked))
    }

    /// An [`asked_shape`](Self::asked_shape) that must be an array.
    pub fn asked_array(&self, shown: &ArrayShape) -> Result<ArrayShape> {
        let asked = self.asked_shape(&shown.clone().into())?;
        asked.as_array().cloned().ok_or_else(|| self.invalid(format_args!("it cannot make {asked}")))
    }

    /// The computations that an attribute names.
    pub fn callees(&self, role: &str) -> Result<Vec<Arc<Computation>>> {
        self.attributes.required(role, Scanner::names)?;
        Ok(self.callees.iter().filter(|(known, _)| *known == role).map(|(_, callee)| callee.clone()).collect())
    }

    pub fn callee(&self, role: &str) -> Result<Arc<Computation>> {
        let [callee] = self.callees(role)?.try_into().map_err(|_| self.invalid(format!("`{role}` takes one name")))?;
        Ok(callee)
    }

    /// Takes from the module's budget, before a short form is spelt out as `count` things.
    pub fn expand(&self, count: usize, things: &str) -> Result<()> {
        let left = self.context.expansion.get().checked_sub(count);
        let excess = || self.unsupported(format!("program with more than {} {things}", super::MAX_EXPANSION));
        left.map(|left| self.context.expansion.set(left)).ok_or_else(excess)
    }
}
