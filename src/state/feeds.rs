//! The feed ops of a graph.
//!
//! A run holds its variables, and must not keep them from other threads while it waits. So in a function that has any,
//! a feed op is a host call that gives up when another thread wants one. Only then do two more calls lend them
//! out and take them back.

use std::sync::Arc;

use super::session::{ATTEMPT, LEND, Outcome, POLL, RESUME};
use super::status::Site;
use crate::op::{Communication, CustomCall};
use crate::{ArrayShape, ElementType, Graph, Op, Shape, Tensor};

impl Graph {
    /// The arrays of the [infeed](crate::Client::infeed)'s next item, which must have these shapes. The run waits for it.
    #[track_caller]
    pub fn infeed<const N: usize>(&self, shapes: [ArrayShape; N]) -> [Tensor<'_>; N] {
        self.location();
        let item = self.feed(Communication::Infeed(Shape::tuple(shapes.clone().map(Shape::from))), &[], &shapes);
        item.try_into().unwrap_or_else(|_| [self.scalar(0f32); N])
    }

    /// Adds an item of these arrays to the [outfeed](crate::Client::outfeed). The run waits for room.
    #[track_caller]
    pub fn outfeed<'g>(&'g self, tensors: &[Tensor<'g>]) {
        self.location();
        self.feed(Communication::Outfeed, tensors, &[]);
    }

    fn feed<'g>(&'g self, op: Communication, sent: &[Tensor<'g>], received: &[ArrayShape]) -> Vec<Tensor<'g>> {
        self.ledger.borrow_mut().uses_feeds = true;
        if !self.ledger.borrow().guards_feeds {
            return self.communicate(op, sent);
        }
        let (config, is_sound) = (op.name(), self.unless_failed(self.scalar(true)));
        let attempt = self.ask_session(ATTEMPT, config, &[&[is_sound], sent].concat(), received);
        let Some(&outcome) = attempt.first() else { return Vec::new() };
        let lend = || self.lend(config, sent, &attempt[1..]);
        let mut results = self.branch(outcome.eq(Outcome::Wanted as i32), lend, || attempt.clone());
        if !self.has_failed() {
            self.fail_if(results.remove(0).eq(Outcome::Failed as i32), Site::Host, &[]);
        }
        results
    }

    /// Lends the variables for as long as a feed op waits. It gives an [`Outcome`], and then arrays like `received`.
    fn lend<'g>(&'g self, config: &str, sent: &[Tensor<'g>], received: &[Tensor<'g>]) -> Vec<Tensor<'g>> {
        let cells: Vec<_> = {
            let ledger = self.ledger.borrow();
            let variables = ledger.entries.iter().filter(|entry| entry.variable.is_some());
            variables.filter_map(|entry| entry.versions.last()).flat_map(|last| [last.value, last.is_set]).collect()
        };
        let lent: Vec<_> = cells.iter().map(|&cell| self.get(cell)).collect();
        let [outcome] = self.ask_session(LEND, "", &lent, &[])[..] else { return Vec::new() };
        let resume = || {
            let shapes: Vec<_> = lent.iter().chain(received).map(|tensor| tensor.shape()).collect();
            let mut results = self.ask_session(RESUME, config, sent, &shapes);
            if !self.has_failed() {
                cells.iter().zip(results.drain(1..=cells.len())).for_each(|(&cell, value)| self.set(cell, value));
            }
            results
        };
        self.branch(outcome.eq(Outcome::Done as i32), resume, || [&[outcome], received].concat())
    }

    /// Lets a cancelled run leave its loop by failing, which keeps its variables whole.
    pub(crate) fn poll_for_cancellation(&self) {
        if self.ledger.borrow().guards_loops
            && let [outcome] = self.ask_session(POLL, "", &[], &[])[..]
        {
            self.fail_if(outcome.eq(Outcome::Failed as i32), Site::Host, &[]);
        }
    }

    /// A host call, which gives an [`Outcome`] and then arrays of these shapes.
    fn ask_session<'g>(
        &'g self,
        target: &str,
        config: &str,
        operands: &[Tensor<'g>],
        shapes: &[ArrayShape],
    ) -> Vec<Tensor<'g>> {
        let result =
            Shape::tuple([ArrayShape::scalar(ElementType::S32)].iter().chain(shapes).cloned().map(Shape::from));
        let call = CustomCall { target: target.to_owned(), config: config.into(), has_effects: true, result };
        self.op(Op::CustomCall(Arc::new(call)), operands)
    }
}
