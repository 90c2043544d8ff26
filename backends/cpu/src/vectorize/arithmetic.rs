//! Kernel IR's arithmetic on scalars and vectors.
//!
//! A `Bool` is a mask as wide as what was compared, and is resized where it meets another width.

use smallvec::SmallVec;
use xlift_codegen::kernel::{Binary, Conversion, Function, Graph, Node, Type, Value};

use crate::loops::{Builder, Class, Condition, Expr, Reg, Runs, Stmt};
use crate::wide::has_primitive;

/// The registers of a graph's values at one point.
#[derive(Clone)]
pub struct Registers {
    of: Vec<Option<Reg>>,
    /// The last state of each `Repeat`.
    states: Vec<(Value, Vec<Reg>)>,
    /// The leading lanes of its vectors that matter.
    lanes: usize,
}

impl Registers {
    pub fn new(graph: &Graph, lanes: usize) -> Self {
        Self { of: vec![None; graph.values().len()], states: Vec::new(), lanes }
    }

    pub fn set(&mut self, value: Value, reg: Reg) {
        self.of[value.index()] = Some(reg);
    }

    /// A value in the class that it has, or for a constant as a scalar.
    pub fn get(&self, builder: &mut Builder, graph: &Graph, value: Value) -> Reg {
        self.shaped(builder, graph, value, false)
    }

    /// A value, as a vector if that is asked for.
    pub fn shaped(&self, builder: &mut Builder, graph: &Graph, value: Value, as_vector: bool) -> Reg {
        if let Some(bits) = graph.known(value) {
            let ty = graph.ty(value);
            let (ty, bits) = if ty == Type::Bool { (Type::I32, bits * Type::I32.all_ones()) } else { (ty, bits) };
            return builder.pure(class(ty, as_vector), Expr::Constant(bits));
        }
        let reg = self.of[value.index()].expect("operands come first");
        if !as_vector || builder.is_vector(reg) {
            return reg;
        }
        // A mask from 64-bit scalars must still cover every lane.
        let reg = if graph.ty(value) == Type::Bool { resized(builder, reg, Type::I32) } else { reg };
        splat(builder, reg)
    }

    /// Computes a node that has neither an index nor an argument.
    pub fn compute(&mut self, builder: &mut Builder, graph: &Graph, value: Value) {
        let node = &graph[value];
        match node {
            Node::Constant(_) => return,
            Node::Part(repeat, part) => {
                let state = self.states.iter().rfind(|(of, _)| of == repeat).expect("a repeat comes before its parts");
                return self.set(value, state.1[*part]);
            }
            _ => {}
        }
        let operands = node.operands();
        let is_vector =
            operands.iter().any(|operand| self.of[operand.index()].is_some_and(|reg| builder.is_vector(reg)));
        let regs: SmallVec<[Reg; 4]> =
            operands.iter().map(|&operand| self.shaped(builder, graph, operand, is_vector)).collect();
        let (ty, expr) = match *node {
            Node::Unary(op, _) => (graph.ty(value), Expr::Unary(op, regs[0])),
            Node::Binary(op, ..) => {
                let ty = builder.ty(regs[0]);
                let other = if graph.ty(value) == Type::Bool { resized(builder, regs[1], ty) } else { regs[1] };
                (ty, Expr::Binary(op, regs[0], other))
            }
            Node::Compare(relation, a, _) => (graph.ty(a).integer(), Expr::Compare(relation, regs[0], regs[1])),
            Node::MulAdd(..) => (graph.ty(value), Expr::MulAdd(regs[0], regs[1], regs[2])),
            Node::Convert(conversion, _) => (graph.ty(value), Expr::Convert(conversion, regs[0])),
            Node::Primitive(primitive, _) => {
                let ty = graph.ty(value);
                if !has_primitive(primitive, class(ty, is_vector), builder.vector_bytes) {
                    return self.set(value, call(builder, primitive.formula(ty), &regs, self.lanes)[0]);
                }
                (ty, Expr::Primitive(primitive, regs[0], regs.get(1).copied()))
            }
            Node::Select(..) => return self.set(value, select(builder, regs[0], regs[1], regs[2])),
            Node::Repeat(_, ref step) => return self.states.push((value, repeat(builder, step, &regs, self.lanes))),
            _ => unreachable!("the caller gives {node:?} its register"),
        };
        self.set(value, builder.pure(class(ty, is_vector), expr));
    }
}

pub fn class(ty: Type, is_vector: bool) -> Class {
    if is_vector { Class::Vector(ty) } else { Class::Scalar(ty) }
}

/// A scalar in every lane, or a vector as it is.
pub fn splat(builder: &mut Builder, reg: Reg) -> Reg {
    if builder.is_vector(reg) { reg } else { builder.pure(Class::Vector(builder.ty(reg)), Expr::Splat(reg)) }
}

/// One lane of a vector, or a scalar as it is.
pub fn lane(builder: &mut Builder, reg: Reg, lane: usize) -> Reg {
    if builder.is_vector(reg) { builder.pure(Class::Scalar(builder.ty(reg)), Expr::Lane(reg, lane)) } else { reg }
}

/// A mask in the width of `ty`, or any other value of that type as it is.
pub fn resized(builder: &mut Builder, mask: Reg, ty: Type) -> Reg {
    if builder.ty(mask).bits() == ty.bits() {
        return mask;
    }
    builder.pure(class(ty.integer(), builder.is_vector(mask)), Expr::Convert(Conversion::Numeric, mask))
}

/// A selection among registers that are all scalars or all vectors.
pub fn select(builder: &mut Builder, mask: Reg, a: Reg, b: Reg) -> Reg {
    let ty = builder.ty(a);
    let (mask, b) = (resized(builder, mask, ty), resized(builder, b, ty));
    builder.pure(builder.class(a), Expr::Select(mask, a, b))
}

/// A value in the class of the variable that it is assigned to.
pub fn like(builder: &mut Builder, value: Reg, variable: Reg) -> Reg {
    let value = resized(builder, value, builder.ty(variable));
    if builder.is_vector(variable) { splat(builder, value) } else { value }
}

/// The results of a function, on this many lanes.
pub fn call(builder: &mut Builder, function: &Function, arguments: &[Reg], lanes: usize) -> Vec<Reg> {
    let graph = &function.graph;
    let mut registers = Registers::new(graph, lanes);
    for value in graph.needed_by(function.results.iter().copied()) {
        match graph[value] {
            Node::Argument(number) => registers.set(value, arguments[number]),
            _ => registers.compute(builder, graph, value),
        }
    }
    function.results.iter().map(|&result| registers.get(builder, graph, result)).collect()
}

/// The width in bits of the widest value in a function.
pub fn widest(function: &Function) -> u32 {
    let graph = &function.graph;
    let width = |value| if let Node::Repeat(_, step) = &graph[value] { widest(step) } else { graph.ty(value).bits() };
    graph.values().map(width).fold(32, u32::max)
}

/// Steps until no lane is active. Lanes that have finished keep their state.
fn repeat(builder: &mut Builder, step: &Function, initial: &[Reg], lanes: usize) -> Vec<Reg> {
    let changes = |part: usize| step.graph[step.results[part]] != Node::Argument(part);
    let changing: Vec<_> = (0..initial.len()).filter(|&part| part == 0 || changes(part)).collect();
    let mut state = initial.to_vec();
    changing.iter().for_each(|&part| state[part] = builder.variable(initial[part]));
    let (active, is_vector) = (state[0], builder.is_vector(state[0]));

    builder.open(Runs::Apart);
    let next = call(builder, step, &state, lanes);
    let kept = |&part: &usize| {
        let next = like(builder, next[part], state[part]);
        match part {
            _ if !is_vector => next,
            0 => builder.pure(builder.class(active), Expr::Binary(Binary::And, active, next)),
            _ => select(builder, active, next, state[part]),
        }
    };
    let next: Vec<_> = changing.iter().map(kept).collect();
    builder.assign(&changing.iter().map(|&part| state[part]).collect::<Vec<_>>(), &next);
    let body = builder.close();
    let condition = Condition::Any(active, if is_vector { lanes } else { 1 });
    builder.push(Stmt::While { head: Vec::new(), condition, body, cold: true });
    state
}
