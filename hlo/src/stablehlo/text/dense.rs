//! `dense<...>` literals, and the resources that hold large ones.

use rustc_hash::FxHashMap;

use super::decimal::round_decimal;
use super::tokens::parse_integer;
use super::{Parsed, Parser};
use crate::stablehlo::dense::Dense;
use crate::stablehlo::tree::Attribute;
use crate::stablehlo::types::TypeId;
use crate::{ArrayShape, ElementType, Error, Literal, Shape};

impl<'s> Parser<'s> {
    /// An array's elements, then `:` and its type.
    pub(super) fn elements(&mut self) -> Parsed<(Attribute<'s>, TypeId)> {
        let (start, keyword) = (self.cursor, self.word("a constant")?);
        // The elements can be decoded only after the type that follows them is known.
        let body = self.cursor;
        self.skip_group()?;
        let body_text = self.since(body);
        self.expect(":")?;
        let ty = self.ty()?;
        let attribute = match (keyword, self.types.shape(ty)) {
            ("dense", Some(Shape::Array(shape))) if shape.bounded == 0 => {
                let (shape, end) = (shape.clone(), self.cursor);
                self.cursor = body;
                let dense = self.dense(&shape, body_text.len())?;
                self.cursor = end;
                Attribute::Dense(dense)
            }
            // `opaque` is how older writers elide a constant.
            ("dense_resource" | "opaque", _) => Attribute::Resource(body_text.trim_matches(['<', '>', ' ', '"'])),
            _ => Attribute::Opaque(self.since(start)),
        };
        Ok((attribute, ty))
    }

    fn dense(&mut self, shape: &ArrayShape, text_length: usize) -> Parsed<Dense> {
        self.expect("<")?;
        let place = self.place();
        let dense = match self.peek() {
            Some(b'"') => self.hex_dense(shape)?,
            Some(b'>') => Dense::from_bytes(shape, &[]),
            Some(b'[') => {
                // The text, and not the type, bounds what is allocated.
                let mut bytes = Vec::with_capacity(shape.elements().min(text_length) * shape.element.host_bytes());
                self.nested_lists(shape, 0, &mut bytes)?;
                Literal::from_bytes(shape.clone(), &bytes).map(Dense::new)
            }
            _ => Ok(Dense { dims: shape.dims.clone(), values: self.scalar(shape.element)? }),
        };
        self.expect(">")?;
        dense.map_err(|error| match error {
            Error::InvalidArgument(reason) => self.error_at(place, reason),
            other => other.into(),
        })
    }

    fn nested_lists(&mut self, shape: &ArrayShape, dimension: usize, bytes: &mut Vec<u8>) -> Parsed {
        let Some(&size) = shape.dims.get(dimension) else { return self.element(shape.element, bytes) };
        let (place, mut count) = (self.place(), 0);
        self.list("[", "]", |parser| {
            count += 1;
            parser.nested_lists(shape, dimension + 1, bytes)
        })?;
        if count != size {
            let reason = format!("this list has length {count}, but dimension {dimension} of {shape} is {size}");
            return Err(self.error_at(place, reason));
        }
        Ok(())
    }

    pub(super) fn float(&mut self, element: ElementType) -> Parsed<f64> {
        Ok(self.scalar(element)?.number(0))
    }

    pub(super) fn scalar(&mut self, element: ElementType) -> Parsed<Literal> {
        let mut bytes = Vec::new();
        self.element(element, &mut bytes)?;
        Ok(Literal::from_bytes(ArrayShape::scalar(element), &bytes)?)
    }

    /// Appends the bytes of one element. A complex one is `(real, imaginary)`.
    pub(super) fn element(&mut self, element: ElementType, bytes: &mut Vec<u8>) -> Parsed {
        if !element.is_complex() {
            bytes.extend_from_slice(&self.real_bits(element)?.to_le_bytes()[..element.host_bytes()]);
            return Ok(());
        }
        for punctuation in ["(", ","] {
            self.expect(punctuation)?;
            self.element(element.real(), bytes)?;
        }
        self.expect(")")
    }

    fn real_bits(&mut self, element: ElementType) -> Parsed<u64> {
        if element == ElementType::Pred
            && let Some(truth) = self.boolean()
        {
            return Ok(truth.into());
        }
        let (place, text) = (self.place(), self.number()?);
        let bits = if element.is_float() && !text.starts_with("0x") {
            round_decimal(text, element)
        } else {
            // MLIR's integers have no sign of their own, so 255 is a way to write the `i8` -1.
            let end = 1i128 << element.value_bits();
            let least = if element.is_signed() { -end / 2 } else { 0 };
            parse_integer(text).filter(|value| (least..end).contains(value)).map(|value| value as u64)
        };
        bits.ok_or_else(|| self.error_at(place, format!("`{text}` is not a value of type {element}")))
    }

    /// A constant in MLIR's raw form. One that has every element is decoded straight into its literal.
    fn hex_dense(&mut self, shape: &ArrayShape) -> Parsed<crate::Result<Dense>> {
        let pairs = self.hex_pairs()?;
        Ok(match pairs.len() == shape.elements() * shape.element.host_bytes() {
            true => Literal::fill(shape.clone(), |bytes| {
                bytes.iter_mut().zip(pairs).for_each(|(byte, pair)| *byte = decode(pair));
                Ok(())
            })
            .map(Dense::new),
            false => Dense::from_bytes(shape, &pairs.iter().map(decode).collect::<Vec<_>>()),
        })
    }

    /// A string of hexadecimal digits. Neither this nor [`decode`] branches on a digit, so both vectorise.
    fn hex_pairs(&mut self) -> Parsed<&'s [[u8; 2]]> {
        let place = self.place();
        let is_digit = |byte: u8| (byte.wrapping_sub(b'0') < 10) | ((byte | 0x20).wrapping_sub(b'a') < 6);
        let digits = self.raw_string()?.strip_prefix("0x").map(str::as_bytes);
        let digits = digits.filter(|digits| digits.iter().fold(true, |all, &byte| all & is_digit(byte)));
        match digits.map(<[u8]>::as_chunks) {
            Some((pairs, [])) => Ok(pairs),
            _ => Err(self.error_at(place, "this string is not `0x` and then pairs of hexadecimal digits")),
        }
    }

    /// What follows `{-#`: sections, which hold groups, which hold resources.
    pub(super) fn file_metadata(&mut self, resources: &mut FxHashMap<&'s str, Vec<u8>>) -> Parsed {
        const ALIGNMENT_BYTES: usize = 4;
        self.items_until("#-}", |parser| {
            let section = parser.metadata_key()?;
            parser.list("{", "}", |parser| {
                if (section, parser.metadata_key()?) != ("dialect_resources", "builtin") {
                    return parser.skip_group();
                }
                parser.list("{", "}", |parser| {
                    let (name, pairs) = (parser.metadata_key()?, parser.hex_pairs()?);
                    resources.insert(name, pairs.iter().skip(ALIGNMENT_BYTES).map(decode).collect());
                    Ok(())
                })
            })
        })
    }

    fn metadata_key(&mut self) -> Parsed<&'s str> {
        let key = self.key()?;
        self.expect(":")?;
        Ok(key)
    }
}

/// The byte that two valid hexadecimal digits spell. Only letters have bit 6 set.
#[inline]
fn decode(pair: &[u8; 2]) -> u8 {
    let value = |digit: u8| (digit & 0xF) + 9 * (digit >> 6);
    value(pair[0]) << 4 | value(pair[1])
}
