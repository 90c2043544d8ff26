//! Copying elements that lie at any even steps into row-major order.

use smallvec::SmallVec;

use crate::transpose::{TILE, VECTOR, transpose};

/// Where the elements of an array are among some bytes.
#[derive(Clone, Debug)]
pub(crate) struct Strides {
    origin: isize,
    width: usize,
    /// Outermost first. None has size 1, and no two neighbours could be one.
    axes: SmallVec<[Axis; 4]>,
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    size: usize,
    /// In bytes of the source.
    stride: isize,
    /// In elements of the target.
    step: usize,
}

/// How far the elements of `width` bytes reach before the first, and the bytes that they span. Neither overflows.
pub(crate) fn extent(dims: &[usize], strides: &[isize], width: usize) -> Option<(usize, usize)> {
    if dims.contains(&0) {
        return Some((0, 0));
    }
    dims.iter().zip(strides).try_fold((0usize, width), |(before, span), (&size, &stride)| {
        let reach = stride.unsigned_abs().checked_mul(size - 1)?;
        let span = span.checked_add(reach).filter(|&span| isize::try_from(span).is_ok())?;
        Some((if stride < 0 { before + reach } else { before }, span))
    })
}

impl Strides {
    /// Those of an array that is not empty, and has an [`extent`].
    pub fn new(dims: &[usize], strides: &[isize], origin: usize, width: usize) -> Self {
        let (mut axes, mut step) = (SmallVec::<[Axis; 4]>::new(), 1);
        for (&size, &stride) in dims.iter().zip(strides).rev().filter(|(size, _)| **size > 1) {
            match axes.last_mut() {
                Some(inner) if inner.stride.checked_mul(inner.size as isize) == Some(stride) => inner.size *= size,
                _ => axes.push(Axis { size, stride, step }),
            }
            step *= size;
        }
        axes.reverse();
        Self { origin: origin as isize, width, axes }
    }

    /// Whether the elements are in row-major order, with no gaps.
    pub fn is_dense(&self) -> bool {
        self.axes.iter().all(|axis| axis.stride == (axis.step * self.width) as isize)
    }

    /// Copies the elements of an array that is not [dense](Self::is_dense).
    pub fn copy(&self, source: &[u8], target: &mut [u8]) {
        match self.width {
            1 => self.copy_elements::<1>(source, target),
            2 => self.copy_elements::<2>(source, target),
            4 => self.copy_elements::<4>(source, target),
            8 => self.copy_elements::<8>(source, target),
            _ => self.copy_elements::<16>(source, target),
        }
    }

    fn copy_elements<const N: usize>(&self, source: &[u8], target: &mut [u8]) {
        let (target, mut outer) = (target.as_chunks_mut::<N>().0, self.axes.clone());
        let row = outer.pop().expect("an array with no axis is dense");
        // If the source is denser along another axis than along rows, both are walked a tile at a time.
        let distance = |axis: &Axis| axis.stride.unsigned_abs();
        let denser = (0..outer.len()).filter(|&at| (1..distance(&row)).contains(&distance(&outer[at])));
        let Some(column) = denser.min_by_key(|&at| distance(&outer[at])).map(|at| outer.remove(at)) else {
            return visit(&outer, self.origin, 0, &mut |from, to| {
                copy_run(source, from, row.stride, &mut target[to..][..row.size]);
            });
        };
        visit(&outer, self.origin, 0, &mut |from, to| {
            for top in (0..column.size).step_by(TILE) {
                for left in (0..row.size).step_by(TILE) {
                    let from = from + top as isize * column.stride + left as isize * row.stride;
                    let target = &mut target[to + top * column.step + left..];
                    let sizes = [TILE.min(column.size - top), TILE.min(row.size - left)];
                    if column.stride == N as isize && sizes.iter().all(|size| size * N >= VECTOR) {
                        transpose(
                            |at| &source[(from + at as isize * row.stride) as usize..],
                            sizes,
                            target,
                            column.step,
                        );
                        continue;
                    }
                    for (line, run) in target.chunks_mut(column.step).take(sizes[0]).enumerate() {
                        copy_run(source, from + line as isize * column.stride, row.stride, &mut run[..sizes[1]]);
                    }
                }
            }
        });
    }
}

/// Calls `each` with the places in the source and the target of every point of the axes.
fn visit(axes: &[Axis], from: isize, to: usize, each: &mut impl FnMut(isize, usize)) {
    let Some((axis, inner)) = axes.split_first() else { return each(from, to) };
    (0..axis.size).for_each(|at| visit(inner, from + at as isize * axis.stride, to + at * axis.step, each));
}

#[inline]
fn copy_run<const N: usize>(source: &[u8], from: isize, stride: isize, run: &mut [[u8; N]]) {
    let read = |at: isize| *source[at as usize..].first_chunk::<N>().expect("the extent was checked");
    if stride == N as isize {
        let run = run.as_flattened_mut();
        run.copy_from_slice(&source[from as usize..][..run.len()]);
    } else if stride == 0 {
        run.fill(read(from));
    } else {
        run.iter_mut().enumerate().for_each(|(at, element)| *element = read(from + at as isize * stride));
    }
}
