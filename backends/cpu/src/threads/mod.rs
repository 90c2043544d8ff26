//! Fork-join parallelism that is cheap enough for steps of a few microseconds.

mod board;
mod job;
mod scratch;
#[cfg(test)]
mod tests;

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};
use xlift_hlo::{Error, Result};
use xlift_transfer::{Guard, Partition};

use board::Board;
use job::Job;
pub use scratch::{Nested, SCRATCH_ALIGNMENT, reserve};

/// The work of one task. It gets the task's index, and scratch memory that is its own until it returns.
pub type Task<'a> = dyn Fn(usize, *mut u8) + Sync + 'a;

/// A calling thread and the pool of helpers that share its tasks.
///
/// The caller is never a member of the pool, so whatever it blocks on between forks occupies no helper.
pub struct Team {
    /// Absent in a team of one.
    pool: Option<ThreadPool>,
    board: Arc<Board>,
}

impl Team {
    /// Starts a team of `threads`, the caller included.
    pub fn new(threads: usize) -> Result<Self> {
        if !(1..=rayon::max_num_threads()).contains(&threads) {
            let most = rayon::max_num_threads();
            return Err(Error::InvalidArgument(format!("the thread count must be from 1 to {most}, not {threads}")));
        }
        let pool = (threads > 1)
            .then(|| ThreadPoolBuilder::new().num_threads(threads - 1).thread_name(|i| format!("xlift-{i}")).build())
            .transpose()
            .map_err(|error| Error::InvalidArgument(format!("cannot start {threads} threads: {error}")))?;
        Ok(Self { pool, board: Arc::new(Board::new(threads)) })
    }

    /// The team of a thread that is already working for another.
    pub fn alone() -> &'static Self {
        static ALONE: LazyLock<Team> = LazyLock::new(|| Team { pool: None, board: Arc::new(Board::new(1)) });
        &ALONE
    }

    /// The number of threads, the caller included.
    pub fn threads(&self) -> usize {
        self.board.seats()
    }

    /// Calls `task` once for each index in `0..tasks`, with `scratch_bytes` of arbitrary memory that is aligned to
    /// [`SCRATCH_ALIGNMENT`], and returns when all calls have.
    ///
    /// Each thread starts on its own contiguous share of the indices, the same one in every fork of this size. A caller
    /// that finds the team busy, such as a task that forks, runs its tasks alone. After a task panics, tasks that have
    /// not started are skipped. It cannot run out of memory if the caller has [reserved](reserve) the scratch.
    pub fn for_each(&self, tasks: usize, scratch_bytes: usize, task: &Task<'_>) -> Result<()> {
        self.for_each_nested(tasks, [scratch_bytes, 0], task)
    }

    fn for_each_nested(&self, tasks: usize, scratch: Nested, task: &Task<'_>) -> Result<()> {
        if tasks > 1
            && let Some(pool) = &self.pool
            && let Some(lease) = self.board.lease()
        {
            let job = Job::new(tasks, scratch, task);
            lease.run(&job, |seat| {
                let board = Arc::clone(&self.board);
                pool.spawn(move || board.help(seat));
            });
            return job.finish();
        }
        job::run(0..tasks, scratch[0], task)
    }

    /// As [`for_each`](Self::for_each), for tasks that use only these buffers in their scratch memory, and
    /// that fork tasks with at most `inner_bytes` of scratch.
    pub fn for_each_in(&self, tasks: usize, scratch: &Partition, inner_bytes: usize, task: &Task<'_>) -> Result<()> {
        let fenced = |index, memory| {
            // SAFETY: with a guard, the memory is a new `HostBlock` of this size, which only these tasks use.
            unsafe { scratch.fence(memory) }.unwrap_or_else(|error| panic!("{error}"));
            task(index, memory);
        };
        self.for_each_nested(
            tasks,
            [scratch.bytes(), inner_bytes],
            if Guard::chosen().is_some() { &fenced } else { task },
        )
    }

    /// Applies `f` to all of `items` in parallel, and returns the results in order.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], f: impl Fn(&T) -> R + Sync) -> Result<Vec<R>> {
        let results: Vec<_> = items.iter().map(|_| Mutex::new(None)).collect();
        self.for_each(items.len(), 0, &|index, _| {
            let result = f(&items[index]);
            *results[index].lock().unwrap_or_else(PoisonError::into_inner) = Some(result);
        })?;
        Ok(results.into_iter().filter_map(|slot| slot.into_inner().unwrap_or_else(PoisonError::into_inner)).collect())
    }
}
