//! Rules for the ops that cut and join arrays.

use super::{Rewritten, Simplifier};
use crate::op::{Padding, SliceRange};
use crate::passes::rewrite::Ids;
use crate::{ArrayShape, Id, Instruction, Op};

/// The most pieces of a concatenation that a rule looks through or gathers, which keeps the work linear.
const MAX_PIECES: usize = 128;

/// The range that takes `count` coordinates, of which there is at least one.
fn range_of(start: usize, count: usize, stride: usize) -> SliceRange {
    SliceRange { start, limit: start + (count - 1) * stride + 1, stride: if count == 1 { 1 } else { stride } }
}

impl Simplifier<'_> {
    pub(super) fn simplify_slice(&mut self, x: Id, ranges: &[SliceRange], result: &ArrayShape) -> Rewritten {
        let counts = &result.dims;
        if self.shape(x).dims == *counts {
            return Ok(Some(x));
        }
        let mut ranges: Vec<_> =
            ranges.iter().zip(counts).map(|(range, &n)| range_of(range.start, n, range.stride)).collect();
        let Instruction { op, operands, .. } = &self.builder[x];
        match op {
            Op::Slice(inner) => {
                for ((range, inner), &count) in ranges.iter_mut().zip(inner).zip(counts) {
                    *range = range_of(inner.start + range.start * inner.stride, count, range.stride * inner.stride);
                }
                self.slice(operands[0], ranges).map(Some)
            }
            Op::Broadcast { dimensions, .. } => {
                let dimensions = dimensions.clone();
                let source = self.slice(operands[0], dimensions.iter().map(|&dim| ranges[dim]))?;
                self.broadcast(source, counts, &dimensions).map(Some)
            }
            Op::Iota { .. } => self.regenerate(x, counts, |dim| (ranges[dim].limit == counts[dim]).then_some(dim)),
            Op::Transpose(permutation) => {
                let (transpose, mut before) = (op.clone(), ranges.clone());
                permutation.iter().zip(ranges).for_each(|(&dim, range)| before[dim] = range);
                let source = self.slice(operands[0], before)?;
                self.add(transpose, &[source]).map(Some)
            }
            Op::Reverse(dimensions) => {
                let reverse = op.clone();
                for &dim in dimensions {
                    ranges[dim] =
                        range_of(self.shape(x).dims[dim] - ranges[dim].limit, counts[dim], ranges[dim].stride);
                }
                let source = self.slice(operands[0], ranges)?;
                self.add(reverse, &[source]).map(Some)
            }
            &Op::GetTupleElement(part) => self.select_from_sort(operands[0], part, &ranges),
            Op::Concatenate(dimension) if operands.len() <= MAX_PIECES => {
                self.slice_pieces(&operands.clone(), *dimension, ranges)
            }
            Op::Pad(padding) => {
                let sizes = &self.shape(operands[0]).dims;
                let inside = ranges.iter().zip(padding).zip(sizes).map(|((range, padding), &size)| {
                    let [start, limit] =
                        [range.start, range.limit].map(|at| at.checked_add_signed(-padding.low as isize));
                    (padding.interior == 0 && limit? <= size).then_some(SliceRange {
                        start: start?,
                        limit: limit?,
                        ..*range
                    })
                });
                let (source, inside) = (operands[0], inside.collect::<Option<Vec<_>>>());
                inside.map(|ranges| self.slice(source, ranges)).transpose()
            }
            _ => Ok(None),
        }
    }

    /// Leaves out of a sliced concatenation the pieces before and after the slice.
    fn slice_pieces(&mut self, pieces: &[Id], dimension: usize, mut ranges: Vec<SliceRange>) -> Rewritten {
        let range = &mut ranges[dimension];
        let (mut touched, mut skipped, mut offset) = (Ids::new(), 0, 0);
        for &piece in pieces {
            let end = offset + self.shape(piece).dims[dimension];
            if end <= range.start {
                skipped = end;
            } else if offset < range.limit {
                touched.push(piece);
            }
            offset = end;
        }
        if touched.len() == pieces.len() {
            return Ok(None);
        }
        (range.start, range.limit) = (range.start - skipped, range.limit - skipped);
        let joined = self.add(Op::Concatenate(dimension), &touched)?;
        self.slice(joined, ranges).map(Some)
    }

    pub(super) fn simplify_concatenate(&mut self, pieces: &[Id], dimension: usize) -> Rewritten {
        if let [only] = pieces {
            return Ok(Some(*only));
        }
        let flat = pieces.iter().flat_map(|piece| match &self.builder[*piece] {
            inner if inner.op == Op::Concatenate(dimension) => &inner.operands[..],
            _ => std::slice::from_ref(piece),
        });
        let flat: Ids = flat.copied().take(MAX_PIECES + 1).collect();
        if flat.len() > MAX_PIECES || flat.len() == pieces.len() {
            return Ok(None);
        }
        self.add(Op::Concatenate(dimension), &flat).map(Some)
    }

    /// A pad that adds nothing is a slice.
    pub(super) fn simplify_pad(&mut self, x: Id, padding: &[Padding]) -> Rewritten {
        let ranges = padding.iter().zip(&self.shape(x).dims).map(|(&Padding { low, high, interior }, &size)| {
            let adds_nothing = low <= 0 && high <= 0 && (interior == 0 || size == 1);
            adds_nothing.then(|| (low.unsigned_abs() as usize..size - high.unsigned_abs() as usize).into())
        });
        ranges.collect::<Option<Vec<_>>>().map(|ranges| self.slice(x, ranges)).transpose()
    }

    pub(super) fn simplify_dynamic_slice(&mut self, x: Id, starts: &[Id], sizes: &[usize]) -> Rewritten {
        let Instruction { op, .. } = &self.builder[x];
        let ranges = starts.iter().zip(sizes).enumerate().map(|(dim, (&start, &size))| {
            let room = self.shape(x).dims[dim] - size;
            let is_uniform = matches!(op, Op::Broadcast { dimensions, .. } if !dimensions.contains(&dim));
            let start = if room == 0 || is_uniform { 0 } else { self.splat(start)?.integer(0).clamp(0, room as i128) };
            Some(range_of(start as usize, size, 1))
        });
        ranges.collect::<Option<Vec<_>>>().map(|ranges| self.slice(x, ranges)).transpose()
    }
}
