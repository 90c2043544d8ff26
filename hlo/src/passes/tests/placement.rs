//! Memory spaces, which no pass after the first sees.

use super::*;
use crate::passes::{PLACEMENT_CALL, mark_host_copies, optimize};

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
