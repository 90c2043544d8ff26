//! The error function, its complement and its inverse.

use super::exponential::{exp_normal, saturation, scaled_exp};
use super::expr::{Expr, Operand, repeat};
use super::extended::exact_product;
use super::logarithm::log_of_bits;
use super::polynomial::polynomial;
use super::tables::{ERF, ERF_INV, ERF_INV_TAIL, ERFC, LOG_ERFC};
use crate::kernel::{Type, Unary};

pub fn erf(x: Expr) -> Expr {
    let magnitude = x.flip(x.sign());
    let near = polynomial(x * x, &ERF).mul_add(x, x);
    let complement = exp_normal(polynomial(magnitude.at_most(x.by_width(4.0, 6.0)) - 1.0, &LOG_ERFC));
    magnitude.exceeds(1.0).select((1.0.like(x) - complement).flip(x.sign()), near)
}

/// `u e^(P(u) - x^2)`, where `u = 1 / (1 + |x|)`. The roundings of `u` and of the square are made up for in the exponent.
pub fn erfc(x: Expr) -> Expr {
    let magnitude = x.abs().at_most(saturation(x).sqrt());
    let divisor = magnitude + 1.0;
    let u = 1.0.like(x) / divisor;
    let excess = u.mul_add(magnitude - (divisor - 1.0), u.mul_add(divisor, -1.0));
    let (exponent, tail) = exact_product(-magnitude, magnitude);
    let right = scaled_exp(u, [exponent, polynomial(u - 0.5, &ERFC), tail - excess]);
    x.less(0.0).select(2.0.like(x) - right, right)
}

/// A polynomial in `w = -log(1 - x^2)`, the variable of Giles's "Approximating the erfinv function". One in 500
/// uniform arguments takes the slow path for the tails.
pub fn erf_inv(x: Expr) -> Expr {
    let gap = (-x).mul_add(x, 1.0);
    let log = log_of_bits(gap.bits());
    let central = polynomial((-2.0).like(x) - log, &ERF_INV) * x;
    let [.., result] = repeat([gap.less(1.0 / 256.0), x, log, central], |[active, x, log, _]| {
        let root = (-log).unary(Unary::Sqrt);
        let tail = root + polynomial(0.3.like(x) - 1.0.like(x) / root, &ERF_INV_TAIL);
        let tail = x.abs().exceeds(1.0).select(f64::NAN, x.abs().equals(1.0).select(f64::INFINITY, tail));
        [active.constant(Type::Bool, 0), x, log, tail.flip(x.sign())]
    });
    result
}
