//! The four types of element.

use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

use faer::traits::{ComplexField, ComplexImpl};
use faer::{ColRef, MatRef, c32, c64};

use super::eigen::Eigen;
use crate::Scalar;

/// A real or complex number.
pub trait Number:
    Scalar + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Neg<Output = Self> + AddAssign + SubAssign
{
    /// The distance from 1 to the next number.
    const EPSILON: f64;
    /// The least normal number.
    const LEAST: f64;

    /// The real type of the same precision.
    type Part: Number;
    /// The complex type of the same precision.
    type Complex: Number;
    /// The type of the same kind in double precision.
    type Wide: Double;
    /// The same type, as `faer` wraps it for vectors that keep the parts of a number side by side.
    type Native: ComplexField;

    /// The same value.
    fn exact(self) -> c64;

    /// The nearest value. A real type takes the real part.
    fn nearest(value: c64) -> Self;

    /// The quotient, with no overflow on the way.
    fn over(self, divisor: Self) -> Self;

    /// The complex conjugate.
    fn conjugate(self) -> Self;

    /// The Euclidean length.
    fn length(vector: &[Self]) -> f64;

    /// The value nearest to a real number.
    fn of(value: f64) -> Self {
        Self::nearest(value.into())
    }

    /// The sum of the magnitudes of the parts, by which pivots are chosen.
    fn size(self) -> f64 {
        self.exact().l1_norm()
    }
}

/// A [`Number`] in double precision.
pub trait Double: Number {
    /// What `faer` finds for `a`, given whether the left and the right eigenvectors are wanted.
    fn eigen(a: MatRef<'_, Self>, wanted: [bool; 2]) -> Option<Eigen>;
}

macro_rules! numbers {
    ($($real:ty, $complex:ty);*) => {
        $(impl Number for $real {
            const EPSILON: f64 = <$real>::EPSILON as f64;
            const LEAST: f64 = <$real>::MIN_POSITIVE as f64;

            type Part = Self;
            type Complex = $complex;
            type Wide = f64;
            type Native = Self;

            #[inline(always)]
            fn exact(self) -> c64 {
                f64::from(self).into()
            }

            #[inline(always)]
            fn nearest(value: c64) -> Self {
                value.re as Self
            }

            #[inline(always)]
            fn over(self, divisor: Self) -> Self {
                self / divisor
            }

            #[inline(always)]
            fn conjugate(self) -> Self {
                self
            }

            fn length(vector: &[Self]) -> f64 {
                ColRef::from_slice(vector).norm_l2().into()
            }
        }

        impl Number for $complex {
            const EPSILON: f64 = <$real as Number>::EPSILON;
            const LEAST: f64 = <$real as Number>::LEAST;

            type Part = $real;
            type Complex = Self;
            type Wide = c64;
            type Native = ComplexImpl<$real>;

            #[inline(always)]
            fn exact(self) -> c64 {
                c64::new(self.re.into(), self.im.into())
            }

            #[inline(always)]
            fn nearest(value: c64) -> Self {
                Self::new(value.re as $real, value.im as $real)
            }

            #[inline(always)]
            fn over(self, divisor: Self) -> Self {
                let scale = divisor.re.abs().max(divisor.im.abs());
                self.unscale(scale) / divisor.unscale(scale)
            }

            #[inline(always)]
            fn conjugate(self) -> Self {
                Self::new(self.re, -self.im)
            }

            fn length(vector: &[Self]) -> f64 {
                ColRef::from_slice(vector).norm_l2().into()
            }
        })*
    };
}

numbers!(f32, c32; f64, c64);
