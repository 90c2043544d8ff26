//! Programs that reach each way of mapping a kernel to a GPU's grid, with sizes that leave ragged edges.

use xlift::{Capabilities, Client, GpuOptions, InterpBackend};

use crate::arrays::{bits_of, from_bits};
use crate::backends::{backends, gpu};
use crate::case::Case;

/// Every backend, and GPUs so small that test-sized arrays fill them: one of NVIDIA's kind, and one that lacks all it can.
pub fn with_small_gpus() -> Vec<(&'static str, Client)> {
    let small = Capabilities { resident_threads: 1024, ..Capabilities::NVIDIA };
    let bare = Capabilities {
        subgroup: None,
        wide_atomics: false,
        float_atomics: false,
        mma: false,
        narrow_indices: false,
        shared_bytes: 32 << 10,
        block_threads: 128,
        buffers: Some(76),
        ..small
    };
    let held = |capabilities, deterministic| {
        gpu(GpuOptions { capabilities: Some(capabilities), deterministic, ..GpuOptions::default() })
    };
    let mut all = backends();
    all.extend([("a small GPU, in order", held(small, true)), ("a bare GPU", held(bare, false))]);
    all
}

/// Checks the body of an HLO computation against the evaluator, bit for bit. `T` in it stands for each of `elements`,
/// and it may call the combiners `add`, `multiply`, `maximum` and `set` of that type.
///
/// An `s32` argument holds indices from -2 to 61, and any other holds integers from 0 to 3.
#[track_caller]
fn check(elements: &str, body: &str) {
    let backends = with_small_gpus();
    for element in elements.split(' ') {
        let combiner = |op| format!("{op} {{ a = T[] parameter(0)  b = T[] parameter(1)  ROOT r = T[] {op}(a, b) }}\n");
        let combiners: String = ["add", "multiply", "maximum"].map(combiner).concat();
        let source = format!(
            "HloModule test {combiners} set {{ a = T[] parameter(0)  ROOT b = T[] parameter(1) }} ENTRY main {{ {body} }}"
        );
        let source = source.replace("T[", &format!("{element}["));
        let module = xlift::parse(&source).unwrap_or_else(|error| panic!("{error}\n{source}"));
        let mut random = fastrand::Rng::with_seed(1);
        let argument = |shape: &xlift::ArrayShape| {
            let range = if shape.element == xlift::ElementType::S32 { -2..62 } else { 0..4 };
            from_bits(shape, || bits_of(shape.element, random.i32(range.clone()).into()))
        };
        let case = Case::like(&Client::new(InterpBackend), module, argument);
        for (name, client) in &backends {
            case.run(client).unwrap_or_else(|fault| panic!("on {name}: {fault}\n{source}"));
        }
    }
}

#[test]
fn vectors_and_their_tails() {
    check("f32 bf16 u8 s4 u2 f64", "x = T[4099] parameter(0)  ROOT y = T[4099] add(x, x)");
    check("f32 s8 s4", "x = T[33,128] parameter(0)  ROOT y = T[33,128] reverse(x), dimensions={1}");
    check("f32 u4", "x = T[37,111] parameter(0)  z = T[] constant(1)  ROOT y = T[40,114] pad(x, z), padding=1_2x2_1");
}

#[test]
fn packed_values_wrap_before_a_kernel_keeps_them() {
    check(
        "s4 u4 s2 u2",
        "x = T[5,40] parameter(0)  z = T[] constant(0)  s = T[5] reduce(x, z), dimensions={1}, to_apply=add
         f = f32[5] convert(s)  b = f32[5,40] broadcast(f), dimensions={0}
         w = f32[5,40] convert(x)  ROOT y = f32[5,40] add(w, b)",
    );
    check(
        "s4 u2",
        "x = T[5,40,3] parameter(0)  z = T[] constant(0)  s = T[5,40] reduce(x, z), dimensions={2}, to_apply=add
         f = f32[5,40] convert(s)  ROOT y = f32[5,40,30] broadcast(f), dimensions={0,1}",
    );
}

#[test]
fn rows_of_preds_keep_their_parity() {
    let module = crate::case::module(
        "xor { a = pred[] parameter(0)  b = pred[] parameter(1)  ROOT c = pred[] xor(a, b) }",
        "x = pred[117289] parameter(0)  z = pred[] constant(false)
         ROOT y = pred[] reduce(x, z), dimensions={0}, to_apply=xor",
    );
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..4 {
        let case =
            Case::like(&Client::new(InterpBackend), module.clone(), |shape| from_bits(shape, || random.u64(..2)));
        crate::on_every_backend(|client| case.run(&client).unwrap());
    }
}

#[test]
fn rows_keep_the_greater_of_two_zeros() {
    let module = crate::case::module(
        "add { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = f32[] add(a, b) }",
        "x = f16[3487] parameter(0)  y = f16[3487] parameter(1)  n = f16[3487] negate(y)  p = f16[3487] multiply(x, n)
         m = f16[3487] maximum(x, p)  c = f16[3487] ceil(m)  f = f32[3487] convert(c)  z = f32[] constant(0)
         s = f32[] reduce(f, z), dimensions={0}, to_apply=add  ROOT t = (f16[3487], f32[]) tuple(c, s)",
    );
    let mut zeros = [-0.0, 0.0].into_iter();
    let case = Case::like(&Client::new(InterpBackend), module, |shape| {
        let bits = bits_of(shape.element, zeros.next().unwrap());
        from_bits(shape, || bits)
    });
    crate::on_every_backend(|client| case.run(&client).unwrap());
}

#[test]
fn one_side_of_a_product_stores_what_the_other_could_fold() {
    check(
        "f32 s32",
        "x = T[2,15,22,9] parameter(0)  s = T[2,15,13,9] slice(x), slice={[0:2], [0:15], [9:22], [0:9]}
         flat = T[3510] reshape(s)  part = T[495] slice(flat), slice={[0:495]}  a = T[15,33] reshape(part)
         ROOT y = T[33,2,13,9] dot(a, s), lhs_contracting_dims={0}, rhs_contracting_dims={1}",
    );
}

#[test]
fn tiled_transposes_keep_to_their_edges_beside_padding() {
    check(
        "f32 f64",
        "x = T[97,97] parameter(0)  t = T[97,97] transpose(x), dimensions={1,0}  z = T[] constant(0)
         ROOT y = T[104,104] pad(t, z), padding=0_7x0_7",
    );
}

#[test]
fn tiled_transposes() {
    check("f32 f64 bf16 u4", "x = T[3,45,70] parameter(0)  ROOT y = T[70,3,45] transpose(x), dimensions={2,0,1}");
}

#[test]
fn equal_pieces() {
    let (count, width) = (75, 12);
    let names = (0..count).map(|at| format!("p{at}")).collect::<Vec<_>>().join(", ");
    let slice = |at| format!("p{at} = T[5,{width}] slice(x), slice={{[0:5], [{}:{}]}}\n", at * width, (at + 1) * width);
    let (slices, shapes) = ((0..count).map(slice).collect::<String>(), vec!["T[5,12]"; count].join(", "));
    check("f32 u4", &format!("x = T[5,900] parameter(0) {slices} ROOT y = ({shapes}) tuple({names})"));
    let parameters: String = (0..count).map(|at| format!("p{at} = T[{width}] parameter({at})\n")).collect();
    check("f32 u4", &format!("{parameters} ROOT y = T[900] concatenate({names}), dimensions={{0}}"));
}

#[test]
fn folds_along_every_axis() {
    let shapes = [
        ("12001", "0", ""),
        ("3,4100", "1", "3"),
        ("70,36", "1", "70"),
        ("250,36", "0", "36"),
        ("5000,3", "0", "3"),
        ("9,5,130", "0,2", "5"),
        ("2,3000,8", "1", "2,8"),
    ];
    for (dims, reduced, kept) in shapes {
        let operands = format!("x = T[{dims}] parameter(0)  z = T[] constant(1)");
        check(
            "f32 u64",
            &format!("{operands} ROOT y = T[{kept}] reduce(x, z), dimensions={{{reduced}}}, to_apply=add"),
        );
    }
}

#[test]
fn scans_along_every_axis() {
    let shapes = [
        ("600", "600", "599_0"),
        ("3,260", "1x260", "0_0x0_259"),
        ("150,8", "150x1", "149_0x0_0"),
        ("40,20", "1x20", "0_0x19_0"),
    ];
    for (dims, size, pad) in shapes {
        let scan = format!("T[{dims}] reduce-window(x, z), window={{size={size} pad={pad}}}, to_apply=add");
        check("f32 u8", &format!("x = T[{dims}] parameter(0)  z = T[] constant(0)  ROOT y = {scan}"));
    }
}

#[test]
fn rows_with_locals() {
    for (rows, length) in [(1, 700), (67, 20), (67, 33), (5, 1024), (64, 100)] {
        let (all, each) = (format!("T[{rows},{length}]"), format!("T[{rows}]"));
        let body = format!(
            "x = {all} parameter(0)  z = T[] constant(0)
             m = {each} reduce(x, z), dimensions={{1}}, to_apply=maximum
             ms = {all} broadcast(m), dimensions={{0}}
             d = {all} subtract(ms, x)
             s = {each} reduce(d, z), dimensions={{1}}, to_apply=add
             ss = {all} broadcast(s), dimensions={{0}}
             y = {all} multiply(d, ss)
             ROOT results = ({all}, {all}, {each}) tuple(y, d, s)"
        );
        check("f32 u4", &body);
    }
}

#[test]
fn scatters_with_many_duplicates() {
    let numbers = "scatter_dims_to_operand_dims={0}, index_vector_dim=1";
    for (combiner, elements) in [("add", "f32 u8 u4"), ("maximum", "f32 u64"), ("set", "f32 u4"), ("multiply", "f32")] {
        for count in [20, 100, 400] {
            let scatter = |target: &str, update: &str, window: &str| {
                let operands = format!(
                    "x = T[{target}] parameter(0)  i = s32[{count}] parameter(1)  u = T[{update}] parameter(2)"
                );
                check(
                    elements,
                    &format!(
                        "{operands} ROOT y = T[{target}] scatter(x, i, u), {window}, {numbers}, to_apply={combiner}"
                    ),
                );
            };
            scatter("60,8", &format!("{count},8"), "update_window_dims={1}, inserted_window_dims={0}");
            scatter("60", &format!("{count},3"), "update_window_dims={1}, inserted_window_dims={}");
        }
    }
}
