//! What xlift's GPU backends share: mapping kernels to grids, and stepping through a program. It knows no one language
//! or driver.

mod capabilities;
mod draft;
mod generator;
pub mod ir;
pub mod library;
mod map;
mod program;
pub mod run;

pub use capabilities::{Capabilities, TARGET};
pub use generator::GpuGenerator;
pub use program::{Argument, Launch, Program, Routine};
