//! Finds races, by remembering who has touched each piece of memory.

use rustc_hash::FxHashMap;

use super::order::{Order, Stamp};
use crate::lanes::WARP;

const PAGE_BYTES: u64 = 512;

/// Two of the accesses that nothing has yet been ordered after, from different warps if there are such. Any thread
/// that races with one of all those accesses then races with one of the two.
#[derive(Clone, Copy, Default)]
struct Witnesses([Stamp; 2]);

impl Witnesses {
    #[inline]
    fn conflict(self, new: Stamp, order: &Order) -> Option<Stamp> {
        if !self.0[0].is_some() {
            return None;
        }
        self.0.into_iter().find(|&old| !(old.is_strong() && new.is_strong() || order.precedes(old, new.thread())))
    }

    #[inline]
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

#[cold]
fn race(new: Use, old: Stamp, old_name: &str, order: &Order) -> String {
    let name = if matches!(new, Use::Write | Use::Update) { "write" } else { "read" };
    let place = if order.is_in_this_block(old) { "this" } else { "another" };
    format!("race between this {name} and a {old_name} by thread {} of {place} block", old.thread())
}

impl Shadow {
    pub fn of_unset_memory() -> Self {
        Self { starts_unset: true, ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.indices.clear();
        self.recent = None;
    }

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
    #[inline]
    pub fn record(&mut self, address: u64, size: usize, kind: Use, new: Stamp, order: &Order) -> Result<(), String> {
        let (number, shift) = (address / PAGE_BYTES, size.trailing_zeros());
        let index = match self.recent {
            Some((recent, index)) if recent == number => index,
            _ => self.find_page(number, shift),
        };
        let page = &mut self.pages[index];
        if shift < page.cell_shift {
            let parts = 1 << (page.cell_shift - shift);
            page.cells = page.cells.iter().flat_map(|&cell| std::iter::repeat_n(cell, parts)).collect();
            page.cell_shift = shift;
        }
        let first = (address % PAGE_BYTES) as usize >> page.cell_shift;
        for cell in &mut page.cells[first..first + (size >> page.cell_shift)] {
            if let Some(old) = cell.writes.conflict(new, order) {
                return Err(race(kind, old, "write", order));
            }
            match (kind, cell.writes.0[0].is_some()) {
                (Use::Read | Use::Update, false) if self.starts_unset => return Err("read of unset memory".into()),
                (Use::ReadNonCoherent, true) => return Err("non-coherent read of what this launch wrote".into()),
                (Use::Read | Use::ReadNonCoherent, _) => cell.reads.add(new, order),
                (Use::Write | Use::Update, _) => match cell.reads.conflict(new, order) {
                    Some(old) => return Err(race(kind, old, "read", order)),
                    None if new.is_strong() => cell.writes.add(new, order),
                    None => *cell = Cell { writes: Witnesses([new, Stamp::default()]), ..Cell::default() },
                },
            }
        }
        Ok(())
    }
}
