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
    // The first terms decide the rounding error, which is least by Horner's rule.
    two_chains(x, &terms[2..]).mul_add(x, terms[1]).mul_add(x, terms[0])
}

/// A polynomial as its even and odd terms, which run side by side.
pub fn two_chains<'g>(x: Expr<'g>, terms: &[f64]) -> Expr<'g> {
    let [even, odd] = [0, 1].map(|first| horner(x * x, terms[first..].iter().step_by(2)));
    odd.mul_add(x, even)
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
