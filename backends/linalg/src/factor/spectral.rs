//! Hermitian eigenvalues and singular values. If an element is not finite or an iteration fails, all results are NaN.
//!
//! Reflections leave two real diagonals, a QR iteration finds their values, and the reflections are applied to its
//! vectors.

use faer::{Mat, MatMut, MatRef};

use super::Number;
use super::condense::{PADDING, bidiagonalize, tridiagonalize};
use super::copies::{hermitian, normalized, store, store_vector};
use super::householder::{BLOCK, apply};
use super::qr::factor;
use super::rotations::Basis;
use super::work::Threads;

/// Up to this order, double precision takes hardly longer than single.
const ALWAYS_WIDE: usize = 32;
/// Up to this many columns, a tall matrix gains nothing from being made square first.
const FEW_COLUMNS: usize = 8;

type Bases<'a, T> = Option<[MatMut<'a, T>; 2]>;

pub fn eigh<T: Number>(
    a: MatRef<'_, T>,
    lower: bool,
    vectors: MatMut<'_, T>,
    values: &mut [T::Part],
    threads: &Threads<'_>,
) {
    let compute = if a.nrows() <= ALWAYS_WIDE { eigh_in::<T, T::Wide> } else { eigh_in::<T, T> };
    compute(hermitian(a, lower).as_ref(), vectors, values, threads);
}

/// Computes in the precision of `W`.
fn eigh_in<T: Number, W: Number>(
    a: MatRef<'_, T>,
    vectors: MatMut<'_, T>,
    values: &mut [T::Part],
    threads: &Threads<'_>,
) {
    let (a, scale) = normalized::<T, W>(a, PADDING).unzip();
    let (found_values, found_vectors) = a.and_then(|a| hermitian_eigen(a, threads)).unzip();
    store(vectors, found_vectors.as_ref().map(Mat::as_ref), 1.0);
    store_vector(values, found_values.as_deref(), scale.unwrap_or(1.0));
}

fn hermitian_eigen<T: Number>(mut a: Mat<T>, threads: &Threads<'_>) -> Option<(Vec<f64>, Mat<T>)> {
    let order = a.ncols();
    let (mut taus, mut basis) = (vec![T::default(); order - 1], Basis::<T::Part>::new(order, threads));
    let mut diagonals = tridiagonalize(a.as_mut(), &mut taus);
    diagonals.find_eigenvalues(&mut basis)?;
    let ranked = ranking(&diagonals.main, |value| value);
    let mut vectors = basis.into_columns(&ranked, order, order);
    apply(a.get(1..order, ..), &taus, false, vectors.get_mut(1.., ..), threads);
    Some((ranked.iter().map(|&at| diagonals.main[at]).collect(), vectors))
}

/// The positions of some values, in ascending order of a key.
fn ranking(values: &[f64], key: fn(f64) -> f64) -> Vec<usize> {
    let mut positions: Vec<_> = (0..values.len()).collect();
    positions.sort_by(|&a, &b| key(values[a]).total_cmp(&key(values[b])));
    positions
}

pub fn svd<T: Number>(a: MatRef<'_, T>, values: &mut [T::Part], vectors: Bases<'_, T>, threads: &Threads<'_>) {
    // If the transpose is `u s v^H`, then `a` is `conj(v) s u^T`.
    let (a, vectors) = match a.nrows() < a.ncols() {
        true => (a.transpose(), vectors.map(|[u, vh]| [vh.transpose_mut(), u.transpose_mut()])),
        false => (a, vectors),
    };
    let compute = if a.ncols() <= ALWAYS_WIDE { svd_in::<T, T::Wide> } else { svd_in::<T, T> };
    compute(a, values, vectors, threads);
}

/// Computes in the precision of `W`, for no more columns than rows.
fn svd_in<T: Number, W: Number>(
    a: MatRef<'_, T>,
    values: &mut [T::Part],
    vectors: Bases<'_, T>,
    threads: &Threads<'_>,
) {
    let (rows, (a, scale)) = (a.nrows(), normalized::<T, W>(a, PADDING).unzip());
    let found = a.and_then(|a| tall_svd(a, rows, vectors.as_ref().map(|[u, _]| u.ncols()), threads));
    store_vector(values, found.as_ref().map(|found| &found.values[..]), scale.unwrap_or(1.0));
    if let Some([u, vh]) = vectors {
        store(u, found.as_ref().map(|found| found.u.as_ref()), 1.0);
        store(vh, found.as_ref().map(|found| found.conjugate_v.transpose()), 1.0);
    }
}

struct Singular<T> {
    values: Vec<f64>,
    u: Mat<T>,
    conjugate_v: Mat<T>,
}

/// For the first `rows` of `a`. Vectors are found if `u` is given a `width`.
fn tall_svd<T: Number>(mut a: Mat<T>, rows: usize, width: Option<usize>, threads: &Threads<'_>) -> Option<Singular<T>> {
    let columns = a.ncols();
    if columns == 0 {
        return Some(Singular {
            values: Vec::new(),
            u: Mat::identity(rows, width.unwrap_or(0)),
            conjugate_v: Mat::new(),
        });
    }
    if rows < 2 * columns || columns <= FEW_COLUMNS {
        return direct_svd(a, rows, width, threads);
    }
    let mut taus = vec![T::default(); columns];
    factor(a.get_mut(..rows, ..), &mut taus, BLOCK, threads);
    let entry = |row: usize, column: usize| if row <= column { a[(row, column)] } else { T::default() };
    let r = Mat::from_fn(columns.next_multiple_of(PADDING), columns, entry);
    let mut found = direct_svd(r, columns, width.map(|_| columns), threads)?;
    if let Some(width) = width {
        let mut u = Mat::identity(rows, width);
        u.get_mut(..columns, ..columns).copy_from(&found.u);
        apply(a.get(..rows, ..), &taus, false, u.as_mut(), threads);
        found.u = u;
    }
    Some(found)
}

fn direct_svd<T: Number>(
    mut a: Mat<T>,
    rows: usize,
    width: Option<usize>,
    threads: &Threads<'_>,
) -> Option<Singular<T>> {
    let (columns, mut taus) = (a.ncols(), vec![T::default(); a.ncols()]);
    let (mut diagonals, right) = bidiagonalize(a.as_mut(), rows, &mut taus);
    let [mut u, mut v] = [(); 2].map(|()| Basis::<T::Part>::new(width.map_or(0, |_| columns), threads));
    diagonals.find_singular_values(&mut u, &mut v)?;
    let ranked = ranking(&diagonals.main, |value| -value.abs());
    let values = ranked.iter().map(|&at| diagonals.main[at].abs()).collect();
    let Some(width) = width else { return Some(Singular { values, u: Mat::new(), conjugate_v: Mat::new() }) };

    let (mut u, mut v) = (u.into_columns::<T>(&ranked, rows, width), v.into_columns::<T>(&ranked, columns, columns));
    apply(a.get(..rows, ..), &taus, false, u.as_mut(), threads);
    apply(right.packed.as_ref(), &right.taus, false, v.get_mut(1.., ..), threads);
    for (column, &at) in ranked.iter().enumerate() {
        let sign = T::of(diagonals.main[at].signum());
        v.col_as_slice_mut(column).iter_mut().for_each(|element| *element = element.conjugate() * sign);
    }
    Some(Singular { values, u, conjugate_v: v })
}
