//! Types. A program spells few distinct ones, so each spelling is decoded once.

use std::rc::Rc;

use super::tokens::Cursor;
use super::{Parsed, Parser};
use crate::stablehlo::tree::{Attribute, Signature};
use crate::stablehlo::types::{Quantization, Size, Sizes, Tensor, Type, TypeId, TypeList, full_range, spell_element};
use crate::{ArrayShape, ElementType};

impl<'s> Parser<'s> {
    pub(super) fn ty(&mut self) -> Parsed<TypeId> {
        let start = self.cursor;
        let name = if self.at("!") { self.name(b'!', "a type")? } else { self.word("a type")? };
        if matches!(name, "tuple" | "!stablehlo.future") {
            let parts = self.nested(|parser| parser.collect("<", ">", Self::tuple_part))?;
            return self.intern(start, if name == "tuple" { Type::Tuple(parts) } else { Type::Future(parts) });
        }
        let body = self.cursor;
        if self.at("<") {
            self.skip_group()?;
        }
        let (spelling, end) = (self.since(start), self.cursor);
        if let Some(&known) = self.spelled_types.get(spelling) {
            return Ok(known);
        }
        let ty = match name {
            "!stablehlo.token" => Some(Type::Token),
            "tensor" => {
                self.cursor = body;
                self.nested(Self::tensor)?.map(Type::Tensor)
            }
            "!quant.uniform" => {
                self.cursor = body;
                self.quantized_element(spelling)?;
                None
            }
            _ => None,
        };
        self.cursor = end;
        let ty = self.intern(start, ty.unwrap_or(Type::Other(spelling.into())))?;
        self.spelled_types.insert(spelling, ty);
        Ok(ty)
    }

    fn tuple_part(&mut self) -> Parsed<TypeId> {
        let (start, is_alias, ty) = (self.cursor, self.at("!"), self.ty()?);
        match self.types[ty] {
            // Tuples of aliases of tuples could double in size at each line.
            Type::Tuple(_) | Type::Future(_) if is_alias => self.intern(start, Type::Other(self.since(start).into())),
            _ => Ok(ty),
        }
    }

    fn intern(&mut self, start: Cursor, ty: Type<'s>) -> Parsed<TypeId> {
        self.types.intern(ty).map_err(|reason| self.error_at(start.place(), reason))
    }

    /// `<2x?xf32, #stablehlo.bounds<?, 4>>`, unless HLO lacks its element type or its encoding is another.
    fn tensor(&mut self) -> Parsed<Option<Tensor>> {
        self.expect("<")?;
        let mut sizes = if self.eat("*") { self.expect("x").map(|()| None)? } else { Some(Sizes::new()) };
        while let Some(sizes) = &mut sizes
            && let Some(size) = if self.eat("?") { Some(Size::Open) } else { self.size().map(Size::Fixed) }
        {
            // One size past the limit is enough for the type to be refused.
            sizes.truncate(ArrayShape::MAX_RANK);
            sizes.push(size);
            self.expect("x")?;
        }
        let element = self.ty()?;
        let Type::Other(spelling) = &self.types[element] else { return Ok(None) };
        let quantized = self.quantized_elements.get(&**spelling).cloned();
        let Some((element, quantization)) = quantized.or_else(|| Some((element_type(spelling)?, None))) else {
            return Ok(None);
        };
        if self.eat(",") {
            let (place, encoding) = (self.place(), self.attribute()?);
            let (Attribute::Integers(bounds), Some(sizes)) = (encoding, &mut sizes) else { return Ok(None) };
            let is_wrong = |(size, &bound): (&Size, &i64)| bound >= 0 && *size != Size::Open;
            if bounds.len() != sizes.len() || sizes.iter().zip(&bounds).any(is_wrong) {
                return Err(self.error_at(place, "each dimension needs a bound or `?`, and a fixed one needs `?`"));
            }
            for (size, bound) in sizes.iter_mut().zip(bounds) {
                *size = bound.try_into().map_or(*size, Size::AtMost);
            }
        }
        self.expect(">")?;
        Ok(Some(Tensor { sizes, element, quantization }))
    }

    /// Records `<i8<-127:127>:f32, 0.5:-3>` or `<u4:f32:1, {0.5:3, 0.25}>`, unless HLO lacks one of its types or it has
    /// blocks.
    fn quantized_element(&mut self, spelling: &'s str) -> Parsed {
        self.expect("<")?;
        let name = self.word("a type")?;
        let unsigned = name.strip_prefix('u').and_then(|bits| ElementType::integer(false, bits.parse().ok()?));
        let Some(stored) = unsigned.or_else(|| element_type(name)) else { return Ok(()) };
        let mut range = full_range(stored);
        if self.eat("<") {
            let least = self.integer()?;
            self.expect(":")?;
            range = least..=self.integer()?;
            self.expect(">")?;
        }
        self.expect(":")?;
        let Some(expressed) = element_type(self.word("a type")?) else { return Ok(()) };
        let axis = match self.eat(":") {
            true if self.at("{") => return Ok(()),
            true => Some(self.integer()?),
            false => None,
        };
        self.expect(",")?;
        let pair = |parser: &mut Self| -> Parsed<(f64, i64)> {
            Ok((parser.float(ElementType::F64)?, if parser.eat(":") { parser.integer()? } else { 0 }))
        };
        let (scales, zero_points) =
            if axis.is_some() { self.collect("{", "}", pair)? } else { [pair(self)?].into_iter().unzip() };
        self.expect(">")?;
        let quantization = Quantization { expressed, range, axis, scales, zero_points };
        self.quantized_elements.insert(spelling, (stored, Some(Rc::new(quantization))));
        Ok(())
    }

    /// `!name = type`
    pub(super) fn type_alias(&mut self) -> Parsed {
        let name = self.name(b'!', "an alias")?;
        self.expect("=")?;
        let ty = self.ty()?;
        self.spelled_types.insert(name, ty);
        Ok(())
    }

    /// One or more types between commas.
    pub(super) fn bare_types(&mut self) -> Parsed<TypeList> {
        let mut types = TypeList::new();
        loop {
            types.push(self.ty()?);
            if !self.eat(",") {
                return Ok(types);
            }
        }
    }

    /// What follows an arrow: one type, or any number in parentheses.
    pub(super) fn result_types(&mut self) -> Parsed<TypeList> {
        if self.at("(") { self.collect("(", ")", Self::ty) } else { Ok(TypeList::from_slice(&[self.ty()?])) }
    }

    /// `(inputs) -> outputs`
    pub(super) fn signature(&mut self) -> Parsed<Signature> {
        let inputs = self.collect("(", ")", Self::ty)?;
        self.expect("->")?;
        Ok(Signature { inputs, outputs: self.result_types()? })
    }
}

pub fn element_type(name: &str) -> Option<ElementType> {
    match name.split_once('i') {
        Some(("", "1")) => Some(ElementType::Pred),
        Some(("", "ndex")) => Some(ElementType::S64),
        Some((sign @ ("" | "s" | "u"), bits)) => ElementType::integer(sign != "u", bits.parse().ok()?),
        _ => {
            let letters = || name.chars().filter(|letter| !letter.is_whitespace());
            ElementType::ALL.iter().copied().find(|&ty| ty.real().is_float() && spell_element(ty).chars().eq(letters()))
        }
    }
}
