//! What the opcodes compute that are not simply one instruction.

use insta::assert_snapshot;

use super::*;
use crate::op::CustomCall;
use crate::{Literal, Location, Outside, Result, evaluate};

struct Seeds;

impl Outside for Seeds {
    fn call(&self, _: &CustomCall, _: &Location, _: &[Literal]) -> Result<Vec<Literal>> {
        Ok(vec![Literal::new(&[2], &[1u64, 2])?])
    }

    fn is_cancelled(&self) -> bool {
        false
    }
}

fn module(lines: &str, callees: &str) -> Module {
    let module = read(&with_entry(lines, callees), "test.hlo").unwrap_or_else(|error| panic!("{error}"));
    round_trip(&module);
    module
}

fn run(lines: &str, callees: &str) -> String {
    let results = evaluate(&module(lines, callees), &[], &Seeds).unwrap();
    results.iter().map(|array| format!("{array:?}")).collect::<Vec<_>>().join(" ")
}

#[test]
fn layouts_change_only_bitcasts() {
    let of =
        |from: &str, line: &str| run(&format!("x = u8[2,3]{from} constant({{{{1,2,3}},{{4,5,6}}}}) y = {line}"), "");
    assert_snapshot!(of("{0,1}", "u8[6]{0} reshape(x)"), @"u8[6] [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]");
    assert_snapshot!(of("{0,1:T(8,128)(4,1)}", "u8[2,3]{1,0} copy(x)"), @"u8[2,3] [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]");
    assert_snapshot!(of("{0,1}", "u8[6]{0} bitcast(x)"), @"u8[6] [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]");
    assert_snapshot!(of("", "u8[2,3]{0,1} bitcast(x)"), @"u8[2,3] [1.0, 3.0, 5.0, 2.0, 4.0, 6.0]");
    assert_snapshot!(of("", "s8[3,1,2]{0,2,1} bitcast(x)"), @"s8[3,1,2] [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]");
    assert_snapshot!(of("{0,1}", "u16[3]{0} bitcast(x)"), @"u16[3] [1025.0, 1282.0, 1539.0]");
    assert_snapshot!(of("", "u8[1,2,3]{0,1,2} bitcast-start(x) z = u8[2,3]{0,1} bitcast-done(y)"), @"u8[2,3] [1.0, 3.0, 5.0, 2.0, 4.0, 6.0]");
    assert_snapshot!(run("x = u16[2] constant({513, 1027}) y = u8[2,2]{0,1} bitcast(x)", ""), @"u8[2,2] [1.0, 3.0, 2.0, 4.0]");
}

#[test]
fn a_loop_takes_an_array_or_any_tuple() {
    let bare = "more { x = s32[] parameter(0)  n = s32[] constant(9)  r = pred[] compare(x, n), direction=LT }
                twice { x = s32[] parameter(0)  r = s32[] add(x, x) }";
    assert_snapshot!(run("x = s32[] constant(1) y = s32[] while(x), condition=more, body=twice", bare), @"s32[] [16.0]");

    // Neither the state nor the body's parameter is taken apart where it stands.
    let whole = "first { t = (s32[], s32[]) parameter(0)  r = s32[] get-tuple-element(t), index=0 }
                 more { t = (s32[], s32[]) parameter(0)  x = s32[] call(t), to_apply=first  n = s32[] constant(9)
                        r = pred[] compare(x, n), direction=LT }
                 step { t = (s32[], s32[]) parameter(0)  b = s32[] get-tuple-element(t), index=1
                        a = s32[] call(t), to_apply=first  s = s32[] add(a, b)  r = (s32[], s32[]) tuple(b, s) }";
    let lines = "x = (s32[], s32[]) constant((1, 1))  y = (s32[], s32[]) while(x), condition=more, body=step
                 z = (s32[], s32[]) while(y), condition=more, body=step";
    assert_snapshot!(run(lines, whole), @"s32[] [13.0] s32[] [21.0]");
}

#[test]
fn each_branch_takes_its_own_operand() {
    let branches = "negated { x = s32[] parameter(0)  r = s32[] negate(x) }
                    difference { t = (s32[], s32[]) parameter(0)  b = s32[] get-tuple-element(t), index=1
                                 a = s32[] get-tuple-element(t), index=0  r = s32[] subtract(a, b) }";
    let with = |index: &str, names: &str| {
        let operands = "x = s32[] constant(2)  y = s32[] constant(7)  t = (s32[], s32[]) tuple(y, x)";
        run(&format!("{operands}  i = {index}  r = s32[] conditional(i, x, t), {names}"), branches)
    };
    let (by_truth, by_number) =
        ("false_computation=difference, true_computation=negated", "branch_computations={negated, difference}");
    assert_snapshot!(with("pred[] constant(true)", by_truth), @"s32[] [-2.0]");
    assert_snapshot!(with("pred[] constant(false)", by_truth), @"s32[] [5.0]");
    assert_snapshot!(with("s32[] constant(0)", by_number), @"s32[] [-2.0]");
    assert_snapshot!(with("s32[] constant(-1)", by_number), @"s32[] [5.0]");
}

#[test]
fn composed_and_older_ops() {
    let callees =
        "sum { x = f32[] parameter(0)  c = f32[] parameter(1)  s = f32[] add(x, c)  r = (f32[], f32[]) tuple(s, s) }";
    let of = |line: &str| {
        let values = "x = f32[4] constant({3, -1, 2, -1})  one = f32[] constant(1)  two = f32[] constant(2)";
        run(&format!("{values} {line}"), callees)
    };
    assert_snapshot!(of("r = f32[4] map(x, x), dimensions={0}, to_apply=add"), @"f32[4] [6.0, -2.0, 4.0, -2.0]");
    assert_snapshot!(of("r = f32[4] clamp(one, x, two)"), @"f32[4] [2.0, 1.0, 2.0, 1.0]");
    assert_snapshot!(of("p = pred[] constant(0) n = f32[4] negate(x) r = f32[4] select(p, x, n)"), @"f32[4] [-3.0, 1.0, -2.0, 1.0]");
    assert_snapshot!(of("i = s32[1] constant({1}) r = f32[2] dynamic-slice(x, i), dynamic_slice_sizes={2}"), @"f32[2] [-1.0, 2.0]");
    assert_snapshot!(of("r = (f32[2], s32[2]) topk(x), k=2, largest=false"), @"f32[2] [-1.0, -1.0] s32[2] [1.0, 3.0]");
    assert_snapshot!(of(r#"r = (f32[1], s32[1]) custom-call(x), custom_call_target="TopK", to_apply=add"#), @"f32[1] [3.0] s32[1] [0.0]");
    assert_snapshot!(of("r = (f32[4], f32[]) scan(x, one), dimensions={0}, num_carries=1, is_reverse=true, to_apply=sum"), @"f32[4] [4.0, 1.0, 2.0, 0.0] f32[] [4.0]");
    assert_snapshot!(of("r = s32[] get-dimension-size(x), dimensions={0}"), @"s32[] [4.0]");
    assert_snapshot!(of("i = s8[4] convert(x) r = f32[] dot(i, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}"), @"f32[] [15.0]");
    assert_snapshot!(of("u = u8[] constant(200) r = u8[] mulhi(u, u)"), @"u8[] [156.0]");
    assert_snapshot!(of("i = s32[] constant(5) j = s32[] constant(6) r = s32[2] rng(i, j), distribution=rng_uniform"), @"s32[2] [5.0, 5.0]");
    assert_snapshot!(of("r = u64[2] rng-get-and-update-state(), delta=4"), @"u64[2] [1.0, 2.0]");
    assert_snapshot!(of("r = f32[] fusion(one, two), kind=kCustom, calls=add, backend_config={\"kind\":\"__x\"}"), @"f32[] [3.0]");
    assert_snapshot!(of("s = ((f32[], f32[]), f32[], s32[]) async-start(one, two), calls=add
                         u = ((f32[], f32[]), f32[], s32[]) async-update(s)  r = f32[] async-done(u)"), @"f32[] [3.0]");
    assert_snapshot!(of("t = token[] after-all() b = f32[] opt-barrier(two) d = f32[] add-dependency(b, t)
                         s = (f32[], f32[], u32[]) copy-start(d) r = f32[] copy-done(s)"), @"f32[] [2.0]");
}

#[test]
fn batch_norm_and_ragged_dot() {
    let norm = "x = f32[2,1] constant({{1}, {5}})  scale = f32[1] constant({3})  offset = f32[1] constant({10})
                r = (f32[2,1], f32[1], f32[1]) batch-norm-training(x, scale, offset), epsilon=12, feature_index=1";
    assert_snapshot!(run(norm, ""), @"f32[2,1] [8.5, 11.5] f32[1] [3.0] f32[1] [4.0]");
    let ragged = "x = f32[3,1] constant({{1}, {2}, {3}})  w = f32[2,1,1] constant({{{10}}, {{100}}})
                  sizes = s32[2] constant({1, 2})
                  r = f32[3,1] ragged-dot(x, w, sizes), lhs_contracting_dims={1}, rhs_contracting_dims={1},
                      lhs_ragged_dims={0}, rhs_group_dims={0}";
    assert_snapshot!(run(ragged, ""), @"f32[3,1] [10.0, 200.0, 300.0]");
}

#[test]
fn a_recv_waits_at_its_second_half() {
    let lines = "t = token[] after-all()  x = f32[] constant(1)
                 r = (f32[], u32[], token[]) recv(t), channel_id=1
                 s = (f32[], u32[], token[]) send(x, t), channel_id=1
                 got = (f32[], token[]) recv-done(r), channel_id=1
                 sent = token[] send-done(s), channel_id=1";
    let names: Vec<_> = module(lines, "").entry.instructions().iter().map(|each| each.op.name()).collect();
    assert_eq!(names, ["after-all", "constant", "send", "recv"]);
}

#[test]
fn collectives_in_the_forms_of_compiled_programs() {
    let lines = "x = f32[2] parameter(0)
                 s = f32[2] all-reduce-start(x), replica_groups=[3,2]<=[2,3]T(1,0), to_apply=add
                 d = f32[2] all-reduce-done(s)
                 p = (f32[2], f32[2]) collective-permute(x, d), channel_id=1, source_target_pairs={{0,1}}
                 r = (f32[2], f32[2]) all-to-all(x, d), replica_groups={{0,1}}";
    assert_snapshot!(format!("{:#}", module(lines, "")), @r"
    HloModule m

    add.0 {
      parameter.0 = f32[] parameter(0)
      parameter.1 = f32[] parameter(1)
      ROOT add.2 = f32[] add(parameter.0, parameter.1)
    }

    ENTRY main.1 {
      parameter.0 = f32[2] parameter(0)
      all-reduce.1 = f32[2] all-reduce(parameter.0), replica_groups={{0,3},{1,4},{2,5}}, to_apply=add.0
      collective-permute.2 = f32[2] collective-permute(parameter.0), channel_id=1, source_target_pairs={{0,1}}
      collective-permute.3 = f32[2] collective-permute(all-reduce.1), channel_id=1, source_target_pairs={{0,1}}
      tuple.4 = (f32[2], f32[2]) tuple(collective-permute.2, collective-permute.3)
      reshape.5 = f32[1,2] reshape(parameter.0)
      reshape.6 = f32[1,2] reshape(all-reduce.1)
      concatenate.7 = f32[2,2] concatenate(reshape.5, reshape.6), dimensions={0}
      all-to-all.8 = f32[2,2] all-to-all(concatenate.7), replica_groups={{0,1}}, dimensions={0}
      slice.9 = f32[1,2] slice(all-to-all.8), slice={[0:1], [0:2]}
      reshape.10 = f32[2] reshape(slice.9)
      slice.11 = f32[1,2] slice(all-to-all.8), slice={[1:2], [0:2]}
      reshape.12 = f32[2] reshape(slice.11)
      ROOT tuple.13 = (f32[2], f32[2]) tuple(reshape.10, reshape.12)
    }
    ");
}
