//! The offsets that a nest of loops visits in one array.

use std::mem::MaybeUninit;
use std::ops::Range;

use smallvec::SmallVec;
use xlift_codegen::library::Axis;

#[derive(Clone, Copy, Debug)]
struct Loop {
    extent: usize,
    stride: isize,
}

/// A map from one flat index to element offsets. Loops are merged wherever this array's strides allow.
#[derive(Clone, Debug)]
pub(super) struct Walk {
    inner: Loop,
    /// Innermost first.
    outer: SmallVec<[Loop; 2]>,
    /// All the offsets, or none.
    pub table: Box<[isize]>,
}

/// Evenly spaced stretches of an array, in elements.
pub(super) struct Slabs {
    pub first: isize,
    pub count: usize,
    pub stride: usize,
    pub length: usize,
}

impl Walk {
    pub fn new(axes: &[Axis], stride: impl Fn(&Axis) -> isize) -> Self {
        let mut loops = axes.iter().rev().map(|axis| Loop { extent: axis.extent, stride: stride(axis) });
        let mut walk = Self {
            inner: loops.next().unwrap_or(Loop { extent: 1, stride: 1 }),
            outer: SmallVec::new(),
            table: Box::default(),
        };
        for next in loops {
            let last = walk.outer.last_mut().unwrap_or(&mut walk.inner);
            if last.stride * last.extent as isize == next.stride {
                last.extent *= next.extent;
            } else {
                walk.outer.push(next);
            }
        }
        walk
    }

    /// Fills [`Self::table`], if that is short.
    pub fn tabulate(&mut self) {
        const LONGEST: usize = 1024;
        if self.len() <= LONGEST {
            let mut table = Box::new_uninit_slice(self.len());
            self.fill(0, &mut table);
            // SAFETY: just filled.
            self.table = unsafe { table.assume_init() };
        }
    }

    /// The number of indices.
    pub fn len(&self) -> usize {
        self.outer.iter().fold(self.inner.extent, |len, outer| len * outer.extent)
    }

    /// Whether the loops have merged into one.
    pub fn is_linear(&self) -> bool {
        self.outer.is_empty()
    }

    /// The stride of the innermost loop.
    pub fn stride(&self) -> isize {
        self.inner.stride
    }

    /// The distance between most neighbours, in elements.
    pub fn step(&self) -> usize {
        self.inner.stride.unsigned_abs()
    }

    /// The length of the runs of adjacent elements.
    pub fn run(&self) -> usize {
        if self.inner.stride == 1 { self.inner.extent } else { 1 }
    }

    /// Whether each aligned group of `count` indices is adjacent elements.
    pub fn is_contiguous_by(&self, count: usize) -> bool {
        self.inner.stride == 1 && (self.is_linear() || self.inner.extent.is_multiple_of(count))
    }

    /// About how many windows of `lanes` adjacent elements it takes to cover a group of that many indices.
    pub fn windows(&self, lanes: usize) -> f64 {
        let mut table = [MaybeUninit::uninit(); 64];
        let table = &mut table[..self.len().min(4 * lanes)];
        self.fill(0, table);
        // SAFETY: just filled.
        let groups = unsafe { table.assume_init_mut() }.chunks_mut(lanes);
        let count = groups.len();
        let cover = |offsets: &mut [isize]| {
            offsets.sort_unstable();
            let mut end = isize::MIN;
            let opens = |&&offset: &&isize| {
                let is_beyond = offset >= end;
                end = if is_beyond { offset + lanes as isize } else { end };
                is_beyond
            };
            offsets.iter().filter(opens).count()
        };
        groups.map(cover).sum::<usize>() as f64 / count as f64
    }

    #[inline]
    pub fn offset(&self, mut index: usize) -> isize {
        let (mut offset, mut current) = (0, &self.inner);
        for next in &self.outer {
            offset += (index % current.extent) as isize * current.stride;
            index /= current.extent;
            current = next;
        }
        offset + index as isize * current.stride
    }

    /// What `indices` visit, as whole turns of the outermost loop that moves among them. `None` if one runs backwards.
    pub fn slabs(&self, indices: Range<usize>) -> Option<Slabs> {
        let (mut start, mut last, mut current) = (indices.start, indices.end - 1, &self.inner);
        let (mut turn, mut length) = (1, 1);
        for next in &self.outer {
            if start / current.extent == last / current.extent {
                break;
            }
            length += (current.extent - 1) * usize::try_from(current.stride).ok()?;
            (start, last, turn) = (start / current.extent, last / current.extent, turn * current.extent);
            current = next;
        }
        let stride = usize::try_from(current.stride).ok()?;
        Some(Slabs { first: self.offset(start * turn), count: last - start + 1, stride, length })
    }

    /// Fills `table` with the offsets of the indices from `start` on.
    #[inline(always)]
    pub fn fill(&self, mut start: usize, mut table: &mut [MaybeUninit<isize>]) {
        let mut run = self.inner.extent - if self.is_linear() { start } else { start % self.inner.extent };
        while !table.is_empty() {
            let (now, later) = table.split_at_mut(run.min(table.len()));
            let mut offset = self.offset(start);
            for entry in now {
                entry.write(offset);
                offset += self.inner.stride;
            }
            (start, table, run) = (start + run, later, self.inner.extent);
        }
    }
}
