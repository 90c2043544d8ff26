//! Cholesky factors and triangular solves, for the backends that have none.
//!
//! Every case becomes one on `[batch, rows, columns]` with a lower triangle on the left. A small matrix is unrolled into
//! elementwise ops along the batch. A larger one is a loop over a few blocks, each of which subtracts one product and
//! then recurses, so the code grows with the logarithm of the order. Nothing is inverted, which keeps both stable.

use crate::ElementType::S64;
use crate::Op;
use crate::composed::Term;
use crate::op::{Transposition, TriangularSolve, UnaryOp};

/// The largest order that is unrolled, and the most blocks that a larger one is cut into.
const UNROLLED: usize = 8;

/// The factor of each matrix of `a`, which is not empty.
pub(super) fn cholesky(a: Term<'_>, lower: bool) -> Term<'_> {
    let oriented = |matrices| if lower { matrices } else { transposed(matrices) };
    let factor = lower_factor(oriented(batched(a)));
    // A pivot that is not positive makes all later ones NaN.
    let [order] = factor.sizes();
    let is_definite = factor.at(2, order - 1).at(1, order - 1).unary(UnaryOp::Real).gt(0.0);
    let factor = factor.on_parts(|part| is_definite.broadcast(&part.dims(), &[0]).select(part, f64::NAN));
    oriented(factor).reshape(&a.dims()).convert(a.element())
}

/// The solution for each matrix of `a` and `b`, which are not empty.
pub(super) fn solve<'f>(a: Term<'f>, b: Term<'f>, solve: TriangularSolve) -> Term<'f> {
    // Transposing `x a = b` brings `a` to the left, and reversing the unknowns makes an upper triangle a lower one.
    let is_transposed = (solve.transposition != Transposition::None) == solve.left_side;
    let sided = |x| if solve.left_side { x } else { transposed(x) };
    let ordered = |x: Term<'f>, dimensions: &[usize]| {
        if solve.lower == is_transposed { x.apply(Op::Reverse(dimensions.into()), &[]) } else { x }
    };
    let a = if solve.transposition == Transposition::Adjoint { batched(a).conjugate() } else { batched(a) };
    let a = ordered(if is_transposed { transposed(a) } else { a }, &[1, 2]);
    let x = substitute(a, ordered(sided(batched(b)), &[1]), solve.unit_diagonal);
    sided(ordered(x, &[1])).reshape(&b.dims()).convert(b.element())
}

fn batched(matrices: Term<'_>) -> Term<'_> {
    let (shape, [rows, columns]) = (matrices.shape(), matrices.sizes());
    matrices.convert(shape.element.working()).reshape(&[shape.elements() / rows / columns, rows, columns])
}

fn transposed(matrices: Term<'_>) -> Term<'_> {
    matrices.transpose(&[0, 2, 1])
}

/// The number and size of the blocks that cover `order`. What is computed past its end is never read before it.
fn blocks(order: usize) -> (usize, usize) {
    let count = order.div_ceil(UNROLLED).min(UNROLLED);
    (count, order.div_ceil(count))
}

/// `matrices` where the coordinate along `dimension` is below the scalar `limit`, or else `other`.
fn before<'f>(limit: Term<'f>, dimension: usize, matrices: Term<'f>, other: Term<'f>) -> Term<'f> {
    let dims = matrices.dims();
    matrices.formula.iota(S64, &dims, dimension).lt(limit.broadcast(&dims, &[])).select(matrices, other)
}

/// Solves `a x = b` from the lower triangle of `a`.
fn substitute<'f>(a: Term<'f>, b: Term<'f>, unit_diagonal: bool) -> Term<'f> {
    let [batch, order, columns] = b.sizes();
    if order <= UNROLLED {
        let mut rows: Vec<Term<'f>> = Vec::new();
        for row in 0..order {
            let entry = |column| a.at(1, row).at(1, column).broadcast(&[batch, columns], &[0]);
            let rest = rows.iter().enumerate().fold(b.at(1, row), |rest, (column, &x)| rest - entry(column) * x);
            rows.push(if unit_diagonal { rest } else { rest / entry(row) });
        }
        return Term::stack(&rows, 1);
    }
    let (count, size) = blocks(order);
    let (a, b) = (a.resized(&[batch, count * size, count * size]), b.resized(&[batch, count * size, columns]));
    let end = a.formula.repeat(count, &[a, b, b.like(0.0)], |block, state| {
        let (a, b, x, start) = (state[0], state[1], state[2], block * size as f64);
        let rows = a.read_along(1, start, size);
        let known = before(start, 2, rows, rows.like(0.0)).dot(x, &[0], [2, 1], x.element());
        let solved = substitute(rows.read_along(2, start, size), b.read_along(1, start, size) - known, unit_diagonal);
        vec![a, b, x.write_along(1, start, solved)]
    });
    end[2].slice_along(1, 0..order)
}

/// Factors `a` from its lower triangle.
fn lower_factor<'f>(a: Term<'f>) -> Term<'f> {
    let [batch, order, _] = a.sizes();
    if order <= UNROLLED {
        let zero = a.formula.filled(a.element(), &[batch], 0.0);
        let mut factor = vec![vec![zero; order]; order];
        for column in 0..order {
            let earlier: Vec<_> = factor[column][..column].iter().map(|entry| entry.conjugate()).collect();
            let rest = |row: usize, entries: &[Term<'f>]| {
                entries.iter().zip(&earlier).fold(a.at(1, row).at(1, column), |rest, (&x, &y)| rest - x * y)
            };
            let pivot = rest(column, &factor[column]).unary(UnaryOp::Real).unary(UnaryOp::Sqrt);
            factor[column][column] = pivot.convert(a.element());
            for (row, entries) in factor.iter_mut().enumerate().skip(column + 1) {
                entries[column] = rest(row, entries).on_parts(|part| part / pivot);
            }
        }
        return Term::stack(&factor.concat(), 1).reshape(&[batch, order, order]);
    }
    let (count, size) = blocks(order);
    let a = a.resized(&[batch, count * size, count * size]);
    let end = a.formula.repeat(count, &[a, a.like(0.0)], |block, state| {
        let (a, factor, start) = (state[0], state[1], block * size as f64);
        let known = factor.dot(factor.read_along(1, start, size).conjugate(), &[0], [2, 2], a.element());
        let panel = a.read_along(2, start, size) - known;
        let corner = lower_factor(panel.read_along(1, start, size));
        let solved = transposed(substitute(corner.conjugate(), transposed(panel), false));
        let columns = before(start, 1, solved.like(0.0), solved).write_along(1, start, corner);
        vec![a, factor.write_along(2, start, columns)]
    });
    end[1].resized(&[batch, order, order])
}
