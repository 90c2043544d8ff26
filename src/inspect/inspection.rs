//! A module at each stage of compiling.

use std::fmt::Write;
use std::sync::{Arc, OnceLock};

use xlift_codegen::plan::{Entry, Plan};
use xlift_codegen::{Generator, Listing, Passed, Section};
use xlift_hlo::passes::Trail;

use super::{Passes, one_line};
use crate::devices::not_a_gpu;
use crate::{Backend, Client, Error, GpuOptions, Module, Result, Stage};

type Constructor = fn(GpuOptions) -> Box<dyn Generator>;

/// The backends that would need a device, each with the stage that only it has.
const DEVICELESS: &[(&str, Stage, Constructor)] = &[
    ("cuda", Stage::Ptx, |options| Box::new(xlift_cuda::generator(options))),
    ("opencl", Stage::OpenCl, |options| Box::new(xlift_opencl::generator(options))),
];

enum Compiler {
    Open(Arc<dyn Backend>),
    Deviceless(Box<dyn Generator>),
}

/// What a backend makes of a module, and why. Stages are worked out when they are first asked for.
///
/// ```
/// use xlift::inspect::{Inspection, Passes};
///
/// let module = xlift::parse(
///     "func.func @main(%x: tensor<64xf32>) -> tensor<64xf32> { return %x : tensor<64xf32> }",
/// )?;
/// let inspection = Inspection::new("cuda", &module, &Passes::default())?;
/// assert!(inspection.text(xlift::Stage::Buffers)?.contains("result 0 is parameter 0 unchanged"));
/// # Ok::<(), xlift::Error>(())
/// ```
pub struct Inspection {
    compiler: Compiler,
    pub(super) module: Module,
    passes: Passes,
    trail: OnceLock<Result<Trail>>,
    plan: OnceLock<Result<Plan>>,
}

impl Client {
    /// What this client's backend makes of a module with these passes.
    pub fn inspect(&self, module: &Module, passes: &Passes) -> Result<Inspection> {
        Inspection::with(Compiler::Open(self.backend.clone()), module, passes)
    }
}

impl Inspection {
    /// As [`Client::inspect`] on the backend of this name, but with no need of its device.
    pub fn new(backend: &str, module: &Module, passes: &Passes) -> Result<Self> {
        match DEVICELESS.iter().any(|(name, ..)| *name == backend) {
            true => Self::for_gpu(backend, GpuOptions::from_env()?, module, passes),
            false => Client::named(backend)?.inspect(module, passes),
        }
    }

    /// The same for a GPU backend with these options, such as a memory limit.
    pub fn for_gpu(backend: &str, options: GpuOptions, module: &Module, passes: &Passes) -> Result<Self> {
        let (.., construct) =
            DEVICELESS.iter().find(|(name, ..)| *name == backend).ok_or_else(|| not_a_gpu(backend))?;
        Self::with(Compiler::Deviceless(construct(options)), module, passes)
    }

    /// The backend for GPUs that alone has this stage, if there is one.
    pub fn backend_for(stage: Stage) -> Option<&'static str> {
        DEVICELESS.iter().find(|(_, own, _)| *own == stage).map(|&(name, ..)| name)
    }

    fn with(compiler: Compiler, module: &Module, passes: &Passes) -> Result<Self> {
        xlift_hlo::verify(module)?;
        let (module, passes) = (module.clone(), passes.clone());
        Ok(Self { compiler, module, passes, trail: OnceLock::new(), plan: OnceLock::new() })
    }

    /// The name of the backend.
    pub fn backend(&self) -> &'static str {
        match &self.compiler {
            Compiler::Open(backend) => backend.name(),
            Compiler::Deviceless(generator) => generator.backend(),
        }
    }

    /// The text at one stage. The module as it was read is its own `to_string`.
    pub fn text(&self, stage: Stage) -> Result<String> {
        self.generator().ok_or_else(|| stage.missing_from(self.backend()))?;
        match stage {
            Stage::Optimized => Ok(self.trail()?.end().to_string()),
            Stage::Buffers => Ok(self.plan()?.describe(self.trail()?.end()).to_string()),
            _ => {
                let Listing { sections, source } = self.listing(stage)?;
                let outline = self.plan()?.outline();
                let Some(source) = source else { return Ok(write_sections(&sections, &outline)) };
                let headings: String = sections.iter().map(|section| heading(section, &outline)).collect();
                // Other compilers read this: some take only ASCII, and in C a line can continue on the next.
                let plain = headings.replace(|c: char| !c.is_ascii() || matches!(c, '\\' | '?'), "_");
                Ok(plain.lines().map(|line| format!("// {}\n", line.replacen("// ", "", 1))).collect::<String>()
                    + &source)
            }
        }
    }

    /// The code of one kernel at a stage that has code. Its name is as in [`Stage::Buffers`], such as `kernel3`, or
    /// that of a section of the stage.
    pub fn kernel_text(&self, stage: Stage, kernel: &str) -> Result<String> {
        let (mut sections, outline) = (self.listing(stage)?.sections, self.plan()?.outline());
        sections.retain(|it| it.name == kernel || it.steps.iter().any(|&step| outline[step].name == kernel));
        let missing = match outline.iter().find(|entry| entry.name == kernel) {
            _ if !sections.is_empty() => return Ok(write_sections(&sections, &outline)),
            Some(entry) if entry.kind == "kernel" => format!("`{kernel}` is so small that it is part of `program`"),
            Some(_) => format!("`{kernel}` is no kernel, and no code is generated for it"),
            None => format!("the program has no kernel `{kernel}`: the `buffers` stage lists them"),
        };
        Err(Error::InvalidArgument(missing))
    }

    pub(super) fn generator(&self) -> Option<&dyn Generator> {
        match &self.compiler {
            Compiler::Open(backend) => backend.generator(),
            Compiler::Deviceless(generator) => Some(&**generator),
        }
    }

    fn needed_generator(&self) -> Result<&dyn Generator> {
        let none =
            || format!("the {} backend runs a program as it was read, with no passes or kernels", self.backend());
        self.generator().ok_or_else(|| Error::InvalidArgument(none()))
    }

    pub(super) fn trail(&self) -> Result<&Trail> {
        let trail = || {
            let generator = self.needed_generator()?;
            Trail::new(&generator.prepare(&self.module)?, generator.target(), &self.passes)
        };
        self.trail.get_or_init(trail).as_ref().map_err(Error::clone)
    }

    pub(super) fn plan(&self) -> Result<&Plan> {
        let plan = || {
            let (trail, fused) = (self.trail()?, self.trail()?.optimized("planning")?);
            let unfused = trail.outcomes.iter().rev().nth(1).map_or(&trail.start, |outcome| &outcome.module);
            self.needed_generator()?.plan(&Passed { read: &self.module, unfused, fused })
        };
        self.plan.get_or_init(plan).as_ref().map_err(Error::clone)
    }

    pub(super) fn listing(&self, stage: Stage) -> Result<Listing> {
        let generator = self.generator().filter(|generator| generator.stages().contains(&stage));
        generator.ok_or_else(|| stage.missing_from(self.backend()))?.listing(&self.module, self.plan()?, stage)
    }
}

fn write_sections(sections: &[Section], outline: &[Entry]) -> String {
    sections.iter().map(|section| heading(section, outline) + &section.text).collect::<Vec<_>>().join("\n")
}

/// A section's name, and the source lines of the steps that run it.
fn heading(section: &Section, outline: &[Entry]) -> String {
    let mut steps = indexmap::IndexMap::<String, Vec<String>>::new();
    for &step in &section.steps {
        steps.entry(outline[step].sources().unwrap_or_default()).or_default().push(step.to_string());
    }
    steps.iter().fold(format!("{}:\n", section.name), |mut text, (sources, numbers)| {
        let plural = if numbers.len() > 1 { "s" } else { "" };
        _ = writeln!(text, "{}", format!("  // step{plural} {} {}", numbers.join(", "), one_line(sources)).trim_end());
        text
    })
}
