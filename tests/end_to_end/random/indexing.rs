//! Steps that move elements to places that are computed.

use std::sync::Arc;

use xlift::op::{BinaryOp, IndexingDimensions};
use xlift::{ArrayShape, Dims, Id, Op};

use super::graph::Graph;
use super::operands::rounds;

/// Sizes that fit in `shape`, often all of a dimension or one element of it.
fn window_sizes(g: &mut Graph, shape: &ArrayShape) -> Dims {
    let size = |&size: &usize| {
        let any = g.random.usize(size.min(1)..=size);
        g.choose(&[size, size, size.min(1), any])
    };
    shape.dims.iter().map(size).collect()
}

fn starts(g: &mut Graph, shape: &ArrayShape) -> Vec<Id> {
    let index = ArrayShape::scalar(g.index_type());
    shape.dims.iter().map(|&size| g.indices(&index, size)).collect()
}

pub fn dynamic_slice(g: &mut Graph) -> Option<Id> {
    let (x, shape, _) = g.pick_along()?;
    let (sizes, starts) = (window_sizes(g, &shape), starts(g, &shape));
    Some(g.add(Op::DynamicSlice(sizes), &[&[x], &starts[..]].concat()))
}

pub fn dynamic_update_slice(g: &mut Graph) -> Option<Id> {
    let (x, shape, _) = g.pick_along()?;
    let sizes = window_sizes(g, &shape);
    let (update, starts) = (g.operand(&ArrayShape::new(shape.element, &sizes)), starts(g, &shape));
    Some(g.add(Op::DynamicUpdateSlice, &[&[x, update], &starts[..]].concat()))
}

/// One way to pick windows of an array, which suits both a gather and a scatter.
struct Indexing {
    dimensions: Arc<IndexingDimensions>,
    slice_sizes: Dims,
    indices: ArrayShape,
    /// The dimensions of the gather's result, or of the scatter's update.
    windowed: Dims,
    /// Indices below this are in range for at least one indexed dimension.
    limit: usize,
}

impl Indexing {
    fn new(g: &mut Graph, shape: &ArrayShape) -> Option<Self> {
        let mut dimensions = IndexingDimensions::default();
        let mut slice_sizes = window_sizes(g, shape);
        let leading = if g.random.bool() { 0 } else { g.random.usize(..shape.rank()) };
        for (dim, &size) in shape.dims.iter().enumerate() {
            if dim != leading && size > 0 && g.one_in(5) {
                slice_sizes[dim] = 1;
                dimensions.operand_batch.push(dim);
            } else if dim == leading || g.one_in(4) {
                dimensions.indexed.push(dim);
                if size > 0 && !g.one_in(4) {
                    slice_sizes[dim] = 1;
                    dimensions.collapsed.push(dim);
                }
            }
        }
        g.random.shuffle(&mut dimensions.indexed);

        // The dimensions that count index vectors: the batch, each with the operand's dimension, and some more.
        let mut space: Vec<_> = dimensions.operand_batch.iter().map(|&dim| (shape.dims[dim], Some(dim))).collect();
        for _ in 0..g.choose(&[0, 1, 1, 1, 2]) {
            let as_many = g.random.usize(..=2 * shape.dims[leading]);
            space.push((if g.random.bool() { g.size() } else { as_many }, None));
        }
        g.random.shuffle(&mut space);
        let mut windowed: Dims = space.iter().map(|&(size, _)| size).collect();
        dimensions.index_vector = if g.one_in(3) { g.random.usize(..=space.len()) } else { space.len() };
        if dimensions.indexed.len() > 1 || dimensions.index_vector < space.len() || g.random.bool() {
            space.insert(dimensions.index_vector, (dimensions.indexed.len(), None));
        }
        let place = |&dim: &usize| space.iter().position(|&(_, batch)| batch == Some(dim)).unwrap();
        dimensions.indices_batch = dimensions.operand_batch.iter().map(place).collect();
        let indices = ArrayShape::new(g.index_type(), &space.iter().map(|&(size, _)| size).collect::<Dims>());

        let window = dimensions.operand_window(shape.rank());
        let rank = windowed.len() + window.len();
        let order = if g.one_in(3) { g.permutation(rank) } else { (0..rank).collect() };
        dimensions.window = order[windowed.len()..].into();
        dimensions.window.sort_unstable();
        for (&at, dim) in dimensions.window.iter().zip(window) {
            windowed.insert(at, slice_sizes[dim]);
        }
        g.fits(&windowed).and(g.fits(&indices.dims))?;
        let dim = g.choose(&dimensions.indexed);
        let limit = shape.dims[dim] - slice_sizes[dim] + 1;
        Some(Self { dimensions: Arc::new(dimensions), slice_sizes, indices, windowed, limit })
    }

    fn gather(&self, g: &mut Graph, x: Id) -> Id {
        let indices = g.indices(&self.indices, self.limit);
        g.add(Op::Gather { dimensions: self.dimensions.clone(), slice_sizes: self.slice_sizes.clone() }, &[x, indices])
    }
}

pub fn gather(g: &mut Graph) -> Option<Id> {
    let (x, shape, _) = g.pick_along()?;
    Some(Indexing::new(g, &shape)?.gather(g, x))
}

/// A chain of scatters into one array, whose updates may be gathered from it, or one scatter into two arrays.
pub fn scatter(g: &mut Graph) -> Option<Id> {
    let (x, shape, _) = g.pick_along()?;
    let mut indexing = Indexing::new(g, &shape)?;
    if g.one_in(8) {
        return Some(scatter_pair(g, x, &indexing));
    }
    let op =
        g.choose(&[None, Some(BinaryOp::Add), Some(BinaryOp::Add), Some(BinaryOp::Multiply), Some(BinaryOp::Maximum)]);
    // A chain of floating-point scatter-adds may be interleaved, so its sums must be exact. One alone may round,
    // and then asks for index order, which a GPU's atomics would not keep.
    let length = g.choose(&[1, 1, 2, 3]);
    let is_alone = length == 1 && g.depth == 0 && matches!(g.builder[x].op, Op::Parameter { .. });
    let adds_floats = op == Some(BinaryOp::Add) && rounds(shape.element);
    let (is_sum, in_order) = (adds_floats && !is_alone, adds_floats && is_alone);
    let x = if is_sum { g.summable_up_to(x, g.scale.most) } else { x };
    let element = g.element(x);
    let combiner = match op {
        Some(op) => g.combiner(op, element),
        None => g.scalars(&[element; 2], |_, pair| pair[1]),
    };
    let mut target = x;
    for _ in 0..length {
        let update_shape = ArrayShape::new(element, &indexing.windowed);
        let update = match g.one_in(3) {
            true => indexing.gather(g, x),
            false if is_sum => g.summand(&update_shape),
            false => g.operand(&update_shape),
        };
        let indices = g.indices(&indexing.indices, indexing.limit);
        let dimensions = Arc::new(IndexingDimensions { in_order, ..(*indexing.dimensions).clone() });
        target = g.add(Op::Scatter { dimensions, combiner: combiner.clone() }, &[target, indices, update]);
        if g.one_in(3) {
            indexing = Indexing::new(g, &shape).unwrap_or(indexing);
        }
    }
    Some(target)
}

/// Keeps the greater of the first array's elements, and overwrites the second's.
fn scatter_pair(g: &mut Graph, x: Id, indexing: &Indexing) -> Id {
    let (first, second) = (g.element(x), g.any_element());
    let y = g.operand(&g.shape(x).with_element(second));
    let indices = g.indices(&indexing.indices, indexing.limit);
    let [u, v] = [first, second].map(|element| g.operand(&ArrayShape::new(element, &indexing.windowed)));
    let combiner = g.scalars(&[first, second, first, second], |g, p| {
        let greater = g.binary(BinaryOp::Maximum, p[0], p[2]);
        g.add(Op::Tuple, &[greater, p[3]])
    });
    g.add(Op::Scatter { dimensions: indexing.dimensions.clone(), combiner }, &[x, y, indices, u, v])
}
