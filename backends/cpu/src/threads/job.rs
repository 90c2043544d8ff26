//! Running tasks, and turning their panics into errors.

use std::ops::Range;
use std::sync::OnceLock;

use xlift_codegen::catch_panic;
use xlift_hlo::{Error, Result};

use super::Task;
use super::scratch::Scratch;

/// The most pieces that a job is cut into. It bounds the atomic operations that a fork costs.
const MAX_PIECES: usize = 1 << 12;

/// The tasks of one fork, cut into pieces that threads claim.
pub(super) struct Job<'a> {
    task: &'a Task<'a>,
    tasks: usize,
    tasks_per_piece: usize,
    scratch_bytes: usize,
    failure: OnceLock<Error>,
}

impl<'a> Job<'a> {
    pub fn new(tasks: usize, scratch_bytes: usize, task: &'a Task<'a>) -> Self {
        Self { task, tasks, tasks_per_piece: tasks.div_ceil(MAX_PIECES), scratch_bytes, failure: OnceLock::new() }
    }

    pub fn pieces(&self) -> usize {
        self.tasks.div_ceil(self.tasks_per_piece)
    }

    /// Runs one piece, unless another has failed. It never unwinds.
    pub fn run(&self, piece: usize) {
        let start = piece * self.tasks_per_piece;
        let tasks = start..start + self.tasks_per_piece.min(self.tasks - start);
        if self.failure.get().is_none()
            && let Err(error) = run(tasks, self.scratch_bytes, self.task)
        {
            self.failure.get_or_init(|| error);
        }
    }

    /// The first failure.
    pub fn finish(self) -> Result<()> {
        self.failure.into_inner().map_or(Ok(()), Err)
    }
}

/// Runs `tasks` on this thread.
pub(super) fn run(tasks: Range<usize>, scratch_bytes: usize, task: &Task<'_>) -> Result<()> {
    let mut scratch = Scratch::take(scratch_bytes)?;
    let memory = scratch.as_mut_ptr();
    catch_panic(|| tasks.for_each(|index| task(index, memory)))
        .map_err(|message| Error::Internal(format!("a task panicked: {message}")))
}
