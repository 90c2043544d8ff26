//! Whether two backends got the same array.

use xlift_codegen::all_instructions;

use crate::{ElementType, Instruction, Literal, Module, Op};

/// A sentence on how two results of a module differ, unless they agree. Each comes with the name of its backend.
///
/// Floats agree when they are equal, are both NaN, or differ by at most `tolerance` times the largest finite magnitude
/// in the second array. With no tolerance given, it is 0 if every op of the module has one right result, and otherwise
/// the square root of the precision of the module's coarsest float type.
pub fn difference(module: &Module, sides: [(&str, &Literal); 2], tolerance: Option<f64>) -> Option<String> {
    let [(first, found), (second, expected)] = sides;
    let shape = expected.shape();
    if found == expected {
        return None;
    }
    if found.shape().dims != shape.dims {
        return Some(format!("{first} gives {} and {second} gives {shape}", found.shape()));
    }
    let magnitudes = (0..shape.elements()).map(|at| expected.complex(at).norm()).filter(|size| size.is_finite());
    let allowed = tolerance.unwrap_or_else(|| default_tolerance(module)) * magnitudes.fold(0.0, f64::max);
    let is_near = |a: f64, b: f64| a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= allowed;
    let differs = |&at: &usize| match (found.complex(at), expected.complex(at)) {
        (a, b) if shape.element.real().is_float() => !(is_near(a.re, b.re) && is_near(a.im, b.im)),
        _ => found.bits(at) != expected.bits(at),
    };
    let mut wrong = (0..shape.elements()).filter(differs);
    let (at, count) = (wrong.next()?, 1 + wrong.count());
    let (a, b) = (element(found, at), element(expected, at));
    let limit = if allowed > 0.0 { format!(" by more than {allowed:.1e}") } else { String::new() };
    Some(format!(
        "{first} gives {a} and {second} gives {b} {}; {count} of {} elements differ{limit}",
        place(expected, at),
        shape.elements()
    ))
}

fn default_tolerance(module: &Module) -> f64 {
    let is_exact = |instruction: &Instruction| match &instruction.op {
        Op::Unary(op) if op.is_approximate() => false,
        Op::Binary(op) if op.is_approximate() => false,
        Op::Reduce { .. } | Op::ReduceWindow { .. } | Op::Scatter { .. } | Op::SelectAndScatter { .. } => false,
        Op::Dot(_) | Op::Convolution(_) | Op::Fft { .. } | Op::Cholesky { .. } | Op::TriangularSolve(_) => false,
        Op::CustomCall(_) | Op::Communicate(_) => false,
        _ => instruction.shape.arrays().iter().all(|array| !array.element.is_complex()),
    };
    if all_instructions(module).all(is_exact) {
        return 0.0;
    }
    let computed = all_instructions(module).filter(|it| !matches!(it.op, Op::Parameter { .. } | Op::Constant(_)));
    let formats = computed.flat_map(|it| it.shape.arrays()).filter_map(|array| array.element.real().float_format());
    formats.map(|format| (-f64::from(format.mantissa_bits) / 2.0).exp2()).fold(0.0, f64::max)
}

/// The element at a row-major position, with the digits that its type has.
///
/// # Panics
/// If the array has no such element.
pub fn element(array: &Literal, at: usize) -> String {
    let (kind, value) = (array.shape().element, array.complex(at));
    match kind {
        ElementType::Pred => (array.bits(at) != 0).to_string(),
        ElementType::C64 => format!("{:?}{:+?}i", value.re as f32, value.im as f32),
        ElementType::C128 => format!("{:?}{:+?}i", value.re, value.im),
        ElementType::F64 => format!("{:?}", value.re),
        _ if kind.is_float() => format!("{:?}", value.re as f32),
        _ => array.integer(at).to_string(),
    }
}

/// A row-major position, as `at [1, 2] of f32[3,4]`.
pub(super) fn place(array: &Literal, mut at: usize) -> String {
    let mut index = array.shape().dims.to_vec();
    index.iter_mut().rev().for_each(|size| (*size, at) = (at % *size, at / *size));
    if index.is_empty() { format!("in {}", array.shape()) } else { format!("at {index:?} of {}", array.shape()) }
}
