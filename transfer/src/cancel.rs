//! Stopping runs and waits from another thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

/// Stops runs from another thread. Clones share one flag, which stays set.
#[derive(Clone, Debug, Default)]
pub struct CancelHandle(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    flag: AtomicBool,
    listeners: Mutex<Listeners>,
}

#[derive(Debug, Default)]
struct Listeners {
    sleepers: Vec<Thread>,
    children: Vec<Weak<Shared>>,
}

impl CancelHandle {
    /// A handle that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes every run that was given this handle fail with [`Error::Cancelled`](xlift_hlo::Error::Cancelled): at its
    /// next loop iteration, or at once if it is waiting for a feed or a peer.
    pub fn cancel(&self) {
        self.0.flag.store(true, Ordering::Relaxed);
        let listeners = self.listeners();
        listeners.sleepers.iter().for_each(Thread::unpark);
        listeners.children.iter().filter_map(Weak::upgrade).for_each(|child| Self(child).cancel());
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.0.flag.load(Ordering::Relaxed)
    }

    /// The byte that compiled loops poll.
    #[inline]
    pub fn flag(&self) -> *const AtomicBool {
        &raw const self.0.flag
    }

    /// A handle that is cancelled with this one, and can also be cancelled alone.
    pub fn child(&self) -> Self {
        let (child, mut listeners) = (Self::new(), self.listeners());
        listeners.children.retain(|child| child.strong_count() > 0);
        listeners.children.push(Arc::downgrade(&child.0));
        child.0.flag.store(self.is_cancelled(), Ordering::Relaxed);
        child
    }

    /// Parks this thread for at most `limit`. Cancelling unparks it.
    pub(crate) fn park(&self, limit: Option<Duration>) {
        let current = thread::current();
        self.listeners().sleepers.push(current.clone());
        if !self.is_cancelled() {
            limit.map_or_else(thread::park, thread::park_timeout);
        }
        self.listeners().sleepers.retain(|sleeper| sleeper.id() != current.id());
    }

    fn listeners(&self) -> MutexGuard<'_, Listeners> {
        self.0.listeners.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cancelling_reaches_children_and_not_parents() {
        let parent = CancelHandle::new();
        let (first, second) = (parent.child(), parent.child());
        first.cancel();
        assert!(first.is_cancelled() && !parent.is_cancelled() && !second.is_cancelled());
        parent.cancel();
        assert!(second.is_cancelled() && parent.child().is_cancelled());
    }
}
