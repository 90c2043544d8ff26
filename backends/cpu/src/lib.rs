//! The CPU backend of xlift.

pub mod isa;
pub mod library;
pub mod loops;
pub mod threads;
