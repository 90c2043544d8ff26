//! Integers of 128 bits, for exact products.

use super::format::{Number, top_bit};
use crate::ir::{Type, Val};

#[derive(Clone, Copy)]
pub struct Wide<'b> {
    pub high: Val<'b>,
    pub low: Val<'b>,
}

impl<'b> Wide<'b> {
    /// Of two numbers below 2^63.
    pub fn product(a: Val<'b>, b: Val<'b>) -> Self {
        let [[a_high, a_low], [b_high, b_low]] = [a, b].map(|x| [x >> 32, x & 0xffff_ffffi64]);
        let middle = a_high * b_low + a_low * b_high + ((a_low * b_low) >> 32);
        Self { high: a_high * b_high + (middle >> 32), low: a * b }
    }

    pub fn sum(self, other: Self) -> Self {
        let low = self.low + other.low;
        Self { high: self.high + other.high + low.below(other.low).to(Type::I64), low }
    }

    /// `if condition { other } else { self }`
    pub fn unless(self, condition: Val<'b>, other: Self) -> Self {
        Self { high: condition.select(other.high, self.high), low: condition.select(other.low, self.low) }
    }

    pub fn negated_if(self, condition: Val<'b>) -> Self {
        self.unless(condition, Self { high: !self.high + self.low.equals(0).to(Type::I64), low: self.low * -1 })
    }

    /// `self >> amount`, with the last bit set if any that was shifted out was. A negative amount, like one that is too
    /// large, shifts a word to zero, so no case needs a test.
    pub fn shift_sticky(self, amount: Val<'b>) -> Self {
        let (amount, Self { high, low }) = (amount.min(128), self);
        let rest = amount.like(64) - amount;
        let lost = (low ^ (low >> amount << amount)) | high << (rest + 64);
        let kept = low >> amount | high << rest | high >> (amount - 64);
        Self { high: high >> amount, low: kept | lost.differs(0).to(Type::I64) }
    }

    /// This times a power of two, in a form that rounds the same way. It is below 2^127.
    pub fn narrowed(self, exponent: Val<'b>) -> Number<'b> {
        let shift = (top_bit(self.high) + 2).max(1);
        Number { digits: self.shift_sticky(shift).low, exponent: exponent + shift }
    }
}
