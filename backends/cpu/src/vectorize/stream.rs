//! Results too large for the caches. Writing past them saves reading the old contents first.

use xlift_codegen::kernel::{Action, Kernel, Nest};

use super::nest::NestWriter;
use crate::loops::{Class, Expr, IndexOp, Operand, Reg, Sum};

/// A larger result leaves the last cache before anything reads it.
const UNCACHED_BYTES: usize = 20 << 20;

/// Whether a kernel should write a buffer past the caches.
pub fn bypasses_caches(kernel: &Kernel, buffer: usize) -> bool {
    let (element, elements) = (kernel.buffers[buffer].element, kernel.buffers[buffer].elements);
    // Whole lines must be written one after another, or they reach memory in pieces.
    let is_in_order = |nest: &Nest| {
        let mut indices = nest.written().filter(|&(written, _)| written == buffer).peekable();
        let last = nest.axes.len().saturating_sub(1);
        indices.peek().is_none()
            || matches!(nest.action, Action::Stores(_)) && indices.all(|(_, index)| index.stride(last) == 1)
    };
    (kernel.inputs..kernel.inputs + kernel.outputs).contains(&buffer)
        && element.bits() >= 32
        && elements * element.host_bytes() >= UNCACHED_BYTES
        && kernel.nests.iter().all(|nest| is_in_order(nest) && nest.loaded().all(|(loaded, _)| loaded != buffer))
}

impl NestWriter<'_> {
    /// For a buffer that bypasses the caches, an index that is zero if it shares its memory with one that the nest
    /// loads. Its lines are then in the cache already.
    pub fn separation(&mut self, buffer: usize) -> Option<Reg> {
        let array = Some(self.arrays[buffer]).filter(|array| array.bypasses_caches)?;
        let mut least = self.builder.pure(Class::Index, Expr::Constant(1));
        for other in self.analysis.nest.loaded().map(|(loaded, _)| self.arrays[loaded]) {
            if other.elements * other.element.bits() == array.elements * array.element.bits() {
                let [ahead, behind] = [1, -1].map(|sign| {
                    let terms = [(array.start.base, sign), (other.start.base, -sign)].into_iter().collect();
                    self.builder.sum(Sum { terms, offset: 0 })
                });
                let distance = self.builder.index(IndexOp::Max, ahead, Operand::Reg(behind));
                least = self.builder.index(IndexOp::Min, least, Operand::Reg(distance));
            }
        }
        Some(least)
    }
}
