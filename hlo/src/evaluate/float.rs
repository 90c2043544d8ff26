//! Floats of every width, computed in `f64`.
//!
//! An `f64` has more than twice the digits of any narrower type. So a sum, product, quotient or square root that is
//! taken in it, then rounded, is the correctly rounded result in that type.

use std::cmp::Ordering;
use std::f64::consts::{FRAC_2_PI, FRAC_2_SQRT_PI};

use crate::ElementType;
use crate::op::{BinaryOp, UnaryOp};

pub(super) fn unary(op: UnaryOp, ty: ElementType, bits: u64) -> u64 {
    let x = ty.decode(bits);
    // These ops keep every other bit of a NaN.
    let sign = || 1 << (ty.bits() - 1);
    let result = match op {
        UnaryOp::Abs if ty.bits() >= 16 => return bits & !sign(),
        UnaryOp::Negate if ty.bits() >= 16 => return bits ^ sign(),
        UnaryOp::Abs => x.abs(),
        UnaryOp::Negate => -x,
        UnaryOp::Real => return bits,
        UnaryOp::Imag => 0.0,
        UnaryOp::IsFinite => return x.is_finite().into(),
        UnaryOp::Sign if x == 0.0 || x.is_nan() => return bits,
        UnaryOp::Sign => x.signum(),
        UnaryOp::Floor => x.floor(),
        UnaryOp::Ceil => x.ceil(),
        UnaryOp::RoundNearestEven => x.round_ties_even(),
        UnaryOp::RoundNearestAway => x.round(),
        UnaryOp::Sqrt => x.sqrt(),
        UnaryOp::Rsqrt => 1.0 / x.sqrt(),
        UnaryOp::Cbrt => libm::cbrt(x),
        UnaryOp::Exp => libm::exp(x),
        UnaryOp::Expm1 => libm::expm1(x),
        UnaryOp::Exp2 => libm::exp2(x),
        UnaryOp::Log => libm::log(x),
        UnaryOp::Log1p => libm::log1p(x),
        UnaryOp::Log2 => libm::log2(x),
        UnaryOp::Logistic => logistic(x),
        UnaryOp::Sin => libm::sin(x),
        UnaryOp::Cos => libm::cos(x),
        UnaryOp::Tan => libm::tan(x),
        UnaryOp::Asin => libm::asin(x),
        UnaryOp::Acos => libm::acos(x),
        UnaryOp::Sinh => libm::sinh(x),
        UnaryOp::Cosh => libm::cosh(x),
        UnaryOp::Tanh => libm::tanh(x),
        UnaryOp::Asinh => libm::asinh(x),
        // The `libm` crate's formula gives a number for some large negative arguments.
        UnaryOp::Acosh if x < 1.0 => f64::NAN,
        UnaryOp::Acosh => libm::acosh(x),
        UnaryOp::Atanh => libm::atanh(x),
        UnaryOp::Erf => libm::erf(x),
        UnaryOp::Erfc => libm::erfc(x),
        UnaryOp::ErfInv => erf_inv(x),
        UnaryOp::Not | UnaryOp::PopulationCount | UnaryOp::CountLeadingZeros => {
            unreachable!("{} takes integers", op.name())
        }
    };
    ty.encode(result)
}

#[inline]
pub(super) fn binary(op: BinaryOp, ty: ElementType, a: u64, b: u64) -> u64 {
    let (x, y) = (ty.decode(a), ty.decode(b));
    let result = match op {
        BinaryOp::Add => x + y,
        BinaryOp::Subtract => x - y,
        BinaryOp::Multiply => x * y,
        BinaryOp::Divide => x / y,
        BinaryOp::Remainder => libm::fmod(x, y),
        BinaryOp::Maximum | BinaryOp::Minimum if x.is_nan() => return a,
        BinaryOp::Maximum | BinaryOp::Minimum if y.is_nan() => return b,
        BinaryOp::Maximum => return if x.total_cmp(&y).is_ge() { a } else { b },
        BinaryOp::Minimum => return if x.total_cmp(&y).is_le() { a } else { b },
        // The `libm` crate's `pow` is off by over 100 ULPs for some exponents beyond 2^31.
        BinaryOp::Power => x.powf(y),
        BinaryOp::Atan2 => libm::atan2(x, y),
        _ => unreachable!("{} takes integers", op.name()),
    };
    ty.encode(result)
}

pub(super) fn fma(ty: ElementType, operands: [u64; 3]) -> u64 {
    let [a, b, c] = operands.map(|bits| ty.decode(bits));
    if ty == ElementType::F64 {
        return a.mul_add(b, c).to_bits();
    }
    // The product is exact.
    let (near, rest) = exact_sum(a * b, c);
    ty.encode(f64::from_bits(to_odd(near.to_bits(), 0f64.partial_cmp(&(rest * near.signum())))))
}

pub(super) fn reduce_precision(ty: ElementType, bits: u64, exponent_bits: u32, mantissa_bits: u32) -> u64 {
    let x = ty.decode(bits);
    if ty.bits() < 16 {
        // As in XLA, a type this narrow is widened first. Most have no infinity for the rounding to carry into.
        let wide = ElementType::F32;
        return ty.encode(wide.decode(reduce_precision(wide, wide.encode(x), exponent_bits, mantissa_bits)));
    }
    if x.is_nan() {
        return if mantissa_bits == 0 { ty.encode(f64::INFINITY) } else { bits };
    }
    let format = ty.float_format().expect("the type is a float");
    let unit = 1u64 << format.mantissa_bits.saturating_sub(mantissa_bits);
    let (below, excess) = (bits - bits % unit, bits % unit);
    let rounds_up = 2 * excess > unit || (2 * excess == unit && below & unit != 0);
    let rounded = if rounds_up { below + unit } else { below };
    if exponent_bits >= format.exponent_bits {
        return rounded;
    }
    let bias = (1 << (exponent_bits - 1)) - 1;
    match libm::ilogb(ty.decode(rounded)) {
        exponent if exponent > bias => ty.encode(f64::INFINITY.copysign(x)),
        exponent if exponent <= -bias => ty.encode(0f64.copysign(x)),
        _ => rounded,
    }
}

/// The nearest float to an integer, with ties to even.
pub(super) fn round_integer(ty: ElementType, x: i128) -> u64 {
    let near = x as f64;
    if ty == ElementType::F64 {
        return near.to_bits();
    }
    ty.encode(f64::from_bits(to_odd(near.to_bits(), (near as i128).abs().partial_cmp(&x.abs()))))
}

/// The rounded sum, and what the rounding lost.
pub(super) fn exact_sum(a: f64, b: f64) -> (f64, f64) {
    let (large, small) = if a.abs() < b.abs() { (b, a) } else { (a, b) };
    let sum = a + b;
    (sum, small - (sum - large))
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

fn logistic(x: f64) -> f64 {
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
