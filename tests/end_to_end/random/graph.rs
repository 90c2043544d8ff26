//! A computation that grows by random steps.

use std::collections::HashSet;
use std::sync::Arc;

use fastrand::Rng;
use xlift::op::{BinaryOp, Direction, UnaryOp};
use xlift::{ArrayShape, Builder, Computation, Dims, ElementType, Id, Literal, Module, Op, Shape};

use super::operands::rounds;
use super::{MAX_STEPS, control, elementwise, indexing, movement, numerical, products, reductions};
use crate::arrays::{Tolerance, bits_of};

/// Adds some ops and returns their result, or gives up if the values at hand do not suit it.
pub type Step = fn(&mut Graph) -> Option<Id>;

/// Each step with its weight.
const STEPS: &[(usize, Step)] = &[
    (4, elementwise::unary),
    (9, elementwise::binary),
    (3, elementwise::compare_and_select),
    (1, elementwise::clamp),
    (4, elementwise::convert),
    (1, elementwise::bitcast),
    (1, elementwise::fma),
    (1, elementwise::reduce_precision),
    (1, elementwise::complex),
    (2, movement::broadcast),
    (3, movement::reshape),
    (3, movement::transpose),
    (1, movement::reverse),
    (2, movement::slice),
    (2, movement::split),
    (2, movement::concatenate),
    (2, movement::pad),
    (1, indexing::dynamic_slice),
    (2, indexing::dynamic_update_slice),
    (3, indexing::gather),
    (4, indexing::scatter),
    (3, reductions::reduce),
    (2, reductions::normalize),
    (1, reductions::argmax),
    (1, reductions::reduce_window),
    (1, reductions::cumulative),
    (1, reductions::select_and_scatter),
    (1, reductions::sort),
    (1, reductions::top_k),
    (3, products::dot),
    (2, products::convolution),
    (2, numerical::snapped),
    (1, numerical::random_bits),
    (2, control::while_loop),
    (2, control::scan),
    (1, control::conditional),
    (1, control::call),
];

/// How large a program is.
#[derive(Clone, Copy)]
pub struct Scale {
    /// The most steps in the entry computation.
    pub steps: usize,
    /// The fewest elements in an array that a program starts from.
    pub least: usize,
    /// The most elements in any array.
    pub most: usize,
    /// The largest size that is drawn for a dimension.
    pub side: usize,
}

impl Scale {
    /// Sizes around the vector width.
    pub const SMALL: Self = Self { steps: MAX_STEPS, least: 0, most: 5_000, side: 35 };
    /// Sizes around those at which products go to the library, and kernels are cut into tiles.
    pub const MEDIUM: Self = Self { steps: 8, least: 2_000, most: 80_000, side: 300 };
    /// Enough work to share between threads.
    pub const LARGE: Self = Self { steps: 5, least: 100_000, most: 400_000, side: 35 };
}

pub struct Graph {
    pub random: Rng,
    pub scale: Scale,
    pub builder: Builder,
    /// The arrays that later steps may read.
    pub values: Vec<Id>,
    /// The arguments of the entry, which takes new parameters as it needs them. Other computations have none.
    pub inputs: Option<Vec<Literal>>,
    /// The values that hold only integers from -3 to 3, and no -0.
    pub small: HashSet<Id>,
    /// The number of computations around this one.
    pub depth: usize,
    used: HashSet<Id>,
}

impl Graph {
    pub fn entry(seed: u64, scale: Scale) -> Self {
        Self::new(format!("seed_{seed}"), Rng::with_seed(seed), scale, Some(Vec::new()), 0)
    }

    fn new(name: String, random: Rng, scale: Scale, inputs: Option<Vec<Literal>>, depth: usize) -> Self {
        let (small, used) = Default::default();
        Self { random, scale, builder: Builder::new(name), values: Vec::new(), inputs, small, depth, used }
    }

    /// A computation to call from this one. `body` is given its parameters, and returns its root.
    pub fn nested(&mut self, shapes: &[ArrayShape], body: impl FnOnce(&mut Self, &[Id]) -> Id) -> Arc<Computation> {
        let mut inner = Self::new("nested".into(), self.random.fork(), self.scale, None, self.depth + 1);
        let parameters: Vec<_> = shapes.iter().map(|shape| inner.builder.parameter(shape.clone()).unwrap()).collect();
        inner.values.clone_from(&parameters);
        let root = body(&mut inner, &parameters);
        inner.builder.finish(root).unwrap()
    }

    /// A computation that takes scalars.
    pub fn scalars(&mut self, types: &[ElementType], body: impl FnOnce(&mut Self, &[Id]) -> Id) -> Arc<Computation> {
        self.nested(&types.iter().map(|&element| ArrayShape::scalar(element)).collect::<Vec<_>>(), body)
    }

    pub fn combiner(&mut self, op: BinaryOp, element: ElementType) -> Arc<Computation> {
        self.scalars(&[element; 2], |g, pair| g.add(Op::Binary(op), pair))
    }

    pub fn grow(&mut self, steps: usize) {
        let weighted: Vec<Step> = STEPS.iter().flat_map(|&(weight, step)| std::iter::repeat_n(step, weight)).collect();
        for _ in 0..steps {
            let result = loop {
                if let Some(result) = self.choose(&weighted)(self) {
                    break result;
                }
            };
            let parts = self.parts(result);
            self.values.extend(parts);
        }
    }

    /// Returns what nothing else reads, and sometimes a value that something does.
    pub fn into_program(mut self) -> (Module, Vec<Literal>, Vec<Tolerance>) {
        let mut results: Vec<_> = self.values.iter().copied().filter(|id| !self.used.contains(id)).collect();
        while results.is_empty() || self.one_in(4) {
            results.push(self.pick());
        }
        let mut tolerances = vec![Tolerance::Exact; results.len()];
        for (result, tolerance) in results.iter_mut().zip(&mut tolerances) {
            if !rounds(self.element(*result)) {
                continue;
            }
            if self.one_in(12)
                && let Some(inexact) = numerical::algorithm(&mut self, *result)
            {
                (*result, *tolerance) = (inexact, Tolerance::Algorithm);
            } else if self.one_in(5) {
                (*result, *tolerance) = (elementwise::math_function(&mut self, *result), Tolerance::MathFunction);
            }
        }
        let root = if results.len() == 1 && self.random.bool() { results[0] } else { self.add(Op::Tuple, &results) };
        (Module::new(self.builder.finish(root).unwrap()), self.inputs.unwrap(), tolerances)
    }

    #[track_caller]
    pub fn add(&mut self, op: Op, operands: &[Id]) -> Id {
        self.try_add(op, operands).unwrap()
    }

    /// Adds an op, if inference allows it.
    pub fn try_add(&mut self, op: Op, operands: &[Id]) -> xlift::Result<Id> {
        let moved = match op {
            Op::Broadcast { .. } | Op::Reshape(_) | Op::Transpose(_) | Op::Reverse(_) | Op::Slice(_) => operands,
            Op::Concatenate(_) | Op::Pad(_) => operands,
            Op::DynamicSlice(_) | Op::Gather { .. } => &operands[..1],
            _ => &[],
        };
        let id = self.builder.add(op, operands)?;
        if !moved.is_empty() && moved.iter().all(|operand| self.small.contains(operand)) {
            self.small.insert(id);
        }
        self.used.extend(operands);
        Ok(id)
    }

    /// The arrays of a tuple, or else the array itself.
    pub fn parts(&mut self, id: Id) -> Vec<Id> {
        match self.builder[id].shape.clone() {
            Shape::Tuple(parts) => (0..parts.len()).map(|part| self.add(Op::GetTupleElement(part), &[id])).collect(),
            _ => vec![id],
        }
    }

    pub fn binary(&mut self, op: BinaryOp, lhs: Id, rhs: Id) -> Id {
        self.add(Op::Binary(op), &[lhs, rhs])
    }

    pub fn compare(&mut self, direction: Direction, lhs: Id, rhs: Id) -> Id {
        self.add(Op::Compare(direction.into()), &[lhs, rhs])
    }

    pub fn convert(&mut self, id: Id, element: ElementType) -> Id {
        if self.element(id) == element { id } else { self.add(Op::Convert(element), &[id]) }
    }

    /// Applies `map` to a real value, or to each part of a complex one.
    pub fn map_parts(&mut self, id: Id, mut map: impl FnMut(&mut Self, Id) -> Id) -> Id {
        if !self.element(id).is_complex() {
            return map(self, id);
        }
        let parts = [UnaryOp::Real, UnaryOp::Imag].map(|op| {
            let part = self.add(Op::Unary(op), &[id]);
            map(self, part)
        });
        self.add(Op::Complex, &parts)
    }

    pub fn scalar(&mut self, element: ElementType, number: f64) -> Id {
        self.add(Op::Constant(Literal::scalar_from_bits(element, bits_of(element, number))), &[])
    }

    /// An array that holds one number throughout.
    pub fn splat(&mut self, shape: &ArrayShape, number: f64) -> Id {
        let scalar = self.scalar(shape.element, number);
        self.add(Op::Broadcast { sizes: shape.dims.clone(), dimensions: Dims::new() }, &[scalar])
    }

    pub fn shape(&self, id: Id) -> ArrayShape {
        self.builder[id].array().clone()
    }

    pub fn element(&self, id: Id) -> ElementType {
        self.builder[id].array().element
    }

    /// Goes on only if an array of these dimensions suits the scale.
    pub fn fits(&self, dims: &[usize]) -> Option<()> {
        (dims.len() <= 6 && dims.iter().map(|&dim| dim.max(1)).product::<usize>() <= self.scale.most).then_some(())
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.random.usize(..odds) == 0
    }

    pub fn choose<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())]
    }

    /// The numbers below `count` in any order.
    pub fn permutation(&mut self, count: usize) -> Dims {
        let mut order: Dims = (0..count).collect();
        self.random.shuffle(&mut order);
        order
    }

    /// About half of the numbers below `count`, in order.
    pub fn subset(&mut self, count: usize) -> Dims {
        (0..count).filter(|_| self.random.bool()).collect()
    }
}
