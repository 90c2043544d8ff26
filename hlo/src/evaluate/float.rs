//! Floats of every width, computed in `f64`.
//!
//! An `f64` has more than twice the digits of any narrower type. So a sum, product, quotient or square root that is
//! taken in it, then rounded, is the correctly rounded result in that type.

use std::cmp::Ordering;
use std::f64::consts::{FRAC_2_PI, FRAC_2_SQRT_PI};

use half::{bf16, f16};

use crate::ElementType;

/// The exact value of a float.
#[inline]
pub(super) fn decode(ty: ElementType, bits: u64) -> f64 {
    match ty {
        ElementType::F16 => f16::from_bits(bits as u16).to_f64(),
        ElementType::BF16 => bf16::from_bits(bits as u16).to_f64(),
        ElementType::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The nearest float to `x`, with ties to even.
#[inline]
pub(super) fn round(ty: ElementType, x: f64) -> u64 {
    // The `half` crate's own conversions from `f64` round twice.
    let odd = || {
        let near = x as f32;
        f32::from_bits(to_odd(near.to_bits().into(), f64::from(near).abs().partial_cmp(&x.abs())) as u32)
    };
    match ty {
        ElementType::F16 => f16::from_f32(odd()).to_bits().into(),
        ElementType::BF16 => bf16::from_f32(odd()).to_bits().into(),
        ElementType::F32 => (x as f32).to_bits().into(),
        _ => x.to_bits(),
    }
}

/// The nearest float to an integer, with ties to even.
pub(super) fn round_integer(ty: ElementType, x: i128) -> u64 {
    let near = x as f64;
    if ty == ElementType::F64 {
        return near.to_bits();
    }
    round(ty, f64::from_bits(to_odd(near.to_bits(), (near as i128).abs().partial_cmp(&x.abs()))))
}

/// Of the two floats around an inexact value, the one whose last bit is set, given the nearer and how its magnitude
/// compares to the value's. That bit remembers the lost digits, so rounding to fewer digits afterwards is correct.
fn to_odd(near: u64, magnitude: Option<Ordering>) -> u64 {
    match magnitude {
        Some(Ordering::Less) => near | 1,
        Some(Ordering::Greater) => (near - 1) | 1,
        Some(Ordering::Equal) | None => near,
    }
}

pub(super) fn logistic(x: f64) -> f64 {
    // `exp(-x)` would overflow where the result is still a subnormal.
    let small = libm::exp(-x.abs());
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

/// The inverse of `erf`, by Halley's method.
pub(super) fn erf_inv(x: f64) -> f64 {
    let target = x.abs();
    if target >= 1.0 {
        return if target == 1.0 { x * f64::INFINITY } else { f64::NAN };
    }
    let is_central = target <= 0.5;
    let mut y = if is_central {
        target / FRAC_2_SQRT_PI
    } else {
        // Winitzki's approximation, good to about three digits.
        const A: f64 = 0.147;
        let log = libm::log((1.0 - target) * (1.0 + target));
        let shift = FRAC_2_PI / A + log / 2.0;
        ((shift * shift - log / A).sqrt() - shift).sqrt()
    };
    for _ in 0..4 {
        // Towards 1, `erf` has no digits to spare, but `erfc` has, and `1 - target` is exact.
        let error = if is_central { libm::erf(y) - target } else { (1.0 - target) - libm::erfc(y) };
        y -= error / (FRAC_2_SQRT_PI * libm::exp(-y * y) + y * error);
    }
    y.copysign(x)
}
