//! Choosing what to swap out: wherever there is too much, the buffer whose next use is furthest away.

use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::uses::Block;
use crate::plan::BufferId;

/// A smaller buffer costs a transfer as much as one of this size does, so it goes only when no larger one is idle.
const WORTHWHILE_BYTES: usize = 1024;

/// The steps between two uses of a buffer on the device. The greatest is swapped first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Gap {
    is_worthwhile: bool,
    next_use: usize,
    bytes: usize,
    buffer: BufferId,
    last_use: usize,
}

/// The buffers that leave the device for a whole gap, each with the step after which it does. No step then has more
/// than `target` bytes there, unless it uses more itself.
pub(super) fn evict(block: &Block, target: u128) -> FxHashSet<(BufferId, usize)> {
    let mut opening: Vec<Vec<Gap>> = block.nodes.iter().map(|_| Vec::new()).collect();
    for (&buffer, history) in &block.histories {
        for [last, next] in history.visits.array_windows().filter(|pair| pair.iter().all(|it| it.is_on_device)) {
            let (bytes, last_use, next_use) = (history.bytes, last.time, next.time);
            opening[last_use].push(Gap { is_worthwhile: bytes >= WORTHWHILE_BYTES, next_use, bytes, buffer, last_use });
        }
    }
    let (mut evicted, mut idle) = (FxHashSet::default(), BinaryHeap::<Gap>::new());
    let (mut away, mut returning) = (0, vec![0; opening.len()]);
    for (now, gaps) in opening.into_iter().enumerate() {
        away -= returning[now];
        while block.pressure[now] - away > target
            && let Some(gap) = idle.pop()
        {
            if gap.next_use > now {
                away += gap.bytes as u128;
                returning[gap.next_use] += gap.bytes as u128;
                evicted.insert((gap.buffer, gap.last_use));
            }
        }
        idle.extend(gaps);
    }
    evicted
}
