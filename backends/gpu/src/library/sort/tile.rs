//! Records in shared memory, and the bitonic network that orders them.
//!
//! A network only swaps. So whatever a comparator says, it ends with the records that it began with, fillers last.

use super::records::{Job, Record, Store, commit, select};
use crate::draft::Draft;
use crate::ir::{Array, Val};

/// The records of a tile for each thread.
pub(super) const PER_THREAD: usize = 8;

pub(super) struct Tile<'b> {
    b: &'b Draft,
    job: &'b dyn Job,
    columns: Vec<Array<'b>>,
}

/// Where a slot is kept. With this, no pattern of the network has two threads of a subgroup in one bank.
fn swizzled(slot: Val) -> Val {
    slot ^ (slot >> 3 & 31)
}

impl<'b> Tile<'b> {
    pub fn new(b: &'b Draft, job: &'b dyn Job) -> Self {
        let columns = job.columns().into_iter().map(|element| b.shared(element, b.threads() * PER_THREAD)).collect();
        Self { b, job, columns }
    }

    pub fn len(&self) -> usize {
        self.b.threads() * PER_THREAD
    }

    pub fn get(&self, slot: Val<'b>) -> Record<'b> {
        self.columns.iter().map(|column| column.load(swizzled(slot))).collect()
    }

    fn set(&self, slot: Val<'b>, record: &[Val<'b>]) {
        self.columns.iter().zip(record).for_each(|(column, &part)| column.store(swizzled(slot), part));
    }

    /// Fills the tile, given a slot and its record for each number below its length.
    pub fn fill(&self, entry: impl Fn(Val<'b>) -> (Val<'b>, Record<'b>)) {
        let entries: Vec<_> = (0..PER_THREAD).map(|turn| entry(self.b.thread() + turn * self.b.threads())).collect();
        entries.iter().for_each(|(slot, record)| self.set(*slot, record));
        self.b.barrier();
    }

    /// For each number below `count`, makes some stores if a condition holds.
    pub fn drain(&self, count: usize, entry: impl Fn(Val<'b>) -> (Val<'b>, Vec<Store<'b>>)) {
        let (b, threads) = (self.b, self.b.threads());
        let together = if self.job.stores() <= 3 { count.div_ceil(threads).next_power_of_two() } else { 1 };
        b.for_range(b.int(0), count, together * threads, |first| {
            let entries: Vec<_> = (0..together).map(|turn| entry(first + b.thread() + turn * threads)).collect();
            entries.into_iter().for_each(|(is_wanted, stores)| b.when(is_wanted, || commit(stores)));
        });
    }

    /// Sorts each segment of a power of two of slots. `row` tells which row a slot belongs to.
    pub fn sort(&self, segment: usize, row: impl Fn(Val<'b>) -> Val<'b>) {
        self.b.for_range(self.b.int(1), segment.ilog2() as usize + 1, 1, |bits| {
            self.merge(bits, (bits.like(1) << bits) & (segment - 1), &row);
        });
    }

    /// Orders each run of `1 << bits` slots that rises and then falls. Those with a bit of `falling` come out reversed.
    pub fn merge(&self, bits: Val<'b>, falling: Val<'b>, row: impl Fn(Val<'b>) -> Val<'b>) {
        // Between two barriers a thread holds the slots that differ in this many bits, and does as many layers.
        let window = if self.job.is_plain() { PER_THREAD.ilog2() as usize } else { 1 };
        let (b, held) = (self.b, 1usize << window);
        b.for_range(b.int(0), bits, window, |done| {
            let (top, one) = (bits - done, b.int(1));
            let low = (top - window).max(0);
            b.for_range(b.int(0), self.len() / held, b.threads(), |first| {
                let group = first + b.thread();
                let base = (group >> low << (low + window)) | (group & ((one << low) - 1));
                let slots: Vec<_> = (0..held).map(|number| base | b.int(number) << low).collect();
                let mut records: Vec<_> = slots.iter().map(|&slot| self.get(slot)).collect();
                for bit in (0..window).rev() {
                    let is_due = if bit == 0 { b.truth(true) } else { (low + bit).lt(top) };
                    for lower in (0..held).filter(|number| number >> bit & 1 == 0) {
                        let upper = lower | 1 << bit;
                        let (x, y) = (&records[lower], &records[upper]);
                        let is_reversed = self.job.is_before(b, row(slots[lower]), [y, x]);
                        let swaps = is_due & (is_reversed ^ (slots[lower] & falling).differs(0));
                        (records[lower], records[upper]) = (select(swaps, y, x), select(swaps, x, y));
                    }
                }
                slots.iter().zip(&records).for_each(|(&slot, record)| self.set(slot, record));
            });
            b.barrier();
        });
    }
}
