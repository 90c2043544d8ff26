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
    ]), @r"
    t:1:1: expected a computation, but there is no more
    t:2:10: expected an instruction, but there is no more
    t:1:13: this comment never ends
    t:1:47: this string never ends
    t:1:49: this escape is unknown
    t:1:38: a bracket in this value is never closed
    t:1:5: expected an instruction, found `�[2J`
    t:1:1: the parameters and root of `e` do not fit its signature
    t:1:30: the computation `e` is already defined
    t:1:42: `e` is already the ENTRY
    ");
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
    ]), @r"
    t:3:5: expected a shape, found `negate(x)`
    t:3:5: the element type `f33` is unknown
    t:3:9: this dimension has neither a size nor a bound
    t:3:9: `-1` is out of range here
    t:3:13: this layout must name each dimension of f32[2,2] once
    t:3:22: this constant was elided when the program was printed, so its value is not in this file
    t:3:27: this constant was elided when the program was printed, so its value is not in this file
    t:3:28: this constant was elided when the program was printed, so its value is not in this file
    t:3:21: dimension 0 of f32[3] has size 3, but this list has 2 items
    t:3:19: expected a value that u4 can hold, found `16)`
    t:3:20: expected `)`, found `.5)`
    t:3:20: expected a value that f16 can hold, found `1e5)`
    t:3:20: expected a value that f64 can hold, found `1e999)`
    t:3:25: expected a value that f4e2m1fn can hold, found `100)`
    t:3:25: expected a value that f4e2m1fn can hold, found `nan)`
    t:3:25: expected a value that f8e4m3fn can hold, found `inf)`
    t:3:20: expected a value that f32 can hold, found `nan(0x800000))`
    ");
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
    ]), @r"
    unsupported opcode `frobnicate` at t:3:1 (jit(f)/frob)
    t:3:19: this computation has no instruction `z`
    t:3:26: `x` is f32[2], not s32[2]
    t:3:1: invalid negate `y`: it gives f32[2], but declares f32[3]
    invalid not(f32[2]) at t:3:1: it takes preds or integers, not f32
    t:3:1: the instruction `x` is already defined
    t:3:1: `y` depends on itself
    t:3:1: parameter 0 is given twice
    t:3:1: there is a parameter 2, but no parameter 1
    t:3:28: `main` already has a ROOT
    t:3:30: there is no computation `nothing`
    unsupported recursive call of `main` at t:3:30
    t:3:1: `y` has no `-done` in its computation
    t:3:1: `y` must read an unfinished `copy`
    t:3:1: only its `-done` may read the result of `y`
    unsupported bitcast of f32[2] to f32[2], whose storage is tiled or packed at t:3:1
    unsupported program for several devices (`SPMDFullToShardShape` makes f32[1] of f32[2]) at t:3:1
    ");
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
    ]), @r"
    t:3:23: the attribute `rounding` of `negate` is unknown, and may change results
    t:3:23: the attribute `to_apply` of `negate` is unknown, and may change results
    t:3:50: the attribute `rounding` of `negate` is unknown, and may change results
    t:3:52: the attribute `called_computations` of `custom-call` is unknown, and may change results
    t:3:12: `reverse` needs the attribute `dimensions`
    t:3:40: the attribute `dimensions` is given twice
    t:3:38: expected the end of `dimensions`, found `x`
    t:3:38: expected `EQ` or `NE` or `LT` or `LE` or `GT` or `GE`, found `LESS`
    t:3:47: expected `FLOAT` or `TOTALORDER`, found `UNSIGNED`
    t:3:48: `stride` must have as many entries as the field before it: 1
    t:3:48: a window has no field `wrap`
    t:3:42: these labels must name `b`, `f` and each spatial dimension once
    t:3:42: these sizes do not make groups
    ");
    let with_header = |header| format!("HloModule m, {header}\ne {{ x = f32[] parameter(0) y = f16[] convert(x) }}");
    assert_snapshot!(errors([
        "num_partitions=2",
        "fast_math=true",
        "input_output_alias={ {}: (1, {}) }",
        "input_output_alias={ {}: (0, {}) }",
        "buffer_donor={ (0, {0}) }",
    ].map(with_header)), @r"
    unsupported program for several devices (num_partitions = 2) at t:1:29
    t:1:14: the attribute `fast_math` of `m` is unknown, and may change results
    t:1:39: there is no such parameter
    t:1:33: parameter 0 cannot alias result 0: f32[] and f16[] differ in size
    t:1:29: there is no such parameter
    ");
}

/// A module of `depth` computations, each of which calls the next.
fn nested_calls(depth: usize) -> String {
    let caller = |n| format!("f{n} {{ x = s8[] parameter(0) y = s8[] call(x), to_apply=f{} }}\n", n - 1);
    format!("f1 {{ x = s8[] parameter(0) }}\n{}", (2..=depth).map(caller).collect::<String>())
}

#[test]
fn limits() {
    assert_eq!(read(&nested_calls(Computation::MAX_DEPTH), "t").unwrap().entry.depth(), Computation::MAX_DEPTH);
    assert_snapshot!(errors([nested_calls(10_000)]), @"t:9873:58: calls are nested more than 128 deep");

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
    ]), @r"
    t:3:37: tuples are nested more than 32 deep
    t:3:137: an array has more than 64 dimensions
    t:3:5: f32[4294967296,4294967296] has more than 281474976710656 elements
    t:3:9: `99999999999999999999999999999999` is out of range here
    t:3:35: dimension 0 of f32[100000000000000] has size 100000000000000, but this list has 1 items
    unsupported program with more than 2000000 members of groups at t:3:1
    t:3:461: there are more than 64 attributes
    unsupported program with more than 2000000 arguments of branches at t:4:1
    ");
}
