//! A compiled program, and how a run of it starts.

use std::sync::Arc;
use std::{ptr, slice};

use smallvec::SmallVec;
use xlift_codegen::plan::{Home, Plan, Step};
use xlift_codegen::{Executable, Launch, RunContext};
use xlift_hlo::{ArrayShape, Module, Result};
use xlift_transfer::{DeviceBuffer, HostBlock, HostTransferManager, Partition, TransferManager, packing};

use crate::backend::MEMORY;
use crate::library;
use crate::link::{Code, Image, link};
use crate::loops::Entry;
use crate::program::{Layout, Program};
use crate::runtime::{Run, Service};
use crate::threads::{self, Nested, Team};

pub struct CpuExecutable {
    image: Image,
    entry: Entry,
    services: Vec<Service>,
    team: Arc<Team>,
    constants: HostBlock,
    /// The shape of each result, and the parameter whose memory it takes over.
    results: Vec<(ArrayShape, Option<usize>)>,
    arena: Partition,
    scratch: Nested,
    kernel_count: usize,
}

impl CpuExecutable {
    pub fn new(
        module: &Module,
        plan: &Plan,
        layout: &Layout,
        code: Vec<Code>,
        program: Program,
        team: Arc<Team>,
    ) -> Result<Self> {
        // SAFETY: only the constants in the block are written, and read by the program.
        let constants = unsafe { layout.constant_block.allocate(|| "the program's constants".to_owned()) }?;
        for (buffer, &offset) in &layout.constants {
            if let Home::Constant(literal) = &plan.buffers[buffer.index()].home {
                // SAFETY: the layout gave each constant its own part of the block, which nothing else has yet.
                let device = unsafe { slice::from_raw_parts_mut(constants.as_ptr().add(offset), plan.bytes(*buffer)) };
                packing::pack(literal.shape().element, literal.bytes(), device);
            }
        }
        let mut results: Vec<_> = module.results().into_iter().map(|shape| (shape.clone(), None)).collect();
        module.aliases.iter().for_each(|alias| results[alias.result].1 = Some(alias.parameter));
        let mut steps = Vec::new();
        plan.for_each_step(|step| steps.push(step));
        steps.iter().try_for_each(|step| library::check(step))?;
        let kernel_count = steps.iter().filter(|step| matches!(step, Step::Kernel(..) | Step::Library(..))).count();
        let (last, image) = (code.len() - 1, link(code)?);
        Ok(Self {
            entry: image.entry(last),
            image,
            services: program.services,
            team,
            constants,
            results,
            arena: program.arena,
            scratch: program.scratch,
            kernel_count,
        })
    }
}

impl Executable for CpuExecutable {
    unsafe fn run(&self, arguments: &[&DeviceBuffer], context: &RunContext) -> Result<Launch> {
        arguments.iter().try_for_each(|argument| argument.defined.wait())?;
        let result = |(shape, donor): &(ArrayShape, Option<usize>)| match donor {
            Some(parameter) => Ok(arguments[*parameter].reinterpret(shape)),
            None => MEMORY.allocate(shape),
        };
        let results = self.results.iter().map(result).collect::<Result<Vec<_>>>()?;
        // SAFETY: the program uses only the buffers that it was given in the arena.
        let allocate = || unsafe { self.arena.allocate(|| "the program's temporary arrays".to_owned()) };
        let arena = (self.arena.bytes() > 0).then(allocate).transpose()?;
        // With this, only a host call can run out of memory once an argument has been overwritten.
        threads::reserve(self.scratch)?;

        let arrays = arguments.iter().copied().chain(&results).map(HostTransferManager::pointer);
        let ends = [self.constants.as_ptr(), arena.as_ref().map_or(ptr::null_mut(), HostBlock::as_ptr)];
        let table: SmallVec<[*mut u8; 16]> = arrays.chain(ends).collect();
        let run = Run::new(&self.services, &self.image, &self.team, context);
        // With no arena there can still be empty arrays in it, whose addresses must be aligned and not null.
        let start = arena.as_ref().map_or(HostBlock::ALIGNMENT, |arena| arena.as_ptr().expose_provenance());
        let (state, flag) = (ptr::from_ref(&run).expose_provenance(), context.cancel_flag().expose_provenance());
        // SAFETY: the program was compiled for buffers of these shapes and an arena of this size, and writes only the
        // results and the arena, which this run has to itself.
        let status = unsafe { (self.entry)(table.as_ptr(), start, state, flag) };
        Ok(Launch::new(results, run.outcome(status).into()))
    }

    fn temporary_bytes(&self) -> usize {
        let [outer, inner] = self.scratch;
        self.arena.bytes().saturating_add(outer.saturating_add(inner).saturating_mul(self.team.threads()))
    }

    fn kernel_count(&self) -> usize {
        self.kernel_count
    }
}
