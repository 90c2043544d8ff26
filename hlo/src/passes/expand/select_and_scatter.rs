//! `select-and-scatter`: a `reduce-window` finds each window's position, and the source is then put there.

use std::sync::Arc;

use crate::composed::Term;
use crate::op::{IndexingDimensions, Padding, WindowDimension};
use crate::passes::simplify::index_type;
use crate::{Computation, Dims, Op, Shape};

pub(super) fn expand<'f>(
    [x, source, init]: [Term<'f>; 3],
    window: &[WindowDimension],
    select: &Arc<Computation>,
    scatter: &Arc<Computation>,
) -> Term<'f> {
    let (formula, shape) = (x.formula, x.shape());
    if shape.elements() == 0 || source.shape().elements() == 0 {
        return init.broadcast(&shape.dims, &[]);
    }
    let (count, element) = (shape.elements(), index_type(shape.elements()));
    let positions = formula.iota(element, &[count], 0).reshape(&shape.dims);
    let nowhere = formula.filled(element, &[], -1.0);
    let combiner = choosing_combiner([x, positions], window, select);
    let chosen = x.apply(Op::ReduceWindow { window: window.into(), combiner }, &[positions, init, nowhere]).part(1);

    let combiner = scatter.clone();
    if window.iter().zip(source.dims()).any(|(dim, count)| count > 1 && dim.size > dim.stride) {
        let first = Dims::from_slice(&[0]);
        let dimensions = Arc::new(IndexingDimensions {
            collapsed: first.clone(),
            indexed: first,
            index_vector: shape.rank(),
            in_order: true,
            ..IndexingDimensions::default()
        });
        let start = init.broadcast(&[count], &[]);
        return start.apply(Op::Scatter { dimensions, combiner }, &[chosen, source]).reshape(&shape.dims);
    }
    // No windows overlap, so each element can ask whether it was chosen.
    let chosen = spread_over_windows(chosen, nowhere, window, &shape.dims);
    let source = spread_over_windows(source, init, window, &shape.dims);
    let combined = source.apply(Op::Reduce { dimensions: Dims::new(), combiner }, &[init]);
    chosen.eq(positions).select(combined, init.broadcast(&shape.dims, &[]))
}

/// Folds (value, position) pairs as `select` says. A negative position marks the start, and padding.
fn choosing_combiner(arrays: [Term; 2], window: &[WindowDimension], select: &Arc<Computation>) -> Arc<Computation> {
    let is_padded = window.iter().any(|dim| dim.padding.low > 0 || dim.padding.high > 0);
    let scalars = [0, 1, 0, 1].map(|array| Shape::array(arrays[array].element(), &[]));
    arrays[0].formula.function("choose", scalars, |formula, parameters| {
        let [best, best_position, value, position] = [0, 1, 2, 3].map(|number| parameters[number]);
        let mut keep = best_position.ge(0.0) & best.apply(Op::Call(select.clone()), &[value]);
        if is_padded {
            keep = keep | position.lt(0.0);
        }
        formula.add(Op::Tuple, &[keep.select(best, value), keep.select(best_position, position)])
    })
}

/// An array of `dims` that holds each window's element of `x` from the window's start to that of the next.
fn spread_over_windows<'f>(x: Term<'f>, outside: Term<'f>, window: &[WindowDimension], dims: &[usize]) -> Term<'f> {
    let (mut counts, mut places, mut split, mut merged) = (Dims::new(), Dims::new(), Dims::new(), Dims::new());
    let mut padding = Vec::new();
    for ((dim, count), &size) in window.iter().zip(x.dims()).zip(dims) {
        let (cell, low) = if count == 1 { (size, 0) } else { (dim.stride, -dim.padding.low) };
        if count > 1 {
            counts.push(count);
            places.push(split.len());
        }
        split.extend([count, cell].into_iter().filter(|&size| size > 1));
        merged.push(count * cell);
        padding.push(Padding { low, high: size as i64 - (count * cell) as i64 - low, interior: 0 });
    }
    x.reshape(&counts).broadcast(&split, &places).reshape(&merged).apply(Op::Pad(padding), &[outside])
}
