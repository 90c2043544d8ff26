//! Random procedures, with loops, branches and more live values than there are registers.

use xlift_codegen::kernel::{Binary, Conversion, Relation, Unary};

use super::*;
use crate::loops::{Condition, IndexOp};

/// The bytes that statements load and store. The final value of each register is stored after them.
const SHARED_BYTES: usize = 576;

/// Floats stay finite, as the bits of a NaN are not specified.
struct Generator {
    builder: Builder,
    random: fastrand::Rng,
    visible: Vec<Reg>,
    variables: Vec<Reg>,
}

impl Generator {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())]
    }

    fn class(&mut self) -> Class {
        let ty = self.pick(&TYPES);
        self.pick(&[Class::Index, Class::Scalar(ty), Class::Scalar(ty), Class::Vector(ty), Class::Vector(ty)])
    }

    fn lanes(&self, class: Class) -> usize {
        lanes(class, self.builder.vector_bytes)
    }

    fn bits(&mut self, ty: Type) -> u64 {
        let small = self.random.i64(-3..40);
        let large = self.random.u64(..);
        if ty.is_float() { ty.rounded(small as f64 / 8.0) } else { self.pick(&[small as u64, large]) & ty.all_ones() }
    }

    /// An old register, or a new one that nothing else reads.
    fn operand(&mut self, class: Class) -> Reg {
        let old: Vec<Reg> =
            self.visible.iter().copied().filter(|reg| self.builder.classes[reg.index()] == class).collect();
        match self.random.u8(..6) {
            _ if old.is_empty() => self.leaf(class),
            0 => self.leaf(class),
            1 => self.value(class),
            2 => old[old.len() - 1],
            _ => self.pick(&old),
        }
    }

    fn index_below(&mut self, limit: i64) -> Reg {
        let index = self.operand(Class::Index);
        self.builder.define(Class::Index, Expr::Index(IndexOp::And, index, Operand::Constant(limit - 1)))
    }

    fn address(&mut self) -> Address {
        let mut address = at(self.random.usize(..128));
        if self.random.u8(..3) == 0 {
            let offset = Operand::Reg(self.index_below(64));
            address.base = self.builder.define(Class::Index, Expr::Index(IndexOp::Add, MEMORY, offset));
        }
        address.index = self.random.bool().then(|| (self.index_below(32), self.pick(&[1, 2, 4, 8])));
        address
    }

    fn cell(&mut self, class: Class) -> Cell {
        let narrow = Cell { bytes: self.random.u8(1..3), signed: self.random.bool() };
        if class.element() == Type::I32 && self.random.bool() { narrow } else { cell(class) }
    }

    /// Defines a register. A float is clamped to `[-1, 1]`, which also removes NaN.
    fn tamed(&mut self, class: Class, expr: Expr) -> Reg {
        let mut reg = self.builder.define(class, expr);
        if class.element().is_float() {
            for (op, limit) in [(Binary::Greater, -1.0), (Binary::Lesser, 1.0)] {
                let limit = self.builder.define(class, Expr::Constant(class.element().rounded(limit)));
                reg = self.builder.define(class, Expr::Binary(op, reg, limit));
            }
        }
        reg
    }

    fn leaf(&mut self, class: Class) -> Reg {
        let (ty, count) = (class.element(), self.lanes(class));
        let expr = match self.random.u8(..4) {
            0 => Expr::Constant(self.bits(ty)),
            1 if count > 1 => Expr::Lanes((1..count).map(|_| self.bits(ty)).collect()),
            _ => {
                let load = Expr::Load(at(self.random.usize(..256)), self.cell(class), count);
                return self.tamed(class, load);
            }
        };
        self.builder.define(class, expr)
    }

    fn mask(&mut self, class: Class) -> Reg {
        let (mask, ty) = (retyped(class, class.element().integer()), class.element());
        let expr = match self.random.u8(..6) {
            0 => Expr::Binary(self.pick(&[Binary::And, Binary::Or, Binary::Xor]), self.mask(class), self.mask(mask)),
            1 => Expr::Binary(Binary::Xor, self.mask(class), self.builder.define(mask, Expr::Constant(ty.all_ones()))),
            _ => {
                let last = if ty.is_float() { Relation::Lt } else { Relation::Below };
                let relation = self.pick(&[Relation::Eq, Relation::Ne, Relation::Lt, Relation::Le, last]);
                Expr::Compare(relation, self.operand(class), self.operand(class))
            }
        };
        self.builder.define(mask, expr)
    }

    fn value(&mut self, class: Class) -> Reg {
        let first = self.operand(class);
        self.value_from(class, first)
    }

    /// A new register, which is often computed from `a`.
    fn value_from(&mut self, class: Class, a: Reg) -> Reg {
        use Binary::*;
        let (ty, count) = (class.element(), self.lanes(class));
        let other = self.pick(&TYPES);
        let expr = match (self.random.u8(..16), class) {
            (0, _) => Expr::Copy(a),
            (1, _) => {
                let load = Expr::Load(self.address(), self.cell(class), count);
                return self.tamed(class, load);
            }
            (2, Class::Index) => Expr::Count(self.mask(Class::Vector(other))),
            (3..=5, Class::Index) => Expr::ToIndex(self.operand(Class::Scalar(other.integer()))),
            (6, Class::Index) => {
                let op = self.pick(&[IndexOp::Div, IndexOp::Sar, IndexOp::Mul]);
                Expr::Index(op, a, Operand::Constant(self.random.i64(1..9)))
            }
            (_, Class::Index) => {
                let op =
                    self.pick(&[IndexOp::Add, IndexOp::Add, IndexOp::Mul, IndexOp::And, IndexOp::Min, IndexOp::Max]);
                Expr::Index(op, a, Operand::Reg(self.operand(class)))
            }
            (2, Class::Vector(_)) => Expr::Splat(self.operand(Class::Scalar(ty))),
            (3, Class::Vector(_)) => {
                Expr::Shuffle(a, self.operand(class), (0..count).map(|_| self.random.u8(..2 * count as u8)).collect())
            }
            (4, Class::Vector(_)) if !ty.is_float() && self.random.bool() => {
                let left = self.random.u64(..=u64::from(ty.bits()));
                let mut shifted = |op, amount| {
                    let amount = self.builder.define(class, Expr::Constant(amount));
                    self.builder.define(class, Expr::Binary(op, a, amount))
                };
                let halves = [shifted(Shl, left), shifted(Shr, u64::from(ty.bits()) - left)];
                Expr::Binary(self.pick(&[Or, Xor, And]), self.pick(&halves), self.pick(&halves))
            }
            (4, Class::Vector(_)) if self.random.u8(..4) == 0 => {
                let gather = Expr::Gather((0..count).map(|_| self.address()).collect(), self.cell(class));
                return self.tamed(class, gather);
            }
            (2 | 3, _) => {
                Expr::Lane(self.operand(Class::Vector(ty)), self.random.usize(..self.lanes(Class::Vector(ty))))
            }
            (4, Class::Scalar(Type::I32 | Type::I64)) => Expr::FromIndex(self.operand(Class::Index)),
            (5, _) if other.bits() == ty.bits() => {
                let bitcast = Expr::Convert(Conversion::Bitcast, self.operand(retyped(class, other)));
                return self.tamed(class, bitcast);
            }
            (6, _) if other.bits() <= ty.bits() || count == 1 => {
                let source = Expr::Copy(self.operand(retyped(class, other)));
                let conversion = Expr::Convert(Conversion::Numeric, self.tamed(retyped(class, other), source));
                return self.tamed(class, conversion);
            }
            (7 | 8, _) => {
                let mask = if self.random.bool() { class } else { retyped(class, ty.integer()) };
                Expr::Select(self.mask(mask), a, self.operand(class))
            }
            (9, _) if ty.is_float() => {
                let (b, op) = (self.operand(class), self.pick(&[Unary::Sqrt, Unary::Floor, Unary::Nearest]));
                let expr = [Expr::Unary(op, a), Expr::Binary(Mul, a, b), Expr::Binary(Div, a, b)];
                let expr = self.random.choice(expr).unwrap();
                return self.tamed(class, expr);
            }
            (9, _) => {
                let divisor = self.random.u64(1..100);
                Expr::Binary(self.pick(&[Div, DivUnsigned]), a, self.builder.define(class, Expr::Constant(divisor)))
            }
            (10..=12, _) if ty.is_float() => {
                let (factor, b) = (self.leaf(class), self.operand(class));
                let orders = [Expr::MulAdd(factor, b, a), Expr::MulAdd(a, factor, b), Expr::MulAdd(factor, a, b)];
                self.random.choice(orders).unwrap()
            }
            (10, _) => return self.mask(class),
            (11, _) => {
                let inner = Expr::Binary(self.pick(&[And, Or, Xor]), a, self.operand(class));
                Expr::Binary(self.pick(&[And, Or, Xor]), self.builder.define(class, inner), self.operand(class))
            }
            _ => {
                let ops = [Add, Sub, Greater, Lesser, Add, Sub, Mul, And, Or, Xor, Shl, Shr, Sar];
                let (op, b) = (self.pick(if ty.is_float() { &ops[..4] } else { &ops }), self.operand(class));
                if self.random.bool() { Expr::Binary(op, a, b) } else { Expr::Binary(op, b, a) }
            }
        };
        self.builder.define(class, expr)
    }

    fn condition(&mut self) -> Condition {
        match self.class() {
            Class::Index => Condition::Below(self.operand(Class::Index), Operand::Reg(self.operand(Class::Index))),
            class => Condition::Any(self.mask(class), self.random.usize(1..=self.lanes(class))),
        }
    }

    fn bound(&mut self) -> Operand {
        if self.random.bool() { Operand::Reg(self.index_below(4)) } else { Operand::Constant(self.random.i64(-1..5)) }
    }

    fn nested(&mut self, build: impl FnOnce(&mut Self)) -> Vec<Stmt> {
        let (outer, visible, variables) =
            (std::mem::take(&mut self.builder.block), self.visible.len(), self.variables.len());
        build(self);
        self.visible.truncate(visible);
        self.variables.truncate(variables);
        std::mem::replace(&mut self.builder.block, outer)
    }

    fn block(&mut self, depth: usize) {
        for _ in 0..self.random.usize(..4 + 12 * depth) {
            let statement = self.statement(depth);
            self.builder.block.extend(statement);
        }
    }

    fn statement(&mut self, depth: usize) -> Option<Stmt> {
        let class = self.class();
        Some(match self.random.u8(..if depth == 0 { 18 } else { 21 }) {
            0..=7 => {
                let value = self.value(class);
                self.visible.push(value);
                return None;
            }
            8..=10 => {
                let initial = self.operand(class);
                let variable = self.builder.define(class, Expr::Copy(initial));
                self.visible.push(variable);
                self.variables.push(variable);
                return None;
            }
            11..=14 => {
                let variable = *self.random.choice(&self.variables)?;
                let class = self.builder.classes[variable.index()];
                let first = if self.random.bool() { variable } else { self.operand(class) };
                Stmt::Set(variable, (0..self.random.u8(..4)).fold(first, |value, _| self.value_from(class, value)))
            }
            15 if self.random.bool() => Stmt::Prefetch(Address { base: self.operand(Class::Index), ..self.address() }),
            15..=17 => {
                let value = self.operand(class);
                Stmt::Store(self.address(), self.cell(class), self.random.usize(1..=self.lanes(class)), value)
            }
            18 => self.counted_loop(depth),
            19 => self.while_loop(depth),
            _ => {
                let condition = self.condition();
                let mut then = self.nested(|this| this.block(depth - 1));
                then.extend((self.random.u8(..24) == 0).then(|| Stmt::Return(self.random.u32(..))));
                Stmt::If(condition, then, self.nested(|this| this.block(depth - 1)))
            }
        })
    }

    /// The body assigns to the register that held the bound.
    fn counted_loop(&mut self, depth: usize) -> Stmt {
        let (counter, start, mut end) = (self.builder.declare(Class::Index), self.bound(), self.bound());
        let mut assignment = None;
        if let Operand::Reg(bound) = end {
            let variable = self.builder.define(Class::Index, Expr::Copy(bound));
            (end, assignment) = (Operand::Reg(variable), Some(Stmt::Set(variable, counter)));
        }
        let start = self.pick(&[start, Operand::Constant(0)]);
        let body = self.nested(|this| {
            this.visible.push(counter);
            this.block(depth - 1);
            this.builder.block.extend(assignment);
        });
        Stmt::For { counter, start, end, step: self.random.i32(1..3), body }
    }

    fn while_loop(&mut self, depth: usize) -> Stmt {
        let (zero, bound) = (self.builder.define(Class::Index, Expr::Constant(0)), self.index_below(4));
        let counter = self.builder.define(Class::Index, Expr::Copy(zero));
        let mut body = Vec::new();
        let head = self.nested(|this| {
            this.visible.push(counter);
            this.block(0);
            body = this.nested(|this| {
                this.block(depth - 1);
                let next = this.builder.define(Class::Index, Expr::Index(IndexOp::Add, counter, Operand::Constant(1)));
                this.builder.block.push(Stmt::Set(counter, next));
            });
        });
        Stmt::While { head, condition: Condition::Below(counter, Operand::Reg(bound)), body, cold: self.random.bool() }
    }
}

fn check(target: &Target, seed: u64) {
    let mut builder = Builder::new(target.vector_bytes);
    let visible = [3, 1, 2].map(|number| builder.define(Class::Index, Expr::Argument(number))).to_vec();
    let mut generator = Generator { builder, random: fastrand::Rng::with_seed(seed), visible, variables: Vec::new() };
    for _ in 0..=seed % 3 {
        generator.block(1 + seed as usize / 3 % 3);
    }
    let Generator { mut builder, mut random, visible, .. } = generator;
    let mut memory: Vec<u8> = (0..SHARED_BYTES).map(|_| random.u8(..)).collect();
    for reg in visible.into_iter().filter(|_| random.u8(..4) > 0) {
        builder.store(at(memory.len()), reg);
        memory.extend([0; ROW]);
    }
    interpreter::check(target, &builder.finish(), &memory);
}

#[test]
fn random_procedures_match_the_interpreter() {
    for target in targets() {
        // The wide emitter is much the faster, and has its own register allocator to test.
        (0..if target.vector_bytes > 16 { 600 } else { 27 }).for_each(|seed| check(&target, seed));
    }
}

#[test]
fn frames_span_many_pages() {
    for target in targets() {
        let mut builder = Builder::new(target.vector_bytes);
        let values: Vec<Reg> = (0..1000).map(|number| builder.load(Class::Vector(Type::I32), at(number))).collect();
        for (number, value) in values.into_iter().rev().enumerate() {
            builder.store(at(ROW * number), value);
        }
        let memory: Vec<u8> = (0..1000 * ROW).map(|number| (number % 251) as u8).collect();
        interpreter::check(&target, &builder.finish(), &memory);
    }
}
