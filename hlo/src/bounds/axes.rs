//! Where each op takes the bounded dimensions of its operands.

use std::ops::Range;

use smallvec::SmallVec;

use crate::op::{Communication, Dot, IndexingDimensions, Padding, WindowDimension};
use crate::{ArrayShape, Op};

/// Dimensions of an op's operands that have one size, and what becomes of them.
#[derive(Debug)]
pub(crate) struct Axis {
    /// An operand's number and its dimension, for each.
    pub members: SmallVec<[(usize, usize); 4]>,
    /// The dimension of the results, unless the op consumes the axis.
    pub result: Option<usize>,
    /// How many times larger it is there. Only a reshape that merges it with those after it has more than 1.
    pub scale: usize,
}

fn axis(members: impl IntoIterator<Item = (usize, usize)>, result: Option<usize>) -> Axis {
    Axis { members: members.into_iter().collect(), result, scale: 1 }
}

/// The same dimension of several operands.
fn across(operands: Range<usize>, dim: usize) -> impl Iterator<Item = (usize, usize)> {
    operands.map(move |operand| (operand, dim))
}

/// Whether the op only hands values on, whatever their shapes.
pub(crate) fn passes_through(op: &Op) -> bool {
    match op {
        Op::Parameter { .. } | Op::Tuple | Op::GetTupleElement(_) => true,
        Op::Call(_) | Op::Fusion(_) | Op::While { .. } | Op::Conditional(_) => true,
        Op::Communicate(exchange) => matches!(**exchange, Communication::Infeed(_) | Communication::Outfeed),
        _ => false,
    }
}

/// The axes with a bounded member, of an op that is valid for the bounds. An error says what it cannot mask.
pub(crate) fn axes(op: &Op, operands: &[&ArrayShape]) -> Result<Vec<Axis>, String> {
    let mut axes = all_axes(op, operands);
    axes.retain(|axis| axis.members.iter().any(|&(operand, dim)| operands[operand].is_bounded(dim)));
    let mut unmasked: Vec<_> = operands.iter().map(|operand| operand.bounded).collect();
    axes.iter().flat_map(|axis| &axis.members).for_each(|&(operand, dim)| unmasked[operand] &= !(1 << dim));
    match operands.iter().zip(unmasked).find(|&(_, dims)| dims != 0) {
        Some((x, dims)) => Err(format!("it cannot mask the padding in dimension {} of {x}", dims.trailing_zeros())),
        None => Ok(axes),
    }
}

fn all_axes(op: &Op, operands: &[&ArrayShape]) -> Vec<Axis> {
    let (Some(&x), count) = (operands.first(), operands.len()) else { return Vec::new() };
    // The dimensions of the leading operands that keep their place.
    let kept = |operands: usize, is_kept: &dyn Fn(usize) -> bool| -> Vec<Axis> {
        (0..x.rank()).filter(|&dim| is_kept(dim)).map(|dim| axis(across(0..operands, dim), Some(dim))).collect()
    };
    match op {
        Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select | Op::Clamp | Op::Fma | Op::Complex => {
            kept(count, &|_| true)
        }
        Op::Sort { .. } => kept(count, &|_| true),
        Op::ReducePrecision { .. } | Op::Convert(_) | Op::SetDimensionSize(_) | Op::CopyTo(_) => kept(1, &|_| true),
        Op::GetDimensionSize(_) => (0..x.rank()).map(|dim| axis([(0, dim)], None)).collect(),
        Op::Bitcast(to) => kept(1, &|dim| to.bits() <= x.element.bits() || dim + 1 < x.rank()),
        Op::TopK(_) => kept(1, &|dim| dim + 1 < x.rank()),

        Op::Broadcast { sizes, dimensions } => {
            let unchanged = dimensions.iter().enumerate().filter(|&(dim, &to)| x.dims[dim] == sizes[to]);
            unchanged.map(|(dim, &to)| axis([(0, dim)], Some(to))).collect()
        }
        Op::Reshape(sizes) => reshape(x, sizes),
        Op::Transpose(order) => order.iter().enumerate().map(|(to, &dim)| axis([(0, dim)], Some(to))).collect(),
        Op::Reverse(dimensions) => kept(1, &|dim| !dimensions.contains(&dim)),
        Op::Slice(ranges) => kept(1, &|dim| ranges[dim] == (0..x.dims[dim]).into()),
        Op::Pad(padding) => kept(1, &|dim| padding[dim] == Padding::default()),
        &Op::Concatenate(joined) => {
            let pieces = across(0..count, joined).map(|piece| axis([piece], Some(joined)));
            kept(count, &|dim| dim != joined).into_iter().chain(pieces).collect()
        }
        Op::DynamicSlice(sizes) => kept(1, &|dim| sizes[dim] == x.dims[dim]),
        Op::DynamicUpdateSlice => kept(2, &|dim| x.is_bounded(dim) && operands[1].dims[dim] == x.dims[dim]),
        Op::Gather { dimensions, slice_sizes } => gather([x, operands[1]], dimensions, slice_sizes),
        Op::Scatter { dimensions, .. } => scatter(operands, dimensions),

        Op::Reduce { dimensions, .. } => {
            let rest = x.dimensions_except(&[dimensions]);
            (0..x.rank()).map(|dim| axis(across(0..count / 2, dim), position(&rest, dim))).collect()
        }
        Op::ReduceWindow { window, .. } => kept(count / 2, &|dim| window[dim] == WindowDimension::of_size(1)),
        Op::Dot(product) => dot(operands, product),
        Op::Convolution(product) if product.batch_groups == 1 => {
            vec![axis([(0, product.input.batch)], Some(product.output.batch))]
        }
        _ => Vec::new(),
    }
}

fn position(dims: &[usize], dim: usize) -> Option<usize> {
    dims.iter().position(|&other| other == dim)
}

/// A bounded dimension must be the outermost part of a new one, so that its live elements stay together at the front.
fn reshape(x: &ArrayShape, sizes: &[usize]) -> Vec<Axis> {
    let (mut free, outer) = (0..sizes.len(), |dims: &[usize], dim: usize| dims[..dim].iter().product::<usize>());
    let place = |dim: usize| {
        let to = free.find(|&to| outer(sizes, to) == outer(&x.dims, dim) && sizes[to].is_multiple_of(x.dims[dim]))?;
        Some(Axis { scale: sizes[to] / x.dims[dim], ..axis([(0, dim)], Some(to)) })
    };
    (0..x.rank()).filter(|&dim| x.is_bounded(dim) && x.elements() > 0).filter_map(place).collect()
}

fn dot(sides: &[&ArrayShape], Dot { batch, contracting, .. }: &Dot) -> Vec<Axis> {
    let pair = |dims: &[crate::Dims; 2], at: usize| [(0, dims[0][at]), (1, dims[1][at])];
    let mut axes: Vec<_> = (0..batch[0].len()).map(|at| axis(pair(batch, at), Some(at))).collect();
    for (side, x) in sides.iter().enumerate() {
        for dim in x.dimensions_except(&[&batch[side], &contracting[side]]) {
            axes.push(axis([(side, dim)], Some(axes.len())));
        }
    }
    axes.extend((0..contracting[0].len()).map(|at| axis(pair(contracting, at), None)));
    axes
}

/// For each dimension of the array of index vectors: its own, that of the windowed array, and the operand's if any.
fn index_space(
    indices: &ArrayShape,
    numbers: &IndexingDimensions,
) -> impl Iterator<Item = (usize, usize, Option<usize>)> {
    let space = indices.dimensions_except(&[&[numbers.index_vector]]);
    let windowed = (0..).filter(|dim| !numbers.window.contains(dim));
    let batch = |dim| position(&numbers.indices_batch, dim).map(|at| numbers.operand_batch[at]);
    space.into_iter().zip(windowed).map(move |(dim, windowed)| (dim, windowed, batch(dim)))
}

fn gather([x, indices]: [&ArrayShape; 2], numbers: &IndexingDimensions, slice_sizes: &[usize]) -> Vec<Axis> {
    let space = index_space(indices, numbers)
        .map(|(dim, to, batch)| axis(batch.map(|dim| (0, dim)).into_iter().chain([(1, dim)]), Some(to)));
    let window = numbers.operand_window(x.rank()).into_iter().zip(&numbers.window);
    let whole = window.filter(|&(dim, _)| slice_sizes[dim] == x.dims[dim]);
    space.chain(whole.map(|(dim, &to)| axis([(0, dim)], Some(to)))).collect()
}

fn scatter(operands: &[&ArrayShape], numbers: &IndexingDimensions) -> Vec<Axis> {
    let (inputs, x, update) = (operands.len() / 2, operands[0], operands[operands.len() - 1]);
    let updates = |dim| across(inputs + 1..operands.len(), dim);
    // A dead update is dropped by an index that is out of range, or lands in the padding of its batch.
    let space =
        index_space(operands[inputs], numbers).filter(|(.., batch)| batch.is_some() || !numbers.indexed.is_empty());
    let space = space.map(|(dim, windowed, batch)| {
        let targets = batch.into_iter().flat_map(|dim| across(0..inputs, dim));
        axis(targets.chain([(inputs, dim)]).chain(updates(windowed)), batch)
    });
    let window = numbers.operand_window(x.rank()).into_iter().zip(&numbers.window);
    let whole = window.filter(|&(dim, &at)| x.is_bounded(dim) && update.dims[at] == x.dims[dim]);
    space.chain(whole.map(|(dim, &at)| axis(across(0..inputs, dim).chain(updates(at)), Some(dim)))).collect()
}
