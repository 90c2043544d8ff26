//! Math functions on `F32` and `F64`, in kernel IR, so that they fuse and vectorise on every target.
//!
//! Each is within 3 ULPs over its whole range, and an `F32` function uses only 32-bit values. `docs/numerics.md` has
//! the measured errors.

mod angle;
mod bits;
mod erf;
mod exponential;
mod expr;
mod extended;
mod hyperbolic;
mod logarithm;
mod polynomial;
mod power;
mod remainder;
#[rustfmt::skip]
mod tables;
mod trigonometric;

pub(crate) use erf::{erf, erf_inv, erfc};
pub(crate) use exponential::{exp, exp2, expm1, logistic, tanh};
pub(crate) use expr::{Expr, Operand, build, repeat};
pub(crate) use extended::odd_sum;
pub(crate) use hyperbolic::{acosh, asinh, atanh, cosh, sinh};
pub(crate) use logarithm::{log, log1p, log2};
pub(crate) use power::{cbrt, pow, rsqrt};
pub(crate) use remainder::fmod;
pub(crate) use trigonometric::{acos, asin, atan2, cos, sin, tan};
