//! What the benchmarks share.

use std::time::{Duration, Instant};

use xlift::Result;

/// The median time of a call in microseconds, over at least five calls and this long, after one to warm up.
pub fn median(span: Duration, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    call()?;
    let (mut times, start) = (Vec::new(), Instant::now());
    while times.len() < 5 || start.elapsed() < span {
        let before = Instant::now();
        call()?;
        times.push(before.elapsed());
    }
    times.sort_unstable();
    Ok(times[times.len() / 2].as_secs_f64() * 1e6)
}
