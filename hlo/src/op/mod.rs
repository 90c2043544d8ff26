//! The closed set of ops. Each means what the StableHLO specification says, and carries all that inference needs.

macro_rules! named_ops {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $variant,)*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in HLO text.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }
    };
}

pub(crate) use named_ops;

mod attributes;
mod communication;
mod elementwise;

use std::sync::Arc;

pub use attributes::*;
pub use communication::*;
pub use elementwise::*;
use smallvec::{SmallVec, smallvec};

use crate::{ArrayShape, Computation, Dims, ElementType, Literal, MemorySpace, Shape};

/// What an instruction does. Operands are listed in brackets. Elementwise ops never broadcast.
///
/// The ops that take any number of arrays (`reduce`, `reduce-window`, `scatter`, `sort`) return an array for one, and
/// a tuple for more.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant's text explains its fields")]
pub enum Op {
    /// The computation's argument of this number.
    Parameter { number: usize, shape: Shape },
    /// A fixed array.
    Constant(Literal),
    /// Each element's coordinate along `dimension`.
    Iota { shape: ArrayShape, dimension: usize },

    /// `[x]`
    Unary(UnaryOp),
    /// `[lhs, rhs]`
    Binary(BinaryOp),
    /// `[lhs, rhs]`
    Compare(Comparison),
    /// `[pred, on_true, on_false]`
    Select,
    /// `[min, x, max]`
    Clamp,
    /// `[a, b, c]`: `a * b + c`, rounded once.
    Fma,
    /// `[real, imaginary]`
    Complex,
    /// `[x]`, rounded to a format with fields of these widths and no subnormals, in its own type.
    ReducePrecision { exponent_bits: u32, mantissa_bits: u32 },
    /// `[x]`. Floats round to nearest even, and saturate when they become integers, with NaN as 0. Integers wrap.
    Convert(ElementType),
    /// `[x]`. Between types of different widths, the narrower side has one more dimension, lowest bits first.
    Bitcast(ElementType),

    /// `[x]`. Dimension `d` of `x`, which may have size 1, becomes dimension `dimensions[d]` of an array of `sizes`.
    Broadcast { sizes: Dims, dimensions: Dims },
    /// `[x]`, with new sizes and the same row-major order.
    Reshape(Dims),
    /// `[x]`. Dimension `d` of the result is dimension `permutation[d]` of `x`.
    Transpose(Dims),
    /// `[x]`, reversed along these dimensions.
    Reverse(Dims),
    /// `[x]`, with one range for each dimension.
    Slice(Vec<SliceRange>),
    /// `[x...]`, joined along this dimension.
    Concatenate(usize),
    /// `[x, scalar]`, with one padding for each dimension.
    Pad(Vec<Padding>),
    /// `[x, start...]`, a slice of these sizes. Starts are clamped so that it fits.
    DynamicSlice(Dims),
    /// `[x, update, start...]`. Starts are clamped so that the update fits.
    DynamicUpdateSlice,
    /// `[x, indices]`. Starts are clamped so that each slice fits.
    Gather { dimensions: Arc<IndexingDimensions>, slice_sizes: Dims },
    /// `[x..., indices, update...]`, applied in row-major order of the index vectors as `combiner(old..., new...)`.
    /// As in XLA, a window that does not fit is dropped whole.
    Scatter { dimensions: Arc<IndexingDimensions>, combiner: Arc<Computation> },

    /// `[x..., init...]`, folded as `combiner(accumulator..., element...)`. The dimensions are sorted.
    Reduce { dimensions: Dims, combiner: Arc<Computation> },
    /// `[x..., init...]`, with one window dimension for each dimension. Padding and holes read as `init`.
    ReduceWindow { window: Vec<WindowDimension>, combiner: Arc<Computation> },
    /// `[x, source, init]`. Padding is never selected.
    SelectAndScatter { window: Vec<WindowDimension>, select: Arc<Computation>, scatter: Arc<Computation> },
    /// `[lhs, rhs]`, of one element type. The result has the batch dimensions, then the rest of `lhs`, then of `rhs`.
    Dot(Arc<Dot>),
    /// `[input, kernel]`, of one element type.
    Convolution(Arc<Convolution>),
    /// `[x...]`, always stable. The comparator takes two elements of each operand in turn, and says "is before".
    Sort { dimension: usize, comparator: Arc<Computation> },
    /// `[x]`: a tuple of the `k` largest values along the last dimension, in total order, and their `s32` positions.
    /// Of equal values, the earlier comes first.
    TopK(usize),

    /// `[x]`, transformed along its last dimensions. `lengths` are their sizes on the side that is not a half spectrum.
    Fft { kind: FftKind, lengths: Dims },
    /// `[a]`: the factor of each matrix, from the triangle that is named. The other triangle is zero, and the factor of
    /// a matrix that is not positive definite is NaN.
    Cholesky { lower: bool },
    /// `[a, b]`
    TriangularSolve(TriangularSolve),
    /// `[state]`: a tuple of the next state and an array of this shape, with the bits that XLA gives.
    RandomBits { algorithm: RandomAlgorithm, shape: ArrayShape },

    /// `[x]`: the true size of this dimension, as an `s32`.
    GetDimensionSize(usize),
    /// `[x, s32 size]`, with this dimension [bounded](crate::bounds) and of that size. New elements are zeros.
    SetDimensionSize(usize),

    /// `[x]`, in this memory space: TensorFlow's `_CopyFromGpuToHost` and `_CopyFromHostToGpu`. Any op takes an array
    /// from either space, so these change only where a GPU keeps it.
    CopyTo(MemorySpace),
    /// `[x]`, which is real and not bounded, unchanged. A target that [recomputes](crate::passes::Target::recomputes)
    /// does not share what is computed from the result with what was computed from `x`.
    Barrier,

    /// `[value...]`
    Tuple,
    /// `[tuple]`
    GetTupleElement(usize),
    /// `[argument...]`
    Call(Arc<Computation>),
    /// `[state...]`. Both computations take one parameter for each operand. The body, like the loop, returns a tuple.
    While { condition: Arc<Computation>, body: Arc<Computation> },
    /// `[s32 index, argument...]`. Every branch takes all the arguments and returns the same tuple. An index out of
    /// range runs the last.
    Conditional(Vec<Arc<Computation>>),
    /// `[token...]`: a token.
    AfterAll,
    /// `[argument...]`: a call to a host function.
    CustomCall(Arc<CustomCall>),
    /// An exchange with other replicas or with the host. It is always an effect.
    Communicate(Arc<Communication>),
    /// `[argument...]`: a call that a backend runs as one step.
    Fusion(Arc<Fusion>),
}

impl Op {
    /// The opcode in HLO text.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Parameter { .. } => "parameter",
            Self::Constant(_) => "constant",
            Self::Iota { .. } => "iota",
            Self::Unary(op) => op.name(),
            Self::Binary(op) => op.name(),
            Self::Compare(_) => "compare",
            Self::Select => "select",
            Self::Clamp => "clamp",
            Self::Fma => "fma",
            Self::Complex => "complex",
            Self::ReducePrecision { .. } => "reduce-precision",
            Self::Convert(_) => "convert",
            Self::Bitcast(_) => "bitcast-convert",
            Self::Broadcast { .. } => "broadcast",
            Self::Reshape(_) => "reshape",
            Self::Transpose(_) => "transpose",
            Self::Reverse(_) => "reverse",
            Self::Slice(_) => "slice",
            Self::Concatenate(_) => "concatenate",
            Self::Pad(_) => "pad",
            Self::DynamicSlice(_) => "dynamic-slice",
            Self::DynamicUpdateSlice => "dynamic-update-slice",
            Self::Gather { .. } => "gather",
            Self::Scatter { .. } => "scatter",
            Self::Reduce { .. } => "reduce",
            Self::ReduceWindow { .. } => "reduce-window",
            Self::SelectAndScatter { .. } => "select-and-scatter",
            Self::Dot(_) => "dot",
            Self::Convolution(_) => "convolution",
            Self::Sort { .. } => "sort",
            Self::TopK(_) => "topk",
            Self::Fft { .. } => "fft",
            Self::Cholesky { .. } => "cholesky",
            Self::TriangularSolve(_) => "triangular-solve",
            Self::RandomBits { .. } => "rng-bit-generator",
            Self::GetDimensionSize(_) => "get-dimension-size",
            Self::SetDimensionSize(_) => "set-dimension-size",
            Self::CopyTo(MemorySpace::Host) => "copy-to-host",
            Self::CopyTo(MemorySpace::Device) => "copy-to-device",
            Self::Barrier => "opt-barrier",
            Self::Tuple => "tuple",
            Self::GetTupleElement(_) => "get-tuple-element",
            Self::Call(_) => "call",
            Self::While { .. } => "while",
            Self::Conditional(_) => "conditional",
            Self::AfterAll => "after-all",
            Self::CustomCall(_) => "custom-call",
            Self::Communicate(communication) => communication.name(),
            Self::Fusion(_) => "fusion",
        }
    }

    /// The computations that it calls.
    pub fn callees(&self) -> SmallVec<[&Arc<Computation>; 2]> {
        match self {
            Self::Scatter { combiner: callee, .. }
            | Self::Reduce { combiner: callee, .. }
            | Self::ReduceWindow { combiner: callee, .. }
            | Self::Sort { comparator: callee, .. }
            | Self::Call(callee) => smallvec![callee],
            Self::SelectAndScatter { select: first, scatter: second, .. }
            | Self::While { condition: first, body: second } => smallvec![first, second],
            Self::Conditional(branches) => branches.iter().collect(),
            Self::Communicate(communication) => communication.combiner().into_iter().collect(),
            Self::Fusion(fusion) => smallvec![&fusion.body],
            _ => SmallVec::new(),
        }
    }

    /// Whether it can have an effect, so that no pass may drop, merge, hoist, duplicate or reorder it.
    pub fn has_effects(&self) -> bool {
        match self {
            Self::CustomCall(call) => call.has_effects,
            Self::Communicate(_) => true,
            _ => self.callees().iter().any(|callee| callee.has_effects()),
        }
    }
}
