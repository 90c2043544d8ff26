//! The GPU's products, sorts and selections, against the evaluator.

mod products;
mod sorts;

use fastrand::Rng;
use xlift::{ArrayShape, Capabilities, Client, InterpBackend, Literal, Module, Stage};

use crate::arrays::{bits_of, from_bits};
use crate::case::{self, module};
use crate::lacking::client;

const NVIDIA: Capabilities = Capabilities::NVIDIA;
/// With one processor, small products take the tiles of large ones.
const NARROW: Capabilities = Capabilities { resident_threads: 1024, ..NVIDIA };
/// With small blocks, short rows take several tiles. Its indices are those of huge arrays.
const BARE: Capabilities = Capabilities {
    subgroup: None,
    mma: false,
    narrow_indices: false,
    shared_bytes: 16 << 10,
    block_threads: 32,
    buffers: Some(32),
    ..NVIDIA
};

fn run(client: &Client, module: &Module, inputs: &[Literal]) -> Vec<Literal> {
    case::run(client, module, inputs).unwrap_or_else(|error| panic!("{error}\n{module}"))
}

/// An array of random integers from `-limit` to `limit`, converted to its type.
fn small_numbers(shape: &ArrayShape, limit: i32, rng: &mut Rng) -> Literal {
    from_bits(shape, || bits_of(shape.element, rng.i32(-limit..=limit).into()))
}

fn any_bits(shape: &ArrayShape, rng: &mut Rng) -> Literal {
    from_bits(shape, || rng.u64(..))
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
