//! The settings of the larger ops.

use std::sync::Arc;

use crate::{Computation, Dims, ElementType, Id, Shape};

/// The coordinates that a slice takes from one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SliceRange {
    /// The first.
    pub start: usize,
    /// The end, not included.
    pub limit: usize,
    /// The step.
    pub stride: usize,
}

impl From<std::ops::Range<usize>> for SliceRange {
    fn from(range: std::ops::Range<usize>) -> Self {
        Self { start: range.start, limit: range.end, stride: 1 }
    }
}

/// The elements added to one dimension. A negative edge removes some.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Padding {
    /// Before the first.
    pub low: i64,
    /// After the last.
    pub high: i64,
    /// Between neighbours.
    pub interior: usize,
}

/// How a window moves along one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WindowDimension {
    /// The elements in the window.
    pub size: usize,
    /// The step from one window to the next.
    pub stride: usize,
    /// The step between the window's elements.
    pub dilation: usize,
    /// Applied to the operand first. Its `interior` is the base dilation less one.
    pub padding: Padding,
    /// Whether a convolution reads its kernel backwards. Never set for other ops.
    pub reversed: bool,
}

impl WindowDimension {
    /// A dense window that moves one element at a time, with no padding.
    pub fn of_size(size: usize) -> Self {
        Self { size, stride: 1, dilation: 1, padding: Padding::default(), reversed: false }
    }
}

/// How an array of index vectors picks windows of an operand, for both `gather` and `scatter`. The *windowed* array is
/// the gather's result, or the scatter's update.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct IndexingDimensions {
    /// The dimensions of the windowed array that run within a window: `offset_dims`, `update_window_dims`.
    pub window: Dims,
    /// The operand's dimensions in which a window has one element: `collapsed_slice_dims`, `inserted_window_dims`.
    pub collapsed: Dims,
    /// The operand's dimension for each part of an index vector: `start_index_map`, `scatter_dims_to_operand_dims`.
    pub indexed: Dims,
    /// The operand's dimensions that move together with `indices_batch`.
    pub operand_batch: Dims,
    /// The dimensions of the indices that move together with `operand_batch`.
    pub indices_batch: Dims,
    /// The dimension of the indices that holds each vector, or their rank when a vector is one element.
    pub index_vector: usize,
    /// Whether a scatter applies its updates strictly in index order, even those of a floating-point sum, on every
    /// backend. Never set for a gather.
    pub in_order: bool,
}

impl IndexingDimensions {
    /// From the five lists, in the order of the fields. A scatter's updates need not be in order.
    pub(crate) fn from_lists(lists: [Dims; 5], index_vector: usize) -> Self {
        let [window, collapsed, indexed, operand_batch, indices_batch] = lists;
        Self { window, collapsed, indexed, operand_batch, indices_batch, index_vector, in_order: false }
    }

    /// The dimension of an operand of this rank that each of [`window`](Self::window) runs along.
    pub fn operand_window(&self, rank: usize) -> Dims {
        (0..rank).filter(|dim| !self.collapsed.contains(dim) && !self.operand_batch.contains(dim)).collect()
    }
}

/// A general matrix product.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dot {
    /// The batch dimensions of each side.
    pub batch: [Dims; 2],
    /// The dimensions of each side that are summed over.
    pub contracting: [Dims; 2],
    /// The result's element type. Products are taken and summed in a type at least this wide.
    pub element: ElementType,
}

/// What each dimension of one of a convolution's arrays is for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConvolutionLayout {
    /// The batch dimension; for the kernel, that of the output features.
    pub batch: usize,
    /// The feature dimension; for the kernel, that of the input features.
    pub feature: usize,
    /// The spatial dimensions.
    pub spatial: Dims,
}

/// A general convolution.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Convolution {
    /// One for each spatial dimension, sized as the kernel is. Padding and holes read as zero.
    pub window: Vec<WindowDimension>,
    /// The input's layout.
    pub input: ConvolutionLayout,
    /// The kernel's layout.
    pub kernel: ConvolutionLayout,
    /// The result's layout.
    pub output: ConvolutionLayout,
    /// The number of groups of input features.
    pub feature_groups: usize,
    /// The number of groups of the batch.
    pub batch_groups: usize,
    /// The result's element type. Products are taken and summed in a type at least this wide.
    pub element: ElementType,
}

named_ops! {
    /// The direction of a Fourier transform, and whether its signal is real.
    FftKind {
        Forward "FFT",
        Inverse "IFFT",
        RealForward "RFFT",
        RealInverse "IRFFT",
    }
}

named_ops! {
    /// What is done to a matrix before it is used.
    Transposition {
        None "NO_TRANSPOSE",
        Transpose "TRANSPOSE",
        Adjoint "ADJOINT",
    }
}

/// A solution `x` of `a x = b` or `x a = b`, for each triangular matrix `a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TriangularSolve {
    /// Whether `a` is on the left of `x`.
    pub left_side: bool,
    /// Which triangle of `a` is read.
    pub lower: bool,
    /// Whether the diagonal is taken as ones, unread.
    pub unit_diagonal: bool,
    /// What is done to `a` first.
    pub transposition: Transposition,
}

named_ops! {
    /// A generator of random bits. The default is Philox, as on XLA's CPU and GPU.
    RandomAlgorithm {
        Default "rng_default",
        ThreeFry "rng_three_fry",
        Philox "rng_philox",
    }
}

/// A call to a function that the host provides.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CustomCall {
    /// The function's name.
    pub target: String,
    /// Opaque settings for the function.
    pub config: Vec<u8>,
    /// Whether the call must happen, once and in order, even if its result is unused.
    pub has_effects: bool,
    /// The shape that it returns.
    pub result: Shape,
}

/// What a backend makes of a fusion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FusionKind {
    /// Loops that compute each result from scratch.
    Loop,
    /// A `dynamic-update-slice` or a chain of `scatter`s, which overwrites the fusion's leading operands: one for each
    /// result.
    InPlace,
    /// A `dot` or `convolution` for the backend's library, with strided views of its operands and result.
    Product,
}

/// Instructions that run as one step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fusion {
    /// What a backend makes of it.
    pub kind: FusionKind,
    /// What it computes.
    pub body: Arc<Computation>,
    /// The body's instructions that are computed once and kept, in order. The rest are computed where they are read.
    pub stages: Vec<Id>,
    /// When each stage is cut into this many equal runs of elements, a run reads only the same run of other stages.
    pub rows: usize,
    /// Why its results are stored.
    pub notes: Notes,
}

/// For each result of a fusion, a sentence for users on why its readers do not compute it. There are none unless the
/// passes were asked to explain. Equality ignores them.
#[derive(Clone, Debug, Default)]
pub struct Notes(pub Vec<String>);

impl PartialEq for Notes {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Notes {}

impl std::hash::Hash for Notes {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}
