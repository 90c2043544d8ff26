//! The types of array elements.

use std::fmt;

use half::{bf16, f16};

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

            /// The bits that one element takes on a device. A `pred` takes a byte.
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
    F16 "f16" Float 16,
    BF16 "bf16" Float 16,
    F32 "f32" Float 32,
    F64 "f64" Float 64,
}

impl ElementType {
    /// The bytes that one element takes in a [`Literal`](crate::Literal), where nothing is packed.
    pub const fn host_bytes(self) -> usize {
        self.bits().div_ceil(8)
    }

    /// Whether several elements share a byte on a device.
    pub const fn is_packed(self) -> bool {
        self.bits() < 8
    }

    /// Whether this is a floating-point type.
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
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A Rust type that holds one element.
pub trait NativeType: bytemuck::NoUninit + bytemuck::CheckedBitPattern + Send + Sync {
    /// The element type that it stands for.
    const TYPE: ElementType;
}

macro_rules! native_types {
    ($($rust:ty => $variant:ident),*) => {
        $(impl NativeType for $rust {
            const TYPE: ElementType = ElementType::$variant;
        })*
    };
}

native_types!(
    bool => Pred, i8 => S8, i16 => S16, i32 => S32, i64 => S64, u8 => U8, u16 => U16, u32 => U32, u64 => U64,
    f16 => F16, bf16 => BF16, f32 => F32, f64 => F64
);
