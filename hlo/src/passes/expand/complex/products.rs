//! A complex dot or convolution is four real ones, or two if the parts of one operand can stay in pairs.

use std::sync::Arc;

use super::parts::Parts;
use super::value::Value;
use crate::composed::Term;
use crate::op::{BinaryOp, Convolution, Dot};
use crate::passes::UNROLLED_TERMS;
use crate::{ArrayShape, Dims, ElementType, Op};

pub(super) fn split<'f>(op: &Op, operands: &[Value<'f>], result: &ArrayShape) -> Value<'f> {
    let [lhs, rhs] = [operands[0].parts(), operands[1].parts()];
    let is_double = [lhs.re.element(), result.element.real()].contains(&ElementType::F64);
    let element = if is_double { ElementType::F64 } else { ElementType::F32 };
    let (real, unsummed) = match op {
        Op::Dot(dot) => {
            let mut dot = Dot { element, ..Dot::clone(dot) };
            let unsummed = defer_short_sum(&mut dot, &lhs.re.shape(), result);
            (Op::Dot(Arc::new(dot)), unsummed)
        }
        Op::Convolution(convolution) => {
            (Op::Convolution(Arc::new(Convolution { element, ..Convolution::clone(convolution) })), Dims::new())
        }
        _ => unreachable!("{} is not a product", op.name()),
    };
    let product = |a: Term<'f>, b: Term<'f>| a.apply(real.clone(), &[b]);
    let sum = |x: Term<'f>| if unsummed.is_empty() { x } else { x.reduce(BinaryOp::Add, 0.0, &unsummed) };
    let value = match operands[0].is_complex() {
        true if unsummed.is_empty() && has_columns_in_pairs(op, operands[1], result) => {
            let [a, b] = [lhs.re, lhs.im].map(|part| Value::Pairs(product(part, operands[1].pairs())).parts());
            Value::Parts(Parts::new(a.re - b.im, a.im + b.re))
        }
        true => Value::Parts(Parts::product(lhs, rhs, product).map(sum)),
        false => Value::Whole(sum(product(lhs.re, rhs.re))),
    };
    value.convert(result.element)
}

/// Whether a dot's right operand is in memory as pairs, which then only double the length of its rows.
fn has_columns_in_pairs(op: &Op, rhs: Value<'_>, result: &ArrayShape) -> bool {
    let (Op::Dot(dot), Value::Whole(_) | Value::Pairs(_)) = (op, rhs) else { return false };
    let last = rhs.pairs().dims().len().checked_sub(2);
    let is_free = |dim: usize| !dot.batch[1].contains(&dim) && !dot.contracting[1].contains(&dim);
    last.is_some_and(is_free) && ArrayShape::new(result.element, &[&result.dims[..], &[2]].concat()).is_within_limits()
}

/// A short sum adds whole complex products, in order. So its dimensions join the batch, where this returns them.
fn defer_short_sum(dot: &mut Dot, lhs: &ArrayShape, result: &ArrayShape) -> Dims {
    let (batch, depth) = (dot.batch[0].len(), lhs.sizes_of(&dot.contracting[0]));
    let terms = ArrayShape::new(result.element, &[&result.dims[..], &depth].concat());
    if depth.iter().product::<usize>() <= UNROLLED_TERMS && terms.is_within_limits() {
        dot.batch.iter_mut().zip(&mut dot.contracting).for_each(|(batch, contracting)| batch.append(contracting));
    }
    (batch..dot.batch[0].len()).collect()
}
