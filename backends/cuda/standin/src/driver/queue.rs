//! The order of work on streams.
//!
//! Work runs only while a caller waits. Earlier work that the caller does not depend on stays where it is, and later
//! work overtakes at random: both are orders that a GPU may choose, and that a missing synchronisation does not expect.

use std::collections::VecDeque;
use std::time::Duration;

use super::graphs::Capture;
use super::work::Work;
use super::{Driver, Error, Handle, Locked, Status};

/// `CU_STREAM_LEGACY`, which the null stream stands for too.
pub const DEFAULT_STREAM: Handle = 1;

/// How long a host function may lie in a queue that nobody waits for.
const PATIENCE: Duration = Duration::from_millis(20);

/// The point in a stream at which the work with a serial number, and all before it, is done.
#[derive(Clone, Copy)]
pub struct Mark {
    stream: Handle,
    serial: u64,
}

#[derive(Default)]
pub struct Stream {
    queue: VecDeque<(u64, Work)>,
    /// Whether a thread is running the host function at the front.
    busy: bool,
    /// The first work that failed. The error sticks to this stream, and to those that wait for it.
    failure: Option<(u64, Error)>,
    /// Whether it synchronises with the default stream.
    pub blocking: bool,
    pub destroyed: bool,
    pub capture: Option<Capture>,
}

impl Driver {
    pub(super) fn stream(&mut self, handle: Handle) -> Result<&mut Stream, Error> {
        let handle = handle.max(DEFAULT_STREAM);
        if self.streams.get(&handle).is_some_and(|stream| stream.destroyed) {
            return Err(self.stale("stream", handle));
        }
        self.find("stream", |driver| &mut driver.streams, handle)
    }

    /// Forgets the destroyed streams that nothing more can be learnt from.
    pub(super) fn forget_idle_streams(&mut self) {
        self.streams.retain(|_, stream| !stream.destroyed || !stream.queue.is_empty() || stream.failure.is_some());
    }

    pub(super) fn end_of(&self, stream: Handle) -> Mark {
        Mark { stream, serial: self.last_serial }
    }

    fn push(&mut self, stream: Handle, work: Work) {
        self.last_serial += 1;
        self.streams.entry(stream).or_default().queue.push_back((self.last_serial, work));
    }

    /// Adds work to a stream, or to the graph that it is capturing.
    pub(super) fn submit(&mut self, stream: Handle, work: Work) -> Status {
        match self.stream(stream)?.capture {
            Some(_) => self.capture(stream, work),
            None => self.enqueue(stream, work).map(drop),
        }
    }

    /// Adds work that cannot be captured to a stream, and returns its end.
    pub(super) fn enqueue(&mut self, handle: Handle, work: Work) -> Result<Mark, Error> {
        let handle = handle.max(DEFAULT_STREAM);
        self.refuse_capture(handle)?;
        let blocking = self.stream(handle)?.blocking;
        let ordered_with = self.streams.iter().filter(|&(&other, stream)| {
            !stream.queue.is_empty()
                && if handle == DEFAULT_STREAM { stream.blocking } else { blocking && other == DEFAULT_STREAM }
        });
        for mark in ordered_with.map(|(&other, _)| self.end_of(other)).collect::<Vec<_>>() {
            self.push(handle, Work::Wait(mark));
        }
        let on_host = matches!(work, Work::Host { .. });
        self.push(handle, work);
        let end = self.end_of(handle);
        if on_host {
            // The host may wait for the function's effect without calling the driver again.
            std::thread::spawn(move || {
                std::thread::sleep(PATIENCE);
                Locked::new().finish(end)
            });
        }
        Ok(end)
    }

    /// The stream's next work, if that comes before the mark.
    fn pending(&self, mark: Mark) -> Option<&(u64, Work)> {
        self.streams.get(&mark.stream)?.queue.front().filter(|(serial, _)| *serial <= mark.serial)
    }

    fn outcome(&self, mark: Mark) -> Status {
        let failure = self.streams.get(&mark.stream).and_then(|stream| stream.failure);
        failure.filter(|&(serial, _)| serial <= mark.serial).map_or(Ok(()), |(_, error)| Err(error))
    }

    /// The stream to advance next on the way to a mark, unless that is reached.
    fn choose(&mut self, mut mark: Mark) -> Option<Handle> {
        let mut next = self.pending(mark)?;
        while let Work::Wait(awaited) = next.1
            && let Some(earlier) = self.pending(awaited)
        {
            (mark, next) = (awaited, earlier);
        }
        let overtakes = |stream: &Stream| match stream.queue.front() {
            None | Some((_, Work::Host { .. })) => false,
            Some(&(_, Work::Wait(awaited))) => self.pending(awaited).is_none(),
            Some(&(serial, _)) => serial > next.0,
        };
        let others = self.streams.iter().filter(|(_, stream)| overtakes(stream)).map(|(&handle, _)| handle);
        let candidates: Vec<Handle> = others.chain([mark.stream]).collect();
        self.rng.choice(candidates)
    }
}

impl Locked {
    /// Runs work until a mark is reached.
    pub(super) fn finish(&mut self, mark: Mark) -> Status {
        while let Some(stream) = self.choose(mark) {
            self.advance(stream);
        }
        self.outcome(mark)
    }

    pub(super) fn finish_stream(&mut self, stream: Handle) -> Status {
        let end = self.enqueue(stream, Work::Nothing)?;
        self.finish(end)
    }

    pub(super) fn finish_all(&mut self) -> Status {
        let mut ends: Vec<Mark> = self.streams.keys().map(|&stream| self.end_of(stream)).collect();
        self.rng.shuffle(&mut ends);
        let outcomes: Vec<Status> = ends.into_iter().map(|end| self.finish(end)).collect();
        outcomes.into_iter().collect()
    }

    /// Says at random that unfinished work is not ready, and otherwise finishes it.
    pub(super) fn poll(&mut self, mark: Mark) -> Status {
        let waits_for_host = self.streams.values().any(|stream| stream.busy);
        if self.pending(mark).is_some() && (waits_for_host || self.rng.bool()) {
            return Err(Error::NOT_READY);
        }
        self.finish(mark)
    }

    fn queue_of(&mut self, stream: Handle) -> &mut Stream {
        self.streams.get_mut(&stream).expect("a stream with work is kept")
    }

    fn advance(&mut self, handle: Handle) {
        let stream = self.queue_of(handle);
        if stream.busy {
            return self.unlocked(|| std::thread::sleep(Duration::from_micros(200)));
        }
        let (serial, failed) = (stream.queue[0].0, stream.failure.is_some());
        if let (Work::Host { function, argument }, false) = (&stream.queue[0].1, failed) {
            let (function, argument) = (*function, *argument);
            stream.busy = true;
            // SAFETY: the caller asked for this call.
            self.unlocked(|| unsafe { function(argument) });
            self.queue_of(handle).busy = false;
        }
        let outcome = match self.queue_of(handle).queue.pop_front() {
            Some((_, Work::Wait(awaited))) => self.outcome(awaited),
            Some((_, work)) if !failed || matches!(work, Work::Free(_)) => self.perform(&work),
            _ => Ok(()),
        };
        if let Err(error) = outcome {
            self.queue_of(handle).failure.get_or_insert((serial, error));
        }
    }
}
