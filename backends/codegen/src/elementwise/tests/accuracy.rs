//! The math functions, against the evaluator's results in `f64`.

use std::f64::consts::{FRAC_PI_2, PI};

use fastrand::Rng;
use xlift_hlo::op::{BinaryOp, UnaryOp};
use xlift_hlo::{ElementType, Literal, Op};

use super::samples::{bits, converted, exhaustive, numbers, operands, tiny_floats};
use super::{actual, describe, expected, literal, lower};
use crate::kernel::{Conversion, Function, Node};

fn functions() -> impl Iterator<Item = Op> {
    let unary = UnaryOp::ALL.iter().filter(|op| op.is_approximate()).map(|&op| Op::Unary(op));
    unary.chain(BinaryOp::ALL.iter().filter(|op| op.is_approximate()).map(|&op| Op::Binary(op)))
}

fn arity(op: &Op) -> usize {
    if matches!(op, Op::Binary(_)) { 2 } else { 1 }
}

/// The fraction bits and the greatest exponent.
fn format(element: ElementType) -> (i32, i32) {
    let format = element.float_format().unwrap();
    (format.mantissa_bits as i32, format.bias)
}

/// The error in units of the last place of `exact`. A wrong sign, NaN or infinity is infinitely wrong.
fn ulps(element: ElementType, actual: f64, exact: f64) -> f64 {
    let (fraction_bits, greatest) = format(element);
    if actual.is_nan() || exact.is_nan() {
        return if actual.is_nan() == exact.is_nan() { 0.0 } else { f64::INFINITY };
    }
    if actual.is_sign_negative() != exact.is_sign_negative() || exact.is_infinite() && actual.is_finite() {
        return f64::INFINITY;
    }
    let limit = libm::ldexp(1.0, greatest + 1).min(f64::MAX);
    let [actual, exact] = [actual, exact].map(|x| x.abs().min(limit));
    (actual - exact).abs() / libm::ldexp(1.0, libm::ilogb(exact).clamp(1 - greatest, greatest) - fraction_bits)
}

fn reference(op: &Op, operands: &[Literal]) -> Literal {
    let wide: Vec<_> = operands.iter().map(|operand| converted(ElementType::F64, operand.clone())).collect();
    expected(op, ElementType::F64, &wide).unwrap()
}

/// Checks that no error exceeds `bound`.
fn check(op: &Op, operands: &[Literal], bound: f64) {
    let element = operands[0].shape().element;
    let (actual, exact) = (actual(op, element, operands), reference(op, operands));
    for position in 0..exact.shape().elements() {
        let (actual, exact) = (actual.number(position), exact.number(position));
        let error = ulps(element, actual, exact);
        assert!(error <= bound, "{} is {actual:e}, {error} ULPs from {exact:e}", describe(op, operands, position));
    }
}

/// Arguments of every size, and more where functions change method, cancel, overflow or underflow.
fn arguments(element: ElementType, count: usize, rng: &mut Rng) -> Literal {
    let (fraction_bits, greatest) = format(element);
    let (digits, range) = (f64::from(fraction_bits), f64::from(greatest + fraction_bits));
    let argument = |_| {
        let magnitude = match rng.u8(..6) {
            0 => ((rng.f64() * 2.0 - 1.0) * range).exp2(),
            1 => (rng.f64() * 12.0 - 8.0).exp2(),
            2 => rng.f64() * range * 0.7,
            3 => 1.0 + (-rng.f64() * digits).exp2().copysign(rng.f64() - 0.5),
            4 => (rng.f64() * digits).exp2().round() * FRAC_PI_2,
            _ => rng.f64() * 2.0,
        };
        magnitude.copysign(rng.f64() - 0.5)
    };
    numbers(element, (0..count).map(argument))
}

/// Exponents that put the powers of `bases` anywhere in range. Half are whole.
fn exponents(bases: &Literal, rng: &mut Rng) -> Literal {
    let element = bases.shape().element;
    let exponent = |position| {
        let exponent = (rng.f64() * 2.2 - 1.2) * f64::from(format(element).1) / bases.number(position).abs().log2();
        if rng.bool() { exponent.round() } else { exponent }
    };
    numbers(element, (0..bases.shape().elements()).map(exponent))
}

/// Checks the corners, and `count` arguments.
fn sweep(op: &Op, element: ElementType, count: usize, bound: f64) {
    let mut rng = Rng::with_seed(3);
    let x = arguments(element, count, &mut rng);
    let chosen = match op {
        Op::Binary(BinaryOp::Power) => vec![x.clone(), exponents(&x, &mut rng)],
        Op::Binary(_) => vec![x, arguments(element, count, &mut rng)],
        _ => vec![x],
    };
    check(op, &chosen, bound);
    check(op, &operands(&vec![element; arity(op)], 2000), bound);
}

#[test]
fn within_three_ulps() {
    for op in functions() {
        sweep(&op, ElementType::F32, 20_000, 3.0);
        sweep(&op, ElementType::F64, 20_000, 3.0);
    }
}

#[test]
fn narrow_floats_are_almost_correctly_rounded() {
    for op in functions() {
        sweep(&op, ElementType::F16, 2000, 0.501);
        sweep(&op, ElementType::BF16, 2000, 0.501);
    }
}

#[test]
fn tiny_floats_are_rounded_from_a_result_that_is_almost_exact() {
    for (op, element) in functions().flat_map(|op| tiny_floats().map(move |element| (op.clone(), element))) {
        let operands = if arity(&op) == 1 { exhaustive(element, 1) } else { operands(&[element; 2], 500) };
        let (actual, exact) = (actual(&op, element, &operands), reference(&op, &operands));
        for position in 0..exact.shape().elements() {
            let nearby =
                [1.0 - 4e-7, 1.0 + 4e-7].map(|error| element.decode(element.encode(exact.number(position) * error)));
            let actual = actual.number(position);
            let is_same = |x: f64| x.to_bits() == actual.to_bits() || x.is_nan() && actual.is_nan();
            assert!(nearby.into_iter().any(is_same), "{} is {actual}", describe(&op, &operands, position));
        }
    }
}

#[test]
fn powers_of_two_and_their_logarithms_are_exact() {
    for element in [ElementType::F32, ElementType::F64] {
        let (fraction_bits, greatest) = format(element);
        let range = || 1 - greatest - fraction_bits..=greatest;
        let exponents = numbers(element, range().map(f64::from));
        let powers = numbers(element, range().map(|exponent| libm::ldexp(1.0, exponent)));
        assert_eq!(actual(&Op::Unary(UnaryOp::Exp2), element, std::slice::from_ref(&exponents)), powers);
        assert_eq!(actual(&Op::Unary(UnaryOp::Log2), element, &[powers]), exponents);
    }
}

#[test]
fn the_floats_nearest_to_a_multiple_of_a_quarter_turn() {
    let single = numbers(ElementType::F32, [libm::ldexp(16_367_173.0, 72)]);
    let double = numbers(ElementType::F64, [libm::ldexp(6_381_956_970_095_103.0, 797)]);
    for op in [UnaryOp::Sin, UnaryOp::Cos, UnaryOp::Tan] {
        check(&Op::Unary(op), std::slice::from_ref(&single), 3.0);
        check(&Op::Unary(op), std::slice::from_ref(&double), 3.0);
    }
}

#[test]
fn sine_never_exceeds_one() {
    let peak = u64::from((FRAC_PI_2 as f32).to_bits());
    let sines =
        actual(&Op::Unary(UnaryOp::Sin), ElementType::F32, &[literal(ElementType::F32, peak - 9000..peak + 9000)]);
    assert_eq!(sines.as_slice::<f32>().unwrap().iter().copied().fold(0.0, f32::max), 1.0);
}

#[test]
fn familiar_values_are_exact() {
    use UnaryOp::*;
    let (cube_root, power) = (Op::Unary(Cbrt), Op::Binary(BinaryOp::Power));
    let cases: [(Op, &[f64], f64); _] = [
        (Op::Unary(Exp), &[0.0], 1.0),
        (Op::Unary(Exp), &[f64::NEG_INFINITY], 0.0),
        (Op::Unary(Expm1), &[f64::NEG_INFINITY], -1.0),
        (Op::Unary(Log), &[1.0], 0.0),
        (Op::Unary(Logistic), &[0.0], 0.5),
        (Op::Unary(Logistic), &[f64::INFINITY], 1.0),
        (Op::Unary(Tanh), &[f64::INFINITY], 1.0),
        (Op::Unary(Erf), &[f64::INFINITY], 1.0),
        (Op::Unary(Sin), &[FRAC_PI_2], 1.0),
        (Op::Unary(Cos), &[0.0], 1.0),
        (Op::Unary(Asin), &[1.0], FRAC_PI_2),
        (Op::Unary(Acos), &[1.0], 0.0),
        (Op::Unary(Acos), &[0.0], FRAC_PI_2),
        (Op::Unary(Acos), &[-1.0], PI),
        (Op::Unary(Cosh), &[0.0], 1.0),
        (Op::Unary(Acosh), &[1.0], 0.0),
        (Op::Unary(Erfc), &[0.0], 1.0),
        (Op::Unary(Erfc), &[f64::INFINITY], 0.0),
        (Op::Unary(Erfc), &[f64::NEG_INFINITY], 2.0),
        (Op::Unary(Rsqrt), &[4.0], 0.5),
        (cube_root.clone(), &[-27.0], -3.0),
        (cube_root, &[1000.0], 10.0),
        (power.clone(), &[2.0, 10.0], 1024.0),
        (power.clone(), &[-3.0, 3.0], -27.0),
        (power.clone(), &[10.0, 2.0], 100.0),
        (power, &[9.0, 0.5], 3.0),
    ];
    for (op, arguments, result) in cases {
        for element in [ElementType::F32, ElementType::F64] {
            let operands: Vec<_> = arguments.iter().map(|&x| numbers(element, [x])).collect();
            let (actual, exact) = (actual(&op, element, &operands), numbers(element, [result]));
            assert_eq!(bits(&actual), bits(&exact), "{}", describe(&op, &operands, 0));
        }
    }
}

/// The operations on the fast path, and in slow paths. Checks that all are 32 bits wide.
fn cost(Function { graph, results }: &Function) -> (usize, usize) {
    let (mut fast, mut slow) = (0, 0);
    for value in graph.needed_by(results.iter().copied()) {
        assert!(graph.ty(value).bits() <= 32);
        match &graph[value] {
            Node::Constant(_) | Node::Argument(_) | Node::Part(..) => {}
            Node::Convert(Conversion::Bitcast, _) => {}
            Node::Repeat(_, step) => slow += cost(step).0,
            Node::Primitive(primitive, _) => fast += cost(primitive.formula(graph.ty(value))).0,
            _ => fast += 1,
        }
    }
    (fast, slow)
}

#[test]
fn operation_counts_in_f32() {
    let ops = functions().chain([BinaryOp::Remainder, BinaryOp::Maximum, BinaryOp::Minimum].map(Op::Binary));
    let lines = ops.map(|op| {
        let (fast, slow) = cost(&lower(&op, ElementType::F32, &vec![literal(ElementType::F32, [0, 1]); arity(&op)]));
        format!("{} {fast} + {slow}\n", op.name())
    });
    insta::assert_snapshot!(lines.collect::<String>(), @"
    rsqrt 2 + 0
    cbrt 25 + 0
    exponential 17 + 0
    exponential-minus-one 19 + 0
    exp2 16 + 0
    log 25 + 0
    log2 26 + 0
    log-plus-one 24 + 0
    logistic 23 + 0
    tanh 17 + 0
    sine 15 + 105
    cosine 22 + 105
    tan 28 + 105
    asin 18 + 0
    acos 21 + 0
    sinh 23 + 0
    cosh 21 + 0
    asinh 34 + 0
    acosh 31 + 0
    atanh 26 + 0
    erf 31 + 0
    erfc 50 + 0
    erf-inv 30 + 19
    power 101 + 0
    atan2 30 + 0
    remainder 15 + 18
    maximum 4 + 0
    minimum 3 + 0
    ");
}
