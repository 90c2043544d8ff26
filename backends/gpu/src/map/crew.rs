//! The threads that work on a nest together.

use super::writer::Writer;
use crate::ir::Val;

/// How much of each nest one crew takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Share {
    /// The rows of the kernel.
    pub rows: usize,
    /// Those of each crew. The last may have fewer.
    pub taken: usize,
}

impl Share {
    /// All of it.
    pub const WHOLE: Self = Self { rows: 1, taken: 1 };

    /// A crew's part of this many items.
    pub fn of(self, items: usize) -> usize {
        (items as u128 * self.taken as u128 / self.rows as u128) as usize
    }
}

/// One or more whole blocks.
#[derive(Clone, Copy)]
pub struct Crew<'b> {
    pub writer: &'b Writer<'b>,
    /// This thread's number in it.
    pub member: Val<'b>,
    /// How many threads it has.
    pub size: usize,
    /// Its own number, among the crews of the nest.
    pub number: Val<'b>,
    pub share: Share,
}

impl<'b> Crew<'b> {
    /// This many blocks, of which this is the one of number `block`, that take a whole nest.
    pub fn of_blocks(writer: &'b Writer<'b>, block: Val<'b>, blocks: usize) -> Self {
        let (builder, threads) = (writer.builder, writer.builder.threads());
        let member = block * threads + builder.thread().to(block.ty());
        Self { writer, member, size: blocks * threads, number: writer.count(0), share: Share::WHOLE }
    }

    /// Stands in for a crew of at least `threads`, by running `body` for one member of that after another. All threads
    /// run it equally often. It is also told the size of the larger crew.
    pub fn rounds(self, threads: usize, body: impl FnOnce(Val<'b>, usize)) {
        let body = |first| body(first + self.member, threads.next_multiple_of(self.size));
        self.writer.builder.for_range(self.writer.count(0), threads, self.size, body);
    }

    /// Which of all `items` is the crew's own of this `number`, which is below `reach`, and whether there is one.
    pub fn item(self, number: Val<'b>, reach: usize, items: usize) -> (Val<'b>, Val<'b>) {
        let (own, Share { rows, taken }) = (self.share.of(items), self.share);
        let item = self.number * own + number;
        (item, is_below(number, own, reach) & is_below(item, items, rows.div_ceil(taken) * own))
    }

    /// Runs `body` on each of the crew's part of `items`, giving neighbours to neighbouring threads.
    pub fn each(self, items: usize, body: impl FnOnce(Val<'b>)) {
        self.rounds(self.share.of(items), |member, reach| {
            let (item, exists) = self.item(member, reach, items);
            self.writer.builder.when(exists, || body(item));
        });
    }
}

/// Whether a number that is below `reach` is also below `bound`.
pub fn is_below(number: Val, bound: usize, reach: usize) -> Val {
    if reach <= bound { number.builder().truth(true) } else { number.lt(bound) }
}
