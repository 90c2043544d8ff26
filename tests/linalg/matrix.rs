//! Plain complex matrices.

use std::ops::Mul;

use xlift::{ArrayShape, Complex, ElementType, Literal};

pub type Number = Complex<f64>;

/// Rows. A vector is one row.
#[derive(Clone, Debug)]
pub struct Matrix(pub Vec<Vec<Number>>);

impl Matrix {
    pub fn new(rows: usize, columns: usize, mut entry: impl FnMut(usize, usize) -> Number) -> Self {
        Self((0..rows).map(|row| (0..columns).map(|column| entry(row, column)).collect()).collect())
    }

    pub fn real<const N: usize>(rows: &[[f64; N]]) -> Self {
        Self::new(rows.len(), N, |row, column| rows[row][column].into())
    }

    /// Values that every type holds exactly.
    pub fn random(element: ElementType, rows: usize, columns: usize) -> Self {
        let mut random = fastrand::Rng::with_seed((rows * 1000 + columns) as u64);
        let mut part = || f64::from(random.i16(..)) / 32768.0;
        Self::new(rows, columns, |_, _| Number::new(part(), if element.is_complex() { part() } else { 0.0 }))
    }

    pub fn identity(order: usize) -> Self {
        Self::new(order, order, |row, column| f64::from(row == column).into())
    }

    pub fn sizes(&self) -> [usize; 2] {
        [self.0.len(), self.0[0].len()]
    }

    pub fn adjoint(&self) -> Self {
        Self::new(self.sizes()[1], self.sizes()[0], |row, column| self.0[column][row].conj())
    }

    /// The first rows and columns, with zeros where the column less the row is outside `band`.
    pub fn band(&self, rows: usize, columns: usize, band: impl std::ops::RangeBounds<isize>) -> Self {
        let is_kept = |row, column| band.contains(&(column as isize - row as isize));
        Self::new(rows, columns, |row, column| if is_kept(row, column) { self.0[row][column] } else { 0.0.into() })
    }

    /// The matrix that has this vector on its diagonal.
    pub fn on_diagonal(&self, rows: usize, columns: usize) -> Self {
        Self::new(rows, columns, |row, column| if row == column { self.0[0][row] } else { 0.0.into() })
    }

    /// The real parts of a vector.
    pub fn reals(&self) -> Vec<f64> {
        self.0[0].iter().map(|number| number.re).collect()
    }

    pub fn literal(&self, element: ElementType, dims: &[usize]) -> Literal {
        let parts = if element.is_complex() { 2 } else { 1 };
        let parts = self.0.iter().flatten().flat_map(|number| [number.re, number.im].into_iter().take(parts));
        let bytes: Vec<_> = match element.real() {
            ElementType::F64 => parts.flat_map(f64::to_le_bytes).collect(),
            ElementType::F32 => parts.flat_map(|part| (part as f32).to_le_bytes()).collect(),
            _ => parts.flat_map(|part| (part as i32).to_le_bytes()).collect(),
        };
        Literal::from_bytes(ArrayShape::new(element, dims), &bytes).unwrap()
    }

    pub fn of(&self, element: ElementType) -> Literal {
        self.literal(element, &self.sizes())
    }

    /// Checks that no element differs by more than a few roundings for each row and column.
    #[track_caller]
    pub fn assert_near(&self, other: &Self, element: ElementType) {
        let epsilon = if element.real() == ElementType::F32 { f32::EPSILON.into() } else { f64::EPSILON };
        let size = other.0.iter().flatten().map(|number| number.norm()).fold(0.0, f64::max);
        let tolerance = 8.0 * epsilon * size * self.sizes().iter().sum::<usize>() as f64;
        assert_eq!(self.sizes(), other.sizes());
        for (a, b) in self.0.iter().flatten().zip(other.0.iter().flatten()) {
            assert!((a - b).norm() <= tolerance, "{a} is not {b} in {element}{:?}", self.sizes());
        }
    }
}

impl From<&Literal> for Matrix {
    fn from(literal: &Literal) -> Self {
        let columns = literal.shape().dims.last().copied().unwrap_or(1);
        let rows = literal.shape().dims.iter().rev().skip(1).product();
        Self::new(rows, columns, |row, column| literal.complex(row * columns + column))
    }
}

impl Mul<&Matrix> for &Matrix {
    type Output = Matrix;

    fn mul(self, other: &Matrix) -> Matrix {
        let entry = |row: usize, column: usize| self.0[row].iter().zip(&other.0).map(|(a, b)| a * b[column]).sum();
        Matrix::new(self.sizes()[0], other.sizes()[1], entry)
    }
}
