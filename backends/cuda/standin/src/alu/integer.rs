//! Integer arithmetic.

use super::{Computation, UNSPECIFIED, bits, computation, unknown};
use crate::ptx::{Modifiers, Type};

pub fn decode(opcode: &str, ty: Type, modifiers: &mut Modifiers) -> Result<Computation, String> {
    let (extend, value) = (ty.extender(), move |bits| ty.integer(bits));
    let order = super::compare::integer_order(ty);
    let saturates = matches!((opcode, ty), ("add" | "sub", Type::Signed(32))) && modifiers.flag("sat");
    match opcode {
        "add" if saturates => computation([ty; 2], move |[a, b]| ty.saturate(value(a) + value(b))),
        "sub" if saturates => computation([ty; 2], move |[a, b]| ty.saturate(value(a) - value(b))),
        "add" => computation([ty; 2], |[a, b]| a.wrapping_add(b)),
        "sub" => computation([ty; 2], |[a, b]| a.wrapping_sub(b)),
        "mul" | "mad" => multiply(opcode == "mad", ty, modifiers),
        "div" => divide(ty, u64::wrapping_div, i64::wrapping_div),
        "rem" => divide(ty, u64::wrapping_rem, i64::wrapping_rem),
        "min" => computation([ty; 2], move |[a, b]| if order(a) < order(b) { a } else { b }),
        "max" => computation([ty; 2], move |[a, b]| if order(a) > order(b) { a } else { b }),
        "neg" if ty.is_signed() => computation([ty], |[a]| a.wrapping_neg()),
        "abs" if ty.is_signed() => computation([ty], move |[a]| (extend(a) as i64).unsigned_abs()),
        "shr" => bits::shift_right(ty),
        "bfe" if ty.bits() >= 32 => bits::extract_field(ty),
        "bfind" if ty.bits() >= 32 => bits::find_highest(ty, modifiers),
        _ => unknown(),
    }
}

fn multiply(adds: bool, ty: Type, modifiers: &mut Modifiers) -> Result<Computation, String> {
    fn finish(
        adds: bool,
        ty: Type,
        product: impl Fn(u64, u64) -> u64 + Send + Sync + 'static,
    ) -> Result<Computation, String> {
        match adds {
            true => computation([ty; 3], move |[a, b, c]| product(a, b).wrapping_add(c)),
            false => computation([ty; 2], move |[a, b]| product(a, b)),
        }
    }
    let (bits, extend) = (ty.bits(), ty.extender());
    match (modifiers.require(&["lo", "hi", "wide"])?, bits) {
        ("lo", _) => finish(adds, ty, u64::wrapping_mul),
        ("hi", 64) => finish(adds, ty, move |a, b| (ty.integer(a).wrapping_mul(ty.integer(b)) >> 64) as u64),
        ("hi", _) => finish(adds, ty, move |a, b| extend(a).wrapping_mul(extend(b)) >> bits),
        (_, 64) => unknown(),
        _ => finish(adds, ty, move |a, b| extend(a).wrapping_mul(extend(b))),
    }
}

fn divide(
    ty: Type,
    unsigned: impl Fn(u64, u64) -> u64 + Send + Sync + 'static,
    signed: impl Fn(i64, i64) -> i64 + Send + Sync + 'static,
) -> Result<Computation, String> {
    let extend = ty.extender();
    computation([ty; 2], move |[a, b]| match (extend(a), extend(b)) {
        (_, 0) => UNSPECIFIED,
        (a, b) if ty.is_signed() => signed(a as i64, b as i64) as u64,
        (a, b) => unsigned(a, b),
    })
}
