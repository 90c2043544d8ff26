//! Operations that some processors have an instruction for.

use std::sync::OnceLock;

use xlift_hlo::ElementType;

use super::narrow_float;
use crate::kernel::{Function, Type};
use crate::math::{Expr, build};

/// An operation that has a formula in plain kernel IR. A target that does it some other way gives the same bits, but
/// for the payload of a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    /// `x * 2^n`, rounded once, from `x`, `n` and an integer whose low bits hold `n` plus twice the exponent bias.
    /// `x` is near 1, and `n` is whole and at most 3/2 of the bias in magnitude.
    Scale,
    /// The upper half of the product of two unsigned `I32`s.
    MulHigh,
    /// The `F32` that equals the `f16` in the low bits of an `I32`.
    WidenHalf,
    /// The same, but a NaN keeps every bit.
    DecodeHalf,
    /// An `F32` rounded to the nearest that an `f16` holds.
    RoundHalf,
    /// The inverse of [`WidenHalf`](Self::WidenHalf).
    NarrowHalf,
}

impl Primitive {
    /// How to compute it, where its result has this type.
    pub fn formula(self, ty: Type) -> &'static Function {
        static FORMULAS: [[OnceLock<Function>; 2]; 6] = [const { [const { OnceLock::new() }; 2] }; 6];
        FORMULAS[self as usize][usize::from(ty.bits() == 64)].get_or_init(|| match self {
            Self::Scale => function([ty, ty, ty.integer()], |[x, _, biased]| x.scaled_in_two_steps(biased)),
            Self::MulHigh => function([ty; 2], |[a, b]| a.mul_high_by_halves(b)),
            Self::WidenHalf | Self::DecodeHalf => {
                function([Type::I32], |[bits]| narrow_float::decode_fields(ElementType::F16, bits))
            }
            Self::RoundHalf => function([ty], |[x]| narrow_float::round_signed(ElementType::F16, x)),
            Self::NarrowHalf => function([Type::F32], |[x]| narrow_float::encode_fields(ElementType::F16, x)),
        })
    }
}

fn function<const N: usize>(types: [Type; N], formula: impl for<'g> FnOnce([Expr<'g>; N]) -> Expr<'g>) -> Function {
    Function::new(&types, |graph, arguments| vec![build(graph, std::array::from_fn(|i| arguments[i]), formula)])
}
