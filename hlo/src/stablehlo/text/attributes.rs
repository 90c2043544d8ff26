//! Attributes. Those of other dialects are skipped by their brackets.

use std::rc::Rc;

use super::types::element_type;
use super::{Parsed, Parser};
use crate::stablehlo::dense::Dense;
use crate::stablehlo::tree::{Attribute, Entry, Integers};
use crate::{ArrayShape, ElementType, Literal};

/// The enums whose cases the importer reads.
const ENUMS: [&str; 6] =
    ["comparison_direction", "comparison_type", "fft_type", "transpose", "rng_algorithm", "rng_distribution"];

impl<'s> Parser<'s> {
    /// `#name = attribute`
    pub(super) fn attribute_alias(&mut self) -> Parsed {
        let (place, name) = (self.place(), self.name(b'#', "an alias")?);
        self.expect("=")?;
        if self.peek_word() == "loc" {
            return self.location_alias(place, name);
        }
        // Aliases within aliases stay opaque, or a chain of them could nest without bound.
        let mut aliases = std::mem::take(&mut self.attribute_aliases);
        aliases.insert(name, self.attribute()?);
        self.attribute_aliases = aliases;
        Ok(())
    }

    /// `{name = value, flag}`, if the cursor is at one.
    pub(super) fn optional_dictionary(&mut self, entries: &mut Vec<Entry<'s>>) -> Parsed {
        if self.eat("{") { self.entries_until("}", entries) } else { Ok(()) }
    }

    /// `attributes {...}`, if the cursor is at that.
    pub(super) fn keyword_dictionary(&mut self, entries: &mut Vec<Entry<'s>>) -> Parsed {
        if self.eat_word("attributes") {
            self.expect("{")?;
            self.entries_until("}", entries)?;
        }
        Ok(())
    }

    pub(super) fn key(&mut self) -> Parsed<&'s str> {
        if self.at("\"") { self.raw_string() } else { self.word("a name") }
    }

    fn entries_until(&mut self, close: &str, entries: &mut Vec<Entry<'s>>) -> Parsed {
        self.items_until(close, |parser| {
            // The last field of a struct may have a comma after it.
            if close == ">" && parser.at(close) {
                return Ok(());
            }
            let key = parser.key()?;
            let value = if parser.eat("=") { parser.nested(Self::attribute)? } else { Attribute::boolean(true) };
            entries.push((key, value));
            Ok(())
        })
    }

    pub(super) fn dictionary_until(&mut self, close: &str) -> Parsed<Attribute<'s>> {
        let mut entries = Vec::new();
        self.entries_until(close, &mut entries)?;
        Ok(Attribute::Dictionary(entries.into()))
    }

    pub(super) fn attribute(&mut self) -> Parsed<Attribute<'s>> {
        if let Some(truth) = self.boolean() {
            return Ok(Attribute::boolean(truth));
        }
        let start = self.cursor;
        let attribute = match self.peek() {
            Some(b'{') if self.eat("{") => return self.dictionary_until("}"),
            Some(b'[') => {
                let items: Vec<_> = self.collect("[", "]", |parser| parser.nested(Self::attribute))?;
                return Ok(Attribute::Array(items.into()));
            }
            Some(b'(') => return Ok(Attribute::Signature(Rc::new(self.signature()?))),
            Some(b'"') => Some(Attribute::String(self.string()?)),
            Some(b'@') => self.symbol_reference()?,
            Some(b'#') => self.dialect_attribute()?,
            Some(b'!') => self.ty().map(|_| None)?,
            _ if self.at_number() => self.number_attribute()?,
            _ => match self.peek_word() {
                "dense" | "dense_resource" | "opaque" | "sparse" => return Ok(self.elements()?.0),
                "array" => self.dense_array()?,
                "unit" if self.eat("unit") => Some(Attribute::boolean(true)),
                _ => {
                    self.word("an attribute")?;
                    while matches!(self.peek(), Some(b'<' | b'(' | b'[')) {
                        self.skip_group()?;
                    }
                    element_type(self.since(start)).map(Attribute::Element)
                }
            },
        };
        if self.eat(":") {
            self.ty()?;
        }
        Ok(attribute.unwrap_or(Attribute::Opaque(self.since(start))))
    }

    /// `1`, `1.5` or `76 : ui8`, unless HLO lacks the type.
    fn number_attribute(&mut self) -> Parsed<Option<Attribute<'s>>> {
        let (start, text) = (self.cursor, self.number()?);
        let element = match self.eat(":") {
            true => element_type(self.word("a type")?),
            false => Some(if text.contains(['.', 'e', 'E']) && !text.contains('x') {
                ElementType::F64
            } else {
                ElementType::S64
            }),
        };
        let Some(element) = element else { return Ok(None) };
        let end = std::mem::replace(&mut self.cursor, start);
        let attribute = match element.is_float() {
            true => Attribute::Float(self.float(element)?, element),
            false => Attribute::Integer(self.scalar(element)?.integer(0) as i64, element),
        };
        self.cursor = end;
        Ok(Some(attribute))
    }

    /// `@name`, or the opaque `@outer::@inner`.
    fn symbol_reference(&mut self) -> Parsed<Option<Attribute<'s>>> {
        let mut symbol = Some(Attribute::String(self.symbol()?));
        while self.eat("::") {
            symbol = self.symbol().map(|_| None)?;
        }
        Ok(symbol)
    }

    /// `array<i64: 1, 2>`
    fn dense_array(&mut self) -> Parsed<Option<Attribute<'s>>> {
        self.expect_word("array")?;
        let body = self.cursor;
        self.expect("<")?;
        let Some(element) = element_type(self.word("a type")?) else {
            self.cursor = body;
            return self.skip_group().map(|()| None);
        };
        if !self.at(">") {
            self.expect(":")?;
        }
        if element == ElementType::S64 {
            let mut integers = Integers::new();
            self.items_until(">", |parser| parser.integer().map(|integer| integers.push(integer)))?;
            return Ok(Some(Attribute::Integers(integers)));
        }
        let mut bytes = Vec::new();
        self.items_until(">", |parser| parser.element(element, &mut bytes))?;
        let shape = ArrayShape::new(element, &[bytes.len() / element.host_bytes()]);
        Ok(Some(Attribute::Dense(Dense::new(Literal::from_bytes(shape, &bytes)?))))
    }

    fn dialect_attribute(&mut self) -> Parsed<Option<Attribute<'s>>> {
        let name = self.name(b'#', "an attribute")?;
        let body = self.cursor;
        if !self.eat("<") {
            return Ok(self.attribute_aliases.get(name).cloned());
        }
        let attribute = match name {
            "#stablehlo.dot"
            | "#stablehlo.gather"
            | "#stablehlo.scatter"
            | "#stablehlo.dot_algorithm"
            | "#stablehlo.channel_handle"
            | "#chlo.ragged_dot" => return self.dictionary_until(">").map(Some),
            "#stablehlo.conv" if self.eat_word("raw") => return self.dictionary_until(">").map(Some),
            "#stablehlo.conv" => self.convolution_layouts()?,
            "#complex.number" if self.eat(":") => {
                let part = element_type(self.word("a type")?).and_then(ElementType::complex);
                let element = part.ok_or_else(|| self.error_at(body.place(), "its parts must be f32 or f64"))?;
                let mut bytes = Vec::new();
                self.items_until(">", |parser| parser.element(element.real(), &mut bytes))?;
                let number = Literal::from_bytes(ArrayShape::scalar(element), &bytes);
                return Ok(number.ok().map(|number| Attribute::Dense(Dense::new(number))));
            }
            "#stablehlo.bounds" => return self.bounds_until(">").map(Some),
            "#stablehlo.type_extensions" => {
                self.assignment("bounds")?;
                self.expect("[")?;
                self.bounds_until("]")?
            }
            "#stablehlo" | "#chlo" if ENUMS.iter().any(|name| self.eat_word(name)) => self.enum_case()?,
            _ => {
                self.cursor = body;
                self.skip_group()?;
                let is_mesh = name == "#stablehlo.replica_group_mesh_axes";
                return Ok(is_mesh.then(|| Attribute::Dictionary(Rc::default())));
            }
        };
        self.expect(">")?;
        Ok(Some(attribute))
    }

    /// `?, 4`, with -1 for each `?`.
    fn bounds_until(&mut self, close: &str) -> Parsed<Attribute<'s>> {
        let mut bounds = Integers::new();
        self.items_until(close, |parser| {
            bounds.push(if parser.eat("?") { -1 } else { parser.integer()? });
            Ok(())
        })?;
        Ok(Attribute::Integers(bounds))
    }

    pub(super) fn enum_case(&mut self) -> Parsed<Attribute<'s>> {
        Ok(Attribute::String(self.word("a keyword")?.as_bytes().into()))
    }

    /// `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`, as the fields of the `raw` form.
    pub(super) fn convolution_layouts(&mut self) -> Parsed<Attribute<'s>> {
        let mut fields = Vec::new();
        let roles = [("b", "input_batch_dimension"), ("f", "input_feature_dimension")];
        self.convolution_layout(roles, "input_spatial_dimensions", &mut fields)?;
        self.expect_word("x")?;
        let roles = [("i", "kernel_input_feature_dimension"), ("o", "kernel_output_feature_dimension")];
        self.convolution_layout(roles, "kernel_spatial_dimensions", &mut fields)?;
        self.expect("->")?;
        let roles = [("b", "output_batch_dimension"), ("f", "output_feature_dimension")];
        self.convolution_layout(roles, "output_spatial_dimensions", &mut fields)?;
        Ok(Attribute::Dictionary(fields.into()))
    }

    fn convolution_layout(
        &mut self,
        roles: [(&str, &'s str); 2],
        spatial_field: &'s str,
        fields: &mut Vec<Entry<'s>>,
    ) -> Parsed {
        let (place, mut dimension, mut spatial) = (self.place(), 0, Vec::<(usize, i64)>::new());
        self.list("[", "]", |parser| {
            match roles.iter().find(|(letter, _)| parser.eat_word(letter)) {
                Some(&(_, field)) => fields.push((field, Attribute::integer(dimension))),
                None => spatial.push((parser.integer()?, dimension)),
            }
            dimension += 1;
            Ok(())
        })?;
        spatial.sort_unstable();
        if !spatial.iter().map(|&(number, _)| number).eq(0..spatial.len()) {
            return Err(self.error_at(place, "spatial dimensions must be numbered from 0, each once"));
        }
        fields.push((spatial_field, Attribute::Integers(spatial.iter().map(|&(_, dimension)| dimension).collect())));
        Ok(())
    }
}
