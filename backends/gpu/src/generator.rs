//! Plans and code for a kind of GPU, with no device open.

use xlift_codegen::plan::Plan;
use xlift_codegen::{Generator, Listing, Passed, Section, Stage};
use xlift_hlo::passes::{Target, mark_host_copies};
use xlift_hlo::{Module, Result};

use crate::fit::{Budget, fit};
use crate::ir::Kernel;
use crate::run::{Device, GpuOptions, Room};
use crate::{Capabilities, Program, TARGET};

/// Writes the code of a GPU backend. Every product has a kernel of ours in it.
#[derive(Clone, Copy, Debug)]
pub struct GpuGenerator {
    backend: &'static str,
    stage: Stage,
    source: fn(&[&Kernel]) -> String,
    capabilities: Capabilities,
    options: GpuOptions,
    room: Room,
}

impl GpuGenerator {
    /// A generator for devices of this kind and with these capabilities, or less if the options say so.
    pub fn new<D: Device>(device: Capabilities, options: GpuOptions) -> Self {
        let capabilities = options.capabilities.map_or(device, |held| held.within(&device));
        Self { backend: D::NAME, stage: D::STAGE, source: D::source, capabilities, options, room: Room::UNLIMITED }
    }

    /// The same for a device that has this much memory.
    pub(crate) fn within(self, room: Room) -> Self {
        Self { room, ..self }
    }

    /// The program of a module, while arrays take `used` bytes of the device.
    pub(crate) fn fit(&self, passed: &Passed, used: usize) -> Result<Program> {
        let room = Room { total: self.room.total.min(self.options.memory_limit.unwrap_or(usize::MAX)), ..self.room };
        fit(self, passed, self.options.swap.then_some(Budget { room, used }))
    }

    /// The kernels and launches of a plan.
    pub(crate) fn program(&self, plan: Plan) -> Result<Program> {
        Program::new(plan, &self.capabilities, self.options.deterministic)
    }
}

impl Generator for GpuGenerator {
    fn backend(&self) -> &'static str {
        self.backend
    }

    fn target(&self) -> &Target {
        &TARGET
    }

    fn prepare(&self, module: &Module) -> Result<Module> {
        mark_host_copies(module)
    }

    fn plan(&self, passed: &Passed) -> Result<Plan> {
        Ok(self.fit(passed, 0)?.plan)
    }

    fn stages(&self) -> Vec<Stage> {
        vec![Stage::Kernel, self.stage]
    }

    fn listing(&self, _: &Module, plan: &Plan, stage: Stage) -> Result<Listing> {
        if !self.stages().contains(&stage) {
            return Err(stage.missing_from(self.backend));
        }
        let (program, preamble) = (self.program(plan.clone())?, (self.source)(&[]));
        let section = |kernel: &Kernel| {
            let (whole, start) = match stage {
                Stage::Kernel => (kernel.to_string(), format!("{}:", kernel.name)),
                _ => ((self.source)(&[kernel]), preamble.clone()),
            };
            let text = whole.strip_prefix(&start).unwrap_or(&whole).trim_start().to_owned();
            Section { name: kernel.name.clone(), text, steps: Vec::new() }
        };
        let mut sections: Vec<_> = program.kernels.iter().map(section).collect();
        for (number, entry) in plan.outline().iter().enumerate() {
            program.launches(entry.step).iter().for_each(|launch| sections[launch.kernel].steps.push(number));
        }
        sections.iter_mut().for_each(|section| section.steps.dedup());
        let source = (stage == self.stage).then(|| (self.source)(&Vec::from_iter(&program.kernels)));
        Ok(Listing { sections, source })
    }
}
