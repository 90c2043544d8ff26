//! PTX text for kernels in thread IR, for sm_80 and newer.
//!
//! Every rounding is named, so the assembler never contracts a multiply and an add, and nothing is approximate.

mod arithmetic;
mod division;
mod memory;
mod print;
mod select;
mod tree;

use xlift_gpu::ir::Kernel;

/// The most addresses that one launch passes: parameters may take 32,764 bytes, and the scalars need some.
pub const PASSED_BUFFERS: usize = 3072;
/// The entry that copies passed addresses to a table. It takes the table's address, and then theirs, a block for each.
pub const FILL_TABLE: &str = "fill_table";

/// Whether a kernel has too many buffers to pass. It is then given one address, of a table of theirs.
pub fn needs_table(kernel: &Kernel) -> bool {
    kernel.buffers > PASSED_BUFFERS
}

/// One module with an entry for each kernel.
pub fn module(kernels: &[&Kernel]) -> String {
    let filler = kernels.iter().any(|kernel| needs_table(kernel)).then(memory::table_filler);
    tree::Module(kernels.iter().map(|kernel| select::entry(kernel)).chain(filler).collect()).to_string()
}
