//! Complex numbers, computed in `f64`.
//!
//! Sums, products and comparisons are exactly specified. The other functions keep their accuracy over the whole plane,
//! and have the special values of C99, in which the sign of a zero picks the side of a branch cut. The one
//! exception is StableHLO's: an exponential whose angle is not finite is NaN.

mod algebraic;
mod exponential;
mod logarithm;

use std::cmp::Ordering;
use std::f64::consts::LN_2;

pub(super) use algebraic::divide;

use super::{Bits, float};
use crate::ElementType;
use crate::op::{BinaryOp, UnaryOp};

type Complex = crate::Complex<f64>;

/// The element with parts of type `real`.
pub(super) fn join(real: ElementType, [re, im]: [u64; 2]) -> Bits {
    Bits::from(re) | Bits::from(im) << real.bits()
}

fn split(real: ElementType, bits: Bits) -> [u64; 2] {
    [(bits & real.value_mask()) as u64, (bits >> real.bits()) as u64]
}

pub(super) fn decode(ty: ElementType, bits: Bits) -> Complex {
    let [re, im] = split(ty.real(), bits).map(|part| ty.real().decode(part));
    Complex::new(re, im)
}

pub(super) fn encode(ty: ElementType, z: Complex) -> Bits {
    join(ty.real(), [z.re, z.im].map(|part| ty.real().encode(part)))
}

/// The lexicographic order.
pub(super) fn order(a: Complex, b: Complex) -> Option<Ordering> {
    (a.re, a.im).partial_cmp(&(b.re, b.im))
}

pub(super) fn unary(op: UnaryOp, ty: ElementType, bits: Bits) -> Bits {
    let (real, z) = (ty.real(), decode(ty, bits));
    let result = match op {
        UnaryOp::Real => return split(real, bits)[0].into(),
        UnaryOp::Imag => return split(real, bits)[1].into(),
        UnaryOp::Negate => return join(real, split(real, bits).map(|part| float::unary(op, real, part))),
        UnaryOp::Abs => return real.encode(libm::hypot(z.re, z.im)).into(),
        UnaryOp::Sign => algebraic::sign(z),
        UnaryOp::Sqrt => algebraic::sqrt(z),
        UnaryOp::Rsqrt => divide(Complex::ONE, algebraic::sqrt(z)),
        UnaryOp::Cbrt => algebraic::cbrt(z),
        UnaryOp::Exp => exponential::exp(z),
        UnaryOp::Expm1 => exponential::expm1(z),
        UnaryOp::Exp2 => exponential::exp2(z),
        UnaryOp::Log => logarithm::log(z),
        UnaryOp::Log1p => logarithm::log1p(z),
        UnaryOp::Log2 => logarithm::log(z) / LN_2,
        UnaryOp::Logistic => exponential::logistic(z),
        UnaryOp::Sinh => exponential::sinh(z),
        UnaryOp::Cosh => exponential::cosh(z),
        UnaryOp::Tanh => exponential::tanh(z),
        UnaryOp::Sin => swap(exponential::sinh(swap(z))),
        UnaryOp::Cos => exponential::cosh(swap(z.conj())),
        UnaryOp::Tan => swap(exponential::tanh(swap(z))),
        UnaryOp::Asin => logarithm::asin(z),
        UnaryOp::Acos => logarithm::acos(z),
        UnaryOp::Asinh => swap(logarithm::asin(swap(z))),
        UnaryOp::Acosh => logarithm::acosh(z),
        UnaryOp::Atanh => logarithm::atanh(z),
        _ => unreachable!("{} takes real numbers", op.name()),
    };
    encode(ty, result)
}

pub(super) fn binary(op: BinaryOp, ty: ElementType, a: Bits, b: Bits) -> Bits {
    let (z, w) = (decode(ty, a), decode(ty, b));
    let product = |x: f64, y: f64| ty.real().decode(ty.real().encode(x * y));
    let result = match op {
        BinaryOp::Add => z + w,
        BinaryOp::Subtract => z - w,
        BinaryOp::Multiply => {
            Complex::new(product(z.re, w.re) - product(z.im, w.im), product(z.re, w.im) + product(z.im, w.re))
        }
        BinaryOp::Divide => divide(z, w),
        BinaryOp::Maximum => return if order(z, w) == Some(Ordering::Greater) { a } else { b },
        BinaryOp::Minimum => return if order(z, w) == Some(Ordering::Less) { a } else { b },
        BinaryOp::Power => exponential::power(z, w),
        BinaryOp::Atan2 => logarithm::atan2(z, w),
        _ => unreachable!("{} takes real numbers", op.name()),
    };
    encode(ty, result)
}

/// `i` times the conjugate, which turns an odd circular function into its hyperbolic one and back.
fn swap(z: Complex) -> Complex {
    Complex::new(z.im, z.re)
}

/// The larger magnitude of the parts that are not NaN.
fn extent(z: Complex) -> f64 {
    z.re.abs().max(z.im.abs())
}

fn angle(z: Complex) -> f64 {
    libm::atan2(z.im, z.re)
}

/// The point of the unit circle at this angle.
fn direction(angle: f64) -> Complex {
    let (sin, cos) = libm::sincos(angle);
    Complex::new(cos, sin)
}

/// `z * 2^exponent`
fn scale(z: Complex, exponent: i32) -> Complex {
    Complex::new(libm::scalbn(z.re, exponent), libm::scalbn(z.im, exponent))
}

/// `|z|` as `modulus * 2^exponent`, where the modulus is far from overflow and underflow, and 6 divides the exponent.
fn scaled_modulus(z: Complex) -> (f64, i32) {
    let exponent = match extent(z) {
        1e300.. => 6,
        ..1e-300 => -120,
        _ => 0,
    };
    let scaled = scale(z, -exponent);
    (libm::hypot(scaled.re, scaled.im), exponent)
}
