//! A step of gradient descent on a deep network, in half of the memory that it would take.

use std::fmt::Write;

use xlift::{Error, GpuOptions, Literal, Module, Stage};

use super::{every_copy_overlaps, limited, peak};
use crate::backends::gpu;
use crate::case::run;

const LAYERS: usize = 16;
const BATCH: usize = 256;
/// Products this wide are steps of their own.
const WIDE: usize = 32;
/// A whole network this narrow fuses into one kernel.
const NARROW: usize = 8;

/// `@forward` is a layer. `@backward` takes the gradient of its output, its input, its output and its weights, and
/// returns the gradient of its input and the next weights. `@loss` returns the loss and its gradient.
const FUNCTIONS: &str = "
    func.func private @forward(%x: !a, %w: !w) -> !a {
      %z = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (!a, !w) -> !a
      %y = stablehlo.tanh %z : !a
      return %y : !a
    }
    func.func private @backward(%dy: !a, %x: !a, %y: !a, %w: !w) -> (!a, !w) {
      %one = stablehlo.constant dense<1.0> : !a
      %square = stablehlo.multiply %y, %y : !a
      %slope = stablehlo.subtract %one, %square : !a
      %dz = stablehlo.multiply %dy, %slope : !a
      %dx = stablehlo.dot_general %dz, %w, contracting_dims = [1] x [1] : (!a, !w) -> !a
      %dw = stablehlo.dot_general %x, %dz, contracting_dims = [0] x [0] : (!a, !a) -> !w
      %rate = stablehlo.constant dense<0.001> : !w
      %step = stablehlo.multiply %dw, %rate : !w
      %next = stablehlo.subtract %w, %step : !w
      return %dx, %next : !a, !w
    }
    func.func private @loss(%y: !a, %target: !a) -> (tensor<f32>, !a) {
      %error = stablehlo.subtract %y, %target : !a
      %loss = stablehlo.dot_general %error, %error, contracting_dims = [0, 1] x [0, 1] : (!a, !a) -> tensor<f32>
      return %loss, %error : tensor<f32>, !a
    }";

fn parse(width: usize, main: &str) -> Module {
    let types = format!(
        "!a = tensor<{BATCH}x{width}xf32> !w = tensor<{width}x{width}xf32> !i = tensor<i32>
         !a1 = tensor<1x{BATCH}x{width}xf32> !w1 = tensor<1x{width}x{width}xf32>
         !as = tensor<{LAYERS}x{BATCH}x{width}xf32> !ws = tensor<{LAYERS}x{width}x{width}xf32>"
    );
    xlift::parse(&format!("{types} {main} {FUNCTIONS}")).unwrap()
}

fn noise(seed: u64, dims: &[usize]) -> Literal {
    let mut random = fastrand::Rng::with_seed(seed);
    Literal::new(dims, &Vec::from_iter((0..dims.iter().product()).map(|_| 0.7 * (random.f32() - 0.5)))).unwrap()
}

/// The layers one after another, each with weights of its own that are donated.
fn unrolled(width: usize) -> (Module, Vec<Literal>) {
    let (mut parameters, mut forward, mut backward, mut results) = Default::default();
    let line = |text: &mut String, line: String| writeln!(text, "{line}").unwrap();
    for (n, next) in (0..LAYERS).zip(1..) {
        line(&mut parameters, format!(", %w{n}: !w {{tf.aliasing_output = {next} : i32}}"));
        line(&mut forward, format!("%x{next} = call @forward(%x{n}, %w{n}) : (!a, !w) -> !a"));
        line(&mut results, format!(", %v{n}"));
    }
    for (n, next) in (0..LAYERS).zip(1..LAYERS + 1).rev() {
        let call = format!("call @backward(%d{next}, %x{n}, %x{next}, %w{n})");
        line(&mut backward, format!("%d{n}, %v{n} = {call} : (!a, !a, !a, !w) -> (!a, !w)"));
    }
    let types = format!("tensor<f32>{}", ", !w".repeat(LAYERS));
    let module = parse(
        width,
        &format!(
            "func.func @main(%x0: !a, %target: !a {parameters}) -> ({types}) {{
           {forward}
           %loss, %d{LAYERS} = call @loss(%x{LAYERS}, %target) : (!a, !a) -> (tensor<f32>, !a)
           {backward}
           return %loss {results} : {types}
         }}"
        ),
    );
    let weights = (0..LAYERS as u64).map(|layer| noise(2 + layer, &[width, width]));
    (module, [0, 1].map(|seed| noise(seed, &[BATCH, width])).into_iter().chain(weights).collect())
}

/// The layers as JAX writes a `scan` and its gradient. `offload` is applied to what the first loop stacks.
fn scanned(width: usize, offload: &str) -> (Module, Vec<Literal>) {
    let test = "cond { %go = stablehlo.compare LT, %i, %layers, SIGNED : (!i, !i) -> tensor<i1>
                       stablehlo.return %go : tensor<i1> }";
    let module = parse(width, &format!(
        "func.func @main(%x0: !a, %target: !a, %ws: !ws) -> (tensor<f32>, !ws) {{
           %0 = stablehlo.constant dense<0> : !i
           %1 = stablehlo.constant dense<1> : !i
           %layers = stablehlo.constant dense<{LAYERS}> : !i
           %no_inputs = stablehlo.constant dense<0.0> : !as
           %no_weights = stablehlo.constant dense<0.0> : !ws
           %up:3 = stablehlo.while(%i = %0, %x = %x0, %inputs = %no_inputs) : !i, !a, !as {test} do {{
             %w = func.call @weights(%ws, %i, %0) : (!ws, !i, !i) -> !w
             %y = func.call @forward(%x, %w) : (!a, !w) -> !a
             %kept = {offload}(%x) : (!a) -> !a
             %row = stablehlo.reshape %kept : (!a) -> !a1
             %more = stablehlo.dynamic_update_slice %inputs, %row, %i, %0, %0 : (!as, !a1, !i, !i, !i) -> !as
             %next = stablehlo.add %i, %1 : !i
             stablehlo.return %next, %y, %more : !i, !a, !as
           }}
           %loss, %error = call @loss(%up#1, %target) : (!a, !a) -> (tensor<f32>, !a)
           %down:4 = stablehlo.while(%i = %0, %dy = %error, %y = %up#1, %vs = %no_weights) : !i, !a, !a, !ws {test} do {{
             %next = stablehlo.add %i, %1 : !i
             %n = stablehlo.subtract %layers, %next : !i
             %row = stablehlo.dynamic_slice %up#2, %n, %0, %0, sizes = [1, {BATCH}, {width}] : (!as, !i, !i, !i) -> !a1
             %x = stablehlo.reshape %row : (!a1) -> !a
             %w = func.call @weights(%ws, %n, %0) : (!ws, !i, !i) -> !w
             %dx, %v = func.call @backward(%dy, %x, %y, %w) : (!a, !a, !a, !w) -> (!a, !w)
             %v1 = stablehlo.reshape %v : (!w) -> !w1
             %more = stablehlo.dynamic_update_slice %vs, %v1, %n, %0, %0 : (!ws, !w1, !i, !i, !i) -> !ws
             stablehlo.return %next, %dx, %x, %more : !i, !a, !a, !ws
           }}
           return %loss, %down#3 : tensor<f32>, !ws
         }}
         func.func private @weights(%ws: !ws, %n: !i, %0: !i) -> !w {{
           %row = stablehlo.dynamic_slice %ws, %n, %0, %0, sizes = [1, {width}, {width}] : (!ws, !i, !i, !i) -> !w1
           %w = stablehlo.reshape %row : (!w1) -> !w
           return %w : !w
         }}"
    ));
    (module, vec![noise(0, &[BATCH, width]), noise(1, &[BATCH, width]), noise(2, &[LAYERS, width, width])])
}

const KEEP: &str = r#""stablehlo.optimization_barrier""#;

/// Returns the plan that fits.
fn check_in_half_the_memory((module, inputs): &(Module, Vec<Literal>)) -> String {
    let whole = gpu(GpuOptions::default());
    let unswapped = whole.compile(module).unwrap();
    assert_eq!(unswapped.host_temporary_bytes(), 0);
    let (half, expected) = (limited(peak(&unswapped) / 2), run(&whole, module, inputs).unwrap());
    // The gradient reaches the first layer.
    assert!(expected[1] != inputs[2] && expected[1].as_slice::<f32>().unwrap().iter().all(|weight| weight.is_finite()));

    let refusal = run(&gpu(GpuOptions { swap: false, ..half }), module, inputs).unwrap_err();
    assert!(matches!(&refusal, Error::OutOfMemory { purpose, .. } if purpose.starts_with("the program's temporary")));
    let client = gpu(half);
    assert!(run(&client, module, inputs).unwrap() == expected);
    client.dump(module, Stage::Buffers).unwrap()
}

#[test]
fn a_deep_network_trains_alike_in_half_the_memory() {
    let plan = check_in_half_the_memory(&unrolled(WIDE));
    let [out, back] = ["= copy-to-host(", "= copy-to-device("].map(|name| plan.matches(name).count());
    assert!((LAYERS / 2..LAYERS).contains(&out) && back == out, "{plan}");
    assert!(every_copy_overlaps(&plan), "{plan}");
}

#[test]
fn a_kernel_whose_arrays_do_not_fit_together_is_taken_apart() {
    assert!(check_in_half_the_memory(&unrolled(NARROW)).contains("= copy-to-host("));
}

#[test]
fn the_residuals_of_a_scan_move_a_row_at_a_time() {
    let plan = check_in_half_the_memory(&scanned(NARROW, KEEP));
    assert!(plan.contains("at row -1 + i, for i in 1..16") && plan.contains("at row 14 - i, for i in 0..15"), "{plan}");
}

#[test]
fn a_scan_offloads_what_it_is_told_to_with_no_limit() {
    let (client, (kept, inputs)) = (gpu(GpuOptions::default()), scanned(NARROW, KEEP));
    let (offloaded, stack_bytes) =
        (scanned(NARROW, "stablehlo.custom_call @MoveToHost").0, 4 * LAYERS * BATCH * NARROW);
    let executable = client.compile(&offloaded).unwrap();
    assert!(executable.host_temporary_bytes() == stack_bytes && executable.temporary_bytes() < stack_bytes / 2);
    assert!(run(&client, &offloaded, &inputs).unwrap() == run(&client, &kept, &inputs).unwrap());
}
