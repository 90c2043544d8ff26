//! Pure scalar expressions.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::{fmt, ops};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use super::{Binary, Conversion, Index, Relation, Type, Unary, fused_multiply_add};
use crate::elementwise::Primitive;

/// Names a node of one [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    /// The node's position in its graph, for side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

/// One expression. None can fail, so any may be computed early, or when its result is not needed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// These bits, extended with zeros.
    Constant(u64),
    /// A [`Function`]'s argument.
    Argument(usize),
    /// An index as an integer.
    Index(Index),
    /// Whether an index is zero or more.
    NotNegative(Index),
    /// An element of the kernel's buffer of this number, always in bounds. One narrower than 32 bits loads as an `I32`:
    /// extended with its sign if it is a signed integer, and otherwise with zeros.
    Load(usize, Index),
    /// See [`Unary`].
    Unary(Unary, Value),
    /// See [`Binary`].
    Binary(Binary, Value, Value),
    /// See [`Relation`].
    Compare(Relation, Value, Value),
    /// `a * b + c`, rounded once.
    MulAdd(Value, Value, Value),
    /// `if condition { a } else { b }`
    Select(Value, Value, Value),
    /// See [`Conversion`].
    Convert(Conversion, Value),
    /// See [`Primitive`].
    Primitive(Primitive, SmallVec<[Value; 4]>),
    /// `while state[0] { state = step(state) }`, for slow paths. The step ends on any state, and never loads.
    Repeat(Vec<Value>, Arc<Function>),
    /// One part of the state in which a `Repeat` ends.
    Part(Value, usize),
}

impl Node {
    /// The values that it reads, those inside its index included.
    pub fn operands(&self) -> SmallVec<[Value; 4]> {
        match self {
            Self::Constant(_) | Self::Argument(_) => SmallVec::new(),
            Self::Index(index) | Self::NotNegative(index) | Self::Load(_, index) => index.values(),
            Self::Unary(_, a) | Self::Convert(_, a) | Self::Part(a, _) => smallvec![*a],
            Self::Binary(_, a, b) | Self::Compare(_, a, b) => smallvec![*a, *b],
            Self::MulAdd(a, b, c) | Self::Select(a, b, c) => smallvec![*a, *b, *c],
            Self::Primitive(_, operands) => operands.clone(),
            Self::Repeat(state, _) => state.as_slice().into(),
        }
    }

    /// The index that it reads, if any.
    pub fn index(&self) -> Option<&Index> {
        match self {
            Self::Index(index) | Self::NotNegative(index) | Self::Load(_, index) => Some(index),
            _ => None,
        }
    }
}

/// Expressions, each after its operands. Adding one folds it, and finds it if it is there already.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: IndexSet<(Node, Type), FxBuildHasher>,
}

impl Graph {
    /// Adds a node of this type.
    pub fn add(&mut self, ty: Type, node: Node) -> Value {
        if let Some(bits) = self.fold(ty, &node) {
            return self.intern(ty, Node::Constant(bits));
        }
        self.simplify(ty, &node).unwrap_or_else(|| self.intern(ty, node))
    }

    fn intern(&mut self, ty: Type, node: Node) -> Value {
        Value(self.nodes.insert_full((node, ty)).0 as u32)
    }

    /// The type of a value.
    pub fn ty(&self, value: Value) -> Type {
        self.nodes[value.index()].1
    }

    /// The bits of a value that is a constant.
    pub fn known(&self, value: Value) -> Option<u64> {
        match self[value] {
            Node::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// Every value, in order.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<> {
        (0..self.nodes.len() as u32).map(Value)
    }

    /// The values that `roots` depend on, themselves included, in order.
    pub fn needed_by(&self, roots: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let mut needed = vec![false; self.nodes.len()];
        roots.into_iter().for_each(|root| needed[root.index()] = true);
        for value in self.values().rev() {
            if needed[value.index()] {
                self[value].operands().into_iter().for_each(|operand| needed[operand.index()] = true);
            }
        }
        self.values().filter(|value| needed[value.index()]).collect()
    }

    /// A constant from the low bits of `bits`.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(ty, Node::Constant(bits & ty.all_ones()))
    }

    /// Adds [`Node::Unary`].
    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.add(self.ty(a), Node::Unary(op, a))
    }

    /// Adds [`Node::Binary`].
    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        debug_assert_eq!(self.ty(a), self.ty(b), "{op:?}");
        self.add(self.ty(a), Node::Binary(op, a, b))
    }

    /// Adds [`Node::Compare`].
    pub fn compare(&mut self, relation: Relation, a: Value, b: Value) -> Value {
        debug_assert!(self.ty(a) == self.ty(b) && self.ty(a) != Type::Bool, "{relation:?}");
        self.add(Type::Bool, Node::Compare(relation, a, b))
    }

    /// Adds [`Node::MulAdd`].
    pub fn mul_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        debug_assert!(self.ty(a) == self.ty(b) && self.ty(a) == self.ty(c));
        self.add(self.ty(a), Node::MulAdd(a, b, c))
    }

    /// Adds [`Node::Select`].
    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        debug_assert!(self.ty(condition) == Type::Bool && self.ty(a) == self.ty(b));
        self.add(self.ty(a), Node::Select(condition, a, b))
    }

    /// Adds [`Node::Convert`]. Neither type is `Bool`.
    pub fn convert(&mut self, conversion: Conversion, a: Value, to: Type) -> Value {
        debug_assert!(self.ty(a) != Type::Bool && to != Type::Bool);
        self.add(to, Node::Convert(conversion, a))
    }

    /// Adds [`Node::Repeat`], and returns the parts of its last state.
    pub fn repeat(&mut self, mut state: Vec<Value>, step: Arc<Function>) -> Vec<Value> {
        while self.known(state[0]) == Some(1) && state.iter().all(|&part| self.known(part).is_some()) {
            state = self.inline(&step, &state);
        }
        if self.known(state[0]) == Some(0) {
            return state;
        }
        let repeat = self.intern(Type::Bool, Node::Repeat(state.clone(), step));
        state.iter().enumerate().map(|(number, &part)| self.intern(self.ty(part), Node::Part(repeat, number))).collect()
    }

    /// Adds the body of a function, and returns its results. On constant arguments these are constants.
    pub fn inline(&mut self, function: &Function, arguments: &[Value]) -> Vec<Value> {
        let mut new = vec![Value(0); function.graph.nodes.len()];
        let mut states = Vec::new();
        for value in function.graph.needed_by(function.results.iter().copied()) {
            let get = |value: &Value| new[value.index()];
            let node = match &function.graph[value] {
                Node::Argument(number) => {
                    new[value.index()] = arguments[*number];
                    continue;
                }
                Node::Repeat(state, step) => {
                    states.push(self.repeat(state.iter().map(get).collect(), step.clone()));
                    new[value.index()] = Value(states.len() as u32 - 1);
                    continue;
                }
                Node::Part(repeat, number) => {
                    new[value.index()] = states[get(repeat).index()][*number];
                    continue;
                }
                Node::Unary(op, a) => Node::Unary(*op, get(a)),
                Node::Binary(op, a, b) => Node::Binary(*op, get(a), get(b)),
                Node::Compare(relation, a, b) => Node::Compare(*relation, get(a), get(b)),
                Node::MulAdd(a, b, c) => Node::MulAdd(get(a), get(b), get(c)),
                Node::Select(condition, a, b) => Node::Select(get(condition), get(a), get(b)),
                Node::Convert(conversion, a) => Node::Convert(*conversion, get(a)),
                Node::Primitive(primitive, operands) => Node::Primitive(*primitive, operands.iter().map(get).collect()),
                leaf @ (Node::Constant(_) | Node::Index(_) | Node::NotNegative(_) | Node::Load(..)) => leaf.clone(),
            };
            new[value.index()] = self.add(function.graph.ty(value), node);
        }
        function.results.iter().map(|result| new[result.index()]).collect()
    }

    fn fold(&self, ty: Type, node: &Node) -> Option<u64> {
        let known = |value| self.known(value);
        Some(match *node {
            Node::Index(ref index) => index.as_constant()? as u64 & ty.all_ones(),
            Node::NotNegative(ref index) => u64::from(index.is_not_negative()?),
            Node::Unary(op, a) => op.apply(ty, known(a)?),
            Node::Binary(op, a, b) => op.apply(ty, known(a)?, known(b)?),
            Node::Compare(relation, a, b) => u64::from(relation.holds(self.ty(a), known(a)?, known(b)?)),
            Node::MulAdd(a, b, c) => fused_multiply_add(ty, [known(a)?, known(b)?, known(c)?]),
            Node::Convert(conversion, a) => conversion.apply(self.ty(a), ty, known(a)?),
            _ => return None,
        })
    }
}

impl ops::Index<Value> for Graph {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.index()].0
    }
}

impl PartialEq for Graph {
    fn eq(&self, other: &Self) -> bool {
        self.nodes.as_slice() == other.nodes.as_slice()
    }
}

impl Eq for Graph {}

impl Hash for Graph {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.nodes.as_slice().hash(state);
    }
}

/// A graph over arguments, with no loads and no indices.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    /// Its expressions. The arguments come first.
    pub graph: Graph,
    /// What it returns.
    pub results: Vec<Value>,
}

impl Function {
    /// Builds a function of arguments of these types.
    pub fn new(arguments: &[Type], body: impl FnOnce(&mut Graph, &[Value]) -> Vec<Value>) -> Self {
        let mut graph = Graph::default();
        let arguments = arguments.iter().enumerate().map(|(number, &ty)| graph.add(ty, Node::Argument(number)));
        let arguments: Vec<_> = arguments.collect();
        let results = body(&mut graph, &arguments);
        Self { graph, results }
    }
}
