//! The values of constants.

use super::Scanner;
use crate::{ArrayShape, ElementKind, ElementType, Literal, NonFinite, Result, Shape};

const ELIDED: &str = "this constant was elided when the program was printed, so its value is not in this file";

impl Scanner<'_> {
    /// Adds the arrays of a value of this shape, depth first.
    pub fn constant(&mut self, shape: &Shape, arrays: &mut Vec<Literal>) -> Result<()> {
        let (start, mut after) = (*self, *self);
        let is_elided = after.eat("{") && after.eat("...") && after.eat("}");
        match shape {
            Shape::Array(array) if !is_elided || array.elements() == 0 => {
                // The text, and not the shape, bounds what is allocated.
                let mut bytes = Vec::new();
                if is_elided {
                    *self = after;
                } else {
                    self.rows(array, 0, &mut bytes)?;
                }
                arrays.push(Literal::from_bytes(array.clone(), &bytes)?);
                Ok(())
            }
            _ if is_elided => Err(start.error(ELIDED)),
            Shape::Tuple(parts) => {
                self.expect("(")?;
                for (index, part) in parts.iter().enumerate() {
                    self.expect(if index == 0 { "" } else { "," })?;
                    self.constant(part, arrays)?;
                }
                self.expect(")")
            }
            Shape::Array(_) | Shape::Token => Err(start.error("a constant cannot hold a token")),
        }
    }

    fn rows(&mut self, array: &ArrayShape, dimension: usize, bytes: &mut Vec<u8>) -> Result<()> {
        let Some(&size) = array.dims.get(dimension) else {
            return self.element(array.element).map(|bits| {
                bytes.extend_from_slice(&bits.to_le_bytes()[..array.element.host_bytes()]);
            });
        };
        let (start, mut count) = (*self, 0);
        self.each(["{", "}"], |scanner| {
            count += 1;
            if scanner.at("...") { Err(scanner.error(ELIDED)) } else { scanner.rows(array, dimension + 1, bytes) }
        })?;
        if count == size {
            return Ok(());
        }
        Err(start.error(format!("dimension {dimension} of {array} has size {size}, but this list has {count} items")))
    }

    /// The bits of one element.
    fn element(&mut self, ty: ElementType) -> Result<u128> {
        let start = *self;
        let bits = match ty.kind() {
            ElementKind::Pred if !self.at_digit() => Some(self.boolean()?.into()),
            ElementKind::Pred | ElementKind::Signed | ElementKind::Unsigned => {
                let count = 1i128 << ty.value_bits();
                let least = if ty.is_signed() { -count / 2 } else { 0 };
                let value: i128 = self.integer()?;
                (least..least + count).contains(&value).then_some((value & (count - 1)) as u128)
            }
            ElementKind::Float => self.float_bits(ty)?.map(u128::from),
            ElementKind::Complex => {
                self.expect("(")?;
                let real = self.element(ty.real())?;
                self.expect(",")?;
                let imaginary = self.element(ty.real())?;
                self.expect(")")?;
                Some(imaginary << ty.real().bits() | real)
            }
        };
        bits.ok_or_else(|| start.expected(&format!("a value that {ty} can hold")))
    }

    /// As in XLA, the digits are read as an `f64`, which is then rounded to the type.
    fn float_bits(&mut self, ty: ElementType) -> Result<Option<u64>> {
        let format = ty.float_format().expect("a float has a format");
        let (is_negative, is_spelt_in_digits) = (self.at("-"), !self.rest.trim_start_matches('-').starts_with('i'));
        let value = self.float()?;
        if !value.is_nan() {
            let bits = ty.encode(value);
            let rounded = ty.decode(bits);
            // A type that saturates gives its largest value for anything beyond.
            let is_near = rounded.is_finite() && value.abs() < 2.0 * rounded.abs().max(1.0) || ty == ElementType::F64;
            let fits = if value.is_finite() { is_near } else { !is_spelt_in_digits && rounded == value };
            return Ok(fits.then_some(bits));
        }
        let sign = if is_negative && format.is_signed { format.sign_bit() } else { 0 };
        let (infinity, payloads) = (format.largest() + 1, 1 << format.mantissa_bits);
        Ok(match format.non_finite {
            NonFinite::Ieee if self.eat("(0x") => {
                let payload = u64::from_str_radix(self.take_while(|byte| byte.is_ascii_hexdigit()), 16).ok();
                self.expect(")")?;
                payload.filter(|payload| (1..payloads).contains(payload)).map(|payload| sign | infinity | payload)
            }
            NonFinite::Ieee => Some(sign | infinity | (payloads / 2)),
            NonFinite::NanAtTop => Some(sign | infinity),
            NonFinite::NanAtNegativeZero => Some(format.sign_bit()),
            NonFinite::None => None,
        })
    }
}
