//! Calls, tuples, tokens, locations, and programs of awkward sizes.

use insta::assert_snapshot;

use super::*;
use crate::op::{Direction, SliceRange, UnaryOp};
use crate::testing::{applying, computation, doubling_calls};
use crate::{Computation, Op};

#[test]
fn tuples_and_tokens_go() {
    let body = "
        %inner = $get_tuple_element %t[1] : (tuple<T<f32>, tuple<T<i32>>>) -> tuple<T<i32>>
        %start = $after_all %token : !$token
        %0:2 = $custom_call @first(%start, %t) {has_side_effect = true}
            : (!$token, tuple<T<f32>, tuple<T<i32>>>) -> (!$token, T<i32>)
        %1 = $custom_call @second(%0#0, %0#1) {has_side_effect = true} : (!$token, T<i32>) -> !$token
        %2 = $custom_call @unused(%0#1) : (T<i32>) -> T<i32>
        return %1, %inner : !$token, tuple<T<i32>>";
    assert_snapshot!(check("%token: !$token, %t: tuple<T<f32>, tuple<T<i32>>>", body), @r#"
    HloModule main

    ENTRY main.0 {
      parameter.0 = f32[] parameter(0)
      parameter.1 = s32[] parameter(1)
      custom-call.2 = (s32[]) custom-call(parameter.0, parameter.1), custom_call_target="first", custom_call_has_side_effect=true
      get-tuple-element.3 = s32[] get-tuple-element(custom-call.2), index=0
      custom-call.4 = () custom-call(get-tuple-element.3), custom_call_target="second", custom_call_has_side_effect=true
      ROOT tuple.5 = (s32[]) tuple(parameter.1)
    }
    "#);
}

#[test]
fn a_barrier_keeps_equal_work_apart_on_a_target_that_recomputes() {
    let body = "
        %pair = $tuple %x, %z : tuple<T<4xf32>, T<complex<f32>>>
        %again:2 = $optimization_barrier %x, %pair : T<4xf32>, tuple<T<4xf32>, T<complex<f32>>>
        %0 = $negate %x : T<4xf32>
        %1 = $negate %again#0 : T<4xf32>
        return %0, %1, %again#1 : T<4xf32>, T<4xf32>, tuple<T<4xf32>, T<complex<f32>>>";
    let module = read("%x: T<4xf32>, %z: T<complex<f32>>", body);
    let negations = [false, true].map(|recomputes| {
        let entry = check_for(&Target { recomputes, ..TARGET }, &module, special_values).entry;
        entry.instructions().iter().filter(|instruction| instruction.op == Op::Unary(UnaryOp::Negate)).count()
    });
    assert_eq!(negations, [1, 2]);
}

#[test]
fn what_a_rule_makes_keeps_the_location() {
    let body = r#"
        %two = $constant dense<2.0> : T<f32> loc("a.py":1:1)
        %0 = $divide %x, %two : T<f32> loc("a.py":7:3)
        return %0 : T<f32>"#;
    let entry = check_module(&read("%x: T<f32>", body), special_values).entry;
    let product = &entry[entry.results()[0]];
    assert_eq!((product.op.name(), product.location.to_string()), ("multiply", "a.py:7:3".into()));
}

#[test]
fn calls_that_double_are_refused() {
    assert_snapshot!(canonicalize(&Module::new(doubling_calls(100))).unwrap_err(), @"unsupported program of more than 2000000 instructions once its calls are inlined at an unknown place");
}

#[test]
fn loops_nest_as_deeply_as_allowed() {
    let condition = computation("s32[]", |builder, state| {
        let zero = builder.constant(Literal::scalar(0))?;
        builder.add(Op::Compare(Direction::Lt.into()), &[state[0], zero])
    });
    let leaf = computation("s32[]", |builder, state| {
        let flipped = builder.add(Op::Unary(UnaryOp::Not), state)?;
        builder.add(Op::Tuple, &[flipped])
    });
    let entry = (1..Computation::MAX_DEPTH)
        .fold(leaf, |body, _| applying(Op::While { condition: condition.clone(), body }, "s32[]"));
    assert_eq!(check_module(&Module::new(entry), special_values).entry.depth(), Computation::MAX_DEPTH);
}

#[test]
fn a_slice_does_not_sink_through_a_long_chain() {
    let entry = computation("u8[1,1]", |builder, parameters| {
        let mut x = parameters[0];
        for step in 0..10_000 {
            let mut dims = builder[x].array().dims.clone();
            dims[step % 2] = 1;
            let edge = builder.add(Op::Iota { shape: ArrayShape::new(ElementType::U8, &dims), dimension: 0 }, &[])?;
            x = builder.add(Op::Concatenate(step % 2), &[x, edge])?;
        }
        builder.add(Op::Slice(vec![SliceRange::from(0..1); 2]), &[x])
    });
    canonical::check(&canonicalize(&Module::new(entry)).unwrap().entry).unwrap();
}

#[test]
fn a_formula_that_passes_the_limits_is_refused() {
    let entries = [
        r#"a = f32[1073741824,1] parameter(0)
           y = (f32[1]) custom-call(a), custom_call_target="lapack_sgesdd_ffi", backend_config="{mode = 65 : ui8}""#,
        "a = f32[33554432,1,1] parameter(0)  sizes = s32[33554432] parameter(1)
         y = f32[1] ragged-dot(a, a, sizes), lhs_batch_dims={0}, rhs_batch_dims={0},
             lhs_contracting_dims={2}, rhs_contracting_dims={1}, lhs_ragged_dims={2}",
        "x = f64[<=16777216,16777216] parameter(0)",
        "x = c64[281474976710597] parameter(0)
         y = c64[281474976710597] fft(x), fft_type=FFT, fft_length={281474976710597}",
    ];
    for entry in entries {
        let module = crate::text::read(&format!("ENTRY main {{ {entry} }}"), "test.hlo");
        let error = module.and_then(|module| canonicalize(&module)).unwrap_err().to_string();
        assert!(error.ends_with("has more than 281474976710656 elements"), "{error}");
    }
}
