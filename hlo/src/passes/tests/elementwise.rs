//! Elementwise rules and folding.

use insta::assert_snapshot;

use super::*;
use crate::op::{BinaryOp, Direction, Dot, UnaryOp};
use crate::{Builder, Dims, Id, Op};

/// Checks the instructions that `build` makes of a parameter, on each special value of each type.
fn check_every_type(build: impl Fn(&mut Builder, Id) -> Vec<Id>) {
    for &element in ElementType::ALL {
        let values = special_values(element);
        let shape = ArrayShape::new(element, &[values.len()]);
        let mut builder = Builder::new("main");
        let x = builder.parameter(shape.clone()).unwrap();
        let results = build(&mut builder, x);
        let root = builder.add(Op::Tuple, &results).unwrap();
        let module = Module::new(builder.finish(root).unwrap());
        let optimized = canonicalize(&module).unwrap();
        canonical::check(&optimized.entry).unwrap();
        assert_same(&module, &optimized, &[array(&shape, values.iter().chain(values.iter().rev()).copied())]);
    }
}

/// Adds `op`, if it takes these operands and its result is specified to the bit.
fn add_exact(builder: &mut Builder, op: Op, operands: &[Id]) -> Option<Id> {
    let is_formula = matches!(op, Op::Unary(UnaryOp::Abs | UnaryOp::Sign | UnaryOp::Sqrt))
        || matches!(op, Op::Binary(BinaryOp::Divide | BinaryOp::Power | BinaryOp::Atan2));
    (!is_formula || !builder[operands[0]].array().element.is_complex()).then(|| builder.add(op, operands).ok())?
}

#[test]
fn every_binary_op_with_every_special_constant() {
    check_every_type(|builder, x| {
        let shape = builder[x].array().clone();
        let splat = |bits| builder.constant(array(&shape, std::iter::repeat(bits))).unwrap();
        let others: Vec<Id> = special_values(shape.element).into_iter().map(splat).chain([x]).collect();
        let comparisons = Direction::ALL.iter().map(|&direction| Op::Compare(direction.into()));
        let ops = BinaryOp::ALL.iter().map(|&op| Op::Binary(op)).chain(comparisons);
        let cases =
            ops.flat_map(|op| others.iter().flat_map(|&y| [[x, y], [y, x]]).map(move |pair| (op.clone(), pair)));
        cases.filter_map(|(op, operands)| add_exact(builder, op, &operands)).collect()
    });
}

#[test]
fn every_pair_of_unary_ops_and_conversions() {
    let exact = UnaryOp::ALL.iter().filter(|op| !op.is_approximate()).map(|&op| Op::Unary(op));
    let conversions = ElementType::ALL.iter().flat_map(|&element| [Op::Convert(element), Op::Bitcast(element)]);
    let ops: Vec<Op> = exact.chain(conversions).collect();
    check_every_type(|builder, x| {
        let inner: Vec<Id> = ops.iter().filter_map(|op| add_exact(builder, op.clone(), &[x])).collect();
        let cases = inner.iter().flat_map(|&y| ops.iter().map(move |op| (op.clone(), y)));
        cases.filter_map(|(op, y)| add_exact(builder, op, &[y])).collect()
    });
}

#[test]
fn every_op_of_three_operands() {
    check_every_type(|builder, x| {
        let shape = builder[x].array().clone();
        let values = special_values(shape.element);
        let turned = |by| builder.constant(array(&shape, values.iter().copied().cycle().skip(by))).unwrap();
        let others: Vec<Id> = (0..values.len()).step_by(3).map(turned).collect();
        let triples = others.windows(2).flat_map(|y| [[x, y[0], y[1]], [y[0], x, y[1]], [y[0], y[1], y[0]]]);
        let cases = triples.flat_map(|operands| [(Op::Fma, operands), (Op::Clamp, operands)]);
        cases.filter_map(|(op, operands)| add_exact(builder, op, &operands)).collect()
    });
}

#[test]
fn every_reduced_precision() {
    check_every_type(|builder, x| {
        let formats = [1, 2, 4, 5, 8, 11, u32::MAX].map(|exponent_bits| {
            [0, 1, 3, 7, 10, 22, 23, 52, u32::MAX]
                .map(|mantissa_bits| Op::ReducePrecision { exponent_bits, mantissa_bits })
        });
        formats.into_iter().flatten().filter_map(|op| add_exact(builder, op, &[x])).collect()
    });
}

#[test]
fn dots_to_every_type() {
    check_every_type(|builder, x| {
        let pairs = builder.add(Op::Reshape(Dims::from_slice(&[builder[x].array().elements() / 2, 2])), &[x]).unwrap();
        let mut results = Vec::new();
        for &element in ElementType::ALL {
            for contracting in [&[1][..], &[]] {
                let dot =
                    Dot { batch: Default::default(), contracting: [contracting.into(), contracting.into()], element };
                results.push(builder.add(Op::Dot(dot.into()), &[pairs, pairs]).unwrap());
            }
        }
        results
    });
}

#[test]
fn the_halves_of_an_iota() {
    let body = "
        %i = $iota dim = 0 : T<257xui64>
        %eight = $constant dense<8> : T<257xui64>
        %nine = $constant dense<9> : T<257xui64>
        %0 = $shift_right_logical %i, %eight : T<257xui64>
        %1 = $shift_right_logical %i, %nine : T<257xui64>
        %2 = $convert %i : (T<257xui64>) -> T<257xui8>
        %3 = $convert %i : (T<257xui64>) -> T<257xui32>
        return %0, %1, %2, %3 : T<257xui64>, T<257xui64>, T<257xui8>, T<257xui32>";
    assert_snapshot!(check("", body), @"
    HloModule main

    ENTRY main.0 {
      iota.0 = u64[257] iota(), iota_dimension=0
      constant.1 = u64[] constant(8)
      broadcast.2 = u64[257] broadcast(constant.1), dimensions={}
      shift-right-logical.3 = u64[257] shift-right-logical(iota.0, broadcast.2)
      constant.4 = u64[] constant(0)
      broadcast.5 = u64[257] broadcast(constant.4), dimensions={}
      convert.6 = u8[257] convert(iota.0)
      iota.7 = u32[257] iota(), iota_dimension=0
      ROOT tuple.8 = (u64[257], u64[257], u8[257], u32[257]) tuple(shift-right-logical.3, broadcast.5, convert.6, iota.7)
    }
    ");
}

#[test]
fn only_true_identities_go() {
    let body = "
        %zero = $constant dense<0.0> : T<8xf32>
        %one = $constant dense<1.0> : T<8xf32>
        %three = $constant dense<3.0> : T<8xf32>
        %four = $add %one, %three : T<8xf32>
        %0 = $multiply %one, %x : T<8xf32>
        %1 = $subtract %0, %zero : T<8xf32>
        %2 = $add %1, %zero : T<8xf32>
        %3 = $divide %2, %three : T<8xf32>
        %4 = $divide %3, %four : T<8xf32>
        return %4 : T<8xf32>";
    assert_snapshot!(check("%x: T<8xf32>", body), @"
    HloModule main

    ENTRY main.0 {
      parameter.0 = f32[8] parameter(0)
      constant.1 = f32[] constant(0.0)
      broadcast.2 = f32[8] broadcast(constant.1), dimensions={}
      constant.3 = f32[] constant(3.0)
      broadcast.4 = f32[8] broadcast(constant.3), dimensions={}
      add.5 = f32[8] add(parameter.0, broadcast.2)
      divide.6 = f32[8] divide(add.5, broadcast.4)
      constant.7 = f32[] constant(0.25)
      broadcast.8 = f32[8] broadcast(constant.7), dimensions={}
      multiply.9 = f32[8] multiply(divide.6, broadcast.8)
      ROOT tuple.10 = (f32[8]) tuple(multiply.9)
    }
    ");
}

#[test]
fn work_is_done_before_a_broadcast_and_once() {
    let body = "
        %0 = $broadcast_in_dim %x, dims = [0] : (T<4xf32>) -> T<4x1xf32>
        %1 = $log %0 : T<4x1xf32>
        %2 = $broadcast_in_dim %1, dims = [0, 1] : (T<4x1xf32>) -> T<4x9xf32>
        %3 = $broadcast_in_dim %x, dims = [0] : (T<4xf32>) -> T<4x9xf32>
        %4 = $log %3 : T<4x9xf32>
        %5 = $add %2, %4 : T<4x9xf32>
        return %5 : T<4x9xf32>";
    assert_snapshot!(check("%x: T<4xf32>", body), @"
    HloModule main

    ENTRY main.0 {
      parameter.0 = f32[4] parameter(0)
      log.1 = f32[4] log(parameter.0)
      add.2 = f32[4] add(log.1, log.1)
      broadcast.3 = f32[4,9] broadcast(add.2), dimensions={0}
      ROOT tuple.4 = (f32[4,9]) tuple(broadcast.3)
    }
    ");
}

#[test]
fn only_small_exact_results_fold() {
    let body = "
        %c = $constant dense<[1.0, 4.0]> : T<2xf32>
        %0 = $sqrt %c : T<2xf32>
        %1 = $exponential %0 : T<2xf32>
        %i = $iota dim = 0 : T<1000xi32>
        %2 = $negate %i : T<1000xi32>
        return %1, %2 : T<2xf32>, T<1000xi32>";
    assert_snapshot!(check("", body), @"
    HloModule main

    ENTRY main.0 {
      constant.0 = f32[2] constant({1.0, 2.0})
      exponential.1 = f32[2] exponential(constant.0)
      iota.2 = s32[1000] iota(), iota_dimension=0
      negate.3 = s32[1000] negate(iota.2)
      ROOT tuple.4 = (f32[2], s32[1000]) tuple(exponential.1, negate.3)
    }
    ");
}
