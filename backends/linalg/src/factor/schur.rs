//! Schur forms by the QR iteration: with one shift for complex matrices, and a conjugate pair for real ones.

use faer::{Mat, MatMut, MatRef, c64};

use super::Number;
use super::copies::{normalized, store};
use super::householder::{product, reflect};
use super::reduce::reduce;
use super::work::{alone, vectorized};

pub fn schur<T: Number>(a: MatRef<'_, T>, form: MatMut<'_, T>, vectors: Option<MatMut<'_, T>>) {
    let (a, scale) = normalized::<T, T::Wide>(a, 1).unzip();
    let found = a.and_then(|a| Iteration::new(a, vectors.is_some()).finish());
    store(form, found.as_ref().map(|found| found.h.as_ref()), scale.unwrap_or(1.0));
    if let Some(vectors) = vectors {
        store(vectors, found.as_ref().map(|found| found.z.as_ref()), 1.0);
    }
}

/// A Hessenberg `h` and a unitary `z`, with `a = z h z^H`. If `z` is not wanted it has no rows.
pub struct Iteration<T> {
    h: Mat<T>,
    z: Mat<T>,
}

impl<T: Number> Iteration<T> {
    pub fn new(mut h: Mat<T>, wants_vectors: bool) -> Self {
        let order = h.nrows();
        let mut z = Mat::identity(if wants_vectors { order } else { 0 }, order);
        let mut taus = vec![T::default(); order.saturating_sub(1)];
        reduce(&mut h, &mut taus);
        if wants_vectors && order > 1 {
            z.get_mut(1.., 1..).copy_from(product(h.get(1.., ..), &taus, order - 1, &alone));
        }
        (0..taus.len()).for_each(|index| h.col_as_slice_mut(index)[index + 2..].fill(T::default()));
        Self { h, z }
    }

    /// Splits eigenvalues off the bottom until none is left, unless one takes too long.
    pub fn finish(mut self) -> Option<Self> {
        let (mut end, mut sweeps) = (self.h.nrows(), 0);
        while end > 0 {
            let start = (1..end).rev().find(|&row| self.splits_at(row)).unwrap_or(0);
            if start > 0 {
                self.h[(start, start - 1)] = T::default();
            }
            match end - start {
                1 => (end, sweeps) = (start, 0),
                2 if T::IS_REAL => {
                    self.standardize(start);
                    (end, sweeps) = (start, 0);
                }
                _ if sweeps >= 30 * self.h.nrows().max(10) => return None,
                _ => {
                    sweeps += 1;
                    let shift = self.shift(end - 2, sweeps % 10 == 0);
                    vectorized(
                        #[inline(always)]
                        || self.sweep(start, end, shift),
                    );
                }
            }
        }
        Some(self)
    }

    /// The eigenvalues of a finished form, and `h` and `z` once its 2 x 2 blocks are split in complex numbers.
    pub fn triangular(&self) -> (Vec<c64>, Mat<c64>, Mat<c64>) {
        let complex = |a: &Mat<T>| Mat::from_fn(a.nrows(), a.ncols(), |row, column| a[(row, column)].exact());
        let mut split = Iteration { h: complex(&self.h), z: complex(&self.z) };
        let mut values: Vec<_> = (0..self.h.nrows()).map(|index| split.h[(index, index)]).collect();
        for row in (1..values.len()).filter(|&row| self.h[(row, row - 1)] != T::default()) {
            let below = self.h[(row, row - 1)].exact();
            let root = c64::I * below.norm().sqrt() * self.h[(row - 1, row)].size().sqrt();
            values[row - 1] += root;
            values[row] -= root;
            split.turn(row - 1, &mut [root, below], row + 1);
        }
        (values, split.h, split.z)
    }

    fn splits_at(&self, row: usize) -> bool {
        let below = |row: usize| if (1..self.h.nrows()).contains(&row) { self.h[(row, row - 1)].size() } else { 0.0 };
        let diagonal = self.h[(row - 1, row - 1)].size() + self.h[(row, row)].size();
        let around = if diagonal > 0.0 { diagonal } else { below(row - 1) + below(row + 1) };
        below(row) <= (f64::EPSILON * around).max(f64::MIN_POSITIVE / f64::EPSILON)
    }

    /// The 2 x 2 block at `corner` by rows, divided by its size, and that size.
    fn block(&self, corner: usize) -> ([c64; 4], f64) {
        let block = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(row, column)| self.h[(corner + row, corner + column)]);
        let size = block.iter().map(|element| element.size()).sum::<f64>();
        (block.map(|element| element.exact() / size), size)
    }

    /// The eigenvalue of the last block that is nearer to its last element, or a value that breaks a cycle.
    fn shift(&self, corner: usize, is_stuck: bool) -> c64 {
        let ([a, b, c, d], size) = self.block(corner);
        if is_stuck {
            return (d + c64::new(0.75, 0.66) * c.norm()) * size;
        }
        let half = (a - d) / 2.0;
        let root = (half * half + b * c).sqrt();
        (d + if (half + root).norm() < (half - root).norm() { half + root } else { half - root }) * size
    }

    /// Makes a bulge at the top of the rows `start..end`, and chases it off the bottom.
    #[inline(always)]
    fn sweep(&mut self, start: usize, end: usize, shift: c64) {
        let at = |row: usize, column: usize| self.h[(start + row, start + column)].exact();
        let (gap, below) = (at(0, 0) - shift, at(1, 0));
        let size = gap.l1_norm() + below.l1_norm();
        let (first, bulge) = if T::IS_REAL {
            let below = below / size;
            let trace = at(0, 0) + at(1, 1) - 2.0 * shift.re;
            ([gap * (gap.conj() / size) + at(0, 1) * below, trace * below, at(2, 1) * below], 3)
        } else {
            ([gap, below, c64::default()], 2)
        };
        self.turn(start, &mut first.map(T::nearest)[..bulge], end);
        for row in start + 1..end - 1 {
            let (rows, mut x) = (row..end.min(row + bulge), [T::default(); 3]);
            let (x, taken) = (&mut x[..rows.len()], &mut self.h.col_as_slice_mut(row - 1)[rows]);
            x.swap_with_slice(taken);
            self.turn(row, x, end);
            self.h[(row, row - 1)] = x[0];
        }
    }

    /// Makes a real 2 x 2 block triangular, or if its eigenvalues are complex makes its diagonal constant.
    fn standardize(&mut self, corner: usize) {
        let measure = |this: &Self| {
            let [a, b, c, d] = this.block(corner).0.map(|element| element.re);
            ((a - d) / 2.0, b, c, (a - d) * (a - d) / 4.0 + b * c)
        };
        let (half, b, c, discriminant) = measure(self);
        if discriminant < 0.0 && half != 0.0 {
            let (sine, cosine) = ((-2.0 * half / (b + c)).atan() / 2.0).sin_cos();
            self.turn(corner, &mut [cosine, sine].map(T::of), corner + 2);
            self.h[(corner, corner)] = self.h[(corner + 1, corner + 1)];
        }
        let (half, _, c, discriminant) = measure(self);
        if discriminant >= 0.0 {
            self.turn(corner, &mut [half + discriminant.sqrt().copysign(half), c].map(T::of), corner + 2);
            self.h[(corner + 1, corner)] = T::default();
        }
    }

    /// Transforms the rows and columns from `first` by the reflector of `x`. The rows from `end` are split off.
    #[inline(always)]
    fn turn(&mut self, first: usize, x: &mut [T], end: usize) {
        let tau = reflect(x);
        let v = [T::of(1.0), x[1], x.get(2).copied().unwrap_or_default()];
        match x.len() {
            2 => self.transform(first, [v[0], v[1]], tau, end),
            _ => self.transform(first, v, tau, end),
        }
    }

    #[inline(always)]
    fn transform<const N: usize>(&mut self, first: usize, v: [T; N], tau: T, end: usize) {
        let (adjoint, scaled) = (v.map(T::conjugate), v.map(|along| along * tau));
        let left = scaled.map(T::conjugate);
        let (order, wanted) = (self.h.nrows(), self.z.nrows());
        assert!(first + N <= order && end <= order);
        let start = |matrix: &mut Mat<T>| {
            let stride = matrix.col_stride() as usize;
            (matrix.as_ptr_mut().wrapping_add(first * stride), stride)
        };
        let (h, z) = (start(&mut self.h), start(&mut self.z));
        // SAFETY: both are stored by columns and have `order` of them, and no row is past the end of its matrix.
        unsafe {
            for index in 0..order - first {
                let x = &mut *h.0.add(index * h.1 + first).cast::<[T; N]>();
                *x = reflected(*x, left, v);
            }
            for ((start, stride), rows) in [(h, end.min(first + N + 1)), (z, wanted)] {
                for row in 0..rows {
                    let x = reflected(std::array::from_fn(|index| *start.add(index * stride + row)), scaled, adjoint);
                    (0..N).for_each(|index| *start.add(index * stride + row) = x[index]);
                }
            }
        }
    }
}

/// `x` less `v` times the product of `x` with `weights`. The first element of `v` is 1.
#[inline(always)]
fn reflected<T: Number, const N: usize>(mut x: [T; N], weights: [T; N], v: [T; N]) -> [T; N] {
    let mut weight = weights[0] * x[0];
    for index in 1..N {
        weight += weights[index] * x[index];
    }
    x[0] -= weight;
    for index in 1..N {
        x[index] -= weight * v[index];
    }
    x
}
