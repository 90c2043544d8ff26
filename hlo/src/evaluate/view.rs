//! Strided walks over the elements of an array.

use smallvec::{SmallVec, smallvec};

use super::draft::try_collect;
use crate::{ArrayShape, Dims, Result};

/// One loop of a [`View`].
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub size: usize,
    /// In elements.
    pub stride: isize,
}

/// Nested loops, outermost first, over row-major positions in an array.
#[derive(Clone, Default)]
pub(super) struct View {
    pub origin: usize,
    pub axes: SmallVec<[Axis; 4]>,
}

impl View {
    /// Every element, in order.
    pub fn whole(shape: &ArrayShape) -> Self {
        let axes = shape.dims.iter().zip(shape.strides()).map(|(&size, stride)| Axis { size, stride: stride as isize });
        Self { origin: 0, axes: axes.collect() }
    }

    /// The first element, once for each coordinate in `dims`.
    pub fn repeat(dims: &[usize]) -> Self {
        Self { origin: 0, axes: dims.iter().map(|&size| Axis { size, stride: 0 }).collect() }
    }

    /// Only these axes, in this order.
    pub fn select(&self, axes: &[usize]) -> Self {
        Self { origin: self.origin, axes: axes.iter().map(|&axis| self.axes[axis]).collect() }
    }

    /// Keeps `size` coordinates of an axis, `step` apart, from `start` on.
    pub fn narrow(&mut self, axis: usize, start: usize, size: usize, step: usize) {
        let stride = self.axes[axis].stride;
        self.origin = self.origin.wrapping_add_signed(start as isize * stride);
        self.axes[axis] = Axis { size, stride: stride * step as isize };
    }

    /// Walks an axis backwards.
    pub fn reverse(&mut self, axis: usize) {
        let Axis { size, stride } = self.axes[axis];
        self.origin = self.origin.wrapping_add_signed((size as isize - 1) * stride);
        self.axes[axis].stride = -stride;
    }

    pub fn positions(&self) -> Positions {
        let axes: SmallVec<[Axis; 4]> = self.axes.iter().copied().filter(|axis| axis.size != 1).collect();
        let left = axes.iter().map(|axis| axis.size).product();
        Positions { coordinates: smallvec![0; axes.len()], axes, next: self.origin, left }
    }

    /// The positions, for a view that is walked many times.
    pub fn table(&self) -> Result<Vec<usize>> {
        try_collect(self.positions())
    }
}

/// The positions of a [`View`], in order.
pub(super) struct Positions {
    axes: SmallVec<[Axis; 4]>,
    coordinates: Dims,
    next: usize,
    left: usize,
}

impl Iterator for Positions {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        self.left = self.left.checked_sub(1)?;
        let current = self.next;
        for (axis, coordinate) in self.axes.iter().zip(&mut self.coordinates).rev() {
            if *coordinate + 1 < axis.size {
                *coordinate += 1;
                self.next = self.next.wrapping_add_signed(axis.stride);
                break;
            }
            self.next = self.next.wrapping_add_signed(-axis.stride * *coordinate as isize);
            *coordinate = 0;
        }
        Some(current)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Positions {}
