//! Dots and convolutions against the evaluator, on small integers, whose sums are exact in any order.

use fastrand::Rng;
use xlift::{ArrayShape, Client, CpuBackend, CpuOptions, InterpBackend, Isa, Literal, Module, Stage};

use crate::arrays::{Tolerance, bits_of, from_bits};
use crate::case::{self, module};
use crate::on_every_backend;

/// Small numbers of a float type, or any of an integer type. About `specials` floats are infinite or NaN.
fn input(shape: &ArrayShape, specials: usize, rng: &mut Rng) -> Literal {
    from_bits(shape, || match shape.element.real() {
        element if !element.is_float() => rng.u64(..) & element.value_mask() as u64,
        element if rng.usize(..shape.elements()) < specials => {
            bits_of(element, [f64::INFINITY, f64::NEG_INFINITY, f64::NAN][rng.usize(..3)])
        }
        element => bits_of(element, rng.i8(-2..=2).into()),
    })
}

fn check(module: &Module, specials: usize) {
    let rng = &mut Rng::with_seed(1);
    check_on(module, Vec::from_iter(module.parameters().into_iter().map(|shape| input(shape, specials, rng))));
}

fn check_on(module: &Module, inputs: Vec<Literal>) {
    let expected = case::run(&Client::new(InterpBackend), module, &inputs).unwrap();
    on_every_backend(|client| {
        for (result, expected) in case::run(&client, module, &inputs).unwrap().iter().zip(&expected) {
            Tolerance::Exact.compare(result, expected).unwrap_or_else(|fault| panic!("{fault} in {module}"));
        }
    });
}

fn cpu() -> Client {
    Client::new(CpuBackend::new(CpuOptions { isa: Isa::detect(), threads: 1 }).unwrap())
}

#[test]
fn integers_wrap() {
    for [operands, result] in [
        ["s8", "s32"],
        ["u8", "u32"],
        ["s8", "s8"],
        ["u8", "s16"],
        ["s4", "s32"],
        ["s16", "s32"],
        ["u32", "u32"],
        ["s8", "u32"],
    ] {
        let entry = format!(
            "a = {operands}[9,35] parameter(0)
             b = {operands}[35,21] parameter(1)
             c = {result}[9,21] dot(a, b), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}"
        );
        check(&module("", &entry), 0);
    }
}

#[test]
fn short_sums_round_as_the_evaluator_does() {
    let rng = &mut Rng::with_seed(2);
    for (element, depth, contracting) in [("f32", 16, 0), ("f64", 11, 1), ("bf16", 12, 0)] {
        let sizes = if contracting == 0 { format!("{depth},70") } else { format!("70,{depth}") };
        let entry = format!(
            "a = {element}[45,{depth}] parameter(0)
             b = {element}[{sizes}] parameter(1)
             c = {element}[45,70] dot(a, b), lhs_contracting_dims={{1}}, rhs_contracting_dims={{{contracting}}}"
        );
        let module = module("", &entry);
        assert!(cpu().dump(&module, Stage::Buffers).unwrap().contains("contraction"), "{module}");
        let fractions = |shape: &ArrayShape| from_bits(shape, || bits_of(shape.element, rng.f64() - 0.5));
        check_on(&module, module.parameters().into_iter().map(fractions).collect());
    }
}

#[test]
fn complex_matrices_in_pairs() {
    for (rows, contracting) in [(1, 0), (9, 0), (9, 1)] {
        let entry = format!(
            "x = f32[{rows},23] parameter(0)
             y = f32[{rows},23] parameter(1)
             a = c64[{rows},23] complex(x, y)
             b = c64[23,23] parameter(2)
             c = c64[{rows},23] dot(a, b), lhs_contracting_dims={{1}}, rhs_contracting_dims={{{contracting}}}"
        );
        check(&module("", &entry), 0);
    }
}

#[test]
fn exact_conversions_are_read_in_place() {
    for [left, right, wide, kernels] in [
        ["f32", "bf16", "f32", "1"],
        ["f16", "s8", "f32", "1"],
        ["bf16", "s4", "bf16", "1"],
        ["u8", "s8", "s32", "1"],
        ["s8", "u4", "s32", "1"],
        // These round, so they are computed first.
        ["bf16", "f32", "bf16", "2"],
        ["u8", "s8", "u32", "2"],
    ] {
        let entry = format!(
            "a = {left}[7,33] parameter(0)
             b = {right}[40,35] parameter(1)
             x = {wide}[7,33] convert(a)
             whole = {wide}[40,35] convert(b)
             y = {wide}[39,33] slice(whole), slice={{[1:40], [2:35]}}
             c = {wide}[7,39] dot(x, y), lhs_contracting_dims={{1}}, rhs_contracting_dims={{1}}"
        );
        let module = module("", &entry);
        check(&module, 0);
        assert_eq!(cpu().compile(&module).unwrap().kernel_count().to_string(), kernels, "{module}");
    }
}

/// Two loops, one within the other, whose state is multiplied by `w`. The outer one replaces `w` by `next`.
fn recurrence(element: &str, rows: usize, contracting: usize, next: &str) -> Module {
    let (h, w) = (format!("{element}[{rows},100]"), format!("{element}[100,100]"));
    let state = format!("(s32[], {h}, {w})");
    let head = format!(
        "state = {state} parameter(0)
         i = s32[] get-tuple-element(state), index=0
         h = {h} get-tuple-element(state), index=1
         w = {w} get-tuple-element(state), index=2
         one = s32[] constant(1)
         j = s32[] add(i, one)"
    );
    let repeat = |body: &str| {
        format!(
            "zero = s32[] constant(0)
             start = {state} tuple(zero, h, w)
             end = {state} while(start), condition=more, body={body}
             last = {h} get-tuple-element(end), index=1"
        )
    };
    let callees = format!(
        "more {{ {head}
           limit = s32[] constant(9)
           ROOT more = pred[] compare(i, limit), direction=LT }}
         inner {{ {head}
           p = {h} dot(h, w), lhs_contracting_dims={{1}}, rhs_contracting_dims={{{contracting}}}
           seven = {element}[] constant(7)
           sevens = {h} broadcast(seven), dimensions={{}}
           r = {h} remainder(p, sevens)
           ROOT next = {state} tuple(j, r, w) }}
         outer {{ {head}
           {}
           v = {w} {next}
           ROOT next = {state} tuple(j, last, v) }}",
        repeat("inner")
    );
    module(&callees, &format!("h = {h} parameter(0)\nw = {w} parameter(1)\n{}", repeat("outer")))
}

#[test]
fn weights_are_packed_only_while_they_stay_the_same() {
    let reversed = "reverse(w), dimensions={0}";
    check(&recurrence("f32", 1, 0, reversed), 0);
    check(&recurrence("f32", 2, 1, "reshape(w)"), 0);
    check(&recurrence("s8", 2, 0, "negate(w)"), 0);
    let bytes = cpu().compile(&recurrence("f32", 2, 0, "reshape(w)")).unwrap().temporary_bytes();
    assert!(bytes >= 100 * 100 * size_of::<f32>(), "{bytes} bytes cannot include the packed weights");
}

#[test]
fn transposed_convolutions_skip_their_holes() {
    let cases = [
        ["2,5,4,6", "3,3,6,5", "2,10,8,5", "window={size=3x3 pad=2_1x1_2 lhs_dilate=2x2}, dim_labels=b01f_01io->b01f"],
        [
            "1,6,4,3",
            "4,6,4,2",
            "1,4,7,6",
            "window={size=4x2 pad=2_1x1_1 lhs_dilate=2x2 rhs_reversal=1x0}, dim_labels=bf01_oi01->bf01",
        ],
        ["2,5,20", "1,20,3", "2,14,3", "window={size=1 pad=0_1 lhs_dilate=3}, dim_labels=b0f_0io->b0f"],
        [
            "6,2,8",
            "6,4,13",
            "6,26,2",
            "window={size=13 pad=-1_13 lhs_dilate=5}, dim_labels=0bf_oi0->f0b, feature_group_count=2",
        ],
        [
            "4,3,4,3",
            "4,2,3,4",
            "2,12,2,4",
            "window={size=4x2 stride=1x2 pad=3_3x0_0 lhs_dilate=4x1}, dim_labels=b01f_01io->b01f, batch_group_count=2",
        ],
    ];
    for [input, kernel, result, attributes] in cases {
        // A hole is a zero, whose product with an infinite tap is NaN.
        for (operands, element, specials) in [("f32", "f32", 0), ("f32", "f32", 2), ("s8", "s32", 0)] {
            let entry = format!(
                "x = {operands}[{input}] parameter(0)
                 w = {operands}[{kernel}] parameter(1)
                 y = {element}[{result}] convolution(x, w), {attributes}"
            );
            check(&module("", &entry), specials);
        }
    }
}

#[test]
fn converted_weights_are_made_when_they_are_needed() {
    let shapes = [&[4, 256][..], &[256], &[8, 256, 256]].map(|dims| ArrayShape::new(xlift::ElementType::F32, dims));
    for has_loop in [false, true] {
        let layers = xlift::Graph::build("layers", &shapes, |graph, inputs| {
            let (mut x, base) = (inputs[0], inputs[1].sin());
            // The loop would rather overwrite `base` after the last layer has read it.
            if has_loop {
                x = x + graph.while_loop([base], |[it]| it.sum(..).lt(1e4), |[it]| [it.abs() + 1])[0];
            }
            // The powers share one kernel, which ends with the last layer.
            for (weights, power) in inputs[2].split(0, 8).into_iter().zip(2..) {
                x = x.matmul(weights.squeeze(0).square()) + base.pow(power as f32 + 0.5);
            }
            vec![if has_loop { x * base } else { x }]
        });
        let arena = cpu().dump(&layers.unwrap(), Stage::Buffers).unwrap();
        let bytes: usize = arena.split(' ').nth(1).unwrap().parse().unwrap();
        assert!(bytes < 2 * 256 * 256 * size_of::<f32>(), "{arena}");
    }
}

/// A constant of small numbers, in HLO text.
fn constant(element: &str, rows: usize, columns: usize, rng: &mut Rng) -> String {
    let mut row = |_| format!("{{{}}}", Vec::from_iter((0..columns).map(|_| rng.i8(-2..=2).to_string())).join(","));
    format!("{element}[{rows},{columns}] constant({{{}}})", Vec::from_iter((0..rows).map(&mut row)).join(","))
}

#[test]
fn constant_weights_are_packed_once_whoever_else_reads_them() {
    let rng = &mut Rng::with_seed(3);
    let dot = |operands, side| format!("dot({operands}), lhs_contracting_dims={{1}}, rhs_contracting_dims={{{side}}}");
    for element in ["f32", "bf16", "s8"] {
        let (w, v) = (constant(element, 70, 70, rng), constant(element, 70, 70, rng));
        // Each second result reads `w` again: not at all, alike, in other ways, or with another constant.
        let seconds = [dot("v, x", 1), dot("y, w", 1), dot("y, w", 0), dot("w, y", 1), dot("w, v", 0), dot("w, w", 1)];
        for second in seconds.into_iter().chain(["add(w, y)".to_owned()]) {
            let square = format!("{element}[70,70]");
            let entry = format!(
                "x = {square} parameter(0)
                 y = {square} parameter(1)
                 w = {w}
                 v = {v}
                 first = {square} {}
                 second = {square} {second}
                 ROOT both = ({square}, {square}) tuple(first, second)",
                dot("x, w", 1)
            );
            check(&module("", &entry), 0);
        }
    }
}
