//! The completion of work that may still be under way.

use std::fmt::Debug;
use std::sync::{Arc, OnceLock};

use xlift_hlo::{Error, Result};

/// Work that ends in a value or an error. An event that is made [`ready`](Self::ready) needs no allocation or lock.
#[derive(Clone, Debug)]
pub struct Event<T = ()>(State<T>);

#[derive(Clone, Debug)]
enum State<T> {
    Ready(T),
    Failed(Arc<Error>),
    Watched(Arc<Watched<T>>),
}

#[derive(Debug)]
struct Watched<T> {
    progress: Box<dyn Progress<T>>,
    outcome: OnceLock<Result<T>>,
}

/// Work in a device's queue. Whoever wants its outcome asks the device, so no other thread has to wake them.
pub trait Progress<T = ()>: Debug + Send + Sync {
    /// Whether [`wait`](Self::wait) would return at once.
    fn has_ended(&self) -> bool;

    /// Blocks until the work has ended.
    fn wait(&self) -> Result<T>;
}

impl<T> Watched<T> {
    fn wait(&self) -> &Result<T> {
        self.outcome.get_or_init(|| self.progress.wait())
    }
}

impl<T> Event<T> {
    /// An event that has already succeeded.
    pub const fn ready(value: T) -> Self {
        Self(State::Ready(value))
    }

    /// An event that ends with work in a device's queue.
    pub fn watching(progress: impl Progress<T> + 'static) -> Self {
        Self(State::Watched(Arc::new(Watched { progress: Box::new(progress), outcome: OnceLock::new() })))
    }

    /// Whether it is [`watching`](Self::watching) a device, which can order later work behind it without the host.
    pub fn is_watching(&self) -> bool {
        matches!(self.0, State::Watched(_))
    }

    /// The outcome, if the work has ended.
    pub fn poll(&self) -> Option<Result<&T, &Error>> {
        match &self.0 {
            State::Ready(value) => Some(Ok(value)),
            State::Failed(error) => Some(Err(error)),
            State::Watched(work) => {
                (work.outcome.get().is_some() || work.progress.has_ended()).then(|| work.wait().as_ref())
            }
        }
    }

    /// Blocks until the work has ended.
    pub fn wait(&self) -> Result<T>
    where
        T: Clone,
    {
        match &self.0 {
            State::Ready(value) => Ok(value.clone()),
            State::Failed(error) => Err(Error::clone(error)),
            State::Watched(work) => work.wait().clone(),
        }
    }
}

impl<T> From<Result<T>> for Event<T> {
    /// An event that has already ended.
    fn from(outcome: Result<T>) -> Self {
        match outcome {
            Ok(value) => Self::ready(value),
            Err(error) => Self(State::Failed(Arc::new(error))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ended_events_give_their_outcome() {
        assert!(matches!(Event::ready(7).poll(), Some(Ok(7))));
        assert!(matches!(Event::<()>::from(Err(Error::Cancelled)).wait(), Err(Error::Cancelled)));
    }
}
