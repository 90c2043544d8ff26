//! The four types of element, and copies of matrices between them.

use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

use faer::{ColRef, Mat, MatMut, MatRef, c32, c64};

use super::eigen::Eigen;
use crate::Scalar;

/// A real or complex number.
pub trait Number:
    Scalar + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Neg<Output = Self> + AddAssign + SubAssign
{
    /// The distance from 1 to the next number.
    const EPSILON: f64;

    /// The real type of the same precision.
    type Part: Number;
    /// The complex type of the same precision.
    type Complex: Number;
    /// The type of the same kind in double precision.
    type Wide: Double;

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

            type Part = Self;
            type Complex = $complex;
            type Wide = f64;

            fn exact(self) -> c64 {
                f64::from(self).into()
            }

            fn nearest(value: c64) -> Self {
                value.re as Self
            }

            fn over(self, divisor: Self) -> Self {
                self / divisor
            }

            fn conjugate(self) -> Self {
                self
            }

            fn length(vector: &[Self]) -> f64 {
                ColRef::from_slice(vector).norm_l2().into()
            }
        }

        impl Number for $complex {
            const EPSILON: f64 = <$real as Number>::EPSILON;

            type Part = $real;
            type Complex = Self;
            type Wide = c64;

            fn exact(self) -> c64 {
                c64::new(self.re.into(), self.im.into())
            }

            fn nearest(value: c64) -> Self {
                Self::new(value.re as $real, value.im as $real)
            }

            fn over(self, divisor: Self) -> Self {
                let scale = divisor.re.abs().max(divisor.im.abs());
                self.unscale(scale) / divisor.unscale(scale)
            }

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

/// A column of a matrix that is stored by columns.
pub fn column<T>(a: MatMut<'_, T>, index: usize) -> &mut [T] {
    a.col_mut(index).try_as_col_major_mut().expect("the matrix is stored by columns").as_slice_mut()
}

/// The position of the first of the largest.
pub fn largest(sizes: impl Iterator<Item = f64>) -> usize {
    sizes.enumerate().reduce(|best, next| if next.1 > best.1 { next } else { best }).map_or(0, |best| best.0)
}

/// Writes `entry(row, column)` to each element.
pub fn fill<T>(mut a: MatMut<'_, T>, entry: impl Fn(usize, usize) -> T) {
    for row in 0..a.nrows() {
        for column in 0..a.ncols() {
            a[(row, column)] = entry(row, column);
        }
    }
}

/// Writes to `target` what is nearest to `source` times `scale`, or NaN if there is no source.
pub fn store<T: Number, S: Number>(target: MatMut<'_, T>, source: Option<MatRef<'_, S>>, scale: f64) {
    fill(target, |row, column| source.map_or(T::NAN, |source| T::nearest(source[(row, column)].exact() * scale)));
}

/// As [`store`], for a vector.
pub fn store_vector<T: Number, S: Number>(target: &mut [T], source: Option<&[S]>, scale: f64) {
    for (index, element) in target.iter_mut().enumerate() {
        *element = source.map_or(T::NAN, |source| T::nearest(source[index].exact() * scale));
    }
}

/// `a` in double precision, divided by a power of two that brings it near 1, and that power. There is none if an
/// element is not finite, so no iteration sees one.
pub fn normalized<T: Number>(a: MatRef<'_, T>) -> Option<(Mat<T::Wide>, f64)> {
    let mut most = f64::MIN_POSITIVE;
    for row in 0..a.nrows() {
        for column in 0..a.ncols() {
            let element = a[(row, column)].exact();
            if !(element.re.is_finite() && element.im.is_finite()) {
                return None;
            }
            most = most.max(element.re.abs()).max(element.im.abs());
        }
    }
    let scale = f64::from_bits(most.to_bits() & f64::INFINITY.to_bits());
    Some((Mat::from_fn(a.nrows(), a.ncols(), |row, column| T::Wide::nearest(a[(row, column)].exact() / scale)), scale))
}

/// The Hermitian matrix that has one triangle of `a`.
pub fn hermitian<T: Number>(a: MatRef<'_, T>, lower: bool) -> Mat<T> {
    Mat::from_fn(a.nrows(), a.ncols(), |row, column| match row == column {
        true => T::of(a[(row, row)].exact().re),
        false if (row > column) == lower => a[(row, column)],
        false => a[(column, row)].conjugate(),
    })
}
