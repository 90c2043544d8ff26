//! With small integers, and powers of two on the diagonal, every step is exact.

use ElementType::{C64, C128, F32, F64};
use fastrand::Rng;
use xlift_hlo::{Literal, Op};

use super::*;
use crate::library::testing::{rounded, run_op};

type Number = Complex<f64>;
/// An entry of a batch of matrices, by `[matrix, row, column]`.
type Entry<'a> = dyn Fn([usize; 3]) -> Number + 'a;

const NAN: Number = Number::new(f64::NAN, f64::NAN);

fn array(element: ElementType, dims @ [batch, rows, columns]: [usize; 3], entry: &Entry<'_>) -> Literal {
    let entries = (0..batch * rows * columns).map(|at| entry([at / columns / rows, at / columns % rows, at % columns]));
    rounded(element, &dims, &entries.collect::<Vec<_>>())
}

/// Entries that follow from their places.
fn integers(element: ElementType) -> impl Fn([usize; 3]) -> Number {
    move |[matrix, row, column]| {
        let rng = &mut Rng::with_seed((matrix << 20 | row << 10 | column) as u64);
        Number::new(rng.i8(-2..=2).into(), if element.is_complex() { rng.i8(-2..=2).into() } else { 0.0 })
    }
}

/// Checks the result, and that inexact sums do not depend on the threads.
fn check(op: Op, operands: &[Literal], expected: &Literal) {
    let entries = |array: &Literal| (0..array.shape().elements()).map(|at| array.complex(at)).collect::<Vec<_>>();
    for found in run_op(&op, operands) {
        let is_same =
            |(x, y): (Number, Number)| x == y || (x.re.is_nan(), x.im.is_nan()) == (true, y.im.is_nan()) && y.is_nan();
        assert!(entries(&found).into_iter().zip(entries(expected)).all(is_same), "{op:?} of {}", found.shape());
    }
    let third = |array: &Literal| {
        rounded(array.shape().element, &array.shape().dims, &entries(array).iter().map(|x| x / 3.0).collect::<Vec<_>>())
    };
    run_op(&op, &operands.iter().map(third).collect::<Vec<_>>());
}

#[test]
fn cholesky_recovers_a_factor() {
    let cases = [(F32, 1), (C128, 9), (F64, 70), (C64, TILE + 1), (F32, 2 * TILE + 30)];
    for ((element, order), lower) in cases.into_iter().flat_map(|case| [(case, true), (case, false)]) {
        let factor = array(C128, [3, order, order], &|at @ [_, row, column]| match row.checked_sub(column) {
            Some(0) => [32.0, 64.0][row % 2].into(),
            Some(_) => integers(element)(at),
            None => Number::ZERO,
        });
        let rows: Vec<_> = factor.as_slice::<Number>().unwrap().chunks(order).collect();
        let oriented = |entry: &Entry<'_>| {
            array(element, [3, order, order], &|[m, i, j]| entry(if lower { [m, i, j] } else { [m, j, i] }))
        };
        // The second matrix is not positive definite.
        let a = oriented(&|[matrix, row, column]| match (matrix, row.checked_sub(column)) {
            (_, None) => NAN,
            (1, Some(0)) if row == order / 3 => Number::ZERO,
            (_, Some(distance)) => {
                let terms = rows[matrix * order + row].iter().zip(rows[matrix * order + column]);
                terms.map(|(x, y)| x * y.conj()).sum::<Number>() + if distance == 0 { Number::I } else { Number::ZERO }
            }
        });
        let expected =
            oriented(&|[matrix, row, column]| if matrix == 1 { NAN } else { rows[matrix * order + row][column] });
        check(Op::Cholesky { lower }, &[a], &expected);
    }
}

#[test]
fn every_form_of_solve_recovers_a_solution() {
    for case in 0..48 {
        let [left_side, lower, unit_diagonal] = [1, 2, 4].map(|bit| case & bit != 0);
        let transposition = Transposition::ALL[case / 8 % 3];
        let element = [[C64, C128], [F32, F64]][case / 24][case / 3 % 2];
        let [order, vectors] = [[9, 1], [70, 3], [20, 2 * TILE + 5], [1, 2], [33, 17]][case % 5];
        let stored = |at @ [_, row, column]: [usize; 3]| match (row == column, (row > column) == lower) {
            (true, _) => (!unit_diagonal).then_some(if element.is_complex() { 2.0 * Number::I } else { 4.0.into() }),
            (false, is_read) => is_read.then(|| integers(element)(at)),
        };
        let meant = |[matrix, row, column]: [usize; 3]| {
            let entry = stored(if transposition == Transposition::None {
                [matrix, row, column]
            } else {
                [matrix, column, row]
            });
            let entry = entry.unwrap_or(f64::from(row == column).into());
            if transposition == Transposition::Adjoint { entry.conj() } else { entry }
        };
        let x = |[matrix, row, column]: [usize; 3]| integers(element)([matrix + 2, row, column]);
        let (dims, left, right): (_, &Entry<'_>, &Entry<'_>) =
            if left_side { ([2, order, vectors], &meant, &x) } else { ([2, vectors, order], &x, &meant) };
        let b = array(element, dims, &|[m, i, j]| (0..order).map(|k| left([m, i, k]) * right([m, k, j])).sum());
        let a = array(element, [2, order, order], &|at| stored(at).unwrap_or(NAN));
        let op = Op::TriangularSolve(TriangularSolve { left_side, lower, unit_diagonal, transposition });
        check(op, &[a, b], &array(element, dims, &x));
    }
}
