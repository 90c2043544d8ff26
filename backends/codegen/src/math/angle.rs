//! Reducing an angle by a multiple of a half or a quarter turn.

use std::array;
use std::f64::consts::TAU;

use super::expr::{Expr, Operand, repeat};
use super::extended::{exact_sum, times_parts};
use super::tables::{PI_PARTS, TURNS_PER_RADIAN};
use crate::kernel::Type;

/// A fraction of a turn, as the bits that it takes to count them in one turn.
#[derive(Clone, Copy)]
pub enum Step {
    HalfTurn = 1,
    QuarterTurn = 2,
}

impl Step {
    /// The nearest number of steps to `x`, as a float and in the low bits of an integer.
    fn nearest(self, x: Expr) -> (Expr, Expr) {
        x.round_product(f64::from(1 << self as u32) / TAU, 0)
    }

    /// Its size in radians, as a sum for the type of `x`.
    fn parts(self, x: Expr) -> Vec<f64> {
        PI_PARTS.row(x).iter().map(|part| part * 2.0 / f64::from(1 << self as u32)).collect()
    }
}

/// The exponent from which three parts of pi are too few.
fn huge_exponent(x: Expr) -> u32 {
    x.by_width(17, 40)
}

/// An angle as a number of steps and a rest.
pub struct Reduced<'g> {
    /// An integer whose low bits hold the number of steps.
    pub count: Expr<'g>,
    /// About half a step at most.
    pub rest: Expr<'g>,
    /// The square of the rest.
    pub square: Expr<'g>,
}

/// Cody and Waite's reduction. The parts of pi are all positive, so that a zero keeps its sign.
pub fn reduce(x: Expr, step: Step) -> Reduced {
    let ((n, count), parts) = (step.nearest(x), step.parts(x));
    let rough = n.mul_add(-parts[1], n.mul_add(-parts[0], x));
    // The last part matters only to a tiny rest, whose square does not matter. So the square need not wait for it.
    unless_huge(x, step, Reduced { count, rest: n.mul_add(-parts[2], rough), square: rough * rough })
}

/// As [`reduce`], but rounds the rest only once.
pub fn reduce_precisely(x: Expr, step: Step) -> Reduced {
    let ((n, count), parts) = (step.nearest(x), step.parts(x));
    let head = n.mul_add(-parts[0], x);
    let (product, tail) = times_parts(n, &parts[1..]);
    let rough = head - product;
    let rest = rough - (rough - head + product + tail);
    unless_huge(x, step, Reduced { count, rest, square: rest * rest })
}

/// Replaces a reduction of `x` where `x` is too large for it.
fn unless_huge<'g>(x: Expr<'g>, step: Step, Reduced { count, rest, square }: Reduced<'g>) -> Reduced<'g> {
    let is_huge = x.abs().exceeds(2f64.powi(huge_exponent(x) as i32));
    let [.., count, rest, square] = repeat([is_huge, x, count, rest, square], |[active, x, ..]| {
        let (rest, count) = reduce_huge(x, step);
        [active.constant(Type::Bool, 0), x, count, rest, rest * rest]
    });
    Reduced { count, rest, square }
}

/// Payne and Hanek's reduction: multiplies by only those bits of `1 / (2 pi)` that do not give whole turns.
/// Returns the rest and the number of steps.
fn reduce_huge(x: Expr, step: Step) -> (Expr, Expr) {
    let (width, fraction_bits) = (x.ty().bits(), x.fraction_bits());
    let significand = (x.bits() & x.fraction_mask()) | (1u64 << fraction_bits);
    let [first, second, third] = window(x);

    // The fraction of a turn in two words, and then the signed distance from the nearest step.
    let product = significand * second;
    let low = product + significand.mul_high(third);
    let high = significand * first + significand.mul_high(second);
    let high = low.below(product).select(high + 1, high);
    let step_bits = width - step as u32;
    let count = (high + (1u64 << (step_bits - 1))) >> step_bits;
    let high = high - (count << step_bits);

    // Three pieces, each of which a float holds exactly.
    let spare = width - fraction_bits - 1;
    let upper = high & !((1u64 << spare) - 1);
    let middle = ((high - upper) << (width - 2 * spare)) | (low >> (2 * spare));
    let lower = low & ((1u64 << (2 * spare)) - 1);
    let [upper, middle, lower] = [(upper, width), (middle, 2 * spare), (lower, 0)]
        .map(|(piece, position)| piece.to(x.ty()) * 0.5f64.powi((width + step_bits - position) as i32));
    let (steps, tail) = exact_sum(upper, middle);
    let parts = step.parts(x);
    let rest = steps.mul_add(parts[0], steps.mul_add(parts[1], (tail + lower) * parts[0]));

    // An infinity gives NaN.
    let rest = x.mul_add(0.0, rest);
    (rest.flip(x.sign()), x.less(0.0).select(-count, count))
}

/// The first three words of the fraction of `ulp(x) / (2 pi)`, for a huge `x`.
fn window(x: Expr) -> [Expr; 3] {
    let (width, fraction_bits) = (x.ty().bits(), x.fraction_bits());
    let word = |index: u32| {
        let position = index * width;
        (TURNS_PER_RADIAN[position as usize / 64] >> (64 - width - position % 64)).like(x.bits())
    };
    // The table's point is 64 bits in.
    let start = (x.abs().bits() >> fraction_bits) - (x.bias() + u64::from(fraction_bits) - 64);
    let [least, greatest] = [huge_exponent(x), x.bias() as u32].map(|power| (power + 64 - fraction_bits) / width);
    let words: [_; 4] = array::from_fn(|offset| {
        let word = |index| word(index + offset as u32);
        (least..greatest)
            .rfold(word(greatest), |later, index| start.less((index + 1) * width).select(word(index), later))
    });
    let shift = start & (width - 1);
    array::from_fn(|index| (words[index] << shift) | (words[index + 1] >> (width.like(shift) - shift)))
}
