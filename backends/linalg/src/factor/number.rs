//! The four types of element, and copies of matrices between them.

use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

use faer::traits::{ComplexField, ComplexImpl};
use faer::{ColRef, Mat, MatMut, MatRef, c32, c64};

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

/// A column of a matrix that is stored by columns.
#[inline(always)]
pub fn column<T>(a: MatMut<'_, T>, index: usize) -> &mut [T] {
    a.col_mut(index).try_as_col_major_mut().expect("the matrix is stored by columns").as_slice_mut()
}

/// Divides each element.
#[inline(always)]
pub fn divide<T: Number>(x: &mut [T], divisor: T) {
    for element in x {
        *element = element.over(divisor);
    }
}

/// Subtracts `weight` times `v` from `x`.
#[inline(always)]
pub fn subtract_multiple<T: Number>(x: &mut [T], v: &[T], weight: T) {
    for (element, &along) in x.iter_mut().zip(v) {
        *element -= along * weight;
    }
}

/// The sum of the products of the conjugates of `v` with `x`.
#[inline(always)]
pub fn inner_product<T: Number>(v: &[T], x: &[T]) -> T {
    const LANES: usize = 16;
    let ((whole, rest), (others, other_rest)) = (v.as_chunks::<LANES>(), x.as_chunks::<LANES>());
    let mut sum = T::default();
    if !whole.is_empty() {
        let mut sums = [sum; LANES];
        for (v, x) in whole.iter().zip(others) {
            for lane in 0..LANES {
                sums[lane] += v[lane].conjugate() * x[lane];
            }
        }
        for lane in 0..LANES / 4 {
            sum += (sums[lane] + sums[lane + LANES / 2]) + (sums[lane + LANES / 4] + sums[lane + 3 * LANES / 4]);
        }
    }
    for (along, &element) in rest.iter().zip(other_rest) {
        sum += along.conjugate() * element;
    }
    sum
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

/// Writes to `target` what `convert` makes of each element of `source`. One is often stored by rows and the other by
/// columns, so it goes by tiles.
#[inline(always)]
fn convert_into<T: Number, S: Number>(mut target: MatMut<'_, T>, source: MatRef<'_, S>, convert: impl Fn(S) -> T) {
    const TILE: usize = 16;
    assert!(target.shape() == source.shape());
    let tiles = |size: usize| (0..size).step_by(TILE).map(move |start| start..size.min(start + TILE));
    for rows in tiles(source.nrows()) {
        for columns in tiles(source.ncols()) {
            for column in columns {
                for row in rows.clone() {
                    // SAFETY: both have this element.
                    unsafe {
                        *target.as_mut().get_mut_unchecked(row, column) = convert(*source.get_unchecked(row, column))
                    };
                }
            }
        }
    }
}

/// Copies between matrices that may be stored differently.
pub fn copy<T: Number>(target: MatMut<'_, T>, source: MatRef<'_, T>) {
    convert_into(target, source, |element| element);
}

/// A copy that is stored by columns.
pub fn by_columns<T: Number>(a: MatRef<'_, T>) -> Mat<T> {
    let mut owned = Mat::zeros(a.nrows(), a.ncols());
    copy(owned.as_mut(), a);
    owned
}

/// Writes to `target` what is nearest to `source` times `scale`, or NaN if there is no source.
pub fn store<T: Number, S: Number>(mut target: MatMut<'_, T>, source: Option<MatRef<'_, S>>, scale: f64) {
    match source {
        Some(source) => convert_into(target, source, |element| T::nearest(element.exact() * scale)),
        None => target.fill(T::NAN),
    }
}

/// As [`store`], for a vector.
pub fn store_vector<T: Number, S: Number>(target: &mut [T], source: Option<&[S]>, scale: f64) {
    for (index, element) in target.iter_mut().enumerate() {
        *element = source.map_or(T::NAN, |source| T::nearest(source[index].exact() * scale));
    }
}

/// `a` in the precision of `W`, divided by a power of two that brings it near 1, and that power. There is none if an
/// element is not finite, so no iteration sees one. Rows of zeros make the rows a multiple of `unit`.
pub fn normalized<T: Number, W: Number>(a: MatRef<'_, T>, unit: usize) -> Option<(Mat<W>, f64)> {
    let mut most = f64::MIN_POSITIVE.to_bits();
    let lines = if a.row_stride() == 1 { a } else { a.transpose() };
    for line in lines.col_iter() {
        for element in line.try_as_col_major().expect("rows or columns are contiguous").as_slice() {
            let element = element.exact();
            most = most.max(element.re.abs().to_bits().max(element.im.abs().to_bits()));
        }
    }
    let scale = f64::from_bits(most & f64::INFINITY.to_bits());
    scale.is_finite().then(|| {
        let mut scaled = Mat::zeros(a.nrows().next_multiple_of(unit), a.ncols());
        store(scaled.get_mut(..a.nrows(), ..), Some(a), scale.recip());
        (scaled, scale)
    })
}

/// The Hermitian matrix that has one triangle of `a`.
pub fn hermitian<T: Number>(a: MatRef<'_, T>, lower: bool) -> Mat<T> {
    let mut whole = Mat::zeros(a.nrows(), a.ncols());
    convert_into(whole.as_mut(), if lower { a } else { a.transpose() }, |x| if lower { x } else { x.conjugate() });
    for column in 0..a.ncols() {
        whole[(column, column)] = T::of(a[(column, column)].exact().re);
        for row in 0..column {
            whole[(row, column)] = whole[(column, row)].conjugate();
        }
    }
    whole
}
