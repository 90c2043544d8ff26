//! How each floating-point type spends its bits.

use crate::ElementType;

/// The encodings that are not finite numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NonFinite {
    /// The top exponent holds the infinities and the NaNs.
    Ieee,
    /// There is no infinity. All ones, with either sign, is NaN.
    NanAtTop,
    /// There is no infinity and no -0, whose encoding is NaN.
    NanAtNegativeZero,
    /// Every encoding is a finite number.
    None,
}

/// The fields of a binary floating-point type, from the highest bit: sign, exponent, mantissa.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatFormat {
    /// Whether there is a sign bit.
    pub is_signed: bool,
    /// The width of the exponent.
    pub exponent_bits: u32,
    /// The width of the mantissa, without its hidden bit. With none, there is no zero and no subnormal.
    pub mantissa_bits: u32,
    /// The exponent field of 1.
    pub bias: i32,
    /// What is not a finite number.
    pub non_finite: NonFinite,
}

impl ElementType {
    /// The format of a real floating-point type.
    pub const fn float_format(self) -> Option<FloatFormat> {
        let (exponent_bits, mantissa_bits, bias, non_finite) = match self {
            Self::F4E2M1FN => (2, 1, 1, NonFinite::None),
            Self::F6E2M3FN => (2, 3, 1, NonFinite::None),
            Self::F6E3M2FN => (3, 2, 3, NonFinite::None),
            Self::F8E3M4 => (3, 4, 3, NonFinite::Ieee),
            Self::F8E4M3 => (4, 3, 7, NonFinite::Ieee),
            Self::F8E4M3FN => (4, 3, 7, NonFinite::NanAtTop),
            Self::F8E4M3FNUZ => (4, 3, 8, NonFinite::NanAtNegativeZero),
            Self::F8E4M3B11FNUZ => (4, 3, 11, NonFinite::NanAtNegativeZero),
            Self::F8E5M2 => (5, 2, 15, NonFinite::Ieee),
            Self::F8E5M2FNUZ => (5, 2, 16, NonFinite::NanAtNegativeZero),
            Self::F8E8M0FNU => (8, 0, 127, NonFinite::NanAtTop),
            Self::F16 => (5, 10, 15, NonFinite::Ieee),
            Self::BF16 => (8, 7, 127, NonFinite::Ieee),
            Self::F32 => (8, 23, 127, NonFinite::Ieee),
            Self::F64 => (11, 52, 1023, NonFinite::Ieee),
            _ => return None,
        };
        let is_signed = !matches!(self, Self::F8E8M0FNU);
        Some(FloatFormat { is_signed, exponent_bits, mantissa_bits, bias, non_finite })
    }

    /// Whether this is a float with no infinities. Its bits may not be in the order of a sign and a magnitude.
    pub(crate) fn lacks_infinities(self) -> bool {
        self.float_format().is_some_and(|format| format.non_finite != NonFinite::Ieee)
    }

    /// The exact value of the float with these bits.
    ///
    /// # Panics
    /// If this is not a real floating-point type.
    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
            _ => self.float_format().expect("only floats are decoded").decode(bits),
        }
    }

    /// The bits of the float nearest to `x`, with ties to even.
    ///
    /// As in XLA, a type with no infinity overflows to NaN. One with no NaN either saturates, and makes -0 of NaN.
    /// `f8e8m0fnu` rounds ties up, makes NaN of all that is not positive, and underflows to its least value.
    ///
    /// # Panics
    /// If this is not a real floating-point type.
    #[inline]
    pub fn encode(self, x: f64) -> u64 {
        match self {
            Self::F32 => (x as f32).to_bits().into(),
            Self::F64 => x.to_bits(),
            _ => self.float_format().expect("only floats are encoded").encode(x),
        }
    }
}

const F64_MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const F64_BIAS: i32 = f64::MAX_EXP - 1;

impl FloatFormat {
    /// The bit above the exponent, which is the sign if there is one.
    pub const fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.mantissa_bits)
    }

    /// The bits of the largest finite number.
    pub const fn largest(self) -> u64 {
        let all_ones = self.sign_bit() - 1;
        match self.non_finite {
            NonFinite::Ieee => all_ones - (1 << self.mantissa_bits),
            NonFinite::NanAtTop => all_ones - 1,
            NonFinite::NanAtNegativeZero | NonFinite::None => all_ones,
        }
    }

    /// The exponent of the least normal number.
    pub const fn least_exponent(self) -> i32 {
        (self.mantissa_bits > 0) as i32 - self.bias
    }

    /// For formats narrower than `f64`, as is `encode`.
    fn decode(self, bits: u64) -> f64 {
        let (is_negative, magnitude) = (bits & self.sign_bit() != 0, bits & (self.sign_bit() - 1));
        let value = if self.non_finite == NonFinite::NanAtNegativeZero && bits == self.sign_bit() {
            f64::NAN
        } else if magnitude <= self.largest() {
            let exponent = ((magnitude >> self.mantissa_bits) as i32 - self.bias).max(self.least_exponent());
            (magnitude as i64 - self.origin(exponent)) as f64 * power_of_two(exponent - self.mantissa_bits as i32)
        } else {
            match (self.non_finite, magnitude - self.largest() - 1) {
                (NonFinite::Ieee, 0) => f64::INFINITY,
                (_, payload) => f64::from_bits(f64::NAN.to_bits() | payload << self.missing_bits()),
            }
        };
        if is_negative { -value } else { value }
    }

    fn encode(self, x: f64) -> u64 {
        let (sign, beyond) = (if x.is_sign_negative() { self.sign_bit() } else { 0 }, self.largest() + 1);
        if !self.is_signed && (x <= 0.0 || x.is_nan()) {
            return beyond;
        }
        if x.is_nan() {
            let mantissa = (x.to_bits() | f64::NAN.to_bits()) >> self.missing_bits() & ((1 << self.mantissa_bits) - 1);
            return match self.non_finite {
                NonFinite::Ieee => sign | beyond | mantissa,
                NonFinite::NanAtTop => sign | beyond,
                NonFinite::NanAtNegativeZero | NonFinite::None => self.sign_bit(),
            };
        }
        let exponent = (x.abs().to_bits() >> F64_MANTISSA_BITS) as i32 - F64_BIAS;
        let exponent = exponent.clamp(self.least_exponent(), 1 << self.exponent_bits);
        let steps = (x.abs() * power_of_two(self.mantissa_bits as i32 - exponent)).round_ties_even();
        let magnitude = (self.origin(exponent) as f64 + steps) as u64;
        match self.non_finite {
            NonFinite::None => sign | magnitude.min(self.largest()),
            NonFinite::NanAtNegativeZero if magnitude == 0 => 0,
            // For a format whose NaN is -0, `beyond` is that.
            _ => sign | magnitude.min(beyond),
        }
    }

    /// The encodings of numbers with this exponent count their last places from here, hidden bit included.
    fn origin(self, exponent: i32) -> i64 {
        i64::from(exponent + self.bias - 1) << self.mantissa_bits
    }

    /// How much shorter the mantissa is than that of an `f64`.
    fn missing_bits(self) -> u32 {
        F64_MANTISSA_BITS - self.mantissa_bits
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + F64_BIAS) as u64) << F64_MANTISSA_BITS)
}

#[cfg(test)]
mod tests {
    use ElementType::*;
    use half::{bf16, f16};

    use super::*;

    #[test]
    fn sixteen_bit_floats_decode_as_the_half_crate_says() {
        for bits in 0..=u16::MAX {
            assert_eq!(F16.decode(bits.into()).to_bits(), f16::from_bits(bits).to_f64().to_bits());
            assert_eq!(BF16.decode(bits.into()).to_bits(), bf16::from_bits(bits).to_f64().to_bits());
        }
    }

    #[test]
    fn narrow_floats_round_once_around_every_tie() {
        for &ty in ElementType::ALL.iter().filter(|ty| ty.is_float() && ty.bits() < 32) {
            for below in 0..ty.float_format().unwrap().largest() {
                let (low, high) = (ty.decode(below), ty.decode(below + 1));
                let (tie, even) = (low.midpoint(high), if ty == F8E8M0FNU { below + 1 } else { below + below % 2 });
                let rounded = [low, tie.next_down(), tie, tie.next_up(), high].map(|x| ty.encode(x));
                assert_eq!(rounded, [below, below, even, below + 1, below + 1], "{ty} {tie}");
            }
        }
    }

    #[test]
    fn limits_and_special_values_are_those_of_xla() {
        let inputs = [0.0, -0.0, f64::NAN, f64::INFINITY, -1e300, -1.0, 1e-300, -1e-300, 464.0, 465.0];
        let cases: [(ElementType, f64, [u64; 10]); 11] = [
            (F4E2M1FN, 6.0, [0, 0x8, 0x8, 0x7, 0xf, 0xa, 0, 0x8, 0x7, 0x7]),
            (F6E2M3FN, 7.5, [0, 0x20, 0x20, 0x1f, 0x3f, 0x28, 0, 0x20, 0x1f, 0x1f]),
            (F6E3M2FN, 28.0, [0, 0x20, 0x20, 0x1f, 0x3f, 0x2c, 0, 0x20, 0x1f, 0x1f]),
            (F8E3M4, 15.5, [0, 0x80, 0x78, 0x70, 0xf0, 0xb0, 0, 0x80, 0x70, 0x70]),
            (F8E4M3, 240.0, [0, 0x80, 0x7c, 0x78, 0xf8, 0xb8, 0, 0x80, 0x78, 0x78]),
            (F8E4M3FN, 448.0, [0, 0x80, 0x7f, 0x7f, 0xff, 0xb8, 0, 0x80, 0x7e, 0x7f]),
            (F8E4M3FNUZ, 240.0, [0, 0, 0x80, 0x80, 0x80, 0xc0, 0, 0, 0x80, 0x80]),
            (F8E4M3B11FNUZ, 30.0, [0, 0, 0x80, 0x80, 0x80, 0xd8, 0, 0, 0x80, 0x80]),
            (F8E5M2, 57344.0, [0, 0x80, 0x7e, 0x7c, 0xfc, 0xbc, 0, 0x80, 0x5f, 0x5f]),
            (F8E5M2FNUZ, 57344.0, [0, 0, 0x80, 0x80, 0x80, 0xc0, 0, 0, 0x63, 0x63]),
            (F8E8M0FNU, 2f64.powi(127), [0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0, 0xff, 0x88, 0x88]),
        ];
        for (ty, largest, expected) in cases {
            let format = ty.float_format().unwrap();
            assert_eq!((ty.decode(format.largest()), inputs.map(|x| ty.encode(x))), (largest, expected), "{ty}");
            assert_eq!(ty.decode(ty.encode(f64::NAN)).is_nan(), format.non_finite != NonFinite::None, "{ty}");
        }
    }
}
