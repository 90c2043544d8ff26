//! Hermitian eigenvalues and singular values. If an element is not finite or an iteration fails, all results are NaN.

use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::svd::{self, ComputeSvdVectors, SvdParams};
use faer::{Auto, Mat, MatMut, MatRef, Par};

use super::Number;
use super::householder::{BLOCK, apply};
use super::number::{hermitian, normalized, store, store_vector};
use super::qr::{adjoint_of, factor};

pub fn eigh<T: Number>(a: MatRef<'_, T>, lower: bool, vectors: MatMut<'_, T>, values: &mut [T::Part]) {
    let (a, scale) = normalized(hermitian(a, lower).as_ref()).unzip();
    let found = a.and_then(|a| hermitian_eigen(a.as_ref()));
    store(vectors, found.as_ref().map(|(vectors, _)| vectors.as_ref()), 1.0);
    store_vector(values, found.as_ref().map(|(_, values)| &values[..]), scale.unwrap_or(1.0));
}

fn hermitian_eigen<T: Number>(a: MatRef<'_, T>) -> Option<(Mat<T>, Vec<T>)> {
    let order = a.nrows();
    let (mut vectors, mut values) = (Mat::zeros(order, order), vec![T::default(); order]);
    let scratch = evd::self_adjoint_evd_scratch::<T>(order, ComputeEigenvectors::Yes, Par::Seq, Default::default());
    let (diagonal, mut scratch) = (DiagMut::from_slice_mut(&mut values), MemBuffer::new(scratch));
    let stack = MemStack::new(&mut scratch);
    evd::self_adjoint_evd(a, diagonal, Some(vectors.as_mut()), Par::Seq, stack, Default::default()).ok()?;
    Some((vectors, values))
}

pub fn svd<T: Number>(a: MatRef<'_, T>, values: &mut [T::Part], vectors: Option<[MatMut<'_, T>; 2]>) {
    let is_wide = a.nrows() < a.ncols();
    // If the transpose is `u s v^H`, then `a` is `conj(v) s u^T`.
    let (a, scale) = normalized(if is_wide { a.transpose() } else { a }).unzip();
    let vectors = vectors.map(|[u, vh]| if is_wide { [vh.transpose_mut(), u.transpose_mut()] } else { [u, vh] });
    let found = a.and_then(|a| tall_svd(a, vectors.as_ref().map(|[u, _]| u.ncols())));
    store_vector(values, found.as_ref().map(|found| &found.values[..]), scale.unwrap_or(1.0));
    if let Some([u, vh]) = vectors {
        store(u, found.as_ref().map(|found| found.u.as_ref()), 1.0);
        store(vh, found.map(|found| adjoint_of(found.v.as_ref())).as_ref().map(Mat::as_ref), 1.0);
    }
}

struct Singular<T> {
    values: Vec<T>,
    u: Mat<T>,
    v: Mat<T>,
}

/// For no more columns than rows. Vectors are found if `u` is given a `width`.
fn tall_svd<T: Number>(mut a: Mat<T>, width: Option<usize>) -> Option<Singular<T>> {
    let (rows, columns) = a.shape();
    if columns == 0 {
        return Some(Singular { values: Vec::new(), u: Mat::identity(rows, width.unwrap_or(0)), v: Mat::new() });
    }
    if rows < 2 * columns {
        return direct_svd(a.as_ref(), width);
    }
    let mut taus = vec![T::default(); columns];
    factor(a.as_mut(), &mut taus, BLOCK);
    let r = Mat::from_fn(columns, columns, |row, column| if row <= column { a[(row, column)] } else { T::default() });
    let mut found = direct_svd(r.as_ref(), width.map(|_| columns))?;
    if let Some(width) = width {
        let mut u = Mat::identity(rows, width);
        u.get_mut(..columns, ..columns).copy_from(&found.u);
        apply(a.as_ref(), &taus, false, u.as_mut());
        found.u = u;
    }
    Some(found)
}

fn direct_svd<T: Number>(a: MatRef<'_, T>, width: Option<usize>) -> Option<Singular<T>> {
    let (rows, columns) = a.shape();
    let wanted = match width {
        None => ComputeSvdVectors::No,
        Some(width) if width == columns => ComputeSvdVectors::Thin,
        Some(_) => ComputeSvdVectors::Full,
    };
    // Its QR would drop the small singular values.
    let settings = SvdParams { qr_ratio_threshold: f64::INFINITY, ..Auto::<T>::auto() };
    let mut scratch = MemBuffer::new(svd::svd_scratch::<T>(rows, columns, wanted, wanted, Par::Seq, settings.into()));
    let (mut u, mut v) = (Mat::zeros(rows, width.unwrap_or(0)), Mat::zeros(columns, width.map_or(0, |_| columns)));
    let mut values = vec![T::default(); columns];
    let (diagonal, stack) = (DiagMut::from_slice_mut(&mut values), MemStack::new(&mut scratch));
    let (left, right) = width.map(|_| (u.as_mut(), v.as_mut())).unzip();
    svd::svd(a, diagonal, left, right, Par::Seq, stack, settings.into()).ok()?;
    Some(Singular { values, u, v })
}
