//! Where a counted loop writes the parts of its state that it only writes, as a `scan` does its outputs.
//!
//! That shows whether its iterations can run in any order, and whether they write all of an array.

use std::cell::{Cell, OnceCell};

use smallvec::SmallVec;
use xlift_hlo::op::{BinaryOp, Direction, FusionKind};
use xlift_hlo::{Computation, Id, Instruction, Op};

use super::trips::{Counter, counter};
use super::values::passes_through;
use crate::kernel::{Atom, Index};

/// The most instructions that are looked at for one start.
const BUDGET: usize = 64;

/// What the windows of a loop show.
#[derive(Default)]
pub(super) struct Findings {
    /// The parts of the state whose every element is written, and none read.
    pub overwritten: Vec<usize>,
    /// Whether no iteration reads what another writes, and each writes other elements but as `period` allows.
    pub is_independent: bool,
    /// See [`Independent::period`](super::Independent::period).
    pub period: Option<u64>,
}

/// Looks at a loop with this counter.
pub(super) fn examine(counter: &Counter, condition: &Computation, body: &Computation) -> Findings {
    let argument = |number: usize| if number == counter.part { counter.index(0) } else { None };
    let (scope, uses) = (Scope { computation: body, argument: &argument }, Uses::new(condition, body));
    let is_packed = |part: usize| body[body.parameters()[part]].array().element.is_packed();
    let mut findings = Findings { is_independent: !is_packed(counter.part), ..Findings::default() };
    for part in (0..body.parameters().len()).filter(|&part| part != counter.part && !passes_through(body, part)) {
        let mut trips = vec![Some(counter.trips)];
        let window = scope.window(&uses, part, &mut trips);
        let digits = |level: usize| window.iter().flatten().flatten().filter(move |digit| digit.level == level);
        let is_whole = |(level, &trips): (usize, &Option<u64>)| trips.is_some() && span(digits(level)) == trips;
        let is_dense = |digit: &Option<Digit>| digit.is_some_and(|digit| digit.is_dense);
        if window.as_ref().is_some_and(|window| window.iter().all(is_dense)) && trips.iter().enumerate().all(is_whole) {
            findings.overwritten.push(part);
        }
        findings.is_independent &= span(digits(0)) >= Some(counter.trips) && !is_packed(part);
        if let Some(digit) = digits(0).find(|digit| digit.overlaps) {
            findings.is_independent &= *findings.period.get_or_insert(digit.count) == digit.count;
        }
    }
    findings
}

/// The first value of an integer in a counted loop's body, and the constant other than zero that each iteration adds.
pub(super) fn progression(counter: &Counter, body: &Computation, id: Id) -> Option<(i64, i64)> {
    let argument = |number: usize| if number == counter.part { counter.index(0) } else { None };
    let value = Scope { computation: body, argument: &argument }.value(id, &Cell::new(BUDGET))?;
    if let [(Atom::Axis(..), step)] = value.terms() { Some((value.offset(), *step)) } else { None }
}

/// A dimension in which a window is at one of `count` places, by the digit `counter / unit % count`.
#[derive(Clone, Copy)]
struct Digit {
    /// How many loops further in its counter is.
    level: usize,
    unit: u64,
    count: u64,
    /// Whether the places cover the dimension.
    is_dense: bool,
    /// Whether the last place overlaps the one before. Otherwise none do.
    overlaps: bool,
}

impl Digit {
    /// The digit of a window of `size` elements that starts at `start` in a dimension of `extent`.
    fn of(start: Index, size: i64, extent: i64) -> Option<Self> {
        let start = start.clamped(extent - size);
        let [(atom, factor)] = start.terms() else { return None };
        let (mut atom, mut stride, mut overlaps) = (atom, factor.abs(), false);
        if let Atom::Clamp(inner, bound) = atom {
            let ([(digit, take)], (0, high)) = (inner.terms(), inner.range()) else { return None };
            (atom, stride, overlaps) = (digit, stride * take, true);
            (*take > 0 && high - take < *bound).then_some(())?;
        }
        let count = atom.range().1 as u64 + 1;
        let only = |index: &'_ Index| match (index.terms(), index.offset()) {
            ([(atom, 1)], 0) => Some(atom.clone()),
            _ => None,
        };
        let atom = if let Atom::Remainder(inner, _) = atom { only(inner)? } else { atom.clone() };
        let (atom, unit) = if let Atom::Quotient(inner, unit) = &atom { (only(inner)?, *unit) } else { (atom, 1) };
        let Atom::Axis(level, _) = atom else { return None };
        let is_dense = stride == size && start.range() == (0, extent - size);
        (stride >= size && (unit == 1 || !overlaps)).then_some(Self {
            level,
            unit: unit as u64,
            count,
            is_dense,
            overlaps,
        })
    }
}

/// How many values of a counter its digits tell apart, if they are the lowest and none is missing or repeated.
fn span<'a>(digits: impl Iterator<Item = &'a Digit>) -> Option<u64> {
    let mut digits: Vec<_> = digits.collect();
    digits.sort_by_key(|digit| digit.unit);
    digits.iter().try_fold(1, |span: u64, digit| (digit.unit == span).then(|| span.checked_mul(digit.count))?)
}

/// Who reads each instruction of a loop's callees.
struct Uses<'a> {
    condition: &'a Computation,
    users: [Vec<SmallVec<[Id; 2]>>; 2],
    /// Each loop in the body, by instruction, once a part of the state has led there.
    inner: Vec<OnceCell<Box<Inner<'a>>>>,
}

/// The counter and the uses of a loop within another.
type Inner<'a> = (Option<Counter>, Uses<'a>);

impl<'a> Uses<'a> {
    fn new(condition: &'a Computation, body: &Computation) -> Self {
        let inner = body.instructions().iter().map(|_| OnceCell::new()).collect();
        Self { condition, users: [condition, body].map(Computation::users), inner }
    }

    /// Whether a part of the state goes into one instruction, and what comes out goes only to the next iteration.
    fn is_only_updated(&self, body: &Computation, part: usize) -> bool {
        let [tests, reads] = &self.users;
        let ends = [body.parameters()[part], body.results()[part]];
        tests[self.condition.parameters()[part].index()].is_empty()
            && ends.iter().all(|id| reads[id.index()].len() == 1)
    }
}

/// A computation, with what is known of its arguments.
struct Scope<'a, 'b> {
    computation: &'a Computation,
    argument: &'b dyn Fn(usize) -> Option<Index>,
}

impl<'a> Scope<'a, '_> {
    /// For a part of the state of this loop body: a digit, if one is known, for each dimension that its window does not
    /// span. `trips` gains the counts of the inner loops that it is written in.
    fn window(&self, uses: &Uses<'a>, part: usize, trips: &mut Vec<Option<u64>>) -> Option<Vec<Option<Digit>>> {
        let body = self.computation;
        uses.is_only_updated(body, part).then_some(())?;
        let (old, new) = (body.parameters()[part], &body[body.results()[part]]);
        match &new.op {
            Op::Fusion(fusion) if fusion.kind == FusionKind::InPlace && new.operands[0] == old => {
                let update = Some(&fusion.body[fusion.body.root()]).filter(|it| it.op == Op::DynamicUpdateSlice)?;
                let (sizes, extents) = (fusion.body[update.operands[1]].dims(), update.dims());
                let digit = |dim: usize| {
                    let start = self.within(new, &fusion.body, update.operands[2 + dim], &Cell::new(BUDGET))?;
                    Digit::of(start, sizes[dim] as i64, extents[dim] as i64)
                };
                Some((0..sizes.len()).filter(|&dim| sizes[dim] < extents[dim]).map(digit).collect())
            }
            &Op::GetTupleElement(inner_part) => {
                let id = new.operands[0];
                let Instruction { op: Op::While { condition, body: inner }, operands, .. } = &body[id] else {
                    return None;
                };
                (operands[inner_part] == old).then_some(())?;
                let survey = || Box::new((counter(body, id), Uses::new(condition, inner)));
                let (&(counter, ref inner_uses), level) = (&**uses.inner[id.index()].get_or_init(survey), trips.len());
                trips.push(counter.map(|counter| counter.trips));
                let argument = |number: usize| match counter {
                    Some(counter) if counter.part == number => counter.index(level),
                    _ => passes_through(inner, number).then(|| self.value(operands[number], &Cell::new(BUDGET)))?,
                };
                Scope { computation: inner, argument: &argument }.window(inner_uses, inner_part, trips)
            }
            _ => None,
        }
    }

    /// A value in the body of a fusion.
    fn within(&self, fusion: &Instruction, body: &Computation, id: Id, budget: &Cell<usize>) -> Option<Index> {
        Scope { computation: body, argument: &|number| self.value(fusion.operands[number], budget) }.value(id, budget)
    }

    /// A scalar integer in terms of the counters, if no step of it can overflow.
    fn value(&self, id: Id, budget: &Cell<usize>) -> Option<Index> {
        budget.set(budget.get().checked_sub(1)?);
        let instruction = &self.computation[id];
        let element = instruction.shape.as_array().filter(|it| it.elements() == 1 && !it.element.is_float())?.element;
        let operand = |number: usize| self.value(instruction.operands[number], budget);
        let value = match &instruction.op {
            Op::Parameter { number, .. } => (self.argument)(*number)?,
            Op::Constant(literal) if element.is_integer() => i64::try_from(literal.integer(0)).ok()?.into(),
            Op::Reshape(_) => operand(0)?,
            Op::Convert(_) if element.is_integer() => operand(0)?,
            Op::Fusion(fusion) => self.within(instruction, &fusion.body, fusion.body.root(), budget)?,
            Op::GetTupleElement(part) => {
                let tuple = &self.computation[instruction.operands[0]];
                let Op::Fusion(fusion) = &tuple.op else { return None };
                self.within(tuple, &fusion.body, *fusion.body.results().get(*part)?, budget)?
            }
            Op::Compare(test) if test.direction == Direction::Lt => {
                i64::from(!(operand(0)? - operand(1)?).is_not_negative()?).into()
            }
            Op::Select => operand(if operand(0)?.as_constant()? == 0 { 2 } else { 1 })?,
            Op::Binary(op) if element.is_integer() => {
                let (a, b) = (operand(0)?, operand(1)?);
                match (op, b.as_constant(), a.is_not_negative()) {
                    (BinaryOp::Add, ..) => a + b,
                    (BinaryOp::Subtract, ..) => a - b,
                    (BinaryOp::Multiply, Some(factor), _) => a * factor,
                    (BinaryOp::Multiply, None, _) => b * a.as_constant()?,
                    (BinaryOp::Divide, Some(divisor @ 1..), Some(true)) => a.quotient(divisor),
                    (BinaryOp::Remainder, Some(divisor @ 1..), Some(true)) => a.remainder(divisor),
                    (BinaryOp::Minimum, Some(bound @ 0..), Some(true)) => a.clamped(bound),
                    _ => return None,
                }
            }
            _ => return None,
        };
        let ((low, high), limit) = (value.range(), 1 << (element.bits().clamp(2, 32) - 1));
        (low >= if element.is_signed() { -limit } else { 0 } && high < limit).then_some(value)
    }
}
