//! Permuting and scaling a matrix so that its eigenvalues are found more accurately.

use std::ops::Range;

use faer::{Mat, MatRef};

use super::Number;

/// A matrix that is similar to another: element `(i, j)` was at `(origins[i], origins[j])`, and has been multiplied by
/// `scales[j] / scales[i]`.
pub struct Balanced<T> {
    pub matrix: Mat<T>,
    pub origins: Vec<usize>,
    pub scales: Vec<f64>,
}

impl<T: Number> Balanced<T> {
    pub fn new(a: MatRef<'_, T>) -> Self {
        let (origins, coupled) = isolate(a);
        let mut matrix = Mat::from_fn(a.nrows(), a.ncols(), |row, column| a[(origins[row], origins[column])]);
        let mut scales = vec![1.0; origins.len()];
        let mut is_changing = true;
        while std::mem::take(&mut is_changing) {
            for index in coupled.clone() {
                let row: Vec<_> = coupled.clone().map(|column| matrix[(index, column)]).collect();
                let (across, down) = (T::length(&row), T::length(&matrix.col_as_slice(index)[coupled.clone()]));
                let factor = ((across.log2() - down.log2()) / 2.0).round().exp2();
                let is_safe = (1e-140..1e140).contains(&(factor * scales[index]));
                if is_safe && down * factor + across / factor < 0.95 * (down + across) {
                    for other in (0..origins.len()).filter(|&other| other != index) {
                        matrix[(other, index)] *= T::of(factor);
                        matrix[(index, other)] *= T::of(1.0 / factor);
                    }
                    scales[index] *= factor;
                    is_changing = true;
                }
            }
        }
        Self { matrix, origins, scales }
    }
}

/// An order of the rows and columns that is upper triangular outside the returned range.
fn isolate<T: Number>(a: MatRef<'_, T>) -> (Vec<usize>, Range<usize>) {
    let (mut origins, mut coupled): (Vec<_>, _) = ((0..a.nrows()).collect(), 0..a.nrows());
    loop {
        let is_alone = |a: MatRef<'_, T>, index: usize| {
            coupled.clone().all(|other| other == index || a[(origins[index], origins[other])] == T::default())
        };
        if let Some(row) = coupled.clone().rfind(|&row| is_alone(a, row)) {
            coupled.end -= 1;
            origins.swap(row, coupled.end);
        } else if let Some(column) = coupled.clone().find(|&column| is_alone(a.transpose(), column)) {
            origins.swap(column, coupled.start);
            coupled.start += 1;
        } else {
            return (origins, coupled);
        }
    }
}
