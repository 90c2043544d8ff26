//! Arithmetic in vector registers. A scalar takes the same instructions, and ignores all lanes but the first.

use iced_x86::Code::{self, *};
use xlift_codegen::kernel::Type::{self, F32, F64, I32, I64};
use xlift_codegen::kernel::{Binary, Conversion, Relation, Unary};

use super::scalar::Flags;
use super::{Selector, Value, lane_count, sized};
use crate::wide::machine::{Arg, Form, Memory, Width};

/// The one instruction for an op, if AVX2 has it. Its shifts treat large amounts as loop IR does.
fn instruction(op: Binary, ty: Type) -> Option<Code> {
    use Binary::*;
    Some(match (op, ty) {
        (Add, F32) => VEX_Vaddps_ymm_ymm_ymmm256,
        (Add, F64) => VEX_Vaddpd_ymm_ymm_ymmm256,
        (Add, I32) => VEX_Vpaddd_ymm_ymm_ymmm256,
        (Add, I64) => VEX_Vpaddq_ymm_ymm_ymmm256,
        (Sub, F32) => VEX_Vsubps_ymm_ymm_ymmm256,
        (Sub, F64) => VEX_Vsubpd_ymm_ymm_ymmm256,
        (Sub, I32) => VEX_Vpsubd_ymm_ymm_ymmm256,
        (Sub, I64) => VEX_Vpsubq_ymm_ymm_ymmm256,
        (Mul, F32) => VEX_Vmulps_ymm_ymm_ymmm256,
        (Mul, F64) => VEX_Vmulpd_ymm_ymm_ymmm256,
        (Mul, I32) => VEX_Vpmulld_ymm_ymm_ymmm256,
        (Div, F32) => VEX_Vdivps_ymm_ymm_ymmm256,
        (Div, F64) => VEX_Vdivpd_ymm_ymm_ymmm256,
        (Greater, F32) => VEX_Vmaxps_ymm_ymm_ymmm256,
        (Greater, F64) => VEX_Vmaxpd_ymm_ymm_ymmm256,
        (Greater, I32) => VEX_Vpmaxsd_ymm_ymm_ymmm256,
        (Lesser, F32) => VEX_Vminps_ymm_ymm_ymmm256,
        (Lesser, F64) => VEX_Vminpd_ymm_ymm_ymmm256,
        (Lesser, I32) => VEX_Vpminsd_ymm_ymm_ymmm256,
        (And, _) => VEX_Vpand_ymm_ymm_ymmm256,
        (Or, _) => VEX_Vpor_ymm_ymm_ymmm256,
        (Xor, _) => VEX_Vpxor_ymm_ymm_ymmm256,
        (Shl, I32) => VEX_Vpsllvd_ymm_ymm_ymmm256,
        (Shl, I64) => VEX_Vpsllvq_ymm_ymm_ymmm256,
        (Shr, I32) => VEX_Vpsrlvd_ymm_ymm_ymmm256,
        (Shr, I64) => VEX_Vpsrlvq_ymm_ymm_ymmm256,
        (Sar, I32) => VEX_Vpsravd_ymm_ymm_ymmm256,
        _ => return None,
    })
}

fn shift_by_constant(op: Binary, ty: Type) -> Option<Code> {
    match (op, ty) {
        (Binary::Shl, _) => Some(sized(ty, VEX_Vpslld_ymm_ymm_imm8, VEX_Vpsllq_ymm_ymm_imm8)),
        (Binary::Shr, _) => Some(sized(ty, VEX_Vpsrld_ymm_ymm_imm8, VEX_Vpsrlq_ymm_ymm_imm8)),
        (Binary::Sar, I32) => Some(VEX_Vpsrad_ymm_ymm_imm8),
        _ => None,
    }
}

impl Selector<'_> {
    /// Adds `code result, a, b, last`.
    pub(super) fn ordered(&mut self, code: Code, ty: Type, a: Value, b: Value, last: Arg) -> Value {
        let sources = [self.in_vector(ty, a).into(), self.vector(ty, b), last];
        self.plain(code, Width::Ymm, 1, &sources).into()
    }

    fn commutative(&mut self, code: Code, ty: Type, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|value| self.vector(ty, value));
        let (a, b) = if matches!(a, Arg::Memory(_)) { (b, a) } else { (a, b) };
        let a = self.in_variable(a, Width::Ymm);
        self.op(Form::Commutative(code), Width::Ymm, &[a.into(), b]).into()
    }

    pub(super) fn packed_unary(&mut self, op: Unary, ty: Type, a: Value) -> Value {
        // Bit 3 of a rounding mode hides the inexact exception.
        let round =
            |mode: u8| (sized(ty, VEX_Vroundps_ymm_ymmm256_imm8, VEX_Vroundpd_ymm_ymmm256_imm8), Arg::byte(8 | mode));
        let (code, mode) = match op {
            Unary::Sqrt => (sized(ty, VEX_Vsqrtps_ymm_ymmm256, VEX_Vsqrtpd_ymm_ymmm256), Arg::None),
            Unary::Nearest => round(0),
            Unary::Floor => round(1),
            Unary::Ceil => round(2),
            Unary::Trunc => round(3),
        };
        let source = self.vector(ty, a);
        self.plain(code, Width::Ymm, 0, &[source, mode]).into()
    }

    pub(super) fn packed_binary(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Value {
        use Binary::*;
        if let (Some(code), Value::Constant(amount)) = (shift_by_constant(op, ty), b) {
            let sources = [self.in_vector(ty, a).into(), Arg::byte(amount.min(64) as u8)];
            return self.op(Form::Plain(code, None), Width::Ymm, &sources).into();
        }
        match (op, instruction(op, ty)) {
            (Add | Mul | And | Or | Xor, Some(code)) => self.commutative(code, ty, a, b),
            (_, Some(code)) => self.ordered(code, ty, a, b, Arg::None),
            (Mul, None) => self.multiply_longs(a, b),
            (Greater | Lesser, None) => {
                let (low, high) = if op == Greater { (b, a) } else { (a, b) };
                let picks_first = self.packed_compare(Relation::Lt, ty, low, high);
                self.packed_select(ty, picks_first, a, b)
            }
            // Flipping a negative number before and after turns the zeros that are shifted in into ones.
            (Sar, None) => {
                let negative = self.packed_compare(Relation::Lt, ty, a, Value::Constant(0));
                let flipped = self.packed_binary(Xor, ty, a, negative);
                let shifted = self.packed_binary(Shr, ty, flipped, b);
                self.packed_binary(Xor, ty, shifted, negative)
            }
            (_, None) => self.by_lanes(ty, ty, [a, b], |this, [a, b]| this.scalar_binary(op, ty, a, b)),
        }
    }

    /// Builds a 64-bit product from 32-bit halves.
    fn multiply_longs(&mut self, a: Value, b: Value) -> Value {
        let multiply = |this: &mut Self, a, b| this.commutative(VEX_Vpmuludq_ymm_ymm_ymmm256, I64, a, b);
        let mut cross = None;
        for (whole, other) in [(a, b), (b, a)] {
            let high = match whole {
                Value::Constant(..0x1_0000_0000) => continue,
                Value::Constant(bits) => Value::Constant(bits >> 32),
                _ => self.packed_binary(Binary::Shr, I64, whole, Value::Constant(32)),
            };
            let term = multiply(self, high, other);
            cross = Some(cross.map_or(term, |sum| self.packed_binary(Binary::Add, I64, sum, term)));
        }
        let low = multiply(self, a, b);
        cross.map_or(low, |cross| {
            let high = self.packed_binary(Binary::Shl, I64, cross, Value::Constant(32));
            self.packed_binary(Binary::Add, I64, low, high)
        })
    }

    pub(super) fn packed_compare(&mut self, relation: Relation, ty: Type, a: Value, b: Value) -> Value {
        let (opposite, a, b) = match relation {
            _ if ty.is_float() => {
                let code = sized(ty, VEX_Vcmpps_ymm_ymm_ymmm256_imm8, VEX_Vcmppd_ymm_ymm_ymmm256_imm8);
                let (predicate, mirrored) = match relation {
                    Relation::Eq => (0, 0),
                    Relation::Ne => (4, 4),
                    Relation::Lt | Relation::Below => (1, 14),
                    Relation::Le => (2, 13),
                };
                // Only the second operand may stay in the pool.
                return match a {
                    Value::Constant(_) => self.ordered(code, ty, b, a, Arg::byte(mirrored)),
                    _ => self.ordered(code, ty, a, b, Arg::byte(predicate)),
                };
            }
            Relation::Eq => {
                return self.commutative(
                    sized(ty, VEX_Vpcmpeqd_ymm_ymm_ymmm256, VEX_Vpcmpeqq_ymm_ymm_ymmm256),
                    ty,
                    a,
                    b,
                );
            }
            Relation::Lt => {
                let greater = sized(ty, VEX_Vpcmpgtd_ymm_ymm_ymmm256, VEX_Vpcmpgtq_ymm_ymm_ymmm256);
                return self.ordered(greater, ty, b, a, Arg::None);
            }
            Relation::Below => {
                let sign = 1 << (ty.bits() - 1);
                let [a, b] = [a, b].map(|value| match value {
                    Value::Constant(bits) => Value::Constant(bits ^ sign),
                    _ => self.packed_binary(Binary::Xor, ty, value, Value::Constant(sign)),
                });
                return self.packed_compare(Relation::Lt, ty, a, b);
            }
            Relation::Ne => (Relation::Eq, a, b),
            Relation::Le => (Relation::Lt, b, a),
        };
        let fails = self.packed_compare(opposite, ty, a, b);
        self.packed_binary(Binary::Xor, ty, fails, Value::Constant(ty.all_ones()))
    }

    pub(super) fn packed_select(&mut self, ty: Type, mask: Value, a: Value, b: Value) -> Value {
        match (a, b) {
            (_, Value::Constant(0)) => self.packed_binary(Binary::And, ty, mask, a),
            (Value::Constant(0), _) => self.ordered(VEX_Vpandn_ymm_ymm_ymmm256, ty, mask, b, Arg::None),
            _ => {
                let mask = self.in_vector(ty, mask);
                self.ordered(VEX_Vblendvps_ymm_ymm_ymmm256_ymm, ty, b, a, mask.into())
            }
        }
    }

    /// Tests the leading lanes of a mask.
    pub(super) fn any(&mut self, ty: Type, mask: Value, lanes: usize) -> Flags {
        let mask = self.in_vector(ty, mask).into();
        let words = lanes * sized(ty, 1, 2);
        let leading = if lanes == lane_count(ty) { mask } else { self.constant_lanes((0..words).map(|_| u64::MAX)) };
        self.push(Form::Plain(VEX_Vtestps_ymm_ymmm256, Some(1)), None, &[mask, leading]);
        Flags::NOT_ZERO
    }

    pub(super) fn multiply_add(&mut self, ty: Type, operands: [Value; 3]) -> Value {
        let mut addressed = false;
        let sources = operands.map(|operand| {
            let source = self.vector(ty, operand);
            let is_second = matches!(source, Arg::Memory(Memory::At { .. })) && std::mem::replace(&mut addressed, true);
            if is_second { self.in_variable(source, Width::Ymm).into() } else { source }
        });
        self.op(Form::MulAdd(ty), Width::Ymm, &sources).into()
    }

    pub(super) fn packed_convert(&mut self, conversion: Conversion, from: Type, to: Type, a: Value) -> Value {
        let code = match (from, to) {
            (I32, I64) if conversion == Conversion::ZeroExtend => VEX_Vpmovzxdq_ymm_xmmm128,
            (I32, I64) => VEX_Vpmovsxdq_ymm_xmmm128,
            (I32, F32) => VEX_Vcvtdq2ps_ymm_ymmm256,
            (I32, F64) => VEX_Vcvtdq2pd_ymm_xmmm128,
            (F32, I32) => VEX_Vcvttps2dq_ymm_ymmm256,
            (F32, F64) => VEX_Vcvtps2pd_ymm_xmmm128,
            (F64, I32) => VEX_Vcvttpd2dq_xmm_ymmm256,
            (F64, F32) => VEX_Vcvtpd2ps_xmm_ymmm256,
            (I64, I32) => {
                let a = self.in_vector(from, a).into();
                return self.shuffle(to, a, a, &[0, 2, 4, 6]);
            }
            _ => return self.by_lanes(from, to, [a], |this, [a]| this.scalar_convert(conversion, from, to, a)),
        };
        let half_if = |halved| if halved { Width::Xmm } else { Width::Ymm };
        let source = self.vector(from, a).at_width(half_if(from.bits() < to.bits()));
        self.plain(code, half_if(to.bits() < from.bits()), 0, &[source]).into()
    }
}
