//! GPUs that lack some floating-point ops, or take few buffers.

use xlift::{Capabilities, Client, GpuOptions, InterpBackend, Stage};

use crate::arrays::{bits_of, from_bits};
use crate::backends::gpu;
use crate::case::{Case, module};

const FULL: Capabilities = Capabilities { resident_threads: 1024, ..Capabilities::NVIDIA };
const NO_F64: Capabilities = Capabilities { f64: false, exact_division: false, ..FULL };
const FEW_BUFFERS: Capabilities = Capabilities { buffers: Some(15), ..FULL };
pub const POOREST: Capabilities = Capabilities { subnormals: false, fma: false, buffers: Some(15), ..NO_F64 };

/// A client of the GPU that is being tested, whose own kernels are held to these capabilities.
pub fn client(capabilities: Capabilities) -> Client {
    gpu(GpuOptions { capabilities: Some(capabilities), vendor_products: false, ..GpuOptions::default() })
}

/// Checks that the body of an HLO computation gives the same bits on a device as on `reference`, and returns its kernels.
/// Arguments hold integers from -8 to 8, and it may call `add` on `f32`.
#[track_caller]
fn check(device: Capabilities, reference: &Client, callees: &str, body: &str) -> String {
    let add = "add { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT r = f32[] add(a, b) }";
    let mut random = fastrand::Rng::with_seed(1);
    let argument = |shape: &xlift::ArrayShape| from_bits(shape, || bits_of(shape.element, random.i32(-8..=8).into()));
    let (case, client) = (Case::like(reference, module(&format!("{add} {callees}"), body), argument), client(device));
    case.run(&client).unwrap_or_else(|fault| panic!("{fault}\non {device:?} in {body}"));
    client.dump(&case.module, Stage::Kernel).unwrap()
}

#[test]
fn f64_is_emulated_wherever_it_appears() {
    let bodies = [
        "x = f32[3000] parameter(0)  z = f32[] constant(0)  t = f32[3000] tanh(x)
         ROOT y = f32[3000] reduce-window(t, z), window={size=3000 pad=2999_0}, to_apply=add",
        "x = c64[50] parameter(0)  w = c64[50] parameter(1)  ROOT y = c64[50] divide(x, w)",
        "x = f64[17] parameter(0)  e = f64[17] exponential(x)  ROOT y = f64[17] rsqrt(e)",
    ];
    for body in bodies {
        assert!(!check(NO_F64, &client(FULL), "", body).contains(": f64"));
    }
}

#[test]
fn products_and_scatters_work_in_emulated_types() {
    let evaluator = Client::new(InterpBackend);
    for (element, device) in [("f64", NO_F64), ("f16", POOREST), ("f32", Capabilities { fma: false, ..FULL })] {
        let body = "x = T[65,66] parameter(0)  w = T[66,65] parameter(1)
                    ROOT y = T[65,65] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}";
        let kernels = check(device, &evaluator, "", &body.replace("T[", &format!("{element}[")));
        assert!(kernels.contains("contraction") && !kernels.contains("muladd"));
    }
    let scatter = "x = f32[8] parameter(0)  i = s32[100] parameter(1)  u = f32[100] parameter(2)
        ROOT y = f32[8] scatter(x, i, u), update_window_dims={}, inserted_window_dims={0},
            scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=add";
    assert!(check(POOREST, &evaluator, "", scatter).contains("atomic swap"));
}

fn list(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    Vec::from_iter((0..count).map(item)).join(separator)
}

#[test]
fn a_kernel_may_have_more_arrays_than_a_launch_takes() {
    let (evaluator, count) = (Client::new(InterpBackend), 20);
    let parameters = |array: &str| list(count, "\n", |at| format!("p{at} = {array} parameter({at})"));
    let (names, shapes) = (list(count, ", ", |at| format!("p{at}")), |array: &str| vec![array; count].join(", "));
    for array in ["f32[1100]", "s4[67]"] {
        let sums = list(count, "\n", |at| format!("s{} = {array} add(s{at}, p{at})", at + 1));
        let results = list(count, ", ", |at| format!("s{}", at + 1));
        let (parameters, shapes) = (parameters(array), shapes(array));
        let body = format!("{parameters} s0 = {array} negate(p1) {sums} ROOT y = ({shapes}) tuple({results})");
        assert!(check(FEW_BUFFERS, &evaluator, "", &body).contains("bundle"));
    }
    // This is long enough for one kernel to be launched on several sets of buffers.
    let scalars = list(2 * count, " ", |at| format!("a{at} = s8[] parameter({at})"));
    let less = format!("less {{ {scalars} ROOT r = pred[] compare(a0, a1), direction=LT }}");
    let sort = format!("({}) sort({names}), dimensions={{0}}, is_stable=true, to_apply=less", shapes("s8[600]"));
    let device = Capabilities { block_threads: 32, ..FEW_BUFFERS };
    let kernels = check(device, &evaluator, &less, &format!("{} ROOT y = {sort}", parameters("s8[600]")));
    assert!(kernels.contains("bundle") && kernels.contains("sort_merge"));
}

#[test]
fn what_cannot_be_worked_around_is_an_error() {
    let module = xlift::parse("HloModule test ENTRY main { ROOT x = f32[] parameter(0) }").unwrap();
    let error = client(Capabilities { shared_bytes: 1024, ..FULL }).compile(&module).unwrap_err();
    assert_eq!(error.to_string(), "no kernel can run on the device: it has under 16 KiB of shared memory");
}
