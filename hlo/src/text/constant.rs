//! Printing constants, in full and without losing a bit.

use std::fmt::{self, Write};

use half::{bf16, f16};

use crate::{ElementType, Literal};

/// Writes the elements, in one pair of braces for each dimension.
pub(super) fn write_constant(out: &mut String, literal: &Literal) -> fmt::Result {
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
        match shape.element {
            ElementType::Pred => write!(out, "{}", literal.bits(position) == 1)?,
            ty if ty.is_float() => write_float(out, ty, literal.bits(position), literal.number(position))?,
            _ => write!(out, "{}", literal.integer(position))?,
        }
        out.extend(edges_at(position + 1).map(|_| '}'));
    }
    Ok(())
}

/// Writes digits that give the same bits when they are read as an `f64` and then rounded to the type, as XLA does.
fn write_float(out: &mut String, ty: ElementType, bits: u64, value: f64) -> fmt::Result {
    if value.is_nan() {
        return write_nan(out, ty, bits);
    }
    if ty != ElementType::F64 {
        let short = format!("{:?}", value as f32);
        if short.parse().is_ok_and(|read: f64| read as f32 == value as f32) {
            return out.write_str(&short);
        }
    }
    write!(out, "{value:?}")
}

/// Writes the sign, and the fraction's bits unless they are those of the usual quiet NaN.
fn write_nan(out: &mut String, ty: ElementType, bits: u64) -> fmt::Result {
    let digits = match ty {
        ElementType::F16 => f16::MANTISSA_DIGITS,
        ElementType::BF16 => bf16::MANTISSA_DIGITS,
        ElementType::F32 => f32::MANTISSA_DIGITS,
        _ => f64::MANTISSA_DIGITS,
    };
    let quiet = 1 << (digits - 2);
    out.write_str(if bits >> (ty.bits() - 1) == 1 { "-nan" } else { "nan" })?;
    match bits & (2 * quiet - 1) {
        payload if payload == quiet => Ok(()),
        payload => write!(out, "({payload:#x})"),
    }
}
