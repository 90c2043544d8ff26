//! The ops that make, move or choose complex numbers, and compute nothing.

use std::sync::Arc;

use super::parts::Parts;
use super::value::{Form, Value};
use crate::composed::{Formula, Term};
use crate::{ArrayShape, ElementType, Literal, Op, Result};

/// Updates are few if the array has this many elements for each.
const FEW_UPDATES: usize = 2;

pub(super) fn split<'f>(
    formula: &'f Formula,
    op: &Op,
    operands: &[Value<'f>],
    result: &ArrayShape,
) -> Result<Value<'f>> {
    let is_interleaved = operands.first().is_some_and(|first| first.passed_as() == Form::Pairs);
    let paired_dims = [&result.dims, &[2][..]].concat();
    Ok(match op {
        Op::Constant(literal) => {
            Value::Parts(Parts::new(formula.constant(part(literal, 0)?), formula.constant(part(literal, 1)?)))
        }
        Op::Iota { shape, dimension } => {
            Value::Whole(formula.iota(shape.element.real(), &shape.dims, *dimension)).convert(shape.element)
        }
        Op::Bitcast(to) if to.is_complex() => Value::Pairs(reread(operands[0].pairs(), to.real(), &paired_dims)),
        Op::Bitcast(to) => Value::Whole(reread(operands[0].pairs(), *to, &result.dims)),
        // These two can leave the array where it is.
        Op::Reshape(_) if is_interleaved => Value::Pairs(operands[0].pairs().reshape(&paired_dims)),
        Op::DynamicUpdateSlice if is_interleaved => {
            let index = operands.get(2).map_or(ElementType::S32, |start| start.whole().element());
            let arrays = operands.iter().map(|operand| operand.pairs()).chain([formula.filled(index, &[], 0.0)]);
            Value::Pairs(formula.add(op.clone(), &arrays.collect::<Vec<_>>()))
        }
        _ => Value::each_part(formula, op, operands),
    })
}

/// A fold that treats each part alike, given the same fold of real numbers. A scatter of a few updates into an
/// interleaved array leaves it where it is.
pub(super) fn fold<'f>(formula: &'f Formula, mut real: Op, operands: &[Value<'f>]) -> Value<'f> {
    if let (Op::Scatter { dimensions, .. }, &[array, indices, updates]) = (&mut real, operands)
        && array.passed_as() == Form::Pairs
    {
        let (array, updates) = (array.pairs(), updates.pairs());
        let elements = |pairs: Term| pairs.dims().iter().product::<usize>();
        if elements(updates) <= elements(array) / FEW_UPDATES {
            Arc::make_mut(dimensions).window.push(updates.dims().len() - 1);
            return Value::Pairs(formula.add(real, &[array, indices.whole(), updates]));
        }
    }
    Value::each_part(formula, &real, operands)
}

fn part(literal: &Literal, index: usize) -> Result<Literal> {
    let shape = ArrayShape::new(literal.shape().element.real(), &literal.shape().dims);
    let size = shape.element.host_bytes();
    Literal::fill(shape, |bytes| {
        let parts = literal.bytes().chunks(size).skip(index).step_by(2);
        bytes.chunks_mut(size).zip(parts).for_each(|(target, part)| target.copy_from_slice(part));
        Ok(())
    })
}

/// The bytes of `x`, as an array of another real type and shape.
fn reread<'f>(x: Term<'f>, to: ElementType, dims: &[usize]) -> Term<'f> {
    let merged = to.bits() / x.element().bits();
    let grouped = if merged > 1 { x.reshape(&[dims, &[merged]].concat()) } else { x };
    grouped.bitcast(to).reshape(dims)
}
