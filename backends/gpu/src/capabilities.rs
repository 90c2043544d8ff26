//! What the passes and the lowering know about a device.

use xlift_hlo::passes::Target;

use crate::ir::{Kernel, Type};

/// What fusion aims for. It is the same for every GPU.
pub const TARGET: Target = Target {
    fused_product_limit: 1 << 18,
    serial_work: 8 << 10,
    parallel_rows: 64,
    cache_bytes: 40 << 10,
    tile_bytes: None,
    claims: crate::library::claims,
};

/// What a device can do. Kernels use nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// How many neighbouring threads can shuffle and vote: a power of two, up to 32.
    pub subgroup: Option<usize>,
    /// Whether it computes in `f64`.
    pub f64: bool,
    /// Whether atomics take 64-bit cells.
    pub wide_atomics: bool,
    /// Whether it adds floats atomically.
    pub float_atomics: bool,
    /// Whether it has [`Stmt::MatrixMultiply`](crate::ir::Stmt::MatrixMultiply).
    pub mma: bool,
    /// The most shared memory of a block.
    pub shared_bytes: usize,
    /// The most threads of a block: a power of two.
    pub block_threads: usize,
    /// About how many threads run at once.
    pub resident_threads: usize,
    /// The most buffers of a launch. `None` when they are passed as a table of addresses, which may have any length
    /// and allows [`Memory::Picked`](crate::ir::Memory::Picked).
    pub buffers: Option<usize>,
}

impl Capabilities {
    /// NVIDIA's GPUs from sm_80 on. One value serves them all, so the order of a sum follows from the program alone.
    pub const NVIDIA: Self = Self {
        subgroup: Some(32),
        f64: true,
        wide_atomics: true,
        float_atomics: true,
        mma: true,
        shared_bytes: 48 << 10,
        block_threads: 1024,
        resident_threads: 256 << 10,
        buffers: None,
    };

    /// What a kernel needs that the device lacks, and no mapping can do without.
    pub(crate) fn lacks(&self, kernel: &Kernel) -> Option<String> {
        if !self.f64 && kernel.registers.contains(&Type::F64) {
            Some("f64 arithmetic, which the device lacks,".to_owned())
        } else if let Some(most) = self.buffers.filter(|&most| kernel.buffers > most) {
            Some(format!("kernel of {} arrays, where the device takes {most},", kernel.buffers))
        } else {
            (kernel.blocks > i32::MAX as usize).then(|| format!("grid of {} blocks", kernel.blocks))
        }
    }
}
