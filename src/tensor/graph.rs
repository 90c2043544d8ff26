//! A program while it is being written.

use std::cell::{OnceCell, RefCell};
use std::path::Path;
use std::sync::Arc;
use std::{panic, ptr};

use super::scope::Scopes;
use super::{Checked, Tensor};
use crate::op::Communication;
use crate::state::Ledger;
use crate::{ArrayShape, Computation, ElementType, Error, Literal, Location, Module, NativeType, Op, Result, Shape};

/// A program while it is being written. [`Client::function`](crate::Client::function) and [`Graph::build`] lend one to a
/// closure.
pub struct Graph {
    pub(super) scopes: RefCell<Scopes>,
    pub(crate) ledger: RefCell<Ledger>,
    caller: RefCell<Location>,
    error: OnceCell<Error>,
}

impl Graph {
    /// The module that `body` writes, from parameters of these shapes. It cannot use [variables](crate::Variable).
    ///
    /// ```
    /// use xlift::{ArrayShape, ElementType, Graph};
    ///
    /// let shapes = [[2, 3], [4, 5]].map(|dims| ArrayShape::new(ElementType::F32, &dims));
    /// let error = Graph::build("product", &shapes, |_, x| vec![x[0].matmul(x[1])]).unwrap_err();
    /// assert!(error.to_string().starts_with("invalid matmul(f32[2,3], f32[4,5]) at "));
    /// ```
    pub fn build(
        name: &str,
        parameters: &[ArrayShape],
        body: impl for<'g> FnOnce(&'g Self, &[Tensor<'g>]) -> Vec<Tensor<'g>>,
    ) -> Result<Module> {
        let graph = Self::new(name, Ledger::default());
        let parameters: Vec<_> = parameters.iter().map(|shape| graph.parameter(shape)).collect();
        let entry = graph.finish(&body(&graph, &parameters))?;
        if graph.ledger.borrow().needs_a_function() {
            return Err(Error::InvalidArgument(format!("`{name}` has state, so make it with `Client::function`")));
        }
        Ok(Module::new(entry))
    }

    pub(crate) fn new(name: &str, ledger: Ledger) -> Self {
        let (scopes, ledger) = (RefCell::new(Scopes::new(name)), RefCell::new(ledger));
        Self { scopes, ledger, caller: RefCell::default(), error: OnceCell::new() }
    }

    /// A fixed array.
    #[track_caller]
    pub fn constant(&self, literal: Literal) -> Tensor<'_> {
        self.source(Op::Constant(literal))
    }

    /// A fixed array of row-major values.
    #[track_caller]
    pub fn array<T: NativeType>(&self, dims: &[usize], values: &[T]) -> Tensor<'_> {
        let literal = self.check("array", &[], || Literal::new(dims, values).map_err(|error| error.to_string()));
        literal.map_or(self.placeholder(), |literal| self.constant(literal))
    }

    /// A fixed array with no axes.
    #[track_caller]
    pub fn scalar<T: NativeType>(&self, value: T) -> Tensor<'_> {
        self.constant(Literal::scalar(value))
    }

    /// An array of zeros.
    #[track_caller]
    pub fn zeros(&self, element: ElementType, dims: &[usize]) -> Tensor<'_> {
        self.scalar(false).cast(element).broadcast_to(dims)
    }

    /// The numbers from 0 up to `count`, which is left out.
    #[track_caller]
    pub fn arange(&self, element: ElementType, count: usize) -> Tensor<'_> {
        self.source(Op::Iota { shape: ArrayShape::new(element, &[count]), dimension: 0 })
    }

    /// Any HLO op on arrays. A result that is a tuple of arrays is taken apart. After a mistake there is no result.
    #[track_caller]
    pub fn op<'g>(&'g self, op: Op, operands: &[Tensor<'g>]) -> Vec<Tensor<'g>> {
        self.with_scopes(op.name(), operands, |scopes| {
            let operands = operands.iter().map(|operand| scopes.resolve(operand.slot)).collect::<Result<Vec<_>>>()?;
            let id = scopes.builder().add(op, &operands)?;
            scopes.arrays_of(id)
        })
    }

    /// An `infeed`, or an `outfeed` of these tensors. Effects keep their order, so it needs no token from another.
    pub(crate) fn communicate<'g>(&'g self, op: Communication, sent: &[Tensor<'g>]) -> Vec<Tensor<'g>> {
        self.with_scopes(op.name(), sent, |scopes| {
            let mut operands = vec![scopes.builder().add(Op::AfterAll, &[])?];
            if op == Communication::Outfeed {
                let parts = sent.iter().map(|part| scopes.resolve(part.slot)).collect::<Result<Vec<_>>>()?;
                operands.insert(0, scopes.builder().add(Op::Tuple, &parts)?);
            }
            let id = scopes.builder().add(Op::Communicate(Arc::new(op)), &operands)?;
            scopes.arrays_of(id)
        })
    }

    /// Changes the scopes on behalf of the caller, and keeps any error.
    #[track_caller]
    pub(super) fn with_scopes(
        &self,
        op: &'static str,
        operands: &[Tensor],
        change: impl FnOnce(&mut Scopes) -> Result<Vec<usize>>,
    ) -> Vec<Tensor<'_>> {
        let location = self.location();
        let changed = self.check(op, operands, || {
            let mut scopes = self.scopes.borrow_mut();
            scopes.builder().location = location;
            match change(&mut scopes) {
                Err(Error::InvalidArgument(reason)) => Err(reason),
                changed => Ok(changed.map_err(|error| self.fail(error)).unwrap_or_default()),
            }
        });
        changed.into_iter().flatten().map(|slot| self.tensor(slot)).collect()
    }

    #[track_caller]
    fn source(&self, op: Op) -> Tensor<'_> {
        self.op(op, &[]).pop().unwrap_or(self.placeholder())
    }

    /// The next parameter of the innermost scope.
    pub(crate) fn parameter(&self, shape: &ArrayShape) -> Tensor<'_> {
        let added = self.with_scopes("parameter", &[], |scopes| scopes.argument(shape).map(|slot| vec![slot]));
        added.first().copied().unwrap_or(self.placeholder())
    }

    /// Ends the innermost scope, which returns a tuple of `results`.
    pub(crate) fn finish(&self, results: &[Tensor]) -> Result<Arc<Computation>> {
        let mut computation = None;
        self.with_scopes("return", results, |scopes| {
            let results = results.iter().map(|result| scopes.resolve(result.slot)).collect::<Result<Vec<_>>>()?;
            computation = Some(scopes.close(&results)?.0);
            Ok(Vec::new())
        });
        computation.ok_or_else(|| self.error.get().expect("only a mistake stops a scope from closing").clone())
    }

    pub(super) fn tensor(&self, slot: usize) -> Tensor<'_> {
        Tensor { graph: self, slot }
    }

    /// What an op gives after a mistake.
    pub(super) fn placeholder(&self) -> Tensor<'_> {
        self.tensor(0)
    }

    pub(super) fn shape(&self, slot: usize) -> ArrayShape {
        self.scopes.borrow().shape(slot).clone()
    }

    /// The latest line outside this library to have called it.
    #[track_caller]
    pub(crate) fn location(&self) -> Location {
        let (caller, library) = (panic::Location::caller(), Path::new(file!()).ancestors().nth(2));
        let is_ours =
            |folder| library.is_some_and(|library| Path::new(caller.file()).starts_with(library.join(folder)));
        if !["tensor", "state", "function.rs"].into_iter().any(is_ours) {
            self.caller.replace(located(caller));
        }
        self.caller.borrow().clone()
    }

    pub(crate) fn fail(&self, error: Error) {
        self.error.get_or_init(|| error);
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.error.get().is_some()
    }

    /// What `build` makes, unless it or an earlier op has refused.
    #[track_caller]
    pub(crate) fn check<T>(
        &self,
        op: &'static str,
        operands: &[Tensor],
        build: impl FnOnce() -> Checked<T>,
    ) -> Option<T> {
        let location = self.location();
        if self.has_failed() {
            return None;
        }
        let is_ours = operands.iter().all(|operand| ptr::eq(operand.graph, self));
        let built = if is_ours { build() } else { Err("a tensor belongs to another graph".to_owned()) };
        let refuse = |reason| {
            let shapes: Vec<_> = operands.iter().map(|operand| Shape::from(operand.shape()).to_string()).collect();
            self.fail(Error::InvalidOp { op, operands: shapes.join(", "), location, reason });
        };
        built.map_err(refuse).ok().filter(|_| !self.has_failed())
    }
}

/// A line of Rust source.
pub(crate) fn located(caller: &panic::Location) -> Location {
    Location::at(crate::Position { file: caller.file().into(), line: caller.line(), column: caller.column() })
}
