//! XLA's HLO text syntax.

mod attributes;
mod constant;
mod print;
mod syntax;
#[cfg(test)]
mod tests;

/// The target of the custom call that stands for `erf-inv`, for which XLA has no opcode.
const ERF_INV_TARGET: &str = "xlift.erf_inv";
