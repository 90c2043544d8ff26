//! Writing HLO as arithmetic.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;
use std::{mem, ops};

use rustc_hash::FxHashMap;

use crate::op::{BinaryOp, Direction, SliceRange, UnaryOp};
use crate::{ArrayShape, Builder, Computation, Dims, ElementType, Error, Id, Literal, Location, Op, Result, Shape};

/// A builder that [`Term`]s add to. It keeps the first error, which [`compose`] returns.
pub(crate) struct Formula {
    builder: RefCell<Builder>,
    error: OnceCell<Error>,
    /// What [`filled`](Self::filled) has made, by shape and the bits of the value.
    numbers: RefCell<FxHashMap<(ArrayShape, u64), Id>>,
}

/// An instruction of a [`Formula`].
#[derive(Clone, Copy)]
pub(crate) struct Term<'f> {
    pub formula: &'f Formula,
    pub id: Id,
}

/// Adds to `builder` what `write` makes.
pub(crate) fn compose<T>(builder: &mut Builder, write: impl FnOnce(&Formula) -> T) -> Result<T> {
    let formula = Formula::new(mem::replace(builder, Builder::new("")));
    let written = write(&formula);
    *builder = formula.builder.into_inner();
    formula.error.into_inner().map_or(Ok(written), Err)
}

impl Formula {
    fn new(builder: Builder) -> Self {
        Self { builder: RefCell::new(builder), error: OnceCell::new(), numbers: RefCell::default() }
    }

    /// Gives this location to the instructions added from now on.
    pub fn locate(&self, location: &Location) {
        self.builder.borrow_mut().location = location.clone();
    }

    /// The number of instructions.
    pub fn size(&self) -> usize {
        self.builder.borrow().size()
    }

    pub fn has_failed(&self) -> bool {
        self.error.get().is_some()
    }

    pub fn term(&self, id: Id) -> Term<'_> {
        Term { formula: self, id }
    }

    /// After an error, the first operand stands in for the result.
    pub fn add<'f>(&'f self, op: Op, operands: &[Term<'f>]) -> Term<'f> {
        let ids: smallvec::SmallVec<[Id; 4]> = operands.iter().map(|operand| operand.id).collect();
        let added = self.builder.borrow_mut().add(op, &ids);
        self.term_or(added, operands.first().copied())
    }

    /// Adds the next parameter.
    pub fn parameter(&self, shape: impl Into<Shape>) -> Term<'_> {
        let added = self.builder.borrow_mut().parameter(shape);
        self.term_or(added, None)
    }

    fn term_or<'f>(&'f self, added: Result<Id>, stand_in: Option<Term<'f>>) -> Term<'f> {
        added.map(|id| self.term(id)).unwrap_or_else(|error| {
            self.error.get_or_init(|| error);
            stand_in.unwrap_or_else(|| self.constant(Literal::scalar(false)))
        })
    }

    pub fn constant(&self, literal: Literal) -> Term<'_> {
        self.add(Op::Constant(literal), &[])
    }

    /// An array that repeats the element nearest to `value`.
    pub fn filled(&self, element: ElementType, dims: &[usize], value: f64) -> Term<'_> {
        let mut numbers = self.numbers.borrow_mut();
        self.term(*numbers.entry((ArrayShape::new(element, dims), value.to_bits())).or_insert_with(|| {
            let number = Literal::scalar(value);
            let rounded = crate::evaluate_op(&Op::Convert(element), &ArrayShape::scalar(element), &[number]);
            self.constant(rounded.expect("a number converts to every type")).broadcast(dims, &[]).id
        }))
    }

    pub fn iota(&self, element: ElementType, dims: &[usize], dimension: usize) -> Term<'_> {
        self.add(Op::Iota { shape: ArrayShape::new(element, dims), dimension }, &[])
    }

    /// A computation of parameters of these shapes, which cannot see the terms of this one.
    pub fn function(
        &self,
        name: &str,
        parameters: impl IntoIterator<Item = Shape>,
        body: impl for<'g> FnOnce(&'g Formula, &[Term<'g>]) -> Term<'g>,
    ) -> Arc<Computation> {
        let mut builder = Builder::new(name);
        builder.location = self.builder.borrow().location.clone();
        let inner = Formula::new(builder);
        let root = body(&inner, &parameters.into_iter().map(|shape| inner.parameter(shape)).collect::<Vec<_>>()).id;
        if let Some(error) = inner.error.into_inner() {
            self.error.get_or_init(|| error);
        }
        inner.builder.into_inner().finish(root).expect("a term belongs to its formula")
    }

    /// The state after `count` turns of `body`, which is also given the turn's number as an `s64`.
    pub fn repeat<'f>(
        &'f self,
        count: usize,
        state: &[Term<'f>],
        body: impl for<'g> FnOnce(Term<'g>, &[Term<'g>]) -> Vec<Term<'g>>,
    ) -> Vec<Term<'f>> {
        let state = [&[self.constant(Literal::scalar(0i64))], state].concat();
        let shapes = || state.iter().map(|term| term.shape().into());
        let condition = self.function("is_unfinished", shapes(), |_, state| state[0].lt(count as f64));
        let body = self.function("turn", shapes(), |formula, state| {
            formula.add(Op::Tuple, &[vec![state[0] + 1.0], body(state[0], &state[1..])].concat())
        });
        let end = self.add(Op::While { condition, body }, &state);
        (1..state.len()).map(|index| end.part(index)).collect()
    }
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
        self.formula.builder.borrow()[self.id].array().clone()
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
        let shape = self.formula.builder.borrow()[self.id].shape.clone();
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
