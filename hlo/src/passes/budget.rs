//! The limit on how large a pass may make a program.

use std::cell::Cell;

use crate::{Error, Location, Result};

/// The most instructions that a program may have, with every callee counted at each place that calls it. This bounds
/// the work of all later passes, which specialise loops and branches to their place.
const MAX_INSTRUCTIONS: usize = 2_000_000;

/// Counts the instructions that a pass has made, in all computations.
#[derive(Default)]
pub(super) struct Budget {
    spent: Cell<usize>,
}

impl Budget {
    /// Refuses a program that `growth` has made too large.
    pub fn spend(&self, instructions: usize, growth: &str, location: &Location) -> Result<()> {
        self.spent.update(|spent| spent + instructions);
        if self.spent.get() <= MAX_INSTRUCTIONS {
            return Ok(());
        }
        let what = format!("program of more than {MAX_INSTRUCTIONS} instructions once its {growth}");
        Err(Error::Unsupported { what, location: location.clone() })
    }
}
