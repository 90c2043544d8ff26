//! Strided accesses as whole vectors, rearranged in registers: reversal, interleaving and transposition.

use super::arithmetic::splat;
use super::memory::{Array, Placement, Positions};
use crate::loops::{Builder, Expr, Reg, Sum};

/// Lanes that lie a fixed distance apart.
#[derive(Clone)]
pub struct Strided {
    /// The position of the first lane.
    pub first: Sum,
    /// The distance, which is not 0 or 1.
    pub stride: i64,
    pub lanes: usize,
    /// Whether all that is added to `first.offset` is a multiple of the stride.
    pub is_aligned: bool,
}

/// Whether lanes this far apart are cheaper to pick out of whole vectors than to move one by one.
pub fn is_dense(stride: i64, lanes: usize) -> bool {
    2 * stride.unsigned_abs() as usize <= lanes
}

impl Strided {
    /// Whether `other` is the same lanes, `distance` elements on.
    fn is_before(&self, other: &Self, distance: usize) -> bool {
        (self.stride, self.lanes, &self.first.terms) == (other.stride, other.lanes, &other.first.terms)
            && self.first.offset + distance as i64 == other.first.offset
    }

    fn adjacent(&self, distance: i64, lanes: usize) -> Positions {
        Positions::Adjacent(self.first.plus(distance), lanes, 1)
    }
}

/// Neighbouring accesses that together touch only whole vectors.
enum Block<'a> {
    /// As many as there are lanes.
    Square(&'a Strided),
    /// As many as the stride.
    Interleaved(&'a Strided),
    Single,
}

impl<'a> Block<'a> {
    /// The block that `accesses` start with, and their number in it.
    fn find(array: &Array, mut accesses: impl Iterator<Item = &'a Positions>) -> (Self, usize) {
        let Some(Positions::Strided(first)) = accesses.next().filter(|_| !array.element.is_packed()) else {
            return (Self::Single, 1);
        };
        let follows = |(before, next): &(usize, &Positions)| matches!(next, Positions::Strided(next) if first.is_before(next, before + 1));
        let count = 1 + accesses.take(first.lanes).enumerate().take_while(follows).count();
        match usize::try_from(first.stride) {
            Ok(stride) if stride <= count && is_dense(first.stride, first.lanes) => (Self::Interleaved(first), stride),
            _ if first.lanes <= count && first.lanes > 1 && first.lanes.is_power_of_two() => {
                (Self::Square(first), first.lanes)
            }
            _ => (Self::Single, 1),
        }
    }
}

/// The numbers of some accesses, in an order that puts each block together.
fn by_position<'a>(accesses: impl Iterator<Item = &'a Positions>) -> Vec<usize> {
    let key = |positions: &'a Positions| match positions {
        Positions::Strided(access) => Some((&access.first.terms, access.stride, access.lanes, access.first.offset)),
        _ => None,
    };
    let mut order: Vec<_> = accesses.map(key).zip(0..).collect();
    order.sort_unstable();
    order.into_iter().map(|(_, number)| number).collect()
}

impl Array {
    /// Loads from memory that the nest has not written.
    pub fn load_all(&self, builder: &mut Builder, accesses: &[Positions]) -> Vec<Reg> {
        let (order, mut loaded) = (by_position(accesses.iter()), Vec::with_capacity(accesses.len()));
        while let rest @ [next, ..] = &order[loaded.len()..] {
            let values = match Block::find(self, rest.iter().map(|&number| &accesses[number])) {
                (Block::Square(first), lanes) => {
                    let row = |lane| self.load(builder, &first.adjacent(lane * first.stride, lanes), Builder::pure);
                    let rows = (0..lanes as i64).map(row).collect();
                    transposed(builder, rows)
                }
                _ => vec![self.load(builder, &accesses[*next], Builder::pure)],
            };
            loaded.extend(rest.iter().copied().zip(values));
        }
        loaded.sort_unstable();
        loaded.into_iter().map(|(_, value)| value).collect()
    }

    /// Stores values at positions that all differ.
    pub fn store_all(&self, builder: &mut Builder, stores: &[(Positions, Reg)]) {
        let order = by_position(stores.iter().map(|(positions, _)| positions));
        let mut rest = &order[..];
        while let [next, ..] = *rest {
            let (block, count) = Block::find(self, rest.iter().map(|&number| &stores[number].0));
            let mut vectors =
                || rest[..count].iter().map(|&number| splat(builder, stores[number].1)).collect::<Vec<_>>();
            match block {
                Block::Square(first) => {
                    let columns = vectors();
                    for (lane, row) in (0..).zip(transposed(builder, columns)) {
                        self.store(builder, &first.adjacent(lane * first.stride, count), row);
                    }
                }
                Block::Interleaved(first) => {
                    let parts = vectors();
                    for start in (0..count).map(|vector| vector * first.lanes) {
                        let picks = (start..start + first.lanes).map(|at| (parts[at % count], at / count));
                        let mixed = picked(builder, &picks.collect::<Vec<_>>());
                        self.store(builder, &first.adjacent(start as i64, first.lanes), mixed);
                    }
                }
                Block::Single => self.store(builder, &stores[next].0, stores[next].1),
            }
            rest = &rest[count..];
        }
    }

    /// Picks the lanes out of the vectors that span them, none of which leaves the array.
    pub(super) fn load_dense(&self, builder: &mut Builder, access: &Strided, place: Placement) -> Reg {
        let (stride, lanes) = (access.stride, access.lanes as i64);
        let reach = (lanes - 1) * stride;
        // With whole groups of `stride` elements, the loads of each member are the same.
        let (start, end) = if stride > 0 && access.is_aligned && self.elements.is_multiple_of(stride as usize) {
            let start = -access.first.offset.rem_euclid(stride);
            (start, start + lanes * stride)
        } else {
            (reach.min(0), reach.max(0) + 1)
        };
        let mut vectors: Vec<(i64, Reg)> = Vec::new();
        let mut pick = |at: i64| {
            let first = (at - (at - start) % lanes).min(end - lanes);
            if vectors.last().is_none_or(|&(known, _)| known != first) {
                vectors.push((first, self.load(builder, &access.adjacent(first, access.lanes), place)));
            }
            (vectors[vectors.len() - 1].1, (at - first) as usize)
        };
        let picks: Vec<_> = (0..lanes).map(|lane| pick(lane * stride)).collect();
        picked(builder, &picks)
    }

    /// Stores lanes whose stride is -1.
    pub(super) fn store_reversed(&self, builder: &mut Builder, access: &Strided, value: Reg) {
        let value = splat(builder, value);
        let reversed = picked(builder, &(0..access.lanes).rev().map(|lane| (value, lane)).collect::<Vec<_>>());
        self.store(builder, &access.adjacent(1 - access.lanes as i64, access.lanes), reversed);
    }
}

/// A vector whose leading lanes are these lanes of these vectors.
pub fn picked(builder: &mut Builder, picks: &[(Reg, usize)]) -> Reg {
    let mut result = picks[0].0;
    let width = builder.vector_bytes * 8 / builder.ty(result).bits() as usize;
    // Where each lane is in the result so far, once it is there.
    let mut places: Vec<_> = picks.iter().map(|&(source, lane)| (source == result).then_some(lane)).collect();
    loop {
        let other = places.iter().position(Option::is_none).map_or(result, |missing| picks[missing].0);
        for (place, &(source, lane)) in places.iter_mut().zip(picks) {
            *place = place.or((source == other).then_some(width + lane));
        }
        let count = places.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        let lanes = places[..count].iter().enumerate().map(|(lane, place)| place.unwrap_or(lane) as u8).collect();
        result = builder.pure(builder.class(result), Expr::Shuffle(result, other, lanes));
        places.iter_mut().enumerate().for_each(|(lane, place)| *place = place.map(|_| lane));
        if places.iter().all(Option::is_some) {
            return result;
        }
    }
}

/// Transposes a square of lanes, by swapping ever smaller blocks across its diagonal.
fn transposed(builder: &mut Builder, mut rows: Vec<Reg>) -> Vec<Reg> {
    let size = rows.len();
    for block in (0..size.ilog2()).rev().map(|level| 1 << level) {
        let mut swapped = |row: usize| {
            let pick = |lane: usize| (rows[row & !block | lane & block], lane & !block | row & block);
            picked(builder, &(0..size).map(pick).collect::<Vec<_>>())
        };
        rows = (0..size).map(&mut swapped).collect();
    }
    rows
}
