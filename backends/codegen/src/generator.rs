//! The part of a backend that needs no device, and the code that it shows.

use std::fmt;

use rustc_hash::FxHashMap;
use xlift_hlo::passes::Target;
use xlift_hlo::{Error, Module, Result};

use crate::plan::Plan;

/// Plans modules and writes code for one kind of device.
pub trait Generator: Send + Sync {
    /// The name of its backend.
    fn backend(&self) -> &'static str;

    /// What the passes aim for.
    fn target(&self) -> &Target;

    /// What the passes start from, for a module as it was read.
    fn prepare(&self, module: &Module) -> Result<Module> {
        Ok(module.clone())
    }

    /// The plan that its backend runs.
    fn plan(&self, passed: &Passed) -> Result<Plan> {
        Plan::new(passed.fused)
    }

    /// The stages that it has listings of, in order.
    fn stages(&self) -> Vec<Stage>;

    /// The code of a module's plan at one of those, or [`Stage::missing_from`] its backend.
    fn listing(&self, module: &Module, plan: &Plan, stage: Stage) -> Result<Listing>;
}

/// A module that has been through the passes.
#[derive(Clone, Copy, Debug)]
pub struct Passed<'a> {
    /// As it was read.
    pub read: &'a Module,
    /// Just before fusion.
    pub unfused: &'a Module,
    /// After every pass.
    pub fused: &'a Module,
}

/// A form that a module takes on its way to runnable code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// HLO after all passes.
    Optimized,
    /// The schedule, with the place of each value in memory.
    Buffers,
    /// Kernel IR.
    Kernel,
    /// Cranelift IR.
    Clif,
    /// Machine code.
    Asm,
    /// The assembly language of NVIDIA's GPUs.
    Ptx,
    /// OpenCL C.
    OpenCl,
}

impl Stage {
    /// Every stage, in the order that they are reached.
    pub const ALL: &[Self] =
        &[Self::Optimized, Self::Buffers, Self::Kernel, Self::Clif, Self::Asm, Self::Ptx, Self::OpenCl];

    /// The name that users choose it by.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Optimized => "optimized",
            Self::Buffers => "buffers",
            Self::Kernel => "kernel",
            Self::Clif => "clif",
            Self::Asm => "asm",
            Self::Ptx => "ptx",
            Self::OpenCl => "opencl",
        }
    }

    /// The error of a backend that does not pass through this stage.
    pub fn missing_from(self, backend: &str) -> Error {
        Error::InvalidArgument(format!("the {backend} backend has no `{self}` stage"))
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The code of a program at one stage.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// Each piece of code.
    pub sections: Vec<Section>,
    /// What another compiler is given, if the stage is that. Its comments start with `//`.
    pub source: Option<String>,
}

/// The code of one kernel, or of a part of the program that calls kernels.
#[derive(Clone, Debug)]
pub struct Section {
    /// Its name, which no other in its listing has.
    pub name: String,
    /// The code.
    pub text: String,
    /// The steps that run it, by their numbers in the plan's [outline](Plan::outline).
    pub steps: Vec<usize>,
}

impl Listing {
    /// Pieces of code by name. Each is run by the steps of that name, or of the names that it joins with `+`.
    pub fn named(plan: &Plan, pieces: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut steps = FxHashMap::<String, Vec<usize>>::default();
        plan.outline().into_iter().enumerate().for_each(|(number, it)| steps.entry(it.name).or_default().push(number));
        let section = |(name, text): (String, String)| {
            let steps = name.split('+').filter_map(|name| steps.get(name)).flatten().copied().collect();
            Section { steps, name, text }
        };
        Self { sections: pieces.into_iter().map(section).collect(), source: None }
    }
}
