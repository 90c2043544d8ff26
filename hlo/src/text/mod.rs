//! XLA's HLO text syntax.
//!
//! A [`Module`] prints through `Display`, and [`read`] gives the same module back. Reading has two steps: `parse` makes
//! a tree that knows nothing of what ops mean, and `lower` builds computations from it.

mod lower;
mod parse;
mod print;
pub(crate) mod spelling;
#[cfg(test)]
pub(crate) mod tests;

use self::parse::Source;
use crate::{Module, Result};

/// Reads XLA's HLO text, as JAX or xlift prints it. `file_name` is only for locations and errors.
///
/// An instruction's location is its `metadata`, or its place in the text if that names no file. The location of an
/// error always starts with the place in the text.
///
/// ```
/// let module = xlift_hlo::text::read(
///     "HloModule tanh
///      ENTRY main {
///        x = f32[4]{0} parameter(0)
///        ROOT y = f32[4]{0} tanh(x)
///      }",
///     "tanh.hlo",
/// )?;
/// assert_eq!(xlift_hlo::text::read(&module.to_string(), "again.hlo")?, module);
/// # Ok::<(), xlift_hlo::Error>(())
/// ```
pub fn read(source: &str, file_name: &str) -> Result<Module> {
    let source = Source::new(source, file_name);
    lower::lower(&source, &parse::parse(&source)?)
}

/// Whether a text starts as HLO does, and so is not StableHLO.
pub fn is_hlo(source: &str) -> bool {
    let source = Source::new(source, "");
    let mut scanner = source.start();
    match scanner.name("") {
        Ok("HloModule" | "ENTRY") => true,
        Ok("module") | Err(_) => false,
        Ok(_) => scanner.at("{") || scanner.at("("),
    }
}
