//! Logic, shifts and bit fields.

use super::{Computation, computation, unknown};
use crate::ptx::{Modifiers, Type};

const U32: Type = Type::Unsigned(32);

pub fn decode(opcode: &str, ty: Type, modifiers: &mut Modifiers) -> Result<Computation, String> {
    let (bits, extend) = (ty.bits(), ty.extender());
    match (opcode, bits) {
        ("and", _) => computation([ty; 2], |[a, b]| a & b),
        ("or", _) => computation([ty; 2], |[a, b]| a | b),
        ("xor", _) => computation([ty; 2], |[a, b]| a ^ b),
        ("not", _) => computation([ty], |[a]| !a),
        ("cnot", 16..) => computation([ty], move |[a]| (extend(a) == 0).into()),
        ("shl", 16..) => computation([ty, U32], |[a, b]| a.unbounded_shl(b as u32)),
        ("shr", 16..) => shift_right(ty),
        ("popc", 32..) => computation([ty], move |[a]| extend(a).count_ones().into()),
        ("clz", 32..) => computation([ty], move |[a]| (extend(a).leading_zeros() - (64 - bits)).into()),
        ("brev", 32..) => computation([ty], move |[a]| a.reverse_bits() >> (64 - bits)),
        ("bfi", 32..) => computation([ty, ty, U32, U32], |[field, base, position, length]| {
            let place = |value: u64| value.unbounded_shl(position as u32 & 0xff);
            let mask = place(low_bits(length as u32 & 0xff));
            base & !mask | place(field) & mask
        }),
        ("prmt", 32) => computation([ty; 3], move |[a, b, selectors]| {
            let bytes = (b << 32 | extend(a)).to_le_bytes();
            let selected = [0, 4, 8, 12].map(|shift| {
                let (selector, byte) = (selectors >> shift, bytes[(selectors >> shift) as usize & 7]);
                if selector & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
            });
            u32::from_le_bytes(selected).into()
        }),
        ("shf", 32) => {
            let left = modifiers.require(&["l", "r"])? == "l";
            let clamps = modifiers.require(&["clamp", "wrap"])? == "clamp";
            computation([ty, ty, U32], move |[low, high, amount]| {
                let amount = if clamps { extend(amount).min(32) } else { amount & 31 };
                (high << 32 | extend(low)) >> if left { 32 - amount } else { amount }
            })
        }
        ("lop3", 32) => computation([ty; 4], |[a, b, c, table]| {
            let literal = |value: u64, wanted: u64| if wanted == 0 { !value } else { value };
            let rows = (0..8).filter(|row| table >> row & 1 == 1);
            rows.fold(0, |sum, row| sum | literal(a, row & 4) & literal(b, row & 2) & literal(c, row & 1))
        }),
        _ => unknown(),
    }
}

fn low_bits(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

pub fn shift_right(ty: Type) -> Result<Computation, String> {
    let extend = ty.extender();
    match ty.is_signed() {
        true => computation([ty, U32], move |[a, b]| (extend(a) as i64).unbounded_shr(b as u32) as u64),
        false => computation([ty, U32], move |[a, b]| extend(a).unbounded_shr(b as u32)),
    }
}

pub fn extract_field(ty: Type) -> Result<Computation, String> {
    computation([ty, U32, U32], move |[a, position, length]| {
        let (field, length) = (ty.integer(a).unbounded_shr(position as u32 & 0xff) as u64, length as u32 & 0xff);
        match length {
            0 => 0,
            _ if ty.is_signed() => Type::Signed(length.min(64)).extender()(field),
            _ => field & low_bits(length),
        }
    })
}

/// `bfind`: the position of the highest bit that is not a sign.
pub fn find_highest(ty: Type, modifiers: &mut Modifiers) -> Result<Computation, String> {
    let as_shift = modifiers.flag("shiftamt");
    computation([ty], move |[a]| {
        let position = ty.integer(a).max(!ty.integer(a)).checked_ilog2();
        position.map_or(u32::MAX, |position| if as_shift { ty.bits() - 1 - position } else { position }).into()
    })
}
