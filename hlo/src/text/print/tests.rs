use std::sync::Arc;

use insta::assert_snapshot;

use crate::ElementType::*;
use crate::op::{BinaryOp::*, *};
use crate::testing::*;
use crate::text::tests::round_trip;
use crate::{Alias, ArrayShape, Builder, Computation, Location, MemorySpace, Module, Op, Position};

/// The line that each op prints as, when its operands are parameters of these shapes. Each must also read back.
fn check(cases: impl IntoIterator<Item = (Op, &'static str)>) -> String {
    let line = |(op, operands)| {
        let text = round_trip(&Module::new(applying(op, operands)));
        text.lines().rev().nth(1).unwrap().split_once(" = ").unwrap().1.to_owned()
    };
    cases.into_iter().map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn constants() {
    let arrays = [
        "pred[2] 1 0",
        "s4[2,1,2] -8 7 0 1",
        "u64[] -1",
        "f32[0,2]",
        "f32[1000000000000,0]",
        "f32[7] -0 0.1 1e-45 3.4028235e38 -inf nan 0xff800001",
        // The shortest digits of this one round to its neighbour by way of `f64`.
        "f32[] 0x15ae43fd",
        "f64[3] 0.1 5e-324 0x7ff8000000000001",
        "bf16[4] 0.1 -nan 0x7f81 0x7f7f",
        "f16[2] 65504 0x7c01",
        "f8e4m3fn[3] 448 0x7f 0xff",
        "f8e5m2fnuz[2] -1.5 0x80",
        "f8e8m0fnu[2] 0x00 0xff",
        "c64[2] 1,-0 0x7f800001,inf",
        "c128[] 0.1,-nan",
    ];
    assert_snapshot!(check(arrays.map(|text| (Op::Constant(literal(text)), ""))), @r"
    pred[2] constant({true, false})
    s4[2,1,2] constant({{{-8, 7}}, {{0, 1}}})
    u64[] constant(18446744073709551615)
    f32[0,2] constant({})
    f32[1000000000000,0] constant({...})
    f32[7] constant({-0.0, 0.1, 1e-45, 3.4028234663852886e38, -inf, nan, -nan(0x1)})
    f32[] constant(7.038530691851209e-26)
    f64[3] constant({0.1, 5e-324, nan(0x8000000000001)})
    bf16[4] constant({0.100097656, -nan, nan(0x1), 3.3895314e38})
    f16[2] constant({65504.0, nan(0x1)})
    f8e4m3fn[3] constant({448.0, nan, -nan})
    f8e5m2fnuz[2] constant({-1.5, nan})
    f8e8m0fnu[2] constant({5.877472e-39, nan})
    c64[2] constant({(1.0, -0.0), (nan(0x1), inf)})
    c128[] constant((0.1, -nan))
    ");
}

#[test]
fn attributes() {
    let (add, ge) = (|| combiner(Add, "f32"), || comparator(Direction::Ge, "f32[] f32[]"));
    let call = |target: &str, config: &[u8]| {
        let (target, config) = (target.into(), config.into());
        Op::CustomCall(Arc::new(CustomCall { target, config, has_effects: false, result: shape("f32[]") }))
    };
    let (batched, rows) = (indexing([&[0], &[], &[1], &[0], &[1]], 0), indexing([&[1], &[0], &[0], &[], &[]], 1));
    let pool = vec![window(2, 2, 1, (0, 1, 0))];
    let reversed = WindowDimension { reversed: true, ..window(3, 2, 2, (-1, 2, 1)) };
    let transposition = Transposition::Adjoint;
    let solve = TriangularSolve { left_side: true, lower: false, unit_diagonal: true, transposition };
    assert_snapshot!(check([
        (Op::Iota { shape: ArrayShape::new(S32, &[2, 3]), dimension: 1 }, ""),
        (Op::Unary(UnaryOp::ErfInv), "f32[]"),
        (Op::Compare(Comparison { direction: Direction::Lt, total_order: true }), "f32[] f32[]"),
        (Op::Bitcast(U8), "f32[]"),
        (Op::Broadcast { sizes: dims(&[2, 3]), dimensions: dims(&[1]) }, "f32[3]"),
        (slice(&[(0, 1, 1), (1, 4, 2)]), "f32[2,4]"),
        (Op::Concatenate(0), "f32[1] f32[2]"),
        (pad(&[(-1, 2, 0), (0, 0, 1)]), "f32[2,4] f32[]"),
        (Op::DynamicSlice(dims(&[2])), "f32[4] s32[]"),
        (Op::Gather { dimensions: batched, slice_sizes: dims(&[1, 2]) }, "f32[5,4] s32[1,5]"),
        (Op::Scatter { dimensions: rows, combiner: add() }, "f32[9,4] s32[5] f32[5,4]"),
        (Op::Reduce { dimensions: dims(&[0, 1]), combiner: add() }, "f32[2,3] f32[]"),
        (Op::ReduceWindow { window: pool.clone(), combiner: add() }, "f32[5] f32[]"),
        (Op::SelectAndScatter { window: pool, select: ge(), scatter: add() }, "f32[5] f32[3] f32[]"),
        (dot([&[0], &[0]], [&[2], &[1]], F32), "bf16[5,2,3] bf16[5,3,4]"),
        (convolution(reversed, 2, 1), "f32[2,9,4] f32[3,2,6]"),
        (Op::Sort { dimension: 0, comparator: ge() }, "f32[4]"),
        (Op::TopK(2), "f32[4]"),
        (Op::AfterAll, "token[]"),
        (host_call("log", "()"), "f32[]"),
        (call("a\"b", b"\\\n\xff1"), ""),
        (call("xlift.erf_inv", b""), "f32[]"),
        (call("Sharding", b""), "f32[]"),
        (fusion(FusionKind::Loop, add(), &[2], 1), "f32[] f32[]"),
        (Op::Fma, "f32[] f32[] f32[]"),
        (Op::Complex, "f32[] f32[]"),
        (pad(&[]), "f32[] f32[]"),
        (Op::ReducePrecision { exponent_bits: 5, mantissa_bits: 2 }, "f32[]"),
        (Op::Fft { kind: FftKind::RealForward, lengths: dims(&[3, 4]) }, "f32[3,4]"),
        (Op::Cholesky { lower: true }, "f32[2,2]"),
        (Op::TriangularSolve(solve), "f32[2,2] f32[2,3]"),
        (Op::RandomBits { algorithm: RandomAlgorithm::ThreeFry, shape: ArrayShape::new(U32, &[3]) }, "u64[2]"),
    ]), @r#"
    s32[2,3] iota(), iota_dimension=1
    f32[] custom-call(parameter.0), custom_call_target="xlift.erf_inv"
    pred[] compare(parameter.0, parameter.1), direction=LT, type=TOTALORDER
    u8[4] bitcast-convert(parameter.0)
    f32[2,3] broadcast(parameter.0), dimensions={1}
    f32[1,2] slice(parameter.0), slice={[0:1], [1:4:2]}
    f32[3] concatenate(parameter.0, parameter.1), dimensions={0}
    f32[3,7] pad(parameter.0, parameter.1), padding=-1_2_0x0_0_1
    f32[2] dynamic-slice(parameter.0, parameter.1), dynamic_slice_sizes={2}
    f32[2,5] gather(parameter.0, parameter.1), offset_dims={0}, collapsed_slice_dims={}, start_index_map={1}, operand_batching_dims={0}, start_indices_batching_dims={1}, index_vector_dim=0, slice_sizes={1,2}
    f32[9,4] scatter(parameter.0, parameter.1, parameter.2), update_window_dims={1}, inserted_window_dims={0}, scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=f.0
    f32[] reduce(parameter.0, parameter.1), dimensions={0,1}, to_apply=f.0
    f32[3] reduce-window(parameter.0, parameter.1), window={size=2 stride=2 pad=0_1}, to_apply=f.0
    f32[5] select-and-scatter(parameter.0, parameter.1, parameter.2), window={size=2 stride=2 pad=0_1}, select=f.0, scatter=f.1
    f32[5,2,4] dot(parameter.0, parameter.1), lhs_batch_dims={0}, lhs_contracting_dims={2}, rhs_batch_dims={0}, rhs_contracting_dims={1}
    f32[2,6,7] convolution(parameter.0, parameter.1), window={size=3 stride=2 pad=-1_2 lhs_dilate=2 rhs_dilate=2 rhs_reversal=1}, dim_labels=b0f_0io->bf0, feature_group_count=2
    f32[4] sort(parameter.0), dimensions={0}, is_stable=true, to_apply=f.0
    (f32[2], s32[2]) topk(parameter.0), k=2, largest=true
    token[] after-all(parameter.0)
    () custom-call(parameter.0), custom_call_target="log", custom_call_has_side_effect=true
    f32[] custom-call(), custom_call_target="a\"b", backend_config="\\\012\3771"
    f32[] custom-call(parameter.0), custom_call_target="xlift.erf_inv", frontend_attributes={xlift.host_function="true"}
    f32[] custom-call(parameter.0), custom_call_target="Sharding", frontend_attributes={xlift.host_function="true"}
    f32[] fusion(parameter.0, parameter.1), kind=kLoop, calls=f.0, backend_config={"kind":"loop","rows":1,"stages":[2]}
    f32[] custom-call(parameter.0, parameter.1, parameter.2), custom_call_target="xlift.fma"
    c64[] complex(parameter.0, parameter.1)
    f32[] custom-call(parameter.0, parameter.1), custom_call_target="xlift.pad"
    f32[] reduce-precision(parameter.0), exponent_bits=5, mantissa_bits=2
    c64[3,3] fft(parameter.0), fft_type=RFFT, fft_length={3,4}
    f32[2,2] cholesky(parameter.0), lower=true
    f32[2,3] triangular-solve(parameter.0, parameter.1), left_side=true, lower=false, unit_diagonal=true, transpose_a=ADJOINT
    (u64[2], u32[3]) rng-bit-generator(parameter.0), algorithm=rng_three_fry
    "#);
}

#[test]
fn communication() {
    use Communication::*;
    use GroupMode::*;
    let groups = |mode, channel| Groups { mode, members: vec![vec![0, 1], vec![3, 2]], channel };
    let (replicas, combiner) = (|| groups(CrossReplica, 0), || combiner(Add, "f32"));
    let between = || Channel { id: 2, is_host: false, pairs: vec![[0, 1]] };
    let host = || Channel { id: 0, is_host: true, pairs: Vec::new() };
    let everyone = Groups { members: Vec::new(), ..replicas() };
    let cases = [
        (ReplicaId, ""),
        (PartitionId, ""),
        (AllGather { groups: groups(FlattenedIds, 1), group_size: 2, dimension: 0 }, "f32[2] s8[1]"),
        (AllGather { groups: everyone, group_size: 3, dimension: 0 }, "f32[0]"),
        (AllReduce { groups: groups(CrossReplicaAndPartition, 1), combiner: combiner() }, "f32[2]"),
        (AllReduce { groups: groups(CrossReplica, -1), combiner: combiner() }, "f32[2]"),
        (ReduceScatter { groups: replicas(), group_size: 2, dimension: 0, combiner: combiner() }, "f32[4]"),
        (AllToAll { groups: groups(CrossPartition, 1), dimension: 0 }, "f32[2]"),
        (AllToAll { groups: groups(FlattenedIds, 0), dimension: 0 }, "f32[2]"),
        (CollectiveBroadcast { groups: replicas(), dynamic_root: false }, "f32[2]"),
        (CollectiveBroadcast { groups: replicas(), dynamic_root: true }, "f32[2] s32[1]"),
        (CollectiveReduce { groups: replicas(), dynamic_root: false, combiner: combiner() }, "f32[2]"),
        (CollectivePermute { groups: replicas() }, "f32[2]"),
        (Contribute { groups: replicas(), fold: Fold::AllReduce }, "f32[2]"),
        (Collect { groups: replicas(), fold: Fold::ReduceScatter, shape: ArrayShape::scalar(F32) }, "s32[]"),
        (Send(between()), "(f32[];s8[]) token[]"),
        (Send(between()), "f32[] s8[]"),
        (Recv(host(), shape("f32[2]")), "token[]"),
        (Recv(host(), shape("(f32[2])")), ""),
        (Infeed(shape("(f32[];s8[])")), "token[]"),
        (Infeed(shape("()")), ""),
        (Infeed(shape("s8[]")), ""),
        (Outfeed, "f32[] token[]"),
        (Outfeed, ""),
    ];
    assert_snapshot!(check(cases.map(|(exchange, operands)| (Op::Communicate(Arc::new(exchange)), operands))), @r#"
    u32[] replica-id()
    u32[] partition-id()
    (f32[4], s8[2]) all-gather(parameter.0, parameter.1), channel_id=1, replica_groups={{0,1},{3,2}}, use_global_device_ids=true, dimensions={0}
    f32[0] all-gather(parameter.0), replica_groups={}, dimensions={0}, frontend_attributes={xlift.group_size="3"}
    f32[2] all-reduce(parameter.0), channel_id=1, replica_groups={{0,1},{3,2}}, to_apply=f.0
    f32[2] all-reduce(parameter.0), channel_id=-1, replica_groups={{0,1},{3,2}}, to_apply=f.0, frontend_attributes={xlift.group_mode="cross_replica"}
    f32[2] reduce-scatter(parameter.0), replica_groups={{0,1},{3,2}}, dimensions={0}, to_apply=f.0
    f32[2] all-to-all(parameter.0), channel_id=1, replica_groups={{0,1},{3,2}}, dimensions={0}
    f32[2] all-to-all(parameter.0), channel_id=0, replica_groups={{0,1},{3,2}}, dimensions={0}, frontend_attributes={xlift.group_mode="flattened_id"}
    f32[2] collective-broadcast(parameter.0), replica_groups={{0,1},{3,2}}
    f32[2] custom-call(parameter.0, parameter.1), custom_call_target="xlift.collective_broadcast", custom_call_has_side_effect=true, frontend_attributes={xlift.replica_groups="{{0,1},{3,2}}",xlift.has_dynamic_root="true"}
    f32[2] custom-call(parameter.0), custom_call_target="xlift.collective_reduce", custom_call_has_side_effect=true, to_apply=f.0, frontend_attributes={xlift.replica_groups="{{0,1},{3,2}}"}
    f32[2] collective-permute(parameter.0), source_target_pairs={{0,1},{3,2}}
    s32[] custom-call(parameter.0), custom_call_target="xlift.contribute", custom_call_has_side_effect=true, frontend_attributes={xlift.replica_groups="{{0,1},{3,2}}",xlift.fold="all-reduce"}
    f32[] custom-call(parameter.0), custom_call_target="xlift.collect", custom_call_has_side_effect=true, frontend_attributes={xlift.replica_groups="{{0,1},{3,2}}",xlift.fold="reduce-scatter"}
    token[] send-done(started.2), channel_id=2, frontend_attributes={_xla_send_recv_source_target_pairs="{{0,1}}"}
    () custom-call(parameter.0, parameter.1), custom_call_target="xlift.send", custom_call_has_side_effect=true, frontend_attributes={xlift.channel_id="2",_xla_send_recv_source_target_pairs="{{0,1}}"}
    (f32[2], token[]) recv-done(started.1), channel_id=0, is_host_transfer=true
    (f32[2]) custom-call(), custom_call_target="xlift.recv", custom_call_has_side_effect=true, frontend_attributes={xlift.channel_id="0",xlift.is_host_transfer="true"}
    ((f32[], s8[]), token[]) infeed(parameter.0)
    () custom-call(), custom_call_target="xlift.infeed", custom_call_has_side_effect=true
    (s8[]) custom-call(), custom_call_target="xlift.infeed", custom_call_has_side_effect=true, frontend_attributes={xlift.shape="s8[]"}
    token[] outfeed(parameter.0, parameter.1)
    () custom-call(), custom_call_target="xlift.outfeed", custom_call_has_side_effect=true
    "#);
}

#[test]
fn a_shape_that_the_result_does_not_show_is_kept() {
    let shape = ArrayShape { memory: MemorySpace::Host, ..ArrayShape::new(U32, &[3]) };
    let bits = Op::RandomBits { algorithm: RandomAlgorithm::Philox, shape };
    assert_snapshot!(check([(bits, "u64[2]")]), @r#"(u64[2], u32[3]) rng-bit-generator(parameter.0), algorithm=rng_philox, frontend_attributes={xlift.shape="u32[3]{0:S(5)}"}"#);
}

#[test]
fn control_flow_passes_tuples() {
    let swap = || computation("s32[] s32[]", |b, p| b.add(Op::Tuple, &[p[1], p[0]]));
    let entry = computation("s32[] s32[]", |b, p| {
        let state = b.add(Op::While { condition: comparator(Direction::Lt, "s32[] s32[]"), body: swap() }, p)?;
        let index = b.add(Op::GetTupleElement(0), &[state])?;
        let root = b.add(Op::Conditional(vec![swap(), swap()]), &[index, p[0], p[1]])?;
        b.add(Op::Call(swap()), p)?;
        Ok(root)
    });
    assert_snapshot!(round_trip(&Module::new(entry)), @r#"
    HloModule f, frontend_attributes={xlift.keep_locations="true"}

    f.0 {
      arguments = (s32[], s32[]) parameter(0)
      parameter.0 = s32[] get-tuple-element(arguments), index=0
      parameter.1 = s32[] get-tuple-element(arguments), index=1
      ROOT compare.2 = pred[] compare(parameter.0, parameter.1), direction=LT
    }

    f.1 {
      arguments = (s32[], s32[]) parameter(0)
      parameter.0 = s32[] get-tuple-element(arguments), index=0
      parameter.1 = s32[] get-tuple-element(arguments), index=1
      ROOT tuple.2 = (s32[], s32[]) tuple(parameter.1, parameter.0)
    }

    f.2 {
      parameter.0 = s32[] parameter(0)
      parameter.1 = s32[] parameter(1)
      ROOT tuple.2 = (s32[], s32[]) tuple(parameter.1, parameter.0)
    }

    ENTRY f.3 {
      parameter.0 = s32[] parameter(0)
      parameter.1 = s32[] parameter(1)
      arguments.2 = (s32[], s32[]) tuple(parameter.0, parameter.1)
      while.2 = (s32[], s32[]) while(arguments.2), condition=f.0, body=f.1
      get-tuple-element.3 = s32[] get-tuple-element(while.2), index=0
      arguments.4 = (s32[], s32[]) tuple(parameter.0, parameter.1)
      ROOT conditional.4 = (s32[], s32[]) conditional(get-tuple-element.3, arguments.4, arguments.4), branch_computations={f.1, f.1}
      call.5 = (s32[], s32[]) call(parameter.0, parameter.1), to_apply=f.2
    }
    "#);
}

#[test]
fn names_aliases_and_locations() {
    let entry = computation("s8[] (token[];f32[2])", |b, p| {
        let position = Position { file: "C:\\é.py".into(), line: 7, column: 3 };
        b.location = Location { name: Some("jit(f)/\"x\"".into()), ..Location::at(position) };
        let pair = b.add(Op::Tuple, &[p[1], p[0]])?;
        let frames = [3, 2, 2].map(|line| Position { file: "a.py".into(), line, column: 0 });
        b.location = Location { name: None, stack: Some(frames.into()) };
        let mut callee = Builder::new("<lambda> \"}\n");
        let token = callee.add(Op::AfterAll, &[])?;
        b.add(Op::Call(callee.finish(token)?), &[])?;
        Ok(pair)
    });
    let aliases = vec![Alias { parameter: 1, result: 0 }, Alias { parameter: 0, result: 1 }];
    let module = Module { name: "1 <lambda>".into(), entry, aliases };
    assert_snapshot!(round_trip(&module), @r#"
    HloModule _1__lambda_, input_output_alias={ {0,1}: (1, {1}, may-alias), {1}: (0, {}, may-alias) }, frontend_attributes={xlift.name="1 <lambda>",xlift.keep_locations="true"}

    FileNames
    1 "a.py"

    FunctionNames
    1 ""

    FileLocations
    1 {file_name_id=1 function_name_id=1 line=2 end_line=2 column=0 end_column=0}
    2 {file_name_id=1 function_name_id=1 line=3 end_line=3 column=0 end_column=0}

    StackFrames
    1 {file_location_id=1 parent_frame_id=1}
    2 {file_location_id=1 parent_frame_id=2}
    3 {file_location_id=2 parent_frame_id=3}

    _lambda_____.0 {
      ROOT after-all.0 = token[] after-all(), frontend_attributes={xlift.computation_name="<lambda> \"}\012"}
    }

    ENTRY f.1 {
      parameter.0 = s8[] parameter(0)
      parameter.1 = (token[], f32[2]) parameter(1)
      ROOT tuple.2 = ((token[], f32[2]), s8[]) tuple(parameter.1, parameter.0), metadata={op_name="jit(f)/\"x\"" source_file="C:\\\303\251.py" source_line=7 source_column=3}
      call.3 = token[] call(), to_apply=_lambda_____.0, metadata={source_file="a.py" source_line=3 source_column=0 stack_frame_id=3}
    }
    "#);
    assert!(!format!("{module:#}").contains("metadata"));
}

#[test]
fn equal_callees_print_once() {
    let depth = Computation::MAX_DEPTH - 1;
    let entry = computation("s32[]", |b, p| {
        let first = b.add(Op::Call(doubling_calls(depth)), p)?;
        b.add(Op::Call(doubling_calls(depth)), &[first])
    });
    assert_eq!(round_trip(&Module::new(entry)).matches("ROOT").count(), depth + 1);
}
