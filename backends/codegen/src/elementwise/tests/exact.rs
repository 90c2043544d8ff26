//! The ops whose results are specified to the bit.

use fastrand::Rng;
use xlift_hlo::op::{BinaryOp, Comparison, Direction, UnaryOp};
use xlift_hlo::{ElementType, Literal, Op};

use super::samples::{corners, operands, random};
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
    assert_ne!(ElementType::ALL.iter().filter(|&&element| check(element)).count(), 0, "{op:?}");
}

#[test]
fn unary_ops() {
    for &unary in UnaryOp::ALL.iter().filter(|op| !op.is_approximate()) {
        let op = Op::Unary(unary);
        check_every_type(&op, |element| {
            let result = if unary == UnaryOp::IsFinite { ElementType::Pred } else { element };
            check(&op, result, &operands(&[element], 1000))
        });
    }
}

#[test]
fn binary_ops() {
    for &binary in BinaryOp::ALL.iter().filter(|&&op| op != BinaryOp::Atan2) {
        let op = Op::Binary(binary);
        check_every_type(&op, |element| {
            !(element.is_float() && binary.is_approximate()) && check(&op, element, &operands(&[element; 2], 2000))
        });
    }
}

#[test]
fn binary_ops_with_a_constant() {
    use BinaryOp::*;
    let mut rng = Rng::with_seed(2);
    for &element in ElementType::ALL {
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
    for &element in ElementType::ALL {
        assert!(check(&Op::Select, element, &operands(&[ElementType::Pred, element, element], 100)));
        assert!(check(&Op::Clamp, element, &operands(&[element; 3], 100)));
    }
}

#[test]
fn conversions() {
    for &from in ElementType::ALL {
        let x = operands(&[from], 5000);
        for &to in ElementType::ALL {
            assert!(check(&Op::Convert(to), to, &x));
            if from.bits() == to.bits() {
                check(&Op::Bitcast(to), to, &x);
            }
        }
    }
}

#[test]
fn every_narrow_float_keeps_its_value_and_its_bits() {
    for element in [ElementType::F16, ElementType::BF16] {
        assert!(check(&Op::Convert(ElementType::F32), ElementType::F32, &[literal(element, 0..1 << 16)]));
        assert!(check(&Op::Bitcast(element), element, &[literal(ElementType::U16, 0..1 << 16)]));
    }
}
