//! What a task keeps in its scratch memory: tables of offsets, and dense blocks.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::blocking::{Blocking, Kernel, Left, MAX_COLUMNS, MAX_DEPTH, MAX_ROWS, Right};
use super::pack::Dense;
use super::problem::Problem;
use super::routines::Routines;
use super::walk::Walk;
use crate::threads::SCRATCH_ALIGNMENT;

/// The element offsets of a task's indices. It lies at the start of the scratch.
pub(super) struct Tables {
    pub lhs_rows: Table<isize, MAX_ROWS>,
    pub packed_rows: Table<isize, MAX_ROWS>,
    pub result_rows: Table<isize, MAX_ROWS>,
    pub staged_rows: Table<isize, MAX_ROWS>,
    pub rhs_columns: Table<isize, MAX_COLUMNS>,
    pub result_columns: Table<isize, MAX_COLUMNS>,
    /// The depth of a packed left operand for the outer kernel, and the columns of a packed right one for the inner.
    pub packed: Table<isize, MAX_DEPTH>,
    pub depth: DepthTables,
}

/// The offsets that change with each block of the depth.
pub(super) struct DepthTables {
    pub lhs: Table<isize, MAX_DEPTH>,
    pub rhs: Table<isize, MAX_DEPTH>,
    pub runs: Table<(isize, usize), MAX_DEPTH>,
}

pub(super) struct Table<T, const N: usize>([MaybeUninit<T>; N]);

impl<const N: usize> Table<isize, N> {
    /// The offsets of `indices` in `walk`.
    #[inline]
    pub fn of<'a>(&'a mut self, walk: &'a Walk, indices: &Range<usize>) -> &'a [isize] {
        if let Some(known) = walk.table.get(indices.clone()) {
            return known;
        }
        let table = &mut self.0[..indices.len()];
        walk.fill(indices.start, table);
        // SAFETY: just filled.
        unsafe { table.assume_init_ref() }
    }

    /// The first `len` multiples of `step`.
    #[inline]
    pub fn multiples(&mut self, len: usize, step: usize) -> &[isize] {
        self.collect((0..len).map(|index| (index * step) as isize))
    }
}

impl<T, const N: usize> Table<T, N> {
    #[inline]
    pub fn collect(&mut self, items: impl Iterator<Item = T>) -> &[T] {
        let len = self.0.iter_mut().zip(items).map(|(entry, item)| _ = entry.write(item)).count();
        // SAFETY: just filled.
        unsafe { self.0[..len].assume_init_ref() }
    }
}

/// Where the dense blocks lie in a task's scratch, in bytes, and their forms.
pub(super) struct Layout {
    lhs: (usize, Form),
    rhs: (usize, Form),
    /// The inner kernel's partial sums.
    pub partial: usize,
    pub sums: usize,
    pub bytes: usize,
}

/// A [`Dense`] block without its address.
#[derive(Clone, Copy)]
struct Form {
    line: usize,
    panel: usize,
    width: usize,
    sharing: [usize; 2],
    bias: i32,
}

impl Form {
    /// Panels of `width` lanes, with a line for each step of the depth. The gap between them spreads them over the
    /// cache's sets, and has room for the line that cancels a bias.
    fn panels(width: usize, blocking: &Blocking, routines: &Routines) -> Self {
        let panel = (blocking.depth / routines.group + 2) * width;
        Self { line: width, panel, width, sharing: [routines.group, 1], bias: 0 }
    }

    /// One panel, whose lanes are the depth.
    fn rows(count: usize, blocking: &Blocking, routines: &Routines) -> Self {
        let line = spread(blocking.depth / routines.group, routines.lanes);
        Self { line, panel: count * line, width: blocking.depth, sharing: [1, routines.group], bias: 0 }
    }

    fn at(self, start: *mut u8) -> Dense {
        let Self { line, panel, width, sharing, bias } = self;
        Dense { start, line, panel, width, sharing, bias }
    }
}

/// A distance between rows of `scalars`. It is an odd number of vectors, so that they spread over the cache's sets.
pub(super) fn spread(scalars: usize, lanes: usize) -> usize {
    (scalars.div_ceil(lanes) | 1) * lanes
}

impl Layout {
    pub fn new(problem: &Problem, blocking: &Blocking, routines: &Routines) -> Self {
        let mut end = 0;
        let mut take = |bytes: usize| {
            let start = end;
            end += bytes.next_multiple_of(SCRATCH_ALIGNMENT);
            start
        };
        take(size_of::<Tables>());
        let mut take = |scalars: usize| take(scalars * routines.scalar_bytes);
        let (lanes, band) = (routines.lanes, blocking.band.min(problem.rows));
        let (lhs, lhs_panels) = match blocking.lhs {
            Left::Columns => (Form::panels(lanes, blocking, routines), band.div_ceil(lanes)),
            left => (Form::rows(band, blocking, routines), usize::from(left == Left::Rows)),
        };
        let rhs = match blocking.kernel {
            Kernel::Outer => Form::panels(blocking.panel, blocking, routines),
            Kernel::Inner => Form::rows(blocking.panel, blocking, routines),
        };
        let rhs_panels = if blocking.rhs == Right::InPlace { 0 } else { blocking.span / blocking.panel };
        let staged_rows = if blocking.direct || blocking.depth_parts > 1 { 0 } else { blocking.rows };
        Self {
            lhs: (take(lhs_panels * lhs.panel), Form { bias: routines.bias, ..lhs }),
            rhs: (take(rhs_panels * rhs.panel), rhs),
            partial: take(if blocking.kernel == Kernel::Inner { band * lanes * lanes } else { 0 }),
            sums: take(staged_rows * spread(blocking.columns, lanes)),
            bytes: take(0),
        }
    }

    pub fn lhs(&self, scratch: *mut u8) -> Dense {
        self.lhs.1.at(scratch.wrapping_add(self.lhs.0))
    }

    pub fn rhs(&self, scratch: *mut u8) -> Dense {
        self.rhs.1.at(scratch.wrapping_add(self.rhs.0))
    }

    /// The scalars of one packed panel of the right operand.
    pub fn panel_scalars(&self) -> usize {
        self.rhs.1.panel
    }
}
