//! Locations. They are attributes, but a call stack may be of any depth, so they are decoded from a list of work.

use std::sync::Arc;

use super::attributes::builtin;
use super::cursor::{Cursor, Read};
use super::tables::{Dialect, Encoded, Tables};

use crate::stablehlo::locations::{LocationGraph, LocationId, Locations, Node};
use crate::{Location, Position};

pub struct LocationTable {
    graph: LocationGraph,
    /// The location of each attribute that has been used as one.
    ids: Vec<Option<LocationId>>,
    /// The locations that have an id but are not yet decoded, with their attributes.
    waiting: Vec<(LocationId, usize)>,
    /// One copy of each string that is a name or a file's.
    names: Vec<Option<Arc<str>>>,
}

impl LocationTable {
    pub fn new(tables: &Tables) -> Self {
        let (ids, names) = (vec![None; tables.attributes.len()], vec![None; tables.strings.len()]);
        Self { graph: LocationGraph::new(), ids, waiting: Vec::new(), names }
    }

    /// The location that the next number refers to.
    pub fn id(&mut self, at: &mut Cursor) -> Read<LocationId> {
        let index = at.natural()?;
        if let Some(known) = *at.entry(&self.ids, index, "attribute")? {
            return Ok(known);
        }
        let id = self.graph.add(Node::Alias(LocationId::UNKNOWN));
        self.ids[index] = Some(id);
        self.waiting.push((id, index));
        Ok(id)
    }

    pub fn finish(mut self, tables: &Tables) -> Read<Locations> {
        while let Some((id, index)) = self.waiting.pop() {
            if let Encoded::Binary(Dialect::Builtin, _, mut fields) = tables.attributes[index] {
                let node = self.node(tables, &mut fields)?;
                self.graph.replace(id, node);
            }
        }
        Ok(self.graph.flatten())
    }

    fn node(&mut self, tables: &Tables, at: &mut Cursor) -> Read<Node> {
        let code = at.unsigned()?;
        Ok(match code {
            builtin::CALL_SITE => Node::CallSite([self.id(at)?, self.id(at)?]),
            builtin::FUSED | builtin::FUSED_WITH_METADATA => Node::Fused(at.list(|at| self.id(at))?),
            builtin::NAMED => Node::Named(self.name(tables, at)?, self.id(at)?),
            builtin::FILE_POSITION | builtin::FILE_RANGE => {
                let file = self.name(tables, at)?;
                // A range lists its numbers, of which the first two are its start.
                let count = if code == builtin::FILE_RANGE { at.natural()? } else { 2 };
                let mut number = |index, default| -> Read<u32> {
                    Ok(if index < count { at.unsigned()?.try_into().unwrap_or(u32::MAX) } else { default })
                };
                Node::Leaf(Location::at(Position { file, line: number(0, 0)?, column: number(1, 1)? }))
            }
            _ => Node::Alias(LocationId::UNKNOWN),
        })
    }

    /// The string attribute that the next number refers to.
    fn name(&mut self, tables: &Tables, at: &mut Cursor) -> Read<Arc<str>> {
        let attribute = at.natural()?;
        if let &Encoded::Binary(Dialect::Builtin, _, mut fields) =
            at.entry(&tables.attributes, attribute, "attribute")?
            && fields.unsigned()? == builtin::STRING
        {
            let index = fields.natural()?;
            let bytes = fields.entry(&tables.strings, index, "string")?;
            return Ok(self.names[index].get_or_insert_with(|| String::from_utf8_lossy(bytes).into()).clone());
        }
        Err(at.fault("the name in a location is not a string"))
    }
}
