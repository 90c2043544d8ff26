//! Memory spaces, which no pass after the first sees.

use super::*;
use crate::op::BinaryOp;
use crate::passes::{PLACEMENT_CALL, mark_host_copies, optimize};
use crate::testing::computation;
use crate::{Dims, Op};

/// A loop whose state starts on the device and comes back from the body on the host.
fn offloading_loop() -> Module {
    read(
        r#"%x: T<4xf32> {mhlo.memory_kind = "pinned_host"}, %n: T<i32>"#,
        "%zero = $constant dense<0> : T<i32>
         %one = $constant dense<1> : T<i32>
         %start = $negate %x : T<4xf32>
         %end:2 = $while(%i = %zero, %state = %start) : T<i32>, T<4xf32> cond {
           %small = $minimum %n, %one : T<i32>
           %go = $compare LE, %i, %small, SIGNED : (T<i32>, T<i32>) -> T<i1>
           $return %go : T<i1>
         } do {
           %next = $add %i, %one : T<i32>
           %here = $custom_call @MoveToDevice(%state) : (T<4xf32>) -> T<4xf32>
           %sum = $add %here, %x : T<4xf32>
           %away = $custom_call @MoveToHost(%sum) : (T<4xf32>) -> T<4xf32>
           $return %next, %away : T<i32>, T<4xf32>
         }
         return %end#1 : T<4xf32>",
    )
}

#[test]
fn copies_cost_nothing_unless_a_backend_asks_for_them() {
    let module = offloading_loop();
    let dropped = optimize(&module, &TARGET).unwrap().to_string();
    assert!(!dropped.contains("S(5)") && !dropped.contains("custom-call"), "{dropped}");
    let marked = optimize(&mark_host_copies(&module).unwrap(), &TARGET).unwrap().to_string();
    assert!(!marked.contains("S(5)") && marked.matches(PLACEMENT_CALL).count() == 1, "{marked}");
}

#[test]
fn no_host_function_passes_for_a_placement() {
    let body = format!("%y = $custom_call @\"{PLACEMENT_CALL}\"(%x) : (T<f32>) -> T<f32> return %y : T<f32>");
    let error = mark_host_copies(&read("%x: T<f32>", &body)).unwrap_err().to_string();
    assert!(error.contains("whose name is the compiler's own"), "{error}");
}

#[test]
fn a_shared_combiner_is_rewritten_once() {
    let ops = [BinaryOp::Add, BinaryOp::Multiply];

    let leaf = computation("f32[] f32[]", |builder, x| {
        let copy = builder.copy_to_host(x[0])?;
        builder.add(Op::Binary(BinaryOp::Add), &[copy, x[1]])
    });
    // Each of a level's two combiners reduces with both of the level below.
    let [entry, _] = (0..40).fold([leaf.clone(), leaf], |below, _| {
        ops.map(|op| {
            computation("f32[] f32[]", |builder, x| {
                let reduce = |combiner| builder.add(Op::Reduce { dimensions: Dims::new(), combiner }, x);
                let [first, second] = below.clone().map(reduce);
                builder.add(Op::Binary(op), &[first?, second?])
            })
        })
    });
    let error = optimize(&Module::new(entry), &TARGET).unwrap_err().to_string();
    assert!(error.contains("once its calls are inlined"), "{error}");
}
