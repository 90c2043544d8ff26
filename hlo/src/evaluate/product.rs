//! Matrix products and convolutions, both as batches of strided matrix products.

use std::iter::repeat_n;

use super::draft::{Draft, try_collect};
use super::movement::pad;
use super::reduction::windows;
use super::scalar::convert;
use super::view::{Axis, View};
use crate::op::{Convolution, Dot, Padding};
use crate::{ArrayShape, ElementType, Literal, Result};

pub(super) fn dot(shape: &ArrayShape, lhs: &Literal, rhs: &Literal, dot: &Dot) -> Result<Literal> {
    let split = |x: &ArrayShape, side: usize| {
        let (batch, depth) = (&dot.batch[side], &dot.contracting[side]);
        [batch, &x.dimensions_except(&[batch, depth]), depth].map(|dims| View::whole(x).select(dims))
    };
    let [lhs_batch, rows, lhs_depth] = split(lhs.shape(), 0);
    let [rhs_batch, columns, rhs_depth] = split(rhs.shape(), 1);
    let sizes = [&lhs_batch, &rows, &columns].map(|view| view.positions().len());
    let result = View::whole(&ArrayShape::new(shape.element, &sizes));
    let product = Product {
        lhs: Matrices { batch: lhs_batch, rows, columns: lhs_depth },
        rhs: Matrices { batch: rhs_batch, rows: rhs_depth, columns },
        result: Matrices { batch: result.select(&[0]), rows: result.select(&[1]), columns: result.select(&[2]) },
    };
    product.evaluate(shape, lhs, rhs)
}

/// Each group is one product. Its rows are the windows of the padded input, and its columns the output features.
pub(super) fn convolution(shape: &ArrayShape, input: &Literal, kernel: &Literal, op: &Convolution) -> Result<Literal> {
    let mut padding = vec![Padding::default(); shape.rank()];
    op.input.spatial.iter().zip(&op.window).for_each(|(&dim, window)| padding[dim] = window.padding);
    let input = pad(input, 0, &padding)?;

    let groups = op.feature_groups * op.batch_groups;
    let (mut lhs, mut rhs, mut result) = (View::whole(input.shape()), View::whole(kernel.shape()), View::whole(shape));
    let lhs_groups =
        split_groups(&mut lhs, if op.batch_groups > 1 { op.input.batch } else { op.input.feature }, groups);
    let rhs_groups = split_groups(&mut rhs, op.kernel.batch, groups);
    let result_groups = split_groups(&mut result, op.output.feature, groups);

    let (mut starts, mut members) =
        windows(lhs.select(&op.input.spatial), &op.window, &shape.sizes_of(&op.output.spatial));
    starts.axes.insert(0, lhs.axes[op.input.batch]);
    members.axes.push(lhs.axes[op.input.feature]);
    let product = Product {
        lhs: Matrices { batch: lhs_groups, rows: starts, columns: members },
        rhs: Matrices {
            batch: rhs_groups,
            rows: rhs.select(&[&op.kernel.spatial[..], &[op.kernel.feature]].concat()),
            columns: rhs.select(&[op.kernel.batch]),
        },
        result: Matrices {
            batch: result_groups,
            rows: result.select(&[&[op.output.batch], &op.output.spatial[..]].concat()),
            columns: result.select(&[op.output.feature]),
        },
    };
    product.evaluate(shape, &input, kernel)
}

/// Narrows an axis to the first of its equal groups, and returns where each group starts.
fn split_groups(view: &mut View, axis: usize, groups: usize) -> View {
    let Axis { size, stride } = view.axes[axis];
    view.narrow(axis, 0, size / groups, 1);
    View { origin: 0, axes: smallvec::smallvec![Axis { size: groups, stride: stride * (size / groups) as isize }] }
}

/// A batch of matrices within an array. An element's position is the sum of one from each view.
struct Matrices {
    batch: View,
    rows: View,
    columns: View,
}

struct Product {
    lhs: Matrices,
    rhs: Matrices,
    result: Matrices,
}

impl Product {
    fn evaluate(&self, shape: &ArrayShape, lhs: &Literal, rhs: &Literal) -> Result<Literal> {
        let types = [lhs.shape().element, shape.element];
        if types.contains(&ElementType::F64) {
            self.sum_in::<f64>(shape, lhs, rhs)
        } else if types.iter().any(|ty| ty.is_float()) {
            self.sum_in::<f32>(shape, lhs, rhs)
        } else {
            self.sum_in::<u64>(shape, lhs, rhs)
        }
    }

    /// Each sum starts at zero and runs in index order. A whole row of them advances at once.
    fn sum_in<T: Accumulator>(&self, shape: &ArrayShape, lhs: &Literal, rhs: &Literal) -> Result<Literal> {
        let widen = |x: &Literal| {
            let (ty, count) = (x.shape().element, x.shape().elements());
            try_collect((0..count).map(|position| T::from_bits(convert(ty, T::TYPE, x.bits(position)))))
        };
        let (lhs, rhs) = (widen(lhs)?, widen(rhs)?);
        let mut result = Draft::zeroed(shape)?;
        let (depth, columns) = (self.lhs.columns.table()?, self.result.columns.table()?);
        let right_view = View { origin: 0, axes: [&self.rhs.rows.axes[..], &self.rhs.columns.axes].concat().into() };
        let mut sums = try_collect(repeat_n(T::default(), columns.len()))?;

        let batches = self.lhs.batch.positions().zip(self.rhs.batch.positions()).zip(self.result.batch.positions());
        for ((lhs_batch, rhs_batch), result_batch) in batches {
            let right = try_collect(right_view.positions().map(|position| rhs[rhs_batch + position]))?;
            for (lhs_row, result_row) in self.lhs.rows.positions().zip(self.result.rows.positions()) {
                sums.fill(T::default());
                for (offset, right_row) in depth.iter().zip(right.chunks_exact(columns.len())) {
                    let left = lhs[lhs_batch + lhs_row + offset];
                    sums.iter_mut().zip(right_row).for_each(|(sum, &right)| *sum = sum.add_product(left, right));
                }
                for (column, sum) in columns.iter().zip(&sums) {
                    result.set(result_batch + result_row + column, convert(T::TYPE, shape.element, sum.bits()));
                }
            }
        }
        Ok(result.finish())
    }
}

/// A type in which products are taken and summed.
trait Accumulator: crate::NativeType + Default {
    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
    /// `self + a * b`, with each step rounded.
    fn add_product(self, a: Self, b: Self) -> Self;
}

macro_rules! float_accumulators {
    ($($float:ty),*) => {
        $(impl Accumulator for $float {
            fn from_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }

            fn bits(self) -> u64 {
                self.to_bits().into()
            }

            fn add_product(self, a: Self, b: Self) -> Self {
                self + a * b
            }
        })*
    };
}

float_accumulators!(f32, f64);

/// Wrapping at the end gives what wrapping at each step would, for every narrower integer.
impl Accumulator for u64 {
    fn from_bits(bits: u64) -> Self {
        bits
    }

    fn bits(self) -> u64 {
        self
    }

    fn add_product(self, a: Self, b: Self) -> Self {
        self.wrapping_add(a.wrapping_mul(b))
    }
}
