//! The lock-free hand-over of a job from a caller to its helpers.
//!
//! Each thread has a seat that holds its share of the job's pieces. A thread claims a piece by shrinking a share, and
//! only then reads which job it belongs to. The caller does not return while a claimed piece is unfinished, so a claim
//! keeps the job alive, and a helper without a claim holds nobody up.

use std::hint::spin_loop;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, fence};
use std::time::{Duration, Instant};

use super::job::Job;

/// How long an idle helper waits for the next job before it sleeps: about what waking it again would cost.
const LINGER: Duration = Duration::from_micros(80);
/// How often a waiting thread polls between two looks at the clock, or two yields.
const POLLS: usize = 128;
/// The seat of the calling thread.
const CALLER: usize = 0;

/// Keeps a value out of the pair of cache lines that its neighbours are fetched with.
#[derive(Default)]
#[repr(align(128))]
struct Isolated<T>(T);

#[derive(Default)]
#[repr(align(128))]
struct Seat {
    /// The unclaimed pieces: the first in the low half, the end in the high half.
    share: AtomicU64,
    job: AtomicPtr<()>,
    /// Whether a helper is in this seat or on its way to it.
    taken: AtomicBool,
}

impl Seat {
    fn has_work(&self) -> bool {
        let share = self.share.load(Relaxed);
        (share as u32) < (share >> 32) as u32
    }

    /// Claims the first piece for the seat's owner, or the last for a thief.
    fn claim(&self, owner: bool) -> Option<usize> {
        let shrink = |share: u64| {
            ((share as u32) < (share >> 32) as u32).then(|| if owner { share + 1 } else { share - (1 << 32) })
        };
        let share = self.share.fetch_update(Acquire, Relaxed, shrink).ok()?;
        Some(if owner { share as u32 as usize } else { (share >> 32) as usize - 1 })
    }
}

/// Where one caller at a time posts a job.
pub(super) struct Board {
    seats: Box<[Seat]>,
    leased: Isolated<AtomicBool>,
    /// The pieces of the current job that helpers have finished.
    helped: Isolated<AtomicUsize>,
}

/// The sole right to post on a [`Board`].
pub(super) struct Lease<'a>(&'a Board);

impl Board {
    pub fn new(seats: usize) -> Self {
        let seats = (0..seats).map(|_| Seat::default()).collect();
        Self { seats, leased: Isolated::default(), helped: Isolated::default() }
    }

    pub fn seats(&self) -> usize {
        self.seats.len()
    }

    /// Takes the board, unless another caller has it.
    pub fn lease(&self) -> Option<Lease<'_>> {
        (!self.leased.0.swap(true, Acquire)).then(|| Lease(self))
    }

    /// Works in seat `index` until no job has come for a while.
    pub fn help(&self, index: usize) {
        let seat = &self.seats[index];
        loop {
            let finished = self.drain(index);
            if finished > 0 {
                self.helped.0.fetch_add(finished, Release);
            }
            let idle_since = Instant::now();
            while !poll(|| seat.has_work()) {
                if idle_since.elapsed() > LINGER {
                    // With the fence in `Lease::run`: either the caller sees the seat empty, or this thread sees the job.
                    seat.taken.store(false, Relaxed);
                    fence(SeqCst);
                    if !seat.has_work() || seat.taken.swap(true, AcqRel) {
                        return;
                    }
                    break;
                }
            }
        }
    }

    /// Runs the share of seat `own`, then what is left of the others. Returns the number of pieces.
    fn drain(&self, own: usize) -> usize {
        let mut finished = 0;
        for index in (own..self.seats.len()).chain(0..own) {
            let seat = &self.seats[index];
            while let Some(piece) = seat.claim(index == own) {
                // SAFETY: the job was stored before the share, and its caller waits until this piece is reported.
                unsafe { &*seat.job.load(Relaxed).cast::<Job<'_>>() }.run(piece);
                finished += 1;
            }
        }
        finished
    }
}

impl Lease<'_> {
    /// Runs all of `job`. `summon` must get some thread to call [`Board::help`] with the given seat.
    pub fn run(self, job: &Job<'_>, summon: impl Fn(usize)) {
        let board = self.0;
        let pieces = job.pieces();
        let seats = &board.seats[..board.seats.len().min(pieces)];
        board.helped.0.store(0, Relaxed);
        let bound = |index: usize| (index * pieces).div_ceil(seats.len()) as u64;
        for (index, seat) in seats.iter().enumerate() {
            seat.job.store(std::ptr::from_ref(job).cast_mut().cast(), Relaxed);
            seat.share.store(bound(index + 1) << 32 | bound(index), Release);
        }
        fence(SeqCst);
        for (index, seat) in seats.iter().enumerate().skip(CALLER + 1) {
            if !seat.taken.load(Relaxed) && !seat.taken.swap(true, AcqRel) {
                summon(index);
            }
        }
        let left_to_helpers = pieces - board.drain(CALLER);
        while !poll(|| board.helped.0.load(Acquire) == left_to_helpers) {
            std::thread::yield_now();
        }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.0.leased.0.store(false, Release);
    }
}

/// Spins for a few microseconds at most, and says whether `ready` came true.
fn poll(ready: impl Fn() -> bool) -> bool {
    for _ in 0..POLLS {
        if ready() {
            return true;
        }
        spin_loop();
    }
    false
}
