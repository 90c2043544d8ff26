//! Choosing instructions for statements.

use rustc_hash::FxHashMap;
use xlift_gpu::ir::{Kernel, Operand, Reg, Stmt, Type};

use super::needs_table;
use super::tree::{CLASSES, Entry, Instruction, Label, Opcode, Register, Registers, Suffix, Value};

pub fn entry(kernel: &Kernel) -> Entry {
    let mut selector = Selector::new(kernel);
    selector.block(&kernel.body);
    selector.finish(kernel.symbol())
}

pub struct Selector<'a> {
    pub kernel: &'a Kernel,
    pub body: Vec<Instruction>,
    /// The addresses of buffers that the enclosing blocks have loaded, outermost first.
    pub bases: Vec<FxHashMap<usize, Register>>,
    registers: Vec<Option<Register>>,
    counts: [u32; 5],
    labels: u32,
}

impl<'a> Selector<'a> {
    pub fn new(kernel: &'a Kernel) -> Self {
        let registers = vec![None; kernel.registers.len()];
        Self { kernel, body: Vec::new(), bases: Vec::new(), registers, counts: [0; 5], labels: 0 }
    }

    pub fn finish(self, name: String) -> Entry {
        let Kernel { scalars, shared_bytes, threads, .. } = *self.kernel;
        let buffers = if needs_table(self.kernel) { 1 } else { self.kernel.buffers };
        Entry { name, buffers, scalars, shared_bytes, threads, registers: self.counts, body: self.body }
    }

    pub fn fresh(&mut self, class: Type) -> Register {
        let count = &mut self.counts[CLASSES.iter().take_while(|&&other| other != class).count()];
        *count += 1;
        Register { class, number: *count - 1 }
    }

    pub fn register(&mut self, reg: Reg) -> Register {
        let register = self.registers[reg.index()].unwrap_or_else(|| self.fresh(self.kernel.registers[reg.index()]));
        *self.registers[reg.index()].insert(register)
    }

    pub fn value(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Constant(ty, bits) if ty != Type::Bool => Value::Constant(ty, bits),
            _ => self.in_register(operand).into(),
        }
    }

    pub fn in_register(&mut self, operand: Operand) -> Register {
        match operand {
            Operand::Reg(reg) => self.register(reg),
            Operand::Constant(ty, bits) => {
                self.compute(Opcode::Mov, Suffix::unsigned(ty), ty, &[Value::Constant(ty, bits)])
            }
        }
    }

    pub fn in_registers(&mut self, operands: &[Operand]) -> Registers {
        operands.iter().map(|&operand| self.in_register(operand)).collect()
    }

    pub fn emit(&mut self, opcode: Opcode, suffix: Suffix, result: Register, operands: &[Value]) {
        self.body.push(Instruction::Compute(opcode, suffix, result, operands.into()));
    }

    /// Emits an instruction whose result is a new register of this class.
    pub fn compute(&mut self, opcode: Opcode, suffix: Suffix, class: Type, operands: &[Value]) -> Register {
        let result = self.fresh(class);
        self.emit(opcode, suffix, result, operands);
        result
    }

    fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    fn jump_unless(&mut self, condition: Operand) -> Label {
        let (condition, label) = (self.in_register(condition), self.label());
        self.body.push(Instruction::JumpUnless(condition, label));
        label
    }

    fn block(&mut self, statements: &[Stmt]) {
        self.bases.push(FxHashMap::default());
        statements.iter().for_each(|statement| self.statement(statement));
        self.bases.pop();
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Let(reg, expr) => {
                let result = self.register(*reg);
                self.expression(result, *expr);
            }
            Stmt::Set(reg, operand) => {
                let result = self.register(*reg);
                self.copy(result, *operand);
            }
            Stmt::Load(regs, address, cell) => self.load(regs, *address, *cell),
            Stmt::Store(address, cell, values) => self.store(*address, *cell, values),
            Stmt::Atomic(old, atomic, address, value) => self.atomic(*old, *atomic, *address, *value),
            Stmt::Barrier => self.body.push(Instruction::Barrier),
            Stmt::MatrixMultiply { element, result, a, b, c } => {
                let fragments = [&result.map(Operand::Reg)[..], a, b, c].map(|fragment| self.in_registers(fragment));
                self.body.push(Instruction::Mma(*element, Box::new(fragments)));
            }
            Stmt::If(condition, then, otherwise) => {
                let mut end = self.jump_unless(*condition);
                self.block(then);
                if !otherwise.is_empty() {
                    let second = std::mem::replace(&mut end, self.label());
                    self.body.extend([Instruction::Jump(end), Instruction::Label(second)]);
                    self.block(otherwise);
                }
                self.body.push(Instruction::Label(end));
            }
            Stmt::While { head, condition, body } => {
                let top = self.label();
                self.body.push(Instruction::Label(top));
                self.block(head);
                let end = self.jump_unless(*condition);
                self.block(body);
                self.body.extend([Instruction::Jump(top), Instruction::Label(end)]);
            }
        }
    }
}
