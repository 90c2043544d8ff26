//! Arithmetic in CLIF. Vector ops that a target lacks are rewritten, or done a lane at a time.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F32X4, F64, F64X2, I8, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{self, InstBuilder, InstructionData, Opcode, Value};
use smallvec::SmallVec;
use xlift_codegen::kernel::{Binary, Conversion, Relation, Unary};

use super::translator::{Held, Translator};
use crate::loops::Reg;

impl Translator<'_> {
    pub(super) fn unary(&mut self, op: Unary, a: Value) -> Value {
        match op {
            Unary::Sqrt => self.ins().sqrt(a),
            Unary::Floor => self.ins().floor(a),
            Unary::Ceil => self.ins().ceil(a),
            Unary::Trunc => self.ins().trunc(a),
            Unary::Nearest => self.ins().nearest(a),
        }
    }

    /// The truth behind a bitwise op on two scalar masks, if both have one at hand.
    pub(super) fn logic(&mut self, op: Binary, a: Reg, b: Reg) -> Option<Value> {
        let (Binary::And | Binary::Or | Binary::Xor, Held::Truth(a)) = (op, self.held(a)) else { return None };
        let b = match self.held(b) {
            Held::Truth(b) => b,
            Held::Value(b) => {
                let all_ones = u64::MAX >> (64 - self.type_of_value(b).bits());
                (self.known_lanes(b)?[0] == all_ones).then(|| self.constant(I8, 1))?
            }
        };
        Some(self.binary(op, a, b))
    }

    pub(super) fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let ty = self.type_of_value(a);
        let float = ty.lane_type().is_float();
        match op {
            Binary::Add if float => self.ins().fadd(a, b),
            Binary::Sub if float => self.ins().fsub(a, b),
            Binary::Mul if float => self.ins().fmul(a, b),
            Binary::Div if float => self.ins().fdiv(a, b),
            // x86 has one instruction for each of these two shapes, and eight for `fmax` and `fmin`.
            Binary::Greater | Binary::Lesser if float => {
                let (low, high) = if op == Binary::Greater { (b, a) } else { (a, b) };
                let picks_first = self.compare(Relation::Lt, low, high);
                self.select(picks_first, a, b)
            }
            Binary::Add => self.ins().iadd(a, b),
            Binary::Sub => self.ins().isub(a, b),
            Binary::Mul => self.ins().imul(a, b),
            Binary::Div | Binary::DivUnsigned if ty.is_vector() => self.by_lanes(op, a, b),
            Binary::Div => self.ins().sdiv(a, b),
            Binary::DivUnsigned => self.ins().udiv(a, b),
            Binary::Greater => self.ins().smax(a, b),
            Binary::Lesser => self.ins().smin(a, b),
            Binary::And => self.ins().band(a, b),
            Binary::Or => self.ins().bor(a, b),
            Binary::Xor => self.ins().bxor(a, b),
            Binary::Shl | Binary::Shr | Binary::Sar => self.shift(op, a, b),
        }
    }

    fn by_lanes(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let ty = self.type_of_value(a);
        self.assemble(ty, ty.lane_count() as usize, |this, lane| {
            let [a, b] = [a, b].map(|vector| this.ins().extractlane(vector, lane));
            this.binary(op, a, b)
        })
    }

    /// CLIF shifts all lanes by one amount, which it takes modulo the width.
    fn shift(&mut self, op: Binary, a: Value, amounts: Value) -> Value {
        let ty = self.type_of_value(a);
        let (lane, last) = (ty.lane_type(), u64::from(ty.lane_bits() - 1));
        if let Some(known) = self.known_lanes(amounts) {
            if known.iter().all(|&amount| amount == known[0]) {
                if known[0] > last && op != Binary::Sar {
                    return self.constant(ty, 0);
                }
                let amount = self.constant(lane, known[0].min(last));
                return self.wrapping_shift(op, a, amount);
            }
            if op == Binary::Shl {
                let factors = self.lanes(ty, known.iter().map(|&amount| if amount > last { 0 } else { 1 << amount }));
                return self.ins().imul(a, factors);
            }
        }
        let amount = match self.definition(amounts) {
            _ if !ty.is_vector() => amounts,
            Some(&InstructionData::Unary { opcode: Opcode::Splat, arg }) => arg,
            _ => return self.by_lanes(op, a, amounts),
        };
        if op == Binary::Sar {
            let last = self.constant(lane, last);
            let amount = self.ins().umin(amount, last);
            return self.wrapping_shift(op, a, amount);
        }
        let shifted = self.wrapping_shift(op, a, amount);
        let fits = self.compare_with(IntCC::UnsignedLessThanOrEqual, amount, last);
        let kept = self.ins().bmask(lane, fits);
        let kept = if ty.is_vector() { self.ins().splat(ty, kept) } else { kept };
        self.ins().band(shifted, kept)
    }

    fn wrapping_shift(&mut self, op: Binary, a: Value, amount: Value) -> Value {
        match op {
            Binary::Shl => self.ins().ishl(a, amount),
            Binary::Shr => self.ins().ushr(a, amount),
            _ => self.ins().sshr(a, amount),
        }
    }

    fn definition(&self, value: Value) -> Option<&InstructionData> {
        let graph = &self.cursor.func.dfg;
        graph.value_def(value).inst().map(|inst| &graph.insts[inst])
    }

    /// The lanes of an integer constant. A scalar has one.
    fn known_lanes(&self, value: Value) -> Option<SmallVec<[u64; 4]>> {
        match *self.definition(value)? {
            InstructionData::UnaryImm { imm, .. } => Some(SmallVec::from_elem(imm.bits() as u64, 1)),
            InstructionData::UnaryConst { constant_handle, .. } => {
                let bytes = self.cursor.func.dfg.constants.get(constant_handle).as_slice();
                let lanes = bytes.chunks(self.type_of_value(value).lane_type().bytes() as usize);
                Some(lanes.map(|lane| lane.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))).collect())
            }
            _ => None,
        }
    }

    /// A mask for vectors, and a truth for scalars.
    pub(super) fn compare(&mut self, relation: Relation, a: Value, b: Value) -> Value {
        let (on_floats, on_integers) = match relation {
            Relation::Eq => (FloatCC::Equal, IntCC::Equal),
            Relation::Ne => (FloatCC::NotEqual, IntCC::NotEqual),
            Relation::Lt => (FloatCC::LessThan, IntCC::SignedLessThan),
            Relation::Le => (FloatCC::LessThanOrEqual, IntCC::SignedLessThanOrEqual),
            Relation::Below => (FloatCC::LessThan, IntCC::UnsignedLessThan),
        };
        if self.type_of_value(a).lane_type().is_float() {
            self.ins().fcmp(on_floats, a, b)
        } else {
            self.ins().icmp(on_integers, a, b)
        }
    }

    pub(super) fn select(&mut self, mask: Value, a: Value, b: Value) -> Value {
        let ty = self.type_of_value(a);
        if !ty.is_vector() {
            return self.ins().select(mask, a, b);
        }
        let mask = self.bitcast(ty, mask);
        self.ins().bitselect(mask, a, b)
    }

    pub(super) fn convert(&mut self, conversion: Conversion, to: ir::Type, a: Value) -> Value {
        let from = self.type_of_value(a);
        match (from, to) {
            _ if from == to || conversion == Conversion::Bitcast => self.bitcast(to, a),
            (I32, I64) if conversion == Conversion::ZeroExtend => self.ins().uextend(to, a),
            (I32X4, I64X2) if conversion == Conversion::ZeroExtend => self.ins().uwiden_low(a),
            (I32, I64) => self.ins().sextend(to, a),
            (I32X4, I64X2) => self.ins().swiden_low(a),
            (I64, I32) => self.ins().ireduce(to, a),
            (I64X2, I32X4) => self.shuffle(to, [a, a], 4, &[0, 2]),
            (F32, F64) => self.ins().fpromote(to, a),
            (F32X4, F64X2) => self.ins().fvpromote_low(a),
            (F64, F32) => self.ins().fdemote(to, a),
            (F64X2, F32X4) => self.ins().fvdemote(a),
            (I32 | I64, _) | (I32X4, F32X4) | (I64X2, F64X2) => self.ins().fcvt_from_sint(to, a),
            (I32X4, F64X2) => {
                let wide = self.ins().swiden_low(a);
                self.ins().fcvt_from_sint(to, wide)
            }
            // The form that does not saturate traps.
            (F32 | F64, _) | (F32X4, I32X4) => self.ins().fcvt_to_sint_sat(to, a),
            _ => self.assemble(to, from.lane_count().min(to.lane_count()) as usize, |this, lane| {
                let scalar = this.ins().extractlane(a, lane);
                this.convert(conversion, to.lane_type(), scalar)
            }),
        }
    }
}
