//! Programs that run on every backend, through the public API.

mod arrays;
#[path = "../backends/mod.rs"]
mod backends;
mod case;
mod complex;
mod composed;
mod control;
mod devices;
mod elementwise;
mod feeds;
mod gpu;
mod gpu_library;
#[cfg(target_os = "linux")]
mod guards;
mod host_calls;
mod indexing;
mod lacking;
mod mappings;
mod memory;
mod movement;
mod numerical;
mod products;
mod random;
mod reductions;
mod replicas;
mod running;
mod types;
mod vectors;

use backends::{backends, on_every_backend};
