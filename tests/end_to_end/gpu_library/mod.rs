//! The GPU's products, sorts and selections, against the evaluator.

mod products;
mod sorts;

use fastrand::Rng;
use xlift::{ArrayShape, Capabilities, Client, ElementType, GpuOptions, InterpBackend, Literal, Module, Stage};

use crate::backends::gpu;
use crate::case;

const NVIDIA: Capabilities = Capabilities::NVIDIA;
/// With one processor, small products take the tiles of large ones.
const NARROW: Capabilities = Capabilities { resident_threads: 1024, ..NVIDIA };
/// With small blocks, short rows take several tiles.
const BARE: Capabilities =
    Capabilities { subgroup: None, mma: false, shared_bytes: 16 << 10, block_threads: 32, buffers: Some(32), ..NVIDIA };

fn client(capabilities: Capabilities) -> Client {
    gpu(GpuOptions { vendor_products: false, capabilities: Some(capabilities), ..GpuOptions::default() })
}

/// Parses the instructions of an entry computation, after the computations that it calls.
fn module(callees: &str, entry: &str) -> Module {
    let text = format!("HloModule test\n{callees}\nENTRY main {{\n{entry}\n}}");
    xlift::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn run(client: &Client, module: &Module, inputs: &[Literal]) -> Vec<Literal> {
    case::run(client, module, inputs).unwrap_or_else(|error| panic!("{error}\n{module}"))
}

/// An array of random integers from `-limit` to `limit`, converted to its type.
fn small_numbers(shape: &ArrayShape, limit: i32, rng: &mut Rng) -> Literal {
    let numbers = Vec::from_iter((0..shape.elements()).map(|_| rng.i32(-limit..=limit)));
    let integers = ArrayShape::new(ElementType::S32, &shape.dims);
    let convert = module("", &format!("x = {integers} parameter(0)\ny = {shape} convert(x)"));
    run(&Client::new(InterpBackend), &convert, &[Literal::new(&shape.dims, &numbers).unwrap()]).remove(0)
}

fn any_bits(shape: &ArrayShape, rng: &mut Rng) -> Literal {
    let bytes = Vec::from_iter((0..shape.elements() * shape.element.host_bytes()).map(|_| rng.u8(..)));
    Literal::from_bytes(shape.clone(), &bytes).unwrap()
}

/// Checks that each device runs a module with a kernel of this name, and gets the evaluator's bits.
fn check(kernel: &str, module: &Module, devices: &[Capabilities], input: impl FnMut(&ArrayShape) -> Literal) {
    let inputs = Vec::from_iter(module.parameters().into_iter().map(input));
    let expected = run(&Client::new(InterpBackend), module, &inputs);
    for &device in devices {
        let client = client(device);
        let kernels = client.dump(module, Stage::Kernel).unwrap();
        assert!(kernels.contains(kernel), "no {kernel} on {device:?} for {module}");
        for (number, (result, expected)) in run(&client, module, &inputs).iter().zip(&expected).enumerate() {
            let wrong = (0..expected.shape().elements()).find(|&index| result.bits(index) != expected.bits(index));
            assert_eq!(wrong, None, "the first wrong element of result {number} on {device:?} for {module}");
        }
    }
}
