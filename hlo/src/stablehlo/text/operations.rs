//! What all ops share: results, operands, regions, scopes, and the generic form.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Parsed, Parser};
use crate::stablehlo::locations::LocationId;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::{Entry, Operation, Place, Region, Signature, Value};
use crate::stablehlo::types::{TypeId, TypeList};
use crate::{Error, Location};

/// A block argument that is not yet in scope.
#[derive(Clone, Copy)]
pub struct Argument<'s> {
    pub name: &'s str,
    pub ty: TypeId,
    pub location: LocationId,
    pub place: Place,
}

/// An op with only its name.
pub fn blank_operation(name: &str, place: Option<Place>) -> Operation<'_> {
    Operation {
        name: name.into(),
        opcode: Opcode::lookup(name).0,
        operands: SmallVec::new(),
        results: 0..0,
        attributes: Vec::new(),
        regions: Vec::new(),
        location: LocationId::UNKNOWN,
        place,
    }
}

impl<'s> Parser<'s> {
    pub(super) fn operation(&mut self) -> Parsed<Operation<'s>> {
        let place = self.place();
        let mut names = SmallVec::<[(&str, usize); 2]>::new();
        if self.at("%") {
            self.items_until("=", |parser| {
                let name = parser.name(b'%', "a value")?;
                names.push((name, if parser.eat(":") { parser.integer::<u32>()? as usize } else { 1 }));
                Ok(())
            })?;
        }
        let is_generic = self.at("\"");
        let mut op = blank_operation(if is_generic { self.raw_string()? } else { self.word("an op")? }, Some(place));
        let signature = if is_generic { self.generic_form(&mut op)? } else { self.pretty_form(&mut op, place)? };
        op.location = self.optional_location()?.unwrap_or(op.location);

        let operand_types = self.operand_types(&op);
        if operand_types != signature.inputs {
            let (declared, given) = (self.types.spell(signature.inputs), self.types.spell(operand_types));
            return Err(
                self.error_at(place, format!("`{}` declares operands ({declared}), but gets ({given})", op.name))
            );
        }
        op.results = self.types.new_values(&signature.outputs);
        let named: usize = names.iter().map(|&(_, count)| count).sum();
        if !names.is_empty() && named != op.results.len() {
            let reason = format!("the number of results of `{}` is {}, not {named}", op.name, op.results.len());
            return Err(self.error_at(place, reason));
        }
        let mut next = op.results.start;
        for (name, count) in names {
            self.define(name, next..next + count, place)?;
            next += count;
        }
        Ok(op)
    }

    /// `(operands) <{properties}> ({regions}) {attributes} : signature`
    fn generic_form(&mut self, op: &mut Operation<'s>) -> Parsed<Signature> {
        op.operands = self.collect("(", ")", Self::operand)?;
        if self.eat("<") {
            self.optional_dictionary(&mut op.attributes)?;
            self.expect(">")?;
        }
        self.regions_and_signature(op)
    }

    /// `({regions}) {attributes} : signature`
    pub(super) fn regions_and_signature(&mut self, op: &mut Operation<'s>) -> Parsed<Signature> {
        if self.at("(") {
            op.regions = self.collect("(", ")", |parser| parser.region(&[]))?;
        }
        self.attributes_and_signature(op)
    }

    /// `{attributes} : signature`
    pub(super) fn attributes_and_signature(&mut self, op: &mut Operation<'s>) -> Parsed<Signature> {
        self.optional_dictionary(&mut op.attributes)?;
        self.expect(":")?;
        self.signature()
    }

    /// `%name` or `%name#1`
    pub(super) fn operand(&mut self) -> Parsed<Value> {
        let start = self.cursor;
        let name = self.name(b'%', "a value")?;
        let index = if self.eat("#") { self.integer()? } else { 0 };
        let value = self.visible.get(name).and_then(|values| values.clone().nth(index));
        value.ok_or_else(|| self.error_at(start.place(), format!("`{}` is not defined here", self.since(start))))
    }

    pub(super) fn operand_types(&self, op: &Operation) -> TypeList {
        op.operands.iter().map(|&operand| self.types.of(operand)).collect()
    }

    fn define(&mut self, name: &'s str, values: Range<Value>, place: Place) -> Parsed {
        self.defined.push(name);
        match self.visible.insert(name, values) {
            None => Ok(()),
            Some(_) => Err(self.error_at(place, format!("`{name}` is already defined"))),
        }
    }

    /// `%name: type loc(...)`
    pub(super) fn argument(&mut self) -> Parsed<Argument<'s>> {
        self.argument_with(&mut Vec::new())
    }

    /// `%name: type {attributes} loc(...)`
    pub(super) fn argument_with(&mut self, attributes: &mut Vec<Entry<'s>>) -> Parsed<Argument<'s>> {
        let (place, name) = (self.place(), self.name(b'%', "an argument")?);
        self.expect(":")?;
        let ty = self.ty()?;
        self.optional_dictionary(attributes)?;
        Ok(Argument { name, ty, place, location: self.optional_location()?.unwrap_or(LocationId::UNKNOWN) })
    }

    /// A region in braces. Its arguments are those that its op has named, or else those of its block's label.
    pub(super) fn region(&mut self, arguments: &[Argument<'s>]) -> Parsed<Region<'s>> {
        self.expect("{")?;
        let mut labelled = Vec::new();
        if arguments.is_empty() && self.at("^") {
            self.name(b'^', "a block")?;
            if self.at("(") {
                labelled = self.collect("(", ")", Self::argument)?;
            }
            self.expect(":")?;
        }
        let outer = self.defined.len();
        let mut region = Region::default();
        for argument in arguments.iter().chain(&labelled) {
            let values = self.types.new_values(&[argument.ty]);
            region.arguments.push((values.start, argument.location));
            self.define(argument.name, values, argument.place)?;
        }
        while !self.eat("}") {
            region.operations.push(self.nested(Self::operation)?);
        }
        for name in self.defined.drain(outer..) {
            self.visible.remove(name);
        }
        Ok(region)
    }

    /// The error for an op whose syntax is unknown, so that reading cannot go on.
    pub(super) fn unsupported(&mut self, name: &str, place: Place) -> Box<Error> {
        if !name.contains('.') {
            return self.error_at(place, format!("expected an op, found `{name}`"));
        }
        let types = self.types_of_unknown_op().map_or(String::new(), |types| format!(" : {types}"));
        let location = Location::at(place.in_file(&self.file));
        Box::new(Error::Unsupported { what: format!("op `{name}`{types}"), location })
    }

    /// By convention, an op's types follow its first colon outside brackets.
    fn types_of_unknown_op(&mut self) -> Option<&'s str> {
        while !self.eat(":") {
            match self.peek()? {
                b'<' | b'(' | b'[' | b'{' => self.skip_group().ok()?,
                b'"' => drop(self.raw_string().ok()?),
                byte if byte.is_ascii() && byte != b'}' => self.advance(1),
                _ => return None,
            }
        }
        let start = self.cursor;
        if self.at("(") {
            self.skip_group().ok()?
        } else {
            drop(self.bare_types().ok()?)
        }
        if self.eat("->") {
            self.result_types().ok()?;
        }
        Some(self.since(start))
    }
}
