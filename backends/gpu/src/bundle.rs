//! Kernels with more buffers than a launch can pass. The smallest are moved into the workspace, which is passed once.

use xlift_hlo::ElementType;

use crate::draft::Draft;
use crate::ir::{Kernel, Memory, Stmt};
use crate::{Argument, Capabilities, Launch, Routine};

/// The offset of a buffer in the workspace. If it is a step's, also the buffer, and how many words it has.
struct Berth {
    offset: usize,
    copied: Option<(Argument, usize)>,
}

impl Routine {
    /// Leaves no kernel with more buffers than the device takes, given the bytes of each buffer of the step.
    pub(crate) fn bundle(&mut self, capabilities: &Capabilities, bytes: impl Fn(usize) -> usize) {
        let Some(most) = capabilities.buffers else { return };
        for number in 0..self.kernels.len() {
            if self.kernels[number].buffers > most {
                self.bundle_kernel(number, most, capabilities, &bytes);
            }
        }
    }

    fn bundle_kernel(
        &mut self,
        number: usize,
        most: usize,
        capabilities: &Capabilities,
        bytes: &dyn Fn(usize) -> usize,
    ) {
        let launches = Vec::from_iter(self.launches.iter().filter(|launch| launch.kernel == number).cloned());
        let Some(Launch { buffers, .. }) = launches.first() else { return };
        // An offset becomes part of the code, so it must be the same in every launch.
        let is_steady = |&position: &usize| launches.iter().all(|launch| launch.buffers[position] == buffers[position]);
        let mut moved = Vec::from_iter((0..buffers.len()).filter(is_steady));
        moved.sort_by_key(|&position| if let Argument::Step(buffer) = buffers[position] { bytes(buffer) } else { 0 });
        let mut berths = Vec::from_iter(buffers.iter().map(|_| None));
        for position in moved.into_iter().take(buffers.len() + 1 - most) {
            berths[position] = Some(match buffers[position] {
                Argument::Workspace(offset) => Berth { offset, copied: None },
                argument @ Argument::Step(buffer) => {
                    let offset = self.workspace_bytes;
                    self.workspace(bytes(buffer));
                    Berth { offset, copied: Some((argument, bytes(buffer).div_ceil(4))) }
                }
            });
        }
        let is_written = redirect(&mut self.kernels[number], &berths);

        // A result is copied in as well, since the kernel may update only part of it.
        let [before, after] = [false, true].map(|is_return| {
            let wanted = berths.iter().zip(&is_written).filter(|&(_, &is_written)| is_written || !is_return);
            let wanted =
                Vec::from_iter(wanted.filter_map(|(berth, _)| berth.as_ref().filter(|it| it.copied.is_some())));
            Vec::from_iter(wanted.chunks(most - 1).map(|berths| self.copier(berths, is_return, capabilities)))
        });
        for mut launch in std::mem::take(&mut self.launches) {
            if launch.kernel != number {
                self.launches.push(launch);
                continue;
            }
            let kept = launch.buffers.iter().zip(&berths).filter(|(_, berth)| berth.is_none()).map(|(&kept, _)| kept);
            launch.buffers = [Argument::Workspace(0)].into_iter().chain(kept).collect();
            self.launches.extend(before.iter().cloned().chain([launch]).chain(after.iter().cloned()));
        }
    }

    /// Adds a kernel that copies buffers to their berths, or back.
    fn copier(&mut self, berths: &[&Berth], is_return: bool, capabilities: &Capabilities) -> Launch {
        let (b, ty) = (&Draft::new(capabilities.full_block()), capabilities.index_type(self.workspace_bytes / 4));
        let copies =
            || berths.iter().flat_map(|berth| berth.copied.map(|(buffer, words)| (buffer, berth.offset, words)));
        let longest = copies().map(|(.., words)| words).fold(1, usize::max);
        let blocks = longest.min(capabilities.resident_threads).div_ceil(b.threads());
        let workspace = b.array(Argument::Workspace(0), ElementType::U32);
        for (buffer, offset, words) in copies() {
            let array = b.array(buffer, ElementType::U32);
            b.for_range(b.block().to(ty) * b.threads() + b.thread().to(ty), words, blocks * b.threads(), |word| {
                match is_return {
                    true => array.store(word, workspace.load(word + offset / 4)),
                    false => workspace.store(word + offset / 4, array.load(word)),
                }
            });
        }
        Launch { kernel: self.add(b.finish("bundle", blocks)), buffers: b.buffers(), scalars: Vec::new() }
    }
}

/// Makes a kernel take the workspace, and then the buffers that have no berth. Returns which of the old it writes.
fn redirect(kernel: &mut Kernel, berths: &[Option<Berth>]) -> Vec<bool> {
    kernel.buffers = 1;
    let place = |berth: &Option<Berth>| match berth {
        Some(berth) => (0, berth.offset),
        None => {
            kernel.buffers += 1;
            (kernel.buffers - 1, 0)
        }
    };
    let (places, mut is_written) = (Vec::from_iter(berths.iter().map(place)), vec![false; berths.len()]);
    let mut blocks = vec![&mut kernel.body];
    while let Some(block) = blocks.pop() {
        for statement in block {
            let writes = !matches!(statement, Stmt::Load(..));
            if let Stmt::Load(_, address, _) | Stmt::Store(address, ..) | Stmt::Atomic(_, _, address, _) = statement
                && let Memory::Buffer(old) = address.memory
            {
                is_written[old] |= writes;
                address.memory = Memory::Buffer(places[old].0);
                address.offset += places[old].1 as i64;
            }
            blocks.extend(statement.blocks_mut());
        }
    }
    is_written
}
