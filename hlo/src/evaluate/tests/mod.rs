mod arrays;
mod complex;
mod control;
mod elements;
mod numerical;

use super::{Nowhere, evaluate};
use crate::testing::{applying, literal};
use crate::{Literal, Module, Op};

fn literals(text: &str) -> Vec<Literal> {
    text.split_terminator(';').map(literal).collect()
}

fn run(op: Op, operands: &[Literal]) -> Vec<Literal> {
    let shapes: Vec<_> = operands.iter().map(|operand| operand.shape().to_string()).collect();
    evaluate(&Module::new(applying(op, &shapes.join(" "))), operands, &Nowhere).unwrap()
}

/// Checks that `op` turns the operands into the results. Both are arrays, separated by semicolons.
#[track_caller]
fn check(op: Op, operands: &str, results: &str) {
    assert_eq!(run(op, &literals(operands)), literals(results));
}

/// Checks each float, or part of a complex number, to within some ULPs. Any NaN matches any other.
#[track_caller]
fn check_within(ulps: u64, op: Op, operands: &str, result: &str) {
    let (actual, expected) = (run(op.clone(), &literals(operands)).remove(0), literal(result));
    assert_eq!(actual.shape(), expected.shape());
    let real = actual.shape().element.real();
    let is_close = |a: f64, b: f64| (a.is_nan() && b.is_nan()) || real.encode(a).abs_diff(real.encode(b)) <= ulps;
    for (a, b) in (0..actual.shape().elements()).map(|position| (actual.complex(position), expected.complex(position)))
    {
        assert!(
            is_close(a.re, b.re) && is_close(a.im, b.im),
            "{} of {operands}: {actual:?}, not {expected:?}",
            op.name()
        );
    }
}
