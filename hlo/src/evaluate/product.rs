//! Matrix products and convolutions, both as batches of strided matrix products.

use std::iter::repeat_n;
use std::ops::{Add, Mul};

use super::draft::{Draft, try_collect};
use super::elementwise;
use super::movement::pad;
use super::reduction::windows;
use super::scalar::convert;
use super::view::{Axis, View};
use crate::op::{Convolution, Dot, Padding};
use crate::{ArrayShape, Complex, ElementType, Literal, NativeType, Op, Result};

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
    // Not every type has a zero.
    let input = pad(&widen(input, accumulator_type(input, shape))?, 0, &padding)?;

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

/// The type in which products of an operand's elements are taken and summed.
fn accumulator_type(operand: &Literal, result: &ArrayShape) -> ElementType {
    let types = [operand.shape().element, result.element];
    let real = if types.iter().any(|ty| ty.real() == ElementType::F64) {
        ElementType::F64
    } else if types.iter().any(|ty| ty.real().is_float()) {
        ElementType::F32
    } else {
        ElementType::U64
    };
    real.complex().filter(|_| operand.shape().element.is_complex()).unwrap_or(real)
}

fn widen(x: &Literal, ty: ElementType) -> Result<Literal> {
    if x.shape().element == ty {
        return Ok(x.clone());
    }
    elementwise::map(&Op::Convert(ty), &x.shape().with_element(ty), std::slice::from_ref(x))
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
        match accumulator_type(lhs, shape) {
            ElementType::F32 => self.sum::<f32>(shape, lhs, rhs, multiply_add),
            ElementType::F64 => self.sum::<f64>(shape, lhs, rhs, multiply_add),
            ElementType::C64 => self.sum::<Complex<f32>>(shape, lhs, rhs, multiply_add),
            ElementType::C128 => self.sum::<Complex<f64>>(shape, lhs, rhs, multiply_add),
            // Wrapping at the end gives what wrapping at each step would, for every narrower integer.
            _ => self.sum::<u64>(shape, lhs, rhs, |a, b, sum| sum.wrapping_add(a.wrapping_mul(b))),
        }
    }

    /// Each sum starts at zero and runs in index order. A whole row of them advances at once.
    fn sum<T: NativeType + Default>(
        &self,
        shape: &ArrayShape,
        lhs: &Literal,
        rhs: &Literal,
        multiply_add: impl Fn(T, T, T) -> T,
    ) -> Result<Literal> {
        let (lhs, rhs) = (widen(lhs, T::TYPE)?, widen(rhs, T::TYPE)?);
        let (lhs, rhs) = (lhs.as_slice::<T>()?, rhs.as_slice::<T>()?);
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
                    sums.iter_mut().zip(right_row).for_each(|(sum, &right)| *sum = multiply_add(left, right, *sum));
                }
                for (column, &sum) in columns.iter().zip(&sums) {
                    result.set(result_batch + result_row + column, convert(T::TYPE, shape.element, sum.wide_bits()));
                }
            }
        }
        Ok(result.finish())
    }
}

/// Each step is rounded.
fn multiply_add<T: Add<Output = T> + Mul<Output = T>>(a: T, b: T, sum: T) -> T {
    sum + a * b
}
