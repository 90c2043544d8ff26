//! The fundamental types of PTX.

/// A type, with its width in bits where that varies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Pred,
    Bits(u32),
    Unsigned(u32),
    Signed(u32),
    F16,
    Bf16,
    F16x2,
    Bf16x2,
    F32,
    F64,
}

impl Type {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "pred" => Self::Pred,
            "f16" => Self::F16,
            "bf16" => Self::Bf16,
            "f16x2" => Self::F16x2,
            "bf16x2" => Self::Bf16x2,
            "f32" => Self::F32,
            "f64" => Self::F64,
            _ => match name.split_at_checked(1).filter(|(_, bits)| ["8", "16", "32", "64"].contains(bits))? {
                ("b", bits) => Self::Bits(bits.parse().ok()?),
                ("u", bits) => Self::Unsigned(bits.parse().ok()?),
                ("s", bits) => Self::Signed(bits.parse().ok()?),
                _ => return None,
            },
        })
    }

    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::Pred => 1,
            Self::Bits(bits) | Self::Unsigned(bits) | Self::Signed(bits) => bits,
            Self::F16 | Self::Bf16 => 16,
            Self::F16x2 | Self::Bf16x2 | Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    #[inline]
    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Self::Pred | Self::Bits(_) | Self::Unsigned(_) | Self::Signed(_))
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Signed(_))
    }

    /// The type of each half of a packed pair, or else the type itself.
    pub fn element(self) -> Self {
        match self {
            Self::F16x2 => Self::F16,
            Self::Bf16x2 => Self::Bf16,
            _ => self,
        }
    }

    /// A function that widens a value of this type to 64 bits, whatever lies above it. It does not branch.
    #[inline]
    pub fn extender(self) -> impl Fn(u64) -> u64 + Copy + Send + Sync + 'static {
        let (mask, sign) = (u64::MAX >> (64 - self.bits()), u64::from(self.is_signed()) << (self.bits() - 1));
        move |value| ((value & mask) ^ sign).wrapping_sub(sign)
    }

    /// The number that the bits of an integer stand for.
    #[inline]
    pub fn integer(self, value: u64) -> i128 {
        let extended = self.extender()(value);
        if self.is_signed() { (extended as i64).into() } else { extended.into() }
    }

    /// The bits of the integer of this type that is nearest to a number.
    #[inline]
    pub fn saturate(self, value: i128) -> u64 {
        let lowest = -(i128::from(self.is_signed()) << (self.bits() - 1));
        value.clamp(lowest, lowest + (1 << self.bits()) - 1) as u64
    }
}
