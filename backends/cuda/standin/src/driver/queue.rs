//! The order of work on streams.
//!
//! Work runs only while a caller waits. Earlier work that the caller does not depend on stays where it is, and later
//! work overtakes at random: both are orders that a GPU may choose, and that a missing synchronisation does not expect.

use std::collections::VecDeque;

use super::graphs::Capture;
use super::work::Work;
use super::{Driver, Error, Handle, Status};

/// The point in a stream at which the work with a serial number, and all before it, is done.
#[derive(Clone, Copy)]
pub struct Mark {
    stream: Handle,
    serial: u64,
}

#[derive(Default)]
pub struct Stream {
    queue: VecDeque<(u64, Work)>,
    /// The first work that failed. The error sticks to this stream, and to those that wait for it.
    failure: Option<(u64, Error)>,
    pub destroyed: bool,
    pub capture: Option<Capture>,
}

impl Driver {
    pub(super) fn stream(&mut self, handle: Handle) -> Result<&mut Stream, Error> {
        if self.streams.get(&handle).is_some_and(|stream| stream.destroyed) {
            return Err(self.stale("stream", handle));
        }
        self.find("stream", |driver| &mut driver.streams, handle)
    }

    /// Forgets the destroyed streams that nothing more can be learnt from.
    pub(super) fn forget_idle_streams(&mut self) {
        self.streams.retain(|_, stream| !stream.destroyed || !stream.queue.is_empty() || stream.failure.is_some());
    }

    fn end_of(&self, stream: Handle) -> Mark {
        Mark { stream, serial: self.last_serial }
    }

    /// Adds work to a stream, or to the graph that it is capturing.
    pub(super) fn submit(&mut self, stream: Handle, work: Work) -> Status {
        match &mut self.stream(stream)?.capture {
            Some(capture) => capture.add(work),
            None => self.enqueue(stream, work).map(drop),
        }
    }

    /// Adds work that cannot be captured to a stream, and returns its end.
    pub(super) fn enqueue(&mut self, handle: Handle, work: Work) -> Result<Mark, Error> {
        self.refuse_capture(handle)?;
        self.last_serial += 1;
        let serial = self.last_serial;
        self.stream(handle)?.queue.push_back((serial, work));
        Ok(self.end_of(handle))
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
            None => false,
            Some(&(_, Work::Wait(awaited))) => self.pending(awaited).is_none(),
            Some(&(serial, _)) => serial > next.0,
        };
        let others = self.streams.iter().filter(|(_, stream)| overtakes(stream)).map(|(&handle, _)| handle);
        let candidates: Vec<Handle> = others.chain([mark.stream]).collect();
        self.rng.choice(candidates)
    }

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

    /// Runs all work, and leaves each failure for its stream to tell.
    pub(super) fn finish_all(&mut self) {
        let mut ends: Vec<Mark> = self.streams.keys().map(|&stream| self.end_of(stream)).collect();
        self.rng.shuffle(&mut ends);
        ends.into_iter().for_each(|end| _ = self.finish(end));
    }

    /// Says at random that unfinished work is not ready, and otherwise finishes it.
    pub(super) fn poll(&mut self, mark: Mark) -> Status {
        if self.pending(mark).is_some() && self.rng.bool() {
            return Err(Error::NOT_READY);
        }
        self.finish(mark)
    }

    fn queue_of(&mut self, stream: Handle) -> &mut Stream {
        self.streams.get_mut(&stream).expect("a stream with work is kept")
    }

    fn advance(&mut self, handle: Handle) {
        let stream = self.queue_of(handle);
        let (serial, work) = stream.queue.pop_front().expect("the stream was chosen for its work");
        let outcome = match work {
            _ if stream.failure.is_some() => Ok(()),
            Work::Wait(awaited) => self.outcome(awaited),
            work => self.perform(&work),
        };
        if let Err(error) = outcome {
            self.queue_of(handle).failure.get_or_insert((serial, error));
        }
    }
}
