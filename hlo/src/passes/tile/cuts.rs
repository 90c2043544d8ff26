//! How the piece of a result that one tile needs follows from pieces of the operands.

use smallvec::SmallVec;

use crate::passes::dimensions::origin;
use crate::{ArrayShape, Computation, Dims, Id, Op};

/// One direction in which arrays are cut. A dimension that runs along it is `count` units of equal size.
#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    pub count: usize,
    /// The units in a tile. If they do not divide `count`, the last tile overlaps the one before.
    pub take: usize,
}

impl Axis {
    pub fn tiles(self) -> usize {
        self.count.div_ceil(self.take)
    }
}

/// For each axis, the dimension of an array that runs along it, if any does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Cuts(pub SmallVec<[Option<usize>; 4]>);

impl Cuts {
    pub fn whole(axes: &[Axis]) -> Self {
        Self(smallvec::smallvec![None; axes.len()])
    }

    pub fn is_whole(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    /// Each dimension that is cut, with the number of its axis.
    pub fn dimensions(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.iter().enumerate().filter_map(|(axis, dim)| Some((axis, (*dim)?)))
    }

    /// The sizes of a piece.
    pub fn sizes(&self, axes: &[Axis], whole: &[usize]) -> Dims {
        let mut sizes = Dims::from_slice(whole);
        self.dimensions().for_each(|(axis, dim)| sizes[dim] = sizes[dim] / axes[axis].count * axes[axis].take);
        sizes
    }

    /// The cuts of each operand, if this piece of a result can be computed from pieces.
    pub fn of_operands(&self, computation: &Computation, id: Id, axes: &[Axis]) -> Option<Vec<Self>> {
        let mut operands = vec![Self::whole(axes); computation[id].operands.len()];
        for (axis, dim) in self.dimensions() {
            for (cuts, from) in operands.iter_mut().zip(along(computation, id, dim, axes[axis].count)?) {
                cuts.0[axis] = from;
            }
        }
        Some(operands)
    }

    /// The op that makes this piece of a result. An iota still counts from zero.
    pub fn op(&self, computation: &Computation, id: Id, axes: &[Axis]) -> Op {
        let mut op = computation[id].op.clone();
        if self.is_whole() {
            return op;
        }
        let piece = self.sizes(axes, computation[id].dims());
        match &mut op {
            Op::Broadcast { sizes, .. } | Op::Reshape(sizes) | Op::DynamicSlice(sizes) => *sizes = piece,
            Op::Iota { shape, .. } => shape.dims = piece,
            Op::Slice(ranges) => self.dimensions().for_each(|(_, dim)| ranges[dim] = (0..piece[dim]).into()),
            Op::Gather { dimensions, slice_sizes } => {
                for (_, dim) in self.dimensions().filter(|(_, dim)| dimensions.window.contains(dim)) {
                    slice_sizes[origin(computation, id, 0, dim).expect("the window is whole")] = piece[dim];
                }
            }
            _ => {}
        }
        op
    }
}

/// For each operand, the dimension that is cut when `dim` of the result is cut into `count` units. Fails if the op
/// mixes coordinates along it.
pub(super) fn along(
    computation: &Computation,
    id: Id,
    dim: usize,
    count: usize,
) -> Option<SmallVec<[Option<usize>; 4]>> {
    let instruction = &computation[id];
    let is_plain = |id: &Id| {
        let arrays = computation[*id].shape.arrays();
        // Tiles start at an `s32`.
        let is_cut = |array: &&ArrayShape| array.dims.iter().all(|size| (1..=i32::MAX as usize).contains(size));
        let is_like_first = |array: &&ArrayShape| array.dims == arrays[0].dims && !array.element.is_complex();
        arrays.first().is_some_and(is_cut) && arrays.iter().all(is_like_first)
    };
    if !instruction.operands.iter().chain([&id]).all(is_plain) {
        return None;
    }
    let origins = (0..instruction.operands.len()).map(|operand| origin(computation, id, operand, dim));
    let origins: SmallVec<[_; 4]> = origins.collect();
    let is_scalar = |operand: &Id| computation[*operand].dims().is_empty();
    let is_separate = match &instruction.op {
        Op::Reshape(sizes) => {
            let (source, before) = (computation[instruction.operands[0]].dims(), sizes[..dim].iter().product());
            let fits = |&from: &usize| source[..from].iter().product::<usize>() == before && source[from] % count == 0;
            return Some(smallvec::smallvec![Some((0..source.len()).find(fits)?)]);
        }
        Op::Iota { .. } | Op::Broadcast { .. } | Op::Dot(_) => true,
        Op::Convolution(_) => origins[0].is_some(),
        Op::Scatter { .. } => origins[0].is_some() && origins[origins.len() - 1].is_some(),
        Op::Gather { .. } => origins.iter().any(Option::is_some),
        _ => {
            origins.first().is_some_and(Option::is_some)
                && origins.iter().zip(&instruction.operands).all(|(from, id)| from.is_some() || is_scalar(id))
        }
    };
    is_separate.then_some(origins)
}
