//! Trains a small network to tell three spirals apart, with a training step that JAX exported.
//!
//! `cargo run --release --example spirals [BACKEND]`

use std::f32::consts::TAU;
use std::time::Instant;

use fastrand::Rng;
use xlift::{ArrayShape, Buffer, Client, Result};

const STEPS: usize = 2000;
const ARMS: i32 = 3;

fn main() -> Result<()> {
    let backend = std::env::args().nth(1);
    let client = Client::named(backend.as_deref().or(Client::backend_names().next()).unwrap_or_default())?;
    let start = Instant::now();
    let step = client.compile(&xlift::parse(include_str!("spirals.mlir"))?)?;
    println!("compiled for {} in {:.1?}", client.backend_name(), start.elapsed());

    // The step takes the weights, their velocities, some points and their labels.
    let mut random = Rng::with_seed(0);
    let (state_shapes, data_shapes) = step.parameters().split_at(step.aliases().len());
    let weights = state_shapes.len() / 2;
    let initial = |(number, shape)| initialize(&client, shape, number < weights, &mut random);
    let mut state = state_shapes.iter().enumerate().map(initial).collect::<Result<Vec<_>>>()?;

    let start = Instant::now();
    for number in 0..=STEPS {
        let batch = sample(&client, data_shapes[0].dims[0], &mut random)?;
        // The state is donated, so each step updates it in place.
        state = step.run_donating(state.iter_mut().map(Buffer::donate).chain(batch.iter().map(Buffer::lend)))?;
        let metrics = state.split_off(state_shapes.len());
        if number % 250 == 0 {
            let (loss, accuracy) = (metrics[0].to_vec::<f32>()?[0], metrics[1].to_vec::<f32>()?[0]);
            println!("step {number:4}  loss {loss:.4}  accuracy {:5.1}%", 100.0 * accuracy);
        }
    }
    println!("trained in {:.1?}", start.elapsed());
    Ok(())
}

/// Weight matrices start at random, with a variance of one over their inputs, and all else at zero.
fn initialize(client: &Client, shape: &ArrayShape, is_weight: bool, random: &mut Rng) -> Result<Buffer> {
    let limit = if is_weight && shape.rank() == 2 { (3.0 / shape.dims[0] as f32).sqrt() } else { 0.0 };
    let values: Vec<_> = (0..shape.elements()).map(|_| limit * (2.0 * random.f32() - 1.0)).collect();
    client.buffer(&shape.dims, &values)
}

/// Points near the arms of a spiral, and the arm of each.
fn sample(client: &Client, count: usize, random: &mut Rng) -> Result<[Buffer; 2]> {
    let labels: Vec<_> = (0..count).map(|_| random.i32(0..ARMS)).collect();
    let point = |&arm: &i32| {
        let along = random.f32();
        let (radius, angle) = (0.2 + 2.0 * along, TAU * (along + arm as f32 / ARMS as f32 + 0.15 * random.f32()));
        [radius * angle.cos(), radius * angle.sin()]
    };
    let points: Vec<_> = labels.iter().flat_map(point).collect();
    Ok([client.buffer(&[count, 2], &points)?, client.buffer(&[count], &labels)?])
}
