//! Steps that hold other random computations.

use std::sync::Arc;

use xlift::ElementType::S32;
use xlift::op::{BinaryOp, Direction};
use xlift::{ArrayShape, Computation, Id, Op};

use super::graph::{Graph, Scale};

const MAX_DEPTH: usize = 2;
/// The most rows that a scan runs over, so that the evaluator stays quick.
const MAX_ROWS: usize = 70;

/// A few values to hand to a computation, often of one shape so that they can change places.
fn arguments(g: &mut Graph) -> Option<(Vec<Id>, Vec<ArrayShape>)> {
    if g.depth == MAX_DEPTH {
        return None;
    }
    let mut values = vec![g.pick()];
    for _ in 0..g.random.usize(..=2) {
        values.push(if g.random.bool() { g.pick() } else { g.operand(&g.shape(values[0])) });
    }
    let shapes = values.iter().map(|&value| g.shape(value)).collect();
    Some((values, shapes))
}

/// Takes a few steps, and returns values of these shapes: new ones, or any of the parameters.
fn results(g: &mut Graph, shapes: &[ArrayShape]) -> Vec<Id> {
    let steps = g.random.usize(..=3);
    g.grow(steps);
    let result = |shape: &ArrayShape| {
        let alike: Vec<_> = g.values.iter().copied().filter(|&value| g.shape(value) == *shape).collect();
        let value = if alike.is_empty() || g.random.bool() { g.pick() } else { g.choose(&alike) };
        g.adapt(value, shape)
    };
    shapes.iter().map(result).collect()
}

fn function(g: &mut Graph, shapes: &[ArrayShape]) -> Arc<Computation> {
    g.nested(shapes, |g, _| {
        let results = results(g, shapes);
        g.add(Op::Tuple, &results)
    })
}

pub fn call(g: &mut Graph) -> Option<Id> {
    let (values, shapes) = arguments(g)?;
    let callee = function(g, &shapes);
    Some(g.add(Op::Call(callee), &values))
}

pub fn conditional(g: &mut Graph) -> Option<Id> {
    let (values, shapes) = arguments(g)?;
    let branches: Vec<_> = (0..g.random.usize(1..=3)).map(|_| function(g, &shapes)).collect();
    let index = g.indices(&ArrayShape::scalar(S32), branches.len());
    Some(g.add(Op::Conditional(branches), &[&[index], &values[..]].concat()))
}

/// A counted loop, which often writes one row of its state on each trip, as a scan does.
pub fn while_loop(g: &mut Graph) -> Option<Id> {
    let (values, shapes) = arguments(g)?;
    let state = [&[ArrayShape::scalar(S32)], &shapes[..]].concat();
    let trips = g.random.u8(..=4);
    let condition = counting_to(g, &state, trips.into());
    let body = g.nested(&state, |g, p| {
        let mut next = results(g, &shapes);
        for (next, &old) in next.iter_mut().zip(&p[1..]) {
            if g.shape(old).dims.first().is_some_and(|&rows| rows > 0) && g.one_in(3) {
                let row = take_row(g, *next, p[0]);
                *next = put_row(g, old, row, p[0]);
            }
        }
        let one = g.scalar(S32, 1.0);
        next.insert(0, g.binary(BinaryOp::Add, p[0], one));
        g.add(Op::Tuple, &next)
    });
    // A start that is computed hides the trip count from the compiler.
    let start = if g.random.bool() {
        g.scalar(S32, 0.0)
    } else {
        let (any, mask) = (g.operand(&state[0]), g.scalar(S32, 1.0));
        g.binary(BinaryOp::And, any, mask)
    };
    Some(g.add(Op::While { condition, body }, &[&[start], &values[..]].concat()))
}

/// A loop that makes a row of its result from each row of an array, forwards or backwards. If it carries nothing from
/// one row to the next, like `lax.map`, then threads may share its trips.
pub fn scan(g: &mut Graph) -> Option<Id> {
    let (x, shape, _) = g.pick_along().filter(|(_, shape, _)| (1..=MAX_ROWS).contains(&shape.dims[0]))?;
    if g.depth > 0 {
        return None;
    }
    let (rows, stacked) = (shape.dims[0], shape.with_element(g.any_element()));
    let mut values = vec![g.scalar(S32, 0.0), x, g.splat(&stacked, 1.0)];
    if g.one_in(3) {
        values.push(g.operand(&ArrayShape::new(shape.element, &shape.dims[1..])));
    }
    let state: Vec<_> = values.iter().map(|&value| g.shape(value)).collect();
    let condition = counting_to(g, &state, rows);
    let body = g.nested(&state, |g, p| {
        g.scale = Scale { least: 0, most: Scale::SMALL.most.max(2 * shape.elements() / rows), ..g.scale };
        let [one, last] = [1, rows - 1].map(|number| g.scalar(S32, number as f64));
        let at = if g.one_in(4) { g.binary(BinaryOp::Subtract, last, p[0]) } else { p[0] };
        let row = take_row(g, p[1], at);
        g.values = [&p[3..], &[row]].concat();
        let shapes = [&[g.shape(row).with_element(stacked.element)], &state[3..]].concat();
        let made = results(g, &shapes);
        let next = [g.binary(BinaryOp::Add, p[0], one), p[1], put_row(g, p[2], made[0], at)];
        g.add(Op::Tuple, &[&next, &made[1..]].concat())
    });
    let end = g.add(Op::While { condition, body }, &values);
    Some(g.add(Op::GetTupleElement(2), &[end]))
}

/// The condition of a loop whose state starts with a counter.
fn counting_to(g: &mut Graph, state: &[ArrayShape], end: usize) -> Arc<Computation> {
    g.nested(state, |g, p| {
        let end = g.scalar(S32, end as f64);
        g.compare(Direction::Lt, p[0], end)
    })
}

/// Arrays, followed by the indices at which a row of the first starts.
fn at_row(g: &mut Graph, arrays: &[Id], row: Id) -> Vec<Id> {
    let zeros = vec![g.scalar(S32, 0.0); g.shape(arrays[0]).rank() - 1];
    [arrays, &[row], &zeros].concat()
}

fn take_row(g: &mut Graph, source: Id, row: Id) -> Id {
    let (mut sizes, operands) = (g.shape(source).dims, at_row(g, &[source], row));
    sizes[0] = 1;
    g.add(Op::DynamicSlice(sizes), &operands)
}

fn put_row(g: &mut Graph, target: Id, update: Id, row: Id) -> Id {
    let operands = at_row(g, &[target, update], row);
    g.add(Op::DynamicUpdateSlice, &operands)
}
