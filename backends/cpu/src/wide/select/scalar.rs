//! Indices and scalar integers in general registers.

use iced_x86::Code::{self, *};
use xlift_codegen::kernel::{Binary, Conversion, Relation, Type};

use super::{Selector, Value};
use crate::wide::instructions::sized;
use crate::wide::machine::{Arg, Form, Memory, Width};

/// A comparison of settled integers.
#[derive(Clone, Copy)]
pub(super) struct Test(Relation, Type, Value, Value);

/// The instructions that act on the outcome of the last comparison.
#[derive(Clone, Copy)]
pub(super) struct Flags {
    pub jump_if: Code,
    pub jump_unless: Code,
    move_if: [Code; 2],
}

impl Flags {
    pub(super) const NOT_ZERO: Self = Self::of(Relation::Ne, false);

    /// After `cmp a, b`, or after `cmp b, a` if `swapped`.
    const fn of(relation: Relation, swapped: bool) -> Self {
        let (jump_if, jump_unless, move_if) = match (relation, swapped) {
            (Relation::Eq, _) => (Je_rel32_64, Jne_rel32_64, [Cmove_r32_rm32, Cmove_r64_rm64]),
            (Relation::Ne, _) => (Jne_rel32_64, Je_rel32_64, [Cmovne_r32_rm32, Cmovne_r64_rm64]),
            (Relation::Lt, false) => (Jl_rel32_64, Jge_rel32_64, [Cmovl_r32_rm32, Cmovl_r64_rm64]),
            (Relation::Lt, true) => (Jg_rel32_64, Jle_rel32_64, [Cmovg_r32_rm32, Cmovg_r64_rm64]),
            (Relation::Le, false) => (Jle_rel32_64, Jg_rel32_64, [Cmovle_r32_rm32, Cmovle_r64_rm64]),
            (Relation::Le, true) => (Jge_rel32_64, Jl_rel32_64, [Cmovge_r32_rm32, Cmovge_r64_rm64]),
            (Relation::Below, false) => (Jb_rel32_64, Jae_rel32_64, [Cmovb_r32_rm32, Cmovb_r64_rm64]),
            (Relation::Below, true) => (Ja_rel32_64, Jbe_rel32_64, [Cmova_r32_rm32, Cmova_r64_rm64]),
        };
        Self { jump_if, jump_unless, move_if }
    }
}

impl Selector<'_> {
    pub(super) fn test(&mut self, relation: Relation, ty: Type, a: Value, b: Value) -> Value {
        let test = Test(relation, ty, self.settle(ty, a), self.settle(ty, b));
        self.tests.push(test);
        Value::Test(self.tests.len() as u32 - 1)
    }

    pub(super) fn compare(&mut self, relation: Relation, ty: Type, a: Value, b: Value) -> Flags {
        let swapped = matches!(a, Value::Constant(_));
        let (a, b) = if swapped { (b, a) } else { (a, b) };
        let (form, sources) = if let Some(b) = b.immediate(ty) {
            (Form::Plain(sized(ty, Cmp_rm32_imm32, Cmp_rm64_imm32), Some(0)), [self.general(ty, a), b])
        } else {
            let form = Form::Plain(sized(ty, Cmp_r32_rm32, Cmp_r64_rm64), Some(1));
            (form, [self.in_general(ty, a).into(), self.general(ty, b)])
        };
        self.push(form, None, &sources);
        Flags::of(relation, swapped)
    }

    /// Tests a scalar mask.
    pub(super) fn flags(&mut self, ty: Type, mask: Value) -> Flags {
        let Test(relation, ty, a, b) = match mask {
            Value::Test(number) => self.tests[number as usize],
            Value::Mask(_) => return self.any(ty, mask, 1),
            _ => Test(Relation::Ne, ty, mask, Value::Constant(0)),
        };
        self.compare(relation, ty, a, b)
    }

    pub(super) fn scalar_select(&mut self, ty: Type, mask: Value, a: Value, b: Value) -> Value {
        // The operands come first, as they may need comparisons of their own.
        let sources = [self.in_general(ty, b).into(), self.general(ty, a)];
        let [narrow, wide] = self.flags(ty, mask).move_if;
        self.op(Form::Tied { code: sized(ty, narrow, wide), commutative: false }, Width::of(ty), &sources).into()
    }

    pub(super) fn scalar_binary(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Value {
        use Binary::*;
        let commutative = matches!(op, Add | Mul | Greater | Lesser | And | Or | Xor);
        let swapped =
            commutative && !matches!(b, Value::Constant(_)) && matches!(a, Value::Constant(_) | Value::Cell(_));
        let (a, b) = if swapped { (b, a) } else { (a, b) };
        let (width, lea) = (Width::of(ty), sized(ty, Lea_r32_m, Lea_r64_m));
        let (narrow, wide) = match (op, b.immediate(ty)) {
            (Shl | Shr | Sar, _) => return self.scalar_shift(op, ty, a, b),
            (Div | DivUnsigned, _) => {
                let sources = [a, b].map(|value| self.in_general(ty, value).into());
                return self.op(Form::Divide { signed: op == Div }, width, &sources).into();
            }
            (Greater | Lesser, _) => {
                let [a, b] = [a, b].map(|value| self.settle(ty, value));
                let picks_second =
                    if op == Greater { self.test(Relation::Lt, ty, a, b) } else { self.test(Relation::Lt, ty, b, a) };
                return self.scalar_select(ty, picks_second, b, a);
            }
            (Add, Some(Arg::Immediate(offset, _))) => {
                let sum = Memory::At { base: self.in_general(ty, a).var, index: None, offset };
                return self.plain(lea, width, 0, &[sum.into()]).into();
            }
            (Mul, Some(factor)) => {
                let sources = [self.general(ty, a), factor];
                return self.plain(sized(ty, Imul_r32_rm32_imm32, Imul_r64_rm64_imm32), width, 0, &sources).into();
            }
            (Add, _) => (Add_r32_rm32, Add_r64_rm64),
            (Mul, None) => (Imul_r32_rm32, Imul_r64_rm64),
            (Sub, None) => (Sub_r32_rm32, Sub_r64_rm64),
            (Sub, Some(_)) => (Sub_rm32_imm32, Sub_rm64_imm32),
            (And, None) => (And_r32_rm32, And_r64_rm64),
            (And, Some(_)) => (And_rm32_imm32, And_rm64_imm32),
            (Or, None) => (Or_r32_rm32, Or_r64_rm64),
            (Or, Some(_)) => (Or_rm32_imm32, Or_rm64_imm32),
            (Xor, None) => (Xor_r32_rm32, Xor_r64_rm64),
            (Xor, Some(_)) => (Xor_rm32_imm32, Xor_rm64_imm32),
        };
        let sources = [self.in_general(ty, a).into(), self.general_or_immediate(ty, b)];
        self.op(Form::Tied { code: sized(ty, narrow, wide), commutative }, width, &sources).into()
    }

    /// x86 takes the amount modulo the width.
    fn scalar_shift(&mut self, op: Binary, ty: Type, a: Value, amount: Value) -> Value {
        let (by_constant, by_register) = match op {
            Binary::Shl => sized(ty, (Shl_rm32_imm8, VEX_Shlx_r32_rm32_r32), (Shl_rm64_imm8, VEX_Shlx_r64_rm64_r64)),
            Binary::Shr => sized(ty, (Shr_rm32_imm8, VEX_Shrx_r32_rm32_r32), (Shr_rm64_imm8, VEX_Shrx_r64_rm64_r64)),
            _ => sized(ty, (Sar_rm32_imm8, VEX_Sarx_r32_rm32_r32), (Sar_rm64_imm8, VEX_Sarx_r64_rm64_r64)),
        };
        let bits = u64::from(ty.bits());
        match amount {
            Value::Constant(0) => a,
            Value::Constant(amount) if amount >= bits && op != Binary::Sar => Value::Constant(0),
            Value::Constant(amount) => {
                let sources = [self.in_general(ty, a).into(), Arg::byte(amount.min(bits - 1) as u8)];
                self.op(Form::Tied { code: by_constant, commutative: false }, Width::of(ty), &sources).into()
            }
            _ => {
                let amount = self.in_general(ty, amount);
                let a = self.in_general(ty, a);
                let shifted = self.plain(by_register, Width::of(ty), 0, &[a.into(), amount.into()]);
                let emptied = self.scalar_shift(op, ty, a.into(), Value::Constant(bits));
                let fits = self.test(Relation::Below, ty, amount.into(), Value::Constant(bits));
                self.scalar_select(ty, fits, shifted.into(), emptied)
            }
        }
    }

    pub(super) fn scalar_convert(&mut self, conversion: Conversion, from: Type, to: Type, a: Value) -> Value {
        use Type::*;
        let (code, width) = match (from, to, a) {
            (I32 | I64, _, Value::Constant(bits)) => return Value::Constant(conversion.apply(from, to, bits)),
            (I64, I32, _) => return a,
            (I32, I64, _) if conversion == Conversion::ZeroExtend => (Mov_r32_rm32, Width::Dword),
            (I32, I64, Value::Test(_)) => return a,
            (I32, I64, Value::Cell(memory)) => return Value::Extended(memory),
            (I32, I64, _) => (Movsxd_r64_rm32, Width::Qword),
            (I64, F32 | F64, _) => {
                let single = self.encoding.pick(VEX_Vcvtsi2ss_xmm_xmm_rm64, EVEX_Vcvtsi2ss_xmm_xmm_rm64_er);
                let double = self.encoding.pick(VEX_Vcvtsi2sd_xmm_xmm_rm64, EVEX_Vcvtsi2sd_xmm_xmm_rm64_er);
                let (code, upper_lanes) = (sized(to, single, double), self.zero_block());
                let source = self.general(from, a);
                return self.plain(code, Width::Xmm, 1, &[upper_lanes.into(), source]).into();
            }
            (F32 | F64, I64, _) => {
                let source = if let Value::Cell(memory) = a { memory.into() } else { self.vector(from, a) };
                let single = self.encoding.pick(VEX_Vcvttss2si_r64_xmmm32, EVEX_Vcvttss2si_r64_xmmm32_sae);
                let double = self.encoding.pick(VEX_Vcvttsd2si_r64_xmmm64, EVEX_Vcvttsd2si_r64_xmmm64_sae);
                return self.plain(sized(from, single, double), Width::Qword, 0, &[source.at_width(Width::Xmm)]).into();
            }
            _ => return self.packed_convert(conversion, from, to, a),
        };
        let source = self.general(from, a);
        self.plain(code, width, 0, &[source]).into()
    }
}
