//! The values of a formula, with their arithmetic and data movement.

use std::ops;

use super::Formula;
use crate::op::{BinaryOp, Direction, SliceRange, UnaryOp};
use crate::{ArrayShape, Dims, ElementType, Id, Op, Shape};

/// An instruction of a [`Formula`].
#[derive(Clone, Copy)]
pub(crate) struct Term<'f> {
    pub formula: &'f Formula,
    pub id: Id,
}

/// A term, or a number that takes the shape of the term beside it.
pub(crate) trait Operand<'f> {
    fn beside(self, other: Term<'f>) -> Term<'f>;
}

impl<'f> Operand<'f> for Term<'f> {
    fn beside(self, _: Term<'f>) -> Term<'f> {
        self
    }
}

impl<'f> Operand<'f> for f64 {
    fn beside(self, other: Term<'f>) -> Term<'f> {
        other.like(self)
    }
}

macro_rules! comparisons {
    ($($method:ident $direction:ident),*) => {
        $(pub fn $method(self, other: impl Operand<'f>) -> Self {
            self.apply(Op::Compare(Direction::$direction.into()), &[other.beside(self)])
        })*
    };
}

impl<'f> Term<'f> {
    /// The shape of a term that is an array.
    pub fn shape(self) -> ArrayShape {
        self.formula.instruction(self.id).array().clone()
    }

    pub fn element(self) -> ElementType {
        self.shape().element
    }

    pub fn dims(self) -> Dims {
        self.shape().dims
    }

    /// An array of this shape that repeats `value`.
    pub fn like(self, value: f64) -> Self {
        self.formula.filled(self.element(), &self.dims(), value)
    }

    /// `op` of this term, and then the others.
    pub fn apply(self, op: Op, others: &[Self]) -> Self {
        self.formula.add(op, &[&[self], others].concat())
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        self.apply(Op::Unary(op), &[])
    }

    pub fn binary(self, op: BinaryOp, other: impl Operand<'f>) -> Self {
        self.apply(Op::Binary(op), &[other.beside(self)])
    }

    comparisons!(eq Eq, ne Ne, lt Lt, le Le, gt Gt, ge Ge);

    pub fn select(self, on_true: Self, on_false: impl Operand<'f>) -> Self {
        self.apply(Op::Select, &[on_true, on_false.beside(on_true)])
    }

    pub fn convert(self, element: ElementType) -> Self {
        if self.element() == element { self } else { self.apply(Op::Convert(element), &[]) }
    }

    pub fn bitcast(self, element: ElementType) -> Self {
        self.apply(Op::Bitcast(element), &[])
    }

    pub fn broadcast(self, sizes: &[usize], dimensions: &[usize]) -> Self {
        if sizes.is_empty() {
            return self;
        }
        self.apply(Op::Broadcast { sizes: sizes.into(), dimensions: dimensions.into() }, &[])
    }

    pub fn reshape(self, sizes: &[usize]) -> Self {
        self.apply(Op::Reshape(sizes.into()), &[])
    }

    pub fn transpose(self, permutation: &[usize]) -> Self {
        self.apply(Op::Transpose(permutation.into()), &[])
    }

    /// A slice that takes all of the other dimensions.
    pub fn slice_along(self, dimension: usize, range: impl Into<SliceRange>) -> Self {
        let (range, dims) = (range.into(), self.dims());
        let ranges =
            dims.iter().enumerate().map(|(dim, &size)| if dim == dimension { range } else { (0..size).into() });
        self.apply(Op::Slice(ranges.collect()), &[])
    }

    /// The reduction of these dimensions, which ascend, by `op` from `start`.
    pub fn reduce(self, op: BinaryOp, start: f64, dimensions: &[usize]) -> Self {
        let scalar = Shape::array(self.element(), &[]);
        let combiner = self.formula.function(op.name(), [scalar.clone(), scalar], |_, x| x[0].binary(op, x[1]));
        let start = self.formula.filled(self.element(), &[], start);
        self.apply(Op::Reduce { dimensions: dimensions.into(), combiner }, &[start])
    }

    /// A part of a tuple.
    pub fn part(self, index: usize) -> Self {
        self.apply(Op::GetTupleElement(index), &[])
    }

    /// The parts of a tuple, or else this term alone.
    pub fn unbundle(self) -> Vec<Self> {
        let shape = self.formula.instruction(self.id).shape.clone();
        if let Shape::Tuple(parts) = shape {
            (0..parts.len()).map(|index| self.part(index)).collect()
        } else {
            vec![self]
        }
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {
        $(impl<'f, T: Operand<'f>> ops::$trait<T> for Term<'f> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(BinaryOp::$op, other)
            }
        }

        impl<'f> ops::$trait<Term<'f>> for f64 {
            type Output = Term<'f>;

            fn $method(self, other: Term<'f>) -> Term<'f> {
                other.like(self).binary(BinaryOp::$op, other)
            }
        })*
    };
}

operators!(
    Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, Rem rem Remainder, BitAnd bitand And,
    BitOr bitor Or, BitXor bitxor Xor, Shl shl ShiftLeft, Shr shr ShiftRightLogical
);

impl ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(UnaryOp::Negate)
    }
}

impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(UnaryOp::Not)
    }
}
