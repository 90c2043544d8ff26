//! Applying ops to padded arrays, so that no padding reaches a live element.

use std::sync::Arc;

use super::Padded;
use crate::composed::Term;
use crate::passes::right_identity;
use crate::{Computation, Dims, ElementType, Literal, Op, Shape};

/// The results of an op whose operands have the sizes of their axes. It corrects `sizes` if it joins pieces.
pub(super) fn apply<'f>(op: Op, operands: &[Padded<'f>], sizes: &mut [Option<Term<'f>>]) -> Vec<Term<'f>> {
    let mut data: Vec<_> = operands.iter().map(|operand| operand.data).collect();
    match &op {
        &Op::Concatenate(dim) if sizes[dim].is_some() => {
            let (mut joined, mut end) = (data[0].apply(op, &data[1..]), operands[0].size(dim));
            for piece in &operands[1..] {
                (joined, end) = (joined.write_along(dim, end, piece.data), end + piece.size(dim));
            }
            sizes[dim] = Some(end);
            return vec![joined];
        }
        // Both sides, since zero times an infinity is not zero.
        Op::Dot(dot) => data = operands.iter().zip(&dot.contracting).map(|(side, dims)| side.zeroed(dims)).collect(),
        Op::Reduce { dimensions, combiner } => {
            let element = data[0].element();
            let simple = combiner.as_binary_op().filter(|op| op.is_commutative() && !element.is_complex());
            if let Some(identity) = simple.and_then(|op| right_identity(op, element)) {
                data[0] = operands[0].masked(dimensions, identity);
            } else if let Some(is_live) = operands[0].is_live(dimensions) {
                return reduce_live(&data, is_live, dimensions, combiner);
            }
        }
        Op::Sort { dimension, comparator } => {
            if let Some(is_live) = operands[0].is_live(&[*dimension]) {
                return sort_live(&data, is_live, *dimension, comparator);
            }
        }
        Op::Scatter { .. } => {
            let (at, indices) = (data.len() / 2, &operands[data.len() / 2]);
            let wide = Padded { data: indices.data.convert(ElementType::S64), sizes: indices.sizes.clone() };
            data[at] = wide.masked(&Dims::from_iter(0..wide.sizes.len()), -1i64 as u64);
        }
        _ => {}
    }
    data[0].apply(op, &data[1..]).unbundle()
}

fn scalar_of(term: &Term) -> Shape {
    Shape::array(term.element(), &[])
}

/// A reduction with no known identity. Each partial result carries whether it holds a live element.
fn reduce_live<'f>(data: &[Term<'f>], is_live: Term<'f>, dims: &Dims, combiner: &Arc<Computation>) -> Vec<Term<'f>> {
    let (formula, count) = (is_live.formula, data.len() / 2);
    let inputs = [&data[..count], &[is_live]].concat();
    let combiner = formula.function("combine_live", inputs.iter().chain(&inputs).map(scalar_of), |formula, x| {
        let (old, has_old, new, has_new) = (&x[..count], x[count], &x[count + 1..][..count], x[2 * count + 1]);
        let both = formula.add(Op::Call(combiner.clone()), &[old, new].concat()).unbundle();
        let picked =
            both.iter().zip(old).zip(new).map(|((&both, &old), &new)| has_new.select(has_old.select(both, new), old));
        formula.add(Op::Tuple, &picked.chain([has_old | has_new]).collect::<Vec<_>>())
    });
    let operands = [&inputs, &data[count..], &[formula.constant(Literal::scalar(true))]].concat();
    let results = formula.add(Op::Reduce { dimensions: dims.clone(), combiner }, &operands);
    (0..count).map(|index| results.part(index)).collect()
}

/// A sort in which padding comes after every live element.
fn sort_live<'f>(
    data: &[Term<'f>],
    is_live: Term<'f>,
    dimension: usize,
    comparator: &Arc<Computation>,
) -> Vec<Term<'f>> {
    let (formula, inputs) = (is_live.formula, [&[is_live], data].concat());
    let pairs = inputs.iter().flat_map(|input| [input; 2]).map(scalar_of);
    let comparator = formula.function("live_first", pairs, |formula, x| {
        x[0] & (!x[1] | formula.add(Op::Call(comparator.clone()), &x[2..]))
    });
    let results = formula.add(Op::Sort { dimension, comparator }, &inputs);
    (1..inputs.len()).map(|index| results.part(index)).collect()
}
