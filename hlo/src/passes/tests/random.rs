//! Random programs of small arrays, with many dimensions of size 0 and 1.

use std::sync::Arc;

use super::*;
use crate::op::*;
use crate::passes::UNROLLED_TERMS;
use crate::testing::{combiner, comparator};
use crate::{Builder, Computation, Dims, Id, Op, Shape};

#[test]
fn random_programs_keep_their_meaning() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..3000 {
        check_module(&program(&mut rng), special_values);
    }
}

pub(in crate::passes) fn program(rng: &mut Rng) -> Module {
    let mut generator = Generator { rng: rng.fork(), builder: Builder::new("main"), values: Vec::new(), depth: 0 };
    let shape = ArrayShape::new(generator.element(), &generator.dims());
    let first = generator.array(&shape).unwrap();
    generator.values.push(first);
    generator.grow(10);
    let results: Vec<Id> = generator.values.iter().copied().filter(|_| rng.bool()).collect();
    Module::new(generator.finish(&results))
}

/// Proposes ops with little care, and keeps those that inference accepts.
struct Generator {
    rng: Rng,
    builder: Builder,
    /// The arrays so far.
    values: Vec<Id>,
    /// How many loops and branches this is within.
    depth: usize,
}

impl Generator {
    fn grow(&mut self, steps: usize) {
        for _ in 0..steps {
            let x = self.values[self.values.len().saturating_sub(self.rng.usize(1..4))];
            let Ok(result) = self.propose(x, &self.builder[x].array().clone()) else { continue };
            let parts: Vec<Id> = match self.builder[result].shape.clone() {
                Shape::Tuple(parts) => (0..parts.len())
                    .map(|index| self.builder.add(Op::GetTupleElement(index), &[result]).unwrap())
                    .collect(),
                _ => vec![result],
            };
            self.values.extend(parts.into_iter().filter(|&part| self.builder[part].array().elements() < 500));
        }
    }

    fn finish(mut self, results: &[Id]) -> Arc<Computation> {
        let root = self.builder.add(Op::Tuple, results).unwrap();
        self.builder.finish(root).unwrap()
    }

    fn element(&mut self) -> ElementType {
        use ElementType::*;
        self.rng.choice([F32, F32, F16, S32, S32, U8, S4, C64, C64, C128, F8E4M3FNUZ, F8E8M0FNU, F4E2M1FN]).unwrap()
    }

    fn size(&mut self) -> usize {
        if self.rng.usize(..25) == 0 { 0 } else { self.rng.choice([1, 1, 2, 2, 3, 4, 6]).unwrap() }
    }

    fn dims(&mut self) -> Dims {
        (0..self.rng.usize(..4)).map(|_| self.size()).collect()
    }

    fn shuffled(&mut self, items: impl IntoIterator<Item = usize>) -> Dims {
        let mut items: Dims = items.into_iter().collect();
        self.rng.shuffle(&mut items);
        items
    }

    fn subset(&mut self, items: impl IntoIterator<Item = usize>) -> Dims {
        items.into_iter().filter(|_| self.rng.bool()).collect()
    }

    fn padding(&mut self) -> Padding {
        let [low, high] = [(); 2].map(|()| self.rng.choice([-1, 0, 0, 0, 1, 2]).unwrap());
        Padding { low, high, interior: self.rng.usize(..5) / 4 }
    }

    fn window(&mut self, rank: usize) -> Vec<WindowDimension> {
        let dimension = |_| WindowDimension {
            stride: self.rng.usize(1..4),
            padding: self.padding(),
            ..WindowDimension::of_size(self.rng.usize(1..3))
        };
        (0..rank).map(dimension).collect()
    }

    /// An earlier value, a parameter, a constant, an iota or a broadcast.
    fn array(&mut self, shape: &ArrayShape) -> Result<Id> {
        let earlier: Vec<Id> = self.values.iter().copied().filter(|&id| self.builder[id].array() == shape).collect();
        match self.rng.usize(..8) {
            0..3 if !earlier.is_empty() => Ok(self.rng.choice(earlier).unwrap()),
            0..5 if self.depth == 0 => self.builder.parameter(shape.clone()),
            5 if shape.rank() > 0 => {
                self.builder.add(Op::Iota { shape: shape.clone(), dimension: self.rng.usize(..shape.rank()) }, &[])
            }
            6 => {
                let dimensions = self.subset(0..shape.rank());
                let dimensions = self.shuffled(dimensions);
                let source = self.array(&ArrayShape::new(shape.element, &shape.sizes_of(&dimensions)))?;
                self.builder.add(Op::Broadcast { sizes: shape.dims.clone(), dimensions }, &[source])
            }
            _ => self.builder.constant(random_array(&mut self.rng, shape, &special_values(shape.element))),
        }
    }

    /// `op` applied to `x` and then to arrays of these shapes.
    fn apply(&mut self, op: Op, x: Id, others: &[&ArrayShape]) -> Result<Id> {
        let mut operands = vec![x];
        for shape in others {
            operands.push(self.array(shape)?);
        }
        self.builder.add(op, &operands)
    }

    fn propose(&mut self, x: Id, shape: &ArrayShape) -> Result<Id> {
        let (rank, scalar) = (shape.rank(), ArrayShape::scalar(shape.element));
        let like = |dims: &[usize]| ArrayShape::new(shape.element, dims);
        let index = ArrayShape::scalar(ElementType::S32);
        let combine = self.rng.choice([BinaryOp::Add, BinaryOp::Maximum, BinaryOp::Subtract]).unwrap();
        let combiner = combiner(combine, shape.element.name());
        let (op, others) = match self.rng.usize(..24) {
            0 | 1 => (Op::Binary(combine), vec![shape.clone()]),
            2 => (Op::Convert(self.element()), vec![]),
            3 if shape.element.is_integer() => {
                (Op::Bitcast(self.rng.choice([ElementType::U8, ElementType::S16]).unwrap()), vec![])
            }
            4 => {
                let condition = self.apply(Op::Compare(Direction::Lt.into()), x, &[shape])?;
                return self.apply(Op::Select, condition, &[shape, shape]);
            }
            5 | 6 => {
                let mut sizes: Dims = (0..rank + self.rng.usize(..2)).map(|_| self.size()).collect();
                let dimensions: Dims = self.shuffled(0..sizes.len())[..rank].into();
                dimensions
                    .iter()
                    .zip(&shape.dims)
                    .filter(|(_, size)| **size != 1)
                    .for_each(|(&at, &size)| sizes[at] = size);
                (Op::Broadcast { sizes, dimensions }, vec![])
            }
            7 => {
                let (mut sizes, at) = (shape.dims.clone(), self.rng.usize(..=rank));
                let merged = sizes.drain(at..self.rng.usize(at..=rank)).product();
                sizes.insert(at, merged);
                (Op::Reshape(if self.rng.bool() { sizes } else { self.shuffled(sizes) }), vec![])
            }
            8 => (Op::Transpose(self.shuffled(0..rank)), vec![]),
            9 => (Op::Reverse(self.subset(0..rank)), vec![]),
            10 | 11 => {
                let range = |&size: &usize| {
                    let start = self.rng.usize(..size.max(1));
                    SliceRange {
                        start,
                        limit: self.rng.usize(size.min(start + 1)..=size),
                        stride: self.rng.usize(1..3),
                    }
                };
                (Op::Slice(shape.dims.iter().map(range).collect()), vec![])
            }
            12 if rank > 0 => {
                let (mut other, dimension) = (shape.clone(), self.rng.usize(..rank));
                other.dims[dimension] = self.size();
                (Op::Concatenate(dimension), vec![other, shape.clone()])
            }
            13 => (Op::Pad((0..rank).map(|_| self.padding()).collect()), vec![scalar]),
            14 if self.rng.bool() => (Op::DynamicSlice(self.sizes_within(shape)), vec![index; rank]),
            14 => (Op::DynamicUpdateSlice, [vec![like(&self.sizes_within(shape))], vec![index; rank]].concat()),
            15 | 16 => return self.gather_or_scatter(x, shape, combiner),
            17 if self.rng.bool() => (Op::Reduce { dimensions: self.subset(0..rank), combiner }, vec![scalar]),
            17 => (Op::ReduceWindow { window: self.window(rank), combiner }, vec![scalar]),
            18 => {
                let mut window = self.window(rank);
                window.iter_mut().for_each(|dim| dim.padding.interior = 0);
                let pool = Op::ReduceWindow { window: window.clone(), combiner: combiner.clone() };
                let pooled = self.apply(pool, x, &[&scalar])?;
                let select = comparator(Direction::Ge, &format!("{scalar} {scalar}"));
                (
                    Op::SelectAndScatter { window, select, scatter: combiner },
                    vec![self.builder[pooled].array().clone(), scalar],
                )
            }
            19 if rank > 0 && shape.element.is_integer() => {
                let other = shape.with_element(self.element());
                let order = self.rng.choice([Direction::Lt, Direction::Gt, Direction::Le]).unwrap();
                let comparator = comparator(order, &format!("{scalar} {scalar} {0}[] {0}[]", other.element));
                (Op::Sort { dimension: self.rng.usize(..rank), comparator }, vec![other])
            }
            // Complex products are reordered, except in a short dot.
            20 if rank >= 2 && !shape.element.is_complex() => {
                let mut window = self.window(rank - 2);
                window.iter_mut().for_each(|dim| dim.reversed = self.rng.bool());
                let kernel: Dims =
                    [self.size(), shape.dims[1]].into_iter().chain(window.iter().map(|dim| dim.size)).collect();
                let [input, layout, output] =
                    [(); 3].map(|()| ConvolutionLayout { batch: 0, feature: 1, spatial: (2..rank).collect() });
                let element = self.element();
                let convolution =
                    Convolution { window, input, kernel: layout, output, feature_groups: 1, batch_groups: 1, element };
                (Op::Convolution(convolution.into()), vec![like(&kernel)])
            }
            21 if !shape.element.is_complex() || shape.elements() <= UNROLLED_TERMS => {
                let order = self.shuffled(0..rank);
                let (batch, rest) = order.split_at(self.rng.usize(..=rank));
                let contracting = self.subset(rest.iter().copied());
                let dot = Dot {
                    batch: [batch.into(), batch.into()],
                    contracting: [contracting.clone(), contracting],
                    element: self.element(),
                };
                (Op::Dot(dot.into()), vec![shape.clone()])
            }
            22 if self.depth < 2 => return self.while_loop(x, shape),
            23 if self.depth < 2 => {
                let shapes = [shape, shape, &scalar];
                let branches = (0..self.rng.usize(1..4)).map(|_| self.region(&shapes, false)).collect::<Result<_>>()?;
                let index = self.array(&index)?;
                return self.apply(Op::Conditional(branches), index, &shapes);
            }
            _ => (Op::Unary(UnaryOp::Negate), vec![]),
        };
        self.apply(op, x, &others.iter().collect::<Vec<_>>())
    }

    fn sizes_within(&mut self, shape: &ArrayShape) -> Dims {
        shape.dims.iter().map(|&size| size.min(self.size())).collect()
    }

    fn gather_or_scatter(&mut self, x: Id, shape: &ArrayShape, combiner: Arc<Computation>) -> Result<Id> {
        let operand_batch = self.subset(0..shape.rank());
        let rest = shape.dimensions_except(&[&operand_batch]);
        let (collapsed, indexed) = (self.subset(rest.clone()), self.subset(rest));
        let indexed = self.shuffled(indexed);
        // The dimensions of the indices are the vector, the batch and perhaps one more, in any order.
        let mut sizes = [&[indexed.len()], &shape.sizes_of(&operand_batch)[..]].concat();
        sizes.extend(self.rng.bool().then(|| self.size()));
        let places = self.shuffled(0..sizes.len());
        let mut indices = ArrayShape::new(self.rng.choice([ElementType::S32, ElementType::U8]).unwrap(), &sizes);
        places.iter().zip(sizes).for_each(|(&at, size)| indices.dims[at] = size);

        let mut slice_sizes = self.sizes_within(shape);
        collapsed.iter().chain(&operand_batch).for_each(|&dim| slice_sizes[dim] = 1);
        let count = shape.rank() - collapsed.len() - operand_batch.len();
        let mut window: Dims = self.shuffled(0..count + indices.rank() - 1)[..count].into();
        window.sort();
        let (index_vector, indices_batch) = (places[0], places[1..=operand_batch.len()].into());
        let lists = [window, collapsed, indexed, operand_batch, indices_batch];
        let dimensions = Arc::new(IndexingDimensions::from_lists(lists, index_vector));
        let gathered = self.apply(Op::Gather { dimensions: dimensions.clone(), slice_sizes }, x, &[&indices])?;
        if self.rng.bool() {
            return Ok(gathered);
        }
        let update = self.builder[gathered].array().clone();
        self.apply(Op::Scatter { dimensions, combiner }, x, &[&indices, &update])
    }

    fn while_loop(&mut self, x: Id, shape: &ArrayShape) -> Result<Id> {
        let counter = ArrayShape::scalar(ElementType::S32);
        let shapes = [&counter, shape, shape, shape];
        let mut condition = Builder::new("condition");
        let state = shapes.iter().map(|&shape| condition.parameter(shape.clone())).collect::<Result<Vec<_>>>()?;
        let limit = condition.constant(Literal::scalar(self.rng.choice([0, 1, 3, 9, 9]).unwrap()))?;
        let more = condition.add(Op::Compare(Direction::Lt.into()), &[state[0], limit])?;
        let op = Op::While { condition: condition.finish(more)?, body: self.region(&shapes, true)? };
        let operands = [self.builder.constant(Literal::scalar(0))?, x, self.array(shape)?, self.array(shape)?];
        self.builder.add(op, &operands)
    }

    /// A computation that takes and returns these shapes, the first of which may be a counter.
    fn region(&mut self, shapes: &[&ArrayShape], counts: bool) -> Result<Arc<Computation>> {
        let mut builder = Builder::new("region");
        let values = shapes.iter().map(|&shape| builder.parameter(shape.clone())).collect::<Result<Vec<_>>>()?;
        let mut results = values.clone();
        let mut inner = Self { rng: self.rng.fork(), builder, values, depth: self.depth + 1 };
        inner.grow(3);
        for (result, &shape) in results.iter_mut().zip(shapes).skip(usize::from(counts)) {
            *result = match inner.rng.usize(..4) {
                0 => inner.array(shape)?,
                1 => inner.apply(Op::Binary(BinaryOp::Subtract), *result, &[shape])?,
                _ => *result,
            };
        }
        if counts {
            let one = inner.builder.constant(Literal::scalar(1))?;
            results[0] = inner.builder.add(Op::Binary(BinaryOp::Add), &[results[0], one])?;
        }
        Ok(inner.finish(&results))
    }
}
