//! The steps that a backend runs with routines of its library.

use xlift_hlo::op::{FftKind, TriangularSolve};
use xlift_hlo::passes::sort_key_count;
use xlift_hlo::{ArrayShape, Computation, Dims, ElementType, Instruction, Op};

/// One loop of a [`Contraction`]. Strides count elements, and may be zero or negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Axis {
    /// The number of iterations, at least 2.
    pub extent: usize,
    /// The stride in the left operand.
    pub lhs: isize,
    /// The stride in the right operand.
    pub rhs: isize,
    /// The stride in the result.
    pub result: isize,
}

/// `result[batch, rows, columns] = sum over depth of lhs[batch, rows, depth] * rhs[batch, depth, columns]`.
///
/// Each of the four roles is any number of strided loops, outermost first, so this is every dot, and every
/// convolution of a padded input, with no data moved first. The buffers are `[lhs, rhs, result]`. The result overlaps
/// neither operand, and each of its elements is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Contraction {
    /// The type in which both operands are multiplied.
    pub operands: ElementType,
    /// The type of each in memory: that one, or another that it holds exactly and that the target's library
    /// [reads](xlift_hlo::passes::Target::product_reads).
    pub stored: [ElementType; 2],
    /// The type of the result: that of the operands, or `f32` for narrower floats. Integers wrap.
    pub result: ElementType,
    /// The element of each operand at which all loops start.
    pub origins: [usize; 2],
    /// The loops over all three arrays.
    pub batch: Vec<Axis>,
    /// The loops over `lhs` and the result.
    pub rows: Vec<Axis>,
    /// The loops over `rhs` and the result.
    pub columns: Vec<Axis>,
    /// The loops over both operands, which are summed.
    pub depth: Vec<Axis>,
}

/// A stable sort of arrays of `[outer, length, inner]` elements along the middle dimension.
///
/// The buffers are the operands, then the results. No result overlaps an operand.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sort {
    /// The sizes `[outer, length, inner]`, none of them zero.
    pub sizes: [usize; 3],
    /// The type of each operand. None is packed.
    pub operands: Vec<ElementType>,
    /// The operand that each result is a permutation of.
    pub results: Vec<usize>,
    /// What decides the order.
    pub order: SortOrder,
}

impl Sort {
    /// The sort of these operands along a dimension, with a result for each.
    pub(crate) fn new<'a>(
        operands: impl Iterator<Item = &'a ArrayShape>,
        dimension: usize,
        comparator: &Computation,
    ) -> Self {
        let operands: Vec<_> = operands.collect();
        let dims = &operands[0].dims;
        Self {
            sizes: [dims[..dimension].iter().product(), dims[dimension], dims[dimension + 1..].iter().product()],
            operands: operands.iter().map(|operand| operand.element).collect(),
            results: (0..operands.len()).collect(),
            order: sort_key_count(comparator).map_or(SortOrder::Comparator, SortOrder::Keys),
        }
    }
}

/// What decides the order of a [`Sort`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SortOrder {
    /// This many leading operands are `u32` or `u64` keys: ascending, with the first the most significant.
    Keys(usize),
    /// A compiled comparator, which need not be a consistent order.
    Comparator,
}

/// The `k` largest of each row, as HLO's `topk` defines them. The buffers are `[operand, values, positions]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TopK {
    /// The operand's type, which is not packed.
    pub element: ElementType,
    /// The number of rows, at least 1.
    pub rows: usize,
    /// The length of a row.
    pub length: usize,
    /// How many to keep, from 1 to `length`.
    pub k: usize,
}

impl TopK {
    pub(crate) fn new(operand: &ArrayShape, k: usize) -> Self {
        let length = operand.dims[operand.rank() - 1];
        Self { element: operand.element, rows: operand.elements() / length, length, k }
    }
}

/// Fourier transforms of the last dimensions of an array that is not empty. Complex parts are interleaved.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fft {
    /// The direction, and whether the signal is real.
    pub kind: FftKind,
    /// The type of each part: `f32` or `f64`.
    pub real: ElementType,
    /// The number of signals.
    pub batch: usize,
    /// The sizes of a signal.
    pub lengths: Dims,
}

/// A batch of square matrices, of which only one triangle is read. Complex parts are interleaved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Triangles {
    /// A float or complex type.
    pub element: ElementType,
    /// The number of matrices, at least 1.
    pub batch: usize,
    /// The rows of each, at least 1.
    pub order: usize,
}

impl Triangles {
    fn new(a: &ArrayShape) -> Self {
        let order = a.dims[a.rank() - 1];
        Self { element: a.element, batch: a.elements() / order / order, order }
    }
}

/// Factors, as HLO's `cholesky` defines them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cholesky {
    /// The operand.
    pub triangles: Triangles,
    /// Which triangle is read and written.
    pub lower: bool,
}

/// Solutions, as HLO's `triangular-solve` defines them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Solve {
    /// The first operand.
    pub triangles: Triangles,
    /// The rows or columns that are solved for with each matrix, at least 1.
    pub vectors: usize,
    /// The equation.
    pub form: TriangularSolve,
}

/// A step that a backend runs with a routine of its library.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LibraryCall {
    /// A matrix product or a convolution.
    Contraction(Contraction),
    /// A sort.
    Sort(Sort),
    /// A selection.
    TopK(TopK),
    /// Fourier transforms.
    Fft(Fft),
    /// Cholesky factors.
    Cholesky(Cholesky),
    /// Triangular solves.
    Solve(Solve),
}

impl LibraryCall {
    /// The call for an instruction that a backend has claimed, if it is one. The buffers are `[operand..., result]`,
    /// and the result overlaps no operand.
    pub fn claimed(computation: &Computation, instruction: &Instruction) -> Option<Self> {
        let operand = |number: usize| computation[instruction.operands[number]].array();
        Some(match instruction.op {
            Op::Fft { kind, ref lengths } => {
                let x = operand(0);
                let batch = x.dims[..x.rank() - lengths.len()].iter().product();
                Self::Fft(Fft { kind, real: x.element.real(), batch, lengths: lengths.clone() })
            }
            Op::Cholesky { lower } => Self::Cholesky(Cholesky { triangles: Triangles::new(operand(0)), lower }),
            Op::TriangularSolve(form) => {
                let triangles = Triangles::new(operand(0));
                Self::Solve(Solve {
                    triangles,
                    vectors: operand(1).elements() / triangles.batch / triangles.order,
                    form,
                })
            }
            _ => return None,
        })
    }

    /// The name, for people.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Contraction(_) => "contraction",
            Self::Sort(_) => "sort",
            Self::TopK(_) => "top-k",
            Self::Fft(_) => "fft",
            Self::Cholesky(_) => "cholesky",
            Self::Solve(_) => "triangular-solve",
        }
    }

    /// How many of the buffers, which come first, are operands.
    pub fn operands(&self) -> usize {
        match self {
            Self::Contraction(_) | Self::Solve(_) => 2,
            Self::Sort(sort) => sort.operands.len(),
            Self::TopK(_) | Self::Fft(_) | Self::Cholesky(_) => 1,
        }
    }
}
