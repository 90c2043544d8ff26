//! Comparisons, and what reads their masks. AVX2 keeps a mask in a vector, and AVX-512 in a register of its own.

use iced_x86::Code::*;
use xlift_codegen::kernel::Type::{self, F32, F64, I32, I64};
use xlift_codegen::kernel::{Binary, Relation};

use super::scalar::Flags;
use super::{Selector, Value};
use crate::loops::bytes::lane_bytes;
use crate::wide::instructions::{Packed, evex, sized, vex};
use crate::wide::machine::{Arg, Encoding, Form, Guard, Memory, View, Width};

/// The truth table of `if a { b } else { c }`.
const CHOICE: u8 = 0xca;

/// For each mask of eight words, the numbers of those that are set.
static SET_WORDS: [[u8; 8]; 256] = {
    let (mut table, mut mask) = ([[0; 8]; 256], 0usize);
    while mask < 256 {
        let (mut rest, mut place) = (mask, 0);
        while rest != 0 {
            table[mask][place] = rest.trailing_zeros() as u8;
            (rest, place) = (rest & (rest - 1), place + 1);
        }
        mask += 1;
    }
    table
};

/// The comparison that takes its relation as an immediate.
fn comparison(relation: Relation, ty: Type) -> Packed {
    match ty {
        F32 => Packed(VEX_Vcmpps_ymm_ymm_ymmm256_imm8, EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae),
        F64 => Packed(VEX_Vcmppd_ymm_ymm_ymmm256_imm8, EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae),
        _ if relation == Relation::Below => {
            evex(ty, EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8, EVEX_Vpcmpuq_kr_k1_zmm_zmmm512b64_imm8)
        }
        _ => evex(ty, EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8, EVEX_Vpcmpq_kr_k1_zmm_zmmm512b64_imm8),
    }
}

impl Selector<'_> {
    pub(super) fn packed_compare(&mut self, relation: Relation, ty: Type, a: Value, b: Value) -> Value {
        let instruction = comparison(relation, ty);
        if !instruction.exists(self.encoding) {
            return self.compare_by_order(relation, ty, a, b);
        }
        let mirror = if ty.is_float() { 15 } else { 7 };
        let (predicate, mirrored) = match relation {
            Relation::Eq => (0, 0),
            Relation::Ne => (4, 4),
            Relation::Lt | Relation::Below => (1, mirror - 1),
            Relation::Le => (2, mirror - 2),
        };
        // Only the second operand may stay in the pool.
        let (a, b, predicate) = if matches!(a, Value::Constant(_)) { (b, a, mirrored) } else { (a, b, predicate) };
        let sources = [self.in_vector(ty, a).into(), self.vector_or_splat(ty, b), Arg::byte(predicate)];
        self.plain(self.code(instruction), self.encoding.pick(self.width, Width::Mask), 1, &sources).into()
    }

    /// AVX2 has only `==` and a signed `>` for integers.
    fn compare_by_order(&mut self, relation: Relation, ty: Type, a: Value, b: Value) -> Value {
        let (opposite, a, b) = match relation {
            Relation::Eq => {
                let equal = vex(ty, VEX_Vpcmpeqd_ymm_ymm_ymmm256, VEX_Vpcmpeqq_ymm_ymm_ymmm256);
                return self.commutative(equal, ty, a, b);
            }
            Relation::Lt => {
                let greater = vex(ty, VEX_Vpcmpgtd_ymm_ymm_ymmm256, VEX_Vpcmpgtq_ymm_ymm_ymmm256);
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

    /// A mask register with these bits.
    pub(super) fn constant_mask(&mut self, bits: u16) -> View {
        let offset = self.pooled_splat(I32, bits.into());
        let source = self.hoist(offset, Width::Mask);
        self.in_variable(source, Width::Mask)
    }

    /// A mask in a mask register.
    fn in_mask(&mut self, ty: Type, mask: Value) -> View {
        match mask {
            Value::Mask(var) => var.view(Width::Mask),
            Value::Row(Memory::Pool(offset)) => {
                let lanes = self.pool[offset as usize / self.encoding.vector_bytes()].chunks(lane_bytes(ty));
                self.constant_mask(lanes.rfold(0, |bits, lane| bits << 1 | u16::from(lane[0] != 0)))
            }
            _ => {
                let code = self.code(evex(ty, EVEX_Vpmovd2m_kr_zmm, EVEX_Vpmovq2m_kr_zmm));
                let source = self.in_vector(ty, mask).into();
                self.op(Form::Plain(code, None), Width::Mask, &[source])
            }
        }
    }

    /// A bitwise op of which an operand is in a mask register, if it need not leave that.
    pub(super) fn mask_logic(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Option<Value> {
        let ((Value::Mask(mask), other) | (other, Value::Mask(mask))) = (a, b) else { return None };
        let (code, other) = match (op, other) {
            (Binary::And, Value::Mask(other)) => (VEX_Kandw_kr_kr_kr, other.view(Width::Mask).into()),
            (Binary::Or, Value::Mask(other)) => (VEX_Korw_kr_kr_kr, other.view(Width::Mask).into()),
            (Binary::Xor, Value::Mask(other)) => (VEX_Kxorw_kr_kr_kr, other.view(Width::Mask).into()),
            (Binary::Xor, Value::Constant(bits)) if bits == ty.all_ones() => (VEX_Knotw_kr_kr, Arg::None),
            (Binary::And, _) => return Some(self.packed_select(ty, Value::Mask(mask), other, Value::Constant(0))),
            _ => return None,
        };
        Some(self.op(Form::Plain(code, None), Width::Mask, &[mask.view(Width::Mask).into(), other]).into())
    }

    pub(super) fn packed_select(&mut self, ty: Type, mask: Value, a: Value, b: Value) -> Value {
        match (self.encoding, mask, a, b) {
            (Encoding::Evex, Value::Mask(_) | Value::Row(Memory::Pool(_)), ..) => {
                let mask = self.in_mask(ty, mask);
                self.blend(ty, mask, a, b)
            }
            (.., Value::Constant(0)) => self.packed_binary(Binary::And, ty.integer(), mask, a),
            (Encoding::Evex, ..) => self.ternary(CHOICE, ty, [mask, a, b]),
            (_, _, Value::Constant(0), _) => {
                self.ordered(Packed(VEX_Vpandn_ymm_ymm_ymmm256, INVALID), ty, mask, b, Arg::None)
            }
            _ => {
                let mask = self.in_vector(ty, mask);
                self.ordered(Packed(VEX_Vblendvps_ymm_ymm_ymmm256_ymm, INVALID), ty, b, a, mask.into())
            }
        }
    }

    /// `a` where the bit of a mask register is set, and `b` elsewhere.
    pub(super) fn blend(&mut self, ty: Type, mask: View, a: Value, b: Value) -> Value {
        let blend = evex(ty, EVEX_Vblendmps_zmm_k1z_zmm_zmmm512b32, EVEX_Vblendmpd_zmm_k1z_zmm_zmmm512b64);
        let blended = self.ordered(blend, ty, b, a, Arg::None);
        self.guard(Guard { mask: mask.var, zeroes: false });
        blended
    }

    /// Tests the leading lanes of a mask.
    pub(super) fn any(&mut self, ty: Type, mask: Value, lanes: usize) -> Flags {
        let (form, sources) = if self.encoding == Encoding::Vex {
            let (mask, bytes) = (self.in_vector(ty, mask).into(), lanes * lane_bytes(ty));
            let leading =
                if bytes == self.width.bytes() { mask } else { self.constant_lanes((0..bytes / 4).map(|_| u64::MAX)) };
            (Form::Plain(self.code(Packed(VEX_Vtestps_ymm_ymmm256, INVALID)), Some(1)), [mask, leading])
        } else {
            let mask = self.in_mask(ty, mask);
            let (code, leading) = match lanes {
                16 => (VEX_Kortestw_kr_kr, mask),
                8 => (VEX_Kortestb_kr_kr, mask),
                _ => (VEX_Ktestw_kr_kr, self.constant_mask((1 << lanes) - 1)),
            };
            (Form::Plain(code, None), [mask.into(), leading.into()])
        };
        self.push(form, None, &sources);
        Flags::NOT_ZERO
    }

    /// A general register with one bit for each lane of a whole mask. AVX2 reads it in lanes of the type `unit`.
    fn mask_bits(&mut self, ty: Type, unit: Type, mask: Value) -> View {
        let (code, source) = match self.encoding {
            Encoding::Vex => (sized(unit, VEX_Vmovmskps_r32_ymm, VEX_Vmovmskpd_r32_ymm), self.in_vector(ty, mask)),
            Encoding::Evex => (sized(ty, VEX_Kmovw_r32_kr, VEX_Kmovb_r32_kr), self.in_mask(ty, mask)),
        };
        self.op(Form::Plain(code, None), Width::Dword, &[source.into()])
    }

    pub(super) fn count(&mut self, ty: Type, mask: Value) -> Value {
        let bits = self.mask_bits(ty, ty, mask);
        self.plain(Popcnt_r32_rm32, Width::Dword, 0, &[bits.into()]).into()
    }

    pub(super) fn compress(&mut self, ty: Type, mask: Value, vector: Value) -> Value {
        if self.encoding == Encoding::Evex {
            let (mask, source) = (self.in_mask(ty, mask).var, self.in_vector(ty, vector).into());
            let code = sized(ty, EVEX_Vpcompressd_zmmm512_k1z_zmm, EVEX_Vpcompressq_zmmm512_k1z_zmm);
            let compressed = self.op(Form::Plain(code, None), self.width, &[source]);
            self.guard(Guard { mask, zeroes: true });
            return compressed.into();
        }
        let row = self.mask_bits(ty, I32, mask).var;
        let base = self.in_general(I64, Value::Constant(SET_WORDS.as_ptr().expose_provenance() as u64)).var;
        let entry = Memory::At { base, index: Some((row, 8)), offset: 0 };
        let picks = self.plain(VEX_Vpmovzxbd_ymm_xmmm64, self.width, 0, &[entry.into()]);
        self.ordered(Packed(VEX_Vpermps_ymm_ymm_ymmm256, INVALID), ty, picks.into(), vector, Arg::None)
    }
}
