//! The queues between the host and running programs.

mod item;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use item::{FeedArray, FeedItem};
use xlift_hlo::{ArrayShape, Error, Result};

use crate::monitor::Monitor;
use crate::{CancelHandle, Patience, check_shapes};

/// The two queues of a device. Clones share them.
#[derive(Clone, Debug)]
pub struct Feeds {
    /// What programs read.
    pub infeed: Feed,
    /// What programs write.
    pub outfeed: Feed,
}

impl Default for Feeds {
    fn default() -> Self {
        Self { infeed: Feed::new("infeed"), outfeed: Feed::new("outfeed") }
    }
}

impl Feeds {
    /// The same queues, with waits that end as `patience` says.
    pub fn with_patience(&self, patience: &Patience) -> Self {
        let handle = |feed: &Feed| Feed { queue: feed.queue.clone(), patience: patience.clone() };
        Self { infeed: handle(&self.infeed), outfeed: handle(&self.outfeed) }
    }

    /// Forgets the last failure, because a run that uses the feeds is starting.
    pub fn start_run(&self) {
        for feed in [&self.infeed, &self.outfeed] {
            feed.queue.update(|queue| queue.failure = None);
        }
    }

    /// Fails every wait, those that begin later too, because a run that uses the feeds has failed.
    pub fn fail_run(&self, cause: &Error) {
        let error = Error::Aborted { who: "a run that uses the feeds".to_owned(), source: Box::new(cause.clone()) };
        for feed in [&self.infeed, &self.outfeed] {
            feed.queue.update(|queue| {
                queue.failure.get_or_insert_with(|| error.clone());
                queue.interrupt();
            });
        }
    }
}

/// A bounded first-in, first-out queue, which any number of threads may use. Clones share it.
///
/// After a run that uses the feeds has failed, a call that would wait returns [`Error::Aborted`], until another such run
/// starts or the queue is [reopened](Self::reopen).
#[derive(Clone, Debug)]
pub struct Feed {
    queue: Arc<Monitor<Queue>>,
    patience: Patience,
}

#[derive(Debug, Default)]
struct Queue {
    name: &'static str,
    items: VecDeque<FeedItem>,
    bytes: usize,
    most_items: usize,
    most_bytes: usize,
    is_closed: bool,
    supplier: Option<Supplier>,
    failure: Option<Error>,
    /// How often it has been closed or has failed, and the last error. A waiter gets that even if it is slow to wake.
    interruptions: u64,
    last_interruption: Option<Error>,
}

type Supply = dyn Fn(&[&ArrayShape]) -> Result<FeedItem> + Send + Sync;

#[derive(Clone)]
struct Supplier(Arc<Supply>);

impl fmt::Debug for Supplier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Supplier")
    }
}

impl Feed {
    /// The most items that a new queue holds.
    pub const DEFAULT_ITEMS: usize = 1024;
    /// The most bytes that a new queue holds.
    pub const DEFAULT_BYTES: usize = 64 << 20;

    fn new(name: &'static str) -> Self {
        let queue =
            Queue { name, most_items: Self::DEFAULT_ITEMS, most_bytes: Self::DEFAULT_BYTES, ..Queue::default() };
        Self { queue: Arc::new(Monitor::new(queue)), patience: Patience::default() }
    }

    /// The same queue, where a call gives up with [`Error::TimedOut`] after waiting this long.
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        let mut feed = self.clone();
        feed.patience.timeout = Some(timeout);
        feed
    }

    /// The same queue, where calls fail with [`Error::Cancelled`] once `cancel` is cancelled.
    pub fn with_cancel(&self, cancel: &CancelHandle) -> Self {
        let mut feed = self.clone();
        feed.patience.cancel = cancel.clone();
        feed
    }

    /// Adds one item made of these arrays, and waits for room if need be.
    pub fn push(&self, arrays: &[FeedArray]) -> Result<()> {
        let bytes = bytes_of(arrays);
        self.wait(|queue| {
            let fits = queue.items.len() < queue.most_items && queue.bytes + bytes <= queue.most_bytes;
            (!queue.is_closed && (fits || queue.items.is_empty())).then(|| {
                queue.items.push_back(arrays.iter().cloned().collect());
                queue.bytes += bytes;
                Ok(())
            })
        })
    }

    /// Takes the oldest item, and waits for one if need be.
    pub fn pop(&self) -> Result<FeedItem> {
        self.wait(|queue| queue.pop().map(Ok))
    }

    /// Takes the oldest item if its arrays have these shapes or bounds. Otherwise it is an error, and it stays.
    pub fn pop_expecting<'a>(&self, shapes: impl IntoIterator<Item = &'a ArrayShape> + Clone) -> Result<FeedItem> {
        let check = |name, item: &FeedItem| {
            check_shapes(
                format_args!("the next item of the {name} is"),
                item.iter().map(FeedArray::shape),
                shapes.clone(),
            )
        };
        let mut supplier = None;
        let queued = self.wait(|queue| match queue.items.front() {
            Some(item) => Some(check(queue.name, item).map(|()| queue.pop())),
            None => {
                supplier = queue.supplier.clone().filter(|_| !queue.is_closed).map(|supplier| (queue.name, supplier));
                supplier.is_some().then_some(Ok(None))
            }
        })?;
        let Some((name, Supplier(supply))) = supplier else { return Ok(queued.expect("the item was at the front")) };
        let item = supply(&shapes.clone().into_iter().collect::<Vec<_>>())?;
        check(name, &item).map(|()| item)
    }

    /// Makes [`pop_expecting`](Self::pop_expecting), and so an `infeed` op, call `supply` with its shapes instead of
    /// waiting while the queue is empty. It is called on the thread that pops.
    pub fn supply_with(&self, supply: impl Fn(&[&ArrayShape]) -> Result<FeedItem> + Send + Sync + 'static) {
        self.queue.update(|queue| queue.supplier = Some(Supplier(Arc::new(supply))));
    }

    /// Ends the stream: pushes fail with [`Error::Closed`], and so do pops once the queue is empty.
    pub fn close(&self) {
        self.queue.update(|queue| {
            queue.is_closed = true;
            queue.interrupt();
        });
    }

    /// Undoes [`close`](Self::close), and forgets the failure of a run. The items stay.
    pub fn reopen(&self) {
        self.queue.update(|queue| (queue.is_closed, queue.failure) = (false, None));
    }

    /// Drops every item.
    pub fn clear(&self) {
        self.queue.update(|queue| while queue.pop().is_some() {});
    }

    /// Sets how much the queue holds. An empty queue always takes one item.
    pub fn set_capacity(&self, items: usize, bytes: usize) {
        self.queue.update(|queue| (queue.most_items, queue.most_bytes) = (items, bytes));
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.queue.read(|queue| queue.items.len())
    }

    /// Whether there is no item.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn wait<T>(&self, mut attempt: impl FnMut(&mut Queue) -> Option<Result<T>>) -> Result<T> {
        let mut known = None;
        self.queue.wait(&self.patience, |queue| {
            let was_interrupted = *known.get_or_insert(queue.interruptions) != queue.interruptions;
            attempt(queue)
                .or_else(|| if was_interrupted { queue.last_interruption.clone() } else { queue.fault() }.map(Err))
        })
    }
}

impl Queue {
    fn pop(&mut self) -> Option<FeedItem> {
        self.items.pop_front().inspect(|item| self.bytes -= bytes_of(item))
    }

    /// Why it is useless to wait. A failure comes first, so that closing does not make it look like the stream's end.
    fn fault(&self) -> Option<Error> {
        self.failure.clone().or_else(|| self.is_closed.then_some(Error::Closed(self.name)))
    }

    fn interrupt(&mut self) {
        self.interruptions += 1;
        self.last_interruption = self.fault();
    }
}

fn bytes_of(arrays: &[FeedArray]) -> usize {
    arrays.iter().map(|array| array.shape().device_bytes()).sum()
}
