//! Delivering several results at once, when one may be where another must go.

use rustc_hash::FxHashMap;

use super::copies::Obstacle;
use super::{BufferId, CopyReason, Step};

/// Adds copies with the effect of making all the `(from, to)` moves at the same moment. `spare` gives a new buffer like
/// the one named, to break a cycle, and `reason` says why a destination needs a copy.
pub(super) fn deliver(
    mut moves: Vec<(BufferId, BufferId)>,
    steps: &mut Vec<Step>,
    reason: impl Fn(BufferId) -> CopyReason,
    mut spare: impl FnMut(BufferId) -> BufferId,
) {
    let mut readers = FxHashMap::<BufferId, usize>::default();
    moves.iter().for_each(|&(from, _)| *readers.entry(from).or_default() += 1);
    let mut pending: FxHashMap<BufferId, usize> =
        moves.iter().enumerate().map(|(number, &(_, to))| (to, number)).collect();
    // Fills `to` if nothing still needs its contents, and then whatever that frees.
    let mut fill = |mut to: BufferId,
                    moves: &[(BufferId, BufferId)],
                    readers: &mut FxHashMap<BufferId, usize>,
                    steps: &mut Vec<Step>| {
        while readers.get(&to).is_none_or(|&count| count == 0)
            && let Some(number) = pending.remove(&to)
        {
            let from = moves[number].0;
            steps.push(Step::Copy(from, to, reason(to)));
            readers.entry(from).and_modify(|count| *count -= 1);
            to = from;
        }
    };
    moves.iter().for_each(|&(_, to)| fill(to, &moves, &mut readers, steps));
    // Only cycles are left.
    for number in 0..moves.len() {
        let (from, to) = moves[number];
        if readers.get(&to).is_some_and(|&count| count > 0) {
            moves[number].0 = spare(from);
            steps.push(Step::Copy(from, moves[number].0, CopyReason { obstacle: Obstacle::Cycle, ..reason(to) }));
            readers.remove(&from);
            fill(from, &moves, &mut readers, steps);
        }
    }
}
