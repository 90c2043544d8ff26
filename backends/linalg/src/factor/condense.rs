//! Reflections that leave a matrix with two real diagonals.
//!
//! These wait on memory, so each pass over the matrix also applies the update that the pass before has found. Columns
//! and vectors are padded with zeros to whole vector registers, so that no loop has a remainder.

use faer::traits::pulp::{Arch, Simd, WithSimd};
use faer::{Mat, MatMut};

use super::Number;
use super::diagonalize::Diagonals;
use super::householder::reflect;
use super::lanes::Lanes;
use super::vectors::{column, inner_product, subtract_multiple};

/// The rows of the matrices here are a multiple of this, and so of any vector's lanes.
pub const PADDING: usize = 16;

/// Leaves in a Hermitian matrix the reflectors of `Q`, one row below its diagonal, where it was `Q T Q^H`.
pub fn tridiagonalize<T: Number>(a: MatMut<'_, T>, taus: &mut [T]) -> Diagonals {
    assert!(a.nrows() >= a.ncols().next_multiple_of(PADDING));
    Arch::new().dispatch(Hermitian { a, taus })
}

struct Hermitian<'a, T> {
    a: MatMut<'a, T>,
    taus: &'a mut [T],
}

impl<T: Number> WithSimd for Hermitian<'_, T> {
    type Output = Diagonals;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Diagonals {
        let (Self { mut a, taus }, lanes) = (self, Lanes::<T, S>::new(simd));
        let order = a.ncols();
        let mut diagonals = Diagonals { main: vec![0.0; order], beside: vec![0.0; order] };
        let mut vectors = vec![T::default(); 4 * a.nrows()];
        // `v w^H + w v^H` has yet to be subtracted. The others become those of the next step.
        let [mut v, mut w, mut next, mut image] = quarters(&mut vectors);
        for step in 0..order {
            let x = &mut column(a.as_mut(), step)[step..order];
            subtract_multiple(x, &v[step..], w[step].conjugate());
            subtract_multiple(x, &w[step..], v[step].conjugate());
            diagonals.main[step] = x[0].exact().re;
            let Some(tau) = taus.get_mut(step) else { break };
            (*tau, diagonals.beside[step]) = reflect_into(&mut x[1..], next, step + 1);
            image.fill(T::default());
            for index in step + 1..order {
                let (x, mut sums) = (column(a.as_mut(), index), lanes.no_sums());
                let (by_v, by_w) = (lanes.splat(-w[index].conjugate()), lanes.splat(-v[index].conjugate()));
                let along = lanes.splat(next[index]);
                for at in lanes.covering(index..order) {
                    // SAFETY: each has the rows of `a`, which were asserted to cover whole vectors.
                    unsafe {
                        let updated = lanes.mul_add(lanes.load(v, at), by_v, lanes.load(x, at));
                        let updated = lanes.mul_add(lanes.load(w, at), by_w, updated);
                        lanes.store(x, at, updated);
                        lanes.store(image, at, lanes.mul_add(updated, along, lanes.load(image, at)));
                        // Squares on the diagonal hold both triangles. The others stand for their mirror images too.
                        if at > index {
                            lanes.accumulate(&mut sums, updated, lanes.load(next, at));
                        }
                    }
                }
                image[index] += lanes.total(sums);
            }
            image[..=step].fill(T::default());
            let (rest, next_rest) = (&mut image[step..order], &next[step..order]);
            subtract_multiple(rest, next_rest, inner_product(next_rest, rest) * tau.conjugate() * T::of(0.5));
            rest.iter_mut().for_each(|element| *element *= *tau);
            std::mem::swap(&mut v, &mut next);
            std::mem::swap(&mut w, &mut image);
        }
        diagonals
    }
}

/// The reflectors of `P`, which leaves the first row alone.
pub struct RightReflectors<T> {
    pub packed: Mat<T>,
    pub taus: Vec<T>,
}

/// Leaves in a matrix of at least as many `rows` as columns the reflectors of `Q`, where it was `Q B P^H`.
pub fn bidiagonalize<T: Number>(a: MatMut<'_, T>, rows: usize, taus: &mut [T]) -> (Diagonals, RightReflectors<T>) {
    assert!(a.nrows() >= rows.next_multiple_of(PADDING));
    Arch::new().dispatch(Tall { a, rows, taus })
}

struct Tall<'a, T> {
    a: MatMut<'a, T>,
    rows: usize,
    taus: &'a mut [T],
}

impl<T: Number> WithSimd for Tall<'_, T> {
    type Output = (Diagonals, RightReflectors<T>);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (Self { mut a, rows, taus }, lanes) = (self, Lanes::<T, S>::new(simd));
        let (columns, later) = (a.ncols(), a.ncols() - 1);
        let mut diagonals = Diagonals { main: vec![0.0; columns], beside: vec![0.0; columns] };
        let mut right = RightReflectors { packed: Mat::zeros(later, later), taus: vec![T::default(); later] };
        let mut vectors = vec![T::default(); 4 * a.nrows()];
        // `image v^H` has yet to be subtracted after a step, and `u weights` within one.
        let [u, weights, image, v] = quarters(&mut vectors);
        for (step, tau) in taus.iter_mut().enumerate() {
            let x = &mut column(a.as_mut(), step)[step..rows];
            subtract_multiple(x, &image[step..], v[step].conjugate());
            (*tau, diagonals.main[step]) = reflect_into(x, u, step);
            if step == later {
                break;
            }
            let row = &mut right.packed.col_as_slice_mut(step)[step..];
            for (index, conjugate) in (step + 1..).zip(&mut *row) {
                let (x, mut sums) = (column(a.as_mut(), index), lanes.no_sums());
                let weight = lanes.splat(-v[index].conjugate());
                for at in lanes.covering(step..rows) {
                    // SAFETY: each has the rows of `a`, which were asserted to cover whole vectors.
                    unsafe {
                        let updated = lanes.mul_add(lanes.load(image, at), weight, lanes.load(x, at));
                        lanes.store(x, at, updated);
                        lanes.accumulate(&mut sums, lanes.load(u, at), updated);
                    }
                }
                weights[index] = lanes.total(sums) * tau.conjugate();
                *conjugate = (x[step] - weights[index]).conjugate();
            }
            (right.taus[step], diagonals.beside[step]) = reflect_into(row, v, step + 1);
            image.fill(T::default());
            for index in step + 1..columns {
                let x = column(a.as_mut(), index);
                let (weight, along) = (lanes.splat(-weights[index]), lanes.splat(v[index] * right.taus[step]));
                for at in lanes.covering(step..rows) {
                    // SAFETY: each has the rows of `a`, which were asserted to cover whole vectors.
                    unsafe {
                        let updated = lanes.mul_add(lanes.load(u, at), weight, lanes.load(x, at));
                        lanes.store(x, at, updated);
                        lanes.store(image, at, lanes.mul_add(updated, along, lanes.load(image, at)));
                    }
                }
            }
            image[..=step].fill(T::default());
        }
        (diagonals, right)
    }
}

/// Reflects `x`, and writes the whole vector of the reflector from `start` of `v`. Returns `tau`, and what `x` became.
#[inline(always)]
fn reflect_into<T: Number>(x: &mut [T], v: &mut [T], start: usize) -> (T, f64) {
    let tau = reflect(x);
    v[..start].fill(T::default());
    v[start..][..x.len()].copy_from_slice(x);
    v[start] = T::of(1.0);
    (tau, x[0].exact().re)
}

fn quarters<T>(whole: &mut [T]) -> [&mut [T]; 4] {
    let (front, back) = whole.split_at_mut(whole.len() / 2);
    let [(first, second), (third, fourth)] = [front, back].map(|half| half.split_at_mut(half.len() / 2));
    [first, second, third, fourth]
}
