use std::cmp::Ordering;

use fastrand::Rng;

use super::Special::*;
use super::{Special, special};
use crate::testing::literal;
use crate::{ArrayShape, Builder, ElementType, Error, Literal, Op, Result, evaluate_op};

fn run(function: Special, operands: &[Literal]) -> Result<Literal> {
    let mut builder = Builder::new("f");
    let parameters: Vec<_> = operands.iter().map(|x| builder.parameter(x.shape().clone()).unwrap()).collect();
    let root = special(&mut builder, function, &parameters)?;
    let shape = builder[root].array().clone();
    evaluate_op(&Op::Call(builder.finish(root)?), &shape, operands)
}

fn literals(text: &str) -> Vec<Literal> {
    text.split_terminator(';').map(literal).collect()
}

/// Operands that hold every pair of these elements.
fn pairs(element: ElementType, bits: &[u64]) -> [Literal; 2] {
    [bits.len(), 1].map(|period| {
        let elements = (0..bits.len().pow(2)).map(|position| bits[position / period % bits.len()]);
        let bytes: Vec<_> = elements.flat_map(|x| x.to_le_bytes().into_iter().take(element.host_bytes())).collect();
        Literal::from_bytes(ArrayShape::new(element, &[bits.len().pow(2)]), &bytes).unwrap()
    })
}

/// Compares printed results, in which any NaN matches any other.
#[track_caller]
fn check(function: Special, operands: &str, result: &str) {
    assert_eq!(format!("{:?}", run(function, &literals(operands)).unwrap()), format!("{:?}", literal(result)));
}

#[test]
fn each_method_agrees_with_mpmath() {
    let cases: [(Special, &[f64], f64); _] = [
        (Lgamma, &[0.25], 1.2880225246980774),
        (Lgamma, &[1.0078125], -0.0044594880379522995),
        (Lgamma, &[1.9921875], -0.003283288599221334),
        (Lgamma, &[3.25], 0.9358019311087253),
        (Lgamma, &[3.5], 1.2009736023470743),
        (Lgamma, &[1000000.0], 12815504.569147611),
        (Lgamma, &[-0.125], 2.16530024890517),
        (Lgamma, &[-7.75], -8.581847763551867),
        (Digamma, &[0.125], -8.388492663295855),
        (Digamma, &[1.4609375], -0.0006724023902428804),
        (Digamma, &[2.5], 0.7031566406452432),
        (Digamma, &[3.0], 0.9227843350984671),
        (Digamma, &[1000000.0], 13.815510057964191),
        (Digamma, &[-0.75], -2.894120200042932),
        (Digamma, &[-100.25], 7.754238959208646),
        (BesselI1e, &[0.125], 0.05526385324160324),
        (BesselI1e, &[-3.0], -0.19682671329730086),
        (BesselI1e, &[8.0], 0.13414249329269817),
        (BesselI1e, &[8.5], 0.13054935509459586),
        (BesselI1e, &[-1000000.0], -0.0003989421307980308),
        (Zeta, &[2.0, 1.0], 1.6449340668482264),
        (Zeta, &[1.0078125, 0.5], 129.97411355028856),
        (Zeta, &[12.0, 3.0], 1.9459283080482987e-06),
        (Zeta, &[16.0, 31.0 + 0.5f64.powi(19)], 3.5872503412773436e-24),
        (Zeta, &[2.0, 10000000000.0], 1.00000000005e-10),
        (Zeta, &[2.0, -1.5], 9.379246644989124),
        (Zeta, &[3.0, -0.25], -61.34868339183118),
        (Zeta, &[2.0, -30.5], 9.837349132820686),
        (Zeta, &[3.0, -30.25], -62.01202471454503),
        (Polygamma, &[0.0, 2.5], 0.7031566406452432),
        (Polygamma, &[1.0, 0.5], 4.934802200544679),
        (Polygamma, &[2.0, 10.0], -0.011049834970802067),
        (Polygamma, &[5.0, 1.5], 11.113548602435497),
        (Polygamma, &[1.0, -20.25], 19.69102535100871),
    ];
    for (function, arguments, exact) in cases {
        for (element, epsilon) in [(ElementType::F32, f32::EPSILON.into()), (ElementType::F64, f64::EPSILON)] {
            let operands: Vec<_> =
                arguments.iter().map(|&x| Literal::scalar_from_bits(element, element.encode(x))).collect();
            let actual = run(function, &operands).unwrap().number(0);
            assert!(
                (actual / exact - 1.0).abs() <= 3.0 * epsilon,
                "{function:?} of {operands:?} is {actual}, not {exact}"
            );
        }
    }
}

#[test]
fn poles_and_limits() {
    for ty in ["bf16", "f32", "f64"] {
        let array = |text: &str| format!("{ty}[{}] {text}", text.split(' ').count());
        let check = |function, operands: &[&str], result| {
            check(function, &operands.iter().map(|text| array(text) + ";").collect::<String>(), &array(result));
        };
        check(Lgamma, &["1 2 0 -0 -1 -1e30 inf -inf nan"], "0 0 inf inf inf inf inf inf nan");
        check(Digamma, &["0 -0 -1 -1e30 inf -inf nan"], "nan nan nan nan inf nan nan");
        check(BesselI1e, &["0 -0 inf -inf nan"], "0 -0 0 -0 nan");
        check(
            Zeta,
            &["1 0.5 2 3 2.5 2 1e30 1e30 nan 2", "2 2 -3 -3 -0.5 inf 1 2 2 nan"],
            "inf nan inf nan nan 0 1 0 nan nan",
        );
        check(Polygamma, &["-1 0.5 0 1 2 nan", "2 2 0 -1 -1 2"], "nan nan nan inf nan nan");
    }
}

#[test]
fn infinities_are_found_only_in_types_that_have_them() {
    check(IsInf, "f16[4] inf -inf nan 65504", "pred[4] 1 1 0 0");
    check(IsPosInf, "f64[3] inf -inf 1e300", "pred[3] 1 0 0");
    check(IsNegInf, "f8e5m2[2] inf -inf", "pred[2] 0 1");
    check(IsInf, "f4e2m1fn[2] 6 -6", "pred[2] 0 0");
}

#[test]
fn real_and_complex_operands() {
    check(Conj, "c64[2] 1,2 -3,0", "c64[2] 1,-2 -3,-0");
    check(Conj, "f32[1] -2", "f32[1] -2");
    check(Square, "c64[3] 1,2 3e38,3e38 4097,4096", "c64[3] -3,4 0,inf 8193,33562624");
    check(Square, "s8[2] -3 16", "s8[2] 9 0");
    check(Atan, "f32[3] 1 -0 -inf", "f32[3] 0.78539816 -0 -1.57079633");
    check(Atan, "c64[3] 1,0 0,-2 -0,1", "c64[3] 0.78539816,0 1.57079633,-0.54930614 -0,inf");
}

#[test]
fn mul_high_is_the_upper_half_in_every_integer_type() {
    let mut rng = Rng::with_seed(1);
    for &element in ElementType::ALL.iter().filter(|element| element.is_integer()) {
        let top = 1 << (element.bits() - 1);
        let bits: Vec<_> = [0, 1, top - 1, top, u64::MAX].into_iter().chain((0..20).map(|_| rng.u64(..))).collect();
        let operands = pairs(element, &bits);
        let high = run(MulHi, &operands).unwrap();
        for position in 0..high.shape().elements() {
            let [a, b] = operands.each_ref().map(|x| x.integer(position));
            let expected = (a.wrapping_mul(b) >> element.bits()) as u64 & element.value_mask() as u64;
            assert_eq!(high.bits(position), expected, "{element} {a} {b}");
        }
    }
}

#[test]
fn next_after_finds_the_neighbour_in_every_tiny_float() {
    for &element in ElementType::ALL.iter().filter(|element| element.is_float() && element.bits() <= 8) {
        let bits: Vec<u64> = (0..1 << element.value_bits()).collect();
        let mut values: Vec<_> = bits.iter().map(|&bits| element.decode(bits)).filter(|x| !x.is_nan()).collect();
        values.sort_by(f64::total_cmp);
        let operands = pairs(element, &bits);
        let next = run(NextAfter, &operands).unwrap();
        for position in 0..next.shape().elements() {
            let [x, y] = operands.each_ref().map(|x| x.number(position));
            let expected = match x.partial_cmp(&y) {
                None => f64::NAN,
                Some(Ordering::Equal) => y,
                Some(Ordering::Less) => values[values.partition_point(|&value| value <= x)],
                Some(Ordering::Greater) => values[values.partition_point(|&value| value < x) - 1],
            };
            let actual = next.number(position);
            let is_same = actual.to_bits() == expected.to_bits() || actual.is_nan() && expected.is_nan();
            assert!(is_same, "{element} from {x} to {y} is {actual}, not {expected}");
        }
    }
}

#[test]
fn next_after_in_wide_floats() {
    check(NextAfter, "f32[5] 1 0 inf 0 1; f32[5] 2 -1 0 -0 nan", "f32[5] 0x3f800001 0x80000001 0x7f7fffff -0 nan");
    check(NextAfter, "f64[2] -5e-324 1; f64[2] 1 -inf", "f64[2] -0 0x3fefffffffffffff");
}

#[test]
fn wrong_operands_are_refused() {
    for (function, operands, message) in [
        (Lgamma, "", "it takes one operand"),
        (Zeta, "f32[] 1", "it takes two operands"),
        (Zeta, "f32[] 1; f16[] 1", "one shape"),
        (NextAfter, "f32[] 1; f32[1] 1", "one shape"),
        (Digamma, "c64[] 1,0", "it takes floats, not c64"),
        (MulHi, "f32[] 1; f32[] 1", "it takes integers, not f32"),
    ] {
        let error = run(function, &literals(operands)).unwrap_err();
        assert!(matches!(error, Error::InvalidOp { .. }) && error.to_string().contains(message), "{error}");
    }
}
