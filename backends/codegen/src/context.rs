//! What a running program can reach: a cancel flag, the host's functions, the feeds and its peers.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use xlift_hlo::op::{Channel, Communication, CustomCall};
use xlift_hlo::{ArrayShape, Error, Literal, Location, Module, Op, Outside, Result};
use xlift_transfer::{CancelHandle, FeedArray, FeedItem, Feeds, LocalTransport, Patience, Transport, check_shapes};

use crate::exchange::Peers;
use crate::functions::{all_instructions, call_host, catch_panic};
use crate::{HostChannels, HostFunctions, Launch, bounded};

/// What one run is given besides its arguments.
#[derive(Clone, Default)]
pub struct RunOptions {
    /// Stops the run.
    pub cancel: CancelHandle,
    /// The longest that any one wait for a feed or a peer may take.
    pub timeout: Option<Duration>,
    /// Connects the run to the other processes of a grid. Without one it is replica 0 of 1.
    pub transport: Option<Arc<dyn Transport>>,
    /// Answers host transfers. Without it they pair up between processes, by channel.
    pub host_channels: Option<Arc<dyn HostChannels>>,
}

/// Answers the custom calls of one run whose targets start with [`ATTENDED_PREFIX`], and is called even if there is no
/// memory for their arguments. It may return only the leading results, and the others are then arbitrary. So no failure
/// stops the run at such a call.
pub type Attendant = dyn Fn(&CustomCall, Result<FeedItem>) -> FeedItem + Send + Sync;

/// See [`Attendant`].
pub const ATTENDED_PREFIX: &str = "xlift.state.";

/// Who may be waiting for the runs of a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Contacts {
    feeds: bool,
    peers: bool,
}

impl Contacts {
    /// Those of a module.
    pub fn of(module: &Module) -> Self {
        let mut contacts = Self::default();
        for instruction in all_instructions(module) {
            if let Op::Communicate(exchange) = &instruction.op {
                let is_feed = matches!(**exchange, Communication::Infeed(_) | Communication::Outfeed);
                *if is_feed { &mut contacts.feeds } else { &mut contacts.peers } = true;
            }
        }
        contacts
    }

    /// Whether there are none, so that runs can share a context and need not be [attended](RunContext::attend).
    pub fn is_empty(self) -> bool {
        self == Self::default()
    }
}

/// The surroundings of a run. Its host calls never unwind. A run that outlives the call that starts it keeps a clone.
#[derive(Clone, Default)]
pub struct RunContext {
    patience: Patience,
    functions: HostFunctions,
    feeds: Feeds,
    transport: Option<Arc<dyn Transport>>,
    host_channels: Option<Arc<dyn HostChannels>>,
    attendant: Option<Arc<Attendant>>,
    contacts: Contacts,
}

impl RunContext {
    /// The context of runs of a program with these contacts, which nobody can cancel and which have no peers.
    pub fn new(contacts: Contacts, functions: HostFunctions, feeds: Feeds) -> Self {
        let (patience, transport, host_channels, attendant) = Default::default();
        Self { patience, functions, feeds, transport, host_channels, attendant, contacts }
    }

    /// The same context, with an attendant.
    pub fn with_attendant(&self, attendant: Arc<Attendant>) -> Self {
        Self { attendant: Some(attendant), ..self.clone() }
    }

    /// Who may be waiting for the run.
    pub fn contacts(&self) -> Contacts {
        self.contacts
    }

    /// Calls `start` with a context for one run, and tells the feeds and the peers how that run ends. If there are any,
    /// it has ended when this returns.
    pub fn attend(&self, options: &RunOptions, start: impl FnOnce(&Self) -> Result<Launch>) -> Result<Launch> {
        let context = self.with_options(options);
        let start = || if context.is_cancelled() { Err(Error::Cancelled) } else { start(&context) };
        if context.transport.is_none() && !self.contacts.feeds {
            return start();
        }
        if self.contacts.feeds {
            self.feeds.start_run();
        }
        let launched = unless_panicking(start);
        let mut outcome = launched.as_ref().map_err(Error::clone).and_then(|launch| launch.done.wait());
        if let Some(transport) = &context.transport {
            let ended = unless_panicking(|| transport.end_run(outcome.as_ref().err()));
            outcome = outcome.and(ended);
        }
        if let (Err(error), true) = (&outcome, self.contacts.feeds) {
            self.feeds.fail_run(error);
        }
        Ok(Launch::new(launched?.results, outcome.into()))
    }

    fn with_options(&self, options: &RunOptions) -> Self {
        let RunOptions { cancel, timeout, mut transport, host_channels } = options.clone();
        if transport.is_none() && self.contacts.peers {
            transport = Some(Arc::new(LocalTransport::alone()));
        }
        let patience = Patience { cancel, timeout };
        let feeds = self.feeds.with_patience(&patience);
        let (functions, attendant) = (self.functions.clone(), self.attendant.clone());
        Self { patience, functions, feeds, transport, host_channels, attendant, contacts: self.contacts }
    }

    /// What gives the leading results of a call from its arguments, if the call is for the attendant.
    pub(crate) fn attended(&self, call: &CustomCall) -> Option<impl Fn(Result<FeedItem>) -> Result<FeedItem>> {
        let attendant = self.attendant.as_ref().filter(|_| call.target.starts_with(ATTENDED_PREFIX))?;
        Some(move |arguments| {
            let (results, shapes) = (unless_panicking(|| Ok(attendant(call, arguments)))?, call.result.arrays());
            let given = results.iter().map(FeedArray::shape);
            check_shapes("the attendant gives", given, shapes.iter().copied().take(results.len())).map(|()| results)
        })
    }

    /// The byte that compiled loops poll, which is nonzero once the run is cancelled. It lives as long as `self`.
    #[inline]
    pub fn cancel_flag(&self) -> *const AtomicBool {
        self.patience.cancel.flag()
    }

    /// Performs an `infeed` of arrays of these shapes.
    pub fn infeed<'a>(
        &self,
        location: &Location,
        shapes: impl IntoIterator<Item = &'a ArrayShape> + Clone,
    ) -> Result<FeedItem> {
        self.feeds.infeed.pop_expecting(shapes).map_err(|error| blame("infeed", location, error))
    }

    /// Performs an `outfeed`.
    pub fn outfeed(&self, location: &Location, arrays: &[FeedArray]) -> Result<()> {
        self.feeds.outfeed.push(arrays).map_err(|error| blame("outfeed", location, error))
    }

    fn exchange(&self, exchange: &Communication, location: &Location, arguments: &[Literal]) -> Result<Vec<Literal>> {
        let unattended = || Error::Internal("a run that communicates has no transport".to_owned());
        let perform = || {
            let transport = self.transport.as_deref().ok_or_else(unattended)?;
            Peers::new(transport, &self.patience)?.perform(exchange, arguments)
        };
        // The two halves of a fold go by the name of the op that the user wrote.
        let op = match exchange {
            Communication::Contribute { fold, .. } | Communication::Collect { fold, .. } => fold.name(),
            _ => exchange.name(),
        };
        unless_panicking(perform).map_err(|error| blame(op, location, error))
    }
}

impl Outside for RunContext {
    fn call(&self, call: &CustomCall, location: &Location, arguments: &[Literal]) -> Result<Vec<Literal>> {
        if let Some(answer) = self.attended(call) {
            let results = answer(FeedItem::from_literals(arguments))?;
            let zeros = |shape: &ArrayShape| Literal::fill(shape.clone(), |_| Ok(()));
            let rest = call.result.arrays().into_iter().skip(results.len()).map(zeros);
            return results.iter().map(FeedArray::to_literal).chain(rest).collect();
        }
        bounded::perform(self, call, location, arguments)
            .unwrap_or_else(|| self.functions.call(call, location, arguments))
    }

    fn communicate(
        &self,
        exchange: &Communication,
        location: &Location,
        arguments: &[Literal],
    ) -> Result<Vec<Literal>> {
        match (exchange, &self.host_channels) {
            (Communication::Infeed(shape), _) => self.infeed(location, shape.arrays())?.to_literals(),
            (Communication::Outfeed, _) => {
                self.outfeed(location, &FeedItem::from_literals(arguments)?).map(|()| Vec::new())
            }
            (&Communication::Send(Channel { id, is_host: true, .. }), Some(host)) => {
                call_host(&format!("channel {id}"), location, &[], || host.on_send(id, arguments).map(|()| Vec::new()))
            }
            (&Communication::Recv(Channel { id, is_host: true, .. }, ref shape), Some(host)) => {
                let shapes = shape.arrays();
                call_host(&format!("channel {id}"), location, &shapes, || host.on_recv(id, &shapes))
            }
            _ => self.exchange(exchange, location, arguments),
        }
    }

    fn is_cancelled(&self) -> bool {
        self.patience.cancel.is_cancelled()
    }
}

fn unless_panicking<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_panic(work).unwrap_or_else(|message| Err(Error::Internal(format!("the run panicked: {message}"))))
}

fn blame(op: &'static str, location: &Location, error: Error) -> Error {
    match error {
        Error::Cancelled => error,
        _ => Error::Exchange { op, location: location.clone(), source: Box::new(error) },
    }
}
