//! Comparisons.

use xlift_hlo::ElementType;
use xlift_hlo::op::{Comparison, Direction};

use super::convert::to_bits;
use super::narrow_float::as_number;
use crate::kernel::Relation;
use crate::math::Expr;

pub fn compare<'g>(comparison: Comparison, element: ElementType, a: Expr<'g>, b: Expr<'g>) -> Expr<'g> {
    let [a, b] = [a, b].map(|x| match element {
        ElementType::Pred => to_bits(element, x),
        _ if comparison.total_order => total_order_key(x),
        _ => as_number(element, x),
    });
    let at_most =
        |a: Expr<'g>, b| if fills_unsigned(element) { !less(element, b, a) } else { a.compare(Relation::Le, b) };
    match comparison.direction {
        Direction::Eq => a.equals(b),
        Direction::Ne => a.differs(b),
        Direction::Lt => less(element, a, b),
        Direction::Gt => less(element, b, a),
        Direction::Le => at_most(a, b),
        Direction::Ge => at_most(b, a),
    }
}

/// Whether the top bit of the register is a digit. Narrower unsigned integers can use signed operations.
pub fn fills_unsigned(element: ElementType) -> bool {
    matches!(element, ElementType::U32 | ElementType::U64)
}

fn less<'g>(element: ElementType, a: Expr<'g>, b: Expr<'g>) -> Expr<'g> {
    if fills_unsigned(element) { a.below(b) } else { a.less(b) }
}

/// A signed integer that is ordered as the float is: a negative one has its magnitude inverted.
fn total_order_key(x: Expr) -> Expr {
    x.bits() ^ (x.bits().sar(x.ty().bits() - 1) >> 1)
}
