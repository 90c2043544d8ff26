//! Making arrays, and comparing them.

use xlift::{ArrayShape, ElementType, Error, Literal, bf16, f16};

/// The bits of the element nearest to `number`. Integers wrap.
pub fn bits_of(element: ElementType, number: f64) -> u64 {
    match element {
        ElementType::F16 => f16::from_f64(number).to_bits().into(),
        ElementType::BF16 => bf16::from_f64(number).to_bits().into(),
        ElementType::F32 => (number as f32).to_bits().into(),
        ElementType::F64 => number.to_bits(),
        _ => number as i64 as u64,
    }
}

/// An array whose elements, in row-major order, are the low bits of what `next` returns.
pub fn from_bits(shape: &ArrayShape, mut next: impl FnMut() -> u64) -> Literal {
    let size = shape.element.host_bytes();
    let fill = |bytes: &mut [u8]| {
        bytes.chunks_exact_mut(size).for_each(|element| element.copy_from_slice(&next().to_le_bytes()[..size]));
        Ok::<_, Error>(())
    };
    Literal::fill(shape.clone(), fill).unwrap()
}

/// Reads an array such as `f32[2,2] 1 -0 inf nan`. Floats may be given by their bits, as in `0x3f80`.
pub fn array(text: &str) -> Literal {
    let (name, rest) = text.split_once('[').unwrap();
    let (dims, values) = rest.split_once(']').unwrap();
    let element = *ElementType::ALL.iter().find(|element| element.name() == name).unwrap();
    let dims: Vec<_> = dims.split_terminator(',').map(|dim| dim.parse().unwrap()).collect();
    let shape = ArrayShape::new(element, &dims);
    assert_eq!(values.split_whitespace().count(), shape.elements(), "{text}");
    let mut values = values.split_whitespace().map(|value| match value.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).unwrap(),
        None if element.is_float() => bits_of(element, value.parse().unwrap()),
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
}

impl Tolerance {
    fn ulps(self, element: ElementType) -> u64 {
        match (self, element) {
            (Self::MathFunction, ElementType::F16 | ElementType::BF16) => 1,
            (Self::MathFunction, ElementType::F32) => 4,
            (Self::MathFunction, ElementType::F64) => 5,
            _ => 0,
        }
    }

    /// Describes how two arrays differ, if they do.
    pub fn compare(self, actual: &Literal, expected: &Literal) -> Result<(), String> {
        let shape = expected.shape();
        if actual.shape() != shape {
            return Err(format!("it is {}, not {shape}", actual.shape()));
        }
        // Floats of one sign are ordered as their bits are, and those of different signs are far apart.
        let mut wrong = (0..shape.elements()).filter(|&at| match [actual, expected].map(|x| x.number(at).is_nan()) {
            [false, false] => actual.bits(at).abs_diff(expected.bits(at)) > self.ulps(shape.element),
            [is_nan, should_be_nan] => is_nan != should_be_nan,
        });
        let Some(first) = wrong.next() else { return Ok(()) };
        let show = |array: &Literal| format!("{:?} ({:#x})", array.number(first), array.bits(first));
        Err(format!(
            "element {first} is {}, not {}, and {} more are wrong\n  actual: {actual:?}\nexpected: {expected:?}",
            show(actual),
            show(expected),
            wrong.count()
        ))
    }
}

#[test]
fn comparisons_catch_what_they_should() {
    for (actual, expected, is_exact, is_near) in [
        ("f32[2] nan 1", "f32[2] 0xffc00001 1", true, true),
        ("f32[] 0x3f800004", "f32[] 1", false, true),
        ("f32[] 0x3f800005", "f32[] 1", false, false),
        ("f32[] 0x7f800001", "f32[] inf", false, false),
        ("f32[] -0", "f32[] 0", false, false),
        ("s32[2] 1 2", "s32[2] 1 3", false, false),
        ("s32[1] 1", "u32[1] 1", false, false),
    ] {
        let agree = |tolerance: Tolerance| tolerance.compare(&array(actual), &array(expected)).is_ok();
        assert_eq!([Tolerance::Exact, Tolerance::MathFunction].map(agree), [is_exact, is_near], "{actual}");
    }
}
