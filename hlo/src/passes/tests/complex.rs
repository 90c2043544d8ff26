//! Where complex arrays are taken apart, and where they are not. Random programs try each op on them too.

use std::sync::Arc;

use insta::assert_snapshot;

use super::*;
use crate::op::{BinaryOp, Direction, FftKind, UnaryOp};
use crate::testing::{self, applying, combiner, comparator, computation, dims, host_call};
use crate::{Builder, Computation, Id, Op};

/// The opcodes of the entry and then of its callees, for a target with a library of transforms.
fn opcodes(entry: Arc<Computation>) -> String {
    fn list(computation: &Computation) -> String {
        let instructions = computation.instructions().iter().map(|instruction| &instruction.op);
        let callees = instructions.clone().flat_map(Op::callees).map(|callee| format!(" {{{}}}", list(callee)));
        instructions.map(Op::name).collect::<Vec<_>>().join(" ") + &callees.collect::<String>()
    }
    let target = Target { claims: |_, _| true, ..TARGET };
    list(&check_for(&target, &Module::new(entry), small_integers).entry)
}

fn fft(builder: &mut Builder, x: Id) -> Result<Id> {
    let length = builder[x].array().dims.last().copied().unwrap();
    builder.add(Op::Fft { kind: FftKind::Forward, lengths: dims(&[length]) }, &[x])
}

/// A loop of 20 turns over two `c64[4]`s, in which `next` gives the first its new value.
fn looping(next: impl FnOnce(&mut Builder, Id, Id) -> Result<Id>) -> Arc<Computation> {
    let state = "s32[] c64[4] c64[4]";
    let condition = computation(state, |builder, state| {
        let limit = builder.constant(Literal::scalar(20))?;
        builder.add(Op::Compare(Direction::Lt.into()), &[state[0], limit])
    });
    let body = computation(state, |builder, state| {
        let one = builder.constant(Literal::scalar(1))?;
        let results = [builder.add(Op::Binary(BinaryOp::Add), &[state[0], one])?, next(builder, state[1], state[2])?];
        builder.add(Op::Tuple, &[results[0], results[1], state[2]])
    });
    applying(Op::While { condition, body }, state)
}

#[test]
fn an_array_is_taken_apart_and_joined_at_the_edges() {
    let module = Module::new(applying(Op::Unary(UnaryOp::Negate), "c64[3]"));
    assert_snapshot!(format!("{:#}", check_module(&module, special_values)), @"
    HloModule f

    ENTRY f.0 {
      parameter.0 = c64[3] parameter(0)
      bitcast-convert.1 = f32[3,2] bitcast-convert(parameter.0)
      slice.2 = f32[3,1] slice(bitcast-convert.1), slice={[0:3], [0:1]}
      reshape.3 = f32[3] reshape(slice.2)
      slice.4 = f32[3,1] slice(bitcast-convert.1), slice={[0:3], [1:2]}
      reshape.5 = f32[3] reshape(slice.4)
      negate.6 = f32[3] negate(reshape.3)
      negate.7 = f32[3] negate(reshape.5)
      reshape.8 = f32[3,1] reshape(negate.6)
      reshape.9 = f32[3,1] reshape(negate.7)
      concatenate.10 = f32[3,2] concatenate(reshape.8, reshape.9), dimensions={1}
      bitcast-convert.11 = c64[3] bitcast-convert(concatenate.10)
      ROOT tuple.12 = (c64[3]) tuple(bitcast-convert.11)
    }
    ");
}

#[test]
fn what_is_only_moved_stays_whole() {
    let moved = computation("c64[4] c128[2]", |builder, x| {
        let once = fft(builder, x[0])?;
        let twice = fft(builder, once)?;
        let square = builder.add(Op::Reshape(dims(&[2, 2])), &[twice])?;
        let answer = builder.add(host_call("f", "c64[2]"), &[square])?;
        builder.add(Op::Tuple, &[answer, x[1]])
    });
    assert_snapshot!(opcodes(moved), @"parameter parameter fft fft bitcast-convert reshape bitcast-convert custom-call tuple");
    assert_snapshot!(opcodes(applying(Op::DynamicUpdateSlice, "c64[9] c64[2] u8[]")), @"parameter parameter parameter constant bitcast-convert bitcast-convert dynamic-update-slice bitcast-convert tuple");
    assert_snapshot!(opcodes(looping(|builder, x, _| fft(builder, x))), @"parameter parameter parameter bitcast-convert while get-tuple-element get-tuple-element bitcast-convert tuple {parameter parameter constant compare} {parameter parameter constant add bitcast-convert fft bitcast-convert tuple}");
    let branch = |transforms: usize| {
        computation("c64[4]", |builder, x| {
            let y = (0..transforms).try_fold(x[0], |x, _| fft(builder, x))?;
            builder.add(Op::Tuple, &[y])
        })
    };
    assert_snapshot!(opcodes(applying(Op::Conditional(vec![branch(0), branch(1)]), "s32[] c64[4]")), @"parameter parameter bitcast-convert conditional get-tuple-element bitcast-convert tuple {parameter tuple} {parameter bitcast-convert fft bitcast-convert tuple}");
}

#[test]
fn a_transform_is_hoisted_as_real_state() {
    let program = looping(|builder, x, fixed| {
        let spectrum = fft(builder, fixed)?;
        builder.add(Op::Binary(BinaryOp::Add), &[x, spectrum])
    });
    assert_snapshot!(opcodes(program), @"parameter parameter parameter bitcast-convert slice reshape slice reshape fft bitcast-convert while get-tuple-element get-tuple-element get-tuple-element reshape reshape concatenate bitcast-convert tuple {parameter parameter parameter parameter constant compare} {parameter parameter parameter parameter constant add slice reshape slice reshape add add tuple}");
}

#[test]
fn a_sum_is_two_real_sums() {
    let reduce = |op| applying(Op::Reduce { dimensions: dims(&[0]), combiner: combiner(op, "c64") }, "c64[40] c64[]");
    let summed = check_module(&Module::new(reduce(BinaryOp::Add)), small_integers).entry;
    let combiners = summed.instructions().iter().flat_map(|instruction| instruction.op.callees());
    assert_eq!(combiners.map(|combiner| combiner.as_binary_op()).collect::<Vec<_>>(), [Some(BinaryOp::Add); 2]);
    check_module(&Module::new(reduce(BinaryOp::Multiply)), small_integers);
}

#[test]
fn long_products() {
    let nonzero = |element: ElementType| [1.0, 2.0, -7.0].map(|x| element.real().encode(x)).into();
    for result in [ElementType::C64, ElementType::C128, ElementType::F32] {
        let dot = testing::dot([&[0], &[1]], [&[2], &[0]], result);
        check_module(&Module::new(applying(dot, "c64[2,3,20] c64[20,2,4]")), nonzero);
    }
    let convolution = testing::convolution(testing::window(3, 2, 1, (1, 2, 1)), 2, 1);
    let Op::Convolution(mut convolution) = convolution else { unreachable!() };
    Arc::make_mut(&mut convolution).element = ElementType::C64;
    check_module(&Module::new(applying(Op::Convolution(convolution), "c64[2,9,4] c64[3,2,6]")), nonzero);
}

#[test]
fn sorts() {
    for direction in [Direction::Lt, Direction::Ge] {
        let comparator = comparator(direction, "c64[] c64[] s8[] s8[] c128[] c128[]");
        check_module(
            &Module::new(applying(Op::Sort { dimension: 0, comparator }, "c64[30] s8[30] c128[30]")),
            small_integers,
        );
    }
}

#[test]
fn a_limit_is_an_error() {
    let shape = format!("c64[{}]", ["1"; ArrayShape::MAX_RANK].join(","));
    let error = canonicalize(&Module::new(applying(Op::Unary(UnaryOp::Atanh), &shape))).unwrap_err().to_string();
    assert!(error.ends_with("an array has 65 dimensions, and the limit is 64"), "{error}");
}
