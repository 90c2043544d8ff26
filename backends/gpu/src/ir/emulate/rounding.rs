//! Conversions, and roundings to whole numbers.

use super::format::{Float, Format, Number, shift_sticky, shift_to_nearest};
use crate::ir::{Type, Unary, Val};

impl<'b> Float<'b> {
    pub fn of_integer(format: Format, integer: Val<'b>) -> Self {
        let magnitude = integer.max(integer * -1);
        // Only that of the least integer is too large to be digits.
        let exponent = magnitude >> 63;
        format.round(integer.lt(0), Number { digits: shift_sticky(magnitude, exponent), exponent })
    }

    /// An `I64`, rounded towards zero.
    pub fn to_integer(self) -> Val<'b> {
        let Number { digits, exponent } = self.number();
        self.signed(exponent.lt(0).select(digits >> (exponent * -1), digits << exponent))
    }

    pub fn to(self, format: Format) -> Self {
        format.round(self.negative, self.number()).or_special(self.is_nan(), self.is_infinite())
    }

    /// One of the ops that round.
    pub fn whole(self, op: Unary) -> Self {
        let Number { digits, exponent } = self.number();
        let places = exponent * -1;
        let (below, has_fraction) = (digits >> places, (digits >> places << places).differs(digits));
        let digits = match op {
            Unary::Floor => below + (has_fraction & self.negative).to(Type::I64),
            Unary::Ceil => below + (has_fraction & !self.negative).to(Type::I64),
            Unary::Nearest => shift_to_nearest(digits, places),
            _ => below,
        };
        self.format.round(self.negative, Number { digits, exponent: digits.like(0) }).unless(exponent.ge(0), self)
    }
}
