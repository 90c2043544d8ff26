//! Ops that move, fold, multiply and order elements.

use super::check;
use crate::ElementType::*;
use crate::op::{BinaryOp::*, *};
use crate::testing::*;
use crate::{ArrayShape, Op};

#[test]
fn movement() {
    let x = "s8[2,3] 1 2 3 4 5 6";
    check(Op::Iota { shape: ArrayShape::new(F16, &[2, 2]), dimension: 0 }, "", "f16[2,2] 0 0 1 1");
    check(Op::Iota { shape: ArrayShape::new(U2, &[5]), dimension: 0 }, "", "u2[5] 0 1 2 3 0");
    check(Op::Broadcast { sizes: dims(&[2, 3]), dimensions: dims(&[1, 0]) }, "s8[1,2] 1 2", "s8[2,3] 1 1 1 2 2 2");
    check(Op::Reshape(dims(&[6])), x, "s8[6] 1 2 3 4 5 6");
    check(Op::Transpose(dims(&[1, 0])), x, "s8[3,2] 1 4 2 5 3 6");
    check(Op::Reverse(dims(&[1])), x, "s8[2,3] 3 2 1 6 5 4");
    check(slice(&[(1, 2, 1), (0, 3, 2)]), x, "s8[1,2] 4 6");
    check(slice(&[(2, 2, 1), (0, 3, 1)]), x, "s8[0,3]");
    check(Op::Concatenate(1), "s8[2,1] 1 2; s8[2,0]; s8[2,2] 3 4 5 6", "s8[2,3] 1 3 4 2 5 6");
    check(pad(&[(1, 2, 1)]), "s8[2] 1 2; s8[] 9", "s8[6] 9 1 9 2 9 9");
    check(pad(&[(-1, -2, 2)]), "s8[3] 1 2 3; s8[] 9", "s8[4] 9 9 2 9");
    check(pad(&[(-5, 4, 0)]), "s8[3] 1 2 3; s8[] 9", "s8[2] 9 9");
    check(pad(&[(1, 0, 3)]), "s8[0]; s8[] 9", "s8[1] 9");
}

#[test]
fn starts_are_clamped() {
    let gather = |lists, vector, sizes| Op::Gather { dimensions: indexing(lists, vector), slice_sizes: dims(sizes) };
    check(Op::DynamicSlice(dims(&[1, 2])), "s8[2,3] 1 2 3 4 5 6; s32[] -1; s32[] 9", "s8[1,2] 2 3");
    check(Op::DynamicUpdateSlice, "s8[4] 1 2 3 4; s8[2] 8 9; u64[] -1", "s8[4] 1 2 8 9");
    let x = "s8[3,2] 1 2 3 4 5 6";
    check(gather([&[1], &[0], &[0], &[], &[]], 1, &[1, 2]), &format!("{x}; s32[3] 7 -1 1"), "s8[3,2] 5 6 1 2 3 4");
    check(gather([&[0], &[1], &[1, 0], &[], &[]], 0, &[2, 1]), &format!("{x}; s32[2,2] 1 0 0 2"), "s8[2,2] 2 3 4 5");
    check(gather([&[], &[1], &[1], &[0], &[1]], 0, &[1, 1]), &format!("{x}; s32[1,3] 1 0 1"), "s8[3] 2 3 6");
}

#[test]
fn scatter() {
    let scatter = |lists, combiner| Op::Scatter { dimensions: indexing(lists, 1), combiner };
    let (points, runs): ([&[usize]; 5], [&[usize]; 5]) = ([&[], &[0], &[0], &[], &[]], [&[1], &[], &[0], &[], &[]]);
    check(scatter(points, combiner(Subtract, "s8")), "s8[2] 9 9; s32[4] 1 1 2 -1; s8[4] 1 2 3 4", "s8[2] 9 6");
    check(scatter(runs, combiner(Add, "s8")), "s8[3] 0 0 0; s32[3] -1 1 2; s8[3,2] 1 2 3 4 5 6", "s8[3] 0 3 4");
    check(scatter(points, combiner(Add, "s8")), "s8[0]; s32[1] 0; s8[1] 1", "s8[0]");
    let overwrite = computation("s8[] f32[] s8[] f32[]", |b, p| b.add(Op::Tuple, &p[2..]));
    check(
        scatter(points, overwrite),
        "s8[2] 0 0; f32[2] 0 0; u8[2] 1 1; s8[2] 1 2; f32[2] 3 4",
        "s8[2] 0 2; f32[2] 0 4",
    );
}

#[test]
fn reduce() {
    let reduce = |dimensions, combiner| Op::Reduce { dimensions: dims(dimensions), combiner };
    check(reduce(&[0], combiner(Subtract, "s8")), "s8[2,2] 1 2 3 4; s8[] 10", "s8[2] 6 4");
    check(reduce(&[1], combiner(Add, "s8")), "s8[2,0]; s8[] 7", "s8[2] 7 7");
    check(reduce(&[0], combiner(Add, "f32")), "f32[3] 1 1 -16777216; f32[] 16777216", "f32[] 0");
    check(reduce(&[0], combiner(Add, "bf16")), "bf16[3] 256 1 1; bf16[] 0", "bf16[] 258");

    let append_digit = computation("s32[] s32[]", |b, p| {
        let ten = b.constant(literal("s32[] 10"))?;
        let shifted = b.add(Op::Binary(Multiply), &[p[0], ten])?;
        b.add(Op::Binary(Add), &[shifted, p[1]])
    });
    for combiner in [append_digit.clone(), applying(Op::Call(append_digit), "s32[] s32[]")] {
        check(reduce(&[0, 1], combiner), "s32[2,2] 1 2 3 4; s32[] 9", "s32[] 91234");
    }

    let argmax = computation("f32[] s32[] f32[] s32[]", |b, p| {
        let keep = b.add(Op::Compare(Direction::Ge.into()), &[p[0], p[2]])?;
        let best = [b.add(Op::Select, &[keep, p[0], p[2]])?, b.add(Op::Select, &[keep, p[1], p[3]])?];
        b.add(Op::Tuple, &best)
    });
    check(reduce(&[0], argmax), "f32[3] 1 5 5; s32[3] 0 1 2; f32[] -inf; s32[] -1", "f32[] 5; s32[] 1");
}

#[test]
fn windows() {
    let pool = |window| Op::ReduceWindow { window: vec![window], combiner: combiner(Add, "s32") };
    check(pool(window(3, 1, 1, (2, 0, 0))), "s32[3] 1 2 3; s32[] 0", "s32[3] 1 3 6");
    check(pool(window(2, 2, 3, (0, 1, 1))), "s32[3] 1 2 3; s32[] 100", "s32[2] 201 202");
    let sum = |window| Op::ReduceWindow { window: vec![window], combiner: combiner(Add, "bf16") };
    check(sum(window(16, 1, 1, (13, 0, 0))), "bf16[3] 256 1 1; bf16[] 0", "bf16[1] 256");
    check(sum(window(17, 1, 1, (14, 0, 0))), "bf16[3] 256 1 1; bf16[] 0", "bf16[1] 258");
    let unpool = |window| Op::SelectAndScatter {
        window: vec![window],
        select: comparator(Direction::Ge, "s32[] s32[]"),
        scatter: combiner(Add, "s32"),
    };
    check(unpool(window(2, 1, 1, (2, 0, 0))), "s32[3] -5 -1 -1; s32[4] 1 2 4 8; s32[] 100", "s32[3] 102 112 100");
}

#[test]
fn dots() {
    let product = |element| dot([&[], &[]], [&[0], &[0]], element);
    check(dot([&[], &[]], [&[1], &[0]], F32), "f32[2,2] 1 2 3 4; f32[2,2] 5 6 7 8", "f32[2,2] 19 22 43 50");
    check(dot([&[1], &[0]], [&[0], &[1]], S32), "s8[2,2] 100 2 -100 4; s8[2,2] 5 -6 7 8", "s32[2] 1100 46");
    check(product(BF16), "bf16[3] 256 1 1; bf16[3] 1 1 1", "bf16[] 258");
    check(product(Pred), "pred[2] 1 1; pred[2] 1 1", "pred[] 1");
    check(product(F64), "f64[0,2]; f64[0]", "f64[2] 0 0");
    // A fused multiply-add would give 1.
    check(product(F32), "f32[2] -16785408 4097; f32[2] 1 4097", "f32[] 0");
}

#[test]
fn convolutions() {
    let (one, two) = (WindowDimension::of_size(1), WindowDimension::of_size(2));
    let operands = "f32[1,3,1] 1 2 3; f32[2,1,1] 1 10";
    check(convolution(two, 1, 1), operands, "f32[1,1,2] 21 32");
    check(convolution(WindowDimension { reversed: true, ..two }, 1, 1), operands, "f32[1,1,2] 12 23");
    check(convolution(window(2, 2, 3, (1, 1, 1)), 1, 1), operands, "f32[1,1,2] 20 30");
    check(convolution(one, 2, 1), "f32[1,1,4] 1 2 3 4; f32[1,2,2] 1 100 10 1000", "f32[1,2,1] 21 4300");
    check(convolution(one, 1, 2), "f32[4,1,1] 1 2 3 4; f32[1,1,2] 1 10", "f32[2,2,1] 1 30 2 40");
}

#[test]
fn ordering() {
    let sort = |dimension, direction, parameters| Op::Sort { dimension, comparator: comparator(direction, parameters) };
    check(sort(0, Direction::Gt, "s8[] s8[]"), "s8[3,2] 1 6 3 4 2 5", "s8[3,2] 3 6 2 5 1 4");
    let by_key = sort(0, Direction::Lt, "f32[] f32[] u8[] u8[]");
    check(by_key, "f32[5] 2 0 2 -0 1; u8[5] 0 1 2 3 4", "f32[5] 0 -0 1 2 2; u8[5] 1 3 4 0 2");
    // "Is different" is no order at all, and still permutes.
    check(sort(0, Direction::Ne, "s8[] s8[]"), "s8[5] 1 2 3 4 5", "s8[5] 5 4 3 2 1");
    check(Op::TopK(3), "f32[2,4] -0 0 nan -nan 1 2 2 1", "f32[2,3] nan 0 -0 2 2 1; s32[2,3] 2 1 0 1 2 0");
}
