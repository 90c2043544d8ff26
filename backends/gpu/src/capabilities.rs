//! What the passes and the lowering know about a device.

use xlift_hlo::passes::Target;

use crate::ir::Type;

/// What fusion aims for. It is the same for every GPU.
pub const TARGET: Target = Target {
    fused_product_limit: 1 << 18,
    short_product_limit: usize::MAX,
    product_reads: |stored, multiplied| stored == multiplied && stored.is_float(),
    steady_matrices: 0..0,
    serial_work: 8 << 10,
    parallel_rows: 64,
    cache_bytes: 40 << 10,
    tile_bytes: None,
    recomputes: true,
    claims: crate::library::claims,
};

/// What a device can do. Kernels use nothing else, and emulate the floating-point ops that it lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// How many neighbouring threads can shuffle: a power of two, up to 32.
    pub subgroup: Option<usize>,
    /// Whether it computes in `f64`.
    pub f64: bool,
    /// Whether its `f32` ops keep subnormals.
    pub subnormals: bool,
    /// Whether it rounds `f32` quotients and square roots correctly.
    pub exact_division: bool,
    /// Whether it multiplies and adds `f32`s with one rounding.
    pub fma: bool,
    /// Whether atomics take 64-bit cells.
    pub wide_atomics: bool,
    /// Whether it adds floats atomically.
    pub float_atomics: bool,
    /// Whether it has [`Stmt::MatrixMultiply`](crate::ir::Stmt::MatrixMultiply).
    pub mma: bool,
    /// Whether indices have 32 bits where that is enough. Tests turn it off, to run on small arrays the code of huge ones.
    pub narrow_indices: bool,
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
        subnormals: true,
        exact_division: true,
        fma: true,
        wide_atomics: true,
        float_atomics: true,
        mma: true,
        narrow_indices: true,
        shared_bytes: 48 << 10,
        block_threads: 1024,
        resident_threads: 256 << 10,
        buffers: None,
    };

    /// What both can do.
    pub fn within(&self, other: &Self) -> Self {
        Self {
            subgroup: self.subgroup.min(other.subgroup),
            f64: self.f64 && other.f64,
            subnormals: self.subnormals && other.subnormals,
            exact_division: self.exact_division && other.exact_division,
            fma: self.fma && other.fma,
            wide_atomics: self.wide_atomics && other.wide_atomics,
            float_atomics: self.float_atomics && other.float_atomics,
            mma: self.mma && other.mma,
            narrow_indices: self.narrow_indices && other.narrow_indices,
            shared_bytes: self.shared_bytes.min(other.shared_bytes),
            block_threads: self.block_threads.min(other.block_threads),
            resident_threads: self.resident_threads.min(other.resident_threads),
            buffers: self.buffers.into_iter().chain(other.buffers).min(),
        }
    }

    /// What no mapping can do without, if the device lacks any of it.
    pub fn fault(&self) -> Option<&'static str> {
        let faults = [
            (self.block_threads < 32 || !self.block_threads.is_power_of_two(), "it has no blocks of 32 threads"),
            (self.shared_bytes < 16 << 10, "it has under 16 KiB of shared memory"),
            (self.resident_threads < self.block_threads, "it runs less than a block at once"),
            (self.buffers.is_some_and(|most| most < 15), "its kernels take fewer than 15 arrays"),
        ];
        faults.into_iter().find_map(|(holds, fault)| holds.then_some(fault))
    }

    /// The threads of a block that has enough to do. Each may then have all the registers that a thread can name.
    pub(crate) fn full_block(&self) -> usize {
        self.block_threads.min(256)
    }

    /// The type that indexes this many elements.
    pub(crate) fn index_type(&self, elements: usize) -> Type {
        if self.narrow_indices && elements < 1 << 30 { Type::I32 } else { Type::I64 }
    }

    /// Whether the device's own ops serve for a type.
    pub(crate) fn computes(&self, ty: Type) -> bool {
        match ty {
            Type::F32 => self.subnormals,
            Type::F64 => self.f64,
            _ => true,
        }
    }
}
