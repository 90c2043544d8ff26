//! Statements in CLIF. Loop IR is structured, so SSA form needs no search: the registers that a loop or a branch
//! assigns are the parameters of the blocks where its paths meet.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    Block, BlockArg, ExtFuncData, ExternalName, InstBuilder, StackSlotData, StackSlotKind, UserExternalName, Value,
};
use smallvec::SmallVec;

use super::memory::UNALIGNED;
use super::translator::{Calls, Held, Translator, type_of};
use crate::loops::{Address, Callee, Condition, Operand, Reg, Stmt};

impl Translator<'_> {
    pub(super) fn block(&mut self, block: &[Stmt]) {
        for statement in block {
            match *statement {
                Stmt::Let(reg, ref expr) => {
                    self.held[reg.index()] = Some(self.expression(type_of(self.classes[reg.index()]), expr));
                }
                Stmt::Set(target, source) => self.held[target.index()] = self.held[source.index()],
                Stmt::Store(address, cell, lanes, value) => {
                    let value = self.value(value);
                    self.store(address, cell, lanes, value);
                }
                Stmt::Stream(address, value) => {
                    let value = self.value(value);
                    let pointer = self.pointer(address);
                    self.ins().store(UNALIGNED, value, pointer, 0);
                }
                Stmt::Prefetch(_) => {}
                Stmt::For { counter, start, end, step, ref body } => self.counted_loop(counter, start, end, step, body),
                Stmt::While { ref head, condition, ref body, cold } => self.while_loop(head, condition, body, cold),
                Stmt::If(condition, ref then, ref otherwise) => self.branch(condition, [then, otherwise]),
                Stmt::Call(callee, ref addresses, arguments) => self.call(callee, addresses, arguments),
                Stmt::Return(status) => {
                    self.leave(status);
                    let unreachable = self.new_block();
                    self.enter(unreachable);
                }
            }
        }
    }

    /// Ends the function.
    pub(super) fn finish(mut self) {
        self.leave(0);
        if let Some(Calls { failure, .. }) = self.calls {
            self.cold = true;
            self.enter(failure);
            let status = self.cursor.func.dfg.block_params(failure)[0];
            self.ins().return_(&[status]);
        }
    }

    fn leave(&mut self, status: u32) {
        let status = self.constant(I32, status.into());
        self.ins().return_(&[status]);
    }

    fn new_block(&mut self) -> Block {
        self.cursor.func.dfg.make_block()
    }

    pub(super) fn enter(&mut self, block: Block) {
        self.cursor.func.layout.append_block(block);
        if self.cold {
            self.cursor.func.layout.set_cold(block);
        }
        self.cursor.goto_bottom(block);
    }

    /// Enters a block whose parameters are the values of these registers.
    fn enter_with(&mut self, block: Block, carried: &[Reg]) {
        self.enter(block);
        for reg in carried {
            let parameter = self.cursor.func.dfg.append_block_param(block, type_of(self.classes[reg.index()]));
            self.held[reg.index()] = Some(Held::Value(parameter));
        }
    }

    fn arguments(&mut self, carried: &[Reg]) -> SmallVec<[BlockArg; 8]> {
        carried.iter().map(|&reg| self.value(reg).into()).collect()
    }

    fn jump(&mut self, target: Block, carried: &[Reg]) {
        let arguments = self.arguments(carried);
        self.ins().jump(target, &arguments);
    }

    /// The registers from outside these blocks that they assign.
    fn carried(&self, blocks: &[&[Stmt]]) -> Vec<Reg> {
        let mut carried = Vec::new();
        for block in blocks {
            Stmt::walk(block, &mut |statement| {
                if let &Stmt::Set(target, _) = statement
                    && self.held[target.index()].is_some()
                {
                    carried.push(target);
                }
            });
        }
        carried.sort_unstable();
        carried.dedup();
        carried
    }

    fn condition(&mut self, condition: Condition) -> Value {
        match condition {
            Condition::Below(a, b) => {
                let (a, b) = (self.value(a), self.operand(b));
                self.ins().icmp(IntCC::UnsignedLessThan, a, b)
            }
            Condition::Any(mask, lanes) => {
                let mask = self.truth(mask);
                let ty = self.type_of_value(mask);
                if !ty.is_vector() {
                    mask
                } else if lanes == ty.lane_count() as usize {
                    self.ins().vany_true(mask)
                } else {
                    let (signs, leading) = (self.ins().vhigh_bits(I32, mask), self.constant(I32, (1 << lanes) - 1));
                    self.ins().band(signs, leading)
                }
            }
        }
    }

    fn counted_loop(&mut self, counter: Reg, start: Operand, end: Operand, step: i32, body: &[Stmt]) {
        let mut carried = self.carried(&[body]);
        let results = carried.len();
        carried.push(counter);
        let (top, exit) = (self.new_block(), self.new_block());
        let (first, bound) = (self.operand(start), self.operand(end));
        let test = |this: &mut Self, next: Value, known_to_run: bool| {
            this.held[counter.index()] = Some(Held::Value(next));
            let arguments = this.arguments(&carried);
            if known_to_run {
                this.ins().jump(top, &arguments);
            } else {
                let runs = this.ins().icmp(IntCC::SignedLessThan, next, bound);
                this.ins().brif(runs, top, &arguments, exit, &arguments[..results]);
            }
        };
        test(self, first, matches!((start, end), (Operand::Constant(start), Operand::Constant(end)) if start < end));
        self.enter_with(top, &carried);
        self.block(body);
        let (present, step) = (self.value(counter), self.ins().iconst(I64, i64::from(step)));
        let next = self.ins().iadd(present, step);
        test(self, next, false);
        self.enter_with(exit, &carried[..results]);
    }

    fn while_loop(&mut self, head: &[Stmt], condition: Condition, body: &[Stmt], cold: bool) {
        let carried = self.carried(&[head, body]);
        let (top, inside, exit) = (self.new_block(), self.new_block(), self.new_block());
        self.jump(top, &carried);
        self.enter_with(top, &carried);
        self.block(head);
        let holds = self.condition(condition);
        self.ins().brif(holds, inside, &[], exit, &[]);
        self.side_path(inside, body, cold, top, &carried);
        self.enter(exit);
    }

    fn branch(&mut self, condition: Condition, arms: [&[Stmt]; 2]) {
        let carried = self.carried(&arms);
        let (starts, exit) = ([self.new_block(), self.new_block()], self.new_block());
        let holds = self.condition(condition);
        self.ins().brif(holds, starts[0], &[], starts[1], &[]);
        for (start, arm) in starts.into_iter().zip(arms) {
            self.side_path(start, arm, matches!(arm.last(), Some(Stmt::Return(1..))), exit, &carried);
        }
        self.enter_with(exit, &carried);
    }

    /// Translates statements that lead from `start` to `target`, then forgets what they assigned.
    fn side_path(&mut self, start: Block, statements: &[Stmt], cold: bool, target: Block, carried: &[Reg]) {
        let before: SmallVec<[Held; 8]> = carried.iter().map(|&reg| self.held(reg)).collect();
        let was_cold = self.cold;
        self.cold |= cold;
        self.enter(start);
        self.block(statements);
        self.jump(target, carried);
        self.cold = was_cold;
        for (reg, held) in carried.iter().zip(before) {
            self.held[reg.index()] = Some(held);
        }
    }

    fn call(&mut self, callee: Callee, addresses: &[Address], arguments: [Operand; 3]) {
        let function = &mut *self.cursor.func;
        let Calls { signature, array, failure } = *self.calls.get_or_insert_with(|| {
            let failure = function.dfg.make_block();
            function.dfg.append_block_param(failure, I32);
            let array = function.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3));
            let signature = function.signature.clone();
            Calls { signature: function.import_signature(signature), array, failure }
        });
        let size = &mut function.sized_stack_slots[array].size;
        *size = (*size).max(8 * addresses.len() as u32);

        let array = self.ins().stack_addr(I64, array, 0);
        for (offset, &address) in (0..).step_by(8).zip(addresses) {
            let pointer = self.pointer(address);
            self.ins().store(UNALIGNED, pointer, array, offset);
        }
        let [a, b, c] = arguments.map(|argument| self.operand(argument));
        let call = match callee {
            Callee::Procedure(number) => {
                let function = &mut *self.cursor.func;
                let name = function.declare_imported_user_function(UserExternalName::new(0, number as u32));
                let callee =
                    ExtFuncData { name: ExternalName::user(name), signature, colocated: true, patchable: false };
                let callee = function.import_function(callee);
                self.ins().call(callee, &[array, a, b, c])
            }
            Callee::Pointer(pointer) => {
                let pointer = self.value(pointer);
                self.ins().call_indirect(signature, pointer, &[array, a, b, c])
            }
        };
        let (status, next) = (self.cursor.func.dfg.first_result(call), self.new_block());
        self.ins().brif(status, failure, &[status.into()], next, &[]);
        self.enter(next);
    }
}
