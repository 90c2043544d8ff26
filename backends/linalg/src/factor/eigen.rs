//! The eigenvalues and eigenvectors of a general matrix.

use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::{Mat, MatMut, MatRef, Par, c64};

use super::balance::Balanced;
use super::copies::{adjoint_of, normalized, store, store_vector};
use super::householder::times;
use super::number::Double;
use super::schur::Iteration;
use super::vectors::{column, largest, subtract_multiple};
use super::{Number, Wanted};

/// Past this order, `faer`'s iteration with many shifts pays. Up to it, the shifts are LAPACK's.
const SMALL: usize = 75;

/// Eigenvalues, and the left and right eigenvectors that were wanted, at any scale.
pub struct Eigen {
    values: Vec<c64>,
    vectors: [Option<Mat<c64>>; 2],
}

impl Eigen {
    /// Whether each vector is one of `a`'s, to within rounding.
    fn fits<T: Number>(&self, a: MatRef<'_, T>) -> bool {
        let a = Mat::from_fn(a.nrows(), a.ncols(), |row, column| a[(row, column)].exact());
        let tolerance = a.nrows() as f64 * f64::EPSILON * a.norm_l2();
        self.vectors.iter().zip([true, false]).all(|(basis, is_left)| {
            let Some(basis) = basis else { return true };
            let mut images = times(a.as_ref(), is_left, basis.as_ref());
            self.values.iter().enumerate().all(|(index, &value)| {
                let (image, vector) = (images.col_as_slice_mut(index), basis.col_as_slice(index));
                let value = if is_left { value.conj() } else { value };
                image.iter_mut().zip(vector).for_each(|(image, element)| *image -= value * element);
                let length = c64::length(vector);
                length.is_finite() && c64::length(image) <= tolerance * length
            })
        })
    }
}

pub fn eig<T: Number>(a: MatRef<'_, T>, values: &mut [T::Complex], vectors: Wanted<'_, T::Complex>) {
    let wanted = vectors.each_ref().map(Option::is_some);
    let (a, scale) = normalized::<T, T::Wide>(a, 1).unzip();
    let found = a.and_then(|a| balanced_eigen(a.as_ref(), wanted));
    store_vector(values, found.as_ref().map(|found| &found.values[..]), scale.unwrap_or(1.0));
    for (side, target) in vectors.into_iter().enumerate() {
        let basis = found.as_ref().and_then(|found| found.vectors[side].as_ref());
        target.into_iter().for_each(|target| store(target, basis.map(Mat::as_ref), 1.0));
    }
}

fn balanced_eigen<T: Double>(a: MatRef<'_, T>, wanted: [bool; 2]) -> Option<Eigen> {
    let Balanced { matrix, origins, scales } = Balanced::new(a);
    let quick = (a.nrows() > SMALL).then(|| T::eigen(matrix.as_ref(), wanted)).flatten();
    // `faer`'s vectors overflow if there is no full set, and lose half their digits for small conjugate pairs.
    let quick = quick.filter(|found| found.fits(matrix.as_ref()));
    let mut found = quick.or_else(|| from_schur_form(matrix, wanted))?;
    for (basis, power) in found.vectors.iter_mut().zip([-1, 1]) {
        for vector in basis.iter_mut().flat_map(|basis| basis.col_iter_mut()) {
            let vector = column(vector.as_mat_mut(), 0);
            let balanced = vector.to_vec();
            for (row, element) in balanced.into_iter().enumerate() {
                vector[origins[row]] = element * scales[row].powi(power);
            }
            standardize(vector);
        }
    }
    Some(found)
}

/// Gives a vector length 1, and makes its largest element real.
fn standardize(vector: &mut [c64]) {
    let length = c64::length(vector);
    vector.iter_mut().for_each(|element| *element /= length);
    let top = largest(vector.iter().map(c64::norm_sqr));
    if vector[top].im != 0.0 {
        let turn = vector[top].conj() / vector[top].norm();
        vector.iter_mut().for_each(|element| *element *= turn);
        vector[top].im = 0.0;
    }
}

fn from_schur_form<T: Number>(a: Mat<T>, wanted: [bool; 2]) -> Option<Eigen> {
    let (values, t, z) = Iteration::new(a, wanted.contains(&true)).finish()?.triangular();
    let mut vectors = [
        wanted[0].then(|| {
            let mirrored = triangular_vectors(adjoint_of(t.reverse_rows_and_cols()));
            times(z.as_ref(), false, mirrored.reverse_rows_and_cols())
        }),
        wanted[1].then(|| times(z.as_ref(), false, triangular_vectors(t).as_ref())),
    ];
    // The vectors of a real matrix are real, or come in conjugate pairs.
    for basis in vectors.iter_mut().flatten().filter(|_| T::IS_REAL) {
        for (column, value) in values.iter().enumerate().filter(|(_, value)| value.im <= 0.0) {
            for row in 0..values.len() {
                let real = basis[(row, column)].re.into();
                basis[(row, column)] = if value.im == 0.0 { real } else { basis[(row, column - 1)].conj() };
            }
        }
    }
    Some(Eigen { values, vectors })
}

/// The right eigenvectors of an upper triangle, by back substitution that rescales as it goes.
fn triangular_vectors(t: Mat<c64>) -> Mat<c64> {
    let mut vectors = Mat::<c64>::zeros(t.nrows(), t.nrows());
    for last in 0..t.nrows() {
        let (x, value) = (&mut vectors.col_as_slice_mut(last)[..=last], t[(last, last)]);
        let least_gap = (f64::EPSILON * value.size()).max(f64::MIN_POSITIVE.sqrt());
        x[last] = 1.0.into();
        for row in (0..=last).rev() {
            if row < last {
                let gap = t[(row, row)] - value;
                x[row] = x[row].over(if gap.size() < least_gap { least_gap.into() } else { gap });
            }
            let size = x[row].size();
            if size > 1.0 {
                x.iter_mut().for_each(|element| *element /= size);
            }
            let known = x[row];
            subtract_multiple(&mut x[..row], t.col_as_slice(row), known);
        }
    }
    vectors
}

/// Room for `faer` to work in, and for the vectors that are wanted.
fn room<T: Number>(order: usize, wanted: [bool; 2]) -> (MemBuffer, [Option<Mat<T>>; 2]) {
    let [left, right] = wanted.map(|is| if is { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No });
    let scratch = MemBuffer::new(evd::evd_scratch::<T>(order, left, right, Par::Seq, Default::default()));
    (scratch, wanted.map(|is| is.then(|| Mat::zeros(order, order))))
}

fn views<T>(bases: &mut [Option<Mat<T>>; 2]) -> [Option<MatMut<'_, T>>; 2] {
    bases.each_mut().map(|basis| basis.as_mut().map(Mat::as_mut))
}

impl Double for c64 {
    fn eigen(a: MatRef<'_, Self>, wanted: [bool; 2]) -> Option<Eigen> {
        let (mut values, (mut scratch, mut vectors)) = (vec![c64::default(); a.nrows()], room(a.nrows(), wanted));
        let ([left, right], stack) = (views(&mut vectors), MemStack::new(&mut scratch));
        evd::evd_cplx(a, DiagMut::from_slice_mut(&mut values), left, right, Par::Seq, stack, Default::default())
            .ok()?;
        Some(Eigen { values, vectors })
    }
}

impl Double for f64 {
    fn eigen(a: MatRef<'_, Self>, wanted: [bool; 2]) -> Option<Eigen> {
        let order = a.nrows();
        let (mut parts, (mut scratch, mut packed)) = ([(); 2].map(|()| vec![0.0; order]), room(order, wanted));
        let ([left, right], stack) = (views(&mut packed), MemStack::new(&mut scratch));
        let [real, imaginary] = parts.each_mut().map(|part| DiagMut::from_slice_mut(part));
        evd::evd_real(a, real, imaginary, left, right, Par::Seq, stack, Default::default()).ok()?;
        let values: Vec<_> = (0..order).map(|index| c64::new(parts[0][index], parts[1][index])).collect();
        // The two columns of a conjugate pair hold the parts of the first vector.
        let unpack = |packed: Mat<f64>| {
            Mat::from_fn(order, order, |row, column| match values[column].im {
                part if part > 0.0 => c64::new(packed[(row, column)], packed[(row, column + 1)]),
                part if part < 0.0 => c64::new(packed[(row, column - 1)], -packed[(row, column)]),
                _ => packed[(row, column)].into(),
            })
        };
        Some(Eigen { vectors: packed.map(|packed| packed.map(unpack)), values })
    }
}
