//! How often a loop runs, when it steps a counter from one constant to another.

use smallvec::{SmallVec, smallvec};
use xlift_hlo::op::{BinaryOp, Direction};
use xlift_hlo::{ArrayShape, Computation, ElementType, Id, Instruction, Op};

use crate::kernel::{Atom, Index};

/// What is known of a scalar, in terms of the loop's state at the start of an iteration.
#[derive(Clone, Copy, PartialEq)]
enum Known {
    Nothing,
    Integer(i128),
    /// This part of the state, plus a constant.
    State(usize, i128),
    /// This part of the state, compared with a constant.
    Test(usize, Direction, i128),
}

/// The part of a loop's state that settles how often it runs.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub part: usize,
    /// Its first value, and what each iteration adds. Both wrap if they are `u64`s past the range of an `i64`.
    pub first: i64,
    pub step: i64,
    pub trips: u64,
}

impl Counter {
    /// Its value in terms of the axis of this number, if that is small.
    pub fn index(self, axis: usize) -> Option<Index> {
        let [first, step] = [self.first, self.step].map(|value| i32::try_from(value).ok().map(i64::from));
        let trips = i32::try_from(self.trips).ok().filter(|&trips| trips > 0)?;
        Some(Index::from(Atom::Axis(axis, trips.into())) * step? + first?)
    }
}

/// The counter of the `while` at `id`, if one settles its number of iterations without wrapping.
pub(super) fn counter(computation: &Computation, id: Id) -> Option<Counter> {
    let Instruction { op: Op::While { condition, body }, operands, .. } = &computation[id] else { return None };
    let start: Vec<_> = operands.iter().map(|&operand| &computation[operand]).collect();
    let state: Vec<_> = (0..start.len()).map(|part| Known::State(part, 0)).collect();
    let next = results(body, &state);
    let settled = |part: usize| match constant(start[part]) {
        Known::Integer(value) if next[part] == state[part] => Known::Integer(value),
        _ => state[part],
    };
    let test = results(condition, &Vec::from_iter((0..start.len()).map(settled)))[0];
    let Known::Test(counter, direction, limit) = test else { return None };
    let (Known::Integer(first), Known::State(source, step)) = (constant(start[counter]), next[counter]) else {
        return None;
    };
    if source != counter || condition.has_effects() {
        return None;
    }
    let trips = count(start[counter].array().element, first, step, direction, limit)?;
    Some(Counter { part: counter, first: first as i64, step: step as i64, trips })
}

fn count(element: ElementType, first: i128, step: i128, direction: Direction, limit: i128) -> Option<u64> {
    let (distance, stride) = match direction {
        Direction::Lt => (limit - first, step),
        Direction::Le => (limit + 1 - first, step),
        Direction::Gt => (first - limit, -step),
        Direction::Ge => (first + 1 - limit, -step),
        Direction::Eq | Direction::Ne => return None,
    };
    let trips = (stride > 0).then(|| (distance.max(0) + stride - 1) / stride)?;
    let lowest = if element.is_signed() { -1 << (element.bits() - 1) } else { 0 };
    (lowest..lowest + (1 << element.bits())).contains(&(first + trips * step)).then(|| trips.try_into().ok())?
}

fn is_counter(shape: &ArrayShape) -> bool {
    shape.elements() == 1 && shape.element.is_integer()
}

fn constant(instruction: &Instruction) -> Known {
    match &instruction.op {
        Op::Constant(literal) if is_counter(literal.shape()) => Known::Integer(literal.integer(0)),
        _ => Known::Nothing,
    }
}

fn results(computation: &Computation, arguments: &[Known]) -> SmallVec<[Known; 1]> {
    let mut values = Vec::<SmallVec<[Known; 1]>>::with_capacity(computation.instructions().len());
    for instruction in computation.instructions() {
        let first = |id: &Id| values[id.index()].first().copied().unwrap_or(Known::Nothing);
        let operands: SmallVec<[_; 4]> = instruction.operands.iter().map(first).collect();
        let has_scalar = || instruction.shape.arrays().iter().any(|shape| shape.elements() == 1);
        values.push(match (&instruction.op, &operands[..]) {
            (Op::Parameter { number, .. }, _) => smallvec![arguments[*number]],
            (Op::Fusion(fusion), _) if has_scalar() => results(&fusion.body, &operands),
            (Op::Tuple | Op::Reshape(_), _) => operands.into_iter().collect(),
            (Op::GetTupleElement(part), _) => smallvec![values[instruction.operands[0].index()][*part]],
            (Op::Binary(BinaryOp::Add), &[Known::State(part, a), Known::Integer(b)])
            | (Op::Binary(BinaryOp::Add), &[Known::Integer(b), Known::State(part, a)]) => {
                smallvec![Known::State(part, a + b)]
            }
            (Op::Binary(BinaryOp::Subtract), &[Known::State(part, a), Known::Integer(b)]) => {
                smallvec![Known::State(part, a - b)]
            }
            (Op::Compare(test), &[Known::State(part, 0), Known::Integer(limit)]) => {
                smallvec![Known::Test(part, test.direction, limit)]
            }
            (Op::Compare(test), &[Known::Integer(limit), Known::State(part, 0)]) => {
                smallvec![Known::Test(part, mirrored(test.direction), limit)]
            }
            _ => smallvec![constant(instruction); instruction.shape.parts().len()],
        });
    }
    values.swap_remove(computation.root().index())
}

fn mirrored(direction: Direction) -> Direction {
    match direction {
        Direction::Lt => Direction::Gt,
        Direction::Le => Direction::Ge,
        Direction::Gt => Direction::Lt,
        Direction::Ge => Direction::Le,
        Direction::Eq | Direction::Ne => direction,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_is_that_of_stepping_and_is_known_unless_the_counter_wraps() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let (first, step, limit) = (random.i8(..), random.i8(-9..=9), random.i8(..));
            let direction = random.choice([Direction::Lt, Direction::Le, Direction::Gt, Direction::Ge]).unwrap();
            let (holds, advances): (fn(&i8, &i8) -> bool, _) = match direction {
                Direction::Lt => (i8::lt, step > 0),
                Direction::Le => (i8::le, step > 0),
                Direction::Gt => (i8::gt, step < 0),
                _ => (i8::ge, step < 0),
            };
            let mut counters = std::iter::successors(Some(first), |counter| counter.checked_add(step));
            let stepped = advances.then(|| counters.position(|counter| !holds(&counter, &limit))).flatten();
            let counted = count(ElementType::S8, first.into(), step.into(), direction, limit.into());
            assert_eq!(
                counted,
                stepped.map(|trips| trips as u64),
                "from {first} by {step} while {direction:?} {limit}"
            );
        }
    }
}
