//! Trigonometric functions.

use std::f64::consts::{FRAC_PI_2, PI};

use super::angle::{Step, reduce};
use super::expr::{Expr, Operand};
use super::polynomial::{odd_polynomial, polynomial, two_chains};
use super::tables::{ATAN, COS, SIN, SIN_WIDE, TAN};
use crate::kernel::Type;

/// `r * square`, but +0 for either zero. Times a negative factor that is -0, and adding -0 to `r` keeps its sign.
fn cube<'g>(r: Expr<'g>, square: Expr<'g>) -> Expr<'g> {
    r.mul_add(square, 0.0)
}

/// The sine of `r` plus a number of quarter turns.
fn sin_in_quadrant<'g>(r: Expr<'g>, quadrant: Expr<'g>) -> Expr<'g> {
    let square = r * r;
    let sin = cube(r, square).mul_add(polynomial(square, &SIN), r);
    let cos = polynomial(square, &COS).mul_add(square, 1.0);
    (quadrant & 1).equals(0).select(sin, cos).flip((quadrant << (r.ty().bits() - 2)).sign())
}

pub fn sin(x: Expr) -> Expr {
    if x.ty() == Type::F64 {
        let (r, quadrant) = reduce(x, Step::QuarterTurn);
        return sin_in_quadrant(r, quadrant);
    }
    // One short polynomial covers half a turn. The square does not wait for the sign.
    let (r, count) = reduce(x, Step::HalfTurn);
    let (square, r) = (r * r, r.flip(count << 31));
    cube(r, square).mul_add(two_chains(square, &SIN_WIDE.row(x)), r)
}

pub fn cos(x: Expr) -> Expr {
    let (r, quadrant) = reduce(x, Step::QuarterTurn);
    sin_in_quadrant(r, quadrant + 1)
}

pub fn tan(x: Expr) -> Expr {
    let (r, quadrant) = reduce(x, Step::QuarterTurn);
    let tan = odd_polynomial(r, &TAN);
    (quadrant & 1).equals(0).select(tan, (-1.0).like(x) / tan)
}

/// Finds the angle to the nearest axis, and reflects it into place.
pub fn atan2<'g>(y: Expr<'g>, x: Expr<'g>) -> Expr<'g> {
    let (rise, run, zero) = (y.abs(), x.abs(), 0.0.like(x));
    let is_steep = rise.exceeds(run);
    let slope = is_steep.select(run, rise) / is_steep.select(rise, run);
    // Two zeros or two infinities have no quotient.
    let slope = rise.equals(run).select(run.exceeds(0.0).select(1.0, zero), slope);
    let angle = odd_polynomial(slope, &ATAN).flip(x.sign());
    let axis = x.bits().less(0).select(PI, zero);
    is_steep.select(FRAC_PI_2.like(x) - angle, axis + angle).flip(y.sign())
}
