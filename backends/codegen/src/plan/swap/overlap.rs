//! Starting each transfer early and awaiting it late, as far as its buffers and the room on the device allow.

use std::ops::Range;

use rustc_hash::FxHashMap;
use xlift_hlo::MemorySpace;

use crate::plan::lifetimes::pressure;
use crate::plan::{Buffer, BufferId, Phase, Step};

/// A buffer stays on the device for at most this many more steps, so that they overlap with its transfer.
pub(super) const OVERLAPPED_STEPS: usize = 8;
/// Other transfers do not count among those, up to this many.
const OVERLAPPED_TRANSFERS: usize = 56;

/// A step in a list whose transfers are still whole.
pub(super) struct Entry {
    pub step: Step,
    /// Its buffers, and whether it writes each.
    pub uses: Vec<(BufferId, bool)>,
    /// What the lists inside it keep in the arena.
    pub inner_bytes: u128,
}

/// The steps with each transfer between the spaces in two phases, and the most that they keep in the arena. `sizes`
/// has the buffers in the arena that belong to this list.
pub(super) fn overlap(
    entries: Vec<Entry>,
    sizes: &FxHashMap<BufferId, usize>,
    buffers: &[Buffer],
    target: u128,
) -> (Vec<Step>, u128) {
    let is_on_device = |buffer: BufferId| buffers[buffer.index()].shape.memory == MemorySpace::Device;
    let device_end = |entry: &Entry| match &entry.step {
        Step::Transfer(_, it) if is_on_device(it.from) != is_on_device(it.to) => {
            Some(if is_on_device(it.from) { it.from } else { it.to })
        }
        _ => None,
    };
    let mut room = Room::new(&entries, sizes, target);
    // Each entry is under way during a range of them.
    let mut flights: Vec<_> = (0..entries.len()).map(|time| time..time + 1).collect();

    // Uploads are waited for by the very next step, so they have the first pick of the room.
    let mut earlier = Conflicts::new(0, usize::max);
    for (time, entry) in entries.iter().enumerate() {
        if let Some(buffer) = device_end(entry) {
            flights[time].start = room.advance(buffer, time, earlier.bound(entry));
        }
        earlier.add(entry, time + 1);
    }
    let mut later = Conflicts::new(entries.len(), usize::min);
    for (time, entry) in entries.iter().enumerate().rev() {
        if let Some(buffer) = device_end(entry) {
            flights[time].end = room.delay(buffer, time + 1, later.bound(entry));
        }
        later.add(entry, flights[time].start);
    }
    let peak = room.pressure.into_iter().max().unwrap_or(0);

    // Between two entries, what ends comes before what starts.
    let mut steps = Vec::with_capacity(entries.len());
    for (entry, flight) in entries.into_iter().zip(flights) {
        match (device_end(&entry), entry.step) {
            (Some(_), Step::Transfer(_, transfer)) => steps.extend([
                ((flight.end, 0), Step::Transfer(Phase::Await, transfer.clone())),
                ((flight.start, 1), Step::Transfer(Phase::Start, transfer)),
            ]),
            (_, step) => steps.push(((flight.start, 2), step)),
        }
    }
    steps.sort_by_key(|&(place, _)| place);
    (steps.into_iter().map(|(_, step)| step).collect(), peak)
}

/// The nearest use and the nearest write of each buffer, on one side of the entry at hand.
struct Conflicts {
    nearest: FxHashMap<BufferId, (usize, usize)>,
    edge: usize,
    nearer: fn(usize, usize) -> usize,
}

impl Conflicts {
    fn new(edge: usize, nearer: fn(usize, usize) -> usize) -> Self {
        Self { nearest: FxHashMap::default(), edge, nearer }
    }

    fn add(&mut self, entry: &Entry, time: usize) {
        for &(buffer, writes) in &entry.uses {
            let (used, written) = self.nearest.entry(buffer).or_insert((self.edge, self.edge));
            *used = (self.nearer)(*used, time);
            *written = if writes { (self.nearer)(*written, time) } else { *written };
        }
    }

    /// How far an entry may move.
    fn bound(&self, entry: &Entry) -> usize {
        let of = |&(buffer, writes): &(_, bool)| self.nearest.get(&buffer).map(|it| if writes { it.0 } else { it.1 });
        entry.uses.iter().filter_map(of).fold(self.edge, self.nearer)
    }
}

/// What the arena holds at each entry.
struct Room<'a> {
    entries: &'a [Entry],
    /// When each of the list's buffers is live, and its size.
    lives: FxHashMap<BufferId, (Range<usize>, usize)>,
    pressure: Vec<u128>,
    target: u128,
}

impl<'a> Room<'a> {
    fn new(entries: &'a [Entry], sizes: &FxHashMap<BufferId, usize>, target: u128) -> Self {
        let mut lives = FxHashMap::default();
        for (time, entry) in entries.iter().enumerate() {
            for (buffer, &bytes) in entry.uses.iter().filter_map(|(buffer, _)| sizes.get_key_value(buffer)) {
                lives.entry(*buffer).or_insert((time..time, bytes)).0.end = time + 1;
            }
        }
        let pressure = pressure(entries.iter().map(|entry| entry.inner_bytes), lives.values().cloned());
        Self { entries, lives, pressure, target }
    }

    /// The earliest entry, from `bound` to `time`, at which the buffer can be on the device.
    fn advance(&mut self, buffer: BufferId, time: usize, bound: usize) -> usize {
        let Some((life, bytes)) = self.lives.get(&buffer).cloned() else { return bound };
        let start = life.start - self.occupy((bound..life.start).rev(), bytes);
        self.lives.insert(buffer, (start..life.end, bytes));
        start.clamp(bound, time)
    }

    /// The latest entry, from `time` to `bound`, before which the buffer can stay on the device.
    fn delay(&mut self, buffer: BufferId, time: usize, bound: usize) -> usize {
        let Some((life, bytes)) = self.lives.get(&buffer).cloned() else { return bound };
        let end = life.end + self.occupy(life.end..bound, bytes);
        self.lives.insert(buffer, (life.start..end, bytes));
        end.clamp(time, bound)
    }

    /// Takes room at the first of these entries that have it, and returns their number.
    fn occupy(&mut self, times: impl Iterator<Item = usize>, bytes: usize) -> usize {
        let (mut steps, mut taken) = (0, 0);
        for time in times.take(OVERLAPPED_STEPS + OVERLAPPED_TRANSFERS) {
            if steps == OVERLAPPED_STEPS || self.pressure[time] + bytes as u128 > self.target {
                break;
            }
            self.pressure[time] += bytes as u128;
            steps += usize::from(!matches!(self.entries[time].step, Step::Transfer(..)));
            taken += 1;
        }
        taken
    }
}
