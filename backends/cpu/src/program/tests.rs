//! Which loops threads may share, and which constants are packed.

use xlift_codegen::plan::{Plan, Step};
use xlift_hlo::passes::optimize;

use super::Layout;
use crate::backend::TARGET;
use crate::compile::Machine;
use crate::isa::Isa;
use crate::threads::Team;

/// For a loop of 12 trips that puts `rows` rows of `update` into `out` at `start`: whether it is independent, with
/// its period, and whether it overwrites the array.
fn check(extent: usize, rows: usize, start: &str, update: &str) -> (Option<Option<u64>>, bool) {
    let (out, piece) = (format!("f32[{extent},9]"), format!("f32[{rows},9]"));
    let numbers = [0, 1, 2, 3, 11, 12, 22].map(|number| format!("n{number} = s32[] constant({number})")).join(" ");
    let state = format!("(s32[], {out}, {piece})");
    let text = format!(
        "HloModule m
         test {{ s = {state} parameter(0) i = s32[] get-tuple-element(s), index=0 {numbers}
                 ROOT more = pred[] compare(i, n12), direction=LT }}
         body {{ s = {state} parameter(0) i = s32[] get-tuple-element(s), index=0 {numbers}
                 out = {out} get-tuple-element(s), index=1 x = {piece} get-tuple-element(s), index=2
                 old = {piece} slice(out), slice={{[0:{rows}], [0:9]}} twice = s32[] multiply(i, n2)
                 start = s32[] {start} new = {out} dynamic-update-slice(out, {update}, start, n0)
                 j = s32[] add(i, n1) ROOT next = {state} tuple(j, new, x) }}
         ENTRY main {{ out = {out} parameter(0) x = {piece} parameter(1) {numbers} s = {state} tuple(n0, out, x)
                       end = {state} while(s), condition=test, body=body
                       ROOT last = {out} get-tuple-element(end), index=1 }}"
    );
    let module = optimize(&xlift_hlo::text::read(&text, "m").unwrap(), &TARGET).unwrap();
    let plan = Plan::new(&module).unwrap();
    let Some(Step::Loop(repeat)) = plan.steps.last() else { panic!("the loop is last") };
    (repeat.independent.as_ref().map(|independent| independent.period), !repeat.overwritten.is_empty())
}

#[test]
fn windows_that_tile_an_array_are_independent_and_overwrite_it() {
    assert_eq!(check(12, 1, "add(i, n0)", "x"), (Some(None), true));
    assert_eq!(check(12, 1, "subtract(n11, i)", "x"), (Some(None), true));
    assert_eq!(check(24, 2, "multiply(i, n2)", "x"), (Some(None), true));
    assert_eq!(check(23, 2, "multiply(i, n2)", "x"), (Some(Some(12)), true));
}

#[test]
fn windows_with_gaps_leave_the_old_elements() {
    assert_eq!(check(13, 1, "add(i, n0)", "x"), (Some(None), false));
    assert_eq!(check(13, 1, "add(i, n1)", "x"), (Some(None), false));
    assert_eq!(check(23, 1, "multiply(i, n2)", "x"), (Some(None), false));
    assert_eq!(check(25, 2, "minimum(twice, n22)", "x"), (Some(None), false));
}

#[test]
fn windows_that_meet_or_are_read_keep_their_order() {
    assert_eq!(check(13, 2, "add(i, n0)", "x").0, None);
    assert_eq!(check(11, 1, "add(i, n0)", "x").0, None);
    assert_eq!(check(22, 2, "multiply(i, n2)", "x").0, None);
    assert_eq!(check(12, 1, "divide(i, n2)", "x"), (None, false));
    assert_eq!(check(12, 1, "remainder(i, n3)", "x"), (None, false));
    assert_eq!(check(12, 1, "multiply(i, i)", "x"), (None, false));
    assert_eq!(check(12, 1, "add(i, n0)", "old"), (None, false));
}

/// For a product with constant weights, beside `other`: how many constants are packed, and how many are kept as they are.
fn constants_beside(other: &str) -> (usize, usize) {
    let row =
        |row: usize| format!("{{{}}}", Vec::from_iter((0..64).map(|column| (row + column).to_string())).join(","));
    let text = format!(
        "HloModule m
         ENTRY main {{ x = f32[64,64] parameter(0) y = f32[64,64] parameter(1) w = f32[64,64] constant({{{}}})
                       a = f32[64,64] dot(x, w), lhs_contracting_dims={{1}}, rhs_contracting_dims={{1}}
                       b = f32[64,64] {other} ROOT both = (f32[64,64], f32[64,64]) tuple(a, b) }}",
        Vec::from_iter((0..64).map(row)).join(",")
    );
    let module = optimize(&xlift_hlo::text::read(&text, "m").unwrap(), &TARGET).unwrap();
    let machine = Machine { isa: Isa::detect(), team: Team::alone() };
    let layout = Layout::new(&module, &Plan::new(&module).unwrap(), &machine).unwrap();
    (layout.packed.len(), layout.constants.len())
}

#[test]
fn a_constant_is_kept_in_one_form() {
    // Without wide vectors, plain matrices go to `gemm`, which packs for itself.
    let packed = if Isa::detect() == Isa::Portable { (0, 1) } else { (1, 0) };
    assert_eq!(constants_beside("negate(y)"), packed);
    assert_eq!(constants_beside("dot(y, w), lhs_contracting_dims={1}, rhs_contracting_dims={1}"), packed);
    assert_eq!(constants_beside("dot(y, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}"), (0, 1));
    assert_eq!(constants_beside("add(y, w)"), (0, 1));
}
