//! Ops whose positions come from an operand.

use super::draft::Draft;
use super::function::ScalarFunction;
use super::movement::read;
use super::view::View;
use crate::op::IndexingDimensions;
use crate::{ArrayShape, Dims, Literal, Result};

pub(super) fn dynamic_slice(shape: &ArrayShape, x: &Literal, starts: &[Literal]) -> Result<Literal> {
    read(shape, x, &clamped_block(x.shape(), &shape.dims, starts))
}

pub(super) fn dynamic_update_slice(shape: &ArrayShape, mut operands: Vec<Literal>) -> Result<Literal> {
    let mut result = Draft::from_literal(shape, operands.remove(0))?;
    let (update, starts) = (&operands[0], &operands[1..]);
    result.copy(&clamped_block(shape, &update.shape().dims, starts), update, &View::whole(update.shape()));
    Ok(result.finish())
}

pub(super) fn gather(
    shape: &ArrayShape,
    x: &Literal,
    indices: &Literal,
    dimensions: &IndexingDimensions,
    slice_sizes: &[usize],
) -> Result<Literal> {
    let mut result = Draft::zeroed(shape)?;
    let indexing = Indexing { operand: x.shape(), windowed: shape, indices, dimensions, sizes: slice_sizes };
    let (from, to) = indexing.offsets()?;
    for window in indexing.windows() {
        for (from, to) in from.iter().zip(&to) {
            result.set(window.windowed + to, x.wide_bits(window.operand + from));
        }
    }
    Ok(result.finish())
}

pub(super) fn scatter(
    shapes: &[&ArrayShape],
    mut inputs: Vec<Literal>,
    dimensions: &IndexingDimensions,
    mut combiner: ScalarFunction,
) -> Result<Vec<Literal>> {
    let rest = inputs.split_off(shapes.len());
    let (indices, updates) = (&rest[0], &rest[1..]);
    let results = shapes.iter().zip(inputs).map(|(shape, input)| Draft::from_literal(shape, input));
    let mut results = results.collect::<Result<Vec<_>>>()?;

    let (operand, windowed) = (shapes[0], updates[0].shape());
    let mut sizes: Dims = smallvec::smallvec![1; operand.rank()];
    for (&at, dim) in dimensions.window.iter().zip(dimensions.operand_window(operand.rank())) {
        sizes[dim] = windowed.dims[at];
    }
    let indexing = Indexing { operand, windowed, indices, dimensions, sizes: &sizes };
    let (to, from) = indexing.offsets()?;
    for window in indexing.windows().take_while(|_| !to.is_empty()).filter(|window| window.fits) {
        for (to, from) in to.iter().zip(&from) {
            let (to, from) = (window.operand + to, window.windowed + from);
            let old = results.iter().map(|result| result.get(to));
            let combined = combiner.call(old.chain(updates.iter().map(|update| update.wide_bits(from))))?;
            results.iter_mut().zip(combined).for_each(|(result, &bits)| result.set(to, bits));
        }
    }
    Ok(results.into_iter().map(Draft::finish).collect())
}

/// The start nearest to `wanted` at which `size` elements fit among `extent`.
fn clamp(wanted: i128, size: usize, extent: usize) -> usize {
    wanted.clamp(0, (extent - size) as i128) as usize
}

fn clamped_block(x: &ArrayShape, sizes: &[usize], starts: &[Literal]) -> View {
    let mut view = View::whole(x);
    for (dim, (&size, start)) in sizes.iter().zip(starts).enumerate() {
        view.narrow(dim, clamp(start.integer(0), size, x.dims[dim]), size, 1);
    }
    view
}

/// The windows that a gather or a scatter moves.
struct Indexing<'a> {
    operand: &'a ArrayShape,
    windowed: &'a ArrayShape,
    indices: &'a Literal,
    dimensions: &'a IndexingDimensions,
    /// A window's size in each dimension of the operand.
    sizes: &'a [usize],
}

/// Where the window of one index vector starts in each array.
struct Window {
    operand: usize,
    windowed: usize,
    /// Whether it lies within the operand without being clamped.
    fits: bool,
}

impl Indexing<'_> {
    /// The offset of each element of a window from its start, in the operand and in the windowed array.
    fn offsets(&self) -> Result<(Vec<usize>, Vec<usize>)> {
        let mut block = View::whole(self.operand);
        self.sizes.iter().enumerate().for_each(|(dim, &size)| block.narrow(dim, 0, size, 1));
        Ok((block.table()?, View::whole(self.windowed).select(&self.dimensions.window).table()?))
    }

    /// The windows, in row-major order of their index vectors.
    fn windows(&self) -> impl Iterator<Item = Window> {
        let Self { operand, windowed, indices, dimensions, sizes } = *self;
        let strides = operand.strides();
        let space = indices.shape().dimensions_except(&[&[dimensions.index_vector]]);
        let part_stride = indices.shape().strides().get(dimensions.index_vector).copied().unwrap_or(0);

        let mut batches = View::repeat(&indices.shape().dims);
        for (&dim, &paired) in dimensions.indices_batch.iter().zip(&dimensions.operand_batch) {
            batches.axes[dim].stride = strides[paired] as isize;
        }
        let batches = batches.select(&space).positions();
        let vectors = View::whole(indices.shape()).select(&space).positions();
        let starts = View::whole(windowed).select(&windowed.dimensions_except(&[&dimensions.window])).positions();

        vectors.zip(batches).zip(starts).map(move |((vector, batch), start)| {
            let mut window = Window { operand: batch, windowed: start, fits: true };
            for (part, &dim) in dimensions.indexed.iter().enumerate() {
                let wanted = indices.integer(vector + part * part_stride);
                let clamped = clamp(wanted, sizes[dim], operand.dims[dim]);
                window.operand += clamped * strides[dim];
                window.fits &= clamped as i128 == wanted;
            }
            window
        })
    }
}
