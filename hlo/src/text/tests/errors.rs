use insta::assert_snapshot;

use super::*;

fn errors(texts: impl IntoIterator<Item: AsRef<str>>) -> String {
    let error = |text: &str| read(text, "t").map_or_else(|error| error.to_string(), |_| format!("accepted: {text}"));
    texts.into_iter().map(|text| error(text.as_ref())).collect::<Vec<_>>().join("\n")
}

/// The errors of entries that have these lines, on line 3, after an `f32[2]` named `x`.
fn after_x<const N: usize>(lines: [&str; N]) -> String {
    errors(lines.map(|line| with_entry(&format!("x = f32[2] parameter(0)\n{line}"), "")))
}

#[test]
fn syntax() {
    assert_snapshot!(errors([
        "",
        "HloModule m\nENTRY e {",
        "HloModule m /* \n",
        "e { x = f32[] parameter(0), metadata={op_name=\"a} }",
        "e { x = f32[] parameter(0), metadata={op_name=\"\\q\"} }",
        "e { x = f32[] parameter(0), sharding={{ }",
        "e { \u{1b}[2J }",
        "e (x: s32[]) -> f32[] { x = f32[] parameter(0) }",
        "e { x = f32[] parameter(0) } e { x = f32[] parameter(0) }",
        "ENTRY e { x = f32[] parameter(0) } ENTRY f { x = f32[] parameter(0) }",
    ]), @"");
}

#[test]
fn shapes_and_constants() {
    assert_snapshot!(after_x([
        "y = negate(x)",
        "y = f33[] parameter(1)",
        "y = f32[?] parameter(1)",
        "y = f32[-1] parameter(1)",
        "y = f32[2,2]{1,1} parameter(1)",
        "y = f32[20] constant({...})",
        "y = f32[2,20] constant({ {...}, {...} })",
        "y = (f32[], s8[]) constant({...})",
        "y = f32[3] constant({1, 2})",
        "y = u4[] constant(16)",
        "y = s8[] constant(1.5)",
        "y = f16[] constant(1e5)",
        "y = f64[] constant(1e999)",
        "y = f4e2m1fn[] constant(100)",
        "y = f4e2m1fn[] constant(nan)",
        "y = f8e4m3fn[] constant(inf)",
        "y = f32[] constant(nan(0x800000))",
    ]), @"");
}

#[test]
fn instructions() {
    assert_snapshot!(after_x([
        "y = f32[2] frobnicate(x), metadata={op_name=\"jit(f)/frob\"}",
        "y = f32[2] negate(z)",
        "y = f32[2] negate(s32[2] x)",
        "y = f32[3] negate(x)",
        "y = f32[2] not(x), metadata={source_file=\"a.py\" source_line=7}",
        "x = f32[2] negate(x)",
        "y = f32[2] negate(z)  z = f32[2] negate(y)",
        "y = f32[2] parameter(0)",
        "y = f32[2] parameter(2)",
        "ROOT y = f32[2] negate(x)  ROOT z = f32[2] negate(x)",
        "y = f32[2] call(x), to_apply=nothing",
        "y = f32[2] call(x), to_apply=main",
        "y = (f32[2], f32[2], u32[]) copy-start(x)",
        "y = f32[2] copy-done(x)",
        "y = (f32[2], f32[2], u32[]) copy-start(x)  z = f32[2] copy-done(y)  w = u32[] get-tuple-element(y), index=2",
        "y = f32[2]{0:T(8)} bitcast(x)",
        "y = f32[1] custom-call(x), custom_call_target=\"SPMDFullToShardShape\"",
    ]), @"");
}

#[test]
fn attributes() {
    assert_snapshot!(after_x([
        "y = f32[2] negate(x), rounding=up",
        "y = f32[2] negate(x), to_apply=add",
        "y = f32[2] negate(x), frontend_attributes={xlift.rounding=\"up\"}",
        "y = f32[2] custom-call(x), custom_call_target=\"f\", called_computations={add}",
        "y = f32[2] reverse(x)",
        "y = f32[2] reverse(x), dimensions={0}, dimensions={}",
        "y = f32[2] reverse(x), dimensions={0}x",
        "y = pred[2] compare(x, x), direction=LESS",
        "y = pred[2] compare(x, x), direction=LT, type=UNSIGNED",
        "y = f32[2] reduce-window(x, x), window={size=1 stride=1x1}, to_apply=add",
        "y = f32[2] reduce-window(x, x), window={size=1 wrap=1}, to_apply=add",
        "y = f32[2] convolution(x, x), dim_labels=b1f_0io->b0f",
        "y = f32[2] all-reduce(x), replica_groups=[2,2]<=[5], to_apply=add",
    ]), @"");
    let with_header = |header| format!("HloModule m, {header}\ne {{ x = f32[] parameter(0) y = f16[] convert(x) }}");
    assert_snapshot!(errors([
        "num_partitions=2",
        "fast_math=true",
        "input_output_alias={ {}: (1, {}) }",
        "input_output_alias={ {}: (0, {}) }",
        "buffer_donor={ (0, {0}) }",
    ].map(with_header)), @"");
}

/// A module of `depth` computations, each of which calls the next.
fn nested_calls(depth: usize) -> String {
    let caller = |n| format!("f{n} {{ x = s8[] parameter(0) y = s8[] call(x), to_apply=f{} }}\n", n - 1);
    format!("f1 {{ x = s8[] parameter(0) }}\n{}", (2..=depth).map(caller).collect::<String>())
}

#[test]
fn limits() {
    assert_eq!(read(&nested_calls(Computation::MAX_DEPTH), "t").unwrap().entry.depth(), Computation::MAX_DEPTH);
    assert_snapshot!(errors([nested_calls(10_000)]), @"");

    let many = |item: &dyn Fn(usize) -> String| (0..2000).map(item).collect::<String>();
    let branches = format!(
        "{} i = s32[] constant(0)\ny = s32[] conditional(i{}), branch_computations={{{}}}",
        many(&|n| format!("c{n} = s32[] constant(0) ")),
        many(&|n| format!(", c{n}")),
        many(&|_| "add,".into()),
    );
    assert_snapshot!(after_x([
        &format!("y = {}", "(".repeat(100_000)),
        &format!("y = f32[{}] parameter(1)", "1,".repeat(100_000)),
        "y = f32[4294967296,4294967296] parameter(1)",
        "y = f32[99999999999999999999999999999999999999999] parameter(1)",
        "y = f32[100000000000000] constant({1})",
        "y = f32[2] all-reduce(x), replica_groups=[1,100000000000]<=[100000000000], to_apply=add",
        &format!("y = f32[2] negate(x){}", many(&|n| format!(", a{n}=1"))),
        &branches,
    ]), @"");
}
