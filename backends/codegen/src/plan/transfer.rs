//! Copies that run beside the kernels, between the device and pinned host memory.

use std::fmt::{self, Formatter};
use std::ops::Range;

use xlift_hlo::MemorySpace;

use super::{BufferId, Plan};

/// What a step does of a [`Transfer`]. One between the memory spaces is two steps of the same list. No step between
/// them writes what it reads, or uses what it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// All of it, in its turn.
    Whole,
    /// It may begin once the steps before this have ended.
    Start,
    /// The steps after this wait for it.
    Await,
}

/// A copy between two buffers, each of which may be in either memory space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// What it reads.
    pub from: BufferId,
    /// What it writes.
    pub to: BufferId,
    /// Which part of the larger buffer it moves. Without this they have one size.
    pub rows: Option<Rows>,
}

/// The rows of a stack that each iteration of the innermost loop moves: as many as fill the other buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rows {
    /// Whether the stack is what is written.
    pub is_store: bool,
    /// The size of one row.
    pub bytes: usize,
    /// Where the first of the iterations starts.
    pub first: usize,
    /// How many rows further each of the others starts.
    pub step: isize,
    /// The iterations that move anything.
    pub trips: Range<u64>,
}

impl Rows {
    /// The row at which an iteration starts, if it moves anything.
    pub fn at(&self, trip: u64) -> Option<usize> {
        let distance = || self.step * (trip - self.trips.start) as isize;
        self.trips.contains(&trip).then(|| self.first.wrapping_add_signed(distance()))
    }

    /// The rows of one iteration, for a transfer outside their loop.
    pub(super) fn only(&self, trip: u64) -> Self {
        Self { first: self.at(trip).expect("the iteration moves rows"), step: 0, trips: 0..u64::MAX, ..*self }
    }
}

impl Transfer {
    /// How much it moves.
    pub fn bytes(&self, plan: &Plan) -> usize {
        plan.bytes(self.from).min(plan.bytes(self.to))
    }

    /// What a step of it is called.
    pub(super) fn name(&self, phase: Phase, plan: &Plan) -> &'static str {
        match (phase, plan.buffers[self.to.0].shape.memory) {
            (Phase::Whole, _) => "copy",
            (Phase::Start, MemorySpace::Host) => "copy-to-host",
            (Phase::Start, MemorySpace::Device) => "copy-to-device",
            (Phase::Await, _) => "await",
        }
    }

    /// Words on which rows it moves, if it moves only some.
    pub(super) fn note(&self) -> Option<String> {
        let rows = self.rows.as_ref()?;
        Some(if rows.is_store {
            format!("into {} at {rows}", self.to)
        } else {
            format!("from {} at {rows}", self.from)
        })
    }
}

/// Such as `row 7 - i`, where `i` counts iterations.
impl fmt::Display for Rows {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Range { start, end } = self.trips;
        write!(f, "row {}", self.first as isize - self.step * start as isize)?;
        match (if self.step < 0 { '-' } else { '+' }, self.step.unsigned_abs()) {
            (_, 0) => Ok(()),
            (sign, 1) => write!(f, " {sign} i, for i in {start}..{end}"),
            (sign, step) => write!(f, " {sign} {step} i, for i in {start}..{end}"),
        }
    }
}
