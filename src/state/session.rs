//! The host's side of a run that holds variables while it uses a feed, or may be cancelled.

use std::cell::RefCell;

use super::{Lease, Variable};
use crate::op::CustomCall;
use crate::{ArrayShape, Buffer, CancelHandle, Client, Error, Feed, FeedItem, Literal, Result, RunOptions};

/// `[is_sound, sent...]` to `[outcome, received...]`. Its config names the feed.
pub(super) const ATTEMPT: &str = "xlift.state.feed";
/// `[sent..., lent...]` to `[outcome, received..., lent...]`, with a value and a flag lent for each variable.
pub(super) const LEND: &str = "xlift.state.lend";
/// `[]` to `[outcome]`
pub(super) const POLL: &str = "xlift.state.poll";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Done,
    /// Another thread wants a variable.
    Wanted,
    Failed,
}

thread_local! {
    /// Host calls are made on the thread that started the run.
    static CURRENT: RefCell<Option<Session>> = const { RefCell::new(None) };
}

pub(crate) struct Session {
    client: Client,
    variables: Vec<Variable>,
    options: RunOptions,
    /// Cancelled with the run, or when another thread wants a variable.
    interrupt: CancelHandle,
    /// Whether the lease keeps the values that it takes back, for a run that may stop halfway to fall back on.
    may_abort: bool,
    /// Gone if a variable was reshaped while it was lent, so that the run's own values are out of date.
    pub lease: Option<Lease>,
    pub error: Option<Error>,
}

impl Session {
    /// Takes the variables.
    pub fn new(client: &Client, variables: &[Variable], options: &RunOptions, may_abort: bool) -> Result<Self> {
        let (interrupt, variables) = (options.cancel.child(), variables.to_vec());
        let lease = Some(Lease::take(&variables, Some(&interrupt))?);
        Ok(Self {
            client: client.clone(),
            variables,
            options: options.clone(),
            interrupt,
            may_abort,
            lease,
            error: None,
        })
    }

    /// Makes a client's programs reach the session of their run.
    pub fn register(client: &mut Client) {
        type Answer = fn(&mut Session, &CustomCall, &[Literal]) -> Result<Vec<Literal>>;
        for (target, answer) in [(ATTEMPT, Self::attempt as Answer), (LEND, Self::lend), (POLL, Self::poll)] {
            client.register(target, move |call, arguments| {
                CURRENT.with_borrow_mut(|session| {
                    Ok(answer(session.as_mut().ok_or("there is no session")?, call, arguments)?)
                })
            });
        }
    }

    /// Answers the host calls of the run that `run` makes.
    pub fn attend<T>(self, run: impl FnOnce() -> T) -> (Self, T) {
        let outer = CURRENT.replace(Some(self));
        let outcome = run();
        (CURRENT.replace(outer).expect("a session stays until its run ends"), outcome)
    }

    fn poll(&mut self, _: &CustomCall, _: &[Literal]) -> Result<Vec<Literal>> {
        self.reply(if self.options.cancel.is_cancelled() { Err(Error::Cancelled) } else { Ok(Vec::new()) }, &[])
    }

    fn attempt(&mut self, call: &CustomCall, arguments: &[Literal]) -> Result<Vec<Literal>> {
        let shapes = &call.result.arrays()[1..];
        if arguments[0].bits(0) == 0 {
            return without_item(Outcome::Done, shapes);
        }
        match self.exchange(call, &self.interrupt, &arguments[1..], shapes) {
            Err(Error::Cancelled) if !self.options.cancel.is_cancelled() => without_item(Outcome::Wanted, shapes),
            exchanged => self.reply(exchanged, shapes),
        }
    }

    /// Gives the variables their present values, waits for the feed without them, and takes them back as they are then.
    fn lend(&mut self, call: &CustomCall, arguments: &[Literal]) -> Result<Vec<Literal>> {
        let (sent, lent) = arguments.split_at(arguments.len() - 2 * self.variables.len());
        let shapes = call.result.arrays();
        let shapes = &shapes[1..shapes.len() - lent.len()];
        let published =
            lent.chunks(2).map(|pair| (pair[1].bits(0) != 0).then(|| self.client.to_device(&pair[0])).transpose());
        let exchanged = published.collect::<Result<Vec<_>>>().and_then(|values| {
            self.lease.take().expect("a run that has lost its lease has failed").values = values;
            let exchanged = self.exchange(call, &self.options.cancel, sent, shapes);
            Ok((self.take_back(lent)?, exchanged))
        });
        let (returned, exchanged) = exchanged.unwrap_or_else(|error| (lent.to_vec(), Err(error)));
        Ok([self.reply(exchanged, shapes)?, returned].concat())
    }

    fn take_back(&mut self, lent: &[Literal]) -> Result<Vec<Literal>> {
        self.interrupt = self.options.cancel.child();
        let mut lease = Lease::take(&self.variables, Some(&self.interrupt))?;
        let mut returned = Vec::new();
        for ((variable, value), pair) in self.variables.iter().zip(&lease.values).zip(lent.chunks(2)) {
            if value.as_ref().is_some_and(|value| value.shape() != pair[0].shape()) {
                return Err(Error::InvalidArgument(format!(
                    "{variable} was reshaped while a run that uses it was waiting"
                )));
            }
            returned.extend([
                value.as_ref().map_or(Ok(pair[0].clone()), Buffer::to_literal)?,
                Literal::scalar(value.is_some()),
            ]);
        }
        if !self.may_abort {
            lease.values.fill(None);
        }
        self.lease = Some(lease);
        Ok(returned)
    }

    fn exchange(
        &self,
        call: &CustomCall,
        cancel: &CancelHandle,
        sent: &[Literal],
        shapes: &[&ArrayShape],
    ) -> Result<Vec<Literal>> {
        let patient = |feed: &Feed| {
            self.options.timeout.map_or(feed.clone(), |timeout| feed.with_timeout(timeout)).with_cancel(cancel)
        };
        match &call.config[..] {
            b"infeed" => patient(self.client.infeed()).pop_expecting(shapes.iter().copied())?.to_literals(),
            _ => patient(self.client.outfeed()).push(&FeedItem::from_literals(sent)?).map(|()| Vec::new()),
        }
    }

    fn reply(&mut self, exchanged: Result<Vec<Literal>>, shapes: &[&ArrayShape]) -> Result<Vec<Literal>> {
        match exchanged {
            Ok(item) => Ok([Literal::scalar(Outcome::Done as i32)].into_iter().chain(item).collect()),
            Err(error) => {
                self.error.get_or_insert(error);
                without_item(Outcome::Failed, shapes)
            }
        }
    }
}

fn without_item(outcome: Outcome, shapes: &[&ArrayShape]) -> Result<Vec<Literal>> {
    let zeros = shapes.iter().map(|&shape| Literal::fill(shape.clone(), |_| Ok(())));
    [Ok(Literal::scalar(outcome as i32))].into_iter().chain(zeros).collect()
}
