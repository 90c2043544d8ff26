//! Turns the collectives that compute into exchanges that only move data, and ordinary arithmetic.
//!
//! The size of a group is known only when the program runs, so the terms are folded by a loop, in member order.

use std::sync::Arc;

use crate::composed::{Formula, Term, map};
use crate::op::{Communication, Fold, Groups};
use crate::{ArrayShape, Builder, Computation, Literal, Op, Result, Shape};

/// What stands for a flattened exchange, in the shape of its result, unless it stays as it is.
pub(super) fn expand<'f>(formula: &'f Formula, exchange: &Communication, operands: &[Term<'f>]) -> Option<Term<'f>> {
    let first = || formula.constant(Literal::scalar(0));
    let (fold, contributions): (_, Vec<Vec<Term>>) = match *exchange {
        Communication::AllReduce { .. } => (Fold::AllReduce, operands.iter().map(|&x| vec![x]).collect()),
        Communication::ReduceScatter { group_size, dimension, .. } => {
            let size = operands[0].dims()[dimension] / group_size;
            let piece = |place| operands[0].slice_along(dimension, place * size..(place + 1) * size);
            (Fold::ReduceScatter, vec![(0..group_size).map(piece).collect()])
        }
        Communication::CollectiveReduce { dynamic_root, .. } => {
            let (inputs, roots) = operands.split_at(operands.len() - usize::from(dynamic_root));
            let root = |n| roots.first().map_or_else(first, |roots| roots.at(0, n));
            (Fold::CollectiveReduce, inputs.iter().enumerate().map(|(number, &x)| vec![x, root(number)]).collect())
        }
        _ => return None,
    };
    let (groups, combiner) = (exchange.groups()?, exchange.combiner()?);
    let results = contributions.iter().map(|contribution| fold_terms(formula, groups, fold, combiner, contribution));
    let results = results.collect::<Option<Vec<_>>>()?;
    Some(if let [only] = results[..] { only } else { formula.add(Op::Tuple, &results) })
}

/// The fold of the terms that this process is sent, or zeros if it is sent none.
fn fold_terms<'f>(
    formula: &'f Formula,
    groups: &Groups,
    fold: Fold,
    combiner: &Arc<Computation>,
    contribution: &[Term<'f>],
) -> Option<Term<'f>> {
    let shape = ArrayShape::new(contribution[0].element(), &contribution[0].dims());
    let combine = elementwise(combiner, &shape).ok()?;
    let contribute = Op::Communicate(Arc::new(Communication::Contribute { groups: groups.clone(), fold }));
    let collect = Communication::Collect { groups: groups.clone(), fold, shape: shape.clone() };

    let zeros = formula.constant(Literal::scalar_from_bits(shape.element, 0)).broadcast(&shape.dims, &[]);
    let state = [formula.constant(Literal::scalar(0)), formula.add(contribute, contribution), zeros];
    let shapes = state.map(|term| Shape::from(term.shape()));
    let condition = formula.function("has_terms", shapes.clone(), |_, state| state[0].lt(state[1]));
    let body = formula.function(fold.name(), shapes, |formula, state| {
        let (place, count, folded) = (state[0], state[1], state[2]);
        let term = place.apply(Op::Communicate(Arc::new(collect)), &[]);
        let is_first = place.eq(0.0).broadcast(&shape.dims, &[]);
        formula.add(Op::Tuple, &[place + 1.0, count, is_first.select(term, folded.apply(Op::Call(combine), &[term]))])
    });
    Some(formula.add(Op::While { condition, body }, &state).part(2))
}

fn elementwise(combiner: &Arc<Computation>, shape: &ArrayShape) -> Result<Arc<Computation>> {
    let mut builder = Builder::new(combiner.name());
    let operands = [builder.parameter(shape.clone())?, builder.parameter(shape.clone())?];
    let root = map(&mut builder, combiner, &operands)?;
    builder.finish(root)
}
