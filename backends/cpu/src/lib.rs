//! The CPU backend of xlift: the whole program becomes native code.
//!
//! Kernels are tiled and vectorised into loop IR, which the wide emitter or Cranelift turns into machine code. The
//! schedule becomes one more procedure, which calls them directly and reaches Rust only for threads, library routines
//! and the host.

mod backend;
mod compile;
mod cranelift;
mod executable;
mod isa;
mod library;
mod link;
mod loops;
mod program;
mod runtime;
mod threads;
mod vectorize;
mod wide;

pub use backend::{CpuBackend, CpuOptions};
pub use isa::Isa;
