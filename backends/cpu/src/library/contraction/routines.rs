//! The routines that depend on the types and the instruction set. All else about a product works on bytes.

use half::{bf16, f16};
use xlift_codegen::library::Contraction;
use xlift_hlo::ElementType::{self, BF16, F16, F32, F64, S4, S8, S16, S32, U4, U8, U32};

use super::ahead::Ahead;
use super::multiplier::{Multiplier, Pairs, Rounded, Singles};
use super::pack::{Fields, Pack, Scalars, pack};
use super::problem::is_ordered;
use super::source::{AsFloats, Narrow, Whole};
use super::unpack::{Unpack, add, unpack};
use super::{inner, kernel};
#[cfg(target_arch = "x86_64")]
use crate::library::vector::avx512::Avx512;
use crate::library::vector::portable::Portable;
use crate::library::vector::{Registers, Stored, Target, Vector};

/// Whether a product in the type `multiplied` can read an operand that is `stored` in this type.
pub const fn reads(stored: ElementType, multiplied: ElementType) -> bool {
    match multiplied {
        F64 => matches!(stored, F64),
        F16 | BF16 | F32 => matches!(stored, S4 | U4 | S8 | U8 | S16 | F16 | BF16 | F32),
        S32 | U32 => matches!(stored, S4 | U4 | S8 | U8 | S16 | S32 | U32),
        _ => false,
    }
}

/// What one product is computed with.
#[derive(Clone, Copy)]
pub(super) struct Routines {
    pub lanes: usize,
    pub scalar_bytes: usize,
    /// The terms that share a scalar of a packed operand.
    pub group: usize,
    pub tile_vectors: usize,
    /// The bytes of the second-level cache that one operand may fill.
    pub cache_bytes: usize,
    pub multiply: unsafe fn(&kernel::Strip<'_>, &mut Ahead),
    pub multiply_inner: Option<unsafe fn(&inner::Strip<'_>, &mut Ahead)>,
    /// For the left operand and the right.
    pub pack: [Pack; 2],
    /// The left operand's bias, and what cancels it in a panel of some lines and columns.
    pub bias: i32,
    pub cancel_bias: Option<unsafe fn(*mut u8, usize, usize, i32)>,
    pub add: unsafe fn(*const u8, usize, *mut u8),
    pub unpack: Unpack,
}

impl Routines {
    /// Those for `call`, with operands of the types `stored` on the left and the right.
    pub fn new(call: &Contraction, stored: [ElementType; 2], registers: Registers) -> Self {
        match registers {
            Registers::Portable => Self { multiply_inner: None, ..Self::for_target::<Portable>(call, stored) },
            #[cfg(target_arch = "x86_64")]
            Registers::Avx2 => Self::for_target::<crate::library::vector::avx2::Avx2>(call, stored),
            #[cfg(target_arch = "x86_64")]
            Registers::Avx512 => {
                use super::multiplier::vnni::{Quads, cancel_bias};

                let routines = Self::for_target::<Avx512>(call, stored);
                let has_bytes = stored[0].bits() <= 8 && matches!(stored[1], S4 | U4 | S8);
                if call.operands.is_float() || !has_bytes || !Avx512::has_vnni() {
                    return routines;
                }
                let bias = if stored[0].is_signed() { 128 } else { 0 };
                Self { bias, cancel_bias: Some(cancel_bias), ..Self::of::<_, Quads>(routines.pack) }
            }
        }
    }

    /// Faster ones for [`kernel`] alone, if the operands are `bf16` and the machine multiplies pairs of them. The depth
    /// must be even.
    pub fn in_pairs(self, call: &Contraction, registers: Registers) -> Option<Self> {
        #[cfg(target_arch = "x86_64")]
        if registers == Registers::Avx512 && call.stored == [BF16; 2] && Avx512::has_fast_bf16() {
            let pack = [pack_integers::<Avx512>(S16); 2];
            return Some(Self { group: 2, multiply: super::halves::multiply, multiply_inner: None, pack, ..self });
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = (call, registers);
        None
    }

    fn for_target<T: Target>(call: &Contraction, stored: [ElementType; 2]) -> Self
    where
        f16: Stored<T::F32>,
        bf16: Stored<T::F32>,
    {
        match call.operands {
            F64 => Self::of_floats::<T::F64>(call, [pack_scalars::<T::F64>(); 2]),
            S32 | U32 if stored.iter().all(|side| side.bits() <= 16) => {
                Self::of::<T::I32, Pairs>(stored.map(pack_integers::<T>))
            }
            S32 | U32 => Self::of::<T::I32, Singles>(stored.map(pack_integers::<T>)),
            _ => {
                let routines = Self::of_floats::<T::F32>(call, stored.map(pack_floats::<T>));
                match call.result {
                    F16 => Self { unpack: unpack::<T::F32, f16>, ..routines },
                    BF16 => Self { unpack: unpack::<T::F32, bf16>, ..routines },
                    _ => routines,
                }
            }
        }
    }

    fn of_floats<V: Vector>(call: &Contraction, pack: [Pack; 2]) -> Self {
        if is_ordered(call) {
            return Self::of::<V, Rounded>(pack);
        }
        Self { multiply_inner: Some(inner::multiply::<V>), ..Self::of::<V, Singles>(pack) }
    }

    fn of<V: Vector, M: Multiplier<V>>(pack: [Pack; 2]) -> Self {
        Self {
            lanes: V::LANES,
            scalar_bytes: size_of::<V::Scalar>(),
            group: M::GROUP,
            tile_vectors: V::Target::TILE_VECTORS,
            cache_bytes: V::Target::L2_SHARE,
            multiply: kernel::multiply::<V, M>,
            multiply_inner: None,
            pack,
            bias: 0,
            cancel_bias: None,
            add: add::<V>,
            unpack: unpack::<V, V::Scalar>,
        }
    }

    /// The columns of a full tile.
    pub fn tile_columns(&self) -> usize {
        self.tile_vectors * self.lanes
    }

    /// Whether elements of this size are the vector's own scalars.
    pub fn is_scalar(&self, bits: usize) -> bool {
        bits == 8 * self.scalar_bytes
    }
}

fn pack_scalars<V: Vector>() -> Pack {
    pack::<Whole<V, V::Scalar>, Scalars>
}

fn pack_floats<T: Target>(stored: ElementType) -> Pack
where
    f16: Stored<T::F32>,
    bf16: Stored<T::F32>,
{
    match stored {
        S4 => pack::<AsFloats<Narrow<T::I32, 4, true>>, Scalars>,
        U4 => pack::<AsFloats<Narrow<T::I32, 4, false>>, Scalars>,
        S8 => pack::<AsFloats<Narrow<T::I32, 8, true>>, Scalars>,
        U8 => pack::<AsFloats<Narrow<T::I32, 8, false>>, Scalars>,
        S16 => pack::<AsFloats<Narrow<T::I32, 16, true>>, Scalars>,
        F16 => pack::<Whole<T::F32, f16>, Scalars>,
        BF16 => pack::<Whole<T::F32, bf16>, Scalars>,
        F32 => pack_scalars::<T::F32>(),
        _ => unreachable!("a product of floats does not read {stored}"),
    }
}

fn pack_integers<T: Target>(stored: ElementType) -> Pack {
    match stored {
        S4 => pack::<Narrow<T::I32, 4, true>, Fields<T::I32>>,
        U4 => pack::<Narrow<T::I32, 4, false>, Fields<T::I32>>,
        S8 => pack::<Narrow<T::I32, 8, true>, Fields<T::I32>>,
        U8 => pack::<Narrow<T::I32, 8, false>, Fields<T::I32>>,
        S16 => pack::<Narrow<T::I32, 16, true>, Fields<T::I32>>,
        S32 | U32 => pack_scalars::<T::I32>(),
        _ => unreachable!("a product of integers does not read {stored}"),
    }
}
