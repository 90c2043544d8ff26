//! Between a padded array and the bytes of its buffer, where the live elements lie together and the sizes come last.

use std::cmp::Ordering;
use std::sync::Arc;

use smallvec::smallvec;

use super::Padded;
use crate::ElementType::{Pred, S32, S64};
use crate::composed::Term;
use crate::op::{BinaryOp, IndexingDimensions};
use crate::{ArrayShape, ElementType, Error, Location, Op, Result, bounds};

pub(super) fn load<'f>(carrier: Term<'f>, shape: &ArrayShape, location: &Location) -> Result<Padded<'f>> {
    if shape.bounded == 0 || carrier.formula.has_failed() {
        return Ok(Padded::whole(carrier));
    }
    let ([length], unit) = (carrier.sizes(), unit_of(shape, location)?);
    let split = length - shape.rank() * S32.bits() / unit.bits();
    let sizes = recast(carrier.slice_along(0, split..length), S32);
    let live = recast(carrier.slice_along(0, 0..split), shape.element).slice_along(0, 0..shape.elements());
    let sizes = (0..shape.rank()).map(|dim| shape.is_bounded(dim).then(|| sizes.at(0, dim))).collect();
    let mut array = Padded { data: live.reshape(&shape.dims), sizes };
    if has_gaps(shape) {
        let dims = &shape.dims;
        let coordinate = |dim| carrier.formula.iota(S64, dims, dim);
        let step = |outer, dim| outer * array.size(dim).convert(S64).broadcast(dims, &[]) + coordinate(dim);
        array.data = take(live, (1..shape.rank()).fold(coordinate(0), step));
    }
    Ok(array)
}

pub(super) fn store<'f>(array: &Padded<'f>, location: &Location) -> Result<Term<'f>> {
    let mut shape = array.data.shape();
    shape.bounded = array.sizes.iter().rev().fold(0, |dims, size| dims << 1 | u64::from(size.is_some()));
    if shape.bounded == 0 {
        return Ok(array.data);
    }
    let (unit, count) = (unit_of(&shape, location)?, [shape.elements()]);
    let sizes: Vec<_> = (0..shape.rank()).map(|dim| array.size(dim)).collect();
    // The padding is cleared, since the host can read it.
    let live = if has_gaps(&shape) {
        let mut outer = array.data.formula.iota(S64, &count, 0);
        let (mut position, mut is_live) = (outer.like(0.0), outer.ge(0.0));
        for (size, stride) in sizes.iter().zip(shape.strides()).rev() {
            let size = size.convert(S64).broadcast(&count, &[]);
            let divisor = size.binary(BinaryOp::Maximum, 1.0);
            (position, outer) = (position + outer % divisor * stride as f64, outer / divisor);
            is_live = is_live & size.gt(0.0);
        }
        (is_live & outer.eq(0.0)).select(take(array.data.reshape(&count), position), 0.0)
    } else {
        array.zeroed(&[0]).reshape(&count)
    };
    Ok(recast(live, unit).apply(Op::Concatenate(0), &[recast(Term::stack(&sizes, 0), unit)]))
}

fn unit_of(shape: &ArrayShape, location: &Location) -> Result<ElementType> {
    if shape.element.is_float() && shape.element.value_bits() < shape.element.bits() {
        let what = format!("bounded array of 6-bit floats, {shape}, to or from the host");
        return Err(Error::Unsupported { what, location: location.clone() });
    }
    Ok(bounds::carrier(shape).element)
}

/// Whether there can be padding between live elements.
fn has_gaps(shape: &ArrayShape) -> bool {
    shape.bounded > 1 && shape.elements() > 0
}

/// The elements of a vector at these positions.
fn take<'f>(vector: Term<'f>, positions: Term<'f>) -> Term<'f> {
    let (only, index_vector) = (|| smallvec![0], positions.dims().len());
    let dimensions = IndexingDimensions { collapsed: only(), indexed: only(), index_vector, ..Default::default() };
    vector.apply(Op::Gather { dimensions: Arc::new(dimensions), slice_sizes: smallvec![1] }, &[positions])
}

/// The bytes of a vector, as one of another type.
fn recast(vector: Term, to: ElementType) -> Term {
    let ([length], from) = (vector.sizes(), vector.element());
    match from.bits().cmp(&to.bits()) {
        _ if from == Pred || to == Pred || from == to => vector.convert(to),
        Ordering::Equal => vector.bitcast(to),
        Ordering::Greater => vector.bitcast(to).reshape(&[length * (from.bits() / to.bits())]),
        Ordering::Less => {
            let ratio = to.bits() / from.bits();
            vector.resized(&[length.next_multiple_of(ratio)]).reshape(&[length.div_ceil(ratio), ratio]).bitcast(to)
        }
    }
}
