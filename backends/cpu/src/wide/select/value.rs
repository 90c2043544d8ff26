//! Values that may not be in a register yet, and how they become the operands of instructions.

use iced_x86::Code::*;
use xlift_codegen::kernel::Type;

use super::Selector;
use crate::loops::Class;
use crate::loops::bytes::{MOST_VECTOR_BYTES, vector_of};
use crate::wide::instructions::{evex, sized};
use crate::wide::machine::{Arg, Bank, Encoding, Form, Kind, Memory, Op, Var, View, Width};

/// The result of an expression. Its reader knows the type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Value {
    Var(Var),
    /// A mask in a mask register.
    Mask(Var),
    /// These bits, in every lane.
    Constant(u64),
    /// A scalar in memory.
    Cell(Memory),
    /// A vector in memory.
    Row(Memory),
    /// A scalar in memory, in every lane.
    Splat(Memory),
    /// A 32-bit integer in memory, extended with its sign.
    Extended(Memory),
    /// The scalar mask from the comparison of this number. Each reader compares anew, and uses the flags.
    Test(u32),
}

impl From<View> for Value {
    fn from(view: View) -> Self {
        if view.width == Width::Mask { Self::Mask(view.var) } else { Self::Var(view.var) }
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
        matches!(value, Value::Var(var) | Value::Mask(var) if self.variables[var.index()].kind != Kind::Value(Bank::General))
    }

    /// The offset of a vector in the pool.
    pub(super) fn pooled(&mut self, bytes: [u8; MOST_VECTOR_BYTES]) -> u32 {
        let (number, _) = self.pool.insert_full(bytes);
        self.hoisted.resize(self.pool.len(), [None; 2]);
        (number * self.encoding.vector_bytes()) as u32
    }

    pub(super) fn pooled_splat(&mut self, ty: Type, bits: u64) -> u32 {
        let word = sized(ty, (bits & 0xffff_ffff) * 0x1_0000_0001, bits).to_le();
        self.pooled(bytemuck::cast([word; MOST_VECTOR_BYTES / 8]))
    }

    /// A vector of 32-bit constants.
    pub(super) fn constant_lanes(&mut self, lanes: impl IntoIterator<Item = u64>) -> Arg {
        let offset = self.pooled(vector_of(Type::I32, lanes));
        self.hoist(offset, self.width)
    }

    /// A vector or a mask of the pool, as a variable that lives through the innermost loop and no longer.
    pub(super) fn hoist(&mut self, offset: u32, width: Width) -> Arg {
        let memory = Memory::Pool(offset).into();
        let Some(mut scope) = self.scope.take() else { return memory };
        let (number, is_mask) = (offset as usize / self.encoding.vector_bytes(), usize::from(width == Width::Mask));
        let known = self.hoisted[number][is_mask].filter(|&(id, _)| id == scope.id).map(|(_, load)| load);
        let var = if let Some(loaded) = known.and_then(|load| scope.loads[load].result.as_mut()) {
            loaded.width = loaded.width.max(width);
            loaded.var
        } else {
            let var = self.variable(Kind::Constant(width.bank(), offset));
            self.hoisted[number][is_mask] = Some((scope.id, scope.loads.len()));
            let sources = [memory, Arg::None, Arg::None];
            scope.loads.push(Op { form: Form::Move, result: Some(var.view(width)), sources, guard: None });
            var
        };
        self.scope = Some(scope);
        var.view(width).into()
    }

    /// A vector variable, or all the bytes of one in memory.
    pub(super) fn vector(&mut self, ty: Type, value: Value) -> Arg {
        let var = match value {
            Value::Var(var) if self.is_in_vector(value) => var,
            Value::Mask(mask) => {
                let code = self.code(evex(ty, EVEX_Vpmovm2d_zmm_kr, EVEX_Vpmovm2q_zmm_kr));
                self.op(Form::Plain(code, None), self.width, &[mask.view(Width::Mask).into()]).var
            }
            Value::Constant(bits) => {
                let offset = self.pooled_splat(ty, bits);
                return self.hoist(offset, self.width);
            }
            Value::Row(Memory::Pool(offset)) => return self.hoist(offset, self.width),
            Value::Row(memory) => return memory.into(),
            Value::Splat(memory) => self.op(Form::Move, self.width, &[Arg::Splat(memory, ty)]).var,
            _ => {
                let source = self.general(ty, value);
                self.scalar_in_vector(ty, source).var
            }
        };
        var.view(self.width).into()
    }

    /// The same for an instruction with lanes of this type, which in AVX-512 spreads a scalar in memory itself.
    pub(super) fn vector_or_splat(&mut self, ty: Type, value: Value) -> Arg {
        match value {
            Value::Splat(memory) if self.encoding == Encoding::Evex => Arg::Splat(memory, ty),
            _ => self.vector(ty, value),
        }
    }

    pub(super) fn in_vector(&mut self, ty: Type, value: Value) -> View {
        let source = self.vector(ty, value);
        self.in_variable(source, self.width)
    }

    /// A vector that starts with a scalar from memory or a general variable.
    pub(super) fn scalar_in_vector(&mut self, ty: Type, source: Arg) -> View {
        let (vex, evex) =
            sized(ty, (VEX_Vmovd_xmm_rm32, EVEX_Vmovd_xmm_rm32), (VEX_Vmovq_xmm_rm64, EVEX_Vmovq_xmm_rm64));
        self.plain(self.encoding.pick(vex, evex), Width::Xmm, 0, &[source])
    }

    /// 16 bytes of zeros.
    pub(super) fn zero_block(&mut self) -> View {
        self.on_lanes(Type::I32, 1, |this| this.in_vector(Type::I32, Value::Constant(0)))
    }

    /// A general variable, or a scalar in memory.
    pub(super) fn general(&mut self, ty: Type, value: Value) -> Arg {
        let width = Width::of(ty);
        let var = match value {
            Value::Var(var) if !self.is_in_vector(value) => var,
            Value::Var(_) | Value::Mask(_) => {
                let (vex, evex) =
                    sized(ty, (VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm), (VEX_Vmovq_rm64_xmm, EVEX_Vmovq_rm64_xmm));
                let source = self.on_lanes(ty, 1, |this| this.vector(ty, value));
                self.op(Form::Plain(self.encoding.pick(vex, evex), None), width, &[source]).var
            }
            Value::Constant(bits) => return Memory::Pool(self.pooled_splat(ty, bits)).into(),
            Value::Cell(memory) | Value::Row(memory) | Value::Splat(memory) => return memory.into(),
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
            _ => (self.vector(class.element(), value), self.width),
        }
    }

    /// A variable that nothing else refers to, of the kind that suits a class.
    pub(super) fn copy(&mut self, class: Class, value: Value) -> Var {
        let first_new = self.variables.len();
        match self.movable(class, value) {
            (Arg::View(View { var, .. }), _)
                if var.index() >= first_new && !matches!(self.variables[var.index()].kind, Kind::Constant(..)) =>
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
                let width = if self.is_in_vector(value) { self.width } else { Width::Qword };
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
        self.push(Form::Move, Some(slot.view(self.width)), &[source]);
        Memory::Slot(slot, 0)
    }
}
