//! Steps that work on each element alone. Inference decides which ops suit a type.

use xlift::op::{BinaryOp, Comparison, Direction, UnaryOp};
use xlift::{ElementType, Id, Op};

use super::graph::Graph;

pub fn unary(g: &mut Graph) -> Option<Id> {
    let x = g.pick();
    let ops = g.permutation(UnaryOp::ALL.len()).into_iter().map(|index| UnaryOp::ALL[index]);
    ops.filter(|op| !op.is_approximate()).find_map(|op| g.try_add(Op::Unary(op), &[x]).ok())
}

pub fn binary(g: &mut Graph) -> Option<Id> {
    let x = g.pick();
    let mut operands = [x, g.operand(&g.shape(x))];
    g.random.shuffle(&mut operands);
    let is_float = g.element(x).is_float();
    let ops = g.permutation(BinaryOp::ALL.len()).into_iter().map(|index| BinaryOp::ALL[index]);
    ops.filter(|op| !(is_float && op.is_approximate())).find_map(|op| g.try_add(Op::Binary(op), &operands).ok())
}

pub fn compare_and_select(g: &mut Graph) -> Option<Id> {
    let x = g.pick();
    let shape = g.shape(x);
    let comparison =
        Comparison { direction: g.choose(Direction::ALL), total_order: shape.element.is_float() && g.one_in(4) };
    let sides = [x, g.operand(&shape)].map(|side| if comparison.total_order { g.without_nans(side) } else { side });
    let condition = g.add(Op::Compare(comparison), &sides);
    if g.one_in(4) {
        return Some(condition);
    }
    let chosen = if g.random.bool() { shape } else { shape.with_element(g.any_element()) };
    let (on_true, on_false) = (g.operand(&chosen), g.operand(&chosen));
    Some(g.add(Op::Select, &[condition, on_true, on_false]))
}

pub fn clamp(g: &mut Graph) -> Option<Id> {
    let x = g.pick();
    let (low, high) = (g.operand(&g.shape(x)), g.operand(&g.shape(x)));
    Some(g.add(Op::Clamp, &[low, x, high]))
}

pub fn convert(g: &mut Graph) -> Option<Id> {
    let (x, element) = (g.pick(), g.any_element());
    Some(g.add(Op::Convert(element), &[x]))
}

pub fn bitcast(g: &mut Graph) -> Option<Id> {
    let (x, to) = (g.pick(), g.choose(ElementType::ALL));
    let mut shape = g.shape(x);
    shape.dims.push(shape.element.bits().div_ceil(to.bits()));
    g.fits(&shape.dims)?;
    let x = g.without_nans(x);
    g.try_add(Op::Bitcast(to), &[x]).ok()
}

/// Not a step: nothing may read its inexact result.
pub fn math_function(g: &mut Graph, x: Id) -> Id {
    if g.one_in(6) {
        let (op, y) = (g.choose(&[BinaryOp::Power, BinaryOp::Atan2]), g.operand(&g.shape(x)));
        return g.binary(op, x, y);
    }
    let functions: Vec<_> = UnaryOp::ALL.iter().copied().filter(|op| op.is_approximate()).collect();
    let op = g.choose(&functions);
    g.add(Op::Unary(op), &[x])
}
