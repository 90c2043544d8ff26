//! State that threads wait on.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{hint, mem};

use xlift_hlo::{Error, Result};

use crate::CancelHandle;

/// How long a waiter stays awake: about what waking it again would cost.
const LINGER: Duration = Duration::from_micros(50);
/// How often it polls before each yield, which lets the thread that it waits for have its core.
const POLLS: usize = 32;

/// What ends a wait early.
#[derive(Clone, Debug, Default)]
pub struct Patience {
    /// Ends it with [`Error::Cancelled`].
    pub cancel: CancelHandle,
    /// Ends it with [`Error::TimedOut`], counting from its start.
    pub timeout: Option<Duration>,
}

/// A lock whose holders wake those who wait for a change. With nobody asleep, a change makes no system call.
#[derive(Debug, Default)]
pub(crate) struct Monitor<T> {
    inner: Mutex<Inner<T>>,
    changes: AtomicU64,
}

#[derive(Debug, Default)]
struct Inner<T> {
    state: T,
    sleepers: Vec<Thread>,
}

impl<T> Monitor<T> {
    pub fn new(state: T) -> Self {
        Self { inner: Mutex::new(Inner { state, sleepers: Vec::new() }), changes: AtomicU64::new(0) }
    }

    pub fn read<R>(&self, look: impl FnOnce(&T) -> R) -> R {
        look(&self.lock().state)
    }

    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let mut inner = self.lock();
        let result = change(&mut inner.state);
        self.announce(inner);
        result
    }

    /// Repeats `attempt` after each change until it has an outcome, which counts as a change.
    pub fn wait<R>(&self, patience: &Patience, mut attempt: impl FnMut(&mut T) -> Option<Result<R>>) -> Result<R> {
        let mut start = None;
        while !patience.cancel.is_cancelled() {
            let mut inner = self.lock();
            if let Some(outcome) = attempt(&mut inner.state) {
                self.announce(inner);
                return outcome;
            }
            let start = start.get_or_insert_with(Instant::now);
            let waited = start.elapsed();
            let left = patience.timeout.map(|timeout| timeout.checked_sub(waited).ok_or(Error::TimedOut(timeout)));
            let left = left.transpose()?;
            if waited < LINGER {
                let seen = self.changes.load(Ordering::Relaxed);
                drop(inner);
                while !self.spin_for_change(seen) && start.elapsed() < LINGER {
                    thread::yield_now();
                }
            } else {
                let current = thread::current();
                inner.sleepers.retain(|sleeper| sleeper.id() != current.id());
                inner.sleepers.push(current);
                drop(inner);
                patience.cancel.park(left);
            }
        }
        Err(Error::Cancelled)
    }

    fn spin_for_change(&self, seen: u64) -> bool {
        (0..POLLS).any(|_| {
            hint::spin_loop();
            self.changes.load(Ordering::Relaxed) != seen
        })
    }

    fn announce(&self, mut inner: MutexGuard<'_, Inner<T>>) {
        let sleepers = mem::take(&mut inner.sleepers);
        drop(inner);
        self.changes.fetch_add(1, Ordering::Relaxed);
        sleepers.iter().for_each(Thread::unpark);
    }

    fn lock(&self) -> MutexGuard<'_, Inner<T>> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns once this many threads sleep here.
    #[cfg(test)]
    pub fn await_sleepers(&self, count: usize) {
        while self.lock().sleepers.len() < count {
            thread::yield_now();
        }
    }
}
