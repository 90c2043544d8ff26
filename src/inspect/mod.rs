//! Looking inside the compiler: what it makes of a program and why, where a run spends its time, and where it goes wrong.

mod inspection;

pub use inspection::Inspection;
pub use xlift_hlo::passes::{Choice as Passes, pass_names};
