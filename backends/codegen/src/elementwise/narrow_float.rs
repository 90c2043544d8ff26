//! `f16` and `bf16`, held in an `F32`.

use xlift_hlo::ElementType;

use crate::kernel::Type;
use crate::math::{Expr, Operand};

/// How many more fraction bits an `f32` has than an `f16`.
const F16_SHIFT: u32 = 13;
/// How much greater the bias of an `f32` is. The exponent field of an infinity is greater by twice as much.
const F16_REBIAS: u32 = 112;

/// Rounds an `F32` or `F64` to the nearest value of a float type, in that type's register.
pub fn round(element: ElementType, x: Expr) -> Expr {
    match (element, x.ty()) {
        (ElementType::F16, _) => {
            // The first product overflows where an `f16` does.
            let scale = 2f64.powi(F16_REBIAS as i32);
            round_to_format(x, 10, 15) * scale * scale.recip()
        }
        (ElementType::BF16, Type::F32) => {
            let bits = x.bits();
            let rounded = bits + 0x7fff + ((bits >> 16) & 1);
            (x.differs(x).select(bits | 0x40_0000, rounded) & !0xffff).as_float()
        }
        (ElementType::BF16, _) => round_to_format(x, 7, 127),
        _ => x.to(super::register_type(element)),
    }
}

/// Rounds by adding and subtracting a number whose last place is that of the result. What is too large for the format
/// stays so.
fn round_to_format(x: Expr, fraction_bits: u32, bias: i32) -> Expr {
    let binade = x.binade().at_least(2f64.powi(1 - bias)).at_most(2f64.powi(bias));
    let shifter = binade * 2f64.powi((x.fraction_bits() - fraction_bits) as i32);
    (x.flip(x.sign()) + shifter - shifter).flip(x.sign()).to(Type::F32)
}

/// The `f16` in the low bits of an integer. A NaN keeps its payload.
pub fn decode_f16(bits: Expr) -> Expr {
    let magnitude = bits & 0x7fff;
    let rebias = magnitude.less(0x7c00).select(F16_REBIAS << 23, (F16_REBIAS << 24).like(bits));
    let normal = ((magnitude << F16_SHIFT) + rebias).as_float();
    let subnormal = magnitude.to(Type::F32) * 0.5f64.powi(24);
    magnitude.less(0x400).select(subnormal, normal).flip((bits << 16).sign())
}

/// The inverse of [`decode_f16`].
pub fn encode_f16(x: Expr) -> Expr {
    let magnitude = x.flip(x.sign());
    let rebias = magnitude.less(f64::INFINITY).select(F16_REBIAS << 10, (F16_REBIAS << 11).like(x.bits()));
    let normal = (magnitude.bits() >> F16_SHIFT) - rebias;
    let subnormal = (magnitude * 2f64.powi(24)).to(Type::I32);
    magnitude.less(0.5f64.powi(14)).select(subnormal, normal) | (x.sign() >> 16)
}
