//! Choosing instructions for expressions.

use smallvec::{SmallVec, smallvec};
use xlift_gpu::ir::{Binary, Conversion, Expr, Operand, Relation, Type, Unary};

use super::select::Selector;
use super::tree::{Instruction, Opcode, Pointer, Register, Rounding, Space, Suffix, Symbol, Test, Value};

const WARP: u64 = 32;
const ALL_LANES: Value = Value::Constant(Type::I32, u32::MAX as u64);

impl Selector<'_> {
    pub fn expression(&mut self, result: Register, expr: Expr) {
        let (ty, word) = (result.class, Suffix::Unsigned(32));
        match expr {
            Expr::Thread => self.emit(Opcode::Mov, word, result, &[Value::Symbol(Symbol::Thread)]),
            Expr::Block => self.emit(Opcode::Mov, word, result, &[Value::Symbol(Symbol::Block)]),
            Expr::Scalar(number) => {
                let from =
                    Pointer { space: Space::Param, base: Value::Symbol(Symbol::Scalars), offset: 4 * number as i32 };
                self.body.push(Instruction::Load(word, smallvec![result], from));
            }
            Expr::Copy(a) => self.copy(result, a),
            Expr::Unary(op, a) => {
                let to_integer = |rounding| Opcode::Cvt(Some(rounding), Suffix::signed(ty));
                let opcode = match op {
                    Unary::Sqrt => Opcode::Sqrt,
                    Unary::Floor => to_integer(Rounding::Down),
                    Unary::Ceil => to_integer(Rounding::Up),
                    Unary::Trunc => to_integer(Rounding::TowardsZero),
                    Unary::Nearest => to_integer(Rounding::NearestInteger),
                };
                self.apply(opcode, Suffix::signed(ty), result, &[a]);
            }
            Expr::Binary(op, a, b) => self.binary(result, op, a, b),
            Expr::Compare(relation, a, b) => self.compare(result, relation, a, b),
            Expr::MulAdd(a, b, c) => self.apply(Opcode::Mad, Suffix::signed(ty), result, &[a, b, c]),
            Expr::Select(condition, a, b) if ty == Type::Bool => {
                let [condition, a, b] = [condition, a, b].map(|operand| self.value(operand));
                let opposite = self.compute(Opcode::Not, Suffix::Pred, ty, &[condition]).into();
                let cases = [[condition, a], [opposite, b]].map(|it| self.compute(Opcode::And, Suffix::Pred, ty, &it));
                self.emit(Opcode::Or, Suffix::Pred, result, &cases.map(Value::from));
            }
            Expr::Select(condition, a, b) => self.apply(Opcode::Selp, Suffix::unsigned(ty), result, &[a, b, condition]),
            Expr::Convert(conversion, a) => self.convert(result, conversion, a),
            Expr::CountOnes(a) => self.apply(Opcode::Popc, Suffix::Bits(32), result, &[a]),
            Expr::Shuffle(a, distance) => {
                let [distance, last] = [distance as u64, WARP - 1].map(|lane| Value::Constant(Type::I32, lane));
                let operands = [self.in_register(a).into(), distance, last, ALL_LANES];
                self.emit(Opcode::Shfl, Suffix::Bits(32), result, &operands);
            }
        }
    }

    pub fn copy(&mut self, result: Register, a: Operand) {
        let value = if let Operand::Constant(ty, bits) = a { Value::Constant(ty, bits) } else { self.value(a) };
        self.emit(Opcode::Mov, Suffix::unsigned(result.class), result, &[value]);
    }

    fn apply(&mut self, opcode: Opcode, suffix: Suffix, result: Register, operands: &[Operand]) {
        let values: SmallVec<[_; 4]> = operands.iter().map(|&operand| self.value(operand)).collect();
        self.emit(opcode, suffix, result, &values);
    }

    fn binary(&mut self, result: Register, op: Binary, a: Operand, b: Operand) {
        let ty = result.class;
        let (bits, signed, unsigned) = (Suffix::bits(ty), Suffix::signed(ty), Suffix::unsigned(ty));
        if let (Binary::DivUnsigned, Operand::Constant(_, divisor @ 2..)) = (op, b) {
            let dividend = self.value(a);
            return self.divide_unsigned(result, dividend, divisor);
        }
        let (opcode, suffix) = match op {
            // PTX's `min` and `max` of floats skip a NaN, and order the zeros.
            Binary::Greater if ty.is_float() => return self.choose(result, [b, a], [a, b]),
            Binary::Lesser if ty.is_float() => return self.choose(result, [a, b], [a, b]),
            Binary::Shl => return self.shift(result, Opcode::Shl, bits, a, b),
            Binary::Shr => return self.shift(result, Opcode::Shr, unsigned, a, b),
            Binary::Sar => return self.shift(result, Opcode::Shr, signed, a, b),
            Binary::Add => (Opcode::Add, signed),
            Binary::Sub => (Opcode::Sub, signed),
            Binary::Mul => (Opcode::Mul, signed),
            Binary::Div => (Opcode::Div, signed),
            Binary::DivUnsigned => (Opcode::Div, unsigned),
            Binary::Greater => (Opcode::Max, signed),
            Binary::Lesser => (Opcode::Min, signed),
            Binary::And => (Opcode::And, bits),
            Binary::Or => (Opcode::Or, bits),
            Binary::Xor => (Opcode::Xor, bits),
        };
        self.apply(opcode, suffix, result, &[a, b]);
    }

    /// `if low < high { a } else { b }`
    fn choose(&mut self, result: Register, [low, high]: [Operand; 2], choices: [Operand; 2]) {
        let is_below = self.fresh(Type::Bool);
        self.compare(is_below, Relation::Lt, low, high);
        let [a, b] = choices.map(|choice| self.value(choice));
        self.emit(Opcode::Selp, Suffix::unsigned(result.class), result, &[a, b, is_below.into()]);
    }

    /// PTX clamps an amount to the width, but takes only 32 bits of it.
    fn shift(&mut self, result: Register, opcode: Opcode, suffix: Suffix, a: Operand, amount: Operand) {
        let width = u64::from(result.class.bits());
        let amount = match self.value(amount) {
            Value::Constant(_, amount) => Value::Constant(Type::I32, amount.min(width)),
            amount if width == 32 => amount,
            amount => {
                let wide = Suffix::Unsigned(64);
                let clamped = self.compute(Opcode::Min, wide, Type::I64, &[amount, Value::Constant(Type::I64, width)]);
                self.compute(Opcode::Cvt(None, wide), Suffix::Unsigned(32), Type::I32, &[clamped.into()]).into()
            }
        };
        let a = self.value(a);
        self.emit(opcode, suffix, result, &[a, amount]);
    }

    fn compare(&mut self, result: Register, relation: Relation, a: Operand, b: Operand) {
        let ty = self.kernel.ty(a);
        let (test, suffix) = match relation {
            Relation::Eq => (Test::Eq, Suffix::signed(ty)),
            Relation::Ne => (Test::Ne, Suffix::signed(ty)),
            Relation::Lt => (Test::Lt, Suffix::signed(ty)),
            Relation::Le => (Test::Le, Suffix::signed(ty)),
            Relation::Below => (Test::Lt, Suffix::unsigned(ty)),
        };
        self.apply(Opcode::Setp(test), suffix, result, &[a, b]);
    }

    fn convert(&mut self, result: Register, conversion: Conversion, a: Operand) {
        let (from, to, a) = (self.kernel.ty(a), result.class, self.in_register(a).into());
        if from == to || conversion == Conversion::Bitcast {
            return self.emit(Opcode::Mov, Suffix::bits(to), result, &[a]);
        }
        let rounding = match (from, to) {
            (Type::F32, Type::F64) => None,
            (_, Type::F32 | Type::F64) => Some(Rounding::Nearest),
            _ => from.is_float().then_some(Rounding::TowardsZero),
        };
        let suffix = if conversion == Conversion::ZeroExtend { Suffix::unsigned } else { Suffix::signed };
        self.emit(Opcode::Cvt(rounding, suffix(from)), suffix(to), result, &[a]);
    }
}
