//! Matrix products, convolutions and pooling.

use std::sync::Arc;

use super::elementwise::broadcast;
use super::{Checked, Tensor};
use crate::op::{self, BinaryOp, Convolution, ConvolutionLayout, Dot, WindowDimension};
use crate::{Dims, Op};

/// The zeros that a [`Window`] sees around its input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Padding {
    /// None.
    #[default]
    Valid,
    /// As many as leave one result for each stride. An odd one goes at the end.
    Same,
    /// This many on each side.
    Each(usize),
}

/// How a convolution's or a pool's window moves, along every spatial axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// The step from one window to the next.
    pub stride: usize,
    /// The step between a window's elements.
    pub dilation: usize,
    /// What lies beyond the edges.
    pub padding: Padding,
}

impl Window {
    /// One step at a time, within the input.
    pub const VALID: Self = Self { stride: 1, dilation: 1, padding: Padding::Valid };
    /// One step at a time, with a result the size of the input.
    pub const SAME: Self = Self { padding: Padding::Same, ..Self::VALID };

    /// The same with another stride.
    pub const fn with_stride(self, stride: usize) -> Self {
        Self { stride, ..self }
    }

    fn along(self, length: usize, size: usize) -> WindowDimension {
        let Self { stride, dilation, padding } = self;
        let [low, high] = match padding {
            Padding::Valid => [0, 0],
            Padding::Each(count) => [count, count],
            Padding::Same => {
                let last = length.saturating_sub(1) / stride.max(1) * stride;
                let total =
                    size.saturating_sub(1).saturating_mul(dilation).saturating_add(last + 1).saturating_sub(length);
                [total / 2, total - total / 2]
            }
        }
        .map(|count| i64::try_from(count).unwrap_or(i64::MAX));
        WindowDimension { size, stride, dilation, padding: op::Padding { low, high, interior: 0 }, reversed: false }
    }
}

impl Tensor<'_> {
    /// The matrix product, as NumPy's `@`: leading axes broadcast, and a vector is a row on the left and a column on the
    /// right.
    #[track_caller]
    pub fn matmul(self, other: Self) -> Self {
        self.build("matmul", &[other], || {
            let (left, right) = (self.dims(), other.dims());
            let summed = [self.axis(-1)?, other.axis(if right.len() == 1 { -1 } else { -2 })?];
            if left[summed[0]] != right[summed[1]] {
                return Err(format!("{} columns do not meet {} rows", left[summed[0]], right[summed[1]]));
            }
            let [left, right] = [&left, &right].map(|dims| dims.split_at(dims.len().saturating_sub(2)));
            // With one matrix on the right, all the rows on the left make a single product.
            let batch = if right.0.is_empty() || left.1.len() == 1 { Dims::new() } else { broadcast(left.0, right.0)? };
            let spread = |x: Self, matrix: &[usize]| {
                if batch.is_empty() { x } else { x.broadcast_to(&[&batch, matrix].concat()) }
            };
            let (lhs, rhs) = (spread(self, left.1), spread(other, right.1));
            let contracting = [lhs.rank() - 1, rhs.rank() - right.1.len()].map(|axis| Dims::from_slice(&[axis]));
            let dot = Dot { batch: [(); 2].map(|()| (0..batch.len()).collect()), contracting, element: self.element() };
            Ok(lhs.apply(Op::Dot(Arc::new(dot)), &[rhs]))
        })
    }

    /// The cross-correlation of `[batch, spatial..., channels]` with a kernel of `[spatial..., inputs, outputs]`. With
    /// fewer inputs than channels it is grouped, and with one it is depthwise.
    #[track_caller]
    pub fn conv(self, kernel: Self, window: Window) -> Self {
        self.build("conv", &[kernel], || {
            let (dims, sizes) = (self.dims(), kernel.dims());
            let ([_, lengths @ .., channels], [sizes @ .., inputs, _]) = (&dims[..], &sizes[..]) else {
                return Err("it needs axes for the batch and the channels".into());
            };
            let rank = lengths.len();
            let image = ConvolutionLayout { batch: 0, feature: rank + 1, spatial: (1..=rank).collect() };
            let convolution = Convolution {
                window: lengths.iter().zip(sizes).map(|(&length, &size)| window.along(length, size)).collect(),
                input: image.clone(),
                kernel: ConvolutionLayout { batch: rank + 1, feature: rank, spatial: (0..rank).collect() },
                output: image,
                feature_groups: channels.checked_div(*inputs).unwrap_or(1).max(1),
                batch_groups: 1,
                element: self.element(),
            };
            Ok(self.apply(Op::Convolution(Arc::new(convolution)), &[kernel]))
        })
    }

    /// The greatest element of each window, `size` wide, over the spatial axes of `[batch, spatial..., channels]`.
    #[track_caller]
    pub fn max_pool(self, size: usize, window: Window) -> Self {
        self.build("max_pool", &[], || self.pool(BinaryOp::Maximum, size, window))
    }

    /// The mean of each such window. Padding does not count.
    #[track_caller]
    pub fn mean_pool(self, size: usize, window: Window) -> Self {
        self.build("mean_pool", &[], || {
            let wide = self.widened()?;
            let ones = wide.slice(0, ..wide.dim(0).min(1)).slice(-1, ..wide.dim(-1).min(1)).full_like(1);
            Ok((wide.pool(BinaryOp::Add, size, window)? / ones.pool(BinaryOp::Add, size, window)?).cast(self.element()))
        })
    }

    fn pool(self, op: BinaryOp, size: usize, window: Window) -> Checked<Self> {
        let [_, lengths @ .., _] = &self.dims()[..] else {
            return Err("it needs axes for the batch and the channels".into());
        };
        let (spatial, still) =
            (lengths.iter().map(|&length| window.along(length, size)), [WindowDimension::of_size(1)]);
        let window = still.into_iter().chain(spatial).chain(still).collect();
        Ok(self.fold(op, |combiner| Op::ReduceWindow { window, combiner }))
    }
}
