//! The formulas for complex functions, beside the evaluator's, over the whole plane.

use super::*;
use crate::op::{BinaryOp, UnaryOp};
use crate::testing::applying;
use crate::{Complex, Op};

/// Zeros, infinities, NaN, and numbers at which some step of a formula overflows, underflows or cancels.
fn landmarks(part: ElementType) -> Vec<f64> {
    let format = part.float_format().unwrap();
    let (largest, one) = (part.decode(format.largest()), part.encode(1.0));
    let neighbours = [1, 1 << format.mantissa_bits, one - 1, one + 1].map(|bits| part.decode(bits));
    let limits = [largest, largest.sqrt() * 2.0, 0.5 / largest.sqrt(), largest.ln() + 0.3, largest.ln() * 1.7];
    let plain = [0.0, 1e-12, 0.3, 0.6, 0.8, 1.0, 2.0, 30.0, 1e9, 1e11, f64::INFINITY, f64::NAN];
    plain.into_iter().chain(neighbours).chain(limits).flat_map(|x| [x, -x]).collect()
}

/// Every pair of `parts`, and then points near the origin.
fn points(parts: &[f64], seed: u64) -> Vec<[f64; 2]> {
    let mut rng = Rng::with_seed(seed);
    let nearby = std::iter::repeat_with(|| [(); 2].map(|()| (rng.f64() - 0.5) * f64::from(rng.i32(-6..5)).exp2()));
    parts.iter().flat_map(|&x| parts.iter().map(move |&y| [x, y])).chain(nearby.take(500)).collect()
}

/// What the error of each part is measured against.
#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Part,
    /// For a function with a part that can cancel or underflow on the way.
    Modulus,
}

/// Special values must match, and so must the sign of a zero, which picks the side of a later branch cut.
fn compare(op: &Op, element: ElementType, operands: &[Vec<[f64; 2]>], scale: Scale, ulps: f64) -> Vec<String> {
    let (part, shape) = (element.real(), ArrayShape::new(element, &[operands[0].len()]));
    let literal = |points: &Vec<[f64; 2]>| array(&shape, points.as_flattened().iter().map(|&x| part.encode(x)));
    let arguments: Vec<_> = operands.iter().map(literal).collect();
    let module = Module::new(applying(op.clone(), &vec![shape.to_string(); operands.len()].join(" ")));
    let optimized = canonicalize(&module).unwrap();
    canonical::check(&optimized.entry).unwrap();
    let [expected, found] =
        [module, optimized].map(|module| evaluate(&module, &arguments, &Host::default()).unwrap().remove(0));

    let epsilon = part.decode(part.encode(1.0) + 1) - 1.0;
    let is_right = |at: usize| {
        let (expected, found) = (expected.complex(at), found.complex(at));
        // C leaves the sign of a zero or an infinity open when an angle is unknown.
        let has_signs = scale == Scale::Part && !expected.is_nan() && {
            let Complex { re, im } = arguments[0].complex(at);
            !(re + im).is_nan() && !(re - im).is_nan()
        };
        [(expected.re, found.re), (expected.im, found.im)].into_iter().all(|(want, got)| {
            let size = if scale == Scale::Part { want.abs() } else { expected.re.abs().max(expected.im.abs()) };
            let (want, got) =
                if expected.is_nan() && want.is_infinite() { (want.abs(), got.abs()) } else { (want, got) };
            let is_same = want.to_bits() == got.to_bits() || (want.is_nan() && got.is_nan());
            let is_wrong_zero = want == got && has_signs;
            is_same
                || (!is_wrong_zero
                    && want.is_finite()
                    && (want - got).abs() <= ulps * part.decode(1).max(size * epsilon))
        })
    };
    let wrong = (0..shape.elements()).filter(|&at| !is_right(at));
    let describe = |at| {
        let operands: Vec<_> = arguments.iter().map(|argument| format!("{:e}", argument.complex(at))).collect();
        format!("{element} {}{operands:?} is {:e}, not {:e}", op.name(), expected.complex(at), found.complex(at))
    };
    wrong.map(describe).collect()
}

#[test]
fn functions_of_one_number() {
    use UnaryOp::*;
    let mut wrong = Vec::new();
    for element in [ElementType::C64, ElementType::C128] {
        let operands = [points(&landmarks(element.real()), 1)];
        let is_function = |op: &&UnaryOp| {
            (op.is_approximate() || [Abs, Sign, Sqrt].contains(op)) && ![Erf, Erfc, ErfInv].contains(op)
        };
        for &op in UnaryOp::ALL.iter().filter(is_function) {
            let scale = if matches!(op, Expm1 | Logistic | Rsqrt) { Scale::Modulus } else { Scale::Part };
            wrong.extend(compare(&Op::Unary(op), element, &operands, scale, 4.0));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Each of `points` with each.
fn pairs(points: &[[f64; 2]]) -> [Vec<[f64; 2]>; 2] {
    points.iter().flat_map(|&a| points.iter().map(move |&b| (a, b))).collect::<(Vec<_>, Vec<_>)>().into()
}

#[test]
fn functions_of_two_numbers() {
    let mut wrong = Vec::new();
    for element in [ElementType::C64, ElementType::C128] {
        let largest = element.real().decode(element.real().float_format().unwrap().largest());
        let extremes = [0.0, -0.0, element.real().decode(3), 0.7, -3.0, -largest / 1.5, f64::INFINITY, f64::NAN];
        let operands = pairs(&points(&extremes, 2)[..100]);
        wrong.extend(compare(&Op::Binary(BinaryOp::Divide), element, &operands, Scale::Modulus, 4.0));
        // The error of a power grows with its logarithm.
        let ulps = if element == ElementType::C64 { 1.0 } else { 64.0 };
        let operands = pairs(&points(&[0.0, 1.0, -2.0, 0.5], 3)[..60]);
        wrong.extend(compare(&Op::Binary(BinaryOp::Power), element, &operands, Scale::Modulus, ulps));
        // These avoid the cuts between complex operands, where rounding picks the side.
        let nearby = [&[[1e-9, 0.0], [-2.0, 0.0]], &points(&[], 4)[..50]].concat();
        for points in [nearby, extremes.map(|x| [x, 0.0]).into()] {
            wrong.extend(compare(&Op::Binary(BinaryOp::Atan2), element, &pairs(&points), Scale::Modulus, ulps));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
