//! Finding the loops in which index arithmetic is simplest.
//!
//! A nest starts as flat loops over positions. Where its expressions divide a counter, the loop is split in two; where
//! they test one, the nest is cut into pieces. Building it again then leaves plain strides and no tests, and dimensions
//! that nothing tells apart are one long loop.

use std::ops::Range;

use xlift_hlo::gcd;

use crate::kernel::{Action, Atom, Axis, AxisKind, Graph, Index, Nest, Node};

/// The most times that one piece is built again.
const ROUNDS: usize = 12;
/// A row of at least this many points gets a loop of its own. Shorter ones run together, to fill vectors.
const LONG_ROW: usize = 32;
/// An innermost loop of at most this many stores is unrolled, not cut, so that its pieces share their work and vectors.
const SHORT_ROW: usize = 16;
/// The longest that is unrolled even if only its ends would be cut off.
const HALF_ROW: usize = SHORT_ROW / 2;
/// An outer loop of at most this many iterations is cut into single ones, if that ends a division.
const FEW_PHASES: usize = 4;

#[derive(Clone, Copy)]
struct Loop {
    axis: Axis,
    /// Which of the two positions it advances, and by how much.
    position: usize,
    stride: usize,
}

/// Loops that visit a box within two nested ranges of positions.
#[derive(Clone)]
pub(super) struct Domain {
    loops: Vec<Loop>,
    origins: [usize; 2],
    /// The neighbouring outer positions that each point covers.
    unrolled: usize,
    /// The first loop keeps a multiple of this extent, and is never cut, unless this is 1.
    rows: usize,
}

impl Domain {
    /// All pairs of an outer and an inner position.
    pub fn new(ranges: [(usize, AxisKind); 2], rows: usize) -> Self {
        let loops = ranges.into_iter().enumerate().filter(|(_, (extent, _))| *extent > 1);
        let loops = loops.map(|(position, (extent, kind))| Loop { axis: Axis { extent, kind }, position, stride: 1 });
        let mut domain = Self { loops: loops.collect(), origins: [0, 0], unrolled: 1, rows };
        if rows > 1 && ranges[0].0 / rows >= LONG_ROW {
            domain.split(0, ranges[0].0 / rows);
        }
        domain
    }

    /// Covers the domain with at most `pieces` nests, each made by `build` from its two positions and the number of
    /// outer positions from there that it covers. That is 1, unless it only stores.
    pub fn nests(self, pieces: usize, mut build: impl FnMut(&[Index; 2], usize) -> (Graph, Action)) -> Vec<Nest> {
        let mut nest_of = |domain: &Self| {
            let (graph, action) = build(&domain.positions(), domain.unrolled);
            Nest { axes: domain.loops.iter().map(|each| each.axis).collect(), graph, action }
        };
        let mut nests = Vec::new();
        let mut waiting = vec![(self, 0)];
        while let Some((mut domain, round)) = waiting.pop() {
            let nest = nest_of(&domain);
            let [splits, cuts] = if round < ROUNDS { domain.wishes(&nest) } else { Default::default() };
            if domain.split_all(splits) || (matches!(nest.action, Action::Stores(_)) && domain.unroll(&cuts)) {
                waiting.push((domain, round + 1));
            } else if let Some(parts) =
                domain.cut(cuts).filter(|parts| nests.len() + waiting.len() + parts.len() <= pieces)
            {
                waiting.extend(parts.into_iter().rev().map(|part| (part, round + 1)));
            } else {
                let joined = domain.joined(&nest).map(|joined| nest_of(&joined));
                nests.push(joined.filter(is_plain).unwrap_or(nest));
            }
        }
        nests
    }

    /// The same points, with each loop that only continues the one inside it made part of that. Loops that were split
    /// to be cut often end so.
    fn joined(&self, nest: &Nest) -> Option<Self> {
        let continues = |outer: usize| {
            let [first, second] = [self.loops[outer], self.loops[outer + 1]];
            (first.position, first.axis.kind) == (second.position, second.axis.kind)
                && first.stride == second.stride * second.axis.extent
                && indices(nest).all(|index| index.stride(outer) == index.stride(outer + 1) * second.axis.extent as i64)
        };
        let mut joined = self.clone();
        for outer in (usize::from(self.rows > 1)..self.loops.len().saturating_sub(1)).rev().filter(|&at| continues(at))
        {
            let extent = joined.loops.remove(outer).axis.extent;
            joined.loops[outer].axis.extent *= extent;
        }
        (joined.loops.len() < self.loops.len() && is_plain(nest)).then_some(joined)
    }

    fn positions(&self) -> [Index; 2] {
        [0, 1].map(|position| {
            let loops = self.loops.iter().enumerate().filter(|(_, each)| each.position == position);
            loops.fold(Index::from(self.origins[position] as i64), |sum, (number, each)| {
                sum + Index::from(Atom::Axis(number, each.axis.extent as i64)) * each.stride as i64
            })
        })
    }

    /// The `(axis, inner extent)` of each split and the `(axis, place)` of each cut that would simplify a nest.
    fn wishes(&self, nest: &Nest) -> [Vec<(usize, usize)>; 2] {
        let (mut splits, mut cuts, mut uneven) = (Vec::new(), Vec::new(), Vec::new());
        let may_cut = |axis: usize| {
            self.loops[axis].axis.kind == AxisKind::Parallel
                && (axis > 0 || self.rows == 1)
                && matches!(nest.action, Action::Stores(_) | Action::Fold(_))
        };
        for index in indices(nest) {
            index.for_each_atom(&mut |atom| {
                let (Atom::Quotient(inner, divisor) | Atom::Remainder(inner, divisor)) = atom else { return };
                for (axis, factor) in axis_terms(inner) {
                    let period = *divisor as usize / gcd(factor.unsigned_abs() as usize, *divisor as usize);
                    splits.push((axis, period));
                    if inner.terms().len() == 1 && may_cut(axis) {
                        uneven.push((axis, period));
                    }
                }
            });
        }
        for value in nest.values() {
            let Node::NotNegative(index) = &nest.graph[value] else { continue };
            let Some((axis, factor)) = axis_terms(index).max_by_key(|(_, factor)| factor.abs()) else { continue };
            let extent = self.loops[axis].axis.extent;
            if may_cut(axis) {
                // The outcome is settled before the first place and from the second on.
                let (low, high) = (index.clone() - Index::from(Atom::Axis(axis, extent as i64)) * factor).range();
                let place =
                    |rest: i64| if factor > 0 { -rest.div_euclid(factor) } else { rest.div_euclid(-factor) + 1 };
                let places = [place(low), place(high)].into_iter().filter(|place| (1..extent as i64).contains(place));
                cuts.extend(places.map(|place| (axis, place as usize)));
            }
        }
        if cuts.is_empty() {
            cuts.extend(
                uneven.into_iter().flat_map(|(axis, period)| self.cuts_for(axis, period).map(move |at| (axis, at))),
            );
        }
        [splits, cuts]
    }

    /// The cuts that end a division with this period, where no split can: a long loop loses its last, incomplete
    /// period, and a short one is taken apart. So it is with the `2n - 1` elements of an interior pad.
    fn cuts_for(&self, axis: usize, period: usize) -> Range<usize> {
        let Loop { axis: Axis { extent, .. }, stride, .. } = self.loops[axis];
        let whole = extent - extent % period;
        match extent {
            _ if extent <= FEW_PHASES || (axis > 0 && stride == 1 && extent <= SHORT_ROW) => 1..extent,
            _ if 2 * period <= whole && whole < extent => whole..whole + 1,
            _ => 0..0,
        }
    }

    /// Makes the splits that divide evenly, and says whether there were any.
    fn split_all(&mut self, mut splits: Vec<(usize, usize)>) -> bool {
        // From the last axis, so that the numbers of the others hold, and from the smallest inner extent.
        splits.sort_unstable_by_key(|&(axis, inner)| (std::cmp::Reverse(axis), inner));
        let before = self.loops.len();
        let mut done = (usize::MAX, 1);
        for (axis, inner) in splits {
            let taken = if done.0 == axis { done.1 } else { 1 };
            let extent = self.loops[axis].axis.extent;
            let mut rest = if inner % taken == 0 { inner / taken } else { 1 };
            if axis == 0 && self.rows > 1 {
                rest = gcd(rest, extent / self.rows);
            }
            if 1 < rest && rest < extent && extent.is_multiple_of(rest) {
                self.split(axis, rest);
                done = (axis, taken * rest);
            }
        }
        self.loops.len() > before
    }

    fn split(&mut self, axis: usize, inner: usize) {
        let mut fine = self.loops[axis];
        fine.axis.extent = inner;
        self.loops[axis].axis.extent /= inner;
        self.loops[axis].stride *= inner;
        self.loops.insert(axis + 1, fine);
    }

    /// Unrolls the innermost loop if it is short and would be cut, and says whether it did.
    fn unroll(&mut self, cuts: &[(usize, usize)]) -> bool {
        let [_, .., Loop { axis: Axis { extent, .. }, stride, .. }] = self.loops[..] else { return false };
        let is_short = stride == self.unrolled && stride * extent <= SHORT_ROW;
        let places = || cuts.iter().filter(|&&(axis, _)| axis + 1 == self.loops.len()).map(|&(_, place)| place);
        // Such as the rows of a small image with a border: what lies between their ends is best one vector.
        let is_bordered = self.unrolled == 1 && extent > HALF_ROW && places().all(|at| at == 1 || at + 1 == extent);
        let unrolls = is_short && places().next().is_some() && !is_bordered;
        if unrolls {
            self.loops.pop();
            self.unrolled *= extent;
        }
        unrolls
    }

    /// The pieces between the cuts of the outermost axis that has any.
    fn cut(&self, mut cuts: Vec<(usize, usize)>) -> Option<Vec<Self>> {
        let axis = cuts.iter().map(|&(axis, _)| axis).min()?;
        cuts.retain(|cut| cut.0 == axis);
        cuts.extend([(axis, 0), (axis, self.loops[axis].axis.extent)]);
        cuts.sort_unstable();
        cuts.dedup();
        let piece = |ends: &[(usize, usize)]| {
            let mut piece = self.clone();
            let cut = &mut piece.loops[axis];
            cut.axis.extent = ends[1].1 - ends[0].1;
            piece.origins[cut.position] += ends[0].1 * cut.stride;
            piece.loops.retain(|each| each.axis.extent > 1);
            piece
        };
        Some(cuts.windows(2).map(piece).collect())
    }
}

/// Every index that a nest computes.
fn indices(nest: &Nest) -> impl Iterator<Item = &Index> {
    let read = nest.values().into_iter().filter_map(|value| nest.graph[value].index());
    read.chain(nest.written().map(|(_, index)| index))
}

/// Whether no index is divided or clamped.
fn is_plain(nest: &Nest) -> bool {
    indices(nest).all(|index| index.terms().iter().all(|(atom, _)| atom.inner().is_none()))
}

fn axis_terms(index: &Index) -> impl Iterator<Item = (usize, i64)> {
    index
        .terms()
        .iter()
        .filter_map(|(atom, factor)| if let Atom::Axis(axis, _) = atom { Some((*axis, *factor)) } else { None })
}
