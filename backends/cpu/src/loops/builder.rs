//! Writing loop IR. Each pure expression is computed once, outside every loop that does not change it.

use rustc_hash::FxHashMap;
use xlift_codegen::kernel::Type;

use super::bytes::lane_bytes;
use super::{Address, Class, Condition, Expr, IndexOp, Operand, Procedure, Reg, Stmt};

/// How a block runs, which decides what may leave it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runs {
    /// Many times: whatever does not change leaves.
    Repeatedly,
    /// At most once: only what can also leave a loop around it.
    Maybe,
    /// Between writes to memory, or seldom: nothing leaves.
    Apart,
}

struct Block {
    runs: Runs,
    statements: Vec<Stmt>,
    /// The keys that it has added to [`Builder::known`].
    defined: Vec<(Class, Expr)>,
    /// The depth of the innermost block, this one included, that nothing leaves.
    floor: usize,
}

/// Marks a register that can be assigned to.
const VARIABLE: usize = usize::MAX;

/// Builds a [`Procedure`].
pub struct Builder {
    /// See [`Procedure::vector_bytes`].
    pub vector_bytes: usize,
    classes: Vec<Class>,
    /// The depth of the block that defines each register.
    depths: Vec<usize>,
    /// The open blocks, outermost first. Each is added to the one before when it ends, so after what is hoisted there.
    blocks: Vec<Block>,
    known: FxHashMap<(Class, Expr), Reg>,
}

impl Builder {
    /// A builder, and the procedure's arguments.
    pub fn new(vector_bytes: usize) -> (Self, [Reg; 4]) {
        let body = Block { runs: Runs::Apart, statements: Vec::new(), defined: Vec::new(), floor: 0 };
        let mut this = Self {
            vector_bytes,
            classes: Vec::new(),
            depths: Vec::new(),
            blocks: vec![body],
            known: FxHashMap::default(),
        };
        let arguments = [0, 1, 2, 3].map(|number| this.pinned(Class::Index, Expr::Argument(number)));
        (this, arguments)
    }

    pub fn finish(mut self) -> Procedure {
        Procedure {
            vector_bytes: self.vector_bytes,
            classes: self.classes,
            body: self.blocks.swap_remove(0).statements,
        }
    }

    pub fn class(&self, reg: Reg) -> Class {
        self.classes[reg.index()]
    }

    /// The type of a scalar or vector. An index counts as an `I64`.
    pub fn ty(&self, reg: Reg) -> Type {
        self.class(reg).element()
    }

    /// How many values of a type fill a vector.
    pub fn lane_count(&self, ty: Type) -> usize {
        self.vector_bytes / lane_bytes(ty)
    }

    pub fn is_vector(&self, reg: Reg) -> bool {
        matches!(self.class(reg), Class::Vector(_))
    }

    /// How deep in loops a register is defined.
    fn depth(&self, reg: Reg) -> usize {
        self.depths[reg.index()].min(self.blocks.len() - 1)
    }

    fn define(&mut self, class: Class, depth: usize) -> Reg {
        self.classes.push(class);
        self.depths.push(depth);
        Reg(self.classes.len() as u32 - 1)
    }

    /// An expression whose result is the same anywhere within the innermost block that runs [`Runs::Apart`].
    pub fn pure(&mut self, class: Class, expr: Expr) -> Reg {
        let floor = self.blocks[self.blocks.len() - 1].floor;
        let mut depth = floor;
        expr.for_each_operand(|reg| depth = depth.max(self.depths[reg.index()]));
        if depth == VARIABLE {
            return self.pinned(class, expr);
        }
        let key = (class, expr);
        if let Some(&reg) = self.known.get(&key).filter(|reg| self.depths[reg.index()] >= floor) {
            return reg;
        }
        while self.blocks.get(depth + 1).is_some_and(|block| block.runs == Runs::Maybe) {
            depth += 1;
        }
        let reg = self.define(class, depth);
        self.blocks[depth].statements.push(Stmt::Let(reg, key.1.clone()));
        self.blocks[depth].defined.push(key.clone());
        self.known.insert(key, reg);
        reg
    }

    /// An expression that is computed here and now.
    pub fn pinned(&mut self, class: Class, expr: Expr) -> Reg {
        let reg = self.define(class, self.blocks.len() - 1);
        self.push(Stmt::Let(reg, expr));
        reg
    }

    /// A register that can be assigned to.
    pub fn variable(&mut self, initial: Reg) -> Reg {
        let reg = self.pinned(self.class(initial), Expr::Copy(initial));
        self.depths[reg.index()] = VARIABLE;
        reg
    }

    /// Assigns to several variables at the same moment.
    pub fn assign(&mut self, variables: &[Reg], values: &[Reg]) {
        let changes = variables.iter().zip(values).filter(|(variable, value)| variable != value);
        let saved = |(&variable, &value): (&Reg, &Reg)| {
            (
                variable,
                if variables.contains(&value) { self.pinned(self.class(value), Expr::Copy(value)) } else { value },
            )
        };
        for (variable, value) in changes.map(saved).collect::<Vec<_>>() {
            self.push(Stmt::Set(variable, value));
        }
    }

    pub fn push(&mut self, statement: Stmt) {
        self.blocks.last_mut().expect("the body stays open").statements.push(statement);
    }

    /// Starts a block, which lasts until [`close`](Self::close).
    pub fn open(&mut self, runs: Runs) {
        let floor = if runs == Runs::Apart { self.blocks.len() } else { self.blocks[self.blocks.len() - 1].floor };
        self.blocks.push(Block { runs, statements: Vec::new(), defined: Vec::new(), floor });
    }

    /// Ends the innermost block, and returns its statements.
    pub fn close(&mut self) -> Vec<Stmt> {
        let block = self.blocks.pop().expect("a block is open");
        for key in &block.defined {
            self.known.remove(key);
        }
        block.statements
    }

    /// Ends the innermost block, which simply runs where it stands.
    pub fn close_inline(&mut self) {
        self.close().into_iter().for_each(|statement| self.push(statement));
    }

    /// Ends the innermost block, which runs only if `condition` holds.
    pub fn close_if(&mut self, condition: Condition) {
        let then = self.close();
        self.push(Stmt::If(condition, then, Vec::new()));
    }

    /// Starts the body of a counted loop, and returns its counter.
    pub fn open_for(&mut self) -> Reg {
        self.open(Runs::Repeatedly);
        self.define(Class::Index, self.blocks.len() - 1)
    }

    /// Ends what [`open_for`](Self::open_for) started.
    pub fn close_for(&mut self, counter: Reg, start: Operand, end: Operand, step: usize) {
        let body = self.close();
        self.push(Stmt::For { counter, start, end, step: step as i32, body });
    }

    /// An operation on indices.
    pub fn index(&mut self, op: IndexOp, a: Reg, b: Operand) -> Reg {
        match (op, b) {
            (IndexOp::Add | IndexOp::Sar, Operand::Constant(0))
            | (IndexOp::Mul | IndexOp::Div, Operand::Constant(1)) => a,
            (IndexOp::Div, Operand::Constant(divisor)) if divisor.count_ones() == 1 => {
                self.index(IndexOp::Sar, a, Operand::Constant(divisor.trailing_zeros().into()))
            }
            _ => self.pure(Class::Index, Expr::Index(op, a, b)),
        }
    }

    /// A sum of multiples of indices in a register.
    pub fn sum(&mut self, mut sum: Sum) -> Reg {
        sum.terms.sort_unstable_by_key(|&(reg, _)| (self.depth(reg), reg));
        let mut total = None;
        for (reg, factor) in sum.terms {
            let term = self.index(IndexOp::Mul, reg, Operand::Constant(factor));
            total = Some(total.map_or(term, |total| self.index(IndexOp::Add, total, Operand::Reg(term))));
        }
        match total {
            Some(total) => self.index(IndexOp::Add, total, Operand::Constant(sum.offset)),
            None => self.pure(Class::Index, Expr::Constant(sum.offset as u64)),
        }
    }

    /// The address of the element at `position` in an array of elements of `size` bytes.
    pub fn address(&mut self, array: Address, position: &Sum, size: usize) -> Address {
        let mut terms: Terms = position.terms.iter().map(|&(reg, factor)| (reg, factor * size as i64)).collect();
        terms.sort_unstable_by_key(|&(reg, _)| (self.depth(reg), reg));
        // The term that changes most often stays out of the base, which can then be hoisted.
        let index = terms.pop().map(|(reg, factor)| match u8::try_from(factor) {
            Ok(scale @ (1 | 2 | 4 | 8)) => (reg, scale),
            _ => (self.index(IndexOp::Mul, reg, Operand::Constant(factor)), 1),
        });
        terms.push((array.base, 1));
        terms.extend(array.index.map(|(reg, scale)| (reg, scale.into())));
        let offset = i64::from(array.offset) + position.offset * size as i64;
        let near = i32::try_from(offset).ok().filter(|near| near.unsigned_abs() < 1 << 30).unwrap_or(0);
        Address { base: self.sum(Sum { terms, offset: offset - i64::from(near) }), index, offset: near }
    }
}

type Terms = smallvec::SmallVec<[(Reg, i64); 4]>;

/// Multiples of indices in registers, and a constant.
#[derive(Clone, Debug, Default)]
pub struct Sum {
    /// The registers and their factors.
    pub terms: Terms,
    /// The constant.
    pub offset: i64,
}

impl Sum {
    /// Only a constant.
    pub fn constant(offset: i64) -> Self {
        Self { terms: Terms::new(), offset }
    }

    /// `reg * factor + offset`
    pub fn of(reg: Reg, factor: i64, offset: i64) -> Self {
        Self { terms: Terms::from_slice(&[(reg, factor)]), offset }
    }

    /// The same with a constant added.
    pub fn plus(&self, offset: i64) -> Self {
        Self { terms: self.terms.clone(), offset: self.offset + offset }
    }
}
