//! A transport between threads. It sees every process, so it can tell when a wait is hopeless.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use xlift_hlo::{Error, Literal, Result};

use super::{Grid, Transport};
use crate::Patience;
use crate::monitor::Monitor;

/// A process with more than this sent and not yet received waits before it adds to a route that is not empty.
const BACKLOG_BYTES: usize = 256 << 20;
/// What a message counts for besides its elements.
const MESSAGE_BYTES: usize = 256;
/// The most waits that the error of a deadlock lists.
const LISTED_WAITS: usize = 8;

/// One process's end of a grid of threads. Messages share their memory with the sender.
///
/// The processes may make many runs, and the n-th run of each meets only the n-th of the others. A failure ends the
/// grid for good. Dropping an end counts as ending all its runs.
#[derive(Debug)]
pub struct LocalTransport {
    grid: Grid,
    process: usize,
    pub(super) board: Arc<Monitor<Board>>,
}

#[derive(Debug, Default)]
pub(super) struct Board {
    processes: Vec<Process>,
    /// No queue is empty.
    mail: BTreeMap<Route, VecDeque<Message>>,
    /// Counts the events that may let a waiter go on.
    clock: u64,
    /// The first process that failed, and why.
    failure: Option<(usize, Error)>,
}

#[derive(Clone, Debug, Default)]
struct Process {
    /// The number of runs that it has ended.
    run: u64,
    backlog: usize,
    /// When it last found that it had to wait, and for what.
    wait: Option<(u64, Direction, Route)>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Route {
    /// The sender and the receiver, unless any will do.
    ends: Option<[usize; 2]>,
    tag: Arc<str>,
}

#[derive(Clone, Copy, Debug)]
enum Direction {
    Send,
    Receive,
}

#[derive(Debug)]
struct Message {
    sender: usize,
    run: u64,
    arrays: Vec<Literal>,
}

impl LocalTransport {
    /// The ends of a new grid, in the order of their processes.
    pub fn connect(grid: Grid) -> Result<Vec<Self>> {
        let count = grid.processes()?;
        let board = Board::shared_by(count);
        Ok((0..count).map(|process| Self { grid, process, board: board.clone() }).collect())
    }

    /// The end of a process that has no peer but itself.
    pub fn alone() -> Self {
        Self { grid: Grid::SINGLE, process: 0, board: Board::shared_by(1) }
    }

    /// The error of the first run in the grid that failed, from which the others' errors follow.
    pub fn failure(&self) -> Option<Error> {
        self.board.read(|board| board.failure.as_ref().map(|(_, error)| error.clone()))
    }

    /// Repeats `attempt` until it succeeds, or nothing that the other processes can still do would let it.
    fn wait<T>(
        &self,
        direction: Direction,
        peer: Option<usize>,
        tag: &str,
        patience: &Patience,
        mut attempt: impl FnMut(&mut Board, &Route) -> Option<T>,
    ) -> Result<T> {
        let me = self.process;
        if let Some(peer) = peer.filter(|&peer| peer >= self.grid.replicas * self.grid.partitions) {
            return Err(Error::InvalidArgument(format!("a grid of {} has no process {peer}", self.grid)));
        }
        let ends = peer.map(|peer| match direction {
            Direction::Send => [me, peer],
            Direction::Receive => [peer, me],
        });
        let route = Route { ends, tag: tag.into() };
        let outcome = self.board.wait(patience, |board| {
            if let Some(value) = attempt(board, &route) {
                board.clock += 1;
                return Some(Ok(value));
            }
            board.processes[me].wait = Some((board.clock, direction, route.clone()));
            let absence = || peer.filter(|&peer| board.has_left(peer, me)).map(|peer| board.absence(peer, me, tag));
            board.aborted().or_else(absence).or_else(|| board.deadlock(me)).map(Err)
        });
        outcome.inspect_err(|_| self.board.update(|board| board.processes[me].wait = None))
    }
}

impl Transport for LocalTransport {
    fn grid(&self) -> Grid {
        self.grid
    }

    fn process(&self) -> usize {
        self.process
    }

    fn send(&self, to: Option<usize>, tag: &str, mut arrays: Vec<Literal>, patience: &Patience) -> Result<()> {
        let sender = self.process;
        self.wait(Direction::Send, to, tag, patience, |board, route| {
            let is_full = board.processes[sender].backlog > BACKLOG_BYTES && board.mail.contains_key(route);
            if is_full || board.failure.is_some() || to.is_some_and(|to| board.has_left(to, sender)) {
                return None;
            }
            let message = Message { sender, run: board.processes[sender].run, arrays: std::mem::take(&mut arrays) };
            board.processes[sender].backlog += message.bytes();
            board.mail.entry(route.clone()).or_default().push_back(message);
            Some(())
        })
    }

    fn receive(&self, from: Option<usize>, tag: &str, patience: &Patience) -> Result<Vec<Literal>> {
        self.wait(Direction::Receive, from, tag, patience, |board, route| {
            let (run, queue) = (board.processes[self.process].run, board.mail.get_mut(route)?);
            let message = queue.remove(queue.iter().position(|message| message.run == run)?)?;
            if queue.is_empty() {
                board.mail.remove(route);
            }
            board.processes[message.sender].backlog -= message.bytes();
            Some(message.arrays)
        })
    }

    fn end_run(&self, failure: Option<&Error>) -> Result<()> {
        self.board.update(|board| {
            let run = board.processes[self.process].run;
            board.processes[self.process].run += 1;
            board.clock += 1;
            let unreceived = board.unreceived(self.process, run);
            if let Some(error) = failure.or(unreceived.as_ref()) {
                board.failure.get_or_insert_with(|| (self.process, error.clone()));
            }
            unreceived.map_or(Ok(()), Err)
        })
    }
}

impl Drop for LocalTransport {
    fn drop(&mut self) {
        self.board.update(|board| {
            board.processes[self.process].run = u64::MAX;
            board.clock += 1;
        });
    }
}

impl Message {
    fn bytes(&self) -> usize {
        MESSAGE_BYTES + self.arrays.iter().map(|array| array.bytes().len()).sum::<usize>()
    }
}

impl Board {
    fn shared_by(count: usize) -> Arc<Monitor<Self>> {
        Arc::new(Monitor::new(Self { processes: vec![Process::default(); count], ..Self::default() }))
    }

    /// Whether `peer` has ended the run that `me` is in.
    fn has_left(&self, peer: usize, me: usize) -> bool {
        self.processes[peer].run > self.processes[me].run
    }

    fn aborted(&self) -> Option<Error> {
        let (process, error) = self.failure.as_ref()?;
        Some(Error::Aborted { who: format!("process {process}"), source: Box::new(error.clone()) })
    }

    fn absence(&self, peer: usize, me: usize, tag: &str) -> Error {
        let other = self.mail.keys().find(|route| route.ends == Some([peer, me]) && *route.tag != *tag);
        let instead = other.map(|route| format!(", but did in {}", route.tag)).unwrap_or_default();
        Error::Unmatched(format!("process {peer} ended without taking part in {tag}{instead}"))
    }

    /// An error if every process that is still in the run of `me` has been waiting since the last event.
    fn deadlock(&self, me: usize) -> Option<Error> {
        let present = || self.processes.iter().enumerate().filter(|&(number, _)| !self.has_left(number, me));
        let is_stuck = |process: &Process| {
            process.run == self.processes[me].run && process.wait.as_ref().is_some_and(|wait| wait.0 == self.clock)
        };
        if !present().all(|(_, process)| is_stuck(process)) {
            return None;
        }
        let waits = present().take(LISTED_WAITS).filter_map(|(number, process)| {
            let (_, direction, Route { ends, tag }) = process.wait.as_ref()?;
            let cause = match (direction, ends) {
                (Direction::Send, _) => "room to send".to_owned(),
                (Direction::Receive, Some([sender, _])) => format!("process {sender}"),
                (Direction::Receive, None) => "any sender".to_owned(),
            };
            Some(format!("process {number} waits for {cause} in {tag}"))
        });
        Some(Error::Unmatched(format!("deadlock: {}", waits.collect::<Vec<_>>().join("; "))))
    }

    /// An error if a message can no longer be received, now that `me` has ended `run`.
    fn unreceived(&self, me: usize, run: u64) -> Option<Error> {
        let is_last = self.processes.iter().all(|process| process.run > run);
        let reason = self.mail.iter().find_map(|(Route { ends, tag }, queue)| match *ends {
            Some([_, to]) if to == me && queue[0].run == run => {
                Some(format!("process {me} ended without taking part in {tag}"))
            }
            None if is_last && queue.iter().any(|message| message.run == run) => {
                Some(format!("no process received from {tag}"))
            }
            _ => None,
        });
        reason.map(Error::Unmatched)
    }
}
