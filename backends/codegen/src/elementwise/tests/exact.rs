//! The ops whose results are specified to the bit.

use fastrand::Rng;
use xlift_hlo::op::{BinaryOp, Comparison, Direction, UnaryOp};
use xlift_hlo::{ElementType, Literal, Op};

use super::samples::{bits, corners, exhaustive, numbers, operands, random, tiny_floats, types};
use super::{actual, describe, expected, literal};

/// Any NaN matches any other, except after a bitcast. Returns whether the op takes these operands.
fn check(op: &Op, result: ElementType, operands: &[Literal]) -> bool {
    let Some(expected) = expected(op, result, operands) else { return false };
    let actual = actual(op, result, operands);
    for position in 0..expected.shape().elements() {
        let both_nan = actual.number(position).is_nan() && expected.number(position).is_nan();
        if !both_nan || matches!(op, Op::Bitcast(_)) {
            assert_eq!(actual.bits(position), expected.bits(position), "{}", describe(op, operands, position));
        }
    }
    true
}

/// Checks an op on each type that it takes, of which there must be one.
fn check_every_type(op: &Op, check: impl Fn(ElementType) -> bool) {
    assert_ne!(types().filter(|&element| check(element)).count(), 0, "{op:?}");
}

/// Every combination of elements, if that is few, and otherwise `count` besides the corners.
fn samples(element: ElementType, arity: usize, count: usize) -> Vec<Literal> {
    let is_few = element.is_float() && element.value_bits() * arity <= 16;
    if is_few { exhaustive(element, arity) } else { operands(&vec![element; arity], count) }
}

#[test]
fn unary_ops() {
    for &unary in UnaryOp::ALL.iter().filter(|op| !op.is_approximate() && !matches!(op, UnaryOp::Real | UnaryOp::Imag))
    {
        let op = Op::Unary(unary);
        check_every_type(&op, |element| {
            let result = if unary == UnaryOp::IsFinite { ElementType::Pred } else { element };
            check(&op, result, &samples(element, 1, 1000))
        });
    }
}

#[test]
fn binary_ops() {
    for &binary in BinaryOp::ALL.iter().filter(|&&op| op != BinaryOp::Atan2) {
        let op = Op::Binary(binary);
        check_every_type(&op, |element| {
            !(element.is_float() && binary.is_approximate()) && check(&op, element, &samples(element, 2, 2000))
        });
    }
}

#[test]
fn binary_ops_with_a_constant() {
    use BinaryOp::*;
    let mut rng = Rng::with_seed(2);
    for element in types() {
        let variable = operands(&[element], 200).remove(0);
        for bits in corners(element).into_iter().chain((0..20).map(|_| random(element, &mut rng))) {
            let constant = literal(element, vec![bits; variable.shape().elements()]);
            for binary in [Divide, Remainder, Maximum, Minimum].into_iter().chain(element.is_integer().then_some(Power))
            {
                check(&Op::Binary(binary), element, &[variable.clone(), constant.clone()]);
                check(&Op::Binary(binary), element, &[constant.clone(), variable.clone()]);
            }
        }
    }
}

#[test]
fn comparisons() {
    for (&direction, total_order) in Direction::ALL.iter().flat_map(|direction| [(direction, false), (direction, true)])
    {
        let op = Op::Compare(Comparison { direction, total_order });
        check_every_type(&op, |element| check(&op, ElementType::Pred, &operands(&[element; 2], 500)));
    }
}

#[test]
fn select_and_clamp() {
    for element in types() {
        assert!(check(&Op::Select, element, &operands(&[ElementType::Pred, element, element], 100)));
        assert!(check(&Op::Clamp, element, &operands(&[element; 3], 100)));
    }
}

#[test]
fn conversions() {
    for from in types() {
        let x = if from.bits() <= 8 { exhaustive(from, 1) } else { operands(&[from], 5000) };
        for to in types() {
            assert!(check(&Op::Convert(to), to, &x));
            if from.bits() == to.bits() {
                check(&Op::Bitcast(to), to, &x);
            }
        }
    }
}

#[test]
fn tiny_floats_have_the_evaluators_total_order() {
    let op = Op::Compare(Comparison { direction: Direction::Lt, total_order: true });
    tiny_floats().for_each(|element| assert!(check(&op, ElementType::Pred, &exhaustive(element, 2))));
}

#[test]
fn every_narrow_float_keeps_its_value_and_its_bits() {
    for element in types().filter(|element| element.is_float() && element.bits() < 32) {
        assert!(check(&Op::Convert(ElementType::F32), ElementType::F32, &exhaustive(element, 1)));
        assert!(check(&Op::Bitcast(element), element, &exhaustive(element, 1)));
    }
}

#[test]
fn conversions_to_tiny_floats_round_once_around_every_tie() {
    for to in tiny_floats() {
        // The last tie is with the first number that is out of range.
        let mut values: Vec<_> = (0..=to.float_format().unwrap().largest()).map(|bits| to.decode(bits)).collect();
        let &[.., before, largest] = values.as_slice() else { panic!("{to} has values") };
        values.extend([2.0 * largest - before, 2.0 * largest]);
        let ties = values.windows(2).map(|pair| pair[0].midpoint(pair[1])).flat_map(|tie| [tie, -tie]);
        for from in types() {
            let nearest = numbers(from, ties.clone());
            let around = bits(&nearest).into_iter().flat_map(|x| [x.wrapping_sub(1), x, x.wrapping_add(1)]);
            assert!(check(&Op::Convert(to), to, &[literal(from, around)]));
        }
    }
}

#[test]
fn fused_multiply_add() {
    check_every_type(&Op::Fma, |element| check(&Op::Fma, element, &samples(element, 3, 5000)));
}

#[test]
fn the_least_term_breaks_the_tie_of_a_fused_product() {
    for element in [ElementType::F8E5M2, ElementType::F16, ElementType::BF16] {
        // The product is 1536 and one and a half last places.
        let format = element.float_format().unwrap();
        let (a, b) = (numbers(element, [1536.0; 2]), literal(element, [element.encode(1.0) + 1; 2]));
        let sums = actual(&Op::Fma, element, &[a, b, literal(element, [1, 1 | format.sign_bit()])]);
        assert_eq!([sums.bits(0), sums.bits(1)], [2, 1].map(|places| element.encode(1536.0) + places), "{element}");
    }
}
