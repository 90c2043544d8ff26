//! A compiled program: a plan, and the launches of each of its steps.

use std::collections::hash_map::Entry;
use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use xlift_codegen::kernel::Function;
use xlift_codegen::library::LibraryCall;
use xlift_codegen::plan::{Plan, Step};
use xlift_hlo::{Error, Location, Result};

use crate::ir::Kernel;
use crate::{Capabilities, library, map};

/// The memory that a launch gives its kernel as one buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// The step's buffer of this number.
    Step(usize),
    /// This offset in the run's workspace, whose contents are unspecified when a step starts.
    Workspace(usize),
}

/// One run of a kernel over its grid. It sees all that earlier launches wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The kernel's position in [`Program::kernels`], or until it is in a program, in [`Routine::kernels`].
    pub kernel: usize,
    /// Its buffers.
    pub buffers: Vec<Argument>,
    /// Its scalars.
    pub scalars: Vec<u32>,
}

/// The launches that perform one step.
#[derive(Clone, Debug, Default)]
pub struct Routine {
    /// The kernels that they run.
    pub kernels: Vec<Kernel>,
    /// The launches, in order.
    pub launches: Vec<Launch>,
    /// How much workspace they use.
    pub workspace_bytes: usize,
}

impl Routine {
    /// Sets aside some workspace.
    pub fn workspace(&mut self, bytes: usize) -> Argument {
        let offset = self.workspace_bytes;
        self.workspace_bytes += bytes.next_multiple_of(Plan::ALIGNMENT);
        Argument::Workspace(offset)
    }

    /// Adds a kernel that may be launched many times, and returns its number.
    pub fn add(&mut self, kernel: Kernel) -> usize {
        self.kernels.push(kernel);
        self.kernels.len() - 1
    }

    /// Adds a kernel with no scalars, and one launch of it.
    pub fn launch(&mut self, kernel: Kernel, buffers: impl IntoIterator<Item = Argument>) {
        let kernel = self.add(kernel);
        self.launches.push(Launch { kernel, buffers: buffers.into_iter().collect(), scalars: Vec::new() });
    }

    /// Adds the launches of another routine, whose step has these buffers.
    pub fn include(&mut self, other: Self, buffers: &[Argument]) {
        for mut launch in other.launches {
            launch.kernel += self.kernels.len();
            for buffer in &mut launch.buffers {
                *buffer = match *buffer {
                    Argument::Step(number) => buffers[number],
                    Argument::Workspace(offset) => Argument::Workspace(self.workspace_bytes + offset),
                };
            }
            self.launches.push(launch);
        }
        self.kernels.extend(other.kernels);
        self.workspace(other.workspace_bytes);
    }
}

/// All that a GPU needs to run a module.
#[derive(Clone, Debug)]
pub struct Program {
    /// The steps and the buffers.
    pub plan: Plan,
    /// The kernels, whose names are distinct identifiers.
    pub kernels: Vec<Kernel>,
    /// The size of a run's workspace, which its steps use in turn.
    pub workspace_bytes: usize,
    fusions: FxHashMap<usize, Vec<Launch>>,
    calls: FxHashMap<(LibraryCall, Option<Arc<Function>>), Vec<Launch>>,
}

impl Program {
    /// Maps the plan of a module that was optimized for [`TARGET`](crate::TARGET). If `deterministic`, every scatter
    /// gives the result of applying its updates in index order.
    pub fn new(plan: Plan, capabilities: &Capabilities, deterministic: bool) -> Result<Self> {
        if let Some(fault) = capabilities.fault() {
            return Err(Error::InvalidArgument(format!("no kernel can run on the device: {fault}")));
        }
        let (mut kernels, mut workspace_bytes) = (Vec::new(), 0);
        let mut link = |mut routine: Routine, location: &Location| {
            routine.launches.iter_mut().for_each(|launch| launch.kernel += kernels.len());
            for mut kernel in routine.kernels {
                if kernel.blocks > i32::MAX as usize {
                    let what = format!("grid of {} blocks", kernel.blocks);
                    return Err(Error::Unsupported { what, location: location.clone() });
                }
                kernel.emulate(capabilities);
                kernels.push(Kernel { name: format!("{}_{}", kernel.name, kernels.len()), ..kernel });
            }
            workspace_bytes = workspace_bytes.max(routine.workspace_bytes);
            Ok(routine.launches)
        };
        let (mut steps, mut fusions, mut calls) = (Vec::new(), FxHashMap::default(), FxHashMap::default());
        plan.for_each_step(|step| steps.push(step));
        for step in steps {
            match step {
                Step::Kernel(number, _, origin) => {
                    if let Entry::Vacant(entry) = fusions.entry(*number) {
                        entry.insert(link(
                            map::launches(&plan.kernels[*number], capabilities, deterministic)?,
                            &origin.location,
                        )?);
                    }
                }
                Step::Library(call, comparator, _, origin) => {
                    if let Entry::Vacant(entry) = calls.entry((call.clone(), comparator.clone())) {
                        entry.insert(link(
                            library::launches(call, comparator.as_deref(), capabilities)?,
                            &origin.location,
                        )?);
                    }
                }
                _ => {}
            }
        }
        Ok(Self { plan, kernels, workspace_bytes, fusions, calls })
    }

    /// The launches of a kernel step or a library step of the plan. Other steps have none.
    pub fn launches(&self, step: &Step) -> &[Launch] {
        match step {
            Step::Kernel(number, ..) => &self.fusions[number],
            Step::Library(call, comparator, ..) => &self.calls[&(call.clone(), comparator.clone())],
            _ => &[],
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kernels.iter().try_for_each(|kernel| kernel.fmt(f))
    }
}
