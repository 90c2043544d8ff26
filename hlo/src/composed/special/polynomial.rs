//! Evaluating polynomials.

use crate::composed::Term;
use crate::{ElementType, Op};

/// Constants for `f32`, and for `f64`.
pub type Table = [&'static [f64]; 2];

/// The constants for the type of `x`.
pub fn row(table: &Table, x: Term) -> &'static [f64] {
    table[usize::from(x.element() == ElementType::F64)]
}

/// `a * b + c`, rounded once.
pub fn fma<'f>(a: Term<'f>, b: Term<'f>, c: Term<'f>) -> Term<'f> {
    a.apply(Op::Fma, &[b, c])
}

/// The polynomial in `x` with these coefficients.
pub fn polynomial<'f>(x: Term<'f>, table: &Table) -> Term<'f> {
    let terms = row(table, x).iter().rev().map(|&term| x.like(term));
    terms.reduce(|sum, term| fma(sum, x, term)).expect("a polynomial has terms")
}
