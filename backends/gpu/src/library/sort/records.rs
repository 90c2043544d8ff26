//! What a sort moves, and where that comes from and goes.

use xlift_hlo::ElementType;

use crate::draft::Draft;
use crate::ir::{Array, Type, Val};
use crate::{Argument, Routine};

/// The position of a record that only fills a tile. It comes after all others.
pub(super) const FILLER: i32 = i32::MAX;

/// Some keys, and last the `I32` position that they started at, which breaks ties.
pub(super) type Record<'b> = Vec<Val<'b>>;

/// A store that has yet to be made, so that the loads of many can go first.
pub(super) type Store<'b> = (Array<'b>, Val<'b>, Val<'b>);

/// Rows of records to be sorted. A row has the type of an index, and a place in one is an `I32`.
pub(super) trait Job {
    /// The type of each part of a record, of 32 or 64 bits.
    fn columns(&self) -> Vec<ElementType>;

    /// A record of the input.
    fn read<'b>(&self, b: &'b Draft, row: Val<'b>, place: Val<'b>) -> Record<'b>;

    /// The stores that put a record at its final place. It may be a filler, whose stores are never made.
    fn write<'b>(&self, b: &'b Draft, row: Val<'b>, place: Val<'b>, record: &[Val<'b>]) -> Vec<Store<'b>>;

    /// Whether records ascend as lists of unsigned numbers. That order is consistent, and cheap to test.
    fn is_plain(&self) -> bool {
        true
    }

    /// Whether the first record goes before the second.
    fn is_before<'b>(&self, _: &'b Draft, _row: Val<'b>, [first, second]: [&[Val<'b>]; 2]) -> Val<'b> {
        ascends(first, second)
    }

    /// How many stores [`write`](Self::write) returns.
    fn stores(&self) -> usize {
        self.columns().len()
    }
}

pub(super) fn position<'b>(record: &[Val<'b>]) -> Val<'b> {
    record[record.len() - 1]
}

/// Whether one list of unsigned numbers is less than another.
pub(super) fn ascends<'b>(first: &[Val<'b>], second: &[Val<'b>]) -> Val<'b> {
    let mut pairs = first.iter().zip(second).rev();
    let last = pairs.next().map(|(a, &b)| a.below(b)).expect("a record has a position");
    pairs.fold(last, |rest, (a, &b)| a.below(b) | (a.equals(b) & rest))
}

pub(super) fn select<'b>(condition: Val<'b>, first: &[Val<'b>], second: &[Val<'b>]) -> Record<'b> {
    first.iter().zip(second).map(|(&a, &b)| condition.select(a, b)).collect()
}

/// A record, or a filler in its place.
pub(super) fn or_filler<'b>(is_real: Val<'b>, record: &[Val<'b>]) -> Record<'b> {
    let mut filler: Record = record.iter().map(|part| part.like(-1)).collect();
    filler[record.len() - 1] = position(record).like(FILLER);
    select(is_real, record, &filler)
}

/// Rows of records in the workspace, with an array for each part.
pub(super) struct Table {
    pub arrays: Vec<(Argument, ElementType)>,
    length: usize,
}

impl Table {
    pub fn new(routine: &mut Routine, columns: &[ElementType], rows: usize, length: usize) -> Self {
        let array = |&element: &ElementType| (routine.workspace(rows * length * element.host_bytes()), element);
        Self { arrays: columns.iter().map(array).collect(), length }
    }

    pub fn read<'b>(&self, b: &'b Draft, row: Val<'b>, place: Val<'b>) -> Record<'b> {
        let index = flat(row, self.length, place);
        self.arrays.iter().map(|&(buffer, element)| b.array(buffer, element).load(index)).collect()
    }

    pub fn write<'b>(&self, b: &'b Draft, row: Val<'b>, place: Val<'b>, record: &[Val<'b>]) -> Vec<Store<'b>> {
        let index = flat(row, self.length, place);
        self.arrays
            .iter()
            .zip(record)
            .map(|(&(buffer, element), &part)| (b.array(buffer, element), index, part))
            .collect()
    }
}

/// The index of a place in rows of this length.
pub(super) fn flat<'b>(row: Val<'b>, length: usize, place: Val<'b>) -> Val<'b> {
    debug_assert_eq!(place.ty(), Type::I32);
    row * length + place.to(row.ty())
}

pub(super) fn commit(stores: Vec<Store>) {
    stores.into_iter().for_each(|(array, index, value)| array.store(index, value));
}
