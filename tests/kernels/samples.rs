//! Operands that reach the corners of each op.

use fastrand::Rng;
use xlift_gpu::ir::{Binary, Type};

/// How many operands a kernel is given.
pub const COUNT: usize = 1 << 13;

pub fn special(ty: Type) -> Vec<u64> {
    if ty.is_float() {
        let numbers = [0.0, 0.5, 1.0, 1.5, 2.5, 1.0 / 3.0, 3e9, 1e-40, 1e-310, 3e38, 1e308, f64::INFINITY, f64::NAN];
        let least = [1, 1 << (ty.bits() - 1) | 1];
        return numbers.iter().flat_map(|&x| [ty.rounded(x), ty.rounded(-x)]).chain(least).collect();
    }
    let numbers = [0, 1, 3, 7, 10, 14, 31, 32, 63, 64, 96, 641, 0x0100_0001, 1 << 31, (1 << 32) + 1, 1 << 63];
    numbers.iter().flat_map(|&x: &u64| [x, !x].map(|x| x & ty.all_ones())).collect()
}

/// Bits with long runs of zeros or ones, which make ties and carries.
fn patterned(random: &mut Rng) -> u64 {
    let bits = match random.u8(..3) {
        0 => random.u64(..),
        1 => random.u64(..) << random.u32(..64) >> random.u32(..64),
        _ => 1 << random.u32(..64) | 1 << random.u32(..64),
    };
    if random.bool() { bits } else { !bits }
}

/// A number. A float's exponent is anywhere, near that of 1, or near an edge of `f32` or its own type.
fn any(ty: Type, random: &mut Rng) -> u64 {
    if !ty.is_float() {
        return patterned(random) & ty.all_ones();
    }
    let (fraction, bias) = if ty == Type::F32 { (23, 127) } else { (52, 1023) };
    let centre =
        [random.i64(0..2 * bias), bias, bias, bias / 2, 0, 2 * bias, bias - 127, bias + 127][random.usize(..8)];
    let exponent = (centre + random.i64(-fraction..fraction) / random.i64(1..8)).clamp(0, 2 * bias) as u64;
    u64::from(random.bool()) << (ty.bits() - 1) | exponent << fraction | patterned(random) & ((1 << fraction) - 1)
}

/// Every pair of special values, and then random ones. For floats the third is an addend, and for integers a divisor.
pub fn triples(ty: Type) -> Vec<[u64; 3]> {
    let (mut random, special) = (Rng::with_seed(1), special(ty));
    let triple = |number: usize| {
        let a = special.get(number / special.len()).copied();
        let b = a.map_or_else(|| any(ty, &mut random), |_| special[number % special.len()]);
        let mut near = |x: u64| (x ^ 1 << (ty.bits() - 1)).wrapping_add_signed(random.i64(-2..3)) & ty.all_ones();
        let a = a.or_else(|| number.is_multiple_of(8).then(|| near(b))).unwrap_or_else(|| any(ty, &mut random));
        let c = match number % 3 {
            _ if !ty.is_float() && (b == 0 || (b == ty.all_ones() && a == 1 << (ty.bits() - 1))) => 1,
            _ if !ty.is_float() => b,
            0 => any(ty, &mut random),
            1 => special[random.usize(..special.len())],
            // The product cancels.
            _ => (Binary::Mul.apply(ty, a, b) ^ 1 << (ty.bits() - 1) ^ random.u64(..2)) & ty.all_ones(),
        };
        [a, b, c]
    };
    (0..COUNT).map(triple).collect()
}
