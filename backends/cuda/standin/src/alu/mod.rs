//! The instructions that compute one register from others in the same lane, as the PTX manual defines them.

mod bits;
mod compare;
mod convert;
mod float;
mod ieee;
mod integer;

pub use ieee::{Rounding, narrow, widen};

#[cfg(target_arch = "x86_64")]
use crate::lanes::{ALL, WARP};
use crate::lanes::{Column, Mask, Register, lanes};
use crate::ptx::{Modifiers, Type};

/// The result of an operation that the manual leaves unspecified.
const UNSPECIFIED: u64 = 0xdead_beef_dead_beef;

/// Computes one column from others, in the lanes of a mask.
pub type Lanewise = Box<dyn Fn(&mut [Column], Register, &[Register], Mask) + Send + Sync>;

/// Gives memory's new value from its old one, an atomic's operands, and whether the memory is global.
pub type Combiner = Box<dyn Fn(u64, [u64; 2], bool) -> u64 + Send + Sync>;

pub struct Computation {
    pub sources: Vec<Type>,
    pub apply: Lanewise,
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn whole_warp<const N: usize>(function: &impl Fn([u64; N]) -> u64, sources: [&Column; N]) -> Column {
    let mut result = [0; WARP];
    for (lane, value) in result.iter_mut().enumerate() {
        *value = function(std::array::from_fn(|index| sources[index][lane]));
    }
    result
}

/// Lifts a function of one lane's operands to a warp. It must not panic, whatever the operands.
pub fn lanewise<const N: usize>(function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static) -> Lanewise {
    Box::new(move |columns, result, sources, mask| {
        let sources: [Register; N] = std::array::from_fn(|index| sources[index]);
        #[cfg(target_arch = "x86_64")]
        if mask == ALL && is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            // SAFETY: the processor has both features.
            columns[result] = unsafe { whole_warp(&function, sources.map(|source| &columns[source])) };
            return;
        }
        for lane in lanes(mask) {
            columns[result][lane] = function(sources.map(|source| columns[source][lane]));
        }
    })
}

fn computation<const N: usize>(
    sources: [Type; N],
    function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
) -> Result<Computation, String> {
    Ok(Computation { sources: sources.into(), apply: lanewise(function) })
}

fn unknown<T>() -> Result<T, String> {
    Err("unknown instruction".into())
}

pub fn decode(opcode: &str, modifiers: &mut Modifiers) -> Result<Computation, String> {
    let ty = modifiers.ty()?;
    match (opcode, ty) {
        ("cvt", _) => convert::decode(ty, modifiers.ty()?, modifiers),
        ("setp", _) => compare::set_predicate(ty, modifiers),
        ("testp", Type::F32 | Type::F64) => compare::test(ty, modifiers),
        ("selp", _) => computation([ty, ty, Type::Pred], |[a, b, c]| if c & 1 == 1 { a } else { b }),
        (_, Type::Pred | Type::Bits(16..)) => bits::decode(opcode, ty, modifiers),
        (_, Type::Signed(16..) | Type::Unsigned(16..)) => integer::decode(opcode, ty, modifiers),
        _ if ty.is_float() => float::decode(opcode, ty, modifiers),
        _ => unknown(),
    }
}

/// The operation of an `atom`, `red` or `redux`, and how many operands it takes.
pub fn combiner(ty: Type, modifiers: &mut Modifiers) -> Result<(Combiner, usize), String> {
    use Type::{Bits, Signed, Unsigned};
    let name = modifiers.require(&["add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas"])?;
    let value = move |bits| ty.integer(bits);
    let combiner: Combiner = match (name, ty) {
        ("add", Unsigned(32 | 64) | Signed(32)) => Box::new(|old, [a, _], _| old.wrapping_add(a)),
        ("add", _) if ty.is_float() => float::atomic_add(ty, modifiers)?,
        ("min", Unsigned(32..) | Signed(32..)) => Box::new(move |old, [a, _], _| value(old).min(value(a)) as u64),
        ("max", Unsigned(32..) | Signed(32..)) => Box::new(move |old, [a, _], _| value(old).max(value(a)) as u64),
        ("inc", Unsigned(32)) => Box::new(move |old, [a, _], _| if value(old) >= value(a) { 0 } else { old + 1 }),
        ("dec", Unsigned(32)) => {
            Box::new(move |old, [a, _], _| if value(old) == 0 || value(old) > value(a) { a } else { old - 1 })
        }
        ("and", Bits(32..)) => Box::new(|old, [a, _], _| old & a),
        ("or", Bits(32..)) => Box::new(|old, [a, _], _| old | a),
        ("xor", Bits(32..)) => Box::new(|old, [a, _], _| old ^ a),
        ("exch", Bits(32..)) => Box::new(|_, [a, _], _| a),
        ("cas", Bits(16..)) => Box::new(move |old, [a, b], _| if value(old) == value(a) { b } else { old }),
        _ => return unknown(),
    };
    Ok((combiner, if name == "cas" { 2 } else { 1 }))
}
