//! Times state ops and splits. `bench/tensorflow_state.py` prints the same cases for TensorFlow.
//!
//! `cargo bench --bench state`

mod timing;

use std::time::Duration;

use fastrand::Rng;
use xlift::ElementType::F32;
use xlift::{Buffer, Client, Result, Variable};

fn time(call: impl FnMut() -> Result<()>) -> Result<f64> {
    timing::median(Duration::from_millis(300), call)
}

/// A variable that is filled on the device, with no copy on the host.
fn table(client: &Client, dims: &[usize]) -> Result<Variable> {
    let table = client.variable("", F32, dims)?;
    client
        .function("fill", |graph, []| {
            graph.variable(&table).assign(graph.zeros(F32, dims) + 1);
            []
        })
        .call([])?;
    Ok(table)
}

fn ones(client: &Client, dims: &[usize]) -> Result<Buffer> {
    client.buffer(dims, &vec![1f32; dims.iter().product()])
}

fn scatter_add(client: &Client, rows: usize, width: usize, count: usize) -> Result<f64> {
    let (table, mut random) = (table(client, &[rows, width])?, Rng::with_seed(0));
    let indices = client.buffer(&[count], &(0..count).map(|_| random.i32(0..rows as i32)).collect::<Vec<_>>())?;
    let updates = ones(client, &[count, width])?;
    let update = client.function("update", |graph, [indices, updates]| {
        graph.variable(&table).scatter_add(indices, updates);
        []
    });
    time(|| update.call([&indices, &updates]).map(|[]| ()))
}

fn scatter_nd_add(client: &Client, side: usize, count: usize) -> Result<f64> {
    let (table, mut random) = (table(client, &[side, side])?, Rng::with_seed(0));
    let indices =
        client.buffer(&[count, 2], &(0..2 * count).map(|_| random.i32(0..side as i32)).collect::<Vec<_>>())?;
    let updates = ones(client, &[count])?;
    let update = client.function("update", |graph, [indices, updates]| {
        graph.variable(&table).scatter_nd_add(indices, updates);
        []
    });
    time(|| update.call([&indices, &updates]).map(|[]| ()))
}

/// Pieces that are alternately a half and one and a half times `width` wide.
fn split_v(client: &Client, rows: usize, width: usize, pieces: usize) -> Result<f64> {
    let sizes: Vec<_> = (0..pieces).map(|piece| (width / 2 + piece % 2 * width) as i64).collect();
    let (x, split) =
        (ones(client, &[rows, width * pieces])?, client.variadic_function("split", |_, x| x[0].split_sizes(1, &sizes)));
    time(|| split.call(&[&x]).map(drop))
}

/// The most memory that the process has had, where Linux says.
fn peak_bytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0)
}

fn main() -> Result<()> {
    let client = Client::cpu()?;
    for rows in [10_000, 10_000_000] {
        println!("1000 rows of 16 in {rows} rows: {:.1} us", scatter_add(&client, rows, 16, 1000)?);
    }
    if let Some(peak) = peak_bytes() {
        println!("peak memory: {:.3}x the variable", peak / (10_000_000.0 * 16.0 * 4.0));
    }
    for (rows, width, count) in [(1000, 8, 16), (100_000, 64, 1000), (1_000_000, 64, 100_000)] {
        println!("ScatterAdd {rows} {width} {count}: {:.1} us", scatter_add(&client, rows, width, count)?);
    }
    for (side, count) in [(32, 16), (1000, 10_000), (3000, 1_000_000)] {
        println!("ScatterNdAdd {side} {count}: {:.1} us", scatter_nd_add(&client, side, count)?);
    }
    for (rows, width, pieces) in [(8, 16, 2), (256, 8, 1000), (4096, 512, 4)] {
        println!("SplitV {rows} {width} {pieces}: {:.1} us", split_v(&client, rows, width, pieces)?);
    }
    Ok(())
}
