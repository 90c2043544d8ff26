//! Finds races, by remembering who has touched each piece of memory.

use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashMap;

use super::order::{Order, Stamp};
use crate::lanes::WARP;

const PAGE_BYTES: u64 = 512;

/// Two of the accesses that nothing has yet been ordered after, from different warps if there are such. Any thread
/// that races with one of all those accesses then races with one of the two.
#[derive(Clone, Copy, Default)]
struct Witnesses([Stamp; 2]);

impl Witnesses {
    #[inline(always)]
    fn conflict(self, new: Stamp, order: &Order) -> Option<Stamp> {
        if !self.0[0].is_some() {
            return None;
        }
        self.0.into_iter().find(|&old| !(old.is_strong() && new.is_strong() || order.precedes(old, new.thread())))
    }

    #[inline(always)]
    fn add(&mut self, new: Stamp, order: &Order) {
        let ([first, second], thread) = (&mut self.0, new.thread());
        if order.precedes(*first, thread) {
            *first = new;
        } else if first.thread() / WARP != thread / WARP || order.precedes(*second, thread) {
            *second = new;
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Cell {
    writes: Witnesses,
    reads: Witnesses,
}

/// A cell stands for as many bytes as the smallest access to its page so far.
#[derive(Default)]
struct Page {
    cell_shift: u32,
    cells: Vec<Cell>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Read,
    /// A read through a cache that sees no write of this launch.
    ReadNonCoherent,
    Write,
    Update,
}

#[derive(Default)]
pub struct Shadow {
    /// Whether the memory holds nothing until it is written.
    starts_unset: bool,
    indices: FxHashMap<u64, usize>,
    /// Those beyond the number of indices are kept for reuse.
    pages: Vec<Page>,
    /// The number and index of the last page used.
    recent: Option<(u64, usize)>,
}

#[derive(Clone, Copy)]
pub enum Violation {
    Race { new: Use, old: Use, thread: u16, same_block: bool },
    Unset,
    NonCoherent,
}

impl Display for Violation {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Self::Race { new, old, thread, same_block } => {
                let [new, old] =
                    [new, old].map(|it| if matches!(it, Use::Write | Use::Update) { "write" } else { "read" });
                let block = if same_block { "this" } else { "another" };
                write!(f, "race between this {new} and a {old} by thread {thread} of {block} block")
            }
            Self::Unset => f.write_str("read of unset memory"),
            Self::NonCoherent => f.write_str("non-coherent read of what this launch wrote"),
        }
    }
}

#[cold]
fn race(new: Use, earlier: Stamp, old: Use, order: &Order) -> Violation {
    Violation::Race { new, old, thread: earlier.thread() as u16, same_block: order.is_in_this_block(earlier) }
}

impl Page {
    #[cold]
    fn refine(&mut self, cell_shift: u32) {
        let parts = 1 << (self.cell_shift - cell_shift);
        self.cells = self.cells.iter().flat_map(|&cell| std::iter::repeat_n(cell, parts)).collect();
        self.cell_shift = cell_shift;
    }
}

impl Shadow {
    pub fn of_unset_memory() -> Self {
        Self { starts_unset: true, ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.indices.clear();
        // Clearing costs as much as the capacity.
        self.indices.shrink_to(512);
        self.recent = None;
    }

    #[inline(never)]
    fn find_page(&mut self, number: u64, shift: u32) -> usize {
        let count = self.indices.len();
        let index = *self.indices.entry(number).or_insert(count);
        if index == count {
            self.pages.resize_with(self.pages.len().max(count + 1), Page::default);
            let page = &mut self.pages[index];
            page.cell_shift = shift;
            page.cells.clear();
            page.cells.resize((PAGE_BYTES >> shift) as usize, Cell::default());
        }
        self.recent = Some((number, index));
        index
    }

    /// Records an aligned access whose size is a power of two.
    #[inline(always)]
    pub fn record(&mut self, address: u64, size: usize, kind: Use, new: Stamp, order: &Order) -> Result<(), Violation> {
        let (number, shift) = (address / PAGE_BYTES, size.trailing_zeros());
        let index = match self.recent {
            Some((recent, index)) if recent == number => index,
            _ => self.find_page(number, shift),
        };
        let page = &mut self.pages[index];
        if shift < page.cell_shift {
            page.refine(shift);
        }
        let first = (address % PAGE_BYTES) as usize >> page.cell_shift;
        for cell in &mut page.cells[first..first + (size >> page.cell_shift)] {
            if let Some(old) = cell.writes.conflict(new, order) {
                return Err(race(kind, old, Use::Write, order));
            }
            match (kind, cell.writes.0[0].is_some()) {
                (Use::Read | Use::Update, false) if self.starts_unset => return Err(Violation::Unset),
                (Use::ReadNonCoherent, true) => return Err(Violation::NonCoherent),
                (Use::Read | Use::ReadNonCoherent, _) => cell.reads.add(new, order),
                (Use::Write | Use::Update, _) => match cell.reads.conflict(new, order) {
                    Some(old) => return Err(race(kind, old, Use::Read, order)),
                    None if new.is_strong() => cell.writes.add(new, order),
                    None => *cell = Cell { writes: Witnesses([new, Stamp::default()]), ..Cell::default() },
                },
            }
        }
        Ok(())
    }
}
