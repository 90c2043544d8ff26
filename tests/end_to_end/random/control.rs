//! Steps that hold other random computations.

use std::sync::Arc;

use xlift::ElementType::S32;
use xlift::op::{BinaryOp, Direction};
use xlift::{ArrayShape, Computation, Id, Op};

use super::graph::Graph;

const MAX_DEPTH: usize = 2;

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
    let condition = g.nested(&state, |g, p| {
        let trips = g.scalar(S32, trips.into());
        g.compare(Direction::Lt, p[0], trips)
    });
    let body = g.nested(&state, |g, p| {
        let mut next = results(g, &shapes);
        for (next, &old) in next.iter_mut().zip(&p[1..]) {
            if g.shape(old).dims.first().is_some_and(|&rows| rows > 0) && g.one_in(3) {
                *next = copy_row(g, *next, old, p[0]);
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

fn copy_row(g: &mut Graph, source: Id, target: Id, row: Id) -> Id {
    let mut sizes = g.shape(source).dims;
    let mut starts = vec![g.scalar(S32, 0.0); sizes.len()];
    (sizes[0], starts[0]) = (1, row);
    let update = g.add(Op::DynamicSlice(sizes), &[&[source], &starts[..]].concat());
    g.add(Op::DynamicUpdateSlice, &[&[target, update], &starts[..]].concat())
}
