//! Values that may not be in a register yet, and how they become the operands of instructions.

use iced_x86::Code::*;
use xlift_codegen::kernel::Type;

use super::{Selector, sized};
use crate::loops::Class;
use crate::loops::bytes::vector_of;
use crate::wide::VECTOR_BYTES;
use crate::wide::machine::{Arg, Form, Inst, Kind, Memory, Op, Var, View, Width};

/// The result of an expression. Its reader knows the type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Value {
    Var(Var),
    /// These bits, in every lane.
    Constant(u64),
    /// A scalar in memory.
    Cell(Memory),
    /// A vector in memory.
    Row(Memory),
    /// A 32-bit integer in memory, extended with its sign.
    Extended(Memory),
    /// The scalar mask from the comparison of this number. Each reader compares anew, and uses the flags.
    Test(u32),
}

impl From<View> for Value {
    fn from(view: View) -> Self {
        Self::Var(view.var)
    }
}

impl Value {
    /// A scalar constant, if it fits in an instruction.
    pub(super) fn immediate(self, ty: Type) -> Option<Arg> {
        let Self::Constant(bits) = self else { return None };
        Some(Arg::Immediate(ty.signed(bits).try_into().ok()?, Width::of(ty)))
    }
}

impl Selector<'_> {
    pub(super) fn is_in_vector(&self, value: Value) -> bool {
        matches!(value, Value::Var(var) if self.variables[var.index()].kind != Kind::General)
    }

    pub(super) fn pooled(&mut self, bytes: [u8; VECTOR_BYTES]) -> Memory {
        let (number, _) = self.pool.insert_full(bytes);
        self.hoisted.resize(self.pool.len(), None);
        Memory::Pool((number * VECTOR_BYTES) as u32)
    }

    fn pooled_splat(&mut self, ty: Type, bits: u64) -> Memory {
        self.pooled(bytemuck::cast([sized(ty, (bits & 0xffff_ffff) * 0x1_0000_0001, bits).to_le(); 4]))
    }

    /// A vector of 32-bit constants.
    pub(super) fn constant_lanes(&mut self, lanes: impl IntoIterator<Item = u64>) -> Arg {
        let row = Value::Row(self.pooled(vector_of(Type::I32, lanes)));
        self.vector(Type::I32, row)
    }

    /// A vector of the pool, as a variable that lives through the innermost loop and no longer.
    fn hoist(&mut self, offset: u32) -> Arg {
        let (memory, number) = (Memory::Pool(offset).into(), offset as usize / VECTOR_BYTES);
        let Some(mut scope) = self.scope.take() else { return memory };
        let var = match self.hoisted[number] {
            Some((id, var)) if id == scope.id => var,
            _ => {
                let var = self.variable(Kind::Constant(offset));
                let sources = [memory, Arg::None, Arg::None];
                scope.loads.push(Inst::Op(Op { form: Form::Move, result: Some(var.view(Width::Ymm)), sources }));
                self.hoisted[number] = Some((scope.id, var));
                var
            }
        };
        self.scope = Some(scope);
        var.view(Width::Ymm).into()
    }

    /// A vector variable, or all the bytes of one in memory.
    pub(super) fn vector(&mut self, ty: Type, value: Value) -> Arg {
        match value {
            Value::Var(var) if self.is_in_vector(value) => var.view(Width::Ymm).into(),
            Value::Constant(bits) => {
                let row = Value::Row(self.pooled_splat(ty, bits));
                self.vector(ty, row)
            }
            Value::Row(Memory::Pool(offset)) => self.hoist(offset),
            Value::Row(memory) => memory.into(),
            _ => {
                let source = self.general(ty, value);
                let code = sized(ty, VEX_Vmovd_xmm_rm32, VEX_Vmovq_xmm_rm64);
                self.plain(code, Width::Xmm, 0, &[source]).var.view(Width::Ymm).into()
            }
        }
    }

    pub(super) fn in_vector(&mut self, ty: Type, value: Value) -> View {
        let source = self.vector(ty, value);
        self.in_variable(source, Width::Ymm)
    }

    /// A general variable, or a scalar in memory.
    pub(super) fn general(&mut self, ty: Type, value: Value) -> Arg {
        let width = Width::of(ty);
        let var = match value {
            Value::Var(var) if self.is_in_vector(value) => {
                let code = sized(ty, VEX_Vmovd_rm32_xmm, VEX_Vmovq_rm64_xmm);
                self.op(Form::Plain(code, None), width, &[var.view(Width::Xmm).into()]).var
            }
            Value::Var(var) => var,
            Value::Constant(bits) => return self.pooled_splat(ty, bits).into(),
            Value::Cell(memory) | Value::Row(memory) => return memory.into(),
            Value::Extended(memory) => self.plain(Movsxd_r64_rm32, Width::Qword, 0, &[memory.into()]).var,
            Value::Test(_) => {
                let mask = self.scalar_select(ty, value, Value::Constant(ty.all_ones()), Value::Constant(0));
                return self.general(ty, mask);
            }
        };
        var.view(width).into()
    }

    pub(super) fn general_or_immediate(&mut self, ty: Type, value: Value) -> Arg {
        value.immediate(ty).unwrap_or_else(|| self.general(ty, value))
    }

    pub(super) fn in_general(&mut self, ty: Type, value: Value) -> View {
        let source = self.general_or_immediate(ty, value);
        self.in_variable(source, Width::of(ty))
    }

    pub(super) fn in_variable(&mut self, source: Arg, width: Width) -> View {
        if let Arg::View(view) = source { view } else { self.op(Form::Move, width, &[source]) }
    }

    /// What to move into the kind of variable that suits a class, and the width of that move.
    pub(super) fn movable(&mut self, class: Class, value: Value) -> (Arg, Width) {
        match class {
            Class::Index | Class::Scalar(Type::I32 | Type::I64) => {
                (self.general_or_immediate(class.element(), value), Width::of(class.element()))
            }
            _ => (self.vector(class.element(), value), Width::Ymm),
        }
    }

    /// A variable that nothing else refers to, of the kind that suits a class.
    pub(super) fn copy(&mut self, class: Class, value: Value) -> Var {
        let first_new = self.variables.len();
        match self.movable(class, value) {
            (Arg::View(View { var, .. }), _)
                if var.index() >= first_new && !matches!(self.variables[var.index()].kind, Kind::Constant(_)) =>
            {
                var
            }
            (source, width) => self.op(Form::Move, width, &[source]).var,
        }
    }

    /// The same value, safe from later assignments.
    pub(super) fn snapshot(&mut self, value: Value) -> Value {
        match value {
            Value::Var(var) if self.variables[var.index()].assigned => {
                let width = if self.is_in_vector(value) { Width::Ymm } else { Width::Qword };
                self.op(Form::Move, width, &[var.view(width).into()]).into()
            }
            _ => value,
        }
    }

    /// The same scalar, in a form that stays valid and that a general instruction reads as it is.
    pub(super) fn settle(&mut self, ty: Type, value: Value) -> Value {
        if let Value::Constant(_) | Value::Cell(Memory::Slot(..)) = value {
            return value;
        }
        let view = self.in_general(ty, value);
        self.snapshot(view.into())
    }

    /// Copies a vector to the stack.
    pub(super) fn spill(&mut self, ty: Type, value: Value) -> Memory {
        let (source, slot) = (self.vector(ty, value), self.variable(Kind::Slot));
        self.push(Form::Move, Some(slot.view(Width::Ymm)), &[source]);
        Memory::Slot(slot, 0)
    }
}
