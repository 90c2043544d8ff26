//! Passes that give each lane of a vector a signal of its own, so that no butterfly needs a shuffle.

#![expect(unsafe_op_in_unsafe_fn, reason = "all that is unsafe is vectors, and places within a task's own signals")]

use std::slice;

use xlift_hlo::Result;
use xlift_hlo::op::FftKind;
use xlift_linalg::Real;

use super::butterflies::{Butterflies, Pair, times};
use super::{Columns, Pass, Rows, cycles, is_inverse};
use crate::library::vector::{Array, Stored, Target, Vector};
use crate::library::{Shared, blocks, share};
use crate::threads::Team;

/// A longer row, or a complex one, is as fast by itself, since it then needs no transposing.
const LONGEST_ROW: usize = 1024;
/// The signals of one vector stay in the second-level cache up to this length.
const LONGEST_COLUMN: usize = 4096;

pub(super) fn along_rows<V: Vector<Scalar: Real> + 'static>(rows: Rows) -> Option<Box<dyn Pass>> {
    let is_real = matches!(rows.kind, FftKind::RealForward | FftKind::RealInverse);
    let suits = is_real && rows.length <= LONGEST_ROW && rows.count >= V::LANES;
    let butterflies = suits.then(|| Butterflies::new(rows.length, is_inverse(rows.kind)))??;
    Some(Box::new(InLanes::<V, _> { signals: rows, butterflies }))
}

pub(super) fn along_columns<V: Vector<Scalar: Real> + 'static>(columns: Columns) -> Option<Box<dyn Pass>> {
    let suits = columns.length <= LONGEST_COLUMN && 4 * columns.inner > V::LANES;
    let butterflies = suits.then(|| Butterflies::new(columns.length, columns.is_inverse))??;
    Some(Box::new(InLanes::<V, _> { signals: columns, butterflies }))
}

struct InLanes<V: Vector, S> {
    signals: S,
    butterflies: Butterflies<V::Scalar>,
}

/// How signals lie in memory. They are taken in groups of up to one for each lane.
trait Signals<V: Vector>: Send + Sync {
    fn groups(&self) -> usize;
    /// Writes each element of a group's signals to its place among `pairs`.
    unsafe fn load(&self, group: usize, from: *const V::Scalar, places: &[u32], pairs: &mut [Pair<V>]);
    unsafe fn store(&self, group: usize, pairs: &[Pair<V>], to: *mut V::Scalar);
}

impl<V: Vector<Scalar: Real>, S: Signals<V>> Pass for InLanes<V, S> {
    fn task_bytes(&self) -> usize {
        self.butterflies.places.len() * size_of::<Pair<V>>()
    }

    unsafe fn run(&self, from: *const u8, to: *mut u8, team: &Team) -> Result<()> {
        let Self { signals, butterflies } = self;
        let (length, arrays) = (butterflies.places.len(), Shared((from, to)));
        share(signals.groups(), cycles(4, length), self.task_bytes(), team, &|group, scratch| {
            let ((from, to), pairs) = (arrays.get(), slice::from_raw_parts_mut(scratch.cast(), length));
            V::Target::enter(
                #[inline(always)]
                || {
                    signals.load(group, from.cast(), &butterflies.places, pairs);
                    transform(butterflies, pairs);
                    signals.store(group, pairs, to.cast());
                },
            );
        })
    }
}

/// It is large, so rows and columns share one copy.
#[inline(always)]
unsafe fn transform<V: Vector<Scalar: Real>>(butterflies: &Butterflies<V::Scalar>, pairs: &mut [Pair<V>]) {
    V::Target::enter(
        #[inline(always)]
        || butterflies.transform(pairs),
    );
}

/// Squares of a group's rows are transposed. The real signal is transformed as a complex one.
impl<V: Vector<Scalar: Real>> Signals<V> for Rows {
    fn groups(&self) -> usize {
        self.count.div_ceil(V::LANES)
    }

    #[inline(always)]
    unsafe fn load(&self, group: usize, from: *const V::Scalar, places: &[u32], pairs: &mut [Pair<V>]) {
        let (parts, first_row) = (self.parts()[0], group * V::LANES);
        for block in blocks(0..parts, V::LANES) {
            let mut square = V::Lanes::repeat(V::zero());
            for (row, vector) in (first_row..).zip(square.as_mut()) {
                *vector = V::Scalar::load_first(from.add(row.min(self.count - 1) * parts + block.start), block.len());
            }
            V::transpose(&mut square);
            for (part, &vector) in block.zip(square.as_ref()) {
                match self.kind {
                    FftKind::RealForward => pairs[places[part] as usize] = [vector, V::zero()],
                    _ => pairs[places[part / 2] as usize][part % 2] = vector,
                }
            }
        }
        if self.kind == FftKind::RealInverse {
            for element in 0..self.width() {
                let ([re, im], mirror) = (pairs[places[element] as usize], (self.length - element) % self.length);
                let im = if mirror == element { V::zero() } else { times(im, Real::rounded(-1.0)) };
                pairs[places[mirror] as usize] = [re, im];
            }
        }
    }

    #[inline(always)]
    unsafe fn store(&self, group: usize, pairs: &[Pair<V>], to: *mut V::Scalar) {
        let (parts, scale) = (self.parts()[1], Real::rounded(self.scale));
        let (vectors, step) = (pairs.as_flattened(), if self.kind == FftKind::RealInverse { 2 } else { 1 });
        for block in blocks(0..parts, V::LANES) {
            let mut square = V::Lanes::repeat(V::zero());
            for (part, vector) in (block.start..).zip(square.as_mut()) {
                *vector = times(vectors[part.min(parts - 1) * step], scale);
            }
            V::transpose(&mut square);
            for (row, &vector) in (group * V::LANES..self.count).zip(square.as_ref()) {
                V::Scalar::store_first(to.add(row * parts + block.start), block.len(), vector);
            }
        }
    }
}

impl Columns {
    /// The first real number of a group, and how many of a row belong to it in each of two vectors.
    fn locate(&self, group: usize, lanes: usize) -> (usize, [usize; 2]) {
        let bands = self.inner.div_ceil(lanes);
        let first = group % bands * lanes;
        let parts = 2 * lanes.min(self.inner - first);
        (2 * (group / bands * self.length * self.inner + first), [parts.min(lanes), parts.saturating_sub(lanes)])
    }
}

/// Neighbouring columns are neighbouring lanes, once their parts are separated.
impl<V: Vector<Scalar: Real>> Signals<V> for Columns {
    fn groups(&self) -> usize {
        self.outer * self.inner.div_ceil(V::LANES)
    }

    #[inline(always)]
    unsafe fn load(&self, group: usize, from: *const V::Scalar, places: &[u32], pairs: &mut [Pair<V>]) {
        let (first, [low, high]) = self.locate(group, V::LANES);
        for (element, &place) in places.iter().enumerate() {
            let row = from.add(first + 2 * element * self.inner);
            let interleaved = [V::Scalar::load_first(row, low), V::Scalar::load_first(row.add(low), high)];
            pairs[place as usize] = rearranged(interleaved, |at| at % V::LANES * 2 + at / V::LANES);
        }
    }

    #[inline(always)]
    unsafe fn store(&self, group: usize, pairs: &[Pair<V>], to: *mut V::Scalar) {
        let (first, [low, high]) = self.locate(group, V::LANES);
        for (element, &pair) in pairs.iter().enumerate() {
            let row = to.add(first + 2 * element * self.inner);
            let interleaved = rearranged(pair, |at| at % 2 * V::LANES + at / 2);
            V::Scalar::store_first(row, low, interleaved[0]);
            V::Scalar::store_first(row.add(low), high, interleaved[1]);
        }
    }
}

/// Gives each lane of two vectors the lane that `source` names. The compiler makes shuffles of it.
#[inline(always)]
unsafe fn rearranged<V: Vector>(pair: Pair<V>, source: impl Fn(usize) -> usize) -> Pair<V> {
    let mut result = pair;
    for at in 0..2 * V::LANES {
        *(&raw mut result).cast::<V::Scalar>().add(at) = *(&raw const pair).cast::<V::Scalar>().add(source(at));
    }
    result
}
