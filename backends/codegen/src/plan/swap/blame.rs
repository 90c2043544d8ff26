//! What fills the device at a plan's peak, in the user's terms.

use xlift_hlo::{Location, MemorySpace, Module};

use crate::plan::{BufferId, Plan};

impl Plan {
    /// The buffers in device memory at the [peak](Self::peak), each with words on where its array came from. `module`
    /// is the one that was planned.
    pub fn arrays_at_peak(&self, module: &Module) -> Vec<(BufferId, String)> {
        let ((peak, _), lifetimes, outline) = (self.peak(), self.lifetimes(), self.outline());
        // A temporary holds what the last step up to the peak wrote there, and a result what the last of all did.
        let mut makers: Vec<Option<&Location>> = vec![None; self.buffers.len()];
        for (number, entry) in outline.iter().enumerate() {
            let source = entry.location().or_else(|| makers[entry.inputs.first()?.0]);
            for &output in &entry.outputs {
                if number <= peak || !self.is_temporary(output) || makers[output.0].is_none() {
                    makers[output.0] = source.or(makers[output.0]);
                }
            }
        }
        let is_there = |buffer: &BufferId| {
            let is_live = lifetimes[buffer.0].is_some_and(|(first, last)| (first..=last).contains(&peak));
            self.buffers[buffer.0].shape.memory == MemorySpace::Device && (is_live || !self.is_temporary(*buffer))
        };
        let homes = self.homes(module);
        let describe = |buffer: BufferId| {
            let maker = makers[buffer.0].filter(|location| **location != Location::default());
            let home = if self.is_temporary(buffer) { "temporary" } else { &homes[buffer.0] };
            (buffer, maker.map_or_else(|| home.to_owned(), |location| format!("{home}, from {location}")))
        };
        self.ids().filter(is_there).map(describe).collect()
    }
}
