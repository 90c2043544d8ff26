//! Recognising the combiner of an argmax or an argmin, however a framework has spelt it.
//!
//! A combiner that only compares and selects its arguments depends on nothing but their order. So a few cases decide
//! what it does with every input.

use std::cmp::Ordering;

use xlift_hlo::op::{BinaryOp, Comparison, Direction, UnaryOp};
use xlift_hlo::{Computation, Op};

/// What an instruction gives in one case.
#[derive(Clone, Copy, PartialEq)]
enum Known {
    Truth(bool),
    /// One of `(value, index, value, index)`.
    Argument(usize),
}

/// Whether a combiner of `(value, index)` pairs keeps the index of the first NaN, or else of the most extreme value, and
/// of equal values the lower index.
pub(super) fn is_arg_extremum(combiner: &Computation) -> bool {
    let [value, index, ..] = super::scalar::parameters(combiner)[..] else { return false };
    let values = [0.0, 1.0, f64::NAN];
    let values = &values[..if value.is_float() { 3 } else { 2 }];
    let behaves = |extreme: Ordering, [a, i, b, j]: [f64; 4]| {
        let order = a.partial_cmp(&b);
        let keeps_first = a.is_nan() || order == Some(extreme) || (order == Some(Ordering::Equal) && i <= j);
        let (kept_value, kept_index) = if keeps_first { (a, i) } else { (b, j) };
        let arguments = [a, i, b, j];
        matches!(results(combiner, arguments).as_deref(), Some(&[Known::Argument(value @ (0 | 2)), Known::Argument(index @ (1 | 3))])
            if arguments[value].total_cmp(&kept_value).is_eq() && arguments[index] == kept_index)
    };
    let pairs = || values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)));
    let cases = || pairs().flat_map(|(a, b)| [0.0, 1.0, 2.0].map(|j| [a, 1.0, b, j]));
    combiner.parameters().len() == 4
        && index.is_integer()
        && [Ordering::Greater, Ordering::Less].into_iter().any(|extreme| cases().all(|case| behaves(extreme, case)))
}

/// The results for arguments ordered as these are, unless the combiner does more than compare and select.
fn results(combiner: &Computation, arguments: [f64; 4]) -> Option<Vec<Known>> {
    use Known::*;
    let mut known: Vec<Known> = Vec::with_capacity(combiner.instructions().len());
    for instruction in combiner.instructions() {
        let operands: Vec<_> = instruction.operands.iter().map(|operand| known[operand.index()]).collect();
        known.push(match (&instruction.op, &operands[..]) {
            (Op::Tuple, _) => return Some(operands),
            (&Op::Parameter { number, .. }, _) => Argument(number),
            (Op::Unary(UnaryOp::Not), &[Truth(a)]) => Truth(!a),
            (Op::Binary(BinaryOp::And), &[Truth(a), Truth(b)]) => Truth(a && b),
            (Op::Binary(BinaryOp::Or), &[Truth(a), Truth(b)]) => Truth(a || b),
            (Op::Select, &[Truth(condition), a, b]) => {
                if condition {
                    a
                } else {
                    b
                }
            }
            (&Op::Compare(Comparison { direction, total_order: false }), &[Argument(a), Argument(b)])
                if a % 2 == b % 2 =>
            {
                let (a, b) = (arguments[a], arguments[b]);
                Truth(match direction {
                    Direction::Eq => a == b,
                    Direction::Ne => a != b,
                    Direction::Lt => a < b,
                    Direction::Le => a <= b,
                    Direction::Gt => a > b,
                    Direction::Ge => a >= b,
                })
            }
            _ => return None,
        });
    }
    None
}
