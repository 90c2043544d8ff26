//! One pass that merges pairs of sorted runs. Each block finds the parts of both that make up its tile.

use xlift_hlo::ElementType;

use super::records::{Job, Table, or_filler};
use super::rows::Rows;
use super::tile::{PER_THREAD, Tile};
use crate::Argument;
use crate::draft::Draft;
use crate::ir::{Kernel, Type, Val};

/// The shared memory in which a block learns its two cuts.
pub(super) const CUTS_BYTES: usize = 16;

/// A point in a merge.
#[derive(Clone, Copy)]
struct Cut<'b> {
    /// How many records come before it.
    merged: Val<'b>,
    /// How many of those are from the first run.
    left: Val<'b>,
}

/// Two neighbouring runs.
struct Pair<'b> {
    b: &'b Draft,
    job: &'b dyn Job,
    table: &'b Table,
    row: Val<'b>,
    /// The place at which each starts.
    starts: [Val<'b>; 2],
}

impl<'b> Pair<'b> {
    /// The cut after `merged` records, between two others.
    fn cut(&self, merged: Val<'b>, [before, after]: [Cut<'b>; 2]) -> Cut<'b> {
        // The time goes in waiting for loads, so cheap tests are made several at a time.
        let ways: usize = if self.job.is_plain() { 8 } else { 2 };
        let b = self.b;
        let least = b.variable(before.left.max(after.left - (after.merged - merged)));
        let most = b.variable(after.left.min(before.left + (merged - before.merged)));
        b.while_loop(
            || least.get().lt(most.get()),
            || {
                let (low, high) = (least.get(), most.get());
                let narrowed = (1..ways).fold((low, high), |(new_low, new_high), way| {
                    let probe = low + ((high - low).to(Type::I64) * way / ways).to(Type::I32);
                    let places = [self.starts[0] + probe, self.starts[1] + merged - probe - 1];
                    let [left, right] = places.map(|place| self.table.read(b, self.row, place));
                    let is_taken = self.job.is_before(b, self.row, [&left, &right]);
                    (is_taken.select(probe + 1, new_low), is_taken.select(new_high, new_high.min(probe)))
                });
                least.set(narrowed.0);
                most.set(narrowed.1);
            },
        );
        Cut { merged, left: least.get() }
    }

    /// The cuts around the tile that starts after `merged` records, found by halving `whole` again and again. All blocks
    /// find each cut between the same two, so cuts never cross, even if the order is not consistent.
    fn nested_cuts(&self, merged: Val<'b>, whole: [Cut<'b>; 2], run: Val<'b>, size: usize) -> [Val<'b>; 2] {
        let b = self.b;
        let state = [whole[0].merged, whole[0].left, whole[1].merged, whole[1].left];
        let halvings = (run / size * 2 - 1).count_ones();
        let last = b.fold_range(b.int(0), halvings, 1, &state, |level, state| {
            let around = [0, 2].map(|first| Cut { merged: state[first], left: state[first + 1] });
            let middle = self.cut((around[0].merged + (run >> level)).min(around[1].merged), around);
            let is_past = merged.ge(middle.merged);
            let [later, earlier] = [[middle, around[1]], [around[0], middle]];
            let pick =
                |(a, b): (Cut<'b>, Cut<'b>)| [is_past.select(a.merged, b.merged), is_past.select(a.left, b.left)];
            later.into_iter().zip(earlier).flat_map(pick).collect()
        });
        [last[1], last[3]]
    }
}

/// The kernel, whose scalar is the length of a run, and its buffers. The last pass writes the job's results.
pub(super) fn merge_kernel(
    rows: &Rows,
    job: &dyn Job,
    size: usize,
    [from, to]: [&Table; 2],
) -> (Kernel, Vec<Argument>) {
    let b = &Draft::new(size / PER_THREAD);
    let (tile, cuts, run) = (Tile::new(b, job), b.shared(ElementType::S32, 2), b.scalar(0));
    let (row, first) = rows.piece(b, size);
    let merged = first & (run * 2 - 1);
    let start = first - merged;
    let total = (b.int(rows.length) - start).min(run * 2);
    let whole = [Cut { merged: b.int(0), left: b.int(0) }, Cut { merged: total, left: total.min(run) }];
    let pair = Pair { b, job, table: from, row, starts: [start, start + run] };
    if job.is_plain() {
        b.for_range(b.thread(), 2, b.threads(), |end| {
            cuts.store(end, pair.cut((merged + end * size).min(total), whole).left)
        });
    } else {
        b.when(b.thread().equals(0), || cuts.store_vector(b.int(0), &pair.nested_cuts(merged, whole, run, size)));
    }
    b.barrier();

    let (cuts, count) = (cuts.load_vector(b.int(0), 2), (total - merged).min(size));
    let lefts = cuts[1] - cuts[0];
    // The first run's part rises from the start of the tile, and the second's falls to its end.
    tile.fill(|slot| {
        let (is_left, back) = (slot.lt(lefts), b.int(size - 1) - slot);
        let place = is_left.select(pair.starts[0] + cuts[0] + slot, pair.starts[1] + (merged - cuts[0]) + back);
        let is_real = is_left | back.lt(count - lefts);
        (slot, or_filler(is_real, &from.read(b, row, is_real.select(place, first))))
    });
    tile.merge(b.int(size.ilog2() as usize), b.int(0), |_| row);
    b.branch(
        (run * 2).lt(rows.length),
        || tile.drain(size, |slot| (slot.lt(count), to.write(b, row, first + slot, &tile.get(slot)))),
        || tile.drain(size, |slot| ((first + slot).lt(rows.kept), job.write(b, row, first + slot, &tile.get(slot)))),
    );
    (b.finish("sort_merge", rows.pieces(size)), b.buffers())
}
