//! Types. A program spells few distinct ones, so each spelling is decoded once.

use super::{Parsed, Parser};
use crate::stablehlo::tree::{Signature, Type, TypeId, TypeList};
use crate::{ArrayShape, Dims, ElementType, Shape};

impl Parser<'_> {
    pub(super) fn ty(&mut self) -> Parsed<TypeId> {
        let start = self.cursor;
        let name = if self.at("!") { self.name(b'!', "a type")? } else { self.word("a type")? };
        if name == "tuple" {
            let parts: Vec<_> = self.nested(|parser| parser.collect("<", ">", Self::tuple_part))?;
            let tuple = parts.into_iter().collect::<Option<Vec<_>>>().map(Shape::tuple);
            return Ok(self.types.intern(tuple.map_or(Type::Other(self.since(start)), Type::Shape)));
        }
        if self.at("<") {
            self.skip_group()?;
        }
        let spelling = self.since(start);
        if let Some(&known) = self.spelled_types.get(spelling) {
            return Ok(known);
        }
        let shape = match name {
            "!stablehlo.token" => Some(Shape::Token),
            "tensor" => match tensor(&spelling[name.len()..]) {
                Some(array) if !array.is_within_limits() => {
                    let (rank, bits) = (ArrayShape::MAX_RANK, ArrayShape::MAX_ELEMENTS.ilog2());
                    let reason = format!("`{spelling}` is past the limit of {rank} dimensions and 2^{bits} elements");
                    return Err(self.error_at(start.place(), reason));
                }
                array => array.map(Shape::Array),
            },
            _ => None,
        };
        let ty = self.types.intern(shape.map_or(Type::Other(spelling), Type::Shape));
        self.spelled_types.insert(spelling, ty);
        Ok(ty)
    }

    fn tuple_part(&mut self) -> Parsed<Option<Shape>> {
        let (is_alias, ty) = (self.at("!"), self.ty()?);
        Ok(match &self.types[ty] {
            // Tuples of aliases of tuples could double in size at each line.
            Type::Shape(Shape::Tuple(_)) if is_alias => None,
            Type::Shape(shape) => Some(shape.clone()),
            Type::Other(_) => None,
        })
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

/// Decodes `<2x3xf32>`, unless a dimension is dynamic or HLO lacks the element type.
fn tensor(text: &str) -> Option<ArrayShape> {
    let mut parts = text.trim().strip_prefix('<')?.strip_suffix('>')?.split('x').map(str::trim);
    let element = element_type(parts.next_back()?)?;
    let size = |digits: &str| {
        let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        is_number.then(|| digits.parse().unwrap_or(usize::MAX))
    };
    Some(ArrayShape::new(element, &parts.map(size).collect::<Option<Dims>>()?))
}

fn element_type(name: &str) -> Option<ElementType> {
    match name.split_once('i') {
        Some(("", "1")) => Some(ElementType::Pred),
        Some((sign @ ("" | "s" | "u"), bits)) => ElementType::integer(sign != "u", bits.parse().ok()?),
        _ => ElementType::ALL.iter().copied().find(|ty| ty.is_float() && ty.name() == name),
    }
}
