//! Steps that work on each element alone. Inference decides which ops suit a type.

use xlift::op::{BinaryOp, Comparison, Direction, UnaryOp};
use xlift::{ElementType, Id, Op};

use super::graph::Graph;

/// Whether the result is specified to the bit.
fn is_exact(op: &Op, element: ElementType) -> bool {
    use {BinaryOp::*, UnaryOp::*};
    match op {
        Op::Unary(op) if element.is_complex() => matches!(op, Negate | Real | Imag),
        Op::Binary(op) if element.is_complex() => matches!(op, Add | Subtract | Multiply | Maximum | Minimum),
        Op::Binary(op) => !(element.is_float() && op.is_approximate()),
        _ => !matches!(op, Op::Unary(op) if op.is_approximate()),
    }
}

/// Applies any of the ops that takes these operands, and is exact or not as asked.
fn any_of(g: &mut Graph, ops: impl Iterator<Item = Op>, operands: &[Id], exact: bool) -> Option<Id> {
    let mut ops: Vec<_> = ops.filter(|op| is_exact(op, g.element(operands[0])) == exact).collect();
    g.random.shuffle(&mut ops);
    ops.into_iter().find_map(|op| g.try_add(op, operands).ok())
}

pub fn unary(g: &mut Graph) -> Option<Id> {
    let x = g.pick();
    any_of(g, UnaryOp::ALL.iter().copied().map(Op::Unary), &[x], true)
}

pub fn binary(g: &mut Graph) -> Option<Id> {
    let x = g.pick();
    let mut operands = [x, g.operand(&g.shape(x))];
    g.random.shuffle(&mut operands);
    any_of(g, BinaryOp::ALL.iter().copied().map(Op::Binary), &operands, true)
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

pub fn fma(g: &mut Graph) -> Option<Id> {
    let x = Some(g.pick()).filter(|&x| g.element(x).is_float())?;
    let mut operands = [x, g.operand(&g.shape(x)), g.operand(&g.shape(x))];
    g.random.shuffle(&mut operands);
    Some(g.add(Op::Fma, &operands))
}

pub fn reduce_precision(g: &mut Graph) -> Option<Id> {
    let (x, exponent_bits) = (g.pick(), g.choose(&[1, 2, 3, 4, 5, 8, 11, 12]));
    let mantissa_bits = g.choose(&[0, 1, 2, 3, 7, 10, 22, 23, 51, 60]);
    g.try_add(Op::ReducePrecision { exponent_bits, mantissa_bits }, &[x]).ok()
}

pub fn complex(g: &mut Graph) -> Option<Id> {
    let x = Some(g.pick()).filter(|&x| g.element(x).complex().is_some())?;
    let mut parts = [x, g.operand(&g.shape(x))];
    g.random.shuffle(&mut parts);
    Some(g.add(Op::Complex, &parts))
}

/// Not a step: nothing may read its inexact result.
pub fn math_function(g: &mut Graph, x: Id) -> Id {
    let x = without_computed_nans(g, x);
    if g.one_in(6) {
        // A complex power or `atan2` can magnify the rounding of its steps without limit.
        let ops = if g.element(x).is_complex() { &[BinaryOp::Divide][..] } else { &[BinaryOp::Power, BinaryOp::Atan2] };
        let (op, y) = (g.choose(ops), g.operand(&g.shape(x)));
        let y = without_computed_nans(g, y);
        let result = g.binary(op, x, y);
        return if g.element(x) == ElementType::C128 { without_lost_parts(g, result) } else { result };
    }
    any_of(g, UnaryOp::ALL.iter().copied().map(Op::Unary), &[x], false).unwrap()
}

/// A complex function may give the sign of a NaN to an infinity or a zero, and only an argument's NaNs have known signs.
fn without_computed_nans(g: &mut Graph, x: Id) -> Id {
    let is_computed = !matches!(g.builder[x].op, Op::Parameter { .. });
    if is_computed && g.element(x).is_complex() { g.without_nans(x) } else { x }
}

/// Clears a finite part that is beside an infinite one. A `c128` quotient is accurate only beside its modulus.
fn without_lost_parts(g: &mut Graph, quotient: Id) -> Id {
    let [re, im] = [UnaryOp::Real, UnaryOp::Imag].map(|op| g.add(Op::Unary(op), &[quotient]));
    let [zero, infinity] = [0.0, f64::INFINITY].map(|number| g.splat(&g.shape(re), number));
    let parts = [[re, im], [im, re]].map(|[part, other]| {
        let (is_finite, size) =
            (g.add(Op::Unary(UnaryOp::IsFinite), &[part]), g.add(Op::Unary(UnaryOp::Abs), &[other]));
        let has_overflowed = g.compare(Direction::Eq, size, infinity);
        let is_lost = g.binary(BinaryOp::And, is_finite, has_overflowed);
        g.add(Op::Select, &[is_lost, zero, part])
    });
    g.add(Op::Complex, &parts)
}
