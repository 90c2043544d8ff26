//! What xlift's GPU backends share: mapping kernels to grids, and stepping through a program. It knows no one language
//! or driver.

mod bundle;
mod capabilities;
mod devices;
mod draft;
mod fit;
mod generator;
pub mod ir;
mod library;
mod map;
mod program;
pub mod run;

pub use capabilities::Capabilities;
use capabilities::TARGET;
pub use devices::{DeviceSummary, no_such_device, unavailable};
pub use generator::GpuGenerator;
use program::{Argument, Launch, Program, Routine};
