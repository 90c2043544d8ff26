//! Steps that move elements to fixed places.

use xlift::op::{BinaryOp, Padding, SliceRange};
use xlift::{ArrayShape, Dims, Id, Op};

use super::graph::Graph;

pub fn broadcast(g: &mut Graph) -> Option<Id> {
    let x = g.pick();
    let shape = g.shape(x);
    let rank = shape.rank() + g.random.usize(..=2);
    let mut dimensions: Dims = g.permutation(rank)[..shape.rank()].into();
    if !g.one_in(4) {
        dimensions.sort_unstable();
    }
    let mut sizes: Dims = (0..rank).map(|_| g.size()).collect();
    for (&dim, &size) in dimensions.iter().zip(&shape.dims).filter(|&(_, &size)| size != 1) {
        sizes[dim] = size;
    }
    g.fits(&sizes)?;
    Some(g.add(Op::Broadcast { sizes, dimensions }, &[x]))
}

/// Deals the prime factors of the size out to new dimensions, either in order or not.
pub fn reshape(g: &mut Graph) -> Option<Id> {
    let x = g.pick();
    let mut factors = Vec::new();
    for mut rest in g.shape(x).dims {
        while let Some(prime) = (2..=rest).find(|&factor| rest.is_multiple_of(factor)) {
            factors.push(prime);
            rest /= prime;
        }
        factors.extend((rest == 0).then_some(0));
    }
    let rank = g.random.usize(usize::from(!factors.is_empty())..=4);
    let mut places: Vec<_> = factors.iter().map(|_| g.random.usize(..rank)).collect();
    if g.random.bool() {
        places.sort_unstable();
    }
    let mut sizes = Dims::from_elem(1, rank);
    places.into_iter().zip(factors).for_each(|(place, factor)| sizes[place] *= factor);
    Some(g.add(Op::Reshape(sizes), &[x]))
}

pub fn transpose(g: &mut Graph) -> Option<Id> {
    let (x, shape, _) = g.pick_along()?;
    let permutation = g.permutation(shape.rank());
    Some(g.add(Op::Transpose(permutation), &[x]))
}

pub fn reverse(g: &mut Graph) -> Option<Id> {
    let (x, shape, _) = g.pick_along()?;
    let dimensions = g.subset(shape.rank());
    Some(g.add(Op::Reverse(dimensions), &[x]))
}

pub fn slice(g: &mut Graph) -> Option<Id> {
    let (x, shape, along) = g.pick_along()?;
    let range = |(dim, &size): (usize, &usize)| {
        if dim != along && g.random.bool() {
            return (0..size).into();
        }
        let start = g.random.usize(..=size / 2);
        SliceRange { start, limit: g.random.usize(size.min(start + 1)..=size), stride: g.choose(&[1, 1, 1, 2, 3]) }
    };
    let ranges = shape.dims.iter().enumerate().map(range).collect();
    Some(g.add(Op::Slice(ranges), &[x]))
}

/// Cuts a value into equal pieces, which are then combined, joined in another order, or left apart.
pub fn split(g: &mut Graph) -> Option<Id> {
    let (x, shape, dim) = g.pick_along()?;
    let count = g.random.usize(2..=4);
    let size = Some(shape.dims[dim] / count).filter(|&size| size > 0)?;
    let mut ranges: Vec<SliceRange> = shape.dims.iter().map(|&size| (0..size).into()).collect();
    let piece = |number: usize| {
        ranges[dim] = (number * size..(number + 1) * size).into();
        g.add(Op::Slice(ranges.clone()), &[x])
    };
    let mut pieces: Vec<_> = (0..count).map(piece).collect();
    g.random.shuffle(&mut pieces);
    match g.random.usize(..3) {
        0 => pieces.into_iter().reduce(|lhs, rhs| {
            let op = g.choose(&[BinaryOp::Add, BinaryOp::Multiply, BinaryOp::Maximum]);
            g.binary(op, lhs, rhs)
        }),
        1 => Some(g.add(Op::Concatenate(dim), &pieces)),
        _ => Some(g.add(Op::Tuple, &pieces)),
    }
}

pub fn concatenate(g: &mut Graph) -> Option<Id> {
    let (x, mut shape, dim) = g.pick_along()?;
    let own = shape.dims[dim];
    let sizes: Vec<_> = (0..g.random.usize(1..=3)).map(|_| if g.random.bool() { own } else { g.size() }).collect();
    shape.dims[dim] += sizes.iter().sum::<usize>();
    g.fits(&shape.dims)?;
    let mut pieces = vec![x];
    for size in sizes {
        shape.dims[dim] = size;
        pieces.push(g.operand(&shape));
    }
    g.random.shuffle(&mut pieces);
    Some(g.add(Op::Concatenate(dim), &pieces))
}

pub fn pad(g: &mut Graph) -> Option<Id> {
    let (x, shape, along) = g.pick_along()?;
    let padding = |dim| {
        if dim != along && g.random.bool() {
            return Padding::default();
        }
        Padding { low: g.random.i64(-2..=9), high: g.random.i64(-2..=9), interior: g.choose(&[0, 0, 0, 1, 2]) }
    };
    let padding: Vec<_> = (0..shape.rank()).map(padding).collect();
    let sizes = shape.dims.iter().zip(&padding).map(|(&size, padding)| padded_size(size, padding));
    g.fits(&sizes.collect::<Option<Dims>>()?)?;
    let value = g.operand(&ArrayShape::scalar(shape.element));
    Some(g.add(Op::Pad(padding), &[x, value]))
}

/// The size of a padded dimension, unless the padding removes more than there is.
pub fn padded_size(size: usize, padding: &Padding) -> Option<usize> {
    (size + size.saturating_sub(1) * padding.interior).checked_add_signed((padding.low + padding.high) as isize)
}
