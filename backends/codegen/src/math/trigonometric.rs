//! Trigonometric functions.

use std::f64::consts::{FRAC_PI_2, PI};

use super::angle::{Reduced, Step, reduce, reduce_precisely};
use super::expr::{Expr, Operand, Table};
use super::polynomial::{odd_polynomial, polynomial};
use super::tables::{ASIN, ATAN, COS, SIN, SIN_WIDE, TAN};
use crate::kernel::{Type, Unary};

fn sin_polynomial<'g>(r: Expr<'g>, square: Expr<'g>, table: &Table) -> Expr<'g> {
    // This cube is +0 for either zero. The polynomial makes that -0, which leaves the sign of `r` alone.
    r.mul_add(square, 0.0).mul_add(polynomial(square, table), r)
}

/// The sine of `x` plus a number of quarter turns.
fn shifted_sin(x: Expr, quarter_turns: u32) -> Expr {
    let Reduced { count, rest, square } = reduce(x, Step::QuarterTurn);
    let (sin, cos) = (sin_polynomial(rest, square, &SIN), polynomial(square, &COS).mul_add(square, 1.0));
    let quadrant = count + quarter_turns;
    (quadrant & 1).equals(0).select(sin, cos).flip((quadrant << (x.ty().bits() - 2)).sign())
}

pub fn sin(x: Expr) -> Expr {
    if x.ty() == Type::F64 {
        return shifted_sin(x, 0);
    }
    // One short polynomial covers half a turn.
    let Reduced { count, rest, square } = reduce(x, Step::HalfTurn);
    sin_polynomial(rest.flip(count << 31), square, &SIN_WIDE)
}

pub fn cos(x: Expr) -> Expr {
    shifted_sin(x, 1)
}

pub fn tan(x: Expr) -> Expr {
    let Reduced { count, rest, square } = reduce_precisely(x, Step::QuarterTurn);
    let tan = (rest * square).mul_add(polynomial(square, &TAN), rest);
    (count & 1).equals(0).select(tan, (-1.0).like(x) / tan)
}

/// Beyond 1/2, `asin(m) = pi / 2 - 2 asin(s)`, where `s^2 = (1 - m) / 2`. Returns whether `m` is beyond, the square of
/// whichever of `m` and `s` is less, and its root.
fn halved_arc(magnitude: Expr) -> [Expr; 3] {
    let square = (magnitude * magnitude).at_most(magnitude.mul_add(-0.5, 0.5));
    [magnitude.exceeds(0.5), square, square.unary(Unary::Sqrt)]
}

/// `axis + k asin(s)`, from `k s` and `s^2`.
fn arc_from<'g>(axis: Expr<'g>, chord: Expr<'g>, square: Expr<'g>) -> Expr<'g> {
    (chord * square).mul_add(polynomial(square, &ASIN), axis + chord)
}

pub fn asin(x: Expr) -> Expr {
    let magnitude = x.flip(x.sign());
    let [is_far, square, root] = halved_arc(magnitude);
    arc_from(is_far.select(FRAC_PI_2, 0.0.like(x)), is_far.select(root * -2.0, magnitude), square).flip(x.sign())
}

pub fn acos(x: Expr) -> Expr {
    let [is_far, square, root] = halved_arc(x.flip(x.sign()));
    let axis = is_far.select(x.less(0.0).select(PI, 0.0.like(x)), FRAC_PI_2.like(x));
    arc_from(axis, is_far.select((root + root).flip(x.sign()), -x), square)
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
