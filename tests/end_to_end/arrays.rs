//! Making arrays, and comparing them.

use std::iter::zip;

use xlift::{ArrayShape, ElementType, Error, Literal};

/// The bits of the element nearest to `number`. Integers wrap.
pub fn bits_of(element: ElementType, number: f64) -> u64 {
    if element.real().is_float() { element.real().encode(number) } else { number as i64 as u64 }
}

/// An array whose elements, or their real and imaginary parts, are the low bits of what `next` returns, in order.
pub fn from_bits(shape: &ArrayShape, mut next: impl FnMut() -> u64) -> Literal {
    let size = shape.element.real().host_bytes();
    let fill = |bytes: &mut [u8]| {
        bytes.chunks_exact_mut(size).for_each(|part| part.copy_from_slice(&next().to_le_bytes()[..size]));
        Ok::<_, Error>(())
    };
    Literal::fill(shape.clone(), fill).unwrap()
}

/// Reads an array such as `f32[2,2] 1 -0 inf nan` or `c64[2] 1,0 2,-1`. Floats may be given by their bits, as in `0x3f80`.
pub fn array(text: &str) -> Literal {
    let (name, rest) = text.split_once('[').unwrap();
    let (dims, values) = rest.split_once(']').unwrap();
    let element = *ElementType::ALL.iter().find(|element| element.name() == name).unwrap();
    let dims: Vec<_> = dims.split_terminator(',').map(|dim| dim.parse().unwrap()).collect();
    let shape = ArrayShape::new(element, &dims);
    assert_eq!(values.split_whitespace().count(), shape.elements(), "{text}");
    let mut values =
        values.split_whitespace().flat_map(|value| value.split(',')).map(|value| match value.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).unwrap(),
            None if element.real().is_float() => bits_of(element, value.parse().unwrap()),
            None => value.parse::<i128>().unwrap() as u64,
        });
    from_bits(&shape, || values.next().unwrap())
}

/// How closely a result must match. Any NaN matches any other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    /// Bit for bit.
    Exact,
    /// As a math function: the 3 ULPs of the numerical contract, and the error of the reference.
    MathFunction,
    /// As a transform or a factorisation, whose errors are in proportion to the largest element.
    Algorithm,
}

impl Tolerance {
    fn ulps(self, element: ElementType) -> u64 {
        match (self, element) {
            (Self::MathFunction, ElementType::F32 | ElementType::C64) => 4,
            (Self::MathFunction, ElementType::F64 | ElementType::C128) => 5,
            (Self::Algorithm, _) if element.bits() >= 32 => 16,
            (Self::MathFunction | Self::Algorithm, _) if element.is_float() => 1,
            _ => 0,
        }
    }

    /// Describes how two arrays differ, if they do.
    pub fn compare(self, actual: &Literal, expected: &Literal) -> Result<(), String> {
        let shape = expected.shape();
        if actual.shape() != shape {
            return Err(format!("it is {}, not {shape}", actual.shape()));
        }
        let (element, ulps) = (shape.element, self.ulps(shape.element));
        let parts = |array: &Literal, at: usize| [array.complex(at).re, array.complex(at).im];
        let size = |at| parts(expected, at).into_iter().map(f64::abs).filter(|x| x.is_finite()).fold(0.0, f64::max);
        let largest = (self == Self::Algorithm).then(|| (0..shape.elements()).map(size).fold(0.0, f64::max));
        let is_close = |at: usize| {
            // The error of a complex function is measured against its larger part.
            let scale = largest.or((element.is_complex() && ulps > 0).then(|| size(at)));
            let mut pairs = zip(parts(actual, at), parts(expected, at));
            pairs.all(|(a, b)| floats_agree(element.real(), [a, b], ulps, scale))
        };
        let mut wrong =
            (0..shape.elements()).filter(|&at| actual.wide_bits(at) != expected.wide_bits(at) && !is_close(at));
        let Some(first) = wrong.next() else { return Ok(()) };
        let show = |array: &Literal| {
            let bits = array.wide_bits(first);
            format!("{:?} ({bits:#x})", Literal::scalar_from_wide_bits(shape.element, bits))
        };
        Err(format!(
            "element {first} is {}, not {}, and {} more are wrong\n  actual: {actual:?}\nexpected: {expected:?}",
            show(actual),
            show(expected),
            wrong.count()
        ))
    }
}

/// Whether two floats are within some ULPs of each other, or of a number the size of `scale`. Integers never are.
fn floats_agree(element: ElementType, [a, b]: [f64; 2], ulps: u64, scale: Option<f64>) -> bool {
    let Some(format) = element.float_format() else { return false };
    if a.is_nan() || b.is_nan() {
        return a.is_nan() && b.is_nan();
    }
    // Floats of one sign are ordered as their bits are.
    let are_neighbours = a.signum() == b.signum() && element.encode(a).abs_diff(element.encode(b)) <= ulps;
    let relative_error = ulps as f64 / 2f64.powi(format.mantissa_bits as i32);
    are_neighbours || scale.is_some_and(|scale| (a - b).abs() <= scale * relative_error)
}

#[test]
fn comparisons_catch_what_they_should() {
    use Tolerance::*;
    // Each with the number of tolerances, from the strictest, that it fails.
    for (actual, expected, failures) in [
        ("f32[2] nan 1", "f32[2] 0xffc00001 1", 0),
        ("f32[] 0x3f800004", "f32[] 1", 1),
        ("f32[] 0x3f800005", "f32[] 1", 2),
        ("f32[] 0x3f800011", "f32[] 1", 3),
        ("f32[] 0x7f800001", "f32[] inf", 3),
        ("f32[] -0", "f32[] 0", 2),
        ("f32[2] 1e-7 1", "f32[2] 0 1", 2),
        ("f32[2] 1 inf", "f32[2] 0 inf", 3),
        ("f4e2m1fn[] -0", "f4e2m1fn[] 6", 3),
        ("c64[] 1,1e-7", "c64[] 1,0", 1),
        ("c128[] 1,1e-7", "c128[] 1,0", 3),
        ("c128[] nan,1", "c128[] nan,2", 3),
        ("s32[2] 1 2", "s32[2] 1 3", 3),
        ("s32[1] 1", "u32[1] 1", 3),
    ] {
        let fails = [Exact, MathFunction, Algorithm]
            .map(|tolerance| tolerance.compare(&array(actual), &array(expected)).is_err());
        assert_eq!(fails, [0, 1, 2].map(|strictness| strictness < failures), "{actual}");
    }
}
