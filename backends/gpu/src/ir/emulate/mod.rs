//! Floating-point ops that a device lacks, or would round differently, rewritten in integers with the same results.

mod arithmetic;
mod format;
mod rounding;
mod wide;

use std::mem;

use self::format::{Float, Format};
use super::builder::Runs;
use super::prune::prune;
use super::{Binary, Builder, Conversion, Expr, Kernel, Operand, Relation, Stmt, Type, Unary, Val};
use crate::Capabilities;

impl Kernel {
    /// Leaves only the ops that a device has. A type that it cannot compute in becomes an integer of its bits.
    pub fn emulate(&mut self, capabilities: &Capabilities) {
        if capabilities.f64 && capabilities.subnormals && capabilities.exact_division && capabilities.fma {
            return;
        }
        let mut body = mem::take(&mut self.body);
        let emulator = Emulator { kernel: self, capabilities, builder: Builder::new(self.threads) };
        self.registers.iter().for_each(|&ty| _ = emulator.builder.register(emulator.holder(ty)));
        emulator.block(&mut body);
        self.registers = emulator.builder.finish("", 1).registers;
        prune(&mut body, &mut vec![false; self.registers.len()]);
        self.body = body;
    }
}

struct Emulator<'a> {
    /// With the types that its registers had.
    kernel: &'a Kernel,
    capabilities: &'a Capabilities,
    /// Has the same registers, and adds more.
    builder: Builder,
}

impl Emulator<'_> {
    /// The type of the register that holds a value.
    fn holder(&self, ty: Type) -> Type {
        if self.capabilities.computes(ty) { ty } else { ty.integer() }
    }

    fn block(&self, block: &mut Vec<Stmt>) {
        for mut statement in mem::take(block) {
            statement.blocks_mut().for_each(|block| self.block(block));
            let moved: &mut [Operand] = match &mut statement {
                Stmt::Let(reg, expr) if self.is_lacking(self.kernel.registers[reg.index()], *expr) => {
                    let ty = self.kernel.registers[reg.index()];
                    self.builder.open(Runs::Apart);
                    let result = self.compute(ty, *expr).bitcast(self.holder(ty));
                    self.builder.push(Stmt::Let(*reg, Expr::Copy(result.operand())));
                    block.extend(self.builder.close());
                    continue;
                }
                Stmt::Let(_, Expr::Copy(value)) | Stmt::Set(_, value) => std::slice::from_mut(value),
                Stmt::Store(_, _, values) => values,
                _ => &mut [],
            };
            moved.iter_mut().for_each(|operand| *operand = self.value(*operand).operand());
            block.push(statement);
        }
    }

    fn is_lacking(&self, ty: Type, expr: Expr) -> bool {
        let is_held_as_bits = |ty| self.holder(ty) != ty;
        match expr {
            Expr::Copy(_) | Expr::Shuffle(..) => false,
            _ if is_held_as_bits(ty) || expr.operands().iter().any(|&it| is_held_as_bits(self.kernel.ty(it))) => true,
            Expr::Unary(Unary::Sqrt, _) | Expr::Binary(Binary::Div, ..) => {
                ty == Type::F32 && !self.capabilities.exact_division
            }
            Expr::MulAdd(..) => ty == Type::F32 && !self.capabilities.fma,
            _ => false,
        }
    }

    fn value(&self, operand: Operand) -> Val<'_> {
        match operand {
            Operand::Reg(reg) => self.builder.value(reg),
            Operand::Constant(ty, bits) => self.builder.constant(self.holder(ty), bits),
        }
    }

    /// A result of this type, or its bits.
    fn compute(&self, ty: Type, expr: Expr) -> Val<'_> {
        let float = |operand| Float::new(Format::of(self.kernel.ty(operand)), self.value(operand));
        let value = |operand| self.value(operand);
        // `f64` has over twice the precision, so rounding a quotient or a root twice is as good as once.
        let can_widen = self.capabilities.f64 && self.capabilities.subnormals;
        let result = match expr {
            Expr::Unary(Unary::Sqrt, a) if can_widen => return value(a).to(Type::F64).unary(Unary::Sqrt).to(ty),
            Expr::Binary(Binary::Div, a, b) if can_widen => {
                return (value(a).to(Type::F64) / value(b).to(Type::F64)).to(ty);
            }
            Expr::Unary(Unary::Sqrt, a) => float(a).sqrt(),
            Expr::Unary(op, a) => float(a).whole(op),
            Expr::Binary(Binary::Add, a, b) => float(a).sum(float(b)),
            Expr::Binary(Binary::Sub, a, b) => float(a).sum(float(b).negated()),
            Expr::Binary(Binary::Mul, a, b) => float(a).product(float(b)),
            Expr::Binary(Binary::Div, a, b) => float(a).quotient(float(b)),
            Expr::Binary(op, a, b) => {
                let (low, high) = if op == Binary::Greater { (b, a) } else { (a, b) };
                return float(low).compare(Relation::Lt, float(high)).select(value(a), value(b));
            }
            Expr::Compare(relation, a, b) => return float(a).compare(relation, float(b)),
            Expr::MulAdd(a, b, c) => float(a).mul_add(float(b), float(c)),
            Expr::Select(condition, a, b) => return value(condition).select(value(a), value(b)),
            Expr::Convert(Conversion::Bitcast, a) => return value(a),
            Expr::Convert(_, a) if !ty.is_float() => return float(a).to_integer().to(ty),
            Expr::Convert(_, a) if self.kernel.ty(a).is_float() => float(a).to(Format::of(ty)),
            Expr::Convert(_, a) => Float::of_integer(Format::of(ty), value(a).to(Type::I64)),
            _ => unreachable!("{expr} is not on floats"),
        };
        result.bits()
    }
}
