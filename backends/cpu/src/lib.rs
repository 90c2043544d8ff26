//! The CPU backend of xlift.

pub mod loops;
