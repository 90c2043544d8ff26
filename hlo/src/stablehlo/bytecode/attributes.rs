//! Attributes of the builtin and VHLO dialects. Those of others are opaque.

use std::borrow::Cow;

use super::cursor::{Cursor, Read};
use super::tables::Dialect::{self, Builtin, Other, Vhlo};
use super::tables::Encoded;
use super::types::Decoded;
use super::{Reader, check_nesting};
use crate::stablehlo::dense::Dense;
use crate::stablehlo::tree::{Attribute, Entry};
use crate::{ArrayShape, ElementType, Literal};

/// The codes of MLIR's own attributes.
pub mod builtin {
    pub const ARRAY: u64 = 0;
    pub const DICTIONARY: u64 = 1;
    pub const STRING: u64 = 2;
    pub const SYMBOL: u64 = 4;
    pub const TYPE: u64 = 6;
    pub const UNIT: u64 = 7;
    pub const INTEGER: u64 = 8;
    pub const FLOAT: u64 = 9;
    pub const CALL_SITE: u64 = 10;
    pub const FILE_POSITION: u64 = 11;
    pub const FUSED: u64 = 12;
    pub const FUSED_WITH_METADATA: u64 = 13;
    pub const NAMED: u64 = 14;
    pub const DENSE_LIST: u64 = 17;
    pub const DENSE: u64 = 18;
    pub const FILE_RANGE: u64 = 22;
}

/// The codes of VHLO's attributes.
pub mod vhlo {
    pub const ARRAY: u64 = 1;
    pub const BOOLEAN: u64 = 2;
    pub const COMPARISON_DIRECTION: u64 = 3;
    pub const COMPARISON_TYPE: u64 = 4;
    pub const DICTIONARY: u64 = 6;
    pub const FFT_TYPE: u64 = 7;
    pub const FLOAT: u64 = 8;
    pub const INTEGER: u64 = 9;
    pub const RNG_ALGORITHM: u64 = 12;
    pub const RNG_DISTRIBUTION: u64 = 13;
    pub const STRING: u64 = 14;
    pub const DENSE: u64 = 15;
    pub const TRANSPOSE: u64 = 16;
    pub const TYPE: u64 = 17;
    pub const BOUNDS: u64 = 18;
    pub const GROUPS_BY_MESH_AXES: u64 = 23;
}

/// An attribute, and how large it is when written out.
#[derive(Clone)]
pub struct Measured<'s> {
    attribute: Attribute<'s>,
    extent: Extent,
}

/// How deep an attribute is, and its number of parts and bytes.
#[derive(Clone, Copy, Default)]
struct Extent {
    levels: usize,
    size: usize,
}

impl<'s> Reader<'_, 's> {
    /// One use, by an op or a type, of the attribute that an index refers to.
    pub(super) fn attribute(&mut self, at: Cursor, index: usize) -> Read<Attribute<'s>> {
        let Measured { attribute, extent } = self.measured(at, index)?;
        self.expand(at, extent.size)?;
        Ok(attribute)
    }

    pub(super) fn next_attribute(&mut self, at: &mut Cursor) -> Read<Attribute<'s>> {
        let index = at.natural()?;
        self.attribute(*at, index)
    }

    fn measured(&mut self, at: Cursor, index: usize) -> Read<Measured<'s>> {
        if let Some(known) = at.entry(&self.attributes, index, "attribute")? {
            return Ok(known.clone());
        }
        let mut extent = Extent::default();
        let attribute = match self.tables.attributes[index] {
            Encoded::Text(spelling) => Attribute::Opaque(spelling),
            Encoded::Binary(dialect, _, mut fields) => {
                self.nested(fields, |reader| reader.decode_attribute(dialect, &mut fields, &mut extent))?
            }
        };
        extent.size += match &attribute {
            Attribute::String(bytes) => bytes.len(),
            Attribute::Opaque(spelling) => spelling.len(),
            Attribute::Integers(integers) => integers.len(),
            _ => 0,
        };
        // Parts that were decoded earlier add levels too, and dropping an attribute recurses through them all.
        check_nesting(at, extent.levels)?;
        Ok(self.attributes[index].insert(Measured { attribute, extent }).clone())
    }

    /// The attribute that the next number refers to, as a part of a whole.
    fn part(&mut self, at: &mut Cursor, whole: &mut Extent) -> Read<Attribute<'s>> {
        let index = at.natural()?;
        let Measured { attribute, extent } = self.measured(*at, index)?;
        // An op shares its constant with others, but one within a dictionary may be printed.
        let own = if let Attribute::Dense(dense) = &attribute { dense.values.bytes().len() } else { 0 };
        whole.levels = whole.levels.max(extent.levels + 1);
        whole.size += extent.size + own + 1;
        // Each use is charged later. Stopping here spares checking one long key many times.
        self.remainder(*at, whole.size)?;
        Ok(attribute)
    }

    fn entry(&mut self, at: &mut Cursor<'s>, whole: &mut Extent) -> Read<Entry<'s>> {
        let Attribute::String(Cow::Borrowed(key)) = self.part(at, whole)? else {
            return Err(at.fault("the key of a dictionary is not a string"));
        };
        Ok((at.name(key)?, self.part(at, whole)?))
    }

    fn decode_attribute(&mut self, dialect: Dialect, at: &mut Cursor<'s>, whole: &mut Extent) -> Read<Attribute<'s>> {
        if dialect == Other {
            return Ok(Attribute::Opaque(""));
        }
        match (dialect, at.unsigned()?) {
            (Builtin, builtin::ARRAY) | (Vhlo, vhlo::ARRAY) => {
                at.list(|at| self.part(at, whole)).map(|items: Vec<_>| Attribute::Array(items.into()))
            }
            (Builtin, builtin::DICTIONARY) | (Vhlo, vhlo::DICTIONARY) => {
                at.list(|at| self.entry(at, whole)).map(|entries: Vec<_>| Attribute::Dictionary(entries.into()))
            }
            (Builtin, builtin::SYMBOL) => self.part(at, whole),
            (_, code) => self.leaf(dialect, code, at),
        }
    }

    /// An attribute that holds no other.
    fn leaf(&mut self, dialect: Dialect, code: u64, at: &mut Cursor<'s>) -> Read<Attribute<'s>> {
        Ok(match (dialect, code) {
            (Builtin, builtin::STRING) | (Vhlo, vhlo::STRING) => Attribute::String(self.tables.string(at)?.into()),
            (Builtin, builtin::INTEGER | builtin::FLOAT) | (Vhlo, vhlo::INTEGER | vhlo::FLOAT) => self.number(at)?,
            (Builtin, builtin::DENSE) | (Vhlo, vhlo::DENSE) => self.dense(at)?,
            (Builtin, builtin::TYPE) | (Vhlo, vhlo::TYPE) => match self.next_type(at)? {
                Decoded::Element(element, None) => Attribute::Element(element),
                Decoded::Function(signature) => Attribute::Signature(signature),
                Decoded::Named(spelling) => Attribute::Opaque(spelling),
                _ => Attribute::Opaque(""),
            },
            (Builtin, builtin::DENSE_LIST) => self.dense_list(at)?,
            (Builtin, builtin::UNIT) => Attribute::boolean(true),
            (Vhlo, vhlo::BOOLEAN) => Attribute::boolean(at.unsigned()? != 0),
            (Vhlo, vhlo::BOUNDS) => Attribute::Integers(at.list(Cursor::signed)?),
            (Vhlo, vhlo::GROUPS_BY_MESH_AXES) => Attribute::Dictionary([].into()),
            (Vhlo, vhlo::COMPARISON_DIRECTION) => case(at, &["EQ", "NE", "GE", "GT", "LE", "LT"])?,
            (Vhlo, vhlo::COMPARISON_TYPE) => case(at, &["NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"])?,
            (Vhlo, vhlo::FFT_TYPE) => case(at, &["FFT", "IFFT", "RFFT", "IRFFT"])?,
            (Vhlo, vhlo::RNG_ALGORITHM) => case(at, &["DEFAULT", "THREE_FRY", "PHILOX"])?,
            (Vhlo, vhlo::RNG_DISTRIBUTION) => case(at, &["", "UNIFORM", "NORMAL"])?,
            (Vhlo, vhlo::TRANSPOSE) => case(at, &["TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"])?,
            _ => Attribute::Opaque(""),
        })
    }

    /// A type, and the bits of a number of that type.
    fn number(&mut self, at: &mut Cursor) -> Read<Attribute<'s>> {
        let Some(element) = self.plain_element(at)?.filter(|element| !element.is_complex()) else {
            return Ok(Attribute::Opaque(""));
        };
        let bits = if element.bits() <= 8 { at.byte()?.into() } else { at.signed()? as u64 };
        let spare = 64 - element.value_bits();
        let high = bits << spare;
        Ok(if element.is_float() {
            Attribute::Float(element.decode(high >> spare), element)
        } else {
            Attribute::Integer(if element.is_signed() { high as i64 >> spare } else { (high >> spare) as i64 }, element)
        })
    }

    /// `array<i64: 1, 2>`
    fn dense_list(&mut self, at: &mut Cursor) -> Read<Attribute<'s>> {
        let Some(element) = self.plain_element(at)?.filter(|element| !element.real().is_float()) else {
            return Ok(Attribute::Opaque(""));
        };
        let (count, blob) = (at.natural()?, at.blob()?);
        let list = Literal::from_bytes(ArrayShape::new(element, &[count]), blob.rest());
        let list = list.map_err(|error| blob.fault(error.to_string()))?;
        Ok(Attribute::Integers((0..count).map(|position| list.integer(position) as i64).collect()))
    }

    fn dense(&mut self, at: &mut Cursor) -> Read<Attribute<'s>> {
        let Decoded::Value(ty) = self.next_type(at)? else { return Ok(Attribute::Opaque("")) };
        let Some(shape) = self.types.shape(ty).and_then(|shape| shape.as_array()) else {
            return Ok(Attribute::Opaque(""));
        };
        let blob = at.blob()?;
        let bytes = match (shape.element, shape.elements(), blob.rest()) {
            // Booleans are always packed here, so this byte sets only the first of them.
            (ElementType::Pred, count @ 2..=8, [1]) => &[1, 0, 0, 0, 0, 0, 0, 0][..count],
            (.., bytes) => bytes,
        };
        Dense::from_bytes(shape, bytes).map(Attribute::Dense).map_err(|error| blob.fault(error.to_string()))
    }
}

/// The case of an enum, by its number.
fn case<'s>(at: &mut Cursor, names: &[&'static str]) -> Read<Attribute<'s>> {
    Ok(names.get(at.natural()?).map_or(Attribute::Opaque(""), |name| Attribute::String(name.as_bytes().into())))
}
