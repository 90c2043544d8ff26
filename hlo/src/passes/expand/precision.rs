//! `reduce-precision`, as arithmetic on a float's bits.

use crate::ElementType;
use crate::composed::Term;

pub(super) fn reduce(x: Term<'_>, exponent_bits: u32, mantissa_bits: u32) -> Term<'_> {
    let element = x.element();
    if element.is_tiny_float() {
        return reduce(x.convert(ElementType::F32), exponent_bits, mantissa_bits).convert(element);
    }
    let format = element.float_format().expect("only floats have a precision");
    let (dropped, mut bits) = (format.mantissa_bits.saturating_sub(mantissa_bits), x.bits());
    if dropped > 0 {
        // Just under half of the last place, or half if that place is odd. A carry goes on into the exponent.
        let bias = (bits >> f64::from(dropped) & 1.0) + bits.like_bits((1 << (dropped - 1)) - 1);
        bits = (bits + bias) & bits.like_bits(u64::MAX << dropped);
    }
    if exponent_bits < format.exponent_bits {
        let field = |exponent: i32| x.bits().like_bits(((format.bias + exponent) as u64) << format.mantissa_bits);
        let (reach, infinity) = ((1 << (exponent_bits - 1)) - 1, field(format.bias + 1));
        let (sign, exponent) = (bits & bits.like_bits(format.sign_bit()), bits & infinity);
        bits = exponent.gt(field(reach)).select(sign | infinity, exponent.le(field(-reach)).select(sign, bits));
    }
    // With no mantissa there is no NaN.
    x.is_nan().select(if mantissa_bits == 0 { x.like(f64::INFINITY) } else { x }, bits.bitcast(element))
}
