//! The pretty forms of ops with regions.

use std::rc::Rc;

use smallvec::smallvec;

use super::operations::{Argument, blank_operation};
use super::{Parsed, Parser};
use crate::stablehlo::locations::LocationId;
use crate::stablehlo::tree::{Attribute, Operation, Region, Signature};
use crate::stablehlo::types::TypeList;

impl<'s> Parser<'s> {
    /// `@name attributes {...} {...}`
    pub(super) fn module(&mut self, op: &mut Operation<'s>) -> Parsed<Signature> {
        if self.at("@") {
            op.attributes.push(("sym_name", Attribute::String(self.symbol()?)));
        }
        self.keyword_dictionary(&mut op.attributes)?;
        op.regions.push(self.region(&[])?);
        Ok(Signature::default())
    }

    /// `private @name(%a: type {...}) -> (type {...}) attributes {...} {...}`. A declaration has no names or body.
    pub(super) fn function(&mut self, op: &mut Operation<'s>) -> Parsed<Signature> {
        if matches!(self.peek_word(), "public" | "private" | "nested") {
            op.attributes.push(("sym_visibility", self.enum_case()?));
        }
        op.attributes.push(("sym_name", Attribute::String(self.symbol()?)));
        let (mut signature, mut arguments) = (Signature::default(), Vec::new());
        let argument_attributes: Vec<_> = self.collect("(", ")", |parser| {
            let mut attributes = Vec::new();
            if parser.at("%") {
                let argument = parser.argument_with(&mut attributes)?;
                signature.inputs.push(argument.ty);
                arguments.push(argument);
            } else {
                signature.inputs.push(parser.ty()?);
                parser.optional_dictionary(&mut attributes)?;
            }
            Ok(Attribute::Dictionary(attributes.into()))
        })?;
        if self.eat("->") {
            signature.outputs = if self.at("(") {
                let mut all = Vec::new();
                let types = self.collect("(", ")", |parser| {
                    let (ty, mut attributes) = (parser.ty()?, Vec::new());
                    parser.optional_dictionary(&mut attributes)?;
                    all.push(Attribute::Dictionary(attributes.into()));
                    Ok(ty)
                })?;
                op.attributes.push(("res_attrs", Attribute::Array(all.into())));
                types
            } else {
                self.result_types()?
            };
        }
        op.attributes.push(("function_type", Attribute::Signature(Rc::new(signature))));
        op.attributes.push(("arg_attrs", Attribute::Array(argument_attributes.into())));
        self.keyword_dictionary(&mut op.attributes)?;
        op.regions.push(if self.at("{") && !self.at("{-#") { self.region(&arguments)? } else { Region::default() });
        Ok(Signature::default())
    }

    /// `(%state = %initial) : type attributes {...} cond {...} do {...}`
    pub(super) fn while_loop(&mut self, op: &mut Operation<'s>) -> Parsed<Signature> {
        let state: Vec<_> = self.collect("(", ")", |parser| {
            let (place, name) = (parser.place(), parser.name(b'%', "an argument")?);
            parser.expect("=")?;
            let initial = parser.operand()?;
            op.operands.push(initial);
            Ok(Argument { name, ty: parser.types.of(initial), location: LocationId::UNKNOWN, place })
        })?;
        let types = if self.eat(":") { self.bare_types()? } else { TypeList::new() };
        self.keyword_dictionary(&mut op.attributes)?;
        for keyword in ["cond", "do"] {
            self.expect_word(keyword)?;
            op.regions.push(self.region(&state)?);
        }
        Ok(Signature { inputs: types.clone(), outputs: types })
    }

    /// `(%x init: %zero), ... across dimensions = [0] : signature reducer(%a: type, %b: type) ... {...}`, or with
    /// `applies stablehlo.add` before `across` and no reducer.
    pub(super) fn reduce(&mut self, op: &mut Operation<'s>) -> Parsed<Signature> {
        let mut inits = Vec::new();
        while self.eat("(") {
            op.operands.push(self.operand()?);
            self.expect_word("init")?;
            self.expect(":")?;
            inits.push(self.operand()?);
            self.expect(")")?;
            self.eat(",");
        }
        op.operands.extend_from_slice(&inits);
        let applied = if inits.len() == 1 && self.eat_word("applies") { Some(self.word("an op")?) } else { None };
        self.expect_word("across")?;
        self.assignment("dimensions")?;
        op.attributes.push(("dimensions", Attribute::Integers(self.integer_list()?)));
        let signature = self.attributes_and_signature(op)?;
        let reducer = match applied {
            Some(name) => {
                op.location = self.optional_location()?.unwrap_or(op.location);
                self.implied_reducer(op, name)
            }
            None => self.reducer()?,
        };
        op.regions.push(reducer);
        Ok(signature)
    }

    /// The arguments come in pairs here, but the block takes all accumulators and then all elements.
    fn reducer(&mut self) -> Parsed<Region<'s>> {
        self.expect_word("reducer")?;
        let (mut arguments, mut elements) = (Vec::new(), Vec::new());
        while self.eat("(") {
            arguments.push(self.argument()?);
            self.expect(",")?;
            elements.push(self.argument()?);
            self.expect(")")?;
        }
        arguments.append(&mut elements);
        self.region(&arguments)
    }

    /// The region that `applies` stands for.
    fn implied_reducer(&mut self, reduce: &Operation<'s>, name: &'s str) -> Region<'s> {
        let scalar = self.types.of(reduce.operands[1]);
        let (arguments, results) = (self.types.new_values(&[scalar; 2]), self.types.new_values(&[scalar]));
        let like_reduce = |name| Operation { location: reduce.location, ..blank_operation(name, reduce.place) };
        let end = Operation { operands: smallvec![results.start], ..like_reduce("stablehlo.return") };
        let apply = Operation { operands: arguments.clone().collect(), results, ..like_reduce(name) };
        Region { arguments: arguments.map(|value| (value, reduce.location)).collect(), operations: vec![apply, end] }
    }

    /// `"name" %a, %b ({regions}) {attributes} : signature`
    pub(super) fn composite(&mut self, op: &mut Operation<'s>) -> Parsed<Signature> {
        op.attributes.push(("name", Attribute::String(self.string()?)));
        self.operands_and_settings(op)?;
        self.regions_and_signature(op)
    }

    /// `(%x) inits(%carry) dimension=0 attributes {...} {...} : signature`
    pub(super) fn scan(&mut self, op: &mut Operation<'s>) -> Parsed<Signature> {
        op.operands = self.collect("(", ")", Self::operand)?;
        self.expect_word("inits")?;
        let carries: Vec<_> = self.collect("(", ")", Self::operand)?;
        let counts = [op.operands.len(), carries.len()].map(|count| count as i64);
        op.attributes.push(("operandSegmentSizes", Attribute::Integers(counts[..].into())));
        op.operands.extend(carries);
        self.assignment("dimension")?;
        op.attributes.push(("dimension", Attribute::integer(self.integer()?)));
        self.keyword_dictionary(&mut op.attributes)?;
        op.regions.push(self.region(&[])?);
        self.attributes_and_signature(op)
    }

    /// `(%x) in_shardings=[...] out_shardings=[...] manual_axes={...} (%a: type) {...} : signature`
    pub(super) fn manual_computation(&mut self, op: &mut Operation<'s>) -> Parsed<Signature> {
        op.operands = self.collect("(", ")", Self::operand)?;
        for keyword in ["in_shardings", "out_shardings", "manual_axes"] {
            self.assignment(keyword)?;
            self.skip_group()?;
        }
        let arguments: Vec<_> = self.collect("(", ")", Self::argument)?;
        op.regions.push(self.region(&arguments)?);
        self.attributes_and_signature(op)
    }
}
