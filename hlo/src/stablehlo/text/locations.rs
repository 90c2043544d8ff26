//! `loc(...)`, and aliases of it, which may be defined after their use.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Parsed, Parser};
use crate::Position;
use crate::stablehlo::locations::{LocationGraph, LocationId, Locations, Node};
use crate::stablehlo::tree::Place;

pub struct LocationTable<'s> {
    graph: LocationGraph,
    aliases: FxHashMap<&'s str, Alias>,
    /// One copy of each name and file name, by its spelling.
    strings: FxHashMap<&'s str, Arc<str>>,
}

struct Alias {
    id: LocationId,
    /// Its first use, until it is defined.
    awaited_at: Option<Place>,
}

impl<'s> LocationTable<'s> {
    pub fn new() -> Self {
        Self { graph: LocationGraph::new(), aliases: FxHashMap::default(), strings: FxHashMap::default() }
    }

    fn alias(&mut self, name: &'s str, place: Place) -> &mut Alias {
        let placeholder = || Alias { id: self.graph.add(Node::Alias(LocationId::UNKNOWN)), awaited_at: Some(place) };
        self.aliases.entry(name).or_insert_with(placeholder)
    }

    pub fn first_undefined(&self) -> Option<(Place, &'s str)> {
        let undefined = self.aliases.iter().filter_map(|(&name, alias)| Some((alias.awaited_at?, name)));
        undefined.min_by_key(|(place, _)| (place.line, place.column))
    }

    pub fn finish(self) -> Locations {
        self.graph.flatten()
    }
}

impl<'s> Parser<'s> {
    /// `loc(...)`, if the cursor is at one.
    pub(super) fn optional_location(&mut self) -> Parsed<Option<LocationId>> {
        if !self.eat_word("loc") {
            return Ok(None);
        }
        self.parenthesized_location().map(Some)
    }

    /// What follows `#name =`.
    pub(super) fn location_alias(&mut self, place: Place, name: &'s str) -> Parsed {
        self.expect_word("loc")?;
        let target = self.parenthesized_location()?;
        let alias = self.locations.alias(name, place);
        let (id, was_awaited) = (alias.id, alias.awaited_at.take().is_some());
        if !was_awaited {
            return Err(self.error_at(place, format!("`{name}` is already defined")));
        }
        self.locations.graph.replace(id, Node::Alias(target));
        Ok(())
    }

    fn parenthesized_location(&mut self) -> Parsed<LocationId> {
        self.expect("(")?;
        let location = self.location()?;
        self.expect(")")?;
        Ok(location)
    }

    fn location(&mut self) -> Parsed<LocationId> {
        let node = if self.at("#") {
            let (place, name) = (self.place(), self.name(b'#', "an alias")?);
            return Ok(self.locations.alias(name, place).id);
        } else if self.at("\"") {
            let text = self.shared_string()?;
            if self.eat(":") {
                let position = self.file_range(text)?;
                return Ok(self.locations.graph.add_position(position));
            }
            Node::Named(
                text,
                if self.at("(") { self.nested(Self::parenthesized_location)? } else { LocationId::UNKNOWN },
            )
        } else if self.eat_word("callsite") {
            self.expect("(")?;
            let callee = self.nested(Self::location)?;
            self.expect_word("at")?;
            let caller = self.nested(Self::location)?;
            self.expect(")")?;
            Node::CallSite([callee, caller])
        } else if self.eat_word("fused") {
            if self.at("<") {
                self.skip_group()?;
            }
            Node::Fused(self.collect("[", "]", |parser| parser.nested(Self::location))?)
        } else if self.eat_word("unknown") {
            return Ok(LocationId::UNKNOWN);
        } else {
            return Err(self.expected("a location"));
        };
        Ok(self.locations.graph.add(node))
    }

    /// The start of `line`, `line:column`, `line:column to :column` or `line:column to line:column`.
    fn file_range(&mut self, file: Arc<str>) -> Parsed<Position> {
        let line = self.integer()?;
        let column: u32 = if self.eat(":") { self.integer()? } else { 1 };
        if self.eat_word("to") {
            if !self.at(":") {
                self.integer::<u32>()?;
            }
            self.expect(":")?;
            self.integer::<u32>()?;
        }
        Ok(Position { file, line, column })
    }

    fn shared_string(&mut self) -> Parsed<Arc<str>> {
        let start = self.cursor;
        let (bytes, spelling) = (self.string()?, self.since(start));
        Ok(self.locations.strings.entry(spelling).or_insert_with(|| String::from_utf8_lossy(&bytes).into()).clone())
    }
}
