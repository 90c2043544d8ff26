//! The routines that xlift takes from `faer`, `rustfft` and `realfft`. They start no threads.
//!
//! Those crates are generic, and slow to compile. Here they sit behind functions that are not, in a crate that knows no
//! other part of xlift, so that they compile once.

mod factor;
mod fourier;
mod matrix;

pub use factor::{Factored, Number, Routines, Threads, alone};
pub use faer::{MatMut, MatRef};
pub use fourier::{ComplexToReal, Fft, FftDirection, Real, RealToComplex};
pub use matrix::Scalar;
