//! Computing a part of a program a tile at a time, so that its values stay in cache and each thread has its own tiles.
//!
//! The part becomes the body of an ordinary counted loop, which slices its inputs and updates slices of its results.
//! The plan finds for itself that such iterations are independent. Two kinds of part are worth it:
//!
//! - [`products`]: a large product with the ops that consume it, such as attention with its softmax.
//! - [`batches`]: a loop over a batch of independent states, such as `vmap` makes.
//!
//! Tiles follow from shapes alone, so a result does not depend on the number of threads.

mod batches;
mod cuts;
mod frame;
mod load;
mod masked;
mod pieces;
mod products;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::batches::Batch;
use self::products::Region;
use super::Target;
use super::prune::prune;
use super::rewrite::Renaming;
use super::simplify::simplify;
use crate::{Builder, Computation, Id, Op, Result};

/// See [`Computation::users`].
type Users = Vec<SmallVec<[Id; 2]>>;

/// Takes and leaves the canonical form.
pub(super) fn tile(entry: &Arc<Computation>, target: &Target) -> Result<Arc<Computation>> {
    let Some(tile_bytes) = target.tile_bytes.filter(|_| entry.depth() < Computation::MAX_DEPTH) else {
        return Ok(entry.clone());
    };
    let tiled = tile_within(entry, tile_bytes)?;
    if Arc::ptr_eq(&tiled, entry) { Ok(tiled) } else { prune(&simplify(&prune(&tiled)?)?) }
}

/// What takes the place of an instruction, and of those that follow it.
enum Change<'a> {
    Callees(Op),
    Batch(Batch<'a>),
    Region(Region<'a>),
}

fn tile_within(computation: &Arc<Computation>, tile_bytes: usize) -> Result<Arc<Computation>> {
    let mut changes = changes(computation, tile_bytes)?;
    if changes.is_empty() {
        return Ok(computation.clone());
    }
    let (mut builder, mut renaming) = (Builder::new(computation.name()), Renaming::new(computation));
    let (users, mut done) = (computation.users(), 0);
    for (id, instruction) in computation.iter() {
        if id.index() < done || renaming.contains(id) {
            continue;
        }
        builder.location = instruction.location.clone();
        let mut copy = renaming.copy(instruction);
        match changes.remove(&id) {
            Some(Change::Region(region)) => {
                region.emit(&mut builder, &mut renaming)?;
                done = region.span().end;
                continue;
            }
            Some(Change::Callees(op)) => copy.op = op,
            // The old loop stays for the parts of its state that tiles share. Pruning drops the rest.
            Some(Change::Batch(batch)) => {
                let results = batch.emit(&mut builder, &copy.operands)?;
                for &user in &users[id.index()] {
                    let Op::GetTupleElement(part) = computation[user].op else { continue };
                    results[part].into_iter().for_each(|result| renaming.set(user, result));
                }
            }
            None => {}
        }
        renaming.set(id, builder.push(copy));
    }
    builder.finish(renaming[computation.root()])
}

fn changes(computation: &Computation, tile_bytes: usize) -> Result<FxHashMap<Id, Change<'_>>> {
    let (mut changes, mut users, mut tiled) = (FxHashMap::default(), None, BTreeSet::new());
    for (id, instruction) in computation.iter() {
        let change = match &instruction.op {
            _ if tiled.last() >= Some(&id) => None,
            Op::While { condition, body } => match Batch::of(condition, body, tile_bytes) {
                Some(batch) => Some(Change::Batch(batch)),
                None => {
                    let tiled = tile_within(body, tile_bytes)?;
                    let is_changed = !Arc::ptr_eq(&tiled, body);
                    is_changed.then(|| Change::Callees(Op::While { condition: condition.clone(), body: tiled }))
                }
            },
            Op::Conditional(branches) => {
                let tiled = branches.iter().map(|branch| tile_within(branch, tile_bytes));
                let tiled = tiled.collect::<Result<Vec<_>>>()?;
                (tiled != *branches).then(|| Change::Callees(Op::Conditional(tiled)))
            }
            _ if products::is_seed(computation, id, tile_bytes) => {
                let users = users.get_or_insert_with(|| computation.users());
                let region = Region::around(computation, users, &tiled, id, tile_bytes);
                region.inspect(|region| tiled.extend(region.members.keys())).map(Change::Region)
            }
            _ => None,
        };
        changes.extend(change.map(|change| (id, change)));
    }
    Ok(changes)
}

/// The size of all the arrays of a result.
fn bytes(computation: &Computation, id: Id) -> usize {
    computation[id].shape.arrays().iter().fold(0, |sum: usize, array| sum.saturating_add(array.device_bytes()))
}
