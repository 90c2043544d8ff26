//! Steps that transform, factor, solve and draw random bits.

use std::f64::consts::PI;

use xlift::ElementType::*;
use xlift::op::{BinaryOp, Direction, FftKind, Padding, RandomAlgorithm, Transposition, TriangularSolve};
use xlift::{ArrayShape, Dims, Id, Op};

use super::graph::Graph;
use super::operands::SMALL_LIMIT;

/// The products in one op are at most this many times the size of the largest array.
const WORK: usize = 64;

pub fn random_bits(g: &mut Graph) -> Option<Id> {
    let state = ArrayShape::new(U64, &[g.random.usize(2..=3)]);
    let (state, shape) = (g.operand(&state), ArrayShape::new(g.any_element(), &g.any_dims()));
    let algorithm = g.choose(RandomAlgorithm::ALL);
    g.try_add(Op::RandomBits { algorithm, shape }, &[state]).ok()
}

/// An algorithm in `f64`, whose result is scaled and cut to integers. It is all but never close enough to one for its
/// rounding to show.
pub fn snapped(g: &mut Graph) -> Option<Id> {
    let (x, element) = (g.pick(), g.choose(&[F64, C128]));
    let x = g.convert(x, element);
    let inexact = algorithm(g, x)?;
    Some(g.map_parts(inexact, |g, part| {
        let factor = g.splat(&g.shape(part), PI);
        let scaled = g.binary(BinaryOp::Multiply, part, factor);
        let integers = g.convert(scaled, S32);
        g.convert(integers, F64)
    }))
}

/// Not a step: a well-conditioned problem that is made from `x`, and solved to within rounding.
pub fn algorithm(g: &mut Graph, x: Id) -> Option<Id> {
    g.choose(&[fft, fft, cholesky, triangular_solve])(g, x)
}

fn fft(g: &mut Graph, x: Id) -> Option<Id> {
    let shape = g.shape(x);
    let count = g.random.choice(1..shape.rank().min(3) + 1)?;
    let mut lengths: Dims = shape.dims[shape.rank() - count..].into();
    let complex_kinds = [FftKind::Forward, FftKind::Inverse, FftKind::RealInverse];
    let kind = if shape.element.is_complex() { g.choose(&complex_kinds) } else { FftKind::RealForward };
    if kind == FftKind::RealInverse {
        lengths[count - 1] = (2 * lengths[count - 1]).saturating_sub(g.random.usize(1..=2));
    }
    let x = g.summable(x);
    let x = if kind == FftKind::RealInverse && shape.elements() > 0 { with_mean(g, x) } else { x };
    g.try_add(Op::Fft { kind, lengths }, &[x]).ok()
}

/// A spectrum whose first real part is not zero. A real inverse drops some imaginary parts, and if those were all that
/// there is, its result would be nothing but rounding errors.
fn with_mean(g: &mut Graph, spectrum: Id) -> Id {
    let shape = g.shape(spectrum);
    let first = g.splat(&ArrayShape::new(shape.element, &vec![1; shape.rank()]), SMALL_LIMIT as f64 + 1.0);
    let padding = shape.dims.iter().map(|&size| Padding { high: size as i64 - 1, ..Padding::default() }).collect();
    let zero = g.scalar(shape.element, 0.0);
    let impulse = g.add(Op::Pad(padding), &[first, zero]);
    g.binary(BinaryOp::Add, spectrum, impulse)
}

fn cholesky(g: &mut Graph, x: Id) -> Option<Id> {
    let (mut shape, lower) = (g.shape(x), g.random.bool());
    let batch = shape.rank().checked_sub(2)?;
    let size = shape.dims[batch].min(shape.dims[batch + 1]);
    shape.dims[batch..].fill(size);
    let x = g.adapt(x, &shape);
    let a = near_identity(g, x)?;
    Some(g.add(Op::Cholesky { lower }, &[a]))
}

fn triangular_solve(g: &mut Graph, x: Id) -> Option<Id> {
    let [left_side, lower, unit_diagonal] = [(); 3].map(|()| g.random.bool());
    let solve = TriangularSolve { left_side, lower, unit_diagonal, transposition: g.choose(Transposition::ALL) };
    let mut shape = g.shape(x);
    let batch = shape.rank().checked_sub(2)?;
    let size = shape.dims[batch + usize::from(!left_side)];
    g.fits(&[shape.elements() * size / WORK])?;
    shape.dims[batch..].fill(size);
    g.fits(&shape.dims)?;
    let entries = g.operand(&shape);
    let operands = [near_identity(g, entries)?, g.summable(x)];
    Some(g.add(Op::TriangularSolve(solve), &operands))
}

/// Square matrices that depend on `x`, and whose diagonals dominate.
fn near_identity(g: &mut Graph, x: Id) -> Option<Id> {
    let shape = Some(g.shape(x)).filter(|shape| shape.element.bits() >= 16)?;
    let size = *shape.dims.last()?;
    g.fits(&[shape.elements() * size / WORK])?;
    let [rows, columns] =
        [2, 1].map(|back| g.add(Op::Iota { shape: shape.with_element(S32), dimension: shape.rank() - back }, &[]));
    let diagonal = g.compare(Direction::Eq, rows, columns);
    let (identity, small) = (g.convert(diagonal, shape.element), g.summable(x));
    let factor = g.splat(&shape, 1.0 / (3 * SMALL_LIMIT * size).next_power_of_two() as f64);
    let scaled = g.binary(BinaryOp::Multiply, small, factor);
    Some(g.binary(BinaryOp::Add, identity, scaled))
}
