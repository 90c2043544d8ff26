//! 128-bit vectors in plain Rust, which the compiler maps to SSE2 or NEON.

use std::array::from_fn;

use half::{bf16, f16};

use super::{Stored, Target, Vector};

/// What every CPU of the architecture has.
pub struct Portable;

impl Target for Portable {
    type F32 = [f32; 4];
    type F64 = [f64; 2];

    #[inline(never)]
    unsafe fn enter<R>(f: impl FnOnce() -> R) -> R {
        f()
    }
}

/// Whether `mul_add` is an instruction, and not a slow call.
const HAS_FMA: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

macro_rules! vector {
    ($scalar:ty, $lanes:literal) => {
        impl Vector for [$scalar; $lanes] {
            type Target = Portable;
            type Scalar = $scalar;
            type Lanes<T: Copy> = [T; $lanes];
            const LANES: usize = $lanes;

            #[inline(always)]
            unsafe fn zero() -> Self {
                [0.0; $lanes]
            }

            #[inline(always)]
            unsafe fn splat(from: *const $scalar) -> Self {
                // SAFETY: the trait's contract.
                [unsafe { *from }; $lanes]
            }

            #[inline(always)]
            unsafe fn add(self, other: Self) -> Self {
                from_fn(|i| self[i] + other[i])
            }

            #[inline(always)]
            unsafe fn mul_add(self, factor: Self, addend: Self) -> Self {
                from_fn(
                    |i| if HAS_FMA { self[i].mul_add(factor[i], addend[i]) } else { self[i] * factor[i] + addend[i] },
                )
            }

            #[inline(always)]
            unsafe fn transpose(rows: &mut [Self; $lanes]) {
                *rows = from_fn(|column| from_fn(|row| rows[row][column]));
            }
        }
    };
}

vector!(f32, 4);
vector!(f64, 2);

macro_rules! stored {
    ($stored:ty => [$scalar:ty; $lanes:literal], $widen:expr, $narrow:expr) => {
        impl Stored<[$scalar; $lanes]> for $stored {
            #[inline(always)]
            unsafe fn load(from: *const Self) -> [$scalar; $lanes] {
                // SAFETY: the trait's contract.
                unsafe { from.cast::<[Self; $lanes]>().read() }.map($widen)
            }

            #[inline(always)]
            unsafe fn store(to: *mut Self, value: [$scalar; $lanes]) {
                // SAFETY: the trait's contract.
                unsafe { to.cast::<[Self; $lanes]>().write(value.map($narrow)) }
            }
        }
    };
}

stored!(f32 => [f32; 4], f32::from, f32::from);
stored!(f64 => [f64; 2], f64::from, f64::from);
stored!(f16 => [f32; 4], f16::to_f32, f16::from_f32);
stored!(bf16 => [f32; 4], |x| f32::from_bits(u32::from(x.to_bits()) << 16), bf16::from_f32);
