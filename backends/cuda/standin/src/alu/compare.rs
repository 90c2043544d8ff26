//! Instructions that give a predicate.

use super::ieee::{flush, is_subnormal, single, widen};
use super::{Computation, computation, unknown};
use crate::ptx::{Modifiers, Type};

// The outcomes of a comparison. Each operator is a set of them.
const LESS: u64 = 1;
const EQUAL: u64 = 2;
const GREATER: u64 = 4;
const UNORDERED: u64 = 8;

/// A function that maps integers of a type to numbers in the same order.
pub fn integer_order(ty: Type) -> impl Fn(u64) -> i64 + Copy + Send + Sync + 'static {
    let (shift, flip) = (64 - ty.bits(), u64::from(!ty.is_signed()) << 63);
    move |value| (value << shift ^ flip) as i64
}

fn operator(name: &str, ty: Type) -> Option<u64> {
    let (float, unsigned) = (ty.is_float(), matches!(ty, Type::Unsigned(_)));
    Some(match name {
        "eq" => EQUAL,
        "ne" => LESS | GREATER,
        _ if matches!(ty, Type::Bits(_)) => return None,
        "lt" => LESS,
        "le" => LESS | EQUAL,
        "gt" => GREATER,
        "ge" => GREATER | EQUAL,
        "lo" if unsigned => LESS,
        "ls" if unsigned => LESS | EQUAL,
        "hi" if unsigned => GREATER,
        "hs" if unsigned => GREATER | EQUAL,
        "num" if float => LESS | EQUAL | GREATER,
        "nan" if float => UNORDERED,
        "equ" | "neu" | "ltu" | "leu" | "gtu" | "geu" if float => operator(&name[..2], ty)? | UNORDERED,
        _ => return None,
    })
}

fn comparison<T: PartialOrd>(
    ty: Type,
    modifiers: &mut Modifiers,
    value: impl Fn(u64) -> T + Send + Sync + 'static,
) -> Result<Computation, String> {
    let wanted = modifiers.take(|name| operator(name, ty)).ok_or("expected a comparison that suits the type")?;
    let [less, equal, greater, unordered] = [LESS, EQUAL, GREATER, UNORDERED].map(|outcome| wanted & outcome != 0);
    let holds = move |a, b| {
        let (a, b) = (value(a), value(b));
        let (below, same, above) = (a < b, a == b, a > b);
        u64::from(below & less | same & equal | above & greater | !(below | same | above) & unordered)
    };
    let Some(logic) = modifiers.one_of(&["and", "or", "xor"]) else {
        return computation([ty; 2], move |[a, b]| holds(a, b));
    };
    // Both `and` and `xor` together make `or`.
    let (and, xor) = (u64::from(logic != "xor"), u64::from(logic != "and"));
    computation([ty, ty, Type::Pred], move |[a, b, c]| {
        let holds = holds(a, b);
        holds & c & and | (holds ^ c) & xor
    })
}

pub fn set_predicate(ty: Type, modifiers: &mut Modifiers) -> Result<Computation, String> {
    let flushes = matches!(ty, Type::F32 | Type::F16) && modifiers.flag("ftz");
    match ty {
        _ if ty.bits() < 16 || ty != ty.element() => unknown(),
        Type::F32 if !flushes => comparison(ty, modifiers, single),
        _ if ty.is_float() => comparison(ty, modifiers, move |a| widen(ty, if flushes { flush(ty, a) } else { a })),
        _ => comparison(ty, modifiers, integer_order(ty)),
    }
}

pub fn test(ty: Type, modifiers: &mut Modifiers) -> Result<Computation, String> {
    let names = ["finite", "infinite", "number", "notanumber", "normal", "subnormal"];
    let holds: fn(f64, bool) -> bool = match modifiers.require(&names)? {
        "finite" => |value, _| value.is_finite(),
        "infinite" => |value, _| value.is_infinite(),
        "number" => |value, _| !value.is_nan(),
        "notanumber" => |value, _| value.is_nan(),
        // The manual counts zeros as normal.
        "normal" => |value, subnormal| value.is_finite() && !subnormal,
        _ => |_, subnormal| subnormal,
    };
    computation([ty], move |[a]| holds(widen(ty, a), is_subnormal(ty, a)).into())
}
