//! Loops over one vector, which are inlined so that they take the instructions of their callers.

use faer::MatMut;

use super::Number;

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
