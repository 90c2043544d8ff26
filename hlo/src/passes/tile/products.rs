//! Tiling a large product together with the ops that consume it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::cuts::{Axis, Cuts, along};
use super::frame::{blank, for_each_tile};
use super::pieces::{Piece, Pieces};
use super::{Users, bytes};
use crate::passes::cheap::{is_cheap, loads_one_array};
use crate::passes::rewrite::{Ids, Renaming};
use crate::passes::{Reduction, UNROLLED_TERMS};
use crate::{Builder, Computation, Id, Op, Result};

/// A product of at most this many terms is fused, and one of more than the second hides the cost of storing its result.
const DEPTHS: Range<usize> = UNROLLED_TERMS + 1..320;
/// A product's result is worth tiling from this many times the size of a tile.
const FEWEST_TILES: usize = 8;
/// The rows in a tile that repay packing the other operand again, and the fewest that are tried.
const ROWS: usize = 128;
const FEWEST_ROWS: usize = 16;
/// How many times larger than it should be a tile may be.
const OVERSIZE: usize = 6;
/// How many instructions after a product are looked at.
const REACH: usize = 192;
/// The most ops from before a region that it computes again.
const REPEATED_OPS: usize = 64;

/// Whether an instruction is a product whose result does not stay in cache, and costs little beside storing it.
pub(super) fn is_seed(computation: &Computation, id: Id, tile_bytes: usize) -> bool {
    is_product(&computation[id].op)
        && bytes(computation, id) >= FEWEST_TILES * tile_bytes
        && matches!(Reduction::of(computation, id), Some(Reduction::Terms(terms)) if DEPTHS.contains(&terms))
}

fn is_product(op: &Op) -> bool {
    matches!(op, Op::Dot(_) | Op::Convolution(_))
}

/// Instructions that run together, a tile at a time.
pub(super) struct Region<'a> {
    axes: Vec<Axis>,
    pub members: BTreeMap<Id, Cuts>,
    /// The members that others read.
    outputs: Vec<Piece>,
    pieces: Pieces<'a>,
}

impl<'a> Region<'a> {
    /// The region that starts with a product, cut along as many leading dimensions as serve. The members of `earlier`
    /// regions exist only in their own tiles.
    pub fn around(
        computation: &'a Computation,
        users: &Users,
        earlier: &BTreeSet<Id>,
        seed: Id,
        tile_bytes: usize,
    ) -> Option<Self> {
        let (array, size) = (computation[seed].array(), bytes(computation, seed));
        let mut leading: Vec<_> = (0..array.rank()).filter(|&dim| array.dims[dim] > 1).collect();
        let row_bytes = size / (array.elements() / array.dims[leading.pop()?]);
        let (batch, mut wanted) = match &computation[seed].op {
            Op::Convolution(convolution) => {
                leading.retain(|&dim| dim == convolution.output.batch);
                (array.rank(), tile_bytes)
            }
            Op::Dot(dot) => (dot.batch[0].len(), tile_bytes),
            _ => return None,
        };
        let mut choices = Vec::new();
        let (mut axes, mut unit) = (Vec::<Axis>::new(), size);
        for &dim in &leading {
            if dim >= batch {
                wanted = (ROWS * row_bytes).clamp(tile_bytes, OVERSIZE * tile_bytes);
            }
            let count = array.dims[dim];
            unit /= count;
            axes.push(Axis { count, take: even_take(count, (wanted / unit.max(1)).max(1)) });
            let tile = unit * axes[axes.len() - 1].take;
            if tile <= OVERSIZE * tile_bytes && tile < size / 2 && (dim < batch || tile >= FEWEST_ROWS * row_bytes) {
                choices.push(axes.clone());
            }
            if unit <= wanted {
                break;
            }
        }
        choices.into_iter().rev().find_map(|axes| {
            let cuts = Cuts(leading[..axes.len()].iter().copied().map(Some).collect());
            Self::new(computation, users, earlier, (seed, cuts), axes, tile_bytes)
        })
    }

    fn new(
        computation: &'a Computation,
        users: &Users,
        earlier: &BTreeSet<Id>,
        seed: Piece,
        axes: Vec<Axis>,
        tile_bytes: usize,
    ) -> Option<Self> {
        let size = bytes(computation, seed.0);
        let is_large = |id: Id| 8 * bytes(computation, id) > size;
        seed.1.of_operands(computation, seed.0, &axes)?;
        let mut members = consumers(computation, seed, &axes, tile_bytes);
        trim(computation, users, &mut members, size);

        let escapes = |id: &Id| users[id.index()].iter().any(|user| !members.contains_key(user));
        let outputs: Vec<Piece> =
            members.iter().filter(|(id, _)| escapes(id)).map(|(id, cuts)| (*id, cuts.clone())).collect();
        let stored: usize = outputs.iter().filter(|(id, _)| is_large(*id)).map(|(id, _)| bytes(computation, *id)).sum();
        let is_storable =
            |(id, _): &Piece| computation[*id].shape.as_array().is_some_and(|array| !array.element.is_packed());
        // Fusion would store the product and one more array, or that in the product's place.
        let reduces = members.keys().skip(1).any(|&id| Reduction::of(computation, id).is_some());
        if !reduces || stored > size + size / 2 || !outputs.iter().all(is_storable) {
            return None;
        }

        let mut pieces = Pieces::new(computation);
        let repeated = repeated(computation, &members, earlier);
        let is_computed = |(id, cuts): &Piece| {
            members.contains_key(id) || (repeated.contains(id) && !(cuts.is_whole() && is_cheap(&computation[*id])))
        };
        for output in &outputs {
            pieces.add(output.clone(), &axes, |_| false, is_computed);
        }
        pieces.are_arrays().then_some(Self { axes, members, outputs, pieces })
    }

    /// The positions from its first instruction to its last.
    pub fn span(&self) -> Range<usize> {
        let mut members = self.members.keys().map(|id| id.index());
        let first = members.next().expect("a region has a product");
        first..members.next_back().unwrap_or(first) + 1
    }

    /// Adds what stands for all the instructions in its span.
    pub fn emit(&self, builder: &mut Builder, renaming: &mut Renaming) -> Result<()> {
        let computation = self.pieces.computation;
        let (location, mut later) = (builder.location.clone(), BTreeSet::new());
        for id in self.span().map(Id::new).filter(|id| !self.members.contains_key(id)) {
            if computation[id].operands.iter().any(|id| self.members.contains_key(id) || later.contains(id)) {
                later.insert(id);
            } else if !renaming.contains(id) {
                renaming.set(id, builder.push(renaming.copy(&computation[id])));
            }
        }
        let blanks = self.outputs.iter().map(|(id, _)| blank(builder, computation[*id].array()));
        let blanks = blanks.collect::<Result<Ids>>()?;
        let inputs: Ids = self.pieces.given().map(|(id, _)| renaming[*id]).collect();
        let results = for_each_tile(builder, &self.axes, &blanks, &inputs, |builder, tile, outputs, inputs| {
            let mut known: FxHashMap<_, _> = self.pieces.given().cloned().zip(inputs.iter().copied()).collect();
            self.pieces.emit(builder, tile, &mut known)?;
            let write = |(piece, &whole): (&Piece, &Id)| {
                builder.location = computation[piece.0].location.clone();
                tile.write(builder, &piece.1, whole, known[piece])
            };
            self.outputs.iter().zip(outputs).map(write).collect()
        })?;
        builder.location = location;
        self.outputs.iter().zip(results).for_each(|((id, _), result)| renaming.set(*id, result));
        later.into_iter().for_each(|id| renaming.set(id, builder.push(renaming.copy(&computation[id]))));
        Ok(())
    }
}

/// At most `most` of `count` units, and a number that divides it if one is near.
fn even_take(count: usize, most: usize) -> usize {
    let most = most.min(count);
    let dividing = (most.div_ceil(2)..=most).rev().find(|&take| count.is_multiple_of(take));
    dividing.unwrap_or(count.div_ceil(count.div_ceil(most)))
}

/// A product and what reads it, directly or not, in the same tiles.
fn consumers(computation: &Computation, seed: Piece, axes: &[Axis], tile_bytes: usize) -> BTreeMap<Id, Cuts> {
    let (first, size) = (seed.0.index(), bytes(computation, seed.0));
    let (mut members, mut later) = (BTreeMap::from([seed]), BTreeSet::new());
    for id in (first + 1..computation.instructions().len()).take(REACH).map(Id::new) {
        let instruction = &computation[id];
        if instruction.op.has_effects() || matches!(instruction.op, Op::While { .. } | Op::Conditional(_)) {
            break;
        }
        let is_late = instruction.operands.iter().any(|operand| later.contains(operand));
        let Some(number) = instruction.operands.iter().position(|operand| members.contains_key(operand)) else {
            later.extend(is_late.then_some(id));
            continue;
        };
        let read = &members[&instruction.operands[number]];
        let follow = |(axis, &from): (&Axis, &Option<usize>)| {
            let dims = &instruction.shape.arrays().first()?.dims;
            let runs_along = |&dim: &usize| {
                dims[dim] % axis.count == 0
                    && along(computation, id, dim, axis.count).is_some_and(|of| of[number] == from)
            };
            (0..dims.len()).find(runs_along).map(Some)
        };
        let fits = |cuts: &Cuts| {
            let Some(sources) = cuts.of_operands(computation, id, axes) else { return false };
            let agrees = |(operand, cuts): (&Id, &Cuts)| members.get(operand).is_none_or(|known| known == cuts);
            let piece_bytes = |(&operand, cuts): (&Id, &Cuts)| {
                let array = computation[operand].array();
                cuts.sizes(axes, &array.dims).iter().product::<usize>() * array.element.host_bytes()
            };
            let sources = || instruction.operands.iter().zip(&sources);
            // Another product joins only if it is what shrinks a large member, and its own operand stays in cache.
            let is_worthwhile = !is_product(&instruction.op)
                || (2 * bytes(computation, instruction.operands[number]) >= size
                    && sources().map(piece_bytes).all(|bytes| bytes <= 2 * OVERSIZE * tile_bytes));
            sources().all(agrees) && is_worthwhile && bytes(computation, id) <= 2 * size
        };
        let cuts = axes.iter().zip(&read.0).map(follow).collect::<Option<_>>().map(Cuts);
        match cuts.filter(|cuts| !is_late && fits(cuts)) {
            Some(cuts) => _ = members.insert(id, cuts),
            None => _ = later.insert(id),
        }
    }
    members
}

/// Leaves out the last ops where they would only add arrays to store. Fusion can put those where they are read.
fn trim(computation: &Computation, users: &Users, members: &mut BTreeMap<Id, Cuts>, size: usize) {
    let mut kept = BTreeSet::new();
    for &id in members.keys().rev() {
        let operands = computation[id].operands.iter().filter(|operand| members.contains_key(operand));
        let shrinks = operands.clone().any(|&operand| 2 * bytes(computation, operand) >= size);
        if kept.contains(&id)
            || is_product(&computation[id].op)
            || (shrinks && Reduction::of(computation, id).is_some())
        {
            kept.extend(operands.chain([&id]));
        }
    }
    for &id in members.keys() {
        let instruction = &computation[id];
        let mut operands = instruction.operands.iter().filter(|operand| members.contains_key(operand));
        let replaces = |operand: &Id| {
            let is_last = users[operand.index()].iter().all(|user| *user == id || kept.contains(user));
            is_last && bytes(computation, id) <= bytes(computation, *operand)
        };
        let is_part = matches!(instruction.op, Op::GetTupleElement(_));
        if operands.clone().all(|operand| kept.contains(operand)) && (is_part || operands.any(replaces)) {
            kept.insert(id);
        }
    }
    members.retain(|id, _| kept.contains(id));
}

/// The ops before a region that fusion would compute where they are read, and that each tile therefore does: views,
/// masks, and cheap ops on one array.
fn repeated(computation: &Computation, members: &BTreeMap<Id, Cuts>, earlier: &BTreeSet<Id>) -> BTreeSet<Id> {
    let (mut waiting, mut repeated) = (VecDeque::from_iter(members.keys().copied()), BTreeSet::new());
    while let Some(id) = waiting.pop_front().filter(|_| repeated.len() < REPEATED_OPS) {
        for &operand in computation[id].operands.iter().filter(|id| !members.contains_key(id) && !earlier.contains(id))
        {
            let is_repeatable = match computation[operand].op {
                Op::Broadcast { .. } | Op::Reshape(_) | Op::Transpose(_) | Op::Slice(_) | Op::Reverse(_) => true,
                Op::Iota { .. } | Op::Pad(_) => true,
                _ => computation[operand].is_pointwise() && loads_one_array(computation, operand),
            };
            if is_repeatable && repeated.insert(operand) {
                waiting.push_back(operand);
            }
        }
    }
    repeated
}
