//! `cvt`, among all types.

use super::float::Finish;
use super::ieee::{self, NEAREST, Rounding, flush, from_integer, narrow, widen};
use super::{Computation, computation, unknown};
use crate::ptx::{Modifiers, Type};

fn integral_rounding(name: &str) -> Option<Rounding> {
    ieee::rounding(name.strip_suffix('i')?)
}

#[inline]
fn to_integral(value: f64, rounding: Rounding) -> f64 {
    match rounding {
        Rounding::TowardZero => value.trunc(),
        Rounding::TowardNegative => value.floor(),
        Rounding::TowardPositive => value.ceil(),
        _ => value.round_ties_even(),
    }
}

pub fn decode(to: Type, from: Type, modifiers: &mut Modifiers) -> Result<Computation, String> {
    let untyped = |ty| matches!(ty, Type::Pred | Type::Bits(_));
    if untyped(to) || untyped(from) || from != from.element() {
        return unknown();
    }
    if [(to, from), (from, to)].iter().any(|&(one, other)| one.element() == Type::Bf16 && other != Type::F32) {
        return Err("bf16 converts only to and from f32 before sm_90".into());
    }
    let saturates = modifiers.flag("sat");
    let flushes = (to == Type::F32 || from == Type::F32) && modifiers.flag("ftz");
    let rectifies = from == Type::F32 && to.is_float() && to.element().bits() == 16 && modifiers.flag("relu");
    let finish = Finish { flushes: flushes && to == Type::F32, saturates, rectifies };
    let read = move |bits| widen(from, if flushes && from == Type::F32 { flush(from, bits) } else { bits });
    let needs_rounding = || String::from("expected a rounding");
    match (from.is_float(), to.is_float()) {
        (false, false) if saturates => computation([from], move |[a]| to.saturate(from.integer(a))),
        (false, false) => {
            let (extend, chop) = (from.extender(), to.extender());
            computation([from], move |[a]| chop(extend(a)))
        }
        (false, true) if to == to.element() => {
            let rounding = modifiers.take(ieee::rounding).ok_or_else(needs_rounding)?;
            if (to, rounding) == (Type::F32, NEAREST) && from.bits() <= 32 && !saturates {
                let extend = from.extender();
                return computation([from], move |[a]| (extend(a) as i64 as f32).to_bits().into());
            }
            computation([from], move |[a]| finish.apply(to, from_integer(to, from.integer(a), rounding)))
        }
        (true, false) => {
            let rounding = modifiers.take(integral_rounding).ok_or_else(needs_rounding)?;
            let for_nan = if from == Type::F64 || to.bits() == 64 { to.extender()(ieee::sign_bit(to)) } else { 0 };
            computation([from], move |[a]| match to_integral(read(a), rounding) {
                value if value.is_nan() => for_nan,
                // The narrower cast is much the faster.
                value if to != Type::Unsigned(64) => to.saturate((value as i64).into()),
                value => value as u64,
            })
        }
        (true, true) if to.element().bits() < from.bits() => {
            let (element, rounding) = (to.element(), modifiers.take(ieee::rounding).ok_or_else(needs_rounding)?);
            let one = move |bits| finish.apply(element, narrow(element, read(bits), rounding));
            match element == to {
                true => computation([from], move |[a]| one(a)),
                false => computation([from; 2], move |[high, low]| one(high) << 16 | one(low)),
            }
        }
        (true, true) if to == to.element() => {
            let integral = if to == from { modifiers.take(integral_rounding) } else { None };
            computation([from], move |[a]| {
                let value = integral.map_or(read(a), |rounding| to_integral(read(a), rounding));
                finish.apply(to, narrow(to, value, NEAREST))
            })
        }
        _ => unknown(),
    }
}
