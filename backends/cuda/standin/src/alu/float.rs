//! Floating-point arithmetic.

use super::ieee::{self, Arithmetic, NEAREST, flush, narrow, sign_bit, single, single_bits, widen};
use super::{Combiner, Computation, computation, unknown};
use crate::ptx::{Modifiers, Type};

/// What `.ftz`, `.sat` and `.relu` do to a result.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Finish {
    pub flushes: bool,
    pub saturates: bool,
    pub rectifies: bool,
}

impl Finish {
    #[inline]
    pub fn apply(self, ty: Type, bits: u64) -> u64 {
        let bits = if self.flushes { flush(ty, bits) } else { bits };
        if !self.saturates && !self.rectifies {
            return bits;
        }
        match widen(ty, bits) {
            value if value.is_nan() => {
                if self.saturates {
                    0
                } else {
                    bits
                }
            }
            value if value.is_sign_negative() => 0,
            value if value > 1.0 && self.saturates => narrow(ty, 1.0, NEAREST),
            _ => bits,
        }
    }
}

/// Extends an operation on one float to pairs, and to the modifiers that act before and after it.
fn elementwise<const N: usize>(
    ty: Type,
    finish: Finish,
    operation: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
) -> impl Fn([u64; N]) -> u64 + Send + Sync + 'static {
    let element = ty.element();
    let one = move |operands: [u64; N]| {
        let operands = operands.map(|bits| if finish.flushes { flush(element, bits) } else { bits });
        finish.apply(element, operation(operands))
    };
    move |operands| match element == ty {
        true => one(operands),
        false => one(operands) & 0xffff | one(operands.map(|pair| pair >> 16)) << 16,
    }
}

/// An operation that is computed in f64 and then rounded.
fn through_double<const N: usize>(
    ty: Type,
    finish: Finish,
    rounding: ieee::Rounding,
    operation: impl Fn([f64; N]) -> f64 + Send + Sync + 'static,
) -> Result<Computation, String> {
    if (ty, rounding) == (Type::F32, NEAREST) && finish == Finish::default() {
        return computation([ty; N], move |operands| single_bits(operation(operands.map(|a| single(a).into())) as f32));
    }
    let element = ty.element();
    let on_bits = move |operands: [u64; N]| narrow(element, operation(operands.map(|a| widen(element, a))), rounding);
    computation([ty; N], elementwise(ty, finish, on_bits))
}

pub fn decode(opcode: &str, ty: Type, modifiers: &mut Modifiers) -> Result<Computation, String> {
    let may_flush = ty != Type::F64 || matches!(opcode, "rcp" | "rsqrt");
    let finish = Finish { flushes: may_flush && modifiers.flag("ftz"), ..Finish::default() };
    let unary = |rounding, function: fn(f64) -> f64| through_double(ty, finish, rounding, move |[a]| function(a));
    match opcode {
        "add" => arithmetic(Arithmetic::Add, ty, finish, modifiers),
        "sub" => arithmetic(Arithmetic::Subtract, ty, finish, modifiers),
        "mul" => arithmetic(Arithmetic::Multiply, ty, finish, modifiers),
        "div" if ty.element().bits() >= 32 => arithmetic(Arithmetic::Divide, ty, finish, modifiers),
        "fma" | "mad" => arithmetic(Arithmetic::Fma, ty, finish, modifiers),
        "min" | "max" => extremum(opcode == "max", ty, finish, modifiers),
        "neg" => unary(NEAREST, |a| -a),
        "abs" => unary(NEAREST, |a| if a.is_nan() { a } else { a.abs() }),
        "copysign" if ty.element().bits() >= 32 => {
            let sign = sign_bit(ty);
            computation([ty; 2], move |[from, onto]| from & sign | onto & !sign)
        }
        // An approximate instruction gives the nearest value, which is within its bound.
        _ if modifiers.flag("approx") => match (opcode, ty) {
            ("sqrt", Type::F32) => unary(NEAREST, f64::sqrt),
            ("rcp", Type::F32) => unary(NEAREST, f64::recip),
            ("rsqrt", Type::F32 | Type::F64) => unary(NEAREST, |a| a.sqrt().recip()),
            ("sin", Type::F32) => unary(NEAREST, f64::sin),
            ("cos", Type::F32) => unary(NEAREST, f64::cos),
            ("lg2", Type::F32) => unary(NEAREST, f64::log2),
            ("ex2", Type::F32 | Type::F16 | Type::F16x2) => unary(NEAREST, f64::exp2),
            ("tanh", Type::F32 | Type::F16 | Type::F16x2) => unary(NEAREST, f64::tanh),
            _ => unknown(),
        },
        // An f64 has so many more bits than an f32 that rounding these twice does no harm.
        _ => match (opcode, ty, modifiers.take(ieee::rounding)) {
            ("sqrt", Type::F32, Some(rounding)) | ("sqrt", Type::F64, Some(rounding @ NEAREST)) => {
                unary(rounding, f64::sqrt)
            }
            ("rcp", Type::F32, Some(rounding)) | ("rcp", Type::F64, Some(rounding @ NEAREST)) => {
                unary(rounding, f64::recip)
            }
            _ => unknown(),
        },
    }
}

/// The host's own arithmetic, for the common case.
macro_rules! native {
    ($operation:expr, $ty:expr, $read:expr, $write:expr) => {
        match $operation {
            Arithmetic::Add => computation([$ty; 2], |[a, b]| $write($read(a) + $read(b))),
            Arithmetic::Subtract => computation([$ty; 2], |[a, b]| $write($read(a) - $read(b))),
            Arithmetic::Multiply => computation([$ty; 2], |[a, b]| $write($read(a) * $read(b))),
            Arithmetic::Divide => computation([$ty; 2], |[a, b]| $write($read(a) / $read(b))),
            Arithmetic::Fma => computation([$ty; 3], |[a, b, c]| $write($read(a).mul_add($read(b), $read(c)))),
        }
    };
}

fn arithmetic(op: Arithmetic, ty: Type, finish: Finish, modifiers: &mut Modifiers) -> Result<Computation, String> {
    let (element, divides) = (ty.element(), op == Arithmetic::Divide);
    let rounding = match modifiers.take(ieee::rounding) {
        Some(rounding) if rounding == NEAREST || element.bits() >= 32 => rounding,
        None if divides && ty == Type::F32 && modifiers.flag("full") => NEAREST,
        None if !divides && op != Arithmetic::Fma => NEAREST,
        _ => return Err("expected a rounding that suits the type".into()),
    };
    if element == Type::Bf16 && op != Arithmetic::Fma {
        return Err("only fma takes bf16 before sm_90".into());
    }
    let saturates = !divides && ty != Type::F64 && modifiers.flag("sat");
    let rectifies = op == Arithmetic::Fma && element.bits() == 16 && modifiers.flag("relu");
    let finish = Finish { saturates, rectifies, ..finish };
    let plain = rounding == NEAREST && finish == Finish::default();
    let general = elementwise(ty, finish, move |operands| op.apply(element, operands, rounding));
    match ty {
        Type::F32 if plain => native!(op, ty, single, single_bits),
        Type::F64 if plain => native!(op, ty, f64::from_bits, f64::to_bits),
        _ if op == Arithmetic::Fma => computation([ty; 3], general),
        _ => computation([ty; 2], move |[a, b]| general([a, b, 0])),
    }
}

fn extremum(greatest: bool, ty: Type, finish: Finish, modifiers: &mut Modifiers) -> Result<Computation, String> {
    let propagates = ty != Type::F64 && modifiers.flag("NaN");
    through_double(ty, finish, NEAREST, move |[a, b]| match (a.is_nan(), b.is_nan()) {
        (false, false) if a.total_cmp(&b).is_gt() == greatest => a,
        (false, false) => b,
        _ if propagates => f64::NAN,
        (true, _) => b,
        (false, true) => a,
    })
}

/// On global memory the f32 addition flushes subnormal inputs and results. Every other keeps them.
pub fn atomic_add(ty: Type, modifiers: &mut Modifiers) -> Result<Combiner, String> {
    let element = ty.element();
    match element {
        Type::Bf16 => return Err("an atomic takes bf16 only from sm_90".into()),
        Type::F16 => _ = modifiers.require(&["noftz"])?,
        _ => {}
    }
    let [in_shared, in_global] = [false, ty == Type::F32].map(|flushes| {
        let add = move |[a, b]: [u64; 2]| narrow(element, widen(element, a) + widen(element, b), NEAREST);
        elementwise(ty, Finish { flushes, ..Finish::default() }, add)
    });
    Ok(Box::new(move |old, [value, _], global| if global { in_global([old, value]) } else { in_shared([old, value]) }))
}
