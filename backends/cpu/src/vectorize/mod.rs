//! From kernel IR to loop IR: tiles, vector lanes, unrolling and addresses.

mod across;
mod arithmetic;
mod fold;
mod memory;
mod nest;
mod owned;
mod packed;
mod points;
mod prefetch;
mod scatter;
mod strategy;
mod stream;
mod strided;
mod tiling;
mod unroll;

pub use arithmetic::call;
pub use memory::cell;
pub use tiling::{Tiles, Tiling, task_count};
