//! Taking floats apart, and putting them together with one rounding. Every number here is an `I64`.

use crate::ir::{Conversion, Relation, Type, Val};

/// `F32` or `F64`.
#[derive(Clone, Copy)]
pub struct Format {
    ty: Type,
    /// The bits that are stored after the leading one.
    pub fraction: i64,
    bias: i64,
}

impl Format {
    pub fn of(ty: Type) -> Self {
        if ty == Type::F32 { Self { ty, fraction: 23, bias: 127 } } else { Self { ty, fraction: 52, bias: 1023 } }
    }

    /// The exponent of the least subnormal.
    fn least(self) -> i64 {
        1 - self.bias - self.fraction
    }

    fn infinity(self) -> i64 {
        (2 * self.bias + 1) << self.fraction
    }

    /// The float nearest to a number, with ties to even.
    pub fn round<'b>(self, negative: Val<'b>, number: Number<'b>) -> Float<'b> {
        let Number { digits, exponent } = number.with_top(62);
        let excess = exponent - self.least();
        let dropped = (excess * -1).max(62 - self.fraction);
        // The leading one adds to the exponent's field, and so does a carry.
        let bits = ((excess + dropped).min(2 * self.bias) << self.fraction) + shift_to_nearest(digits, dropped);
        let magnitude = bits.below(self.infinity()).select(bits, self.infinity());
        Float { format: self, negative, magnitude: digits.differs(0).select(magnitude, 0) }
    }
}

/// `digits * 2^exponent`, with digits below 2^63. If it is not exact, then its last digit is set, and it has at least
/// two more digits than it will be rounded to.
#[derive(Clone, Copy)]
pub struct Number<'b> {
    pub digits: Val<'b>,
    pub exponent: Val<'b>,
}

impl Number<'_> {
    /// With its leading one moved up to this bit.
    pub fn with_top(self, bit: i64) -> Self {
        let shift = self.digits.like(bit) - top_bit(self.digits);
        Self { digits: self.digits << shift, exponent: self.exponent - shift }
    }
}

/// The position of the leading one of a number below 2^63, or -127 for zero.
pub fn top_bit(x: Val) -> Val {
    // Without the bit after it, the number cannot round up to the next power of two.
    ((x & !(x >> 1)).to(Type::F32).bitcast(Type::I32) >> 23).to(Type::I64) - 127
}

/// `x >> amount`, with the last bit set if any that was shifted out was.
pub fn shift_sticky<'b>(x: Val<'b>, amount: Val<'b>) -> Val<'b> {
    (x >> amount) | (x >> amount << amount).differs(x).to(Type::I64)
}

/// A number below 2^63 over a power of two from 2 up, to nearest, with ties to even.
pub fn shift_to_nearest<'b>(x: Val<'b>, amount: Val<'b>) -> Val<'b> {
    (x + (x.like(1) << (amount - 1)) - 1 + (x >> amount & 1)) >> amount
}

/// The sign of a float, and its other bits.
#[derive(Clone, Copy)]
pub struct Float<'b> {
    pub format: Format,
    pub negative: Val<'b>,
    pub magnitude: Val<'b>,
}

impl<'b> Float<'b> {
    /// From a float, or an integer with its bits.
    pub fn new(format: Format, value: Val<'b>) -> Self {
        let bits = value.bitcast(format.ty.integer());
        let magnitude = (bits & (bits.like(-1) >> 1)).convert(Conversion::ZeroExtend, Type::I64);
        Self { format, negative: bits.lt(0), magnitude }
    }

    /// An integer as wide as the format.
    pub fn bits(self) -> Val<'b> {
        let ty = self.format.ty.integer();
        self.magnitude.to(ty) | self.negative.to(ty) << (ty.bits() as usize - 1)
    }

    /// The magnitude, if it is finite.
    pub fn number(self) -> Number<'b> {
        let scale = (self.magnitude >> self.format.fraction).max(1) - 1;
        Number { digits: self.magnitude - (scale << self.format.fraction), exponent: scale + self.format.least() }
    }

    pub fn is_zero(self) -> Val<'b> {
        self.magnitude.equals(0)
    }

    pub fn is_infinite(self) -> Val<'b> {
        self.magnitude.equals(self.format.infinity())
    }

    pub fn is_nan(self) -> Val<'b> {
        self.magnitude.gt(self.format.infinity())
    }

    pub fn negated(self) -> Self {
        Self { negative: !self.negative, ..self }
    }

    /// `if condition { other } else { self }`
    pub fn unless(self, condition: Val<'b>, other: Self) -> Self {
        let negative = condition.select(other.negative, self.negative);
        Self { negative, magnitude: condition.select(other.magnitude, self.magnitude), ..self }
    }

    /// NaN if the first holds, and otherwise infinite if the second does.
    pub fn or_special(self, is_nan: Val<'b>, is_infinite: Val<'b>) -> Self {
        let infinity = self.magnitude.like(self.format.infinity());
        let quiet = infinity | 1i64 << (self.format.fraction - 1);
        Self { magnitude: is_nan.select(quiet, is_infinite.select(infinity, self.magnitude)), ..self }
    }

    /// The negation of a number if this is negative.
    pub fn signed(self, magnitude: Val<'b>) -> Val<'b> {
        self.negative.select(magnitude * -1, magnitude)
    }

    pub fn compare(self, relation: Relation, other: Self) -> Val<'b> {
        let holds = self.signed(self.magnitude).compare(relation, other.signed(other.magnitude));
        let is_unordered = self.is_nan() | other.is_nan();
        if relation == Relation::Ne { holds | is_unordered } else { holds & !is_unordered }
    }
}
