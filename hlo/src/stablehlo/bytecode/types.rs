//! Types of the VHLO dialect, and the builtin ones that ops of other dialects use.

use std::borrow::Cow;
use std::rc::Rc;

use super::Reader;
use super::cursor::{Cursor, Read};
use super::tables::{Dialect, Encoded};
use crate::ElementType::{self, *};
use crate::stablehlo::tree::{Attribute, Integers, Signature};
use crate::stablehlo::types::{Quantization, Size, Sizes, Tensor, Type, TypeId, TypeList, spell_element};

/// The type that VHLO writes in place of an attribute that is absent.
pub const NONE: &str = "none";

#[rustfmt::skip]
const VHLO_ELEMENTS: &[(u64, ElementType)] = &[
    (0, Pred), (2, BF16), (3, F16), (4, F32), (5, F64), (6, F8E4M3FN), (7, F8E5M2), (9, S64),
    (10, S4), (11, S8), (12, S16), (13, S32), (14, S64), (15, U4), (16, U8), (17, U16), (18, U32), (19, U64),
    (27, F8E4M3FNUZ), (28, F8E5M2FNUZ), (29, F8E4M3B11FNUZ), (31, S2), (32, U2), (35, F8E4M3), (36, F8E3M4),
    (37, F4E2M1FN), (38, F6E2M3FN), (39, F6E3M2FN), (40, F8E8M0FNU),
];

#[rustfmt::skip]
const BUILTIN_ELEMENTS: &[(u64, ElementType)] = &[
    (1, S64), (3, BF16), (4, F16), (5, F32), (6, F64),
    (22, F8E5M2), (23, F8E4M3), (24, F8E4M3FN), (25, F8E5M2FNUZ), (26, F8E4M3FNUZ), (27, F8E4M3B11FNUZ), (28, F8E3M4),
    (29, F4E2M1FN), (30, F6E2M3FN), (31, F6E3M2FN), (32, F8E8M0FNU),
];

/// How the fields of a type are laid out.
enum Form {
    Element(ElementType),
    Integer,
    Complex,
    Quantized { per_axis: bool },
    Tensor { has_encoding: bool },
    Unranked,
    Tuple,
    Future,
    Token,
    Function,
    Named(&'static str),
}

fn form(dialect: Dialect, code: u64) -> Option<Form> {
    use Dialect::{Builtin, Other, Vhlo};
    let element = |table: &[(u64, _)]| table.iter().find(|row| row.0 == code).map(|row| Form::Element(row.1));
    Some(match (dialect, code) {
        (Builtin, 0) => Form::Integer,
        (Vhlo, 1) | (Builtin, 9) => Form::Complex,
        (Vhlo, 8) | (Builtin, 2) => Form::Function,
        (Vhlo, 20) | (Builtin, 13) => Form::Tensor { has_encoding: false },
        (Vhlo, 21) | (Builtin, 14) => Form::Tensor { has_encoding: true },
        (Vhlo, 22) => Form::Token,
        (Vhlo, 23) | (Builtin, 15) => Form::Tuple,
        (Vhlo, 24) => Form::Quantized { per_axis: false },
        (Vhlo, 25) | (Builtin, 18) => Form::Unranked,
        (Vhlo, 26) => Form::Named("!shape.witness"),
        (Vhlo, 30) => Form::Quantized { per_axis: true },
        (Vhlo, 33) => Form::Named(NONE),
        (Vhlo, 34) => Form::Named("tf32"),
        (Vhlo, 41) => Form::Named("memref"),
        (Vhlo, 42) => Form::Future,
        (Vhlo, _) => return element(VHLO_ELEMENTS),
        (Builtin, _) => return element(BUILTIN_ELEMENTS),
        (Other, _) => return None,
    })
}

/// A type. Unlike the tree, bytecode has entries for elements and functions too.
#[derive(Clone)]
pub enum Decoded<'s> {
    Element(ElementType, Option<Rc<Quantization>>),
    Value(TypeId),
    Function(Rc<Signature>),
    /// A type that HLO lacks.
    Named(&'s str),
}

impl<'s> Reader<'_, 's> {
    /// The type that the next number refers to.
    pub(super) fn next_type(&mut self, at: &mut Cursor) -> Read<Decoded<'s>> {
        let index = at.natural()?;
        self.decoded_type(*at, index)
    }

    /// The type of a value, by its index.
    pub(super) fn value_type(&mut self, at: Cursor, index: usize) -> Read<TypeId> {
        let spelling = match self.decoded_type(at, index)? {
            Decoded::Value(ty) => return Ok(ty),
            Decoded::Element(element, _) => spell_element(element).into(),
            Decoded::Function(_) => "function".into(),
            Decoded::Named(spelling) => Cow::Borrowed(spelling),
        };
        self.expand(at, spelling.len())?;
        self.intern(at, Type::Other(spelling))
    }

    pub(super) fn value_types(&mut self, at: &mut Cursor) -> Read<TypeList> {
        at.list(|at| at.natural().and_then(|index| self.value_type(*at, index)))
    }

    fn intern(&mut self, at: Cursor, ty: Type<'s>) -> Read<TypeId> {
        self.types.intern(ty).map_err(|reason| at.fault(reason))
    }

    fn decoded_type(&mut self, at: Cursor, index: usize) -> Read<Decoded<'s>> {
        if let Some(known) = at.entry(&self.decoded_types, index, "type")? {
            return Ok(known.clone());
        }
        let decoded = match self.tables.types[index] {
            Encoded::Binary(dialect, name, mut fields) => {
                self.nested(fields, |reader| reader.decode_type(dialect, name, &mut fields))?
            }
            // Older writers have no codes for the narrow floats.
            Encoded::Text(spelling) => ElementType::ALL
                .iter()
                .find(|&&element| spell_element(element) == spelling)
                .map_or(Decoded::Named(spelling), |&element| Decoded::Element(element, None)),
        };
        Ok(self.decoded_types[index].insert(decoded).clone())
    }

    fn decode_type(&mut self, dialect: Dialect, dialect_name: &str, at: &mut Cursor<'s>) -> Read<Decoded<'s>> {
        let (start, code) = (*at, at.unsigned()?);
        let other = |spelling: String| Type::Other(spelling.into());
        let ty = match form(dialect, code) {
            None => other(format!("!{dialect_name}<code {code}>")),
            Some(Form::Element(element)) => return Ok(Decoded::Element(element, None)),
            Some(Form::Named(spelling)) => return Ok(Decoded::Named(spelling)),
            Some(Form::Integer) => {
                const UNSIGNED: usize = 2;
                let (bits, sign) = at.natural().map(|both| (both >> 2, both & 3))?;
                match if bits == 1 { Some(Pred) } else { ElementType::integer(sign != UNSIGNED, bits) } {
                    Some(element) => return Ok(Decoded::Element(element, None)),
                    None => other(format!("i{bits}")),
                }
            }
            Some(Form::Complex) => match self.plain_element(at)?.and_then(ElementType::complex) {
                Some(element) => return Ok(Decoded::Element(element, None)),
                None => other("complex<...>".into()),
            },
            Some(Form::Quantized { per_axis }) => return self.quantized(at, per_axis),
            Some(Form::Function) => {
                let (inputs, outputs) = (self.value_types(at)?, self.value_types(at)?);
                return Ok(Decoded::Function(Rc::new(Signature { inputs, outputs })));
            }
            Some(Form::Tensor { has_encoding }) => {
                let encoding = has_encoding.then(|| self.next_attribute(at)).transpose()?;
                match sizes(at, encoding)? {
                    Some(sizes) => return self.tensor(at, Some(sizes)),
                    None => other("tensor<..., encoding>".into()),
                }
            }
            Some(Form::Unranked) => return self.tensor(at, None),
            Some(Form::Tuple) => Type::Tuple(self.value_types(at)?),
            Some(Form::Future) => Type::Future(self.value_types(at)?),
            Some(Form::Token) => Type::Token,
        };
        self.intern(start, ty).map(Decoded::Value)
    }

    /// The type that the next number refers to, if it is an element that is not quantized.
    pub(super) fn plain_element(&mut self, at: &mut Cursor) -> Read<Option<ElementType>> {
        Ok(if let Decoded::Element(element, None) = self.next_type(at)? { Some(element) } else { None })
    }

    /// A tensor of the element that the next number refers to. If HLO lacks that, it stands for the tensor too.
    fn tensor(&mut self, at: &mut Cursor, sizes: Option<Sizes>) -> Read<Decoded<'s>> {
        match self.next_type(at)? {
            Decoded::Element(element, quantization) => {
                let numbers = quantization.as_ref().map_or(0, |each| each.scales.len() + each.zero_points.len());
                self.expand(*at, numbers)?;
                self.intern(*at, Type::Tensor(Tensor { sizes, element, quantization })).map(Decoded::Value)
            }
            Decoded::Value(ty) if matches!(self.types[ty], Type::Other(_)) => Ok(Decoded::Value(ty)),
            Decoded::Named(spelling) => Ok(Decoded::Named(spelling)),
            _ => Err(at.fault("the elements of a tensor are not numbers")),
        }
    }

    fn quantized(&mut self, at: &mut Cursor, per_axis: bool) -> Read<Decoded<'s>> {
        let is_signed = at.unsigned()? & 1 == 1;
        let (storage, expressed) = (self.plain_element(at)?, self.plain_element(at)?);
        // The flag gives the sign, which the storage type leaves out.
        let storage = storage.filter(|storage| storage.is_integer());
        let storage = storage.and_then(|storage| ElementType::integer(is_signed, storage.bits()));
        let Some((storage, expressed)) = storage.zip(expressed) else { return Ok(Decoded::Named("!quant.uniform")) };
        let quantization = if per_axis {
            let (axis, range) = (Some(at.natural()?), at.signed()?..=at.signed()?);
            Quantization {
                expressed,
                range,
                axis,
                scales: at.list(Cursor::float)?,
                zero_points: at.list(Cursor::signed)?,
            }
        } else {
            let (scales, zero_points) = (vec![at.float()?], vec![at.signed()?]);
            Quantization { expressed, range: at.signed()?..=at.signed()?, axis: None, scales, zero_points }
        };
        Ok(Decoded::Element(storage, Some(Rc::new(quantization))))
    }
}

/// The sizes of a tensor, unless its encoding is something other than bounds.
fn sizes(at: &mut Cursor, encoding: Option<Attribute>) -> Read<Option<Sizes>> {
    const OPEN: i64 = i64::MIN;
    let dims: Integers = at.list(Cursor::signed)?;
    let bounds = match encoding {
        None => Integers::from_elem(OPEN, dims.len()),
        Some(Attribute::Integers(bounds)) if bounds.len() == dims.len() => bounds,
        Some(_) => return Ok(None),
    };
    let size = |(dim, bound): (i64, i64)| match (dim, bound) {
        (OPEN, OPEN) => Ok(Size::Open),
        (OPEN, 0..) => Ok(Size::AtMost(bound as usize)),
        (0.., OPEN) => Ok(Size::Fixed(dim as usize)),
        _ => Err(at.fault("a tensor has a negative size, or a bound on a fixed one")),
    };
    dims.into_iter().zip(bounds).map(size).collect::<Read<_>>().map(Some)
}
