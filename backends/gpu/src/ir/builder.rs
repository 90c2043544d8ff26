//! Writing thread IR. Each pure expression is computed once, outside every loop that does not change it.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use xlift_codegen::kernel::{Function, Graph, Node, Value};
use xlift_hlo::ElementType;

use super::prune::prune;
use super::{Array, Expr, Kernel, Memory, Operand, Reg, Stmt, Type, Val};

/// How a block runs, which decides what may leave it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Runs {
    /// Many times: whatever does not change leaves.
    Repeatedly,
    /// At most once: only what can also leave a loop around it.
    Maybe,
    /// Seldom: nothing leaves.
    Apart,
}

struct Block {
    runs: Runs,
    statements: Vec<Stmt>,
    /// The keys that it has added to [`State::known`].
    defined: Vec<(Type, Expr)>,
}

struct Register {
    ty: Type,
    /// The depth of the block that defines it.
    depth: usize,
    /// Its definition, if that is pure.
    expr: Option<Expr>,
}

#[derive(Default)]
struct State {
    registers: Vec<Register>,
    /// The open blocks, outermost first. Each is added to the one before when it ends, so after what is hoisted there.
    blocks: Vec<Block>,
    known: FxHashMap<(Type, Expr), Reg>,
    buffers: usize,
    scalars: usize,
    /// The shared memory in use, and the most that ever was.
    shared_top: usize,
    shared_bytes: usize,
}

impl State {
    fn define(&mut self, ty: Type, depth: usize, expr: Option<Expr>) -> Reg {
        self.registers.push(Register { ty, depth, expr });
        Reg(self.registers.len() as u32 - 1)
    }
}

/// Builds a [`Kernel`]. Its [`Val`]s borrow it, so that they can have operators.
pub struct Builder {
    threads: usize,
    state: RefCell<State>,
}

impl Builder {
    /// A builder for blocks of this many threads.
    pub fn new(threads: usize) -> Self {
        let this = Self { threads, state: RefCell::default() };
        this.open(Runs::Apart);
        this
    }

    /// The kernel, for a grid of this many blocks. It takes the buffers and scalars up to the last that was named.
    pub fn finish(&self, name: &str, blocks: usize) -> Kernel {
        let mut body = self.close();
        let State { registers, buffers, scalars, shared_bytes, .. } = self.state.take();
        prune(&mut body, &mut vec![false; registers.len()]);
        let registers = registers.iter().map(|register| register.ty).collect();
        Kernel { name: name.to_owned(), buffers, scalars, blocks, threads: self.threads, shared_bytes, registers, body }
    }

    /// The number of threads in a block.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// See [`Expr::Thread`].
    pub fn thread(&self) -> Val<'_> {
        if self.threads == 1 { self.int(0) } else { self.pure(Type::I32, Expr::Thread) }
    }

    /// See [`Expr::Block`].
    pub fn block(&self) -> Val<'_> {
        self.pure(Type::I32, Expr::Block)
    }

    /// See [`Expr::Scalar`].
    pub fn scalar(&self, number: usize) -> Val<'_> {
        let count = self.state.borrow().scalars.max(number + 1);
        self.state.borrow_mut().scalars = count;
        self.pure(Type::I32, Expr::Scalar(number))
    }

    /// The launch's buffer of this number.
    pub fn buffer(&self, number: usize, element: ElementType) -> Array<'_> {
        let state = &mut *self.state.borrow_mut();
        state.buffers = state.buffers.max(number + 1);
        Array::new(self, Memory::Buffer(number), 0, element)
    }

    /// A new array in shared memory.
    pub fn shared(&self, element: ElementType, elements: usize) -> Array<'_> {
        let state = &mut *self.state.borrow_mut();
        let start = state.shared_top;
        state.shared_top += (elements * element.bits()).div_ceil(128) * 16;
        state.shared_bytes = state.shared_bytes.max(state.shared_top);
        Array::new(self, Memory::Shared, start, element)
    }

    /// Writes code whose shared arrays later ones may overlap.
    pub fn borrowing_shared<T>(&self, body: impl FnOnce() -> T) -> T {
        let top = self.state.borrow().shared_top;
        let result = body();
        self.state.borrow_mut().shared_top = top;
        result
    }

    /// A constant from the low bits of `bits`.
    pub fn constant(&self, ty: Type, bits: u64) -> Val<'_> {
        Val::new(self, ty, Operand::Constant(ty, bits & ty.all_ones()))
    }

    /// An `I32` constant.
    pub fn int(&self, number: usize) -> Val<'_> {
        self.constant(Type::I32, number as u64)
    }

    /// A `Bool` constant.
    pub fn truth(&self, holds: bool) -> Val<'_> {
        self.constant(Type::Bool, holds.into())
    }

    /// See [`Stmt::Barrier`].
    pub fn barrier(&self) {
        self.push(Stmt::Barrier);
    }

    /// See [`Stmt::MatrixMultiply`].
    pub fn matrix_multiply(&self, element: ElementType, a: [Val; 4], b: [Val; 2], c: [Val; 4]) -> [Val<'_>; 4] {
        let result = [(); 4].map(|()| self.register(Type::F32));
        let (a, b, c) = (a.map(Val::operand), b.map(Val::operand), c.map(Val::operand));
        self.push(Stmt::MatrixMultiply { element, result, a, b, c });
        result.map(|reg| self.value(reg))
    }

    /// Computes a function of kernel IR.
    pub fn call<'b>(&'b self, function: &Function, arguments: &[Val<'b>]) -> Vec<Val<'b>> {
        let graph = &function.graph;
        let mut known = vec![self.int(0); graph.values().len()];
        for value in graph.needed_by(function.results.iter().copied()) {
            match graph[value] {
                Node::Argument(number) => known[value.index()] = arguments[number],
                _ => self.compute(graph, value, &mut known),
            }
        }
        function.results.iter().map(|result| known[result.index()]).collect()
    }

    /// Computes a value that reads only other values, and adds it to those that are `known`, by position.
    pub(crate) fn compute<'b>(&'b self, graph: &Graph, value: Value, known: &mut [Val<'b>]) {
        let (ty, get) = (graph.ty(value), |value: &Value| known[value.index()]);
        known[value.index()] = match &graph[value] {
            Node::Constant(bits) => self.constant(ty, *bits),
            Node::Unary(op, a) => get(a).unary(*op),
            Node::Binary(op, a, b) => get(a).binary(*op, get(b)),
            Node::Compare(relation, a, b) => get(a).compare(*relation, get(b)),
            Node::MulAdd(a, b, c) => get(a).mul_add(get(b), get(c)),
            Node::Select(condition, a, b) => get(condition).select(get(a), get(b)),
            Node::Convert(conversion, a) => get(a).convert(*conversion, ty),
            Node::Primitive(primitive, operands) => {
                self.call(primitive.formula(ty), &operands.iter().map(get).collect::<Vec<_>>())[0]
            }
            Node::Repeat(state, step) => {
                let last = self.repeat(&state.iter().map(get).collect::<Vec<_>>(), |state| self.call(step, state));
                // The parts of a repeat come right after it.
                return known[value.index() + 1..][..last.len()].copy_from_slice(&last);
            }
            Node::Part(..) => return,
            Node::Argument(_) | Node::Index(_) | Node::NotNegative(_) | Node::Load(..) => {
                unreachable!("the caller computes leaves")
            }
        };
    }

    /// An expression whose result depends on its operands alone.
    pub fn pure(&self, ty: Type, expr: Expr) -> Val<'_> {
        let state = &mut *self.state.borrow_mut();
        let reg = state.known.get(&(ty, expr)).copied().unwrap_or_else(|| {
            let mut depth = state.blocks.iter().rposition(|block| block.runs == Runs::Apart).unwrap_or(0);
            for operand in expr.operands() {
                if let Operand::Reg(reg) = operand {
                    depth = depth.max(state.registers[reg.index()].depth);
                }
            }
            while state.blocks.get(depth + 1).is_some_and(|block| block.runs == Runs::Maybe) {
                depth += 1;
            }
            let reg = state.define(ty, depth, Some(expr));
            state.blocks[depth].statements.push(Stmt::Let(reg, expr));
            state.blocks[depth].defined.push((ty, expr));
            state.known.insert((ty, expr), reg);
            reg
        });
        Val::new(self, ty, Operand::Reg(reg))
    }

    /// An expression that is computed here and now.
    pub fn pinned(&self, ty: Type, expr: Expr) -> Val<'_> {
        let reg = self.register(ty);
        self.push(Stmt::Let(reg, expr));
        self.value(reg)
    }

    /// A register for the next statement to define.
    pub fn register(&self, ty: Type) -> Reg {
        let state = &mut *self.state.borrow_mut();
        state.define(ty, state.blocks.len() - 1, None)
    }

    /// The value in a register that is never assigned to.
    pub fn value(&self, reg: Reg) -> Val<'_> {
        Val::new(self, self.state.borrow().registers[reg.index()].ty, Operand::Reg(reg))
    }

    /// Adds a statement to the innermost block.
    pub fn push(&self, statement: Stmt) {
        self.state.borrow_mut().blocks.last_mut().expect("the body stays open").statements.push(statement);
    }

    /// The pure expression that an operand is the result of.
    pub(super) fn definition(&self, operand: Operand) -> Option<Expr> {
        let Operand::Reg(reg) = operand else { return None };
        self.state.borrow().registers[reg.index()].expr
    }

    pub(super) fn open(&self, runs: Runs) {
        self.state.borrow_mut().blocks.push(Block { runs, statements: Vec::new(), defined: Vec::new() });
    }

    /// Takes the statements of the innermost block so far, which stays open.
    pub(super) fn take(&self) -> Vec<Stmt> {
        std::mem::take(&mut self.state.borrow_mut().blocks.last_mut().expect("a block is open").statements)
    }

    pub(super) fn close(&self) -> Vec<Stmt> {
        let state = &mut *self.state.borrow_mut();
        let block = state.blocks.pop().expect("a block is open");
        for key in &block.defined {
            state.known.remove(key);
        }
        block.statements
    }
}
