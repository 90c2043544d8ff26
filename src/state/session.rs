//! The host's side of a run that holds variables while it uses a feed, or may be cancelled.
//!
//! Such a run must reach its end, or its variables would be lost. So each call is answered, if only with a failure.

use std::iter;
use std::sync::{Arc, Mutex, PoisonError};

use xlift_codegen::{Attendant, catch_panic};

use super::{Lease, Variable};
use crate::op::CustomCall;
use crate::{
    ArrayShape, Buffer, CancelHandle, Client, Error, FeedArray, FeedItem, HostBytes, Literal, NativeType, Patience,
    Result, RunOptions,
};

/// `[is_sound, sent...]` to `[outcome, received...]`. Its config names the feed.
pub(super) const ATTEMPT: &str = "xlift.state.feed";
/// `[lent...]` to `[outcome]`, with a value and a flag lent for each variable. If it fails, the run still has them.
pub(super) const LEND: &str = "xlift.state.lend";
/// `[sent...]` to `[outcome, lent..., received...]`, after a [`LEND`]. Its config names the feed.
pub(super) const RESUME: &str = "xlift.state.resume";
/// `[]` to `[outcome]`
pub(super) const POLL: &str = "xlift.state.poll";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Done,
    /// Another thread wants a variable.
    Wanted,
    Failed,
}

pub(crate) struct Session {
    client: Client,
    variables: Vec<Variable>,
    options: RunOptions,
    /// Cancelled with the run, or when another thread wants a variable.
    interrupt: CancelHandle,
    /// Gone if the variables could not be taken back, so that the run's own values are out of date. Otherwise it keeps
    /// the values that were taken back, for a run that stops halfway to fall back on.
    pub lease: Option<Lease>,
    pub error: Option<Error>,
}

impl Session {
    /// Takes the variables.
    pub fn new(client: &Client, variables: &[Variable], options: &RunOptions) -> Result<Self> {
        let (interrupt, variables) = (options.cancel.child(), variables.to_vec());
        let lease = Some(Lease::take(&variables, Some(&interrupt))?);
        Ok(Self { client: client.clone(), variables, options: options.clone(), interrupt, lease, error: None })
    }

    /// Lets a client compile the calls that a session answers.
    pub fn register(client: &mut Client) {
        for target in [ATTEMPT, LEND, RESUME, POLL] {
            client.register(target, |_, _| Err("there is no session".into()));
        }
    }

    /// Answers the calls of the run that `run` makes.
    pub fn attend<T>(self, run: impl FnOnce(Arc<Attendant>) -> T) -> (Self, T) {
        const STAYS: &str = "a session stays until its run ends";
        let session = Arc::new(Mutex::new(Some(self)));
        let shared = session.clone();
        let outcome = run(Arc::new(move |call, arguments| {
            shared.lock().unwrap_or_else(PoisonError::into_inner).as_mut().expect(STAYS).answer(call, arguments)
        }));
        (session.lock().unwrap_or_else(PoisonError::into_inner).take().expect(STAYS), outcome)
    }

    fn answer(&mut self, call: &CustomCall, arguments: Result<FeedItem>) -> FeedItem {
        let (shapes, mut results) = (&call.result.arrays()[1..], Vec::new());
        let outcome = match &*call.target {
            ATTEMPT => arguments.and_then(|arguments| self.attempt(call, &arguments, shapes, &mut results)),
            LEND => arguments.and_then(|lent| self.lend(&lent)),
            RESUME => self.resume(call, arguments, shapes, &mut results),
            _ if self.options.cancel.is_cancelled() => Err(Error::Cancelled),
            _ => Ok(Outcome::Done),
        };
        let outcome = outcome.unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            Outcome::Failed
        });
        // The run makes no use of the results that it lacks.
        let filler = shapes[results.len()..].iter().map_while(|shape| zeros(shape).ok());
        iter::once(scalar(outcome as i32)).chain(results).chain(filler).collect()
    }

    fn attempt(
        &self,
        call: &CustomCall,
        arguments: &[FeedArray],
        shapes: &[&ArrayShape],
        results: &mut Vec<FeedArray>,
    ) -> Result<Outcome> {
        if !is_true(&arguments[0]) {
            return Ok(Outcome::Done);
        }
        match self.exchange(call, &self.interrupt, &arguments[1..], shapes) {
            Err(Error::Cancelled) if !self.options.cancel.is_cancelled() => return Ok(Outcome::Wanted),
            item => results.extend_from_slice(&item?),
        }
        Ok(Outcome::Done)
    }

    /// Gives the variables their present values, and lets go of them.
    fn lend(&mut self, lent: &[FeedArray]) -> Result<Outcome> {
        let buffer = |array: &FeedArray| self.client.adopt(array.shape(), HostBytes::from_owner(array.clone()));
        let values = lent.chunks(2).map(|pair| is_true(&pair[1]).then(|| buffer(&pair[0])).transpose());
        let values = values.collect::<Result<_>>()?;
        self.lease.take().expect("a run that has lost its lease has failed").values = values;
        Ok(Outcome::Done)
    }

    /// Waits for the feed without the variables, and takes them back as they are then.
    fn resume(
        &mut self,
        call: &CustomCall,
        sent: Result<FeedItem>,
        shapes: &[&ArrayShape],
        results: &mut Vec<FeedArray>,
    ) -> Result<Outcome> {
        let (lent, received) = shapes.split_at(2 * self.variables.len());
        let item = sent.and_then(|sent| self.exchange(call, &self.options.cancel, &sent, received));
        *results = self.take_back(lent)?;
        results.extend_from_slice(&item?);
        Ok(Outcome::Done)
    }

    fn take_back(&mut self, lent: &[&ArrayShape]) -> Result<Vec<FeedArray>> {
        self.interrupt = self.options.cancel.child();
        let (lease, mut returned) = (Lease::take(&self.variables, Some(&self.interrupt))?, Vec::new());
        for ((variable, value), shape) in self.variables.iter().zip(&lease.values).zip(lent.iter().step_by(2)) {
            if value.as_ref().is_some_and(|value| !value.shape().agrees_with(shape)) {
                return Err(Error::InvalidArgument(format!(
                    "{variable} was reshaped while a run that uses it was waiting"
                )));
            }
            let shared = |value: &Buffer| FeedArray::adopt(shape, value.device_bytes()?);
            returned.extend([value.as_ref().map_or_else(|| zeros(shape), shared)?, scalar(value.is_some())]);
        }
        self.lease = Some(lease);
        Ok(returned)
    }

    fn exchange(
        &self,
        call: &CustomCall,
        cancel: &CancelHandle,
        sent: &[FeedArray],
        shapes: &[&ArrayShape],
    ) -> Result<FeedItem> {
        let feeds =
            self.client.feeds.with_patience(&Patience { cancel: cancel.clone(), timeout: self.options.timeout });
        if call.config != b"infeed" {
            return feeds.outfeed.push(sent).map(|()| FeedItem::default());
        }
        let pop = || feeds.infeed.pop_expecting(shapes.iter().copied());
        catch_panic(pop).map_err(|cause| Error::InvalidArgument(format!("the infeed's supplier panicked: {cause}")))?
    }
}

fn is_true(flag: &FeedArray) -> bool {
    flag.device_bytes() != [0]
}

fn scalar(value: impl NativeType) -> FeedArray {
    FeedArray::new(&[], &[value]).expect("a scalar needs no allocation")
}

fn zeros(shape: &ArrayShape) -> Result<FeedArray> {
    FeedArray::from_literal(&Literal::fill(shape.clone(), |_| Ok::<_, Error>(()))?)
}
