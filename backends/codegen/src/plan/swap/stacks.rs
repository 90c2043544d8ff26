//! Keeping stacks on the host: arrays that a counted loop only reads, or only writes, a few whole rows at a time.
//!
//! The residuals of a `scan` are such. They are in use throughout their loops, so they could never be swapped whole.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use xlift_hlo::{ArrayShape, Builder, Computation, Id, MemorySpace, Module, Op, Result};

use super::marks::Mark;
use crate::plan::Rows;
use crate::plan::trips::{Counter, counter};
use crate::plan::values::passes_through;
use crate::plan::windows::progression;

/// Which stacks to keep on the host, besides those that the program puts there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stacks {
    /// Those that one loop writes and only loops read, until they come to this many bytes.
    Residuals(usize),
    /// Every temporary one.
    All,
}

/// A module from just before fusion, whose loops move the rows of stacks to and from the host, with
/// the size of those that `stacks` added. What it replaces is left dead. `original` is the module as it was read.
pub fn offload_stacks(canonical: &Module, original: &Module, stacks: Stacks) -> Result<(Module, usize)> {
    let place = |shape: &ArrayShape| if shape.memory == MemorySpace::Host { Place::Host } else { Place::Fixed };
    let parameters: Vec<_> = original.parameters().into_iter().map(place).collect();
    let results = canonical.entry.results().iter().zip(original.results());
    let results: Vec<_> = results.map(|(&id, shape)| (id, place(shape))).collect();
    let mut offloader = Offloader { stacks, added: 0 };
    let entry = offloader.computation(&canonical.entry, &parameters, &results, &Moves::default())?;
    Ok((Module { entry, ..canonical.clone() }, offloader.added))
}

/// Where an array is known to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Temporary,
    /// On the device for the whole run.
    Fixed,
    Host,
}

/// The slices and updates in a loop's body that become transfers.
type Moves = FxHashMap<Id, Rows>;

struct Offloader {
    stacks: Stacks,
    added: usize,
}

impl Offloader {
    fn computation(
        &mut self,
        computation: &Computation,
        parameters: &[Place],
        results: &[(Id, Place)],
        moves: &Moves,
    ) -> Result<Arc<Computation>> {
        let (mut builder, users) = (Builder::new(computation.name()), computation.users());
        let results: FxHashMap<_, _> = results.iter().copied().collect();
        let (mut names, mut places) = (Vec::<Id>::new(), Vec::<SmallVec<[Place; 1]>>::new());
        for (id, instruction) in computation.iter() {
            let mut operands: Vec<_> = instruction.operands.iter().map(|id| names[id.index()]).collect();
            let first_place = |id: &Id| places[id.index()].first().copied().unwrap_or(Place::Temporary);
            let mut given: SmallVec<_> = instruction.operands.iter().map(first_place).collect();
            let (mut op, mut place) = (instruction.op.clone(), Place::Temporary);
            builder.location = instruction.location.clone();
            match &mut op {
                _ if let Some(rows) = moves.get(&id) => {
                    operands.truncate(1);
                    operands
                        .extend(rows.is_store.then(|| names[stored(computation, instruction.operands[1]).0.index()]));
                    op = Mark::Rows(rows.clone()).call(&instruction.shape);
                }
                Op::Parameter { number, .. } => place = parameters[*number],
                Op::Constant(_) => place = Place::Fixed,
                Op::Reshape(_) => place = given[0],
                Op::GetTupleElement(part) => {
                    place = *places[instruction.operands[0].index()].get(*part).unwrap_or(&place)
                }
                Op::Conditional(branches) => {
                    for branch in branches {
                        *branch = self.computation(branch, &given[1..], &[], &Moves::default())?;
                    }
                }
                Op::While { condition, body } => {
                    let site = Site { computation, id, users: &users, results: &results };
                    let moves = self.choose(&site, condition, body, &mut given, |part| {
                        let unset = Mark::Unset.call(&instruction.shape.parts()[part]);
                        builder.add(unset, &[]).map(|id| operands[part] = id)
                    })?;
                    *body = self.computation(body, &given, &[], &moves)?;
                    names.push(builder.add(op, &operands)?);
                    places.push(given);
                    continue;
                }
                _ if Mark::of(&instruction.op) == Some(Mark::ToHost) => {
                    place = Place::Host;
                    if given[0] == Place::Host {
                        op = Op::Reshape(instruction.array().dims.clone());
                    }
                }
                _ => {}
            }
            names.push(builder.add(op, &operands)?);
            places.push(SmallVec::from_buf([place]));
        }
        builder.finish(names[computation.root().index()])
    }

    /// The moves of a loop. `places` is where its state starts, and becomes where it is kept. `unset` is told of each
    /// part whose first value is never seen.
    fn choose(
        &mut self,
        site: &Site,
        condition: &Computation,
        body: &Computation,
        places: &mut [Place],
        mut unset: impl FnMut(usize) -> Result<()>,
    ) -> Result<Moves> {
        let ends = site.parts();
        for (part, place) in places.iter_mut().enumerate() {
            *place = if passes_through(body, part) { *place } else { Place::Temporary };
        }
        let (mut stacks, mut moves) = (find_stacks(site, condition, body), Moves::default());
        stacks.sort_by_key(|stack| std::cmp::Reverse(stack.bytes));
        for stack in stacks {
            let end = ends.get(&stack.part).copied();
            let readers = || end.iter().flat_map(|end| &site.users[end.index()]).map(|&id| &site.computation[id].op);
            let place = if stack.is_written {
                end.and_then(|end| site.results.get(&end)).copied()
            } else {
                Some(places[stack.part])
            };
            let is_sent = readers().all(|op| Mark::of(op) == Some(Mark::ToHost)) && stack.is_written;
            let is_asked = place == Some(Place::Host) || stack.is_marked || is_sent;
            let is_added = match self.stacks {
                Stacks::Residuals(bytes) => {
                    self.added < bytes && stack.is_written && readers().all(|op| matches!(op, Op::While { .. }))
                }
                Stacks::All => true,
            };
            if !is_asked && (!is_added || place == Some(Place::Fixed)) {
                continue;
            }
            self.added = self.added.saturating_add(if is_asked { 0 } else { stack.bytes });
            places[stack.part] = Place::Host;
            if stack.is_filled {
                unset(stack.part)?;
            }
            moves.extend(stack.moves);
        }
        Ok(moves)
    }
}

/// A loop in its computation.
struct Site<'a> {
    computation: &'a Computation,
    id: Id,
    users: &'a [SmallVec<[Id; 2]>],
    /// Where the program's own results must end up.
    results: &'a FxHashMap<Id, Place>,
}

impl Site<'_> {
    /// The instruction that takes each part of the loop's result.
    fn parts(&self) -> FxHashMap<usize, Id> {
        let part =
            |&id: &Id| if let Op::GetTupleElement(part) = self.computation[id].op { Some((part, id)) } else { None };
        self.users[self.id.index()].iter().filter_map(part).collect()
    }
}

/// A part of a loop's state that could stay on the host.
struct Stack {
    part: usize,
    bytes: usize,
    moves: Vec<(Id, Rows)>,
    is_written: bool,
    /// Whether the loop writes every row.
    is_filled: bool,
    /// Whether the program copies its rows to the host.
    is_marked: bool,
}

fn find_stacks(site: &Site, condition: &Computation, body: &Computation) -> Vec<Stack> {
    let Some(counter @ Counter { trips: trips @ 2.., .. }) = counter(site.computation, site.id) else {
        return Vec::new();
    };
    let (known, tested, users) = (|id| progression(&counter, body, id), condition.users(), body.users());

    let stack = |(part, &parameter): (usize, &Id)| {
        let (shape, is_written) = (body[parameter].array(), !passes_through(body, part));
        let mut uses = users[parameter.index()].clone();
        let moves = match (is_written, &uses[..]) {
            (true, &[update]) if body.results()[part] == update && users[update.index()].len() == 1 => {
                let operands = &body[update].operands;
                let is_update = body[update].op == Op::DynamicUpdateSlice && operands[0] == parameter;
                let start = operands.get(2).filter(|_| is_update)?;
                vec![(update, rows(shape, body[operands[1]].array(), known(*start)?, trips, true)?)]
            }
            (true, _) => return None,
            (false, _) => {
                uses.remove(uses.iter().position(|&user| user == body.root())?);
                let slice = |&id: &Id| {
                    let is_slice = matches!(body[id].op, Op::DynamicSlice(_)) && body[id].operands[0] == parameter;
                    let start = body[id].operands.get(1).filter(|_| is_slice)?;
                    Some((id, rows(shape, body[id].array(), known(*start)?, trips, false)?))
                };
                uses.iter().map(slice).collect::<Option<_>>()?
            }
        };
        let (first, Rows { step, .. }) = *moves.first()?;
        let update = is_written.then(|| body[first].operands[1]);
        let is_filled = update.is_some_and(|update| {
            let count = body[update].array().dims[0];
            step.unsigned_abs() == count && count as u64 * trips == shape.dims[0] as u64
        });
        let is_marked = update.is_some_and(|update| stored(body, update).1);
        let stack = Stack { part, bytes: shape.device_bytes(), moves, is_written, is_filled, is_marked };
        tested[condition.parameters()[part].index()].is_empty().then_some(stack)
    };
    body.parameters().iter().enumerate().filter_map(stack).collect()
}

/// The rows of a stack that `part` is in each iteration, if they are whole bytes and need no clamping.
fn rows(stack: &ArrayShape, part: &ArrayShape, (first, step): (i64, i64), trips: u64, is_store: bool) -> Option<Rows> {
    let bits = stack.dims[1..].iter().product::<usize>() * stack.element.bits();
    let (starts, last) = (0..=(stack.dims[0] - part.dims[0]) as i64, first + step * (trips - 1) as i64);
    let is_whole = part.dims[1..] == stack.dims[1..] && bits.is_multiple_of(8);
    let rows = Rows { is_store, bytes: bits / 8, first: first as usize, step: step as isize, trips: 0..trips };
    (is_whole && starts.contains(&first) && starts.contains(&last)).then_some(rows)
}

/// The array whose bytes an update has, and whether the program copies it to the host.
fn stored(body: &Computation, mut update: Id) -> (Id, bool) {
    let mut is_marked = false;
    loop {
        match &body[update].op {
            Op::Reshape(_) => {}
            op if Mark::of(op) == Some(Mark::ToHost) => is_marked = true,
            _ => return (update, is_marked),
        }
        update = body[update].operands[0];
    }
}
