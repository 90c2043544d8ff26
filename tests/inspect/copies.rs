//! The reason that is given for each kind of copy.

use insta::assert_snapshot;
use xlift::inspect::{Inspection, Passes, Sources};

use crate::module;

const DONATES: &str = ", input_output_alias={ {0}: (0, {}, may-alias) }";

/// The notes on the copies of large arrays in a program. It takes `x`, `i` and `u`, and its own lines start at 3.
fn copies(header: &str, body: &str, callees: &str) -> String {
    let parameters =
        r#"x = f32[999] parameter(0), metadata={op_name="x"} i = s32[] parameter(1) u = f32[1] parameter(2)"#;
    let program = module(&format!("HloModule m{header}\nENTRY main {{ {parameters}\n{body} }}\n{callees}"));
    let report = Inspection::new("cpu", &program, &Passes::default()).unwrap().report(&mut Sources::default()).unwrap();
    let copies = report.steps.iter().filter(|step| step.kind == "copy" && step.bytes > 100.0);
    copies.map(|step| step.notes.concat() + "\n").collect()
}

#[test]
fn an_update_copies_what_is_not_donated_or_is_still_needed() {
    let update = "y = f32[999] dynamic-update-slice(x, u, i)";
    let alone = format!("{update} ROOT t = (f32[999]) tuple(y)");
    assert_eq!(copies(DONATES, &alone, ""), "");
    assert_snapshot!(copies("", &alone, ""), @"the `dynamic-update-slice` at p.hlo:3 updates an array in place, but that array is parameter 0 (`x`), which is not donated");
    let read_later = format!(
        "{update}\nr = f32[999] reverse(x), dimensions={{0}}\nz = f32[999] add(r, y) ROOT t = (f32[999], f32[999]) tuple(y, z)"
    );
    assert_snapshot!(copies(DONATES, &read_later, ""), @r"
    the `dynamic-update-slice` at p.hlo:3 updates an array in place, but that array is read later by the `reverse` at p.hlo:4
    the `dynamic-update-slice` at p.hlo:3 could not write result 0 directly: what is there is read later by the `reverse` at p.hlo:4
    ");
    let both =
        "n = f32[999] negate(x)\ny = f32[999] dynamic-update-slice(n, u, i) ROOT t = (f32[999], f32[999]) tuple(y, n)";
    assert_snapshot!(copies("", both, ""), @"the `dynamic-update-slice` at p.hlo:4 updates an array in place, but that array is also a result of the program");
}

#[test]
fn a_result_is_copied_when_it_cannot_be_made_in_its_place() {
    assert_snapshot!(copies("", "ROOT t = (f32[999]) tuple(x)", ""), @"result 0 is parameter 0 (`x`) unchanged, and needs memory of its own");
    assert_snapshot!(copies("", "n = f32[999] negate(x) ROOT t = (f32[999], f32[999]) tuple(n, n)", ""), @"the `negate` at p.hlo:3 could not write result 1 directly: the same array is another result too");
    assert_snapshot!(copies(DONATES, "r = f32[999] reverse(x), dimensions={0} ROOT t = (f32[999]) tuple(r)", ""), @"the `reverse` at p.hlo:3 could not write result 0 directly: what is there is read in the same step by the `reverse` at p.hlo:3");
}

#[test]
fn a_copy_in_a_branch_names_the_reader_outside_it() {
    let body = "a = (f32[999], s32[], f32[1]) tuple(x, i, u)
        y = f32[999] conditional(i, a, a), branch_computations={keep, set}
        z = f32[999] multiply(x, y) ROOT t = (f32[999]) tuple(z)";
    let parts = "a = (f32[999], s32[], f32[1]) parameter(0) i = s32[] get-tuple-element(a), index=1 u = f32[1] get-tuple-element(a), index=2";
    let callees = format!(
        "keep {{ {parts} ROOT x = f32[999] get-tuple-element(a), index=0 }}
         set {{ {parts} x = f32[999] get-tuple-element(a), index=0 ROOT y = f32[999] dynamic-update-slice(x, u, i) }}"
    );
    assert_snapshot!(copies(DONATES, body, &callees), @r"
    result 0 of the branch is an argument unchanged, but that argument is read later by the `multiply` at p.hlo:5
    the `dynamic-update-slice` at p.hlo:7 updates an array in place, but that array is read later by the `multiply` at p.hlo:5
    ");
}
