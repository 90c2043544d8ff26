//! Mapping kernels to launches.

use xlift_codegen::kernel::Kernel;
use xlift_hlo::{Error, Result};

use crate::{Capabilities, Routine};

pub fn launches(_: &Kernel, _: &Capabilities, _deterministic: bool) -> Result<Routine> {
    // PENDING gpu
    Err(Error::Internal("no mapping".into()))
}
