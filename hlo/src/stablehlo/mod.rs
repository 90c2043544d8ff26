//! Reading StableHLO.
//!
//! A reader turns one encoding into the generic op tree of [`tree`], which has no trace of that encoding's syntax. One
//! importer turns the tree into HLO.

mod dense;
mod import;
mod locations;
mod opcode;
#[cfg(test)]
mod tests;
mod text;
mod tree;

use crate::{Module, Result};

/// Reads StableHLO text, in its pretty or generic form. `file_name` is only for locations and errors.
///
/// The entry is the function `main`, or else the only public one. An instruction's location is its op's `loc(...)`, or
/// the op's place in the text if that names no file. The location of an error always starts with the place in the text.
///
/// ```
/// let module = xlift_hlo::stablehlo::read_text(
///     "func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
///        %y = stablehlo.tanh %x : tensor<4xf32>
///        return %y : tensor<4xf32>
///      }",
///     "tanh.mlir",
/// )?;
/// assert_eq!(module.results()[0].to_string(), "f32[4]");
/// # Ok::<(), xlift_hlo::Error>(())
/// ```
pub fn read_text(source: &str, file_name: &str) -> Result<Module> {
    import::import(&text::parse(source, file_name)?)
}
