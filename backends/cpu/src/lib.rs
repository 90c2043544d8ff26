//! The CPU backend of xlift.

pub mod cranelift;
pub mod isa;
pub mod library;
pub mod link;
pub mod loops;
pub mod threads;
pub mod wide;
