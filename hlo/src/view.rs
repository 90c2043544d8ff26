//! Arrays seen through strides, for the passes and code generation. The evaluator, their oracle, has its own.

use smallvec::SmallVec;

use crate::shape::inverse_permutation;
use crate::{ArrayShape, Dims, Instruction, Op};

/// An array whose elements lie at even steps within a row-major one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    /// The position of its first element.
    pub origin: usize,
    /// Its sizes.
    pub dims: Dims,
    /// The step along each dimension, in elements.
    pub strides: SmallVec<[isize; 4]>,
}

impl View {
    /// A whole array.
    pub fn whole(array: &ArrayShape) -> Self {
        Self { origin: 0, dims: array.dims.clone(), strides: array.strides().iter().map(|&s| s as isize).collect() }
    }

    /// The result of applying `op` to this view, if strides can describe it. A conversion moves nothing.
    pub fn after(&self, op: &Op) -> Option<Self> {
        let mut view = self.clone();
        match op {
            Op::Convert(_) => {}
            Op::Reshape(sizes) => return self.reshaped(sizes),
            Op::Transpose(permutation) => {
                view.dims = permutation.iter().map(|&dim| self.dims[dim]).collect();
                view.strides = permutation.iter().map(|&dim| self.strides[dim]).collect();
            }
            Op::Broadcast { sizes, dimensions } => {
                (view.dims, view.strides) = (sizes.clone(), smallvec::smallvec![0; sizes.len()]);
                for (from, &to) in dimensions.iter().enumerate().filter(|&(from, _)| self.dims[from] > 1) {
                    view.strides[to] = self.strides[from];
                }
            }
            Op::Reverse(dimensions) => {
                for &dim in dimensions {
                    view.advance(dim, self.dims[dim] - 1);
                    view.strides[dim] *= -1;
                }
            }
            Op::Slice(ranges) => {
                for (dim, range) in ranges.iter().enumerate() {
                    view.advance(dim, range.start);
                    view.dims[dim] = (range.limit - range.start).div_ceil(range.stride);
                    view.strides[dim] *= if view.dims[dim] > 1 { range.stride as isize } else { 0 };
                }
            }
            _ => return None,
        }
        Some(view)
    }

    /// The view that the transpose or reshape `op` of `operand` turns into this one, if strides can describe it.
    pub fn before(&self, op: &Op, operand: &Instruction) -> Option<Self> {
        match op {
            Op::Reshape(_) => self.reshaped(&operand.array().dims),
            Op::Transpose(permutation) => self.after(&Op::Transpose(inverse_permutation(permutation))),
            _ => None,
        }
    }

    fn advance(&mut self, dim: usize, steps: usize) {
        self.origin = self.origin.wrapping_add_signed(steps as isize * self.strides[dim]);
    }

    fn reshaped(&self, sizes: &[usize]) -> Option<Self> {
        let mut old = self.dims.iter().zip(&self.strides).rev().filter(|(size, _)| **size > 1);
        let mut strides: SmallVec<_> = smallvec::smallvec![0; sizes.len()];
        // The evenly spaced run of old elements that the new dimensions are being cut from, innermost first.
        let (mut length, mut step) = (1, 0);
        for (dim, &size) in sizes.iter().enumerate().rev().filter(|(_, size)| **size > 1) {
            while length % size != 0 {
                let (&more, &stride) = old.next()?;
                if length == 1 {
                    step = stride;
                } else if stride != step * length as isize {
                    return None;
                }
                length *= more;
            }
            strides[dim] = step;
            (length, step) = (length / size, step * size as isize);
        }
        Some(Self { origin: self.origin, dims: sizes.into(), strides })
    }
}
