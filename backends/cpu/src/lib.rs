//! The CPU backend of xlift.

pub mod isa;
pub mod loops;
pub mod threads;
