//! The four float formats, in every rounding mode.

use half::{bf16, f16};
pub use rustc_apfloat::Round as Rounding;
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use crate::ptx::Type;

pub const NEAREST: Rounding = Rounding::NearestTiesToEven;

/// Evaluates an expression with `$format` standing for the software float of a type.
macro_rules! in_format {
    ($ty:expr, $format:ident => $value:expr) => {
        in_format!($ty, $format => $value, Type::F16 => Half, Type::Bf16 => BFloat, Type::F32 => Single, _ => Double)
    };
    ($ty:expr, $format:ident => $value:expr, $($pattern:pat => $concrete:ty),*) => {
        match $ty {
            $($pattern => {
                type $format = $concrete;
                let value: $format = $value;
                if value.is_nan() { canonical_nan($ty) } else { value.to_bits() as u64 }
            })*
        }
    };
}

pub fn rounding(name: &str) -> Option<Rounding> {
    match name {
        "rn" => Some(NEAREST),
        "rz" => Some(Rounding::TowardZero),
        "rm" => Some(Rounding::TowardNegative),
        "rp" => Some(Rounding::TowardPositive),
        _ => None,
    }
}

pub fn sign_bit(ty: Type) -> u64 {
    1 << (ty.bits() - 1)
}

fn canonical_nan(ty: Type) -> u64 {
    sign_bit(ty) - 1
}

#[inline]
pub fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

#[inline]
pub fn single_bits(value: f32) -> u64 {
    if value.is_nan() { 0x7fff_ffff } else { value.to_bits().into() }
}

pub fn is_subnormal(ty: Type, bits: u64) -> bool {
    let fraction_bits = match ty {
        Type::F16 => 10,
        Type::Bf16 => 7,
        Type::F32 => 23,
        _ => 52,
    };
    (1..1 << fraction_bits).contains(&(bits & (sign_bit(ty) - 1)))
}

/// Replaces a subnormal with a zero of its sign.
pub fn flush(ty: Type, bits: u64) -> u64 {
    if is_subnormal(ty, bits) { bits & sign_bit(ty) } else { bits }
}

/// The exact value of a float.
#[inline]
pub fn widen(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F16 => f16::from_bits(bits as u16).to_f32().into(),
        Type::Bf16 => single(bits << 16).into(),
        Type::F32 => single(bits).into(),
        _ => f64::from_bits(bits),
    }
}

/// Rounds a value once. Only f64 keeps the payload of a NaN.
#[inline]
pub fn narrow(ty: Type, value: f64, rounding: Rounding) -> u64 {
    let is_single = f64::from(value as f32) == value;
    match (ty, rounding) {
        (Type::F64, _) => value.to_bits(),
        (Type::F32, NEAREST) => single_bits(value as f32),
        (Type::F16, NEAREST) if is_single => f16::from_f32(value as f32).to_bits().into(),
        (Type::Bf16, NEAREST) if is_single => bf16::from_f32(value as f32).to_bits().into(),
        _ => narrow_in_software(ty, value, rounding),
    }
}

fn narrow_in_software(ty: Type, value: f64, rounding: Rounding) -> u64 {
    in_format!(ty, F => Double::from_bits(value.to_bits().into()).convert_r(rounding, &mut false).value)
}

pub fn from_integer(ty: Type, value: i128, rounding: Rounding) -> u64 {
    if value.unsigned_abs() <= 1 << 53 {
        return narrow(ty, value as i64 as f64, rounding);
    }
    in_format!(ty, F => F::from_i128_r(value, rounding).value)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Fma,
}

impl Arithmetic {
    /// Only `Fma` uses the third operand.
    pub fn apply(self, ty: Type, operands: [u64; 3], rounding: Rounding) -> u64 {
        in_format!(ty, F => {
            let [a, b, c] = operands.map(|bits| F::from_bits(ty.extender()(bits).into()));
            match self {
                Self::Add => a.add_r(b, rounding).value,
                Self::Subtract => a.sub_r(b, rounding).value,
                Self::Multiply => a.mul_r(b, rounding).value,
                Self::Divide => a.div_r(b, rounding).value,
                Self::Fma => a.mul_add_r(b, c, rounding).value,
            }
        })
    }
}
