mod numbers;

use insta::assert_snapshot;

use super::infer;
use crate::ElementType::*;
use crate::op::{BinaryOp::*, UnaryOp::*, *};
use crate::testing::*;
use crate::{ArrayShape, Builder, Computation, Op, Shape};

const HUGE: usize = usize::MAX;

/// One line for each case: the shape of its result, or the reason for which it has none.
fn check<const N: usize>(cases: [(Op, &str); N]) -> String {
    let line = |(op, operands): (Op, &str)| {
        let shapes: Vec<_> = operands.split_whitespace().map(shape).collect();
        match infer(&op, &shapes.iter().collect::<Vec<_>>()) {
            Ok(shape) => format!("{}({operands}) -> {shape}", op.name()),
            Err(reason) => format!("{}({operands}): {reason}", op.name()),
        }
    };
    cases.map(line).join("\n")
}

#[test]
fn elementwise() {
    assert_snapshot!(check([
        (Op::Unary(IsFinite), "bf16[2]"),
        (Op::Unary(Exp), "s32[2]"),
        (Op::Unary(Abs), "u8[]"),
        (Op::Unary(Abs), "(f32[])"),
        (Op::Binary(Add), "pred[2] pred[2]"),
        (Op::Binary(Add), "f32[2]"),
        (Op::Binary(Add), "f32[2] f32[]"),
        (Op::Binary(Add), "f32[2] f64[2]"),
        (Op::Binary(Xor), "f32[] f32[]"),
        (Op::Compare(Direction::Lt.into()), "s4[3] s4[3]"),
        (Op::Compare(Comparison { direction: Direction::Lt, total_order: true }), "s32[] s32[]"),
        (Op::Select, "pred[] f32[2] f32[2]"),
        (Op::Select, "s8[2] f32[2] f32[2]"),
        (Op::Clamp, "f32[] f32[2] f32[2]"),
        (Op::Bitcast(U4), "f32[2]"),
        (Op::Bitcast(F32), "u8[2,4]"),
        (Op::Bitcast(F32), "u8[]"),
        (Op::Bitcast(Pred), "u8[]"),
    ]), @r"
    is-finite(bf16[2]) -> pred[2]
    exponential(s32[2]): it takes floats or complex numbers, not s32
    abs(u8[]): it takes signed integers, floats or complex numbers, not u8
    abs((f32[])): operand 0 must be an array, not (f32[])
    add(pred[2] pred[2]) -> pred[2]
    add(f32[2]): it takes 2 operands, not 1
    add(f32[2] f32[]): f32[2] and f32[] must have the same dimensions
    add(f32[2] f64[2]): f32[2] and f64[2] must have the same element type
    xor(f32[] f32[]): it takes preds or integers, not f32
    compare(s4[3] s4[3]) -> pred[3]
    compare(s32[] s32[]): total order is for floats, not s32
    select(pred[] f32[2] f32[2]): pred[] and f32[2] must have the same dimensions
    select(s8[2] f32[2] f32[2]): the condition must hold preds, not s8
    clamp(f32[] f32[2] f32[2]): f32[] and f32[2] must have the same dimensions
    bitcast-convert(f32[2]) -> u4[2,8]
    bitcast-convert(u8[2,4]) -> f32[2]
    bitcast-convert(u8[]): u8[] needs a last dimension of size 4 to become f32
    bitcast-convert(u8[]): the bits of u8 cannot be read as pred
    ");
}

#[test]
fn movement() {
    let broadcast = |sizes, dimensions| Op::Broadcast { sizes: dims(sizes), dimensions: dims(dimensions) };
    assert_snapshot!(check([
        (Op::Iota { shape: ArrayShape::scalar(S32), dimension: 0 }, ""),
        (Op::Iota { shape: ArrayShape::new(Pred, &[2]), dimension: 0 }, ""),
        (broadcast(&[2, 3, 4], &[2, 1]), "f32[1,3]"),
        (broadcast(&[2, 3], &[0]), "f32[3]"),
        (broadcast(&[3, 3], &[0, 0]), "f32[3,3]"),
        (Op::Reshape(dims(&[7])), "f32[2,3]"),
        (Op::Transpose(dims(&[2, 0, 1])), "f32[2,3,4]"),
        (Op::Transpose(dims(&[0])), "f32[2,3]"),
        (Op::Reverse(dims(&[2])), "f32[2,3]"),
        (slice(&[(1, 8, 3)]), "f32[8]"),
        (slice(&[(1, 9, 1)]), "f32[8]"),
        (slice(&[(0, 1, 0)]), "f32[8]"),
        (Op::Concatenate(1), "f32[2,3] f32[2,0] f32[2,1]"),
        (Op::Concatenate(1), "f32[2,3] f32[2]"),
        (Op::Concatenate(0), ""),
        (pad(&[(-1, 2, 1), (1, 1, 5)]), "f32[3,0] f32[]"),
        (pad(&[(-4, 0, 0)]), "f32[3] f32[]"),
        (pad(&[(0, 0, 0)]), "f32[3] f32[1]"),
    ]), @r"
    iota(): s32[] has no dimension 0
    iota(): it makes integers or floats, not pred
    broadcast(f32[1,3]) -> f32[2,3,4]
    broadcast(f32[3]): dimension 0 of f32[3] cannot be dimension 0 of f32[2,3]
    broadcast(f32[3,3]): the broadcast dimensions include 0 twice
    reshape(f32[2,3]): f32[2,3] has 6 elements, but f32[7] has 7
    transpose(f32[2,3,4]) -> f32[4,2,3]
    transpose(f32[2,3]): the number of permuted dimensions for f32[2,3] must be 2, not 1
    reverse(f32[2,3]): the reversed dimensions include 2, but f32[2,3] has no such dimension
    slice(f32[8]) -> f32[3]
    slice(f32[8]): 1:9 is not a range in dimension 0, of size 8
    slice(f32[8]): the stride in dimension 0 must be positive
    concatenate(f32[2,3] f32[2,0] f32[2,1]) -> f32[2,4]
    concatenate(f32[2,3] f32[2]): f32[2,3] and f32[2] may differ only in dimension 1
    concatenate(): it needs at least one operand
    pad(f32[3,0] f32[]) -> f32[6,2]
    pad(f32[3] f32[]): padding dimension 0 of f32[3] by -4 and 0 gives it a size of -1
    pad(f32[3] f32[1]): the padding value must be f32[], not f32[1]
    ");
}

#[test]
fn indexing_ops() {
    let gather = |lists, vector, sizes| Op::Gather { dimensions: indexing(lists, vector), slice_sizes: dims(sizes) };
    let rows: [&[usize]; 5] = [&[1], &[0], &[0], &[], &[]];
    let scatter = |ty| Op::Scatter { dimensions: indexing(rows, 1), combiner: combiner(Add, ty) };
    assert_snapshot!(check([
        (Op::DynamicSlice(dims(&[1, 2])), "f32[2,3] u8[] u8[]"),
        (Op::DynamicSlice(dims(&[1, 4])), "f32[2,3] s32[] s32[]"),
        (Op::DynamicSlice(dims(&[1, 2])), "f32[2,3] s32[] s64[]"),
        (Op::DynamicUpdateSlice, "f32[3] f32[2] f32[]"),
        (Op::DynamicUpdateSlice, "f32[3] f32[2]"),
        (gather(rows, 1, &[1, 3]), "f32[9,4] s32[5]"),
        (gather([&[0], &[], &[1], &[0], &[1]], 0, &[1, 2]), "f32[5,4] s32[1,5]"),
        (gather([&[0], &[], &[1], &[0], &[1]], 0, &[1, 2]), "f32[5,4] s32[1,6]"),
        (gather(rows, 1, &[0, 3]), "f32[0,4] s32[0]"),
        (gather(rows, 1, &[0, 3]), "f32[0,4] s32[5]"),
        (gather(rows, 1, &[1, 3]), "f32[9,4] s32[5,2]"),
        (gather(rows, 2, &[1, 3]), "f32[9,4] s32[5]"),
        (gather([&[2], &[0], &[0], &[], &[]], 1, &[1, 3]), "f32[9,4] s32[5]"),
        (gather([&[], &[0], &[0], &[], &[]], 1, &[1, 3]), "f32[9,4] s32[5]"),
        (scatter("f32"), "f32[9,4] s32[5] f32[5,3]"),
        (scatter("f32"), "f32[9,4] s32[5] f32[5,5]"),
        (scatter("f32"), "f32[9,4] s32[5] f32[6,4]"),
        (scatter("f32"), "f32[9,4] s32[5] f32[5]"),
        (scatter("f64"), "f32[9,4] s32[5] f32[5,4]"),
    ]), @r"
    dynamic-slice(f32[2,3] u8[] u8[]) -> f32[1,2]
    dynamic-slice(f32[2,3] s32[] s32[]): the slice, of sizes [1, 4], does not fit in f32[2,3]
    dynamic-slice(f32[2,3] s32[] s64[]): s32[] and s64[] must have the same element type
    dynamic-update-slice(f32[3] f32[2] f32[]): a start index must be one integer, not f32[]
    dynamic-update-slice(f32[3] f32[2]): the number of start indices for f32[3] must be 1, not 0
    gather(f32[9,4] s32[5]) -> f32[5,3]
    gather(f32[5,4] s32[1,5]) -> f32[2,5]
    gather(f32[5,4] s32[1,6]): the batch has sizes [5] in f32[5,4], but [6] in the indices s32[1,6]
    gather(f32[0,4] s32[0]) -> f32[0,3]
    gather(f32[0,4] s32[5]): the slice must have size 1, not 0, in collapsed or batch dimension 0
    gather(f32[9,4] s32[5,2]): an index vector has 2 parts, for 1 indexed dimensions
    gather(f32[9,4] s32[5]): the indices s32[5] cannot hold vectors in dimension 2
    gather(f32[9,4] s32[5]): the window dimensions [2] must be less than 2
    gather(f32[9,4] s32[5]): the number of window, collapsed and batch dimensions for f32[9,4] must be 2, not 1
    scatter(f32[9,4] s32[5] f32[5,3]) -> f32[9,4]
    scatter(f32[9,4] s32[5] f32[5,5]): dimension 1 of the update f32[5,5] exceeds dimension 1 of f32[9,4]
    scatter(f32[9,4] s32[5] f32[6,4]): the update f32[6,4] has [6] windows, but there are [5] index vectors
    scatter(f32[9,4] s32[5] f32[5]): the update f32[5] must have 2 dimensions
    scatter(f32[9,4] s32[5] f32[5,4]): the combiner takes f64[] as argument 0, but is given f32[]
    ");
}

#[test]
fn reductions() {
    let reduce = |dimensions, combiner| Op::Reduce { dimensions: dims(dimensions), combiner };
    let pool = |window| Op::ReduceWindow { window: vec![window], combiner: combiner(Add, "f32") };
    let less = |parameters| comparator(Direction::Lt, parameters);
    let unpool = |window| Op::SelectAndScatter {
        window: vec![window],
        select: less("f32[] f32[]"),
        scatter: combiner(Add, "f32"),
    };
    let last_pair = computation("f32[] s32[] f32[] s32[]", |b, p| b.add(Op::Tuple, &p[2..]));
    assert_snapshot!(check([
        (reduce(&[0, 2], combiner(Add, "f32")), "f32[2,3,4] f32[]"),
        (reduce(&[0], last_pair), "f32[2] s32[2] f32[] s32[]"),
        (reduce(&[1, 0], combiner(Add, "f32")), "f32[2,3] f32[]"),
        (reduce(&[0], less("f32[] f32[]")), "f32[2] f32[]"),
        (reduce(&[0], applying(host_call("log", "f32[]"), "f32[] f32[]")), "f32[2] f32[]"),
        (pool(window(2, 4, 3, (2, 1, 1))), "f32[3] f32[]"),
        (pool(WindowDimension::of_size(4)), "f32[3] f32[]"),
        (pool(WindowDimension::of_size(0)), "f32[3] f32[]"),
        (unpool(window(2, 2, 1, (0, 1, 0))), "f32[5] f32[3] f32[]"),
        (unpool(window(2, 2, 1, (0, 0, 0))), "f32[5] f32[3] f32[]"),
        (unpool(window(2, 2, 2, (0, 0, 0))), "f32[5] f32[2] f32[]"),
        (Op::Sort { dimension: 0, comparator: less("f32[] f32[] s8[] s8[]") }, "f32[4] s8[4]"),
        (Op::Sort { dimension: 0, comparator: less("f32[] f32[]") }, "f32[4] s8[4]"),
        (Op::TopK(2), "f32[3,4]"),
        (Op::TopK(5), "f32[3,4]"),
        (Op::TopK(1), "f32[2147483648]"),
    ]), @r"
    reduce(f32[2,3,4] f32[]) -> f32[3]
    reduce(f32[2] s32[2] f32[] s32[]) -> (f32[], s32[])
    reduce(f32[2,3] f32[]): the reduced dimensions [1, 0] must be in ascending order, without repeats
    reduce(f32[2] f32[]): the combiner must return f32[], not pred[]
    reduce(f32[2] f32[]): the combiner must have no effects
    reduce-window(f32[3] f32[]) -> f32[2]
    reduce-window(f32[3] f32[]) -> f32[0]
    reduce-window(f32[3] f32[]): the window size in dimension 0 must be positive
    select-and-scatter(f32[5] f32[3] f32[]) -> f32[5]
    select-and-scatter(f32[5] f32[3] f32[]): the source f32[3] needs an element for each of [2] windows
    select-and-scatter(f32[5] f32[2] f32[]): neither its window nor its operand can be dilated
    sort(f32[4] s8[4]) -> (f32[4], s8[4])
    sort(f32[4] s8[4]): the comparator takes 2 arguments, but is given 4
    topk(f32[3,4]) -> (f32[3,2], s32[3,2])
    topk(f32[3,4]): it cannot take 5 values from a row of 4
    topk(f32[2147483648]): the positions in a row of 2147483648 do not fit in s32
    ");
}

#[test]
fn products() {
    let three = WindowDimension::of_size(3);
    assert_snapshot!(check([
        (dot([&[1], &[0]], [&[2], &[1]], S32), "s8[2,5,3] s8[5,3,4]"),
        (dot([&[], &[]], [&[1], &[0]], F32), "f32[2,3] f32[4,5]"),
        (dot([&[0], &[0]], [&[0], &[1]], F32), "f32[3,3] f32[3,3]"),
        (convolution(three, 2, 1), "f32[2,9,4] f32[3,2,6]"),
        (convolution(three, 1, 2), "f32[2,9,4] f32[3,4,6]"),
        (convolution(three, 2, 2), "f32[2,9,4] f32[3,2,6]"),
        (convolution(three, 2, 1), "f32[2,9,4] f32[3,4,6]"),
        (convolution(three, 2, 1), "f32[2,9,4] f32[3,2,5]"),
        (convolution(three, 1, 1), "f32[2,9,4] f32[2,4,6]"),
        (convolution(three, 1, 1), "f32[2,9] f32[3,4]"),
    ]), @r"
    dot(s8[2,5,3] s8[5,3,4]) -> s32[5,2,4]
    dot(f32[2,3] f32[4,5]): the contracting dimensions have sizes [3] on the left, but [4] on the right
    dot(f32[3,3] f32[3,3]): the batch and contracting dimensions include 0 twice
    convolution(f32[2,9,4] f32[3,2,6]) -> f32[2,6,7]
    convolution(f32[2,9,4] f32[3,4,6]) -> f32[1,6,7]
    convolution(f32[2,9,4] f32[3,2,6]): it cannot have both feature groups and batch groups
    convolution(f32[2,9,4] f32[3,4,6]): the input has 4 features, but the kernel takes 4 in each of 2 groups
    convolution(f32[2,9,4] f32[3,2,5]): 5 output features do not divide into 2 groups
    convolution(f32[2,9,4] f32[2,4,6]): the window has sizes [3], but the kernel has [2]
    convolution(f32[2,9] f32[3,4]): the number of input dimensions for f32[2,9] must be 2, not 3
    ");
}

#[test]
fn control() {
    let pack = |parameters| applying(Op::Tuple, parameters);
    let repeat = |body| Op::While { condition: comparator(Direction::Lt, "s32[] s32[]"), body };
    let abs = || applying(Op::Unary(Abs), "f32[4]");
    assert_snapshot!(check([
        (Op::GetTupleElement(1), "(f32[])"),
        (Op::GetTupleElement(0), "f32[]"),
        (Op::Call(abs()), "f32[5]"),
        (repeat(pack("s32[] s32[]")), "s32[] s32[]"),
        (repeat(combiner(Add, "s32")), "s32[] s32[]"),
        (Op::Conditional(vec![pack("f32[]"), pack("f32[]")]), "s32[] f32[]"),
        (Op::Conditional(vec![pack("f32[]")]), "pred[] f32[]"),
        (Op::Conditional(vec![abs()]), "s32[] f32[4]"),
        (Op::Conditional(vec![]), "s32[]"),
        (Op::AfterAll, "token[] f32[]"),
        (fusion(FusionKind::Loop, abs(), &[1], 2), "f32[4]"),
        (fusion(FusionKind::Loop, abs(), &[1], 3), "f32[4]"),
        (fusion(FusionKind::Loop, abs(), &[2], 1), "f32[4]"),
        (fusion(FusionKind::InPlace, applying(Op::Convert(F64), "f32[4]"), &[], 1), "f32[4]"),
    ]), @r"
    get-tuple-element((f32[])): (f32[]) has no part 1
    get-tuple-element(f32[]): the operand must be a tuple, not f32[]
    call(f32[5]): the callee takes f32[4] as argument 0, but is given f32[5]
    while(s32[] s32[]) -> (s32[], s32[])
    while(s32[] s32[]): the body must return (s32[], s32[]), not s32[]
    conditional(s32[] f32[]) -> (f32[])
    conditional(pred[] f32[]): the branch index must be s32[], not pred[]
    conditional(s32[] f32[4]): a branch must return a tuple, not f32[4]
    conditional(s32[]): it needs at least one branch
    after-all(token[] f32[]): it takes tokens, not f32[]
    fusion(f32[4]) -> f32[4]
    fusion(f32[4]): the stage f32[4] does not divide into 3 rows
    fusion(f32[4]): the body has no instruction 2
    fusion(f32[4]): the result f64[4] needs operand 0, which it overwrites, to be of its size
    ");
}

#[test]
fn limits() {
    let pool = |window| Op::ReduceWindow { window: vec![window], combiner: combiner(Add, "f32") };
    assert_snapshot!(check([
        (Op::GetTupleElement(0), "(f32[<=4])"),
        (Op::Unary(Abs), "f32[<=4]"),
        (host_call("f", "(f32[<=4])"), ""),
        (Op::Reshape(dims(&[HUGE, HUGE, 0])), "f32[0]"),
        (Op::Reshape(dims(&[1; 65])), "f32[]"),
        (Op::Concatenate(0), "s2[281474976710656] s2[1]"),
        (slice(&[(0, 1, HUGE)]), "f32[8]"),
        (pad(&[(i64::MIN, i64::MAX, 0)]), "f32[3] f32[]"),
        (pad(&[(0, -(1 << 48), 1 << 47)]), "f32[3] f32[]"),
        (pool(window(1 << 40, 1, 1 << 40, (0, 0, 0))), "f32[3] f32[]"),
        (Op::Call(doubling_calls(Computation::MAX_DEPTH)), "s32[]"),
    ]), @r"
    get-tuple-element((f32[<=4])) -> f32[<=4]
    abs(f32[<=4]) -> f32[<=4]
    custom-call(): f32[<=4] has a bounded dimension, and this op needs every size to be known
    reshape(f32[0]): f32[18446744073709551615,18446744073709551615,0] has more than 281474976710656 elements
    reshape(f32[]): an array has 65 dimensions, and the limit is 64
    concatenate(s2[281474976710656] s2[1]): s2[281474976710657] has more than 281474976710656 elements
    slice(f32[8]): the stride of 18446744073709551615 in dimension 0 is too large
    pad(f32[3] f32[]): the padding of 9223372036854775808 in dimension 0 is too large
    pad(f32[3] f32[]): once padded, f32[3] has more than 281474976710656 elements
    reduce-window(f32[3] f32[]): the dilated window size of 18446744073709551615 in dimension 0 is too large
    call(s32[]): calls are nested more than 128 deep
    ");
}

#[test]
fn tuples_cannot_grow_without_end() {
    let grow = |width| {
        let mut builder = Builder::new("grow");
        let start = builder.parameter(Shape::Token).unwrap();
        let error = (0..100).try_fold(start, |id, _| builder.add(Op::Tuple, &vec![id; width])).unwrap_err();
        error.to_string().rsplit_once(": ").unwrap().1.to_owned()
    };
    assert_eq!(grow(1), "tuples are nested more than 32 deep");
    assert_eq!(grow(8), "a tuple has more than 262144 parts in all");
}
