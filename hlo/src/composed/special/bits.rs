//! The functions that work on the bits of their operands.

use crate::composed::Term;
use crate::op::BinaryOp::ShiftRightArithmetic;
use crate::{ElementType, NonFinite};

/// The upper half of the product of two integers.
pub fn mul_high<'f>(a: Term<'f>, b: Term<'f>) -> Term<'f> {
    let (element, width) = (a.element(), a.element().bits());
    if let Some(wide) = ElementType::integer(element.is_signed(), (2 * width).max(32)) {
        return ((a.convert(wide) * b.convert(wide)) >> width as f64).convert(element);
    }
    // Long multiplication, in which only the upper digit of a signed number has a sign.
    let upper = |x: Term<'f>| if element.is_signed() { x.binary(ShiftRightArithmetic, 32.0) } else { x >> 32.0 };
    let lower = |x| x & a.like_bits(u32::MAX.into());
    let first = upper(a) * lower(b) + ((lower(a) * lower(b)) >> 32.0);
    let second = lower(a) * upper(b) + lower(first);
    upper(a) * upper(b) + upper(first) + upper(second)
}

/// The neighbour of `x` on the side of `y`, as C's `nextafter`.
pub fn next_after<'f>(x: Term<'f>, y: Term<'f>) -> Term<'f> {
    let element = x.element();
    let [format, single] = [element, ElementType::F32].map(|ty| ty.float_format().expect("it takes floats"));
    if format.non_finite == NonFinite::Ieee || !format.is_signed {
        return step(x, y, 1);
    }
    // The others have no -0 to step to, or no integer of their width. Scaled until their subnormals are those of an
    // `f32`, they are its upper bits.
    let scale = 2f64.powi(format.bias - single.bias);
    let [x, y] = [x, y].map(|x| x.convert(ElementType::F32) * scale);
    (step(x, y, 1 << (single.mantissa_bits - format.mantissa_bits)) / scale).convert(element)
}

/// Moves the bits of `x` towards `y` by `stride`.
fn step<'f>(x: Term<'f>, y: Term<'f>, stride: u64) -> Term<'f> {
    let (element, width) = (x.element(), x.element().bits());
    let [from, to] = [x, y].map(|x| x.convert(element.working()));
    let bits = x.bits();
    let stride = bits.like_bits(stride);
    let moved = (to.gt(from) ^ from.lt(0.0)).select(bits + stride, bits - stride);
    let least = (y.bits() & bits.like_bits(1 << (width - 1))) | stride;
    let next = from.eq(0.0).select(least, moved).bitcast(element);
    // Otherwise they are equal, or one is NaN.
    (to.lt(from) | to.gt(from)).select(next, from.is_nan().select(x, y))
}
