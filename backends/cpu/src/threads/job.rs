//! Running tasks, and turning their panics into errors.

use std::mem;
use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use xlift_codegen::catch_panic;
use xlift_hlo::{Error, Result};

use super::Task;
use super::scratch::{Nested, Scratch, reserve};

/// The most pieces that a job is cut into. It bounds the atomic operations that a fork costs.
const MAX_PIECES: usize = 1 << 12;

/// The tasks of one fork, cut into pieces that threads claim.
pub(super) struct Job<'a> {
    task: &'a Task<'a>,
    tasks: usize,
    tasks_per_piece: usize,
    scratch: Nested,
    /// The pieces that were claimed by threads which could not get their scratch.
    declined: Mutex<Vec<usize>>,
    failure: OnceLock<Error>,
}

impl<'a> Job<'a> {
    pub fn new(tasks: usize, scratch: Nested, task: &'a Task<'a>) -> Self {
        let (declined, failure) = Default::default();
        Self { task, tasks, tasks_per_piece: tasks.div_ceil(MAX_PIECES), scratch, declined, failure }
    }

    pub fn pieces(&self) -> usize {
        self.tasks.div_ceil(self.tasks_per_piece)
    }

    /// Runs one piece, or leaves it to the caller if this thread has no memory for it. It never unwinds.
    pub fn run(&self, piece: usize) {
        match reserve(self.scratch) {
            Ok(()) => self.perform(piece),
            Err(_) => self.declined.lock().unwrap_or_else(PoisonError::into_inner).push(piece),
        }
    }

    fn perform(&self, piece: usize) {
        let start = piece * self.tasks_per_piece;
        let tasks = start..start + self.tasks_per_piece.min(self.tasks - start);
        if self.failure.get().is_none()
            && let Err(error) = run(tasks, self.scratch[0], self.task)
        {
            self.failure.get_or_init(|| error);
        }
    }

    /// Runs the pieces that were declined, and returns the first failure.
    pub fn finish(mut self) -> Result<()> {
        let declined = mem::take(self.declined.get_mut().unwrap_or_else(PoisonError::into_inner));
        declined.into_iter().for_each(|piece| self.perform(piece));
        self.failure.into_inner().map_or(Ok(()), Err)
    }
}

/// Runs `tasks` on this thread.
pub(super) fn run(tasks: Range<usize>, scratch_bytes: usize, task: &Task<'_>) -> Result<()> {
    let scratch = Scratch::take(scratch_bytes)?;
    let memory = Scratch::start(scratch.as_ref());
    catch_panic(|| tasks.for_each(|index| task(index, memory)))
        .map_err(|message| Error::Internal(format!("a task panicked: {message}")))
}
