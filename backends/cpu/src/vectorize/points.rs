//! Computing a nest's values at the points of one unrolled iteration.

use smallvec::SmallVec;
use xlift_codegen::kernel::{Atom, Binary, Index, Motion, Node, Relation, Type, Value, counter_type};
use xlift_hlo::gcd;

use super::arithmetic::{Registers, class, lane};
use super::memory::{Positions, assembled};
use super::nest::NestWriter;
use super::strided::Strided;
use crate::loops::{Class, Expr, IndexOp, Operand, Reg, Sum};

/// One copy of a loop body: a place on each axis, or on the vector axis a run of places.
#[derive(Clone)]
pub struct Point {
    /// For each axis entered so far: the loop's counter, if there is a loop, and what is added to it.
    pub places: SmallVec<[(Option<Reg>, i64); 4]>,
    /// The length of the run, once the vector axis is entered.
    pub lanes: usize,
    /// Which of a fold's states it advances.
    pub state: usize,
}

impl Point {
    /// Outside all loops.
    pub fn origin() -> Self {
        Self { places: SmallVec::new(), lanes: 1, state: 0 }
    }
}

impl NestWriter<'_> {
    /// Computes `values` at every point, op by op, so that the copies hide each other's latency.
    pub fn compute(&mut self, values: &[Value], points: &[Point]) -> Vec<Registers> {
        let graph = &self.analysis.nest.graph;
        let mut all: Vec<_> = points.iter().map(|point| Registers::new(graph, point.lanes)).collect();
        for &value in values {
            if let Node::Load(buffer, index) = &graph[value] {
                let accesses: Vec<_> =
                    points.iter().zip(&all).map(|(at, known)| self.positions(index, at, known)).collect();
                let loaded = self.arrays[*buffer].load_all(self.builder, &accesses);
                all.iter_mut().zip(loaded).for_each(|(registers, loaded)| registers.set(value, loaded));
                continue;
            }
            for (point, registers) in points.iter().zip(&mut all) {
                match &graph[value] {
                    Node::Index(index) => registers.set(value, self.counter(index, graph.ty(value), point, registers)),
                    Node::NotNegative(index) => {
                        let ty = counter_type(index);
                        let counter = self.counter(index, ty, point, registers);
                        let class = self.builder.class(counter);
                        let below = self.builder.pure(class, Expr::Constant(ty.all_ones()));
                        registers.set(value, self.builder.pure(class, Expr::Compare(Relation::Lt, below, counter)));
                    }
                    _ => registers.compute(self.builder, graph, value),
                }
            }
        }
        all
    }

    /// The elements that an index names at a point.
    pub fn positions(&mut self, index: &Index, point: &Point, registers: &Registers) -> Positions {
        match self.analysis.motion(index, self.strategy.vector) {
            Motion::Stride(0) => Positions::Single(self.sum(index, point, registers, 0)),
            Motion::Stride(1) => {
                // A run starts at a multiple of the lanes.
                let step = |(atom, factor): &(Atom, i64)| match atom {
                    Atom::Axis(axis, _) if Some(*axis) == self.strategy.vector => self.strategy.lanes,
                    _ => factor.unsigned_abs() as usize,
                };
                let multiple = index.terms().iter().map(step).fold(index.offset().unsigned_abs() as usize, gcd);
                Positions::Adjacent(self.sum(index, point, registers, 0), point.lanes, multiple)
            }
            Motion::Stride(stride) => {
                let is_aligned = index.terms().iter().all(|(_, factor)| factor % stride == 0);
                let first = self.sum(index, point, registers, 0);
                Positions::Strided(Strided { first, stride, lanes: point.lanes, is_aligned })
            }
            Motion::Irregular => {
                Positions::Apart((0..point.lanes).map(|lane| self.sum(index, point, registers, lane)).collect())
            }
        }
    }

    /// An index as an integer.
    pub fn counter(&mut self, index: &Index, ty: Type, point: &Point, registers: &Registers) -> Reg {
        let scalar = |this: &mut Self, sum: Sum| {
            let index = this.builder.sum(sum);
            this.builder.pure(Class::Scalar(ty), Expr::FromIndex(index))
        };
        let first = self.sum(index, point, registers, 0);
        match self.analysis.motion(index, self.strategy.vector) {
            Motion::Stride(0) => scalar(self, first),
            Motion::Stride(stride) => {
                let steps = (0..point.lanes as i64).map(|lane| (first.offset + lane * stride) as u64 & ty.all_ones());
                let steps = self.builder.pure(class(ty, true), Expr::Lanes(steps.collect()));
                if first.terms.is_empty() {
                    return steps;
                }
                let base = scalar(self, Sum { offset: 0, ..first });
                let base = self.builder.pure(class(ty, true), Expr::Splat(base));
                self.builder.pure(class(ty, true), Expr::Binary(Binary::Add, base, steps))
            }
            Motion::Irregular => {
                let sums: Vec<_> = (0..point.lanes).map(|lane| self.sum(index, point, registers, lane)).collect();
                let scalars: Vec<_> = sums.into_iter().map(|sum| scalar(self, sum)).collect();
                assembled(self.builder, &scalars)
            }
        }
    }

    /// An index at one lane of a point.
    pub fn sum(&mut self, index: &Index, point: &Point, registers: &Registers, in_lane: usize) -> Sum {
        let mut sum = Sum::constant(index.offset());
        for (atom, factor) in index.terms() {
            let inner = atom.inner().map(|inner| {
                let inner = self.sum(inner, point, registers, in_lane);
                self.builder.sum(inner)
            });
            let reg = match (atom, inner) {
                (&Atom::Axis(axis, _), _) => {
                    let (counter, offset) = point.places[axis];
                    sum.offset +=
                        factor * (offset + if Some(axis) == self.strategy.vector { in_lane as i64 } else { 0 });
                    counter
                }
                (&Atom::Data(value, _), _) => Some(self.data(registers, value, in_lane)),
                (&Atom::Quotient(_, divisor), Some(inner)) => {
                    Some(self.builder.index(IndexOp::Div, inner, Operand::Constant(divisor)))
                }
                (&Atom::Remainder(_, divisor), Some(inner)) if divisor.count_ones() == 1 => {
                    Some(self.builder.index(IndexOp::And, inner, Operand::Constant(divisor - 1)))
                }
                (&Atom::Remainder(_, divisor), Some(inner)) => {
                    sum.terms
                        .push((self.builder.index(IndexOp::Div, inner, Operand::Constant(divisor)), -divisor * factor));
                    Some(inner)
                }
                (&Atom::Clamp(_, bound), Some(inner)) => {
                    let raised = self.builder.index(IndexOp::Max, inner, Operand::Constant(0));
                    Some(self.builder.index(IndexOp::Min, raised, Operand::Constant(bound)))
                }
                (_, None) => unreachable!("only axes and data have no inner index"),
            };
            sum.terms.extend(reg.map(|reg| (reg, *factor)));
        }
        sum
    }

    /// One lane of an integer, as an index.
    pub fn data(&mut self, registers: &Registers, value: Value, in_lane: usize) -> Reg {
        let reg = registers.get(self.builder, &self.analysis.nest.graph, value);
        let scalar = lane(self.builder, reg, in_lane);
        self.builder.pure(Class::Index, Expr::ToIndex(scalar))
    }
}
