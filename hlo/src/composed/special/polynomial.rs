//! Evaluating polynomials.

use crate::ElementType;
use crate::composed::Term;

/// Constants for `f32`, and for `f64`.
pub type Table = [&'static [f64]; 2];

/// The constants for the type of `x`.
pub fn row(table: &Table, x: Term) -> &'static [f64] {
    table[usize::from(x.element() == ElementType::F64)]
}

/// The polynomial in `x` with these coefficients.
pub fn polynomial<'f>(x: Term<'f>, table: &Table) -> Term<'f> {
    let terms = row(table, x).iter().rev().map(|&term| x.like(term));
    terms.reduce(|sum, term| sum.fma(x, term)).expect("a polynomial has terms")
}
