//! Sparse linear systems.

use faer::MatMut;
use faer::linalg::solvers::SolveCore;
use faer::sparse::{SparseColMat, Triplet};

use super::Number;
use super::copies::store_vector;

/// The solution is NaN if the matrix is singular, or its indices do not describe one.
pub fn solve<T: Number>(values: &[T], columns: &[i64], starts: &[i64], b: &[T], x: &mut [T]) {
    let widen = |numbers: &[T]| numbers.iter().map(|number| T::Wide::nearest(number.exact())).collect::<Vec<_>>();
    store_vector(x, solution(&widen(values), columns, starts, widen(b)).as_deref(), 1.0);
}

fn solution<T: Number>(values: &[T], columns: &[i64], starts: &[i64], mut b: Vec<T>) -> Option<Vec<T>> {
    let order = b.len();
    let mut entries = Vec::with_capacity(values.len());
    for (row, bounds) in starts.windows(2).enumerate() {
        let range = usize::try_from(bounds[0]).ok()?..usize::try_from(bounds[1]).ok()?;
        for (&column, &value) in columns.get(range.clone())?.iter().zip(&values[range]) {
            entries.push(Triplet::new(row, usize::try_from(column).ok().filter(|&column| column < order)?, value));
        }
    }
    let factors = SparseColMat::try_new_from_triplets(order, order, &entries).ok()?.sp_lu().ok()?;
    factors.solve_in_place_with_conj(faer::Conj::No, MatMut::from_column_major_slice_mut(&mut b, order, 1));
    b.iter().all(|element| element.size().is_finite()).then_some(b)
}
