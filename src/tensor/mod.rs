//! Writing programs as arithmetic on tensors.

mod bounded;
mod control;
mod elementwise;
mod graph;
mod host_arrays;
mod movement;
mod placement;
mod product;
mod reduce;
mod scope;
mod split;

use std::fmt;

pub use elementwise::Operand;
pub use graph::Graph;
pub(crate) use graph::located;
pub use product::{Padding, Window};
pub use reduce::Axes;
pub(crate) use scope::Cell;

use crate::{ArrayShape, Dims, ElementType, Op};

/// An array that a program computes. Its methods add ops to its [`Graph`].
///
/// Operators and comparisons broadcast as NumPy's do, and a plain number takes the type of the tensor beside it. Types
/// are never converted silently: use [`cast`](Self::cast). A negative axis counts from the end.
///
/// No method fails or panics. The first mistake is kept, with the line that made it, and is what building the program
/// returns.
///
/// ```
/// let client = xlift::Client::cpu()?;
/// let standardize = client.function("standardize", |_, [x]| {
///     let centred = x - x.mean(-1).expand(-1);
///     [centred * (centred.square().mean(-1).expand(-1) + 1e-9).rsqrt()]
/// });
/// let [y] = standardize.call([&client.buffer(&[2, 2], &[1f32, 3.0, 8.0, 0.0])?])?;
/// assert_eq!(y.to_vec::<f32>()?, [-1.0, 1.0, 1.0, -1.0]);
/// # Ok::<(), xlift::Error>(())
/// ```
#[derive(Clone, Copy)]
#[must_use = "an op makes a new tensor"]
pub struct Tensor<'g> {
    graph: &'g Graph,
    slot: usize,
}

/// A value, or a sentence that names the broken rule.
pub(crate) type Checked<T> = Result<T, String>;

impl<'g> Tensor<'g> {
    /// The graph that it belongs to.
    pub fn graph(self) -> &'g Graph {
        self.graph
    }

    /// The element type and dimensions.
    pub fn shape(self) -> ArrayShape {
        self.graph.shape(self.slot)
    }

    /// The type of each element.
    pub fn element(self) -> ElementType {
        self.shape().element
    }

    /// The size of each axis.
    pub fn dims(self) -> Dims {
        self.shape().dims
    }

    /// The number of axes.
    pub fn rank(self) -> usize {
        self.dims().len()
    }

    /// The size of one axis.
    #[track_caller]
    pub fn dim(self, axis: isize) -> usize {
        self.graph.check("dim", &[self], || Ok(self.dims()[self.axis(axis)?])).unwrap_or(1)
    }

    /// Any HLO op that gives one array, of this tensor and then the others.
    #[track_caller]
    pub fn apply(self, op: Op, others: &[Self]) -> Self {
        self.graph.op(op, &[&[self], others].concat()).first().copied().unwrap_or(self)
    }

    /// What `build` makes, unless it or an earlier op has refused.
    #[track_caller]
    fn build(self, op: &'static str, others: &[Self], build: impl FnOnce() -> Checked<Self>) -> Self {
        self.graph.check(op, &[&[self], others].concat(), build).unwrap_or(self)
    }

    fn axis(self, axis: isize) -> Checked<usize> {
        axis_among(axis, self.rank())
    }
}

fn axis_among(axis: isize, rank: usize) -> Checked<usize> {
    let from_start = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
    from_start.filter(|&axis| axis < rank).ok_or_else(|| format!("there is no axis {axis} among {rank}"))
}

impl fmt::Debug for Tensor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.shape(), f)
    }
}
