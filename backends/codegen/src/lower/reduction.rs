//! Reductions, windows, scans and the products that no library takes: all are folds over terms.

use std::sync::Arc;

use xlift_hlo::op::BinaryOp;
use xlift_hlo::passes::{Reduction, Scan, UNROLLED_TERMS, right_identity};
use xlift_hlo::{Computation, Dims, ElementType, Id, Instruction, Op, View};

use super::arg_extremum::is_arg_extremum;
use super::elements::{Coordinates, Elements, Values, coordinates, position};
use super::{product, scalar};
use crate::elementwise::{self, register_type};
use crate::kernel::{AxisKind, Fold, Function, Graph, Index, Node, Regrouping, Relation, Value};
use crate::library::Contraction;

/// The error of a running sum of at most this many terms is that of one block of a long sum.
const SHORT_SCAN: usize = 256;

/// How a fold takes in a term.
enum Step<'a> {
    /// By any combiner.
    Call(&'a Computation),
    /// By one commutative op.
    Op(BinaryOp),
    /// By adding the product of two elements.
    Product(Contraction),
}

/// One reducing instruction.
pub(super) struct Reducer<'a> {
    body: &'a Computation,
    instruction: &'a Instruction,
    reduction: Reduction,
    step: Step<'a>,
    /// The type in which each part of the state is carried.
    state: Vec<ElementType>,
}

impl<'a> Reducer<'a> {
    pub fn new(body: &'a Computation, id: Id, reduction: Reduction) -> Self {
        let instruction = &body[id];
        let step = match &instruction.op {
            Op::Reduce { combiner, .. } | Op::ReduceWindow { combiner, .. } => {
                combiner.as_binary_op().filter(|op| op.is_commutative()).map_or(Step::Call(combiner), Step::Op)
            }
            _ => {
                let arrays = [instruction.operands[0], instruction.operands[1], id];
                Step::Product(product::loops(body, id, &arrays.map(|array| View::whole(body[array].array()))))
            }
        };
        let is_sum = matches!(step, Step::Op(BinaryOp::Add) | Step::Product(_));
        let carried = |element: ElementType| match (element.is_float() && is_sum, reduction) {
            // A long running sum cannot be blocked, so a wider type keeps its error small.
            (true, Reduction::Scan(scan)) if instruction.dims()[scan.dimension] > SHORT_SCAN => ElementType::F64,
            (true, Reduction::Terms(..=UNROLLED_TERMS)) if matches!(instruction.op, Op::ReduceWindow { .. }) => element,
            (true, _) if element.bits() < 32 => ElementType::F32,
            _ => element,
        };
        let state = instruction.shape.arrays().iter().map(|array| carried(array.element)).collect();
        Self { body, instruction, reduction, step, state }
    }

    /// The outer and inner ranges of its loops.
    pub fn ranges(&self) -> [(usize, AxisKind); 2] {
        let elements = self.instruction.elements();
        match self.reduction {
            Reduction::Terms(terms) => [(elements, AxisKind::Parallel), (terms, AxisKind::Reduced)],
            Reduction::Scan(Scan { dimension, .. }) => {
                let length = self.instruction.dims()[dimension];
                [(elements / length, AxisKind::Parallel), (length, AxisKind::Ordered)]
            }
        }
    }

    /// One element of each result, as straight-line code.
    pub fn unrolled(&self, elements: &mut Elements, position: &Index) -> Values {
        let mut state = self.start(elements);
        for term in 0..self.ranges()[1].0 {
            let terms = self.terms(elements, position, &(term as i64).into());
            state = self.advance(&mut elements.graph, &state, &terms);
        }
        self.results(&mut elements.graph, &state).into()
    }

    /// The fold at a point of its [`ranges`](Self::ranges), which stores each result that has a buffer, as the type
    /// that is `encoded` there.
    pub fn fold(
        &self,
        elements: &mut Elements,
        [outer, inner]: &[Index; 2],
        buffers: &[Option<usize>],
        encoded: &[ElementType],
    ) -> Fold {
        let place = match self.reduction {
            Reduction::Terms(_) => outer.clone(),
            Reduction::Scan(Scan { dimension, backwards }) => {
                let mut others = self.instruction.dims().clone();
                let last = others.remove(dimension) as i64 - 1;
                let mut place = coordinates(outer, &others);
                place.insert(dimension, if backwards { inner.clone() * -1 + last } else { inner.clone() });
                position(&place, self.instruction.dims())
            }
        };
        let (start, terms) = (self.start(elements), self.terms(elements, &place, inner));
        let types = |values: &[&[Value]]| -> Vec<_> {
            values.concat().into_iter().map(|value| elements.graph.ty(value)).collect()
        };
        let parts = start.len();
        let step = Function::new(&types(&[&start, &terms]), |graph, values| {
            self.advance(graph, &values[..parts], &values[parts..])
        });
        let finish = Function::new(&types(&[&start]), |graph, state| {
            let results = self.results(graph, state).into_iter().zip(buffers);
            results.filter_map(|(value, &buffer)| Some(elementwise::encode(graph, encoded[buffer?], value))).collect()
        });
        let targets = buffers.iter().flatten().map(|&buffer| (buffer, place.clone())).collect();
        let regrouping = match self.step {
            // Which of two equal values is kept depends on the order, and shows if they are zeros.
            Step::Call(_) if buffers[0].is_some() && self.state[0].is_float() => None,
            Step::Call(combiner) => self.arg_regrouping(combiner, &elements.graph, &start, &terms, inner),
            Step::Op(op) => self.regrouping(op),
            Step::Product(_) => self.regrouping(BinaryOp::Add),
        };
        Fold { start, terms, step: Arc::new(step), regrouping, finish: Arc::new(finish), targets }
    }

    /// An argmax or argmin of terms that are numbered in order can merge two states by taking the earlier first. Its
    /// start serves as the identity, since taking that in twice changes nothing.
    fn arg_regrouping(
        &self,
        combiner: &Computation,
        graph: &Graph,
        start: &[Value],
        terms: &[Value],
        number: &Index,
    ) -> Option<Regrouping> {
        let identity = start.iter().map(|&part| graph.known(part)).collect::<Option<Vec<_>>>()?;
        let (&[value, index @ (ElementType::S32 | ElementType::S64)], Reduction::Terms(count)) =
            (&self.state[..], self.reduction)
        else {
            return None;
        };
        let is_numbered =
            identity[1] == 0 && count <= i32::MAX as usize && graph[terms[1]] == Node::Index(number.clone());
        if !is_numbered || !is_arg_extremum(combiner) {
            return None;
        }
        let merge = Function::new(&[value, index, value, index].map(register_type), |graph, states| {
            let is_swapped = graph.compare(Relation::Lt, states[3], states[1]);
            let ordered: Vec<_> = (0..4).map(|part| graph.select(is_swapped, states[part ^ 2], states[part])).collect();
            scalar::call(graph, combiner, &ordered)
        });
        Some(Regrouping { identity, merge: Arc::new(merge) })
    }

    fn regrouping(&self, op: BinaryOp) -> Option<Regrouping> {
        let element = self.state[0];
        let mut graph = Graph::default();
        let identity = elementwise::constant(&mut graph, element, right_identity(op, element)?);
        let merge = Function::new(&[register_type(element); 2], |graph, pair| {
            vec![elementwise::binary(graph, op, element, pair[0], pair[1])]
        });
        Some(Regrouping { identity: vec![graph.known(identity)?], merge: Arc::new(merge) })
    }

    fn start(&self, elements: &mut Elements) -> Vec<Value> {
        if let Step::Product(_) = self.step {
            return vec![elementwise::constant(&mut elements.graph, self.state[0], 0)];
        }
        let inits = self.instruction.operands[self.state.len()..].iter().enumerate();
        inits
            .map(|(part, &init)| self.widened(elements, part, init, |elements| elements.one(init, &0.into())))
            .collect()
    }

    /// An element of `array` in the type of one part of the state.
    fn widened(
        &self,
        elements: &mut Elements,
        part: usize,
        array: Id,
        get: impl FnOnce(&mut Elements) -> Value,
    ) -> Value {
        let value = get(elements);
        elementwise::convert(&mut elements.graph, self.body[array].array().element, self.state[part], value)
    }

    /// The term of this number for the result at `place`.
    fn terms(&self, elements: &mut Elements, place: &Index, term: &Index) -> Vec<Value> {
        let operands = &self.instruction.operands;
        let parts = self.state.len();
        if let Step::Product(loops) = &self.step {
            let mut sides = [Index::default(), Index::default()];
            let free = [&loops.batch, &loops.rows, &loops.columns].into_iter().flatten();
            let free = free.map(|axis| (axis, place.quotient(axis.result as i64).remainder(axis.extent as i64)));
            let depth: Dims = loops.depth.iter().map(|axis| axis.extent).collect();
            for (axis, counter) in free.chain(loops.depth.iter().zip(coordinates(term, &depth))) {
                for (side, stride) in sides.iter_mut().zip([axis.lhs, axis.rhs]) {
                    *side = side.clone() + counter.clone() * stride as i64;
                }
            }
            let factor = |(&array, side): (&Id, Index)| {
                self.widened(elements, 0, array, |elements| elements.one(array, &side.rejoined()))
            };
            return operands.iter().zip(sides).map(factor).collect();
        }
        let mut at = coordinates(place, self.instruction.dims());
        let mut padding = Vec::new();
        match (&self.instruction.op, self.reduction) {
            (Op::Reduce { dimensions, .. }, _) => {
                let sizes: Dims = dimensions.iter().map(|&dim| self.body[operands[0]].dims()[dim]).collect();
                dimensions.iter().zip(coordinates(term, &sizes)).for_each(|(&dim, counter)| at.insert(dim, counter));
            }
            (Op::ReduceWindow { window, .. }, Reduction::Terms(_)) => {
                let within = coordinates(term, &window.iter().map(|along| along.size).collect::<Dims>());
                let moved = at.into_iter().zip(within).zip(window);
                at = moved
                    .map(|((at, within), along)| at * along.stride as i64 + within * along.dilation as i64)
                    .collect::<Coordinates>();
                padding.extend(window.iter().map(|along| along.padding));
            }
            _ => {}
        }
        let term = |part: usize| {
            let (array, init) = (operands[part], operands[parts + part]);
            self.widened(elements, part, array, |elements| {
                if padding.is_empty() {
                    elements.at(array, &at)
                } else {
                    elements.padded(array, init, padding.iter().copied(), &at)
                }
            })
        };
        (0..parts).map(term).collect()
    }

    fn advance(&self, graph: &mut Graph, state: &[Value], terms: &[Value]) -> Vec<Value> {
        let element = self.state[0];
        match &self.step {
            Step::Call(combiner) => scalar::call(graph, combiner, &[state, terms].concat()),
            Step::Op(op) => vec![elementwise::binary(graph, *op, element, state[0], terms[0])],
            Step::Product(_) if element.is_float() && self.ranges()[1].0 > UNROLLED_TERMS => {
                vec![graph.mul_add(terms[0], terms[1], state[0])]
            }
            Step::Product(_) => {
                let product = elementwise::binary(graph, BinaryOp::Multiply, element, terms[0], terms[1]);
                vec![elementwise::binary(graph, BinaryOp::Add, element, state[0], product)]
            }
        }
    }

    fn results(&self, graph: &mut Graph, state: &[Value]) -> Vec<Value> {
        let parts = state.iter().zip(&self.state).zip(self.instruction.shape.arrays());
        parts.map(|((&value, &carried), array)| elementwise::convert(graph, carried, array.element, value)).collect()
    }
}
