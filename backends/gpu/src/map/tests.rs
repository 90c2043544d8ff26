//! Which mapping each kind of kernel gets. The end-to-end tests check what they compute.

use insta::assert_snapshot;
use xlift_codegen::plan::Plan;
use xlift_hlo::passes::optimize;
use xlift_hlo::{Result, text};

use crate::ir::{Kernel, Type};
use crate::{Capabilities, Program, TARGET};

const NVIDIA: Capabilities = Capabilities::NVIDIA;
const COMBINERS: &str = "
    add { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT r = f32[] add(a, b) }
    max { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT r = f32[] maximum(a, b) }
    set { a = f32[] parameter(0)  ROOT b = f32[] parameter(1) }";

fn program(body: &str, capabilities: Capabilities, deterministic: bool) -> Result<Program> {
    let module = text::read(&format!("HloModule test {COMBINERS} ENTRY main {{ {body} }}"), "test")?;
    Program::new(Plan::new(&optimize(&module, &TARGET)?)?, &capabilities, deterministic)
}

/// A kernel's grid, and what is notable in its code.
fn outline(kernel: &Kernel) -> String {
    let text = kernel.to_string();
    let has_vector =
        text.lines().any(|line| line.split(':').next().is_some_and(|defined| defined.matches(", r").count() == 3));
    let notable = ["shuffle", "barrier", "atomic add", "atomic swap", "atomic or", "buffer("];
    let notable = notable.into_iter().filter(|word| text.contains(word));
    let notable =
        notable.chain(has_vector.then_some("vectors")).chain(kernel.registers.contains(&Type::I64).then_some("i64"));
    format!("{} {}x{} [{}]\n", kernel.name, kernel.blocks, kernel.threads, notable.collect::<Vec<_>>().join(", "))
}

fn mapped_for(body: &str, capabilities: Capabilities) -> String {
    program(body, capabilities, false).unwrap().kernels.iter().map(outline).collect()
}

fn mapped(body: &str) -> String {
    mapped_for(body, NVIDIA)
}

fn negation(array: &str) -> String {
    format!("x = {array} parameter(0)  ROOT y = {array} negate(x)")
}

#[test]
fn elementwise_kernels_use_vectors_when_large() {
    assert_snapshot!(program(&negation("s32[1048576]"), NVIDIA, false).unwrap(), @"
    map_0: 1024 blocks of 256 threads, 0 shared bytes
      r0: i32 = block
      r1: i32 = mul r0, 256
      r2: i32 = thread
      r3: i32 = add r1, r2
      r5: i32 = mul r3, 4
      r6, r7, r8, r9: i32 = b32 buffer0[4*r5]
      r10: i32 = sub 0, r6
      r11: i32 = sub 0, r7
      r12: i32 = sub 0, r8
      r13: i32 = sub 0, r9
      b32 buffer1[4*r5] = r10, r11, r12, r13
    ");
    assert_snapshot!(mapped(&negation("f32[100]")), @"map_0 1x128 []");
    assert_snapshot!(mapped(&negation("f32[1000003]")), @"map_0 977x256 [vectors]");
    assert_snapshot!(mapped(&negation("s8[8589934592]")), @"map_0 2097152x256 [vectors, i64]");
}

#[test]
fn packed_stores_need_atomics_only_for_parts_of_words() {
    assert_snapshot!(mapped(&negation("s4[64]")), @"map_0 1x32 []");
    assert_snapshot!(mapped(&negation("s4[67]")), @"map_0 1x32 [atomic or]");
}

#[test]
fn transposes_are_tiled() {
    assert_snapshot!(mapped("x = f32[1000,512] parameter(0)  ROOT y = f32[512,1000] transpose(x), dimensions={1,0}"), @"transpose_0 512x256 [barrier]");
}

#[test]
fn a_split_is_one_launch_of_little_code() {
    let piece = |at: usize| format!("p{at} = f32[4096] slice(x), slice={{[{}:{}]}}\n", at * 4096, (at + 1) * 4096);
    let (pieces, names): (String, Vec<_>) = (0..1000).map(|at| (piece(at), format!("p{at}"))).unzip();
    let shapes = vec!["f32[4096]"; 1000].join(", ");
    let body = format!("x = f32[4096000] parameter(0) {pieces} ROOT y = ({shapes}) tuple({})", names.join(", "));
    assert_snapshot!(mapped(&body), @"pieces_0 500x256 [buffer(, vectors]");
    assert!(program(&body, NVIDIA, false).unwrap().kernels[0].registers.len() < 200);
    let limited = program(&body, Capabilities { buffers: Some(100), ..NVIDIA }, false).unwrap();
    assert_eq!(limited.kernels.iter().map(|kernel| kernel.buffers - 1).sum::<usize>(), 1000);
}

#[test]
fn reductions_follow_memory() {
    let sum = |dimension, rest| {
        format!(
            "x = f32[256,4096] parameter(0)  z = f32[] constant(0)
             ROOT y = f32[{rest}] reduce(x, z), dimensions={{{dimension}}}, to_apply=add"
        )
    };
    assert_snapshot!(mapped(&sum(1, 256)), @"reduce_0 256x256 [shuffle, barrier, vectors]");
    assert_snapshot!(mapped(&sum(0, 4096)), @"reduce_0 128x256 [shuffle, barrier, vectors]");
    assert_snapshot!(mapped_for(&sum(1, 256), Capabilities { subgroup: None, ..NVIDIA }), @"reduce_0 256x256 [barrier, vectors]");
}

#[test]
fn a_long_scan_takes_two_passes() {
    let scan = "x = f32[1000000] parameter(0)  z = f32[] constant(0)
        ROOT y = f32[1000000] reduce-window(x, z), window={size=1000000 pad=999999_0}, to_apply=add";
    assert_snapshot!(mapped(scan), @"
    scan_0 196x256 [shuffle, barrier, vectors, i64]
    scan_1 196x256 [shuffle, barrier, vectors, i64]
    ");
}

#[test]
fn softmax_is_one_launch() {
    let softmax = "x = f32[4096,1024] parameter(0)  low = f32[] constant(-inf)  z = f32[] constant(0)
        m = f32[4096] reduce(x, low), dimensions={1}, to_apply=max
        ms = f32[4096,1024] broadcast(m), dimensions={0}
        d = f32[4096,1024] subtract(x, ms)
        e = f32[4096,1024] exponential(d)
        s = f32[4096] reduce(e, z), dimensions={1}, to_apply=add
        ss = f32[4096,1024] broadcast(s), dimensions={0}
        ROOT y = f32[4096,1024] divide(e, ss)";
    assert_snapshot!(mapped(softmax), @"rows_0 1024x256 [shuffle, barrier, vectors]");
}

fn scatter(updates: usize, combiner: &str) -> String {
    format!(
        "x = f32[1000,128] parameter(0)  i = s32[{updates}] parameter(1)  u = f32[{updates},128] parameter(2)
         ROOT y = f32[1000,128] scatter(x, i, u), update_window_dims={{1}}, inserted_window_dims={{0}},
             scatter_dims_to_operand_dims={{0}}, index_vector_dim=1, to_apply={combiner}"
    )
}

#[test]
fn scatters_use_atomics_only_where_order_is_free() {
    assert_snapshot!(mapped(&scatter(8, "add")), @"scatter_in_order_0 4x256 []");
    assert_snapshot!(mapped(&scatter(5000, "add")), @"scatter_0 1250x256 [atomic add]");
    assert_snapshot!(mapped(&scatter(5000, "max")), @"scatter_0 1250x256 [atomic swap, atomic or]");
    assert_snapshot!(mapped(&scatter(5000, "set")), @"
    scatter_clear_0 20x256 []
    scatter_claim_1 20x256 []
    scatter_claimed_2 625x256 [vectors]
    ");
    assert_snapshot!(mapped_for(&scatter(5000, "add"), Capabilities { float_atomics: false, ..NVIDIA }), @"scatter_0 1250x256 [atomic swap, atomic or]");
    let ordered = program(&scatter(5000, "add"), NVIDIA, true).unwrap().to_string();
    assert!(ordered.contains("scatter_sorted") && !ordered.contains("atomic"));
}
