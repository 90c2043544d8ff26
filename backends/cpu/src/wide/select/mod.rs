//! Instruction selection.
//!
//! Floats and vectors are computed in vector registers, and indices in general ones. A scalar integer is computed
//! where its operands are: the bits of a float stay in a vector register, and a loaded index stays in a general one.

mod control;
mod memory;
mod packed;
mod scalar;
mod shuffle;
mod value;

use iced_x86::Code;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use xlift_codegen::kernel::{Binary, Conversion, Type};

use self::scalar::Test;
use self::value::Value;
use super::VECTOR_BYTES;
use super::machine::{Arg, Form, Inst, Kind, Memory, Op, Program, Var, View, Width};
use crate::loops::bytes::{lane_bytes, vector_of};
use crate::loops::{Class, Condition, Expr, Operand, Procedure, Reg, Stmt};

/// The numbers of `rdi`, `rsi`, `rdx` and `rcx`.
const ARGUMENT_REGISTERS: [u8; 4] = [7, 6, 2, 1];

/// Gives nothing for a procedure that makes a call.
pub(super) fn select(procedure: &Procedure) -> Option<Program> {
    let count = procedure.classes.len();
    let mut selector = Selector {
        classes: &procedure.classes,
        bindings: survey(procedure)?,
        insts: Vec::with_capacity(2 * count),
        variables: Vec::with_capacity(2 * count),
        labels: 0,
        epoch: 0,
        tests: Vec::new(),
        pool: IndexSet::default(),
        hoisted: Vec::new(),
        scope: None,
    };
    selector.block(&procedure.body);
    let Selector { mut insts, variables, labels, pool, .. } = selector;
    insts.push(Inst::Return(0));
    insts.retain(
        |inst| !matches!(inst, Inst::Op(Op { result: Some(result), .. }) if !variables[result.var.index()].read),
    );
    let kinds = variables.iter().map(|variable| variable.kind).collect();
    Some(Program { insts, kinds, labels: labels as usize, pool: pool.into_iter().collect() })
}

/// What is known of one register of loop IR.
#[derive(Clone, Default)]
struct Binding {
    reads: u32,
    /// How many of the reads take one lane.
    lane_reads: u32,
    assigned: bool,
    value: Option<Value>,
    /// The memory that it was loaded from, and the epoch in which its one reader may read that instead.
    origin: Option<(Value, u32)>,
    /// A copy on the stack, of a vector that is read lane by lane.
    slot: Option<Memory>,
}

/// Counts how each register is used, unless there is a call.
fn survey(procedure: &Procedure) -> Option<Vec<Binding>> {
    let (mut bindings, mut calls) = (vec![Binding::default(); procedure.classes.len()], false);
    Stmt::walk(&procedure.body, &mut |statement| {
        match *statement {
            Stmt::Let(_, Expr::Lane(vector, _)) => bindings[vector.index()].lane_reads += 1,
            Stmt::Set(target, _) => bindings[target.index()].assigned = true,
            _ => {}
        }
        let mut read = |reg: Reg| bindings[reg.index()].reads += 1;
        match *statement {
            Stmt::Let(_, ref expr) => expr.for_each_operand(read),
            Stmt::Set(_, source) => read(source),
            Stmt::Store(address, _, _, value) => address.registers().chain([value]).for_each(read),
            Stmt::Prefetch(address) => address.registers().for_each(read),
            Stmt::For { start, end, .. } => [start, end].into_iter().filter_map(Operand::reg).for_each(read),
            Stmt::While { condition, .. } | Stmt::If(condition, ..) => match condition {
                Condition::Below(a, b) => b.reg().into_iter().chain([a]).for_each(read),
                Condition::Any(mask, _) => read(mask),
            },
            Stmt::Call(..) => calls = true,
            Stmt::Return(_) => {}
        }
    });
    (!calls).then_some(bindings)
}

struct Variable {
    kind: Kind,
    /// Whether a `Set` writes it, so that its present value must be copied to be kept.
    assigned: bool,
    /// An op whose result is never read is dropped.
    read: bool,
}

/// The innermost loop, before which the constants of its body are loaded.
struct Scope {
    /// The number of its first label.
    id: u32,
    loads: Vec<Inst>,
}

struct Selector<'a> {
    classes: &'a [Class],
    bindings: Vec<Binding>,
    insts: Vec<Inst>,
    variables: Vec<Variable>,
    labels: u32,
    /// Counts the stores, assignments, labels and jumps. No load moves past one.
    epoch: u32,
    tests: Vec<Test>,
    pool: IndexSet<[u8; VECTOR_BYTES], FxBuildHasher>,
    /// For each vector of the pool, the scope that last loaded it, and where to.
    hoisted: Vec<Option<(u32, Var)>>,
    scope: Option<Scope>,
}

fn lane_count(ty: Type) -> usize {
    VECTOR_BYTES / lane_bytes(ty)
}

/// The first for a 32-bit type, and the second for a 64-bit one.
fn sized<T>(ty: Type, narrow: T, wide: T) -> T {
    if ty.bits() == 64 { wide } else { narrow }
}

impl Selector<'_> {
    fn variable(&mut self, kind: Kind) -> Var {
        self.variables.push(Variable { kind, assigned: false, read: false });
        Var(self.variables.len() as u32 - 1)
    }

    fn push(&mut self, form: Form, result: Option<View>, arguments: &[Arg]) {
        let mut sources = [Arg::None; 3];
        for (source, &argument) in sources.iter_mut().zip(arguments) {
            *source = argument;
            argument.for_each_var(|var| self.variables[var.index()].read = true);
        }
        self.insts.push(Inst::Op(Op { form, result, sources }));
    }

    /// Adds an op with a new variable as its result.
    fn op(&mut self, form: Form, width: Width, sources: &[Arg]) -> View {
        let result = self.variable(if width.is_vector() { Kind::Vector } else { Kind::General }).view(width);
        self.push(form, Some(result), sources);
        result
    }

    /// Adds `code result, sources...`, where the source at `flexible` may be in memory.
    fn plain(&mut self, code: Code, width: Width, flexible: u8, sources: &[Arg]) -> View {
        self.op(Form::Plain(code, Some(flexible)), width, sources)
    }

    fn read(&self, reg: Reg) -> Value {
        let binding = &self.bindings[reg.index()];
        match binding.origin {
            Some((origin, epoch)) if epoch == self.epoch => origin,
            _ => binding.value.expect("a register is defined before it is read"),
        }
    }

    fn operand(&self, operand: Operand) -> Value {
        match operand {
            Operand::Reg(reg) => self.read(reg),
            Operand::Constant(value) => Value::Constant(value as u64),
        }
    }

    fn define(&mut self, reg: Reg, expr: &Expr) {
        let class = self.classes[reg.index()];
        let value = self.expression(class, expr);
        let Binding { reads, lane_reads, assigned, .. } = self.bindings[reg.index()];
        let kept = match value {
            _ if assigned => {
                let var = self.copy(class, value);
                self.variables[var.index()].assigned = true;
                Value::Var(var)
            }
            Value::Extended(Memory::Slot(..)) if reads == 1 => value,
            // If the reader takes the memory as its operand, this load is left unread.
            Value::Cell(Memory::At { .. }) | Value::Row(Memory::At { .. }) | Value::Extended(_) => {
                self.bindings[reg.index()].origin = (reads == 1).then_some((value, self.epoch));
                Value::Var(self.copy(class, value))
            }
            Value::Var(_) if class == Class::Index => self.settle(Type::I64, value),
            _ => self.snapshot(value),
        };
        self.bindings[reg.index()].value = Some(kept);
        if lane_reads > 1 && !assigned {
            self.bindings[reg.index()].slot = Some(self.spill(class.element(), kept));
        }
    }

    /// Whether an op on these operands is best done in vector registers.
    fn is_packed(&self, class: Class, operands: &[Value]) -> bool {
        let Class::Scalar(ty) = class else { return class != Class::Index };
        let mut variables = operands.iter().filter(|operand| !matches!(operand, Value::Constant(_))).peekable();
        ty.is_float() || variables.peek().is_some() && variables.all(|&operand| self.is_in_vector(operand))
    }

    fn expression(&mut self, class: Class, expr: &Expr) -> Value {
        let ty = class.element();
        match *expr {
            Expr::Argument(number) => {
                self.op(Form::Move, Width::Qword, &[Arg::Incoming(ARGUMENT_REGISTERS[number])]).into()
            }
            Expr::Constant(bits) => Value::Constant(bits & ty.all_ones()),
            Expr::Lanes(ref lanes) => Value::Row(self.pooled(vector_of(ty, lanes.iter().copied()))),
            Expr::Copy(a) | Expr::Convert(Conversion::Bitcast, a) => self.read(a),
            Expr::Index(op, a, b) => {
                let (op, b) = op.on_integers(b);
                self.scalar_binary(op, ty, self.read(a), self.operand(b))
            }
            Expr::ToIndex(a) | Expr::FromIndex(a) => self.convert(Conversion::Numeric, a, ty),
            Expr::Load(address, cell, lanes) => self.load(class, address, cell, lanes),
            Expr::Gather(ref addresses, cell) => self.gather(addresses, cell),
            Expr::Splat(a) => self.splat(ty, self.read(a)),
            Expr::Lane(a, lane) => match self.bindings[a.index()].slot {
                Some(slot) => Value::Cell(slot.plus(lane * lane_bytes(ty))),
                None => self.lane(ty, self.read(a), lane),
            },
            Expr::Shuffle(a, b, ref picks) => self.shuffle(ty, self.read(a), self.read(b), picks),
            Expr::Unary(op, a) => self.packed_unary(op, ty, self.read(a)),
            Expr::Binary(op, a, b) => {
                let [a, b] = [a, b].map(|reg| self.read(reg));
                match (op, class) {
                    (Binary::Div | Binary::DivUnsigned, Class::Scalar(Type::I32 | Type::I64)) => {
                        self.scalar_binary(op, ty, a, b)
                    }
                    _ if self.is_packed(class, &[a, b]) => self.packed_binary(op, ty, a, b),
                    _ => self.scalar_binary(op, ty, a, b),
                }
            }
            Expr::Compare(relation, a, b) => {
                let (class, [a, b]) = (self.classes[a.index()], [a, b].map(|reg| self.read(reg)));
                if self.is_packed(class, &[a, b]) {
                    self.packed_compare(relation, class.element(), a, b)
                } else {
                    self.test(relation, ty, a, b)
                }
            }
            Expr::MulAdd(a, b, c) => self.multiply_add(ty, [a, b, c].map(|reg| self.read(reg))),
            Expr::Select(mask, a, b) => {
                let [mask, a, b] = [mask, a, b].map(|reg| self.read(reg));
                if self.is_packed(class, &[mask, a, b]) {
                    self.packed_select(ty, mask, a, b)
                } else {
                    self.scalar_select(ty, mask, a, b)
                }
            }
            Expr::Convert(conversion, a) => self.convert(conversion, a, ty),
        }
    }

    fn convert(&mut self, conversion: Conversion, source: Reg, to: Type) -> Value {
        match (self.classes[source.index()], self.read(source)) {
            (class, value) if class.element() == to => value,
            (Class::Vector(from), value) => self.packed_convert(conversion, from, to, value),
            (class, value) => self.scalar_convert(conversion, class.element(), to, value),
        }
    }
}
