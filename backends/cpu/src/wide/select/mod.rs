//! Instruction selection.
//!
//! Floats and vectors are computed in vector registers, and indices in general ones. A scalar integer is computed
//! where its operands are: the bits of a float stay in a vector register, and a loaded index stays in a general one.

mod control;
mod integer;
mod logic;
mod mask;
mod memory;
mod packed;
mod primitive;
mod scalar;
mod shuffle;
mod survey;
mod value;

use iced_x86::Code;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use xlift_codegen::kernel::{Binary, Conversion, Type};

pub(crate) use self::primitive::has_primitive;
use self::scalar::Test;
use self::survey::{Usage, survey};
use self::value::Value;
use super::instructions::Packed;
use super::machine::{Arg, Encoding, Form, Guard, Inst, Kind, Memory, Op, Program, Var, View, Width};
use crate::loops::bytes::{MOST_VECTOR_BYTES, lane_bytes, vector_of};
use crate::loops::{Class, Expr, Operand, Procedure, Reg};

/// The numbers of `rdi`, `rsi`, `rdx` and `rcx`.
const ARGUMENT_REGISTERS: [u8; 4] = [7, 6, 2, 1];

/// Gives nothing for a procedure that makes a call.
pub(super) fn select(procedure: &Procedure, encoding: Encoding) -> Option<Program> {
    let count = procedure.classes.len();
    let mut selector = Selector {
        encoding,
        classes: &procedure.classes,
        usages: survey(procedure)?,
        bindings: vec![Binding::default(); count],
        insts: Vec::with_capacity(2 * count),
        variables: Vec::with_capacity(2 * count),
        lanes: 1,
        width: Width::Xmm,
        labels: 0,
        epoch: 0,
        turn: 0,
        tests: Vec::new(),
        pool: IndexSet::default(),
        hoisted: Vec::new(),
        scope: None,
        streams: false,
    };
    selector.block(&procedure.body);
    let Selector { mut insts, variables, labels, pool, streams, .. } = selector;
    insts.push(Inst::Return(0));
    let widest = drop_unread(&mut insts, &variables);
    let kinds = variables.iter().map(|variable| variable.kind).collect();
    let pool = pool.iter().map(|vector| &vector[..encoding.vector_bytes()]).collect::<Vec<_>>().concat();
    Some(Program { encoding, widest, insts, kinds, labels: labels as usize, pool, streams })
}

/// Drops the ops whose work a later one has taken over. Returns the widest vector that the rest use.
fn drop_unread(insts: &mut Vec<Inst>, variables: &[Variable]) -> Width {
    let (mut is_read, mut widest) = (vec![false; variables.len()], Width::Xmm);
    let is_needed = |op: &Op, is_read: &[bool]| {
        op.result.is_none_or(|result| is_read[result.var.index()] || variables[result.var.index()].assigned)
    };
    for inst in insts.iter().rev() {
        if let Inst::Op(op) = inst
            && is_needed(op, &is_read)
        {
            op.for_each_source(|var| is_read[var.index()] = true);
            widest = op.views().map(|view| view.width).fold(widest, Width::max);
        }
    }
    insts.retain(|inst| !matches!(inst, Inst::Op(op) if !is_needed(op, &is_read)));
    widest
}

/// What one register of loop IR has become.
#[derive(Clone, Default)]
struct Binding {
    value: Option<Value>,
    /// The epoch and the turn in which it was defined.
    epoch: u32,
    turn: u32,
    /// The memory that it was loaded from, which its one reader may read instead in that epoch.
    origin: Option<Value>,
    /// A copy on the stack, of a vector that is read lane by lane.
    slot: Option<Memory>,
}

struct Variable {
    kind: Kind,
    /// Whether a `Set` writes it, so that its present value must be copied to be kept.
    assigned: bool,
    /// The narrow cells that its lanes were spread from, their size, and the epoch in which they may stand in for it.
    cells: Option<(Arg, u8, u32)>,
}

/// The innermost loop, before which the constants of its body are loaded.
struct Scope {
    /// The number of its first label.
    id: u32,
    loads: Vec<Op>,
}

struct Selector<'a> {
    encoding: Encoding,
    classes: &'a [Class],
    usages: Vec<Usage<'a>>,
    bindings: Vec<Binding>,
    insts: Vec<Inst>,
    variables: Vec<Variable>,
    /// The lanes that matter in what is being computed.
    lanes: usize,
    /// The narrowest vector that holds them.
    width: Width,
    labels: u32,
    /// Counts the stores, labels, jumps and assignments to general registers. No load moves past one.
    epoch: u32,
    /// Counts the other assignments.
    turn: u32,
    tests: Vec<Test>,
    pool: IndexSet<[u8; MOST_VECTOR_BYTES], FxBuildHasher>,
    /// For each vector of the pool, as such and as a mask: the scope that last loaded it, and the number of that load.
    hoisted: Vec<[Option<(u32, usize)>; 2]>,
    scope: Option<Scope>,
    streams: bool,
}

impl<'a> Selector<'a> {
    fn lane_count(&self, ty: Type) -> usize {
        self.encoding.vector_bytes() / lane_bytes(ty)
    }

    /// Selects instructions for this many leading lanes.
    fn on_lanes<T>(&mut self, ty: Type, lanes: usize, select: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (self.lanes, self.width);
        (self.lanes, self.width) = (lanes, Width::of_lanes(ty, lanes));
        let result = select(self);
        (self.lanes, self.width) = outer;
        result
    }

    /// The form of an instruction for the lanes that matter.
    fn code(&self, instruction: Packed) -> Code {
        instruction.code(self.encoding, self.width)
    }

    fn variable(&mut self, kind: Kind) -> Var {
        self.variables.push(Variable { kind, assigned: false, cells: None });
        Var(self.variables.len() as u32 - 1)
    }

    fn push(&mut self, form: Form, result: Option<View>, arguments: &[Arg]) {
        let mut sources = [Arg::None; 3];
        sources[..arguments.len()].copy_from_slice(arguments);
        self.insts.push(Inst::Op(Op { form, result, sources, guard: None }));
    }

    /// Limits the last op to the lanes of a mask.
    fn guard(&mut self, guard: Guard) {
        let Some(Inst::Op(op)) = self.insts.last_mut() else { unreachable!("an op comes before its guard") };
        op.guard = Some(guard);
    }

    /// Adds an op with a new variable as its result.
    fn op(&mut self, form: Form, width: Width, sources: &[Arg]) -> View {
        let result = self.variable(Kind::Value(width.bank())).view(width);
        self.push(form, Some(result), sources);
        result
    }

    /// Adds `code result, sources...`, where the source at `flexible` may be in memory.
    fn plain(&mut self, code: Code, width: Width, flexible: u8, sources: &[Arg]) -> View {
        self.op(Form::Plain(code, Some(flexible)), width, sources)
    }

    fn read(&self, reg: Reg) -> Value {
        let binding = &self.bindings[reg.index()];
        let origin = binding.origin.filter(|_| binding.epoch == self.epoch);
        origin.or(binding.value).expect("a register is defined before it is read")
    }

    /// What defines a register of few reads, if its operands are still what they were. A reader may then do that work
    /// as part of its own.
    fn recent(&self, mut reg: Reg, most_reads: u32) -> Option<&'a Expr> {
        // A float's bits are often cast there and back.
        for _ in 0..3 {
            let Usage { definition, reads, assigned, .. } = self.usages[reg.index()];
            let Binding { epoch, turn, .. } = self.bindings[reg.index()];
            match definition.filter(|_| !assigned && reads <= most_reads)? {
                _ if (epoch, turn) != (self.epoch, self.turn) => break,
                &Expr::Convert(Conversion::Bitcast, source) => reg = source,
                expr => return Some(expr),
            }
        }
        None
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
        let Usage { reads, lane_reads, assigned, .. } = self.usages[reg.index()];
        let mut origin = None;
        let kept = match value {
            _ if assigned => {
                // A scalar integer stays in the kind of register that it starts in.
                let is_packed = class != Class::Index && self.is_in_vector(value);
                let var = self.copy(if is_packed { Class::Vector(class.element()) } else { class }, value);
                self.variables[var.index()].assigned = true;
                Value::Var(var)
            }
            Value::Extended(Memory::Slot(..)) if reads == 1 => value,
            // If the reader takes the memory as its operand, this load is left unread.
            Value::Cell(Memory::At { .. }) | Value::Row(Memory::At { .. }) | Value::Splat(_) | Value::Extended(_) => {
                origin = (reads == 1).then_some(value);
                Value::Var(self.copy(class, value))
            }
            Value::Var(_) | Value::Mask(_) if class == Class::Index => self.settle(Type::I64, value),
            _ => self.snapshot(value),
        };
        let slot = (lane_reads > 1 && !assigned).then(|| self.spill(class.element(), kept));
        self.bindings[reg.index()] = Binding { value: Some(kept), epoch: self.epoch, turn: self.turn, origin, slot };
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
            Expr::Lanes(ref lanes) => Value::Row(Memory::Pool(self.pooled(vector_of(ty, lanes.iter().copied())))),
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
            Expr::Shuffle(a, b, ref picks) => {
                let shuffled = self.shuffle(ty, self.read(a), self.read(b), &picks[..picks.len().min(self.lanes)]);
                self.detached(ty, picks.len(), shuffled)
            }
            Expr::Compress(mask, a) => {
                self.on_lanes(ty, self.lane_count(ty), |this| this.compress(ty, this.read(mask), this.read(a)))
            }
            Expr::Count(mask) => {
                let ty = self.classes[mask.index()].element();
                self.on_lanes(ty, self.lane_count(ty), |this| this.count(ty, this.read(mask)))
            }
            Expr::Unary(op, a) => self.packed_unary(op, ty, self.read(a)),
            Expr::Binary(op, a, b) => self.binary(op, class, a, b),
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
                let [mask, a, b] = [self.fresh_mask(mask), self.read(a), self.read(b)];
                if self.is_packed(class, &[mask, a, b]) {
                    self.packed_select(ty, mask, a, b)
                } else {
                    self.scalar_select(ty, mask, a, b)
                }
            }
            Expr::Convert(conversion, a) => self.convert(conversion, a, ty),
            Expr::Primitive(primitive, a, b) => self.primitive(primitive, ty, a, b),
        }
    }

    /// A shuffle's result, in a register if its readers take more lanes than its source may have in memory.
    fn detached(&mut self, ty: Type, lanes: usize, value: Value) -> Value {
        match value {
            Value::Row(_) if lanes < self.lanes => self.on_lanes(ty, lanes, |this| this.in_vector(ty, value).into()),
            _ => value,
        }
    }

    /// Mask registers are few, so a comparison moves down to its only reader.
    fn fresh_mask(&mut self, mask: Reg) -> Value {
        match (self.read(mask), self.recent(mask, 1)) {
            (Value::Mask(_), Some(compare @ Expr::Compare(..))) => self.expression(self.classes[mask.index()], compare),
            (value, _) => value,
        }
    }

    fn binary(&mut self, op: Binary, class: Class, first: Reg, second: Reg) -> Value {
        let (ty, [a, b]) = (class.element(), [first, second].map(|reg| self.read(reg)));
        let fused = match (op, class) {
            (Binary::Div | Binary::DivUnsigned, Class::Scalar(Type::I32 | Type::I64)) => {
                return self.scalar_binary(op, ty, a, b);
            }
            _ if !self.is_packed(class, &[a, b]) => return self.scalar_binary(op, ty, a, b),
            (Binary::Mul, _) if ty == Type::I64 => return self.multiply_longs([first, second]),
            (Binary::And | Binary::Or | Binary::Xor, Class::Vector(_)) => self.fused_logic(op, ty, first, second),
            _ => None,
        };
        fused.unwrap_or_else(|| self.packed_binary(op, ty, a, b))
    }

    fn convert(&mut self, conversion: Conversion, source: Reg, to: Type) -> Value {
        match (self.classes[source.index()], self.read(source)) {
            (class, value) if class.element() == to => value,
            (class, mask @ Value::Mask(_))
                if conversion == Conversion::Numeric && !to.is_float() && !class.element().is_float() =>
            {
                mask
            }
            (Class::Vector(from), value) => self.packed_convert(conversion, from, to, value),
            (class, value) => self.scalar_convert(conversion, class.element(), to, value),
        }
    }
}
