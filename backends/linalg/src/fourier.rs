//! Plans for Fourier transforms in one dimension. None scales its result.

use std::sync::Arc;

use realfft::RealFftPlanner;
pub use realfft::{ComplexToReal, RealToComplex};
pub use rustfft::{Fft, FftDirection};
use rustfft::{FftNum, FftPlanner};

/// The type of a real signal, and of each part of a complex one.
pub trait Real: FftNum {
    /// The nearest value.
    fn rounded(value: f64) -> Self;
    /// Plans a transform of complex numbers.
    fn complex_fft(length: usize, direction: FftDirection) -> Arc<dyn Fft<Self>>;
    /// Plans the transform of a real signal to half of its spectrum.
    fn real_fft(length: usize) -> Arc<dyn RealToComplex<Self>>;
    /// Plans the inverse of [`real_fft`](Self::real_fft).
    fn inverse_real_fft(length: usize) -> Arc<dyn ComplexToReal<Self>>;
}

macro_rules! reals {
    ($($real:ty),*) => {
        $(impl Real for $real {
            #[inline]
            fn rounded(value: f64) -> Self {
                value as Self
            }

            #[inline(never)]
            fn complex_fft(length: usize, direction: FftDirection) -> Arc<dyn Fft<Self>> {
                FftPlanner::new().plan_fft(length, direction)
            }

            #[inline(never)]
            fn real_fft(length: usize) -> Arc<dyn RealToComplex<Self>> {
                RealFftPlanner::new().plan_fft_forward(length)
            }

            #[inline(never)]
            fn inverse_real_fft(length: usize) -> Arc<dyn ComplexToReal<Self>> {
                RealFftPlanner::new().plan_fft_inverse(length)
            }
        })*
    };
}

reals!(f32, f64);
