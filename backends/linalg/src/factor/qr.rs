//! QR factorizations, and products with their `Q`.

use faer::{Mat, MatMut, MatRef};

use super::Number;
use super::copies::{adjoint_of, by_columns, copy, fill};
use super::householder::{BLOCK, FEW, apply, apply_one, product, reflect};
use super::vectors::{column, largest};
use super::work::Threads;

pub fn qr<T: Number>(a: MatRef<'_, T>, packed: MatMut<'_, T>, taus: &mut [T], threads: &Threads<'_>) {
    let mut work = by_columns(a);
    factor(work.as_mut(), taus, BLOCK, threads);
    copy(packed, work.as_ref());
}

/// Factors `a`, which is stored by columns, in panels of `width`.
pub fn factor<T: Number>(mut a: MatMut<'_, T>, taus: &mut [T], width: usize, threads: &Threads<'_>) {
    let width = if a.nrows() * a.ncols() < FEW || width < 4 { 1 } else { width };
    for (block, taus) in taus.chunks_mut(width).enumerate() {
        let start = block * width;
        let (mut panel, rest) = a.as_mut().get_mut(start.., start..).split_at_col_mut(taus.len());
        match taus {
            [tau] => {
                let v = column(panel, 0);
                *tau = reflect(v);
                apply_one(&v[1..], tau.conjugate(), rest);
            }
            _ => {
                factor(panel.as_mut(), taus, width / 4, threads);
                apply(panel.as_ref(), taus, true, rest, threads);
            }
        }
    }
}

pub fn pivoted_qr<T: Number>(
    a: MatRef<'_, T>,
    leads: &[i32],
    mut packed: MatMut<'_, T>,
    origins: &mut [i32],
    taus: &mut [T],
) {
    origins.iter_mut().zip(1..).for_each(|(origin, number)| *origin = number);
    let mut leading = 0;
    for index in (0..leads.len()).filter(|&index| leads[index] != 0) {
        origins.swap(leading, index);
        leading += 1;
    }
    let mut work = Mat::from_fn(a.nrows(), a.ncols(), |row, column| a[(row, origins[column] as usize - 1)]);
    // The length of what is left of each column, and what that was when it was last summed.
    let mut lengths: Vec<_> = (0..a.ncols()).map(|index| [T::length(work.col_as_slice(index)); 2]).collect();
    for (step, tau) in taus.iter_mut().enumerate() {
        let pivot = step + if step < leading { 0 } else { largest(lengths[step..].iter().map(|length| length[0])) };
        faer::perm::swap_cols_idx(work.as_mut(), step, pivot);
        origins.swap(step, pivot);
        lengths.swap(step, pivot);
        let (first, mut rest) = work.get_mut(step.., step..).split_at_col_mut(1);
        let v = column(first, 0);
        *tau = reflect(v);
        apply_one(&v[1..], tau.conjugate(), rest.as_mut());
        for (index, length) in lengths[step + 1..].iter_mut().enumerate().filter(|(_, length)| length[0] != 0.0) {
            let x = column(rest.as_mut(), index);
            length[0] *= (1.0 - (x[0].exact().norm() / length[0]).powi(2)).max(0.0).sqrt();
            // Subtraction has cancelled half of the digits.
            if (length[0] / length[1]).powi(2) <= T::EPSILON.sqrt() {
                *length = [T::length(&x[1..]); 2];
            }
        }
    }
    packed.copy_from(&work);
}

pub fn form_q<T: Number>(packed: MatRef<'_, T>, taus: &[T], q: MatMut<'_, T>, threads: &Threads<'_>) {
    copy(q, product(by_columns(packed.get(.., ..taus.len())).as_ref(), taus, packed.ncols(), threads).as_ref());
}

pub fn apply_q<T: Number>(
    packed: MatRef<'_, T>,
    taus: &[T],
    c: MatRef<'_, T>,
    left: bool,
    adjoint: bool,
    result: MatMut<'_, T>,
    threads: &Threads<'_>,
) {
    // `c Q` is the adjoint of `Q^H c^H`.
    let mut work = if left { c.to_owned() } else { adjoint_of(c) };
    apply(packed.get(.., ..taus.len()).to_owned().as_ref(), taus, adjoint == left, work.as_mut(), threads);
    fill(result, |row, column| if left { work[(row, column)] } else { work[(column, row)].conjugate() });
}
