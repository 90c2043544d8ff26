//! Cholesky factors and triangular solves, computed in `f64`.

use super::complex;
use super::draft::{Draft, try_collect};
use crate::op::{Transposition, TriangularSolve};
use crate::{ArrayShape, Literal, Result};

type Complex = crate::Complex<f64>;

pub(super) fn cholesky(shape: &ArrayShape, a: &Literal, lower: bool) -> Result<Literal> {
    let (field, n) = (Field::of(shape), shape.dims[shape.rank() - 1]);
    let mut values = numbers(a)?;
    // The transpose of the upper factor is the lower factor of the transpose.
    let at = |row: usize, column: usize| if lower { row * n + column } else { column * n + row };
    for matrix in values.chunks_exact_mut(n * n) {
        'factor: for row in 0..n {
            for column in 0..=row {
                let products = (0..column).map(|k| field.multiply(matrix[at(row, k)], matrix[at(column, k)].conj()));
                let rest = products.fold(matrix[at(row, column)], |rest, product| rest - product);
                matrix[at(column, row)] = Complex::ZERO;
                matrix[at(row, column)] = if column < row {
                    rest / matrix[at(column, column)].re
                } else if rest.re > 0.0 {
                    rest.re.sqrt().into()
                } else {
                    matrix.fill(Complex::new(f64::NAN, f64::NAN));
                    break 'factor;
                };
            }
        }
    }
    Ok(Draft::from_numbers(shape, values)?.finish())
}

pub(super) fn solve(shape: &ArrayShape, a: &Literal, b: &Literal, solve: TriangularSolve) -> Result<Literal> {
    let (field, n) = (Field::of(shape), a.shape().dims[shape.rank() - 1]);
    let (rows, columns) = (shape.dims[shape.rank() - 2], shape.dims[shape.rank() - 1]);
    // `x a = b` is `transpose(a) transpose(x) = transpose(b)`.
    let is_transposed = (solve.transposition != Transposition::None) == solve.left_side;
    let (systems, system_stride, stride) = if solve.left_side { (columns, 1, columns) } else { (rows, columns, 1) };
    let order = try_collect((0..n).map(|step| if solve.lower == is_transposed { n - 1 - step } else { step }))?;

    let (a, mut values) = (numbers(a)?, numbers(b)?);
    for (matrix, x) in a.chunks_exact(n * n).zip(values.chunks_exact_mut(rows * columns)) {
        let entry = |row: usize, column: usize| {
            let entry = matrix[if is_transposed { column * n + row } else { row * n + column }];
            if solve.transposition == Transposition::Adjoint { entry.conj() } else { entry }
        };
        for system in 0..systems {
            let at = |row: usize| system * system_stride + row * stride;
            for (step, &row) in order.iter().enumerate() {
                let products = order[..step].iter().map(|&known| field.multiply(entry(row, known), x[at(known)]));
                let rest = products.fold(x[at(row)], |rest, product| rest - product);
                x[at(row)] = if solve.unit_diagonal { rest } else { field.divide(rest, entry(row, row)) };
            }
        }
    }
    Ok(Draft::from_numbers(shape, values)?.finish())
}

fn numbers(x: &Literal) -> Result<Vec<Complex>> {
    try_collect((0..x.shape().elements()).map(|position| x.complex(position)))
}

/// Real numbers are held as complex ones, but multiplying an infinity by their zero parts would give NaN.
#[derive(Clone, Copy)]
enum Field {
    Real,
    Complex,
}

impl Field {
    fn of(shape: &ArrayShape) -> Self {
        if shape.element.is_complex() { Self::Complex } else { Self::Real }
    }

    fn multiply(self, a: Complex, b: Complex) -> Complex {
        match self {
            Self::Real => (a.re * b.re).into(),
            Self::Complex => a * b,
        }
    }

    fn divide(self, a: Complex, b: Complex) -> Complex {
        match self {
            Self::Real => (a.re / b.re).into(),
            Self::Complex => complex::divide(a, b),
        }
    }
}
