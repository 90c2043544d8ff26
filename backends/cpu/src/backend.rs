//! The CPU behind the `Backend` contract.

use std::num::NonZero;
use std::sync::Arc;
use std::{env, thread};

use xlift_codegen::plan::Plan;
use xlift_codegen::{Backend, Executable, Generator, Listing, Passed, Stage};
use xlift_hlo::passes::{Target, optimize};
use xlift_hlo::{Error, Module, Result};
use xlift_transfer::{HostTransferManager, TransferManager};

use crate::compile::{Machine, procedures};
use crate::cranelift;
use crate::executable::CpuExecutable;
use crate::isa::Isa;
use crate::link::Compiler;
use crate::loops::Procedure;
use crate::program::Layout;
use crate::threads::Team;

const NAME: &str = "cpu";
pub(crate) const MEMORY: HostTransferManager = HostTransferManager::new(NAME);

/// The same on every machine, so that fusion, and with it the order of sums, follows from the program alone.
pub(crate) const TARGET: Target = Target {
    fused_product_limit: 4096,
    short_product_limit: 32 << 10,
    product_reads: crate::library::contraction::reads,
    steady_matrices: 8 << 10..(1 << 20) + 1,
    serial_work: 16 << 10,
    parallel_rows: 8,
    cache_bytes: 256 << 10,
    tile_bytes: Some(256 << 10),
    recomputes: false,
    claims: crate::library::claims,
};

/// How a [`CpuBackend`] compiles and runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CpuOptions {
    /// The instructions that hot loops may use.
    pub isa: Isa,
    /// The most threads that work on one run, the caller's included.
    pub threads: usize,
}

impl CpuOptions {
    /// The most threads that can be asked for.
    pub const MAX_THREADS: usize = 1024;

    /// All that the machine has, unless `XLIFT_CPU_ISA` or `XLIFT_THREADS` says otherwise.
    pub fn from_env() -> Result<Self> {
        let setting = |name| {
            env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
        };
        let refuse =
            |name, value: &str, wanted| Error::InvalidArgument(format!("{name} is {value:?}, but must be {wanted}"));
        let isa = match setting("XLIFT_CPU_ISA").as_deref() {
            None => Isa::detect(),
            Some(name) => Isa::ALL
                .into_iter()
                .find(|isa| isa.name() == name)
                .ok_or_else(|| refuse("XLIFT_CPU_ISA", name, "`portable`, `avx2` or `avx512`"))?,
        };
        let threads = match setting("XLIFT_THREADS") {
            None => thread::available_parallelism().map_or(1, NonZero::get).min(Self::MAX_THREADS),
            Some(text) => text
                .trim()
                .parse::<NonZero<usize>>()
                .map_err(|_| refuse("XLIFT_THREADS", &text, "a positive number"))?
                .get(),
        };
        Ok(Self { isa, threads })
    }
}

/// Compiles programs to native code, and runs them on a pool of threads.
pub struct CpuBackend {
    isa: Isa,
    team: Arc<Team>,
    compiler: Compiler,
}

impl CpuBackend {
    /// Starts the backend's threads.
    pub fn new(CpuOptions { isa, threads }: CpuOptions) -> Result<Self> {
        if isa > Isa::detect() {
            let (wanted, widest) = (isa.name(), Isa::detect().name());
            return Err(Error::InvalidArgument(format!("this processor cannot run `{wanted}` code, only `{widest}`")));
        }
        if !(1..=CpuOptions::MAX_THREADS).contains(&threads) {
            return Err(Error::InvalidArgument(format!(
                "cannot use {threads} threads: choose 1 to {}",
                CpuOptions::MAX_THREADS
            )));
        }
        Ok(Self { isa, team: Arc::new(Team::new(threads)?), compiler: Compiler::new()? })
    }

    fn machine(&self, isa: Isa) -> Machine<'_> {
        Machine { isa, team: &self.team }
    }
}

/// The plan that the CPU runs for an optimized module.
pub(crate) fn plan(fused: &Module) -> Result<Plan> {
    Plan::new(fused).map(Plan::without_needless_fills)
}

// SAFETY: the code is planned from the module, for the host memory that `MEMORY` allocates.
unsafe impl Backend for CpuBackend {
    fn name(&self) -> &'static str {
        NAME
    }

    fn transfer_manager(&self) -> &dyn TransferManager {
        &MEMORY
    }

    fn compile(&self, module: &Module) -> Result<Box<dyn Executable>> {
        self.load(module, plan(&optimize(module, &TARGET)?)?)
    }

    fn load(&self, module: &Module, plan: Plan) -> Result<Box<dyn Executable>> {
        let layout = Layout::new(module, &plan, &self.machine(self.isa))?;
        let (code, program) = procedures(&plan, &layout, &self.machine(self.isa), |code| self.compiler.compile(code))?;
        let code = code.into_iter().map(|(_, code)| code).collect();
        Ok(Box::new(CpuExecutable::new(module, &plan, &layout, code, program, self.team.clone())?))
    }

    fn generator(&self) -> Option<&dyn Generator> {
        Some(self)
    }
}

impl Generator for CpuBackend {
    fn backend(&self) -> &'static str {
        NAME
    }

    fn target(&self) -> &Target {
        &TARGET
    }

    fn plan(&self, passed: &Passed) -> Result<Plan> {
        plan(passed.fused)
    }

    fn stages(&self) -> Vec<Stage> {
        vec![Stage::Kernel, Stage::Clif, Stage::Asm]
    }

    fn listing(&self, module: &Module, plan: &Plan, stage: Stage) -> Result<Listing> {
        let listing = |isa, text: &(dyn Fn(&Procedure) -> Result<String> + Sync)| {
            let machine = self.machine(isa);
            Ok(Listing::named(plan, procedures(plan, &Layout::new(module, plan, &machine)?, &machine, text)?.0))
        };
        match stage {
            Stage::Kernel => {
                let kernels = plan.kernels.iter().enumerate();
                Ok(Listing::named(
                    plan,
                    kernels.map(|(number, kernel)| (format!("kernel{number}"), kernel.to_string())),
                ))
            }
            // The same on every machine, as Cranelift can compile every kernel.
            Stage::Clif => listing(Isa::Portable, &|code| Ok(cranelift::clif(code))),
            Stage::Asm => listing(self.isa, &|code| Ok(self.compiler.compile(code)?.disassemble())),
            _ => Err(stage.missing_from(NAME)),
        }
    }
}
