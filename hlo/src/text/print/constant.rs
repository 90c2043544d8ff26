//! Printing constants, in full and without losing a bit.

use std::fmt::{self, Write};

use crate::{ElementKind, ElementType, Literal, NonFinite};

/// Writes the elements, in one pair of braces for each dimension.
pub fn write_constant(out: &mut String, literal: &Literal) -> fmt::Result {
    let shape = literal.shape();
    if shape.elements() == 0 {
        // Spelt out, an empty array can take any number of braces. Eliding it loses nothing.
        return out.write_str(if shape.dims[0] == 0 { "{}" } else { "{...}" });
    }
    let spans: Vec<_> = shape.dims.iter().zip(shape.strides()).map(|(size, stride)| size * stride).collect();
    let edges_at = |position: usize| spans.iter().filter(move |&&span| position.is_multiple_of(span));
    for position in 0..shape.elements() {
        out.write_str(if position == 0 { "" } else { ", " })?;
        out.extend(edges_at(position).map(|_| '{'));
        write_element(out, literal, position)?;
        out.extend(edges_at(position + 1).map(|_| '}'));
    }
    Ok(())
}

fn write_element(out: &mut String, literal: &Literal, position: usize) -> fmt::Result {
    let ty = literal.shape().element;
    match ty.kind() {
        ElementKind::Pred => write!(out, "{}", literal.bits(position) == 1),
        ElementKind::Signed | ElementKind::Unsigned => write!(out, "{}", literal.integer(position)),
        ElementKind::Float => write_float(out, ty, literal.bits(position)),
        ElementKind::Complex => {
            let (bits, part) = (literal.wide_bits(position), ty.real());
            out.write_char('(')?;
            write_float(out, part, bits as u64)?;
            out.write_str(", ")?;
            write_float(out, part, (bits >> part.bits()) as u64)?;
            out.write_char(')')
        }
    }
}

/// Writes digits that give the same bits when they are read as an `f64` and then rounded to the type, as XLA does.
fn write_float(out: &mut String, ty: ElementType, bits: u64) -> fmt::Result {
    let value = ty.decode(bits);
    if value.is_nan() {
        return write_nan(out, ty, bits);
    }
    if ty != ElementType::F64 {
        let short = format!("{:?}", value as f32);
        // XLA also refuses digits that are beyond the largest number, as that number's shortest are.
        if short.parse().is_ok_and(|read: f64| read as f32 == value as f32 && read.abs() <= f32::MAX.into()) {
            return out.write_str(&short);
        }
    }
    write!(out, "{value:?}")
}

/// Writes the sign, and the fraction's bits unless they are those of the usual quiet NaN.
fn write_nan(out: &mut String, ty: ElementType, bits: u64) -> fmt::Result {
    let format = ty.float_format().expect("only a float is NaN");
    let has_sign = bits & format.sign_bit() != 0 && format.non_finite != NonFinite::NanAtNegativeZero;
    out.write_str(if has_sign { "-nan" } else { "nan" })?;
    let payload = bits & ((1 << format.mantissa_bits) - 1);
    if format.non_finite == NonFinite::Ieee && payload != 1 << (format.mantissa_bits - 1) {
        write!(out, "({payload:#x})")?;
    }
    Ok(())
}
