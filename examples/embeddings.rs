//! Factorises a table of ratings into two embedding tables, inside one compiled loop.
//!
//! Batches arrive on the infeed, fused scatters update the rows that they touch, and the loss leaves on the outfeed.
//!
//! `cargo run --release --example embeddings`

use std::thread;

use fastrand::Rng;
use xlift::ElementType::{F32, S32};
use xlift::{ArrayShape, Client, FeedArray, Result};

const ROWS: usize = 2000;
const WIDTH: usize = 16;
const BATCH: usize = 256;
const REPORTS: i32 = 10;
const STEPS_PER_REPORT: i32 = 200;
const RATE: f32 = 0.1;

fn random_table(random: &mut Rng, scale: f32) -> Vec<f32> {
    (0..ROWS * WIDTH).map(|_| (random.f32() - 0.5) * scale).collect()
}

/// Pushes batches of `(user, item, rating)`, where a rating is the product of two hidden vectors.
fn feed_ratings(client: &Client, random: &mut Rng) -> Result<()> {
    let (tastes, traits) = (random_table(random, 2.0), random_table(random, 2.0));
    for _ in 0..REPORTS * STEPS_PER_REPORT {
        let [users, items] = [(); 2].map(|()| [(); BATCH].map(|()| random.i32(0..ROWS as i32)));
        let rate = |(user, item): (&i32, &i32)| {
            (0..4).map(|k| tastes[*user as usize * WIDTH + k] * traits[*item as usize * WIDTH + k]).sum()
        };
        let ratings: Vec<f32> = users.iter().zip(&items).map(rate).collect();
        client.infeed().push(&[
            FeedArray::new(&[BATCH], &users)?,
            FeedArray::new(&[BATCH], &items)?,
            FeedArray::new(&[BATCH], &ratings)?,
        ])?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let (client, mut random) = (Client::cpu()?, Rng::with_seed(1));
    let (users, items) =
        (client.variable("users", F32, &[ROWS, WIDTH])?, client.variable("items", F32, &[ROWS, WIDTH])?);
    for table in [&users, &items] {
        table.assign(client.buffer(&[ROWS, WIDTH], &random_table(&mut random, 0.3))?)?;
    }

    let train = client.function("train", |graph, []| {
        let (users, items) = (graph.variable(&users), graph.variable(&items));
        graph.repeat(graph.scalar(REPORTS), [], |_, []| {
            let [total] = graph.repeat(graph.scalar(STEPS_PER_REPORT), [graph.scalar(0f32)], |_, [total]| {
                let [user, item, rating] =
                    graph.infeed([S32, S32, F32].map(|element| ArrayShape::new(element, &[BATCH])));
                let (taste, traits) = (users.read().take(0, user), items.read().take(0, item));
                let error = ((taste * traits).sum(1) - rating).expand(1);
                users.scatter_sub(user, error * traits * RATE);
                items.scatter_sub(item, error * taste * RATE);
                [total + error.square().mean(..)]
            });
            graph.outfeed(&[total / STEPS_PER_REPORT]);
            []
        })
    });

    thread::scope(|scope| {
        let (run, feeder) = (scope.spawn(|| train.call([])), scope.spawn(|| feed_ratings(&client, &mut random)));
        for report in 1..=REPORTS {
            println!(
                "step {:4}: loss {:.5}",
                report * STEPS_PER_REPORT,
                client.outfeed().pop()?[0].as_slice::<f32>()?[0]
            );
        }
        feeder.join().expect("feeding does not panic").and(run.join().expect("a run does not panic").map(|[]| ()))
    })
}
