//! The arena with [guard pages](Guard), where nothing shares memory, so that each buffer can have its own fences.

use rustc_hash::FxHashMap;
use xlift_codegen::plan::{BufferId, Plan};
use xlift_transfer::{Guard, Partition};

/// The arena of a run, or of a thread's iterations. Each thing gets its place when the program first names it.
#[derive(Default)]
pub(super) struct Guarded {
    pub memory: Partition,
    buffers: FxHashMap<BufferId, usize>,
    /// The place of each packed operand, by the offset that it has otherwise.
    pub packed: FxHashMap<usize, usize>,
}

impl Guarded {
    /// An empty arena, if guard pages are on.
    pub fn chosen() -> Option<Self> {
        Guard::chosen().map(|_| Self::default())
    }

    /// The arena of an iteration, which still finds what was packed in this one.
    pub fn inner(&self) -> Self {
        Self { packed: self.packed.clone(), ..Self::default() }
    }

    pub fn offset(&mut self, plan: &Plan, buffer: BufferId) -> usize {
        *self.buffers.entry(buffer).or_insert_with(|| self.memory.add(plan.bytes(buffer)))
    }
}
