//! The operations on [`Term`]s that algorithms on matrices and complex numbers need.

use std::sync::Arc;

use crate::composed::Term;
use crate::op::{Dot, Padding, UnaryOp};
use crate::{Dims, ElementType, Op};

impl<'f> Term<'f> {
    /// The last `N` sizes. A term that stands in after an error may lack them, and gives ones.
    pub fn sizes<const N: usize>(self) -> [usize; N] {
        self.dims().last_chunk().copied().unwrap_or([1; N])
    }

    /// The real and imaginary parts.
    pub fn parts(self) -> [Self; 2] {
        [UnaryOp::Real, UnaryOp::Imag].map(|part| self.unary(part))
    }

    /// `f` of a real term, or of each part of a complex one.
    pub fn on_parts(self, f: impl Fn(Self) -> Self) -> Self {
        if !self.element().is_complex() {
            return f(self);
        }
        let [real, imaginary] = self.parts().map(f);
        real.apply(Op::Complex, &[imaginary])
    }

    pub fn conjugate(self) -> Self {
        if !self.element().is_complex() {
            return self;
        }
        let [real, imaginary] = self.parts();
        real.apply(Op::Complex, &[-imaginary])
    }

    /// A product in which both sides have these batch dimensions, and one contracting dimension each.
    pub fn dot(self, other: Self, batch: &[usize], contracting: [usize; 2], element: ElementType) -> Self {
        let (batch, contracting) = ([batch; 2].map(Dims::from), contracting.map(|dim| Dims::from_iter([dim])));
        self.apply(Op::Dot(Arc::new(Dot { batch, contracting, element })), &[other])
    }

    /// The array of these sizes that starts as this one does, and is zero beyond it.
    pub fn resized(self, sizes: &[usize]) -> Self {
        let padding = |(&to, from): (&usize, usize)| Padding { high: to as i64 - from as i64, ..Padding::default() };
        let zero = self.formula.filled(self.element(), &[], 0.0);
        self.apply(Op::Pad(sizes.iter().zip(self.dims()).map(padding).collect()), &[zero])
    }

    /// The same shape with each element moved on by `distance` along a dimension, and zeros where none arrives.
    pub fn shifted(self, dimension: usize, distance: i64) -> Self {
        let moved = Padding { low: distance, high: -distance, ..Padding::default() };
        let padding = (0..self.dims().len()).map(|dim| if dim == dimension { moved } else { Padding::default() });
        self.apply(Op::Pad(padding.collect()), &[self.formula.filled(self.element(), &[], 0.0)])
    }

    /// `pieces`, of which there is at least one, side by side along a new dimension.
    pub fn stack(pieces: &[Self], dimension: usize) -> Self {
        let mut sizes = pieces[0].dims();
        sizes.insert(dimension.min(sizes.len()), 1);
        let pieces: Vec<_> = pieces.iter().map(|piece| piece.reshape(&sizes)).collect();
        pieces[0].apply(Op::Concatenate(dimension), &pieces[1..])
    }

    /// The array without `dimension` that lies at a fixed `index` along it.
    pub fn at(self, dimension: usize, index: usize) -> Self {
        self.slice_along(dimension, index..index + 1).squeezed(dimension)
    }

    /// The array without `dimension`, whose size is 1.
    pub fn squeezed(self, dimension: usize) -> Self {
        let shape = self.shape();
        self.reshape(&shape.sizes_of(&shape.dimensions_except(&[&[dimension]])))
    }

    /// The slice of `size` from `start` along one dimension.
    pub fn read_along(self, dimension: usize, start: Self, size: usize) -> Self {
        let sizes = self.dims().into_iter().enumerate().map(|(dim, whole)| if dim == dimension { size } else { whole });
        self.apply(Op::DynamicSlice(sizes.collect()), &self.starts(dimension, start))
    }

    /// This array with `update` from `start` along one dimension.
    pub fn write_along(self, dimension: usize, start: Self, update: Self) -> Self {
        self.apply(Op::DynamicUpdateSlice, &[vec![update], self.starts(dimension, start)].concat())
    }

    fn starts(self, dimension: usize, start: Self) -> Vec<Self> {
        let zero = start.like(0.0);
        (0..self.dims().len()).map(|dim| if dim == dimension { start } else { zero }).collect()
    }
}
