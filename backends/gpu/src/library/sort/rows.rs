//! The launches that sort rows: one for the tiles, and one for each doubling of the sorted runs.

use xlift_hlo::{Error, Location, Result};

use super::merge::{CUTS_BYTES, merge_kernel};
use super::records::{Job, Table, or_filler};
use super::tile::{PER_THREAD, Tile};
use crate::draft::Draft;
use crate::ir::{Type, Val};
use crate::{Argument, Capabilities, Launch, Routine};

/// The longest row, whose places stay clear of the sign of an `I32` when two are added.
const LONGEST: usize = 1 << 30;
/// Short rows share a tile of this many records.
const SHARED_TILE: usize = 512;

#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub count: usize,
    pub length: usize,
    /// How many records at the start of each sorted row are written.
    pub kept: usize,
    /// Whether neighbours in memory belong to neighbouring rows.
    pub are_interleaved: bool,
    /// The type of a row's number.
    pub index: Type,
}

pub(super) fn check_length(length: usize) -> Result<()> {
    let what = || format!("ordering rows of {length} elements on a GPU (the most is {LONGEST})");
    if length > LONGEST { Err(Error::Unsupported { what: what(), location: Location::default() }) } else { Ok(()) }
}

impl Rows {
    pub fn sort(&self, routine: &mut Routine, job: &dyn Job, capabilities: &Capabilities) {
        let columns = job.columns();
        let record_bytes: usize = columns.iter().map(|element| element.host_bytes()).sum();
        let room = 1 << ((capabilities.shared_bytes - CUTS_BYTES) / record_bytes).ilog2();
        let largest = (capabilities.full_block() * PER_THREAD).min(room);
        if self.length <= largest {
            let segment = self.length.next_power_of_two();
            let tile =
                (self.count.next_power_of_two() * segment).min(SHARED_TILE).max(segment).clamp(PER_THREAD, largest);
            return self.sort_whole(routine, job, &Draft::new(tile / PER_THREAD));
        }

        let [from, to] = [(); 2].map(|()| Table::new(routine, &columns, self.count, self.length));
        self.sort_pieces(routine, job, largest, &from);
        let (kernel, mut buffers) = merge_kernel(self, job, largest, [&from, &to]);
        let kernel = routine.add(kernel);
        let swapped = |buffer: Argument| {
            let mut pairs = from.arrays.iter().zip(&to.arrays).flat_map(|(a, b)| [(a.0, b.0), (b.0, a.0)]);
            pairs.find(|pair| pair.0 == buffer).map_or(buffer, |pair| pair.1)
        };
        for log in largest.ilog2()..self.length.next_power_of_two().ilog2() {
            let next = buffers.iter().copied().map(swapped).collect();
            routine.launches.push(Launch {
                kernel,
                buffers: std::mem::replace(&mut buffers, next),
                scalars: vec![1 << log],
            });
        }
    }

    /// Sorts rows that fit in a tile, as many at a time as do.
    fn sort_whole<'b>(&self, routine: &mut Routine, job: &'b dyn Job, b: &'b Draft) {
        let (tile, segment) = (Tile::new(b, job), self.length.next_power_of_two());
        let together = tile.len() / segment;
        let row_of = |slot: Val<'b>| b.block().to(self.index) * together + (slot / segment % together).to(self.index);
        let last_row = self.count - 1;
        // The slot of each number, when only so many of each segment are visited.
        let slot_of = |number: Val<'b>, visited: usize| match self.are_interleaved {
            true => number % together * segment + number / together,
            false => number / visited * segment + number % visited,
        };
        tile.fill(|number| {
            let slot = slot_of(number, segment);
            let record = job.read(b, row_of(slot).min(last_row), (slot % segment).min(self.length - 1));
            (slot, or_filler((slot % segment).lt(self.length), &record))
        });
        tile.sort(segment, |slot| row_of(slot).min(last_row));
        let visited = self.kept.next_power_of_two();
        tile.drain(together * visited, |number| {
            let slot = slot_of(number % (together * visited), visited);
            let (row, place) = (row_of(slot), slot % segment);
            let is_wanted = number.lt(together * visited) & row.le(last_row) & place.lt(self.kept);
            (is_wanted, job.write(b, row.min(last_row), place, &tile.get(slot)))
        });
        b.launch(routine, "sort", self.count.div_ceil(together));
    }

    /// Sorts each tile of long rows.
    fn sort_pieces(&self, routine: &mut Routine, job: &dyn Job, size: usize, sorted: &Table) {
        let b = &Draft::new(size / PER_THREAD);
        let (tile, (row, first)) = (Tile::new(b, job), self.piece(b, size));
        tile.fill(|slot| {
            let record = job.read(b, row, (first + slot).min(self.length - 1));
            (slot, or_filler((first + slot).lt(self.length), &record))
        });
        tile.sort(size, |_| row);
        tile.drain(size, |slot| ((first + slot).lt(self.length), sorted.write(b, row, first + slot, &tile.get(slot))));
        b.launch(routine, "sort_tiles", self.pieces(size));
    }

    /// The number of tiles that cover all rows.
    pub fn pieces(&self, size: usize) -> usize {
        self.count * self.length.div_ceil(size)
    }

    /// The row and the first place of a block's tile.
    pub fn piece<'b>(&self, b: &'b Draft, size: usize) -> (Val<'b>, Val<'b>) {
        let each = self.length.div_ceil(size);
        ((b.block() / each % self.count).to(self.index), b.block() % each * size)
    }
}
