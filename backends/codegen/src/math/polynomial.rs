//! Evaluating polynomials.

use super::expr::{Expr, Operand, Table};

/// Beyond this many terms, a shorter chain is worth one more multiplication.
const LONGEST_CHAIN: usize = 6;

/// The polynomial in `x` with these coefficients.
pub fn polynomial<'g>(x: Expr<'g>, table: &Table) -> Expr<'g> {
    let terms = table.row(x);
    if terms.len() <= LONGEST_CHAIN {
        return horner(x, terms.iter());
    }
    // Even and odd terms run side by side, but for the first two: they decide the error, which one chain keeps low.
    let [even, odd] = [2, 3].map(|first| horner(x * x, terms[first..].iter().step_by(2)));
    odd.mul_add(x, even).mul_add(x, terms[1]).mul_add(x, terms[0])
}

fn horner<'g, 't>(x: Expr<'g>, terms: impl DoubleEndedIterator<Item = &'t f64>) -> Expr<'g> {
    let terms = terms.rev().map(|term| term.like(x));
    terms.reduce(|sum, term| sum.mul_add(x, term)).expect("a polynomial has terms")
}

/// `r + r^3 P(r^2)`
pub fn odd_polynomial<'g>(r: Expr<'g>, table: &Table) -> Expr<'g> {
    let square = r * r;
    (r * square).mul_add(polynomial(square, table), r)
}
