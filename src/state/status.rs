//! Failing without stopping: the status that an op sets, and the error that it stands for.

use crate::tensor::Cell;
use crate::{Dims, ElementType, Error, Graph, Location, StateFault, Tensor};

/// The number of the first [`Site`] to fail, counted from 1, and then a position and a value that explain why.
pub(super) type Status = [Cell; 3];

/// An op that can fail.
#[derive(Clone)]
pub(super) enum Site {
    State {
        op: &'static str,
        variable: String,
        location: Location,
        check: Check,
    },
    /// A feed or a cancellation, whose error the [session](super::Session) has.
    Host,
}

#[derive(Clone)]
pub(super) enum Check {
    IsInitialized,
    /// Indices of these dimensions are each below their bound. The bounds repeat.
    Indices {
        dims: Dims,
        bounds: Dims,
    },
    /// No divisor among these dimensions is zero.
    Divisors(Dims),
    IsBelow(i64),
}

impl Site {
    pub fn error(&self, position: i64, value: i64) -> Option<Error> {
        let Self::State { op, variable, location, check } = self.clone() else { return None };
        let coordinates = |dims: &Dims| {
            let strides = crate::ArrayShape::new(ElementType::Pred, dims).strides();
            dims.iter().zip(strides).map(|(size, stride)| position as usize / stride % size).collect()
        };
        let fault = match &check {
            Check::IsInitialized => StateFault::Uninitialized,
            Check::Indices { dims, bounds } => StateFault::IndexOutOfRange {
                index: value,
                position: coordinates(dims),
                bound: bounds[position as usize % bounds.len()],
            },
            Check::Divisors(dims) => StateFault::DivisionByZero { position: coordinates(dims) },
            &Check::IsBelow(limit) => StateFault::LimitReached { limit },
        };
        Some(Error::State { op, variable: variable.into(), location, fault })
    }
}

impl Graph {
    /// Whether no op has failed, unless none can have.
    pub(super) fn is_sound(&self) -> Option<Tensor<'_>> {
        let status = self.ledger.borrow().status;
        status.map(|[site, ..]| self.get(site).eq(0))
    }

    /// A condition that is false once an op has failed.
    pub(crate) fn unless_failed<'g>(&'g self, condition: Tensor<'g>) -> Tensor<'g> {
        self.is_sound().map_or(condition, |is_sound| condition & is_sound)
    }

    /// Sets a cell, unless an op has failed.
    pub(super) fn commit<'g>(&'g self, cell: Cell, value: Tensor<'g>) {
        let old = self.get(cell);
        self.set(cell, self.is_sound().map_or(value, |is_sound| is_sound.select(value, old)));
    }

    /// Records a failure, if the condition holds and it is the first.
    pub(super) fn fail_if<'g>(&'g self, condition: Tensor<'g>, site: Site, details: &[Tensor<'g>]) {
        let is_first = self.unless_failed(condition);
        let known = self.ledger.borrow().status;
        let status = known.unwrap_or_else(|| self.at_top(|| [(); 3].map(|()| self.new_cell(self.scalar(0i64)))));
        let number = {
            let mut ledger = self.ledger.borrow_mut();
            ledger.status = Some(status);
            ledger.sites.push(site);
            ledger.sites.len() as i64
        };
        for (cell, part) in status.into_iter().zip([self.scalar(number)].iter().chain(details)) {
            self.set(cell, is_first.select(part.cast(ElementType::S64), self.get(cell)));
        }
    }

    /// Fails at the first element that `is_bad`, with its position and its value.
    pub(super) fn fail_at_first<'g>(&'g self, is_bad: Tensor<'g>, values: Tensor<'g>, site: Site) {
        let count = is_bad.shape().elements();
        if count > 0 {
            let positions =
                self.arange(if count < i32::MAX as usize { ElementType::S32 } else { ElementType::S64 }, count);
            let first = is_bad.flatten().select(positions, count).min(0);
            self.fail_if(first.lt(count), site, &[first, values.flatten().slice_at(0, first, 1).squeeze(0)]);
        }
    }
}
