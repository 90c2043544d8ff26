//! What formulas of floats share.

use super::term::{Operand, Term};
use crate::op::{BinaryOp, UnaryOp};
use crate::{Literal, Op};

macro_rules! functions {
    (unary: $($unary:ident $unary_op:ident),*; binary: $($binary:ident $binary_op:ident),*) => {
        $(pub fn $unary(self) -> Self {
            self.unary(UnaryOp::$unary_op)
        })*

        $(pub fn $binary(self, other: impl Operand<'f>) -> Self {
            self.binary(BinaryOp::$binary_op, other)
        })*
    };
}

impl<'f> Term<'f> {
    functions!(
        unary: abs Abs, sqrt Sqrt, sin Sin, cos Cos, exp Exp, log Log, log1p Log1p, is_finite IsFinite;
        binary: max Maximum, min Minimum, atan2 Atan2
    );

    /// `self * factor + addend`, rounded once.
    pub fn fma(self, factor: Self, addend: Self) -> Self {
        self.apply(Op::Fma, &[factor, addend])
    }

    pub fn is_nan(self) -> Self {
        self.ne(self)
    }

    /// For a type that has infinities.
    pub fn is_infinite(self) -> Self {
        self.abs().eq(f64::INFINITY)
    }

    /// The same bits, as unsigned integers.
    pub fn bits(self) -> Self {
        self.bitcast(self.element().integer_like(false))
    }

    /// An array of this shape that repeats the low bits of `bits`.
    pub fn like_bits(self, bits: u64) -> Self {
        self.formula.constant(Literal::scalar_from_bits(self.element(), bits)).broadcast(&self.dims(), &[])
    }

    /// This magnitude with the sign bit of `other`, for a type that has -0.
    pub fn copy_sign(self, other: Self) -> Self {
        (self.abs().bits() | (other.bits() & other.like(-0.0).bits())).bitcast(self.element())
    }
}
