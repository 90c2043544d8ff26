//! Floats of under 32 bits, each held in an `F32`.

use xlift_hlo::{ElementType, FloatFormat, NonFinite};

use super::{Primitive, register_type};
use crate::kernel::{Binary, Conversion, Node, Relation, Type};
use crate::math::{Expr, Operand, odd_sum};

const SINGLE: FloatFormat = format(ElementType::F32);
/// How many selections, one within another, are looked through for the `f16`s that they choose among.
const SELECTIONS: u32 = 3;

pub const fn format(element: ElementType) -> FloatFormat {
    element.float_format().expect("a float has a format")
}

/// Whether the negation of each value is one too.
pub fn is_symmetric(element: ElementType) -> bool {
    format(element).is_signed && format(element).non_finite != NonFinite::NanAtNegativeZero
}

/// Whether a float type has the exponents of an `f32`, which then has no room for its products.
pub fn fills_exponent(element: ElementType) -> bool {
    format(element).exponent_bits == SINGLE.exponent_bits
}

/// Rounds an `F32` or `F64` as [`ElementType::encode`] does, into the register of a float type.
pub fn round(element: ElementType, x: Expr) -> Expr {
    match (element, x.ty()) {
        (ElementType::F32 | ElementType::F64, _) => x.to(register_type(element)),
        (ElementType::BF16, Type::F32) => {
            let bits = x.bits();
            let rounded = bits + 0x7fff + ((bits >> 16) & 1);
            (x.differs(x).select(bits | 0x40_0000, rounded) & !0xffff).as_float()
        }
        (ElementType::F16, Type::F32) => x.primitive(Primitive::RoundHalf, &[], Type::F32),
        (ElementType::F8E8M0FNU, _) => round_to_power_of_two(element, x).to(Type::F32),
        _ => round_signed(element, x),
    }
}

pub fn round_signed(element: ElementType, x: Expr) -> Expr {
    let (format, largest) = (format(element), element.decode(format(element).largest()));
    let magnitude = x.flip(x.sign());
    let binade = |x| Expr::binade(x).at_least(least_normal(format));
    // Adds and subtracts a number whose last place is that of the result.
    let shift = 2f64.powi((x.fraction_bits() - format.mantissa_bits) as i32);
    let nearest = |x, binade, shift: f64| Expr::mul_add(binade, -shift, binade.mul_add(shift, x));
    let finite_or = |x, nan| Expr::abs(x).compare(Relation::Le, largest).select(x, f64::like(nan, x));
    let rounded = match format.non_finite {
        NonFinite::Ieee => {
            let binade = binade(x).at_most(2f64.powi(format.bias));
            let rounded = nearest(magnitude, binade, shift).flip(x.sign()).to(Type::F32);
            // The first product overflows where the format does.
            let scale = 2f64.powi(SINGLE.bias - format.bias);
            if fills_exponent(element) { rounded } else { rounded * scale * scale.recip() }
        }
        NonFinite::NanAtTop => finite_or(nearest(magnitude, binade(x), shift), f64::NAN).flip(x.sign()),
        // Half as much again leaves room for either sign, and cancels to +0.
        NonFinite::NanAtNegativeZero => finite_or(nearest(x, binade(x), 1.5 * shift), -f64::NAN),
        NonFinite::None => {
            let saturated = magnitude.at_most(largest);
            x.differs(x).select(-0.0, nearest(saturated, binade(saturated), shift).flip(x.sign()))
        }
    };
    rounded.to(Type::F32)
}

fn round_to_power_of_two(element: ElementType, x: Expr) -> Expr {
    let [least, largest] = [0, format(element).largest()].map(|bits| element.decode(bits));
    let nearest = (x.bits() + (1u64 << (x.fraction_bits() - 1))).as_float().binade();
    let nearest = x.less(1.5 * least).select(least, nearest);
    (x.exceeds(0.0) & x.less(1.5 * largest)).select(nearest, f64::NAN.like(x))
}

/// `a * b + c`, in a form that rounds to the type as the exact result does.
pub fn multiply_add<'g>(element: ElementType, operands: [Expr<'g>; 3]) -> Expr<'g> {
    let [a, b, c] = operands.map(|x| x.to(if fills_exponent(element) { Type::F64 } else { Type::F32 }));
    odd_sum(a * b, c)
}

fn least_normal(format: FloatFormat) -> f64 {
    2f64.powi(format.least_exponent())
}

/// How far the fields of a format lie below those of an `f32`.
fn field_shift(format: FloatFormat) -> u32 {
    SINGLE.mantissa_bits - format.mantissa_bits
}

/// How far its sign does.
fn sign_shift(format: FloatFormat) -> u32 {
    SINGLE.sign_bit().ilog2() - format.sign_bit().ilog2()
}

/// How much greater the bits of an `f32` are than those of a format, once its fields are in place.
fn rebias<'g>(format: FloatFormat, is_finite: Expr<'g>) -> Expr<'g> {
    let finite = is_finite.constant(Type::I32, ((SINGLE.bias - format.bias) as u64) << SINGLE.mantissa_bits);
    // The top exponent is as far above the bias as the bias is above zero.
    if format.non_finite == NonFinite::Ieee { is_finite.select(finite, finite + finite) } else { finite }
}

/// The float in the low bits of an integer. A NaN keeps its payload.
pub fn decode(element: ElementType, bits: Expr) -> Expr {
    match element {
        ElementType::BF16 => (bits << field_shift(format(element))).as_float(),
        ElementType::F16 => bits.primitive(Primitive::DecodeHalf, &[], Type::F32),
        _ => decode_fields(element, bits),
    }
}

/// The same number for arithmetic, which may let a NaN change on its way from an `f16`.
pub fn as_number(element: ElementType, x: Expr) -> Expr {
    if element != ElementType::F16 {
        return x;
    }
    through_selections(x, SELECTIONS, &|x| match x.node() {
        Node::Primitive(Primitive::DecodeHalf, bits) => {
            x.beside(bits[0]).primitive(Primitive::WidenHalf, &[], Type::F32)
        }
        _ => x,
    })
}

/// Selects among what `map` makes of the values that `x` is selected from.
fn through_selections<'g>(x: Expr<'g>, depth: u32, map: &dyn Fn(Expr<'g>) -> Expr<'g>) -> Expr<'g> {
    let (Node::Select(condition, a, b), 1..) = (x.node(), depth) else { return map(x) };
    let [a, b] = [a, b].map(|choice| through_selections(x.beside(choice), depth - 1, map));
    x.beside(condition).select(a, b)
}

pub fn decode_fields(element: ElementType, bits: Expr) -> Expr {
    let format = format(element);
    let magnitude = bits & (format.sign_bit() - 1);
    let is_finite = magnitude.less(format.largest() + 1);
    let normal = ((magnitude << field_shift(format)) + rebias(format, is_finite)).as_float();
    if !format.is_signed {
        return is_finite.select(normal.at_least(least_normal(format)), f64::NAN.like(normal));
    }
    // A subnormal has got a hidden bit and half its size. Undoing that would make any other number greater.
    let value = normal.at_most(normal.mul_add(2.0, -least_normal(format)));
    let value = match format.non_finite {
        NonFinite::NanAtTop => is_finite.select(value, f64::NAN.like(value)),
        NonFinite::NanAtNegativeZero => (bits << sign_shift(format)).equals(SINGLE.sign_bit()).select(f64::NAN, value),
        NonFinite::Ieee | NonFinite::None => value,
    };
    value.flip((bits << sign_shift(format)).sign())
}

/// The inverse of [`decode`].
pub fn encode(element: ElementType, x: Expr) -> Expr {
    if fills_exponent(element) {
        let shift = field_shift(format(element));
        let is = |value, bits: u64| x.beside(value).known() == Some(bits);
        // What has just been decoded or rounded needs no shift back, or no bits cleared.
        return match x.bits().node() {
            Node::Binary(Binary::Shl, bits, amount) if is(amount, shift.into()) => x.beside(bits),
            Node::Binary(Binary::And, bits, mask) if is(mask, (u32::MAX << shift).into()) => x.beside(bits) >> shift,
            _ => x.bits() >> shift,
        };
    }
    if element != ElementType::F16 {
        return encode_fields(element, x);
    }
    through_selections(x, SELECTIONS, &|x| match x.node() {
        Node::Primitive(Primitive::DecodeHalf, bits) => x.beside(bits[0]),
        // These may have moved a NaN, which must keep every bit.
        Node::Argument(_) | Node::Select(..) | Node::Convert(Conversion::Bitcast, _) => encode_fields(element, x),
        _ => x.primitive(Primitive::NarrowHalf, &[], Type::I32),
    })
}

pub fn encode_fields(element: ElementType, x: Expr) -> Expr {
    let format = format(element);
    let magnitude = x.flip(x.sign());
    let normal = magnitude.at_least(magnitude.mul_add(0.5, least_normal(format) / 2.0));
    let bits = (normal.bits() - rebias(format, magnitude.less(f64::INFINITY))) >> field_shift(format);
    let bits = match format.non_finite {
        NonFinite::NanAtTop | NonFinite::NanAtNegativeZero => bits.at_most(format.largest() + 1),
        NonFinite::Ieee | NonFinite::None => bits,
    };
    bits | (x.sign() >> sign_shift(format))
}
