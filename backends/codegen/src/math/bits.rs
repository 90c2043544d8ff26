//! The fields of floats, and the halves of integers.

use super::expr::{Expr, Operand};
use crate::elementwise::Primitive;
use crate::kernel::Type;

impl<'g> Expr<'g> {
    /// The stored bits of the significand, in a float of this width.
    pub fn fraction_bits(self) -> u32 {
        self.by_width(23, 52)
    }

    /// The exponent field of 1, in a float of this width.
    pub fn bias(self) -> u64 {
        self.by_width(127, 1023)
    }

    pub fn sign_mask(self) -> u64 {
        1 << (self.ty().bits() - 1)
    }

    pub fn fraction_mask(self) -> u64 {
        (1 << self.fraction_bits()) - 1
    }

    /// The sign bit of a float, in place in an integer.
    pub fn sign(self) -> Self {
        self.bits() & self.sign_mask()
    }

    /// The magnitude of a float.
    pub fn abs(self) -> Self {
        (self.bits() & !self.sign_mask()).as_float()
    }

    /// Negates a float where the integer `sign`, which has no other bit, has its sign bit.
    pub fn flip(self, sign: Self) -> Self {
        (self.bits() ^ sign).as_float()
    }

    /// The power of two that has the exponent field of a float.
    pub fn binade(self) -> Self {
        (self.bits() & (self.sign_mask() - 1 - self.fraction_mask())).as_float()
    }

    /// The bits of a positive float, as if it were normal: the exponent field of a subnormal is zero or negative.
    pub fn normalized_bits(self) -> Self {
        let shift = self.fraction_bits();
        let scaled = (self * 2f64.powi(shift as i32)).bits() - (u64::from(shift) << shift);
        self.less(self.by_width(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE)).select(scaled, self.bits())
    }

    /// Rounds `self * factor`, which is small, to a whole number. Returns it as a float, and as an integer whose low
    /// bits hold it plus `offset`.
    pub fn round_product(self, factor: f64, offset: u64) -> (Self, Self) {
        // Floats of this size are one apart.
        let shifter = ((3 << (self.fraction_bits() - 1)) + offset) as f64;
        let shifted = self.mul_add(factor, shifter);
        (shifted - shifter, shifted.bits())
    }

    /// The float whose exponent field is the low bits of an integer.
    pub fn power_of_two(self) -> Self {
        (self << self.fraction_bits()).as_float()
    }

    /// The formula of [`Primitive::Scale`]. Each factor is normal, even when their product is not.
    pub fn scaled_in_two_steps(self, biased: Self) -> Self {
        let half = biased >> 1;
        self * half.power_of_two() * (biased - half).power_of_two()
    }

    /// The upper half of the product of two unsigned integers.
    pub fn mul_high(self, other: impl Operand<'g>) -> Self {
        let other = other.like(self);
        match self.ty() {
            Type::I32 => self.primitive(Primitive::MulHigh, &[other], Type::I32),
            _ => self.mul_high_by_halves(other),
        }
    }

    /// The same, from products that fit.
    pub fn mul_high_by_halves(self, other: Self) -> Self {
        let half = self.ty().bits() / 2;
        let low = |x: Self| x & ((1u64 << half) - 1);
        let (a, b) = (self, other);
        let first = (a >> half) * low(b) + ((low(a) * low(b)) >> half);
        let second = low(a) * (b >> half) + low(first);
        (a >> half) * (b >> half) + (first >> half) + (second >> half)
    }
}
