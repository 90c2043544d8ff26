//! Random programs on integer vectors, with long-lived values, stacks, nested control flow and copies of every kind.

use std::sync::Arc;

use fastrand::Rng;
use xlift::ElementType::S32;
use xlift::op::{BinaryOp, Comparison, Direction};
use xlift::{ArrayShape, Builder, Computation, Id, Literal, MemorySpace, Module, Op};

use crate::case::possible_aliases;

const LENGTH: usize = 300;
const ROWS: usize = 4;

struct Graph<'a> {
    random: &'a mut Rng,
    builder: Builder,
    vectors: Vec<Id>,
    stacks: Vec<Id>,
    depth: usize,
}

/// The program of a seed, with its arguments.
pub fn generate(seed: u64) -> (Module, Vec<Literal>) {
    let mut random = Rng::with_seed(seed);
    let mut input = |dims: &[usize]| {
        let memory = if random.u8(..4) == 0 { MemorySpace::Host } else { MemorySpace::Device };
        let values = (0..dims.iter().product::<usize>()).flat_map(|_| random.i32(..).to_le_bytes());
        Literal::from_bytes(ArrayShape::new(S32, dims).in_memory(memory), &Vec::from_iter(values)).unwrap()
    };
    let inputs = vec![input(&[LENGTH]), input(&[LENGTH]), input(&[ROWS, LENGTH])];
    let (mut graph, _) = Graph::new(&mut random, inputs.iter().map(|input| input.shape().clone()), 0);
    let steps = graph.random.usize(4..14);
    graph.grow(steps);
    let mut results = vec![graph.total(), graph.vector()];
    results.extend(graph.random.bool().then(|| graph.stack()));
    let results: Vec<_> = results.into_iter().map(|result| graph.maybe_hosted(result)).collect();
    let mut module = Module::new(graph.finish(&results));
    module.aliases = possible_aliases(&module).into_iter().filter(|_| random.bool()).collect();
    (module, inputs)
}

impl<'a> Graph<'a> {
    fn new(random: &'a mut Rng, shapes: impl Iterator<Item = ArrayShape>, depth: usize) -> (Self, Vec<Id>) {
        let mut builder = Builder::new("random");
        let parameters: Vec<_> = shapes.map(|shape| builder.parameter(shape).unwrap()).collect();
        let [vectors, stacks] =
            [1, 2].map(|rank| parameters.iter().copied().filter(|&id| builder[id].array().rank() == rank).collect());
        (Self { random, builder, vectors, stacks, depth }, parameters)
    }

    fn nested(&mut self, operands: &[Id]) -> (Graph<'_>, Vec<Id>) {
        Graph::new(self.random, operands.iter().map(|&id| self.builder[id].array().clone()), self.depth + 1)
    }

    fn finish(mut self, results: &[Id]) -> Arc<Computation> {
        let root = self.add(Op::Tuple, results);
        self.builder.finish(root).unwrap()
    }

    fn add(&mut self, op: Op, operands: &[Id]) -> Id {
        self.builder.add(op, operands).unwrap()
    }

    fn binary(&mut self, op: BinaryOp, a: Id, b: Id) -> Id {
        self.add(Op::Binary(op), &[a, b])
    }

    fn integer(&mut self, value: usize) -> Id {
        self.builder.constant(Literal::scalar(value as i32)).unwrap()
    }

    fn vector(&mut self) -> Id {
        *self.random.choice(&self.vectors).unwrap()
    }

    fn stack(&mut self) -> Id {
        *self.random.choice(&self.stacks).unwrap()
    }

    fn maybe_hosted(&mut self, x: Id) -> Id {
        if self.random.u8(..4) == 0 { self.builder.copy_to_host(x).unwrap() } else { x }
    }

    /// A number below `bound` that the compiler cannot know.
    fn unknown(&mut self, bound: usize) -> Id {
        let (x, mask) = (self.vector(), self.integer(bound - 1));
        let first = self.add(Op::Slice(vec![(0..1).into()]), &[x]);
        let first = self.add(Op::Reshape([].into_iter().collect()), &[first]);
        self.binary(BinaryOp::And, first, mask)
    }

    /// A vector that depends on all of two others. Its update keeps it from fusing with what reads it.
    fn mix(&mut self, a: Id, b: Id) -> Id {
        let (reversed, start) = (self.add(Op::Reverse([0].into_iter().collect()), &[a]), self.unknown(64));
        let (sum, patch) =
            (self.binary(BinaryOp::Subtract, reversed, b), self.add(Op::Slice(vec![(3..9).into()]), &[b]));
        self.add(Op::DynamicUpdateSlice, &[sum, patch, start])
    }

    /// A mix of every vector, the latest first, so that the earliest are idle for long.
    fn total(&mut self) -> Id {
        self.vectors.clone().into_iter().rev().reduce(|total, x| self.mix(total, x)).unwrap()
    }

    fn load(&mut self, stack: Id, index: Id) -> Id {
        let zero = self.integer(0);
        let row = self.add(Op::DynamicSlice([1, LENGTH].into_iter().collect()), &[stack, index, zero]);
        self.add(Op::Reshape([LENGTH].into_iter().collect()), &[row])
    }

    fn grow(&mut self, steps: usize) {
        for _ in 0..steps {
            let (a, b) = (self.vector(), self.vector());
            let made = match self.random.u8(..12) {
                0..3 if self.depth < 2 => self.scan(),
                3 if self.depth < 2 => self.branch(),
                4 => self.builder.copy_to_host(a).unwrap(),
                5 => self.builder.copy_to_device(a).unwrap(),
                6 if self.random.bool() => {
                    let (stack, index) = (self.stack(), self.unknown(ROWS));
                    self.load(stack, index)
                }
                _ => self.mix(a, b),
            };
            self.vectors.push(made);
        }
    }

    /// A few more steps, and the total of all values.
    fn body(&mut self) -> Id {
        let steps = self.random.usize(..4);
        self.grow(steps);
        self.total()
    }

    fn branch(&mut self) -> Id {
        let operands = [self.unknown(2), self.vector(), self.vector(), self.stack()];
        let branches = [(); 2].map(|()| {
            let (mut inner, parameters) = self.nested(&operands[1..]);
            let result = if inner.random.u8(..4) == 0 { parameters[0] } else { inner.body() };
            let result = inner.maybe_hosted(result);
            inner.finish(&[result])
        });
        let result = self.add(Op::Conditional(branches.into()), &operands);
        self.add(Op::GetTupleElement(0), &[result])
    }

    /// The counter of a loop, or the row as far from the other end.
    fn row(&mut self, counter: Id) -> Id {
        let last = self.integer(ROWS - 1);
        if self.random.bool() { counter } else { self.binary(BinaryOp::Subtract, last, counter) }
    }

    /// A loop that reads the rows of one stack and writes those of another. It may stop short, run past their ends, or
    /// have a count that is not known.
    fn scan(&mut self) -> Id {
        let trips = self.random.choice([ROWS, ROWS, ROWS, ROWS - 1, ROWS + 1, 0]).unwrap();
        let (zero, limit) = (self.integer(0), if trips == 0 { self.unknown(ROWS) } else { self.integer(trips) });
        let zeros = self.add(
            Op::Broadcast { sizes: [ROWS, LENGTH].into_iter().collect(), dimensions: Default::default() },
            &[zero],
        );
        let written = if self.random.bool() { zeros } else { self.stack() };
        let state = [zero, limit, self.vector(), self.vector(), *self.stacks.last().unwrap(), written];

        let (mut test, parameters) = self.nested(&state);
        let go = test.add(Op::Compare(Comparison { direction: Direction::Lt, total_order: false }), &parameters[..2]);
        let condition = test.builder.finish(go).unwrap();

        let (mut inner, parameters) = self.nested(&state);
        let [counter, limit, _, fixed, read, written] = parameters[..] else { unreachable!("the state has six parts") };
        inner.stacks.retain(|&stack| stack == read);
        let (index, zero, one) = (inner.row(counter), inner.integer(0), inner.integer(1));
        let row = inner.load(read, index);
        inner.vectors.push(row);
        let (carry, kept) = (inner.body(), inner.vector());
        let (carry, kept, index) = (inner.maybe_hosted(carry), inner.maybe_hosted(kept), inner.row(counter));
        let kept = inner.add(Op::Reshape([1, LENGTH].into_iter().collect()), &[kept]);
        let more = inner.add(Op::DynamicUpdateSlice, &[written, kept, index, zero]);
        let next = inner.binary(BinaryOp::Add, counter, one);
        let body = inner.finish(&[next, limit, carry, fixed, read, more]);

        let end = self.add(Op::While { condition, body }, &state);
        let stack = self.add(Op::GetTupleElement(5), &[end]);
        self.stacks.push(stack);
        self.add(Op::GetTupleElement(2), &[end])
    }
}
