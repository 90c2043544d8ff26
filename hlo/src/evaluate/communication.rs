//! Collectives, channels and feeds. The surroundings move the data, and the folding is done here.

use std::slice;

use super::Value;
use super::draft::Draft;
use super::function::ScalarFunction;
use super::movement;
use crate::op::{Communication, Fold, SliceRange};
use crate::{ArrayShape, Error, Literal, Location, Outside, Result, Shape};

pub(super) fn communicate(
    exchange: &Communication,
    shape: &Shape,
    location: &Location,
    operands: Vec<Value>,
    outside: &dyn Outside,
) -> Result<Value> {
    let operands = Value::flatten(operands);
    let results = if let (Some(groups), Some(combiner)) = (exchange.groups(), exchange.combiner()) {
        let mut combiner = ScalarFunction::new(combiner, outside);
        let fold_terms = |(number, shape): (usize, &ArrayShape)| {
            let (fold, terms) = contribution(exchange, &operands, number, shape)?;
            let contribute = Communication::Contribute { groups: groups.clone(), fold };
            let collect = Communication::Collect { groups: groups.clone(), fold, shape: shape.clone() };
            let mut folded = Draft::zeroed(shape)?;
            for place in 0..outside.communicate(&contribute, location, &terms)?[0].integer(0) as i32 {
                let term = outside.communicate(&collect, location, &[Literal::scalar(place)])?.remove(0);
                let term = Draft::from_literal(shape, term)?;
                for position in 0..shape.elements() {
                    let (old, new) = (folded.get(position), term.get(position));
                    folded.set(position, if place == 0 { new } else { combiner.call([old, new])?[0] });
                }
            }
            Ok(folded.finish())
        };
        shape.arrays().into_iter().enumerate().map(fold_terms).collect::<Result<_>>()?
    } else {
        outside.communicate(exchange, location, &operands)?
    };
    let mismatch = |reason| Error::InvalidArgument(format!("{} at {location}: {reason}", exchange.name()));
    Ok(Value::unflatten(slice::from_ref(shape), &results, "result").map_err(mismatch)?.remove(0))
}

/// The operands of the `contribute` for the result of this number and shape.
fn contribution(
    exchange: &Communication,
    operands: &[Literal],
    number: usize,
    shape: &ArrayShape,
) -> Result<(Fold, Vec<Literal>)> {
    let x = &operands[number];
    Ok(match *exchange {
        Communication::ReduceScatter { group_size, dimension, .. } => {
            let piece = |place| {
                let start = |dim| if dim == dimension { place * shape.dims[dim] } else { 0 };
                let range = |dim| SliceRange::from(start(dim)..start(dim) + shape.dims[dim]);
                movement::slice(shape, x, &(0..shape.rank()).map(range).collect::<Vec<_>>())
            };
            (Fold::ReduceScatter, (0..group_size).map(piece).collect::<Result<_>>()?)
        }
        Communication::CollectiveReduce { dynamic_root, .. } => {
            let root = operands.last().filter(|_| dynamic_root).map_or(0, |roots| roots.integer(number) as i32);
            (Fold::CollectiveReduce, vec![x.clone(), Literal::scalar(root)])
        }
        _ => (Fold::AllReduce, vec![x.clone()]),
    })
}
