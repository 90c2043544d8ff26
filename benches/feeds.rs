//! The fixed costs and the bandwidth of moving data: `cargo bench --bench feeds`.

mod timing;

use std::hint::black_box;
use std::thread;
use std::time::Duration;

use xlift::{ArrayShape, Client, ElementType, Executable, FeedArray, HostArray, Result};

/// The elements of a large array: 16 MiB.
const LARGE: usize = 4 << 20;

/// The median time in seconds of one of the `count` repetitions that `work` makes.
fn seconds_each(count: usize, mut work: impl FnMut(usize) -> Result<()>) -> Result<f64> {
    Ok(timing::median(Duration::ZERO, || work(count))? / 1e6 / count as f64)
}

/// A loop that moves as many `f32[length]` from the infeed to the outfeed as its argument says.
fn echo(client: &Client, length: usize) -> Result<Executable> {
    client.compile(&xlift::parse(&format!(
        r#"!n = tensor<i32> !x = tensor<{length}xf32> !t = !stablehlo.token
        func.func @main(%count: !n, %start: !t) -> !t {{
          %one = stablehlo.constant dense<1> : !n
          %end:2 = stablehlo.while(%left = %count, %token = %start) : !n, !t cond {{
            %more = stablehlo.compare GE, %left, %one : (!n, !n) -> tensor<i1>
            stablehlo.return %more : tensor<i1>
          }} do {{
            %x, %read = "stablehlo.infeed"(%token) : (!t) -> (!x, !t)
            %written = "stablehlo.outfeed"(%x, %read) : (!x, !t) -> !t
            %next = stablehlo.subtract %left, %one : !n
            stablehlo.return %next, %written : !n, !t
          }}
          return %end#1 : !t
        }}"#
    ))?)
}

/// The time for one item to go from a producer's slice, through the loop, to a consumer.
fn item_seconds(client: &Client, length: usize, count: usize) -> Result<f64> {
    let (program, values) = (echo(client, length)?, vec![1f32; length]);
    seconds_each(count, |count| {
        thread::scope(|scope| {
            let producer = scope
                .spawn(|| (0..count).try_for_each(|_| client.infeed().push(&[FeedArray::new(&[length], &values)?])));
            let consumer = scope.spawn(|| (0..count).try_for_each(|_| client.outfeed().pop().map(drop)));
            program.run([&client.buffer(&[], &[count as i32])?])?;
            [producer, consumer].into_iter().try_for_each(|thread| thread.join().expect("it does not panic"))
        })
    })
}

fn main() -> Result<()> {
    let client = Client::cpu()?;
    println!("small items        {:.0} a second through a compiled loop", 1.0 / item_seconds(&client, 4, 200_000)?);

    let (source, mut target) = (vec![1u8; 4 * LARGE], vec![2u8; 4 * LARGE]);
    let memcpy = seconds_each(20, |count| {
        (0..count).for_each(|_| black_box(&mut target).copy_from_slice(black_box(&source)));
        Ok(())
    })?;
    let report = |name: &str, bytes: usize, seconds: f64| {
        let rate = bytes as f64 / seconds;
        println!("{name:18} {:.2} GB/s, {:.2} of memcpy", rate / 1e9, rate * memcpy / source.len() as f64);
    };
    report("memcpy", source.len(), memcpy);
    // Each item crosses twice: into the program, and out of it.
    report("large items in+out", 2 * source.len(), item_seconds(&client, LARGE, 40)?);
    let (square, side) = (ArrayShape::new(ElementType::F32, &[LARGE.isqrt(); 2]), 4 * LARGE.isqrt() as isize);
    for (name, strides) in [("dense upload", [side, 4]), ("transposed upload", [4, side])] {
        let array = HostArray::strided(&square, &source, 0, &strides)?;
        report(
            name,
            source.len(),
            seconds_each(10, |count| (0..count).try_for_each(|_| client.upload(&array).map(drop)))?,
        );
    }

    let add =
        client.compile(&xlift::parse("HloModule add ENTRY main { x = f32[4] parameter(0)  y = f32[4] add(x, x) }")?)?;
    let x = client.buffer(&[4], &[1f32; 4])?;
    let run = seconds_each(1_000_000, |count| (0..count).try_for_each(|_| add.run([&x]).map(black_box).map(drop)))?;
    println!("small program      {:.0} ns a run", run * 1e9);
    Ok(())
}
