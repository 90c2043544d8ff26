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
}
