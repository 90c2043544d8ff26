//! Writing HLO as arithmetic on [`Term`]s.

use std::cell::{OnceCell, Ref, RefCell};
use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Term;
use crate::{
    ArrayShape, Builder, Computation, ElementType, Error, Id, Instruction, Literal, Location, Op, Result, Shape,
};

/// A builder that [`Term`]s add to. It keeps the first error, which [`compose`] returns.
pub(crate) struct Formula {
    builder: RefCell<Builder>,
    error: OnceCell<Error>,
    /// What [`filled`](Self::filled) has made, by shape and the bits of the value.
    numbers: RefCell<FxHashMap<(ArrayShape, u64), Id>>,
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

    /// Whether there has been an error. Terms may have any shape after one, so code that indexes or recurses by their
    /// sizes must ask first. Even valid operands can lead to an array past the limits.
    pub fn has_failed(&self) -> bool {
        self.error.get().is_some()
    }

    pub fn term(&self, id: Id) -> Term<'_> {
        Term { formula: self, id }
    }

    pub(super) fn instruction(&self, id: Id) -> Ref<'_, Instruction> {
        Ref::map(self.builder.borrow(), |builder| &builder[id])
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
