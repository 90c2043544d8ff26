//! Tiling a loop whose state is a batch of independent states. Each tile runs the whole loop on its own part.

use rustc_hash::FxHashMap;

use super::cuts::{Axis, Cuts};
use super::frame::{Tile, blank, callee, for_each_tile};
use super::load::Load;
use super::masked::{active_elements, any};
use super::pieces::{Piece, Pieces, starts_fit};
use crate::passes::rewrite::Ids;
use crate::{Builder, Computation, Id, Op, Result, Shape};

/// The most parts of a loop's state that change. Each is tried in several ways.
const PARTS: usize = 48;

/// What tiles do with one part of a loop's state.
#[derive(Clone, Debug, PartialEq)]
enum Part {
    /// It never changes, and each reads what it needs.
    Invariant,
    /// Each carries a piece, or the same whole.
    Carried(Cuts),
    /// It is only written, a slice at a time, and each writes its piece of those in place.
    Stacked(Cuts),
    /// It is only written, and is the same for all, so they leave it to a loop of its own.
    Left,
}

/// A loop that can be tiled.
#[derive(Clone)]
pub(super) struct Batch<'a> {
    axes: [Axis; 1],
    parts: Vec<Option<Part>>,
    is_stacked: Vec<bool>,
    condition: Pieces<'a>,
    body: Pieces<'a>,
    /// What the condition returns, or else reduces.
    test: Piece,
}

impl<'a> Batch<'a> {
    pub fn of(condition: &'a Computation, body: &'a Computation, tile_bytes: usize) -> Option<Self> {
        let changing = (0..body.parameters().len()).filter(|&part| body.results()[part] != body.parameters()[part]);
        let mut changing: Vec<_> = changing.collect();
        let has_batch = changing.iter().any(|&part| body[body.parameters()[part]].elements() > 1);
        if !has_batch || changing.len() > PARTS || condition.has_effects() || body.has_effects() {
            return None;
        }
        let (is_stacked, array) = (stacked(condition, body), |part: usize| body[body.parameters()[part]].array());
        changing.sort_by_key(|&part| (is_stacked[part], std::cmp::Reverse(array(part).elements())));
        let mut parts = vec![Some(Part::Invariant); is_stacked.len()];
        changing.iter().for_each(|&part| parts[part] = None);

        let (first, active) = (changing[0], active_elements(condition, body));
        let mut candidates =
            array(first).dims.iter().enumerate().filter(|(_, count)| (2..=i32::MAX as usize).contains(count));
        candidates.find_map(|(dim, &count)| {
            let (axes, parts, is_stacked) = ([Axis { count, take: count }], parts.clone(), is_stacked.clone());
            let test = (condition.root(), Cuts::whole(&axes));
            let (condition, body) = (Pieces::new(condition), Pieces::new(body));
            let mut batch = Self { axes, parts, is_stacked, condition, body, test }.with(first, Some(dim))?;
            for &part in &changing {
                if batch.parts[part].is_none() {
                    let dims = array(part).dims.iter().enumerate().filter(|(_, size)| **size == count);
                    batch =
                        dims.map(|(dim, _)| Some(dim)).chain([None]).find_map(|dim| batch.clone().with(part, dim))?;
                }
            }
            let mut batch = batch.with_condition(active).filter(Self::is_plain)?;
            batch.axes[0].take = Load::of(&batch.body).take(count, tile_bytes)?;
            Some(batch)
        })
    }

    /// Cuts a part, and with it all that it is computed from, if they agree.
    fn with(mut self, part: usize, dim: Option<usize>) -> Option<Self> {
        let body = self.body.computation;
        let mut waiting = vec![(part, Cuts(smallvec::smallvec![dim]))];
        while let Some((part, cuts)) = waiting.pop() {
            match &self.parts[part] {
                None => {}
                Some(Part::Carried(known)) if *known != cuts => return None,
                Some(_) => continue,
            }
            let result = body.results()[part];
            let mut needed = vec![(result, cuts.clone())];
            self.parts[part] = Some(Part::Carried(cuts.clone()));
            if self.is_stacked[part] {
                let sources = body[result].operands.iter().copied().zip(cuts.of_operands(body, result, &self.axes)?);
                needed = sources.skip(1).collect();
                self.parts[part] = Some(if cuts.is_whole() { Part::Left } else { Part::Stacked(cuts) });
            }
            needed.into_iter().for_each(|piece| waiting.extend(need(&mut self.body, piece, &self.axes, body)));
        }
        Some(self)
    }

    /// Checks that each tile can tell by itself when to stop.
    fn with_condition(mut self, active: Option<[Id; 2]>) -> Option<Self> {
        if let Some([tested, mask]) = active {
            let mut ways = self.body.needed.keys().filter(|(id, _)| *id == mask);
            let (Some((_, cuts)), None) = (ways.next(), ways.next()) else { return None };
            self.test = (tested, cuts.clone());
        }
        let read = need(&mut self.condition, self.test.clone(), &self.axes, self.body.computation);
        let agrees = |(part, cuts): (usize, Cuts)| match &self.parts[part] {
            Some(Part::Carried(known)) => *known == cuts,
            _ => self.parts[part] == Some(Part::Invariant),
        };
        let is_sound = read.into_iter().all(agrees) && self.body.are_arrays() && self.condition.are_arrays();
        is_sound.then_some(self)
    }

    /// Whether a tile can run the body: it is only arithmetic on whole bytes.
    fn is_plain(&self) -> bool {
        self.body.needed.keys().map(|(id, _)| &self.body.computation[*id]).all(|instruction| {
            !matches!(instruction.op, Op::While { .. } | Op::Conditional(_) | Op::CustomCall(_))
                && instruction.shape.arrays().iter().all(|array| !array.element.is_packed())
        })
    }

    /// Adds the loop over tiles, and returns the last state of all parts but those that are the same for all.
    pub fn emit(&self, builder: &mut Builder, operands: &[Id]) -> Result<Vec<Option<Id>>> {
        let parts = || self.parts.iter().flatten().zip(operands.iter().copied());
        let (mut outputs, mut inputs) = (Ids::new(), Ids::new());
        for (part, operand) in parts() {
            match part {
                Part::Stacked(_) => outputs.push(operand),
                _ => inputs.push(operand),
            }
            if matches!(part, Part::Carried(cuts) if !cuts.is_whole()) {
                outputs.push(blank(builder, &builder[operand].array().clone())?);
            }
        }
        let results = for_each_tile(builder, &self.axes, &outputs, &inputs, |builder, tile, outputs, inputs| {
            self.emit_tile(builder, tile, outputs, inputs)
        })?;
        let mut results = results.into_iter();
        let last = |(part, operand): (&Part, Id)| match part {
            Part::Invariant => Some(operand),
            _ => part.output().and_then(|_| results.next()),
        };
        Ok(parts().map(last).collect())
    }

    fn emit_tile(&self, builder: &mut Builder, tile: &Tile, outputs: &[Id], inputs: &[Id]) -> Result<Ids> {
        let (mut outputs, mut inputs) = (outputs.iter().copied(), inputs.iter().copied());
        let (mut state, mut wholes) = (Ids::new(), Vec::new());
        for part in self.parts.iter().flatten() {
            let whole = part.output().and_then(|_| outputs.next());
            let start = if let Part::Stacked(_) = part { whole } else { inputs.next() }.expect("each part has a start");
            state.push(match part {
                Part::Carried(cuts) if !cuts.is_whole() => tile.read(builder, cuts, start)?,
                _ => start,
            });
            wholes.push(whole);
        }
        state.push(tile.starts[0]);
        let shapes: Vec<_> = state.iter().map(|&id| builder[id].shape.clone()).collect();

        let (mut test, _, known) = self.emit_callee(builder, &self.condition, &shapes)?;
        let (condition, mut more) = (self.condition.computation, known[&self.test]);
        if self.test.0 != condition.root() {
            more = any(&mut test, more)?;
        }

        let (mut inner, mut next, known) = self.emit_callee(builder, &self.body, &shapes)?;
        let (body, within) = (self.body.computation, Tile { axes: &self.axes, starts: next[state.len() - 1..].into() });
        for ((part, &result), next) in self.parts.iter().flatten().zip(body.results()).zip(&mut next) {
            inner.location = body[result].location.clone();
            match part {
                Part::Invariant | Part::Left => {}
                Part::Carried(cuts) => *next = known[&(result, cuts.clone())],
                Part::Stacked(cuts) => {
                    let (operands, whole) = (&body[result].operands, Cuts::whole(&self.axes));
                    let starts: Ids = operands[2..].iter().map(|&start| known[&(start, whole.clone())]).collect();
                    let update = known[&(operands[1], cuts.clone())];
                    let operands = within.window(&mut inner, cuts, &[*next, update], &starts)?;
                    *next = inner.add(Op::DynamicUpdateSlice, &operands)?;
                }
            }
        }
        let root = inner.add(Op::Tuple, &next)?;

        let looped = builder.add(Op::While { condition: test.finish(more)?, body: inner.finish(root)? }, &state)?;
        let mut updated = Ids::new();
        for (number, (part, whole)) in self.parts.iter().flatten().zip(wholes).enumerate() {
            let Some(whole) = whole else { continue };
            let last = builder.add(Op::GetTupleElement(number), &[looped])?;
            updated.push(if let Part::Carried(cuts) = part { tile.write(builder, cuts, whole, last)? } else { last });
        }
        Ok(updated)
    }

    /// Starts a callee of a tile's loop, whose last parameter is where the tile starts.
    fn emit_callee(
        &self,
        caller: &Builder,
        pieces: &Pieces,
        shapes: &[Shape],
    ) -> Result<(Builder, Ids, FxHashMap<Piece, Id>)> {
        let (mut builder, parameters) = callee(caller, pieces.computation.name(), shapes)?;
        let given = pieces.given().map(|piece| (piece.clone(), parameters[part_of(pieces.computation, piece.0)]));
        let mut known = given.collect();
        pieces.emit(
            &mut builder,
            &Tile { axes: &self.axes, starts: parameters[shapes.len() - 1..].into() },
            &mut known,
        )?;
        Ok((builder, parameters, known))
    }
}

impl Part {
    /// How tiles divide it, if they write it.
    fn output(&self) -> Option<&Cuts> {
        match self {
            Self::Carried(cuts) | Self::Stacked(cuts) => Some(cuts).filter(|cuts| !cuts.is_whole()),
            Self::Invariant | Self::Left => None,
        }
    }
}

/// Adds a piece of a callee of the loop with this body, and returns how it reads parts of the state.
fn need(pieces: &mut Pieces, piece: Piece, axes: &[Axis], body: &Computation) -> Vec<(usize, Cuts)> {
    let callee = pieces.computation;
    let is_given = |(id, cuts): &Piece| match callee[*id].op {
        Op::Parameter { number, .. } => cuts.is_whole() || body.results()[number] != body.parameters()[number],
        _ => false,
    };
    pieces.add(piece, axes, is_given, |_| true).into_iter().map(|(id, cuts)| (part_of(callee, id), cuts)).collect()
}

fn part_of(callee: &Computation, parameter: Id) -> usize {
    let Op::Parameter { number, .. } = callee[parameter].op else { unreachable!("only parameters are given") };
    number
}

/// For each part of the state, whether the loop only writes slices into it.
fn stacked(condition: &Computation, body: &Computation) -> Vec<bool> {
    let (tests, users) = (condition.users(), body.users());
    let is_stacked = |((&old, &new), tested): ((&Id, &Id), &Id)| {
        let update = &body[new];
        update.op == Op::DynamicUpdateSlice
            && update.operands[0] == old
            && starts_fit(body, &update.operands[2..])
            && users[old.index()].len() == 1
            && users[new.index()].len() == 1
            && tests[tested.index()].is_empty()
    };
    body.parameters().iter().zip(body.results()).zip(condition.parameters()).map(is_stacked).collect()
}
