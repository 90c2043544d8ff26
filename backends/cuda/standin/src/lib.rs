//! A stand-in for the CUDA driver library, for tests. It interprets PTX text and reports what a GPU would let pass.
//!
//! The crate is built twice over: as the shared library that `cudarc` loads, and as the Rust library through which a
//! test loads it ([`install`]) and questions it ([`Standin`]).

mod alu;
mod driver;
mod harness;
mod lanes;
mod machine;
mod memory;
mod ptx;

pub use harness::{Live, Standin, install, isolated};
