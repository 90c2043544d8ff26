//! Computing one element of any instruction of a fusion.

use std::ops;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use xlift_hlo::passes::Reduction;
use xlift_hlo::{Computation, Dims, ElementType, Id, Op};

use super::reduction::Reducer;
use crate::elementwise;
use crate::kernel::{Binary, Graph, Index, Node, Relation, Type, Value};

/// One element of each array of a result.
pub(super) type Values = SmallVec<[Value; 2]>;
/// A place in an array.
pub(super) type Coordinates = SmallVec<[Index; 4]>;

/// Where the elements of an instruction come from.
#[derive(Clone, Debug)]
pub(super) enum Source {
    /// From its operands.
    Computed,
    /// From one buffer for each array of its result.
    Loaded(Dims),
    /// From its operands, at known positions only: a tiny stage, held in registers.
    Registers,
}

/// What all the nests of a fusion share: the [`Source`] of each instruction, and where concatenations have their pieces.
pub(super) struct Sources {
    of: Vec<Source>,
    /// The coordinate at which each piece of a concatenation ends.
    ends: FxHashMap<Id, Vec<i64>>,
}

impl Sources {
    /// Every instruction is computed.
    pub fn new(body: &Computation) -> Self {
        let mut ends = FxHashMap::default();
        for (id, instruction) in body.iter() {
            if let Op::Concatenate(dimension) = instruction.op {
                let mut end = 0;
                let add = |&piece: &Id| {
                    end += body[piece].dims()[dimension] as i64;
                    end
                };
                ends.insert(id, instruction.operands.iter().map(add).collect());
            }
        }
        Self { of: vec![Source::Computed; body.instructions().len()], ends }
    }

    pub fn ends(&self, concatenation: Id) -> &[i64] {
        &self.ends[&concatenation]
    }
}

impl ops::Index<Id> for Sources {
    type Output = Source;

    fn index(&self, id: Id) -> &Source {
        &self.of[id.index()]
    }
}

impl ops::IndexMut<Id> for Sources {
    fn index_mut(&mut self, id: Id) -> &mut Source {
        &mut self.of[id.index()]
    }
}

/// Adds the elements of a computation's instructions to one graph, each once.
pub(super) struct Elements<'a> {
    pub body: &'a Computation,
    pub graph: Graph,
    pub sources: &'a Sources,
    known: FxHashMap<(Id, Index), Values>,
}

impl<'a> Elements<'a> {
    pub fn new(body: &'a Computation, sources: &'a Sources) -> Self {
        Self { body, graph: Graph::default(), sources, known: FxHashMap::default() }
    }

    /// The element at a row-major position, which is in bounds.
    pub fn one(&mut self, id: Id, position: &Index) -> Value {
        self.all(id, position)[0]
    }

    /// The element at these coordinates, which are in bounds.
    pub fn at(&mut self, id: Id, coordinates: &[Index]) -> Value {
        self.one(id, &position(coordinates, self.body[id].dims()))
    }

    /// The element at a row-major position of each array of the result.
    pub fn all(&mut self, id: Id, position: &Index) -> Values {
        let key = (id, position.clone());
        if let Some(values) = self.known.get(&key) {
            return values.clone();
        }
        let values = match &self.sources[id] {
            Source::Loaded(buffers) => {
                let arrays = self.body[id].shape.arrays().into_iter().zip(buffers);
                let load = |graph: &mut Graph, element: ElementType, buffer: usize| {
                    let loaded = graph.add(elementwise::stored_type(element), Node::Load(buffer, position.clone()));
                    elementwise::decode(graph, element, loaded)
                };
                arrays.map(|(array, &buffer)| load(&mut self.graph, array.element, buffer)).collect()
            }
            Source::Registers if position.as_constant().is_none() => self.pick(id, position),
            Source::Computed | Source::Registers => self.compute(id, position),
        };
        self.known.insert(key, values.clone());
        values
    }

    /// Makes `values` the only element of a parameter.
    pub fn bind(&mut self, parameter: Id, value: Value) {
        self.known.insert((parameter, 0.into()), smallvec![value]);
    }

    fn pick(&mut self, id: Id, position: &Index) -> Values {
        let mut picked = self.all(id, &0.into());
        let position = self.graph.add(Type::I32, Node::Index(position.clone()));
        for candidate in 1..self.body[id].elements() {
            let number = self.graph.constant(Type::I32, candidate as u64);
            let is_picked = self.graph.compare(Relation::Eq, position, number);
            for (picked, value) in picked.iter_mut().zip(self.all(id, &(candidate as i64).into())) {
                *picked = self.graph.select(is_picked, value, *picked);
            }
        }
        picked
    }

    fn compute(&mut self, id: Id, position: &Index) -> Values {
        let instruction = &self.body[id];
        let operands = &instruction.operands;
        smallvec![match &instruction.op {
            Op::Constant(literal) => elementwise::constant(&mut self.graph, literal.shape().element, literal.bits(0)),
            Op::Reshape(_) => self.one(operands[0], position),
            Op::GetTupleElement(part) => self.all(operands[0], position)[*part],
            op if instruction.is_pointwise() => {
                let values: SmallVec<[Value; 3]> =
                    operands.iter().map(|&operand| self.one(operand, position)).collect();
                let element = self.body[operands[operands.len() - 1]].array().element;
                elementwise::apply(&mut self.graph, op, element, &values)
            }
            _ => match Reduction::of(self.body, id) {
                Some(reduction) => return Reducer::new(self.body, id, reduction).unrolled(self, position),
                None => self.moved(id, coordinates(position, instruction.dims())),
            },
        }]
    }

    /// Whether none of these indices is negative.
    pub fn none_negative(&mut self, indices: impl IntoIterator<Item = Index>) -> Value {
        let always = self.graph.constant(Type::Bool, 1);
        indices.into_iter().fold(always, |all, index| {
            let test = self.graph.add(Type::Bool, Node::NotNegative(index));
            self.graph.binary(Binary::And, all, test)
        })
    }

    /// `if condition { a } else { b }`, building only what can be chosen.
    pub fn choose(
        &mut self,
        condition: Value,
        a: impl FnOnce(&mut Self) -> Value,
        b: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        match self.graph.known(condition) {
            Some(0) => b(self),
            Some(_) => a(self),
            None => {
                let (a, b) = (a(self), b(self));
                self.graph.select(condition, a, b)
            }
        }
    }
}

/// The coordinates of a row-major position.
pub(super) fn coordinates(position: &Index, dims: &[usize]) -> Coordinates {
    let mut rest = position.clone();
    let digit = |&size: &usize| {
        let digit = rest.remainder(size as i64);
        rest = rest.quotient(size as i64);
        digit
    };
    let mut coordinates: Coordinates = dims.iter().rev().map(digit).collect();
    coordinates.reverse();
    coordinates
}

/// The row-major position of some coordinates.
pub(super) fn position(coordinates: &[Index], dims: &[usize]) -> Index {
    let append =
        |sum: Index, (coordinate, &size): (&Index, &usize)| (sum * size as i64 + coordinate.clone()).rejoined();
    coordinates.iter().zip(dims).fold(Index::default(), append)
}
