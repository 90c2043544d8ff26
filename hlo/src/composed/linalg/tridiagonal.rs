//! Tridiagonal systems, by elimination with row swaps: one loop down the rows and one back up, each along the batch.

use crate::ElementType::F32;
use crate::composed::Term;
use crate::op::BinaryOp;

pub struct Solution<'f> {
    /// The three diagonals of the upper triangular factor, from the main one.
    pub u: [Term<'f>; 3],
    pub x: Term<'f>,
}

/// Solves the systems whose row `i` holds element `i` of each of the three diagonals, from the lowest. With `perturb`,
/// a pivot too small to divide by becomes the size of a rounding error.
pub fn solve<'f>(diagonals: [Term<'f>; 3], b: Term<'f>, perturb: bool) -> Solution<'f> {
    let [order, columns] = b.sizes();
    let (formula, dims) = (b.formula, diagonals[0].dims());
    if dims.contains(&0) {
        return Solution { u: diagonals, x: b };
    }
    let batch = dims.iter().product::<usize>() / order;
    let [below, main, above] = diagonals.map(|diagonal| diagonal.reshape(&[batch, order]).transpose(&[1, 0]));
    let above = above.slice_along(0, 0..order - 1).resized(&[order, batch]);
    let right = b.reshape(&[batch, order, columns]).transpose(&[1, 2, 0]);
    let rows = Term::stack(&[below, main, above], 1);

    // Each turn has one row that is partly eliminated, and takes the next, which after the last is zero.
    let start = [rows.shifted(0, -1), right.shifted(0, -1), rows.like(0.0), right.like(0.0)];
    let start = [&start[..], &[main.at(0, 0), above.at(0, 0), right.at(0, 0)]].concat();
    let end = formula.repeat(order, &start, |turn, state| {
        let (next, next_right) = (row(state[0], turn), row(state[1], turn));
        let (held, next) = ([state[4], state[5], state[4].like(0.0)], [0, 1, 2].map(|index| next.at(0, index)));
        let swaps = next[0].pivot_size().gt(held[0].pivot_size());
        let pivot = [0, 1, 2].map(|index| swaps.select(next[index], held[index]));
        let other = [0, 1, 2].map(|index| swaps.select(held[index], next[index]));
        let swaps = spread(swaps, next_right);
        let (pivot_right, other_right) = (swaps.select(next_right, state[6]), swaps.select(state[6], next_right));
        let factor = other[0] / pivot[0].ne(0.0).select(pivot[0], 1.0);
        vec![
            state[0],
            state[1],
            with_row(state[2], turn, Term::stack(&pivot, 0)),
            with_row(state[3], turn, pivot_right),
            other[1] - factor * pivot[1],
            other[2] - factor * pivot[2],
            other_right - spread(factor, next_right) * pivot_right,
        ]
    });
    let mut u = [0, 1, 2].map(|index| end[2].at(1, index));
    if perturb {
        u[0] = perturbed(u[0], end[2]);
    }

    let zero = end[6].like(0.0);
    let end = formula.repeat(order, &[u[0], u[1], u[2], end[3], zero, zero], |turn, state| {
        let index = (order - 1) as f64 - turn;
        let [main, above, farther] = [0, 1, 2].map(|diagonal| spread(row(state[diagonal], index), state[4]));
        let x = (row(state[3], index) - above * state[4] - farther * state[5]) / main;
        vec![state[0], state[1], state[2], with_row(state[3], index, x), x, state[4]]
    });
    let u = u.map(|diagonal| diagonal.transpose(&[1, 0]).reshape(&dims));
    Solution { u, x: end[3].transpose(&[2, 0, 1]).reshape(&b.dims()) }
}

fn perturbed<'f>(pivots: Term<'f>, u: Term<'f>) -> Term<'f> {
    let (epsilon, least) = match pivots.element().real() {
        F32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        _ => (f64::EPSILON, f64::MIN_POSITIVE),
    };
    let size = u.pivot_size().reduce(BinaryOp::Maximum, 0.0, &[0, 1]);
    let error = spread(size.gt(0.0).select(size, 1.0) * epsilon, pivots).max(least);
    let is_tiny = pivots.pivot_size().lt((error * epsilon).max(least));
    is_tiny.select(error.convert(pivots.element()), pivots)
}

fn row<'f>(rows: Term<'f>, index: Term<'f>) -> Term<'f> {
    rows.read_along(0, index, 1).squeezed(0)
}

fn with_row<'f>(rows: Term<'f>, index: Term<'f>, row: Term<'f>) -> Term<'f> {
    rows.write_along(0, index, row.reshape(&[&[1], &row.dims()[..]].concat()))
}

/// One value for each system, repeated along the first dimension of `like`.
fn spread<'f>(values: Term<'f>, like: Term<'f>) -> Term<'f> {
    values.broadcast(&like.dims(), &[1])
}
