//! Steps that fold or order many elements.

use std::sync::Arc;

use xlift::op::{BinaryOp, Comparison, Direction, Padding, WindowDimension};
use xlift::{ArrayShape, Computation, Dims, ElementKind, ElementType, Id, Literal, Op};

use super::elementwise;
use super::graph::{Graph, Scale};
use super::movement::padded_size;
use super::operands::rounds;

/// The evaluator's work on one op is at most this many times the size of the largest array.
const WORK: usize = 16;

/// A fold of up to `terms` elements of `x` that is exact in any order: its operands and its combiner.
fn fold(g: &mut Graph, x: Id, terms: usize) -> ([Id; 2], Arc<Computation>) {
    use BinaryOp::*;
    let op = match g.element(x).kind() {
        ElementKind::Float | ElementKind::Complex => g.choose(&[Add, Add, Maximum, Minimum]),
        ElementKind::Pred => g.choose(&[And, Or, Xor]),
        _ => g.choose(&[Add, Add, Multiply, Maximum, Minimum, And, Or, Xor]),
    };
    // Complex extremes depend on the order only among NaNs and zeros of both signs.
    let x = if op == Add || g.element(x).is_complex() { g.summable_up_to(x, terms) } else { x };
    ([x, identity(g, op, g.element(x))], g.combiner(op, g.element(x)))
}

/// Whether `x` is small enough for a combiner or comparator that calls others, which the evaluator runs slowly.
fn bears_calls(g: &Graph, x: Id) -> bool {
    g.shape(x).elements() <= Scale::SMALL.most
}

/// As [`fold`], sometimes with a second array that is folded beside the first.
fn fold_one_or_two(g: &mut Graph, x: Id, terms: usize) -> (Vec<Id>, Arc<Computation>) {
    let ([x, x_init], first) = fold(g, x, terms);
    if !g.one_in(5) || !bears_calls(g, x) {
        return (vec![x, x_init], first);
    }
    let element = g.any_element();
    let y = g.operand(&g.shape(x).with_element(element));
    let ([y, y_init], second) = fold(g, y, terms);
    let combiner = g.scalars(&[x, y, x, y].map(|id| g.element(id)), |g, p| {
        let totals = [g.add(Op::Call(first), &[p[0], p[2]]), g.add(Op::Call(second), &[p[1], p[3]])];
        g.add(Op::Tuple, &totals)
    });
    (vec![x, y, x_init, y_init], combiner)
}

fn identity(g: &mut Graph, op: BinaryOp, element: ElementType) -> Id {
    let sign = if element.is_signed() { 1 << (element.bits() - 1) } else { 0 };
    let greatest = match element.float_format() {
        Some(format) if element.decode(element.encode(f64::INFINITY)).is_nan() => element.decode(format.largest()),
        _ => f64::INFINITY,
    };
    let bits = match op {
        BinaryOp::Maximum if element == ElementType::F8E8M0FNU => 0,
        BinaryOp::Maximum if rounds(element) => return g.scalar(element, -greatest),
        BinaryOp::Minimum if rounds(element) => return g.scalar(element, greatest),
        BinaryOp::Maximum => sign,
        BinaryOp::Minimum => !sign,
        BinaryOp::And => u64::MAX,
        BinaryOp::Multiply => 1,
        _ => 0,
    };
    g.add(Op::Constant(Literal::scalar_from_bits(element, bits)), &[])
}

fn reduce_over(g: &mut Graph, x: Id, dimensions: Dims) -> Id {
    let shape = g.shape(x);
    let (operands, combiner) = fold(g, x, dimensions.iter().map(|&dim| shape.dims[dim]).product());
    g.add(Op::Reduce { dimensions, combiner }, &operands)
}

pub fn reduce(g: &mut Graph) -> Option<Id> {
    let (x, shape, along) = g.pick_along()?;
    let dimensions = (0..shape.rank()).filter(|&dim| dim == along || g.one_in(3)).collect();
    Some(reduce_over(g, x, dimensions))
}

/// The shape of softmax: each row is combined with its own reduction, perhaps twice.
pub fn normalize(g: &mut Graph) -> Option<Id> {
    let (mut x, shape, any) = g.pick_along()?;
    let dim = g.choose(&[any, shape.rank() - 1]);
    for _ in 0..g.random.usize(1..=2) {
        let reduced = reduce_over(g, x, [dim][..].into());
        let dimensions = (0..shape.rank()).filter(|&other| other != dim).collect();
        let spread = g.add(Op::Broadcast { sizes: shape.dims.clone(), dimensions }, &[reduced]);
        let (op, widened) = (g.choose(&[BinaryOp::Add, BinaryOp::Multiply]), g.convert(x, g.element(spread)));
        x = g.binary(op, widened, spread);
    }
    Some(x)
}

/// The reduction that JAX writes for `argmax` and `argmin`.
pub fn argmax(g: &mut Graph) -> Option<Id> {
    let (x, shape, dimension) = g.pick_along()?;
    let (element, index) = (shape.element, ElementType::S32);
    let x = if element.is_complex() { g.summable(x) } else { x };
    let (direction, op) = g.choose(&[(Direction::Gt, BinaryOp::Maximum), (Direction::Lt, BinaryOp::Minimum)]);
    let combiner = g.scalars(&[element, index, element, index], |g, p| {
        let (beats, is_nan) = (g.compare(direction, p[0], p[2]), g.compare(Direction::Ne, p[0], p[0]));
        let (ties, is_earlier) = (g.compare(Direction::Eq, p[0], p[2]), g.compare(Direction::Lt, p[1], p[3]));
        let (keeps_value, wins_tie) =
            (g.binary(BinaryOp::Or, beats, is_nan), g.binary(BinaryOp::And, ties, is_earlier));
        let keeps_index = g.binary(BinaryOp::Or, keeps_value, wins_tie);
        let best = [g.add(Op::Select, &[keeps_value, p[0], p[2]]), g.add(Op::Select, &[keeps_index, p[1], p[3]])];
        g.add(Op::Tuple, &best)
    });
    let positions = g.add(Op::Iota { shape: shape.with_element(index), dimension }, &[]);
    let operands = [x, positions, identity(g, op, element), g.scalar(index, 0.0)];
    let best = g.add(Op::Reduce { dimensions: [dimension][..].into(), combiner }, &operands);
    // Which of two zeros is the best value depends on the order.
    Some(if element.is_float() && !g.small.contains(&x) { g.add(Op::GetTupleElement(1), &[best]) } else { best })
}

/// A window for one dimension, with holes in it and in the operand if `is_dilated`.
pub fn any_window(g: &mut Graph, is_dilated: bool) -> WindowDimension {
    let [dilation, spacing] = [(); 2].map(|()| if is_dilated { g.choose(&[1, 1, 1, 1, 2, 3]) } else { 1 });
    let [low, high] = [(); 2].map(|()| g.choose(&[0, 0, 0, 1, 1, 2, if is_dilated { -1 } else { 0 }]));
    let (size, stride) = (g.random.usize(1..=4), g.choose(&[1, 1, 2, 3]));
    WindowDimension { size, stride, dilation, padding: Padding { low, high, interior: spacing - 1 }, reversed: false }
}

/// The number of places that a window has along a dimension, unless it has none.
pub fn places(size: usize, window: &WindowDimension) -> Option<usize> {
    Some(padded_size(size, &window.padding)?.checked_sub((window.size - 1) * window.dilation + 1)? / window.stride + 1)
}

/// Windows over some dimensions of `shape`, the number of places along each, and the elements in one window.
fn windows(g: &mut Graph, shape: &ArrayShape, is_dilated: bool) -> Option<(Vec<WindowDimension>, Dims, usize)> {
    let window = |_| if g.one_in(3) { WindowDimension::of_size(1) } else { any_window(g, is_dilated) };
    let window: Vec<_> = (0..shape.rank()).map(window).collect();
    let counts: Dims =
        shape.dims.iter().zip(&window).map(|(&size, window)| places(size, window)).collect::<Option<_>>()?;
    let terms: usize = window.iter().map(|window| window.size).product();
    g.fits(&counts).and(g.fits(&[counts.iter().product::<usize>() * terms / WORK]))?;
    Some((window, counts, terms))
}

pub fn reduce_window(g: &mut Graph) -> Option<Id> {
    let (x, shape, _) = g.pick_along()?;
    let (window, _, terms) = windows(g, &shape, true)?;
    let (operands, combiner) = fold_one_or_two(g, x, terms);
    Some(g.add(Op::ReduceWindow { window, combiner }, &operands))
}

/// The window that JAX writes for `cumsum` and its relatives, in either direction.
pub fn cumulative(g: &mut Graph) -> Option<Id> {
    let (x, shape, dim) = g.pick_along()?;
    let size = shape.dims[dim];
    let edge = size.checked_sub(1)? as i64;
    g.fits(&[shape.elements() * size / WORK])?;
    let mut window = vec![WindowDimension::of_size(1); shape.rank()];
    let (low, high) = g.choose(&[(edge, 0), (0, edge)]);
    window[dim] = WindowDimension { padding: Padding { low, high, interior: 0 }, ..WindowDimension::of_size(size) };
    let (operands, combiner) = fold(g, x, size);
    Some(g.add(Op::ReduceWindow { window, combiner }, &operands))
}

pub fn select_and_scatter(g: &mut Graph) -> Option<Id> {
    let (x, shape, _) = g.pick_along()?;
    let (window, counts, terms) = windows(g, &shape, false)?;
    let source = g.summand(&ArrayShape::new(shape.element, &counts));
    let source = g.summable_up_to(source, terms);
    let element = g.element(source);
    let (x, direction) = (g.convert(x, element), g.choose(&[Direction::Ge, Direction::Le, Direction::Gt]));
    let select = g.scalars(&[element; 2], |g, pair| g.compare(direction, pair[0], pair[1]));
    let op = g.choose(&[BinaryOp::Add, BinaryOp::Add, BinaryOp::Maximum]);
    let (scatter, operands) = (g.combiner(op, element), [g.without_nans(x), source, g.scalar(element, 0.0)]);
    Some(g.add(Op::SelectAndScatter { window, select, scatter }, &operands))
}

/// Sorts up to three arrays by the first or a function of it, and perhaps then by the second.
pub fn sort(g: &mut Graph) -> Option<Id> {
    let (x, shape, dimension) = g.pick_along()?;
    let mut operands = vec![x];
    for _ in 0..g.random.usize(..=2) {
        let element = g.any_element();
        operands.push(g.operand(&shape.with_element(element)));
    }
    let keys = g.random.usize(1..=operands.len().min(2));
    operands[..keys].iter_mut().for_each(|key| *key = g.without_nans(*key));
    let types: Vec<_> = operands.iter().flat_map(|&operand| [g.element(operand); 2]).collect();
    let has_computed_keys = bears_calls(g, x) && g.one_in(3);
    let comparator = g.scalars(&types, |g, p| {
        let key = if has_computed_keys { computed_keys(g, [p[0], p[1]]) } else { [p[0], p[1]] };
        let total_order = g.element(key[0]).is_float() && g.random.bool();
        let [before, ties] = [g.choose(&[Direction::Lt, Direction::Gt]), Direction::Eq];
        let before = g.add(Op::Compare(Comparison { direction: before, total_order }), &key);
        if keys == 1 {
            return before;
        }
        let ties = g.add(Op::Compare(Comparison { direction: ties, total_order }), &key);
        let second = g.compare(Direction::Lt, p[2], p[3]);
        let wins_tie = g.binary(BinaryOp::And, ties, second);
        g.binary(BinaryOp::Or, before, wins_tie)
    });
    Some(g.add(Op::Sort { dimension, comparator }, &operands))
}

/// The same random function of each of two elements.
fn computed_keys(g: &mut Graph, pair: [Id; 2]) -> [Id; 2] {
    let function = g.scalars(&[g.element(pair[0])], |g, p| {
        g.scale = Scale { least: 0, most: 4, ..g.scale };
        let step = g.choose(&[elementwise::unary, elementwise::binary, elementwise::convert]);
        let key = step(g).filter(|&key| g.shape(key).rank() == 0).unwrap_or(p[0]);
        g.without_nans(key)
    });
    pair.map(|element| g.add(Op::Call(function.clone()), &[element]))
}

pub fn top_k(g: &mut Graph) -> Option<Id> {
    let (x, shape, _) = g.pick_along()?;
    let (x, k) = (g.without_nans(x), g.size().min(*shape.dims.last()?));
    g.try_add(Op::TopK(k), &[x]).ok()
}
