//! Correctly rounded sums, products, quotients and roots, with no branch.

use super::format::{Float, Number, shift_sticky};
use super::wide::Wide;
use crate::ir::{Binary, Type, Val};

/// An exponent far below any other, so that aligning with a zero loses nothing.
const ZERO_EXPONENT: i64 = -(1 << 20);

impl<'b> Float<'b> {
    pub fn sum(self, other: Self) -> Self {
        let is_less = self.magnitude.lt(other.magnitude);
        let (large, small) = (self.unless(is_less, other), other.unless(is_less, self));
        let (a, b, spare) = (large.number(), small.number(), 61 - self.format.fraction);
        let aligned = shift_sticky(b.digits << spare, a.exponent - b.exponent);
        let opposes = self.negative ^ other.negative;
        let digits = (a.digits << spare) + opposes.select(aligned * -1, aligned);
        let negative = large.negative & !(opposes & digits.equals(0));
        let sum = self.format.round(negative, Number { digits, exponent: a.exponent - spare });
        sum.or_special(large.is_nan() | (small.is_infinite() & opposes), large.is_infinite())
    }

    pub fn product(self, other: Self) -> Self {
        let number = if self.format.fraction < 31 {
            let (a, b) = (self.number(), other.number());
            Number { digits: a.digits * b.digits, exponent: a.exponent + b.exponent }
        } else {
            let (Wide { high, low }, exponent) = self.exact_product(other);
            Number { digits: high | low.differs(0).to(Type::I64), exponent: exponent + 64 }
        };
        let [is_nan, is_infinite] = self.special_product(other);
        self.format.round(self.negative ^ other.negative, number).or_special(is_nan, is_infinite)
    }

    /// Digits that start at bit 124 or 125, and their exponent.
    fn exact_product(self, other: Self) -> (Wide<'b>, Val<'b>) {
        let [a, b] = [self, other].map(|factor| factor.number().with_top(62));
        (Wide::product(a.digits, b.digits), a.exponent + b.exponent)
    }

    /// Whether a product is NaN, and if not, whether it is infinite.
    fn special_product(self, other: Self) -> [Val<'b>; 2] {
        let is_infinite = self.is_infinite() | other.is_infinite();
        [self.is_nan() | other.is_nan() | (is_infinite & (self.is_zero() | other.is_zero())), is_infinite]
    }

    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        let ((product, exponent), term) = (self.exact_product(factor), addend.number().with_top(60));
        let exponents = [(self.is_zero() | factor.is_zero(), exponent), (addend.is_zero(), term.exponent - 64)]
            .map(|(is_zero, exponent)| (!is_zero).select(exponent, ZERO_EXPONENT));
        let (term, is_less) = (Wide { high: term.digits, low: exponent.like(0) }, exponents[0].lt(exponents[1]));
        let (upper, lower) = (exponents[0].max(exponents[1]), exponents[0].min(exponents[1]));
        let negative = self.negative ^ factor.negative;
        let opposes = negative ^ addend.negative;
        let aligned = term.unless(is_less, product).shift_sticky(upper - lower);
        let total = product.unless(is_less, term).sum(aligned.negated_if(opposes));
        let number = total.negated_if(total.high.lt(0)).narrowed(upper);
        let sign =
            (is_less.select(addend.negative, negative) ^ total.high.lt(0)) & !(opposes & number.digits.equals(0));

        let [is_nan, is_infinite] = self.special_product(factor);
        let sign = is_infinite.select(negative, addend.is_infinite().select(addend.negative, sign));
        let is_nan = is_nan | addend.is_nan() | (is_infinite & addend.is_infinite() & opposes);
        self.format.round(sign, number).or_special(is_nan, is_infinite | addend.is_infinite())
    }

    /// Long division, by as many digits at a time as a register has to spare.
    pub fn quotient(self, other: Self) -> Self {
        let fraction = self.format.fraction;
        let [a, b] = [self, other].map(|side| side.number().with_top(fraction));
        let (wanted, step, divisor) = (fraction + 3, 62 - fraction, b.digits.max(1));
        let (mut digits, mut rest) = (divisor.like(0), a.digits);
        for done in (0..wanted).step_by(step as usize) {
            let count = step.min(wanted - done);
            digits = (digits << count) + (rest << count) / divisor;
            rest = (rest << count) % divisor;
        }
        let digits = (!other.is_infinite()).select(digits << 1 | rest.differs(0).to(Type::I64), 0);
        let number = Number { digits, exponent: a.exponent - b.exponent - (wanted + 1) };
        let is_undefined = (self.is_zero() & other.is_zero()) | (self.is_infinite() & other.is_infinite());
        self.format
            .round(self.negative ^ other.negative, number)
            .or_special(self.is_nan() | other.is_nan() | is_undefined, self.is_infinite() | other.is_zero())
    }

    /// One digit of the root for each two of the number.
    pub fn sqrt(self) -> Self {
        let Number { digits, exponent } = self.number().with_top(61);
        let (builder, wanted, zero) = (digits.builder(), self.format.fraction + 3, digits.like(0));
        let start = [zero, zero, digits >> (exponent & 1)];
        let last = builder.fold_range(builder.int(0), wanted, 1, &start, |_, state| {
            let (root, rest) = (state[0], state[1] << 2 | (state[2] >> 60 & 3));
            let fits = rest.gt(root << 2);
            vec![root << 1 | fits.to(Type::I64), fits.select(rest - (root << 2 | 1), rest), state[2] << 2]
        });
        let digits = last[0] << 1 | last[1].differs(0).to(Type::I64);
        let half = (exponent + 1).binary(Binary::Sar, 1);
        self.format
            .round(self.negative, Number { digits, exponent: half + (30 - wanted) })
            .or_special(self.is_nan() | (self.negative & !self.is_zero()), self.is_infinite())
    }
}
