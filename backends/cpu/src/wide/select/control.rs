//! Statements, loops and branches.

use iced_x86::Code::{self, Jmp_rel32_64};
use xlift_codegen::kernel::{Relation, Type};

use super::scalar::Flags;
use super::{Scope, Selector, Value};
use crate::loops::{Address, Class, Condition, Operand, Reg, Stmt};
use crate::wide::instructions::{STORE, STREAM};
use crate::wide::machine::{Arg, Bank, Form, Inst, Label, Memory, Width};

/// How often a loop is taken to repeat if its bounds are not known.
const USUAL_TRIPS: f32 = 16.0;
/// No loop counts for more, so that a long loop does not take every register from its neighbours.
const MOST_TRIPS: f32 = 64.0;

impl Selector<'_> {
    pub(super) fn block(&mut self, block: &[Stmt]) {
        for statement in block {
            match *statement {
                Stmt::Let(reg, _) | Stmt::Set(reg, _) if self.usages[reg.index()].lanes == 0 => {}
                Stmt::Let(reg, ref expr) => self.on_lanes_of(reg, |this| this.define(reg, expr)),
                Stmt::Set(target, source) => {
                    let Value::Var(var) = self.read(target) else { unreachable!("what is assigned is a variable") };
                    let class = self.classes[target.index()];
                    let class = if self.is_in_vector(Value::Var(var)) { Class::Vector(class.element()) } else { class };
                    let (source, width) = self.on_lanes_of(target, |this| this.movable(class, this.read(source)));
                    self.push(Form::Move, Some(var.view(width)), &[source]);
                    self.variables[var.index()].cells = None;
                    if width.bank() == Bank::General { self.epoch += 1 } else { self.turn += 1 }
                }
                Stmt::Store(address, cell, lanes, value) => {
                    let class = self.classes[value.index()];
                    self.on_lanes(class.element(), lanes, |this| this.store(class, address, cell, this.read(value)));
                    self.epoch += 1;
                }
                Stmt::Stream(address, value) => self.on_lanes_of(value, |this| this.stream(address, value)),
                Stmt::Prefetch(address) => self.prefetch(address),
                Stmt::For { counter, start, end, step, ref body } => self.counted_loop(counter, start, end, step, body),
                Stmt::While { ref head, condition, ref body, cold: false } => self.while_loop(head, condition, body),
                Stmt::While { ref head, condition, ref body, cold: true } => self.cold_loop(head, condition, body),
                Stmt::If(condition, ref then, ref otherwise) => self.branch(condition, then, otherwise),
                Stmt::Call(..) => unreachable!("a procedure with a call is declined"),
                Stmt::Return(status) => self.mark(Inst::Return(status)),
            }
        }
    }

    fn on_lanes_of<T>(&mut self, reg: Reg, select: impl FnOnce(&mut Self) -> T) -> T {
        self.on_lanes(self.classes[reg.index()].element(), self.usages[reg.index()].lanes, select)
    }

    fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    fn mark(&mut self, inst: Inst) {
        self.insts.push(inst);
        self.epoch += 1;
    }

    fn jump(&mut self, code: Code, target: Label) {
        self.mark(Inst::Jump(code, target));
    }

    fn condition(&mut self, condition: Condition) -> Flags {
        match condition {
            Condition::Below(a, b) => self.compare(Relation::Below, Type::I64, self.read(a), self.operand(b)),
            Condition::Any(mask, lanes) => match self.classes[mask.index()] {
                Class::Vector(ty) => self.on_lanes(ty, lanes, |this| this.any(ty, this.read(mask), lanes)),
                class => self.flags(class.element(), self.read(mask)),
            },
        }
    }

    /// Adds a loop, with the loads of its constants before it. `body` gets the label to jump back to.
    fn repeat(&mut self, trips: f32, body: impl FnOnce(&mut Self, Label)) {
        let (start, top) = (self.insts.len(), self.label());
        let outer = self.scope.replace(Scope { id: top.0, loads: Vec::new() });
        self.epoch += 1;
        body(self, top);
        let innermost = !self.insts[start..].iter().any(|inst| matches!(inst, Inst::EnterLoop { trips: 2.0.., .. }));
        let entry = [Inst::EnterLoop { trips, aligned: innermost && trips >= USUAL_TRIPS }, Inst::Label(top)];
        let loads = std::mem::replace(&mut self.scope, outer).map_or_else(Vec::new, |scope| scope.loads);
        self.insts.splice(start..start, loads.into_iter().map(Inst::Op).chain(entry));
        self.mark(Inst::LeaveLoop);
    }

    fn counted_loop(&mut self, counter: Reg, start: Operand, end: Operand, step: i32, body: &[Stmt]) {
        let bound = self.settle(Type::I64, self.operand(end));
        let var = self.copy(Class::Index, self.operand(start));
        self.bindings[counter.index()].value = Some(Value::Var(var));
        let test = |this: &mut Self| this.compare(Relation::Lt, Type::I64, Value::Var(var), bound);
        let exit = self.label();
        let trips = match (start, end) {
            (Operand::Constant(start), Operand::Constant(end)) if start < end => {
                (end.abs_diff(start).div_ceil(step as u64) as f32).min(MOST_TRIPS)
            }
            _ => {
                let runs = test(self);
                self.jump(runs.jump_unless, exit);
                USUAL_TRIPS
            }
        };
        self.repeat(trips, |this, top| {
            this.block(body);
            let next = Memory::At { base: var, index: None, offset: step };
            this.push(Form::Plain(Code::Lea_r64_m, Some(0)), Some(var.view(Width::Qword)), &[next.into()]);
            let runs = test(this);
            this.jump(runs.jump_if, top);
        });
        self.mark(Inst::Label(exit));
    }

    fn while_loop(&mut self, head: &[Stmt], condition: Condition, body: &[Stmt]) {
        let exit = self.label();
        self.repeat(USUAL_TRIPS, |this, top| {
            this.block(head);
            let holds = this.condition(condition);
            this.jump(holds.jump_unless, exit);
            this.block(body);
            this.jump(Jmp_rel32_64, top);
        });
        self.mark(Inst::Label(exit));
    }

    /// The head belongs to the code around it, and the body reads its constants from the pool.
    fn cold_loop(&mut self, head: &[Stmt], condition: Condition, body: &[Stmt]) {
        let (top, inside) = (self.label(), self.label());
        self.mark(Inst::EnterLoop { trips: 1.0, aligned: false });
        self.mark(Inst::Label(top));
        self.block(head);
        let holds = self.condition(condition);
        self.jump(holds.jump_if, inside);
        let scope = self.scope.take();
        self.mark(Inst::EnterCold);
        self.mark(Inst::Label(inside));
        self.block(body);
        self.jump(Jmp_rel32_64, top);
        self.mark(Inst::LeaveCold);
        self.scope = scope;
        self.mark(Inst::LeaveLoop);
    }

    /// Only an aligned store can pass the caches.
    fn stream(&mut self, address: Address, value: Reg) {
        let (memory, ty) = (self.address(address), self.classes[value.index()].element());
        let (base, vector) =
            (self.plain(Code::Lea_r64_m, Width::Qword, 0, &[memory.into()]), self.in_vector(ty, self.read(value)));
        let sources = [Memory::At { base: base.var, index: None, offset: 0 }.into(), vector.into()];
        let (unaligned, exit) = (self.label(), self.label());
        let low_bits = Arg::Immediate(self.width.bytes() as i32 - 1, Width::Qword);
        self.push(Form::Plain(Code::Test_rm64_imm32, Some(0)), None, &[base.into(), low_bits]);
        self.jump(Flags::NOT_ZERO.jump_if, unaligned);
        self.push(Form::Plain(self.code(STREAM), Some(0)), None, &sources);
        self.jump(Jmp_rel32_64, exit);
        self.mark(Inst::Label(unaligned));
        self.push(Form::Plain(self.code(STORE), Some(0)), None, &sources);
        self.mark(Inst::Label(exit));
        self.streams = true;
    }

    fn branch(&mut self, condition: Condition, then: &[Stmt], otherwise: &[Stmt]) {
        let (second, exit) = (self.label(), self.label());
        let holds = self.condition(condition);
        self.jump(holds.jump_unless, second);
        self.block(then);
        if !otherwise.is_empty() {
            self.jump(Jmp_rel32_64, exit);
        }
        self.mark(Inst::Label(second));
        self.block(otherwise);
        self.mark(Inst::Label(exit));
    }
}
