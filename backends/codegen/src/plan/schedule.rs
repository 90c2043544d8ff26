//! Ordering the steps of a computation.

use std::collections::BTreeSet;

use smallvec::SmallVec;
use xlift_hlo::{Computation, Id};

use super::values::{Array, Arrays, is_step};

/// The steps in program order, except that the other readers of an array go before a step that would overwrite it, when
/// they can. That saves a copy. `overwrites` names such an array for each array that a step makes.
pub(super) fn schedule(
    computation: &Computation,
    arrays: &Arrays,
    overwrites: impl Fn(Array) -> Option<Array>,
) -> Vec<Id> {
    let count = computation.instructions().len();
    let (mut waits, mut later) = (vec![0usize; count], vec![SmallVec::<[Id; 2]>::new(); count]);
    let (mut reads, mut readers) = (vec![SmallVec::<[Array; 4]>::new(); count], vec![0usize; arrays.makers.len()]);
    let (mut ready, mut last_effect) = (BTreeSet::new(), None);
    for (id, instruction) in computation.iter().filter(|(_, instruction)| is_step(instruction)) {
        let read = &mut reads[id.index()];
        read.extend(arrays.operands(instruction));
        read.sort_unstable();
        read.dedup();
        read.iter().for_each(|&array| readers[array] += 1);
        let makers = read.iter().map(|&array| arrays.makers[array].0).filter(|&maker| is_step(&computation[maker]));
        for earlier in makers.chain(if instruction.op.has_effects() { last_effect.replace(id) } else { None }) {
            later[earlier.index()].push(id);
            waits[id.index()] += 1;
        }
        if waits[id.index()] == 0 {
            ready.insert(id);
        }
    }

    let overwritten = |id: Id| {
        let made = arrays.of(id).iter().filter(move |&&array| arrays.makers[array].0 == id);
        made.filter_map(|&array| overwrites(array))
    };
    let (mut order, mut deferred) = (Vec::new(), BTreeSet::new());
    let mut blocked = vec![SmallVec::<[Id; 1]>::new(); readers.len()];
    loop {
        let id = if let Some(id) = ready.pop_first() {
            let has_other_readers =
                |array: &Array| readers[*array] > usize::from(reads[id.index()].binary_search(array).is_ok());
            if let Some(array) = overwritten(id).find(has_other_readers) {
                blocked[array].push(id);
                deferred.insert(id);
                continue;
            }
            id
        } else if let Some(id) = deferred.pop_first() {
            id
        } else {
            break;
        };
        order.push(id);
        for &array in &reads[id.index()] {
            readers[array] -= 1;
            if readers[array] <= 1 {
                ready.extend(blocked[array].drain(..).filter(|waiting| deferred.remove(waiting)));
            }
        }
        for &next in &later[id.index()] {
            waits[next.index()] -= 1;
            if waits[next.index()] == 0 {
                ready.insert(next);
            }
        }
    }

    // All that was ready has passed each step that waited, and would stay in memory. What it did not wait for goes back.
    let (mut places, mut deadlines) = (vec![count; count], vec![count; readers.len()]);
    for &id in order.iter().rev() {
        let next = later[id.index()].iter().map(|next| places[next.index()]);
        let place = next.chain(reads[id.index()].iter().map(|&array| deadlines[array])).fold(id.index(), usize::min);
        places[id.index()] = place;
        overwritten(id).for_each(|array| deadlines[array] = deadlines[array].min(place));
    }
    order.sort_by_key(|id| places[id.index()]);
    order
}
