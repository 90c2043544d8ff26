//! Elements to test on.

use fastrand::Rng;
use xlift_hlo::{ElementType, Literal, Op};

use super::{expected, literal};

/// The element types that reach a kernel.
pub fn types() -> impl Iterator<Item = ElementType> {
    ElementType::ALL.iter().copied().filter(|element| !element.is_complex())
}

/// The floats of a byte or less.
pub fn tiny_floats() -> impl Iterator<Item = ElementType> {
    types().filter(|element| element.is_float() && element.bits() <= 8)
}

/// Every combination of `arity` elements.
pub fn exhaustive(element: ElementType, arity: usize) -> Vec<Literal> {
    let width = element.value_bits();
    let operand = |number| literal(element, (0..1u64 << (width * arity)).map(|bits| bits >> (width * number)));
    (0..arity).map(operand).collect()
}

/// The nearest elements to these numbers.
pub fn numbers(element: ElementType, numbers: impl IntoIterator<Item = f64>) -> Literal {
    converted(element, literal(ElementType::F64, numbers.into_iter().map(f64::to_bits)))
}

pub fn converted(element: ElementType, x: Literal) -> Literal {
    expected(&Op::Convert(element), element, &[x]).unwrap()
}

pub fn bits(x: &Literal) -> Vec<u64> {
    (0..x.shape().elements()).map(|position| x.bits(position)).collect()
}

/// The elements that have rules of their own, and their neighbours.
pub fn corners(element: ElementType) -> Vec<u64> {
    let top = 1u64 << (element.value_bits() - 1);
    let mut corners = if element.is_float() {
        let plain = bits(&numbers(element, [0.0, 0.5, 1.0, 2.0, 2.5, 3.0, f64::INFINITY, f64::NAN]));
        let near = [1, plain[1] - 1, plain[2] - 1, plain[2] + 1, element.float_format().unwrap().largest()];
        plain.into_iter().chain(near).flat_map(|bits| [bits, bits ^ top]).collect()
    } else {
        let sizes = [0, 1, 2, 3, 7, 10, 64, 641, element.bits() as u64 - 1, element.bits() as u64, top - 1, top];
        bits(&literal(element, sizes.into_iter().flat_map(|size| [size, size.wrapping_neg()])))
    };
    corners.sort_unstable();
    corners.dedup();
    corners
}

/// An element of any size. Half have a run of equal bits, which puts them on or beside the ties of a rounding.
pub fn random(element: ElementType, rng: &mut Rng) -> u64 {
    let width = element.bits() as u32;
    let bits = match rng.u8(..3) {
        0 => rng.u64(..),
        _ if element.is_float() => {
            let number = (rng.f64() * 100.0 - 30.0).exp2().copysign(rng.f64() - 0.5);
            numbers(element, [number]).bits(0)
        }
        _ => (rng.i64(..) >> (64 - rng.u32(1..=width))) as u64,
    };
    if rng.bool() { bits } else { (bits & (u64::MAX << rng.u32(..width))).wrapping_add_signed(rng.i64(-1..=1)) }
}

/// Operands of these types: every combination of corners, and then `count` random ones.
pub fn operands(elements: &[ElementType], count: usize) -> Vec<Literal> {
    let corners: Vec<_> = elements.iter().map(|&element| corners(element)).collect();
    let combinations: usize = corners.iter().map(Vec::len).product();
    let (mut rng, mut period) = (Rng::with_seed(1), 1);
    let operand = |(&element, corners): (&ElementType, &Vec<u64>)| {
        let chosen = (0..combinations).map(|position| corners[position / period % corners.len()]);
        let operand = literal(element, chosen.chain((0..count).map(|_| random(element, &mut rng))));
        period *= corners.len();
        operand
    };
    elements.iter().zip(&corners).map(operand).collect()
}
