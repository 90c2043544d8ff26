//! Vector arithmetic on integers that has no instruction of its own.

use iced_x86::Code::*;
use xlift_codegen::kernel::Binary::{self, Add, And, Div, Mul, Or, Sar, Shl, Shr, Sub, Xor};
use xlift_codegen::kernel::Type::{self, F32, F64, I32, I64};
use xlift_codegen::kernel::{Conversion, Relation, Unary};

use super::{Selector, Value};
use crate::loops::{Expr, Reg};
use crate::wide::instructions::Packed;
use crate::wide::machine::{Arg, Encoding};

const LOW_HALF: u64 = 0xffff_ffff;
/// The 64-bit products of the low halves.
const MULTIPLY_HALVES: Packed = Packed(VEX_Vpmuludq_ymm_ymm_ymmm256, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64);

fn double(number: f64) -> Value {
    Value::Constant(number.to_bits())
}

impl Selector<'_> {
    fn with_constant(&mut self, op: Binary, ty: Type, a: Value, bits: u64) -> Value {
        match a {
            Value::Constant(known) => Value::Constant(op.apply(ty, known, bits)),
            _ => self.packed_binary(op, ty, a, Value::Constant(bits)),
        }
    }

    /// A value that is safe to read many times, and in lanes of any width.
    fn held(&mut self, ty: Type, value: Value) -> Value {
        self.in_vector(ty, value).into()
    }

    /// Whether the upper half of each 64-bit lane is known to be zero.
    fn is_short(&self, reg: Reg) -> bool {
        let definition = |reg: Reg| self.usages[reg.index()].definition.filter(|_| !self.usages[reg.index()].assigned);
        match definition(reg) {
            Some(Expr::Constant(..=LOW_HALF) | Expr::Convert(Conversion::ZeroExtend, _)) => true,
            Some(&Expr::Binary(And, _, mask)) => matches!(definition(mask), Some(Expr::Constant(..=LOW_HALF))),
            Some(&Expr::Binary(Shr, _, amount)) => matches!(definition(amount), Some(Expr::Constant(32..))),
            _ => false,
        }
    }

    /// A 64-bit product from 32-bit halves, unless one instruction for the whole does better.
    pub(super) fn multiply_longs(&mut self, factors: [Reg; 2]) -> Value {
        let ([a, b], are_short) = (factors.map(|reg| self.read(reg)), factors.map(|reg| self.is_short(reg)));
        if self.encoding == Encoding::Evex && are_short != [true; 2] {
            return self.packed_binary(Mul, I64, a, b);
        }
        let mut cross = None;
        for ((whole, other), _) in [(a, b), (b, a)].into_iter().zip(are_short).filter(|(_, is_short)| !is_short) {
            let high = self.with_constant(Shr, I64, whole, 32);
            let term = self.commutative(MULTIPLY_HALVES, I64, high, other);
            cross = Some(cross.map_or(term, |sum| self.packed_binary(Add, I64, sum, term)));
        }
        let low = self.commutative(MULTIPLY_HALVES, I64, a, b);
        cross.map_or(low, |cross| {
            let high = self.with_constant(Shl, I64, cross, 32);
            self.packed_binary(Add, I64, low, high)
        })
    }

    /// The upper halves of 32-bit products: those of the even lanes and of the odd ones, interleaved.
    pub(super) fn multiply_high(&mut self, a: Value, b: Value) -> Value {
        let [(a, odd_a), (b, odd_b)] = [a, b].map(|value| {
            let held = self.held(I32, value);
            (held, if let Value::Constant(_) = value { held } else { self.with_constant(Shr, I64, held, 32) })
        });
        let [even, odd] = [(a, b), (odd_a, odd_b)].map(|(a, b)| self.commutative(MULTIPLY_HALVES, I64, a, b));
        let count = self.lane_count(I32) as u8;
        let picks: Vec<u8> = (0..self.lanes as u8).map(|lane| (lane | 1) + lane % 2 * count).collect();
        self.shuffle(I32, even, odd, &picks)
    }

    pub(super) fn divide(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Value {
        if (ty, self.encoding) == (I64, Encoding::Vex) {
            return self.by_lanes(ty, ty, [a, b], |this, [a, b]| this.scalar_binary(op, ty, a, b));
        }
        let operands = [a, b].map(|value| self.held(ty, value));
        match (ty, op) {
            (I32, _) => self.divide_words(op == Div, operands),
            (_, Div) => {
                let signs = operands.map(|value| self.with_constant(Sar, ty, value, 63));
                let magnitudes = [0, 1].map(|side| self.negated_where(signs[side], operands[side]));
                let (quotient, sign) = (self.divide_longs(magnitudes), self.packed_binary(Xor, ty, signs[0], signs[1]));
                self.negated_where(sign, quotient)
            }
            _ => self.divide_longs(operands),
        }
    }

    fn negated_where(&mut self, mask: Value, value: Value) -> Value {
        let flipped = self.packed_binary(Xor, I64, value, mask);
        self.packed_binary(Sub, I64, flipped, mask)
    }

    /// A quotient of doubles is too near the exact one to pass a whole number. Each half of the lanes fills a vector.
    fn divide_words(&mut self, is_signed: bool, operands: [Value; 2]) -> Value {
        let (half, lanes) = (self.lane_count(F64), self.lanes);
        let mut halves = [Value::Constant(0); 2];
        for first in (0..lanes).step_by(half) {
            let picks: Vec<u8> = (first..lanes.min(first + half)).map(|lane| lane as u8).collect();
            let operands = operands.map(|value| self.shuffle(I32, value, value, &picks));
            halves[first / half] = self.on_lanes(F64, picks.len(), |this| {
                // Unsigned numbers move into the range of signed ones to be converted.
                let shift = |this: &mut Self, op, ty, value| match (is_signed, ty) {
                    (true, _) => value,
                    (_, F64) => this.packed_binary(op, F64, value, double(2f64.powi(31))),
                    _ => this.with_constant(Xor, I32, value, 1 << 31),
                };
                let [a, b] = operands.map(|value| {
                    let signed = shift(this, Sub, I32, value);
                    let signed = this.packed_convert(Conversion::Numeric, I32, F64, signed);
                    shift(this, Add, F64, signed)
                });
                let quotient = this.packed_binary(Div, F64, a, b);
                let whole = if is_signed { quotient } else { this.packed_unary(Unary::Trunc, F64, quotient) };
                let signed = shift(this, Sub, F64, whole);
                let signed = this.packed_convert(Conversion::Numeric, F64, I32, signed);
                shift(this, Add, I32, signed)
            });
        }
        let picks: Vec<u8> = (0..lanes).map(|lane| (lane + lane / half * half) as u8).collect();
        self.shuffle(I32, halves[0], halves[1], &picks)
    }

    /// Unsigned. A reciprocal that is a little too small gives 49 bits of the quotient, and then the rest but for one.
    fn divide_longs(&mut self, [mut rest, divisor]: [Value; 2]) -> Value {
        let convert = |this: &mut Self, code, value| {
            let source = this.vector(I64, value);
            Value::from(this.plain(this.code(Packed(INVALID, code)), this.width, 0, &[source, Arg::None]))
        };
        let to_double = |this: &mut Self, value| convert(this, EVEX_Vcvtuqq2pd_zmm_k1z_zmmm512b64_er, value);
        let rounded = to_double(self, divisor);
        let reciprocal = self.packed_binary(Div, F64, double(1.0 - 2f64.powi(-50)), rounded);
        let [first, second] = [(); 2].map(|()| {
            let rounded = to_double(self, rest);
            let estimate = self.packed_binary(Mul, F64, rounded, reciprocal);
            let part = convert(self, EVEX_Vcvttpd2uqq_zmm_k1z_zmmm512b64_sae, estimate);
            let taken = self.packed_binary(Mul, I64, part, divisor);
            rest = self.packed_binary(Sub, I64, rest, taken);
            part
        });
        let sum = self.packed_binary(Add, I64, first, second);
        let (next, is_done) =
            (self.with_constant(Add, I64, sum, 1), self.packed_compare(Relation::Below, I64, rest, divisor));
        self.packed_select(I64, is_done, sum, next)
    }

    /// AVX2's conversions of 64-bit integers. Each half of one lies in the low bits of a double of fixed exponent.
    pub(super) fn convert_longs(&mut self, from: Type, to: Type, a: Value) -> Value {
        let (low_unit, high_unit) = (2f64.powi(52), 2f64.powi(84));
        match (from, to) {
            // Going through a double would round twice.
            (_, F32) => self.by_lanes(from, to, [a], |this, [a]| this.scalar_convert(Conversion::Numeric, from, to, a)),
            (_, F64) => {
                let a = self.held(from, a);
                let (low, high) = (self.with_constant(And, I64, a, LOW_HALF), self.with_constant(Shr, I64, a, 32));
                let low = self.with_constant(Or, I64, low, low_unit.to_bits());
                let high = self.with_constant(Xor, I64, high, high_unit.to_bits() | 1 << 31);
                let high = self.packed_binary(Sub, F64, high, double(high_unit + 2f64.powi(63) + low_unit));
                self.packed_binary(Add, F64, high, low)
            }
            _ => {
                let a = if from == F32 { self.packed_convert(Conversion::Numeric, from, F64, a) } else { a };
                let whole = self.packed_unary(Unary::Trunc, F64, a);
                let high = self.packed_binary(Mul, F64, whole, double(2f64.powi(-32)));
                let high = self.packed_unary(Unary::Floor, F64, high);
                let low = self.multiply_add(F64, [high, double(-2f64.powi(32)), whole]);
                let [high, low] = [high, low].map(|half| self.packed_binary(Add, F64, half, double(1.5 * low_unit)));
                let (high, low) = (self.with_constant(Shl, I64, high, 32), self.with_constant(And, I64, low, LOW_HALF));
                self.packed_binary(Or, I64, high, low)
            }
        }
    }
}
