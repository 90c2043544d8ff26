//! Holding variables. All are taken in one order, and nobody waits for a feed while holding one, so there is no
//! deadlock.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use super::Variable;
use crate::{ArrayShape, Buffer, CancelHandle, Error, Result};

/// A variable's value, and the queue for it.
pub(super) struct Lock {
    state: Mutex<State>,
    released: Condvar,
}

struct State {
    /// Away while it is held.
    value: Option<Buffer>,
    shape: Option<ArrayShape>,
    /// The ticket of the holder, and the next to be given out. Turns are in order, so that nobody starves.
    serving: u64,
    next: u64,
    /// Asks the holder to let go when it next uses a feed.
    request: Option<CancelHandle>,
    holder: Option<ThreadId>,
}

impl Lock {
    pub fn new(value: Option<Buffer>) -> Self {
        let shape = value.as_ref().map(|value| value.shape().clone());
        Self {
            state: Mutex::new(State { value, shape, serving: 0, next: 0, request: None, holder: None }),
            released: Condvar::new(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn shape(&self) -> Option<ArrayShape> {
        self.state().shape.clone()
    }

    fn take(&self, request: Option<&CancelHandle>) -> Option<Buffer> {
        let mut state = self.state();
        let ticket = state.next;
        state.next += 1;
        state.request.iter().for_each(CancelHandle::cancel);
        let mut state =
            self.released.wait_while(state, |state| state.serving != ticket).unwrap_or_else(PoisonError::into_inner);
        (state.request, state.holder) = (request.cloned(), Some(thread::current().id()));
        if state.next > ticket + 1 {
            request.into_iter().for_each(CancelHandle::cancel);
        }
        state.value.take()
    }

    fn release(&self, value: Option<Buffer>) {
        let mut state = self.state();
        state.shape = value.as_ref().map(|value| value.shape().clone());
        (state.value, state.request, state.holder) = (value, None, None);
        state.serving += 1;
        if state.serving != state.next {
            self.released.notify_all();
        }
    }
}

/// The sole right to some variables. Dropping it gives them the [`values`](Self::values).
pub(crate) struct Lease {
    /// Those that are still held.
    variables: Vec<Option<Variable>>,
    pub values: Vec<Option<Buffer>>,
}

impl Lease {
    /// Waits for distinct variables. `request` is cancelled when someone else wants one of them.
    pub fn take(variables: &[Variable], request: Option<&CancelHandle>) -> Result<Self> {
        let caller = Some(thread::current().id());
        if let Some(held) = variables.iter().find(|variable| variable.0.lock.state().holder == caller) {
            return Err(Error::InvalidArgument(format!("a host function cannot use {held}, which its caller holds")));
        }
        let mut order: Vec<_> = (0..variables.len()).collect();
        order.sort_unstable_by_key(|&number| Arc::as_ptr(&variables[number].0));
        let mut values = vec![None; variables.len()];
        order.into_iter().for_each(|number| values[number] = variables[number].0.lock.take(request));
        Ok(Self { variables: variables.iter().cloned().map(Some).collect(), values })
    }

    /// Lets go of one variable, and keeps a share of its value.
    pub fn share(&mut self, number: usize) {
        if let Some(variable) = self.variables[number].take() {
            variable.0.lock.release(self.values[number].clone());
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // A run that has panicked still has the values, and others must not wait for ever.
        self.values.resize(self.variables.len(), None);
        for (variable, value) in self.variables.iter().zip(&mut self.values) {
            if let Some(variable) = variable {
                variable.0.lock.release(value.take().filter(|value| !value.is_donated()));
            }
        }
    }
}
