//! Similarity transformations that leave one diagonal below the main one.

use faer::{Mat, MatMut, MatRef};

use super::Number;
use super::copies::{fill, hermitian};
use super::householder::{apply_one, reflect, times};
use super::vectors::{column, subtract_multiple};
use super::work::vectorized;

pub fn hessenberg<T: Number>(a: MatRef<'_, T>, mut packed: MatMut<'_, T>, taus: &mut [T]) {
    let mut work = a.to_owned();
    reduce(&mut work, taus);
    packed.copy_from(&work);
}

/// Leaves the Hessenberg form in `a`, with the reflectors below it.
pub fn reduce<T: Number>(a: &mut Mat<T>, taus: &mut [T]) {
    for (step, tau) in taus.iter_mut().enumerate() {
        let (done, mut rest) = a.as_mut().split_at_col_mut(step + 1);
        let x = &mut column(done, step)[step + 1..];
        *tau = reflect(x);
        if *tau == T::default() {
            continue;
        }
        let v = [&[T::of(1.0)], &x[1..]].concat();
        let image = times(rest.as_ref(), false, MatRef::from_column_major_slice(&v, v.len(), 1));
        vectorized(
            #[inline(always)]
            || {
                for (index, along) in v.iter().enumerate() {
                    subtract_multiple(column(rest.as_mut(), index), image.col_as_slice(0), *tau * along.conjugate());
                }
            },
        );
        apply_one(&v[1..], tau.conjugate(), rest.get_mut(step + 1.., ..));
    }
}

pub fn tridiagonal<T: Number>(
    a: MatRef<'_, T>,
    lower: bool,
    packed: MatMut<'_, T>,
    diagonal: &mut [T::Part],
    beside: &mut [T::Part],
    taus: &mut [T],
) {
    // An upper triangle is reduced from its last column, and is a lower one when rows and columns are reversed.
    let (a, packed) = if lower { (a, packed) } else { (a.reverse_rows_and_cols(), packed.reverse_rows_and_cols_mut()) };
    let mut work = hermitian(a, true);
    reduce(&mut work, taus);
    for (offset, values) in [diagonal, beside].into_iter().enumerate() {
        for (index, value) in values.iter_mut().enumerate() {
            *value = T::Part::nearest(work[(index + offset, index)].exact());
            work[(index + offset, index)] = T::nearest(value.exact());
        }
        if !lower {
            values.reverse();
        }
    }
    if !lower {
        taus.reverse();
    }
    fill(packed, |row, column| if row >= column { work[(row, column)] } else { a[(row, column)] });
}
