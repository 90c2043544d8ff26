//! Bitwise ops that become one instruction: rotations, and in AVX-512 any function of three values.

use iced_x86::Code::*;
use smallvec::SmallVec;
use xlift_codegen::kernel::{Binary, Type};

use super::{Selector, Value};
use crate::loops::bytes::lane_bytes;
use crate::loops::{Expr, Reg};
use crate::wide::instructions::{SHUFFLE_BYTES, evex};
use crate::wide::machine::{Arg, Encoding, Form, Memory};

/// The truth tables of the three sources themselves.
const SOURCES: [u8; 3] = [0xf0, 0xcc, 0xaa];

impl Selector<'_> {
    /// `a op b` together with what computes its operands, if one instruction does all that.
    pub(super) fn fused_logic(&mut self, op: Binary, ty: Type, a: Reg, b: Reg) -> Option<Value> {
        if let Some((source, amount)) = self.rotation(op, ty, a, b) {
            return self.rotate(ty, source, amount);
        }
        if self.encoding == Encoding::Vex {
            return None;
        }
        let (other, (inner, [b, c])) =
            [(a, b), (b, a)].into_iter().find_map(|(other, inner)| Some((other, self.plain_logic(ty, inner)?)))?;
        let values = [other, b, c].map(|reg| self.read(reg));
        if values.iter().any(|value| matches!(value, Value::Mask(_))) {
            return None;
        }
        let mut sources = SmallVec::<[Value; 3]>::new();
        let [a, b, c] = values.map(|value| {
            let known = sources.iter().position(|&source| source == value);
            sources.extend(known.is_none().then_some(value));
            u64::from(SOURCES[known.unwrap_or(sources.len() - 1)])
        });
        let table = op.apply(ty, a, inner.apply(ty, b, c)) as u8;
        Some(self.ternary(table, ty, [0, 1, 2].map(|number| sources[number.min(sources.len() - 1)])))
    }

    /// The bitwise op that has just computed a register, unless that is a rotation.
    fn plain_logic(&self, ty: Type, reg: Reg) -> Option<(Binary, [Reg; 2])> {
        let &Expr::Binary(op @ (Binary::And | Binary::Or | Binary::Xor), a, b) = self.recent(reg, 2)? else {
            return None;
        };
        let is_fused =
            |reg| matches!(self.recent(reg, 2), Some(Expr::Binary(Binary::And | Binary::Or | Binary::Xor, ..)));
        (!is_fused(a) && !is_fused(b) && self.rotation(op, ty, a, b).is_none()).then_some((op, [a, b]))
    }

    /// The value that `a op b` rotates, and by how many bits to the left.
    fn rotation(&self, op: Binary, ty: Type, a: Reg, b: Reg) -> Option<(Value, u8)> {
        let shift = |reg| match *self.recent(reg, u32::MAX)? {
            Expr::Binary(op, source, amount) => match self.read(amount) {
                Value::Constant(amount) if amount < ty.bits().into() => Some((op, source, amount as u8)),
                _ => None,
            },
            _ => None,
        };
        match (op, shift(a)?, shift(b)?) {
            (Binary::Or | Binary::Xor, (Binary::Shl, source, left), (Binary::Shr, same, right))
            | (Binary::Or | Binary::Xor, (Binary::Shr, same, right), (Binary::Shl, source, left))
                if source == same && u32::from(left + right) == ty.bits() =>
            {
                Some((self.read(source), left))
            }
            _ => None,
        }
    }

    /// AVX2 can rotate only by whole bytes, which it shuffles.
    fn rotate(&mut self, ty: Type, source: Value, left: u8) -> Option<Value> {
        if self.encoding == Encoding::Evex {
            let rotate = evex(ty, EVEX_Vprold_zmm_k1z_zmmm512b32_imm8, EVEX_Vprolq_zmm_k1z_zmmm512b64_imm8);
            let sources = [self.vector_or_splat(ty, source), Arg::byte(left)];
            return Some(self.plain(self.code(rotate), self.width, 0, &sources).into());
        }
        let (size, bytes) = (lane_bytes(ty), left.is_multiple_of(8).then_some(usize::from(left / 8))?);
        let picks = std::array::from_fn(|byte| (byte % 16 / size * size + (byte + size - bytes) % size) as u8);
        let picks = Value::Row(Memory::Pool(self.pooled(picks)));
        Some(self.ordered(SHUFFLE_BYTES, ty, source, picks, Arg::None))
    }

    /// The function of three values that has this truth table.
    pub(super) fn ternary(&mut self, table: u8, ty: Type, operands: [Value; 3]) -> Value {
        let code = evex(ty, EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8, EVEX_Vpternlogq_zmm_k1z_zmm_zmmm512b64_imm8);
        let sources = self.three_sources(ty, operands);
        self.op(Form::Ternary(self.code(code), table), self.width, &sources).into()
    }
}
