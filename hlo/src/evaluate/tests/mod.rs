mod arrays;
mod control;
mod elements;

use super::{Nowhere, evaluate};
use crate::testing::{applying, literal};
use crate::{Literal, Module, Op};

fn literals(text: &str) -> Vec<Literal> {
    text.split_terminator(';').map(literal).collect()
}

/// Checks that `op` turns the operands into the results. Both are arrays, separated by semicolons.
#[track_caller]
fn check(op: Op, operands: &str, results: &str) {
    let operands = literals(operands);
    let shapes: Vec<_> = operands.iter().map(|operand| operand.shape().to_string()).collect();
    let module = Module::new(applying(op, &shapes.join(" ")));
    assert_eq!(evaluate(&module, &operands, &Nowhere).unwrap(), literals(results));
}
