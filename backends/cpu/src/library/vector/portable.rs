//! 128-bit vectors in plain Rust, which the compiler maps to SSE2 or NEON.

use std::array::from_fn;
use std::ops::Add;

use half::{bf16, f16};

use super::{Integers, Stored, Target, Vector};

/// What every CPU of the architecture has.
pub struct Portable;

impl Target for Portable {
    type F32 = [f32; 4];
    type F64 = [f64; 2];
    type I32 = [i32; 4];

    #[inline(never)]
    unsafe fn enter<R>(f: impl FnOnce() -> R) -> R {
        f()
    }
}

/// Whether `mul_add` is an instruction, and not a slow call.
const HAS_FMA: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

macro_rules! vector {
    ($scalar:ty, $lanes:literal, $add:path, $mul_add:expr) => {
        impl Vector for [$scalar; $lanes] {
            type Target = Portable;
            type Scalar = $scalar;
            type Lanes<T: Copy> = [T; $lanes];
            const LANES: usize = $lanes;

            #[inline(always)]
            unsafe fn zero() -> Self {
                [Default::default(); $lanes]
            }

            #[inline(always)]
            unsafe fn splat(from: *const $scalar) -> Self {
                // SAFETY: the trait's contract.
                [unsafe { *from }; $lanes]
            }

            #[inline(always)]
            unsafe fn add(self, other: Self) -> Self {
                from_fn(|i| $add(self[i], other[i]))
            }

            #[inline(always)]
            unsafe fn mul_add(self, factor: Self, addend: Self) -> Self {
                from_fn(|i| $mul_add(self[i], factor[i], addend[i]))
            }

            #[inline(always)]
            unsafe fn transpose(rows: &mut [Self; $lanes]) {
                *rows = from_fn(|column| from_fn(|row| rows[row][column]));
            }

            #[inline(always)]
            unsafe fn pick(self, from: Self, sources: &[i32; $lanes]) -> Self {
                from_fn(|i| *from.get(sources[i] as usize).unwrap_or(&self[i]))
            }
        }
    };
}

vector!(f32, 4, Add::add, |a: f32, b, c| if HAS_FMA { a.mul_add(b, c) } else { a * b + c });
vector!(f64, 2, Add::add, |a: f64, b, c| if HAS_FMA { a.mul_add(b, c) } else { a * b + c });
vector!(i32, 4, i32::wrapping_add, |a: i32, b, c| a.wrapping_mul(b).wrapping_add(c));

/// The integer in the low `bits` of `word`.
#[inline(always)]
fn low(word: u64, bits: usize, signed: bool) -> i32 {
    let top = (word as u32) << (32 - bits);
    if signed { top as i32 >> (32 - bits) } else { (top >> (32 - bits)) as i32 }
}

impl Integers for [i32; 4] {
    type Floats = [f32; 4];

    #[inline(always)]
    unsafe fn widen(from: *const u8, bits: usize, signed: bool) -> Self {
        let mut bytes = [0; 8];
        // SAFETY: the trait's contract.
        unsafe { from.copy_to_nonoverlapping(bytes.as_mut_ptr(), bits / 2) };
        from_fn(|i| low(u64::from_le_bytes(bytes) >> (i * bits), bits, signed))
    }

    #[inline(always)]
    unsafe fn nibbles(word: u64, signed: bool) -> Self {
        from_fn(|i| low(word >> (4 * i), 4, signed))
    }

    #[inline(always)]
    unsafe fn narrow(self, to: *mut u8, bits: usize) {
        // SAFETY: the trait's contract.
        unsafe {
            match bits {
                8 => to.cast::<[i8; 4]>().write(self.map(|x| x as i8)),
                16 => to.cast::<[i16; 4]>().write(self.map(|x| x as i16)),
                _ => to.cast::<Self>().write(self),
            }
        }
    }

    #[inline(always)]
    unsafe fn field(self, bits: usize, shift: usize) -> Self {
        self.map(|x| low(x as u64, bits, false) << shift)
    }

    #[inline(always)]
    unsafe fn mul_add_pairs(self, factor: Self, addend: Self) -> Self {
        let [low, high] = [|x: i32| i32::from(x as i16), |x: i32| x >> 16];
        from_fn(|i| {
            (low(self[i]) * low(factor[i])).wrapping_add(high(self[i]) * high(factor[i])).wrapping_add(addend[i])
        })
    }

    #[inline(always)]
    unsafe fn to_floats(self) -> [f32; 4] {
        self.map(|x| x as f32)
    }
}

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
stored!(i32 => [i32; 4], i32::from, i32::from);
stored!(f16 => [f32; 4], f16::to_f32, f16::from_f32);
stored!(bf16 => [f32; 4], |x| f32::from_bits(u32::from(x.to_bits()) << 16), bf16::from_f32);
