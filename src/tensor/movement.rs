//! Ops that only rearrange elements. In a compiled program they are index arithmetic, not copies.

use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use super::{Checked, Graph, Operand, Tensor, axis_among};
use crate::op::{IndexingDimensions, Padding};
use crate::{Dims, Op};

impl<'g> Tensor<'g> {
    /// The same elements, in row-major order, with other dimensions.
    #[track_caller]
    pub fn reshape(self, dims: &[usize]) -> Self {
        self.apply(Op::Reshape(dims.into()), &[])
    }

    /// All the elements along one axis.
    #[track_caller]
    pub fn flatten(self) -> Self {
        self.reshape(&[self.shape().elements()])
    }

    /// With a new axis of size 1, which has this number in the result.
    #[track_caller]
    pub fn expand(self, axis: isize) -> Self {
        self.build("expand", &[], || {
            let mut dims = self.dims();
            dims.insert(axis_among(axis, dims.len() + 1)?, 1);
            Ok(self.reshape(&dims))
        })
    }

    /// Without an axis of size 1.
    #[track_caller]
    pub fn squeeze(self, axis: isize) -> Self {
        self.build("squeeze", &[], || {
            let mut dims = self.dims();
            match dims.remove(self.axis(axis)?) {
                1 => Ok(self.reshape(&dims)),
                size => Err(format!("axis {axis} has size {size}, not 1")),
            }
        })
    }

    /// Repeated along new leading axes, and along those of size 1.
    #[track_caller]
    pub fn broadcast_to(self, dims: &[usize]) -> Self {
        self.build("broadcast_to", &[], || {
            let first = dims.len().checked_sub(self.rank()).ok_or_else(|| format!("{dims:?} has too few axes"))?;
            let op = Op::Broadcast { sizes: dims.into(), dimensions: (first..dims.len()).collect() };
            Ok(if *self.dims() == *dims { self } else { self.apply(op, &[]) })
        })
    }

    /// With axis `axes[k]` as axis `k`.
    #[track_caller]
    pub fn permute(self, axes: &[usize]) -> Self {
        self.apply(Op::Transpose(axes.into()), &[])
    }

    /// With the last two axes swapped.
    #[track_caller]
    pub fn transpose(self) -> Self {
        self.build("transpose", &[], || {
            let mut axes: Dims = (0..self.rank()).collect();
            axes.swap(self.axis(-2)?, self.axis(-1)?);
            Ok(self.permute(&axes))
        })
    }

    /// Reversed along an axis.
    #[track_caller]
    pub fn flip(self, axis: isize) -> Self {
        self.build("flip", &[], || Ok(self.apply(Op::Reverse(Dims::from_slice(&[self.axis(axis)?])), &[])))
    }

    /// A range of positions along an axis.
    #[track_caller]
    pub fn slice(self, axis: isize, range: impl RangeBounds<usize>) -> Self {
        self.build("slice", &[], || {
            let (axis, dims) = (self.axis(axis)?, self.dims());
            let start = match range.start_bound() {
                Bound::Included(&start) => start,
                Bound::Excluded(before) => before.saturating_add(1),
                Bound::Unbounded => 0,
            };
            let end = match range.end_bound() {
                Bound::Included(last) => last.saturating_add(1),
                Bound::Excluded(&end) => end,
                Bound::Unbounded => dims[axis],
            };
            let ranges = dims.iter().enumerate().map(|(dim, &size)| if dim == axis { start..end } else { 0..size });
            Ok(self.apply(Op::Slice(ranges.map(Into::into).collect()), &[]))
        })
    }

    /// `size` positions along an axis, from a start that the program computes. The start is clamped so that they fit.
    #[track_caller]
    pub fn slice_at(self, axis: isize, start: Self, size: usize) -> Self {
        self.build("slice_at", &[start], || {
            let mut sizes = self.dims();
            sizes[self.axis(axis)?] = size;
            Ok(self.apply(Op::DynamicSlice(sizes), &self.starts(axis, start)?))
        })
    }

    /// With `update` in place of what [`slice_at`](Self::slice_at) gives.
    #[track_caller]
    pub fn update_at(self, axis: isize, start: Self, update: Self) -> Self {
        self.build("update_at", &[start, update], || {
            Ok(self.apply(Op::DynamicUpdateSlice, &[vec![update], self.starts(axis, start)?].concat()))
        })
    }

    fn starts(self, axis: isize, start: Self) -> Checked<Vec<Self>> {
        let mut starts = vec![start.full_like(0); self.rank()];
        starts[self.axis(axis)?] = start;
        Ok(starts)
    }

    /// The positions along an axis that `indices` name, whose axes take its place. An index out of range is clamped.
    #[track_caller]
    pub fn take(self, axis: isize, indices: Self) -> Self {
        self.build("take", &[indices], || {
            let (axis, mut slice_sizes, inserted) = (self.axis(axis)?, self.dims(), indices.rank());
            slice_sizes[axis] = 1;
            let dimensions = IndexingDimensions {
                window: (0..axis).chain(axis + inserted..self.rank() + inserted - 1).collect(),
                collapsed: Dims::from_slice(&[axis]),
                indexed: Dims::from_slice(&[axis]),
                index_vector: inserted,
                ..IndexingDimensions::default()
            };
            Ok(self.apply(Op::Gather { dimensions: Arc::new(dimensions), slice_sizes }, &[indices]))
        })
    }

    /// With copies of `value` before and after the elements of an axis.
    #[track_caller]
    pub fn pad(self, axis: isize, before: usize, after: usize, value: impl Operand<'g>) -> Self {
        self.build("pad", &[], || {
            let [low, high] = [before, after].map(|count| i64::try_from(count).unwrap_or(i64::MAX));
            let mut padding = vec![Padding::default(); self.rank()];
            padding[self.axis(axis)?] = Padding { low, high, interior: 0 };
            Ok(self.apply(Op::Pad(padding), &[value.beside(self)]))
        })
    }

    /// For each index, `count` preds along a new last axis, of which only that one is true.
    #[track_caller]
    pub fn one_hot(self, count: usize) -> Self {
        let wide = crate::ElementType::S64;
        self.expand(-1).cast(wide).eq(self.graph.arange(wide, count))
    }
}

impl Graph {
    /// The tensors one after another along an axis.
    #[track_caller]
    pub fn concatenate<'g>(&'g self, tensors: &[Tensor<'g>], axis: isize) -> Tensor<'g> {
        let joined = self.check("concatenate", tensors, || {
            let (first, rest) = tensors.split_first().ok_or("it needs at least one tensor")?;
            Ok(first.apply(Op::Concatenate(first.axis(axis)?), rest))
        });
        joined.unwrap_or(self.placeholder())
    }

    /// The tensors side by side along a new axis.
    #[track_caller]
    pub fn stack<'g>(&'g self, tensors: &[Tensor<'g>], axis: isize) -> Tensor<'g> {
        self.location();
        self.concatenate(&tensors.iter().map(|tensor| tensor.expand(axis)).collect::<Vec<_>>(), axis)
    }
}
