//! XLA's HLO text syntax.

mod print;
pub(crate) mod spelling;

use crate::{Module, Result};

/// Reads XLA's HLO text, as JAX or xlift prints it. `file_name` is only for locations and errors.
pub fn read(_source: &str, _file_name: &str) -> Result<Module> {
    unimplemented!("PENDING hlotext")
}
