//! The types of array elements.

use std::fmt;

use half::{bf16, f16};
use num_complex::Complex;

/// The family of an element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ElementKind {
    /// True or false.
    Pred,
    /// A two's-complement integer.
    Signed,
    /// An integer without a sign.
    Unsigned,
    /// A binary floating-point number.
    Float,
    /// Two floats: the real part, then the imaginary.
    Complex,
}

macro_rules! element_types {
    ($($variant:ident $name:literal $kind:ident $bits:literal,)*) => {
        /// The type of an array's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum ElementType {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl ElementType {
            /// Every element type.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in HLO text.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The family.
            pub const fn kind(self) -> ElementKind {
                match self { $(Self::$variant => ElementKind::$kind,)* }
            }

            /// The bits that one element takes on a device. A `pred` and a 6-bit float take a byte.
            pub const fn bits(self) -> usize {
                match self { $(Self::$variant => $bits,)* }
            }
        }
    };
}

element_types! {
    Pred "pred" Pred 8,
    S2 "s2" Signed 2,
    S4 "s4" Signed 4,
    S8 "s8" Signed 8,
    S16 "s16" Signed 16,
    S32 "s32" Signed 32,
    S64 "s64" Signed 64,
    U2 "u2" Unsigned 2,
    U4 "u4" Unsigned 4,
    U8 "u8" Unsigned 8,
    U16 "u16" Unsigned 16,
    U32 "u32" Unsigned 32,
    U64 "u64" Unsigned 64,
    F4E2M1FN "f4e2m1fn" Float 4,
    F6E2M3FN "f6e2m3fn" Float 8,
    F6E3M2FN "f6e3m2fn" Float 8,
    F8E3M4 "f8e3m4" Float 8,
    F8E4M3 "f8e4m3" Float 8,
    F8E4M3FN "f8e4m3fn" Float 8,
    F8E4M3FNUZ "f8e4m3fnuz" Float 8,
    F8E4M3B11FNUZ "f8e4m3b11fnuz" Float 8,
    F8E5M2 "f8e5m2" Float 8,
    F8E5M2FNUZ "f8e5m2fnuz" Float 8,
    F8E8M0FNU "f8e8m0fnu" Float 8,
    F16 "f16" Float 16,
    BF16 "bf16" Float 16,
    F32 "f32" Float 32,
    F64 "f64" Float 64,
    C64 "c64" Complex 64,
    C128 "c128" Complex 128,
}

impl ElementType {
    /// The bytes that one element takes in a [`Literal`](crate::Literal), where nothing is packed.
    pub const fn host_bytes(self) -> usize {
        self.bits().div_ceil(8)
    }

    /// The low bits of an element that hold its value. The others are zero.
    pub const fn value_bits(self) -> usize {
        match self {
            Self::Pred => 1,
            Self::F6E2M3FN | Self::F6E3M2FN => 6,
            _ => self.bits(),
        }
    }

    /// A number with each of the [`value_bits`](Self::value_bits) set.
    pub const fn value_mask(self) -> u128 {
        u128::MAX >> (128 - self.value_bits())
    }

    /// Whether several elements share a byte on a device.
    pub const fn is_packed(self) -> bool {
        self.bits() < 8
    }

    /// Whether this is a complex type.
    pub const fn is_complex(self) -> bool {
        matches!(self.kind(), ElementKind::Complex)
    }

    /// The type of each part of a complex number. Any other type is its own.
    pub const fn real(self) -> Self {
        match self {
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            _ => self,
        }
    }

    /// The complex type with parts of this type, if there is one.
    pub const fn complex(self) -> Option<Self> {
        match self {
            Self::F32 => Some(Self::C64),
            Self::F64 => Some(Self::C128),
            _ => None,
        }
    }

    /// Whether this is a real floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self.kind(), ElementKind::Float)
    }

    /// Whether this is a signed or unsigned integer type.
    pub const fn is_integer(self) -> bool {
        matches!(self.kind(), ElementKind::Signed | ElementKind::Unsigned)
    }

    /// Whether this is a signed integer type.
    pub const fn is_signed(self) -> bool {
        matches!(self.kind(), ElementKind::Signed)
    }

    /// The integer type of this kind and width, if there is one.
    pub fn integer(signed: bool, bits: usize) -> Option<Self> {
        Self::ALL.iter().copied().find(|ty| ty.is_integer() && ty.is_signed() == signed && ty.bits() == bits)
    }

    /// Whether this real type is known to hold every value of `narrow`, so that a conversion to it is exact.
    pub fn holds_every(self, narrow: Self) -> bool {
        use ElementKind::*;
        if let (Some(outer), Some(inner)) = (self.float_format(), narrow.float_format()) {
            let extremes = [0, 1, inner.largest()].map(|bits| narrow.decode(bits));
            return !self.lacks_infinities()
                && outer.mantissa_bits >= inner.mantissa_bits
                && extremes.iter().all(|&x| self.decode(self.encode(x)) == x);
        }
        match (narrow.kind(), self.kind()) {
            (Pred, _) => !self.is_float() || self.decode(self.encode(0.0)) == 0.0,
            (Signed, Signed) | (Unsigned, Signed | Unsigned) => self.bits() > narrow.bits(),
            _ => false,
        }
    }

    /// The integer type as wide as this real type.
    pub(crate) fn integer_like(self, signed: bool) -> Self {
        Self::integer(signed, self.bits()).expect("every real width has integer types")
    }

    /// Whether this is a float of under 16 bits, which products do not read.
    pub(crate) const fn is_tiny_float(self) -> bool {
        self.is_float() && self.bits() < 16
    }

    /// The type in which several steps on these elements, such as those of a sum, are computed, so that they round to
    /// this one only once.
    pub(crate) const fn working(self) -> Self {
        if self.is_float() && self.bits() < 32 { Self::F32 } else { self }
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A Rust type that holds one element. There are no others, since their bytes are trusted to be valid elements.
pub trait NativeType: sealed::Sealed + bytemuck::NoUninit + bytemuck::CheckedBitPattern + Send + Sync {
    /// The element type that it stands for.
    const TYPE: ElementType;

    /// Its bits, extended with zeros.
    fn wide_bits(self) -> u128 {
        let mut bits = 0u128;
        bytemuck::bytes_of_mut(&mut bits)[..size_of::<Self>()].copy_from_slice(bytemuck::bytes_of(&self));
        bits
    }
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! native_types {
    ($($rust:ty => $variant:ident),*) => {
        $(impl sealed::Sealed for $rust {}

        impl NativeType for $rust {
            const TYPE: ElementType = ElementType::$variant;
        })*
    };
}

native_types!(
    bool => Pred, i8 => S8, i16 => S16, i32 => S32, i64 => S64, u8 => U8, u16 => U16, u32 => U32, u64 => U64,
    f16 => F16, bf16 => BF16, f32 => F32, f64 => F64, Complex<f32> => C64, Complex<f64> => C128
);
