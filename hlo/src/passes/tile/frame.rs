//! The loop over tiles.

use super::cuts::{Axis, Cuts};
use crate::op::{BinaryOp, Direction};
use crate::passes::rewrite::Ids;
use crate::{ArrayShape, Builder, Dims, ElementType, Id, Literal, Op, Result, Shape};

/// Where one tile lies.
pub(super) struct Tile<'a> {
    pub axes: &'a [Axis],
    /// Its first unit on each axis, as an `s32`.
    pub starts: Ids,
}

impl Tile<'_> {
    /// Its first coordinate in a dimension of this size that runs along an axis.
    pub fn start(&self, builder: &mut Builder, axis: usize, size: usize) -> Result<Id> {
        with_constant(builder, BinaryOp::Multiply, self.starts[axis], size / self.axes[axis].count)
    }

    /// `[leading..., start...]`, for a slice of `leading[0]` that starts at this tile in the dimensions that are cut,
    /// and elsewhere at `starts`, or without those at zero.
    pub fn window(&self, builder: &mut Builder, cuts: &Cuts, leading: &[Id], starts: &[Id]) -> Result<Ids> {
        let dims = builder[leading[0]].dims().clone();
        let mut starts: Ids =
            if starts.is_empty() { Ids::from_elem(index(builder, 0)?, dims.len()) } else { starts.into() };
        // All starts have one type, which must hold those of tiles.
        let element =
            if builder[starts[0]].array().element == ElementType::S32 { ElementType::S32 } else { ElementType::S64 };
        for (axis, dim) in cuts.dimensions() {
            starts[dim] = self.start(builder, axis, dims[dim])?;
        }
        let starts = starts.into_iter().map(|start| builder.add(Op::Convert(element), &[start]));
        leading.iter().copied().map(Ok).chain(starts).collect()
    }

    /// This tile's piece of an array.
    pub fn read(&self, builder: &mut Builder, cuts: &Cuts, whole: Id) -> Result<Id> {
        let (sizes, operands) =
            (cuts.sizes(self.axes, builder[whole].dims()), self.window(builder, cuts, &[whole], &[])?);
        builder.add(Op::DynamicSlice(sizes), &operands)
    }

    /// An array with this tile's piece put in.
    pub fn write(&self, builder: &mut Builder, cuts: &Cuts, whole: Id, piece: Id) -> Result<Id> {
        let operands = self.window(builder, cuts, &[whole, piece], &[])?;
        builder.add(Op::DynamicUpdateSlice, &operands)
    }
}

/// Adds a loop that runs `body` for each tile, and returns what becomes of `outputs`. The body gets those and the
/// `inputs`, and returns the outputs updated. The last axis changes fastest.
pub(super) fn for_each_tile(
    builder: &mut Builder,
    axes: &[Axis],
    outputs: &[Id],
    inputs: &[Id],
    body: impl FnOnce(&mut Builder, &Tile, &[Id], &[Id]) -> Result<Ids>,
) -> Result<Ids> {
    let state = [&[index(builder, 0)?], outputs, inputs].concat();
    let shapes: Vec<_> = state.iter().map(|&id| builder[id].shape.clone()).collect();
    let mut tiles: usize = axes.iter().map(|axis| axis.tiles()).product();

    let (mut test, parameters) = callee(builder, "more_tiles", &shapes)?;
    let limit = index(&mut test, tiles)?;
    let more = test.add(Op::Compare(Direction::Lt.into()), &[parameters[0], limit])?;

    let (mut inner, parameters) = callee(builder, "tile", &shapes)?;
    let (counter, (written, read)) = (parameters[0], parameters[1..].split_at(outputs.len()));
    let mut start = |(number, axis): (usize, &Axis)| {
        tiles /= axis.tiles();
        let mut digit = with_constant(&mut inner, BinaryOp::Divide, counter, tiles)?;
        if number > 0 {
            digit = with_constant(&mut inner, BinaryOp::Remainder, digit, axis.tiles())?;
        }
        let start = with_constant(&mut inner, BinaryOp::Multiply, digit, axis.take)?;
        with_constant(&mut inner, BinaryOp::Minimum, start, axis.count - axis.take)
    };
    let starts = axes.iter().enumerate().map(&mut start).collect::<Result<_>>()?;
    let updated = body(&mut inner, &Tile { axes, starts }, written, read)?;
    inner.location = builder.location.clone();
    let next = with_constant(&mut inner, BinaryOp::Add, counter, 1)?;
    let root = inner.add(Op::Tuple, &[&[next], &updated[..], read].concat())?;

    let looped = builder.add(Op::While { condition: test.finish(more)?, body: inner.finish(root)? }, &state)?;
    (1..=outputs.len()).map(|part| builder.add(Op::GetTupleElement(part), &[looped])).collect()
}

/// Starts a computation that takes these shapes.
pub(super) fn callee(caller: &Builder, name: &str, shapes: &[Shape]) -> Result<(Builder, Ids)> {
    let mut builder = Builder::new(name);
    builder.location = caller.location.clone();
    let parameters = shapes.iter().map(|shape| builder.parameter(shape.clone())).collect::<Result<_>>()?;
    Ok((builder, parameters))
}

/// An array for tiles to fill. The plan drops the filling with zeros.
pub(super) fn blank(builder: &mut Builder, shape: &ArrayShape) -> Result<Id> {
    let zero = builder.constant(Literal::scalar_from_bits(shape.element, 0))?;
    builder.add(Op::Broadcast { sizes: shape.dims.clone(), dimensions: Dims::new() }, &[zero])
}

fn index(builder: &mut Builder, value: usize) -> Result<Id> {
    builder.constant(Literal::scalar_from_bits(ElementType::S32, value as u64))
}

fn with_constant(builder: &mut Builder, op: BinaryOp, x: Id, value: usize) -> Result<Id> {
    let value = index(builder, value)?;
    builder.add(Op::Binary(op), &[x, value])
}
