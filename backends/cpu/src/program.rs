//! The schedule as one procedure: native loops and branches around direct calls.
//!
//! Its arguments are a table of pointers (the parameters, the results, the constants, then the arena), the arena,
//! the [`Run`](crate::runtime::Run), and the cancel flag.

mod callees;
mod compact;
mod constants;
mod guarded;
mod iterations;
mod memory;
mod parts;
mod products;
mod repeat;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use xlift_codegen::library::LibraryCall;
use xlift_codegen::plan::{BufferId, Plan, Step};
use xlift_transfer::Partition;

use self::callees::comparator_procedure;
pub use self::callees::kernel_procedure;
pub use self::compact::CompactLoops;
use self::guarded::Guarded;
use self::iterations::Private;
pub use self::memory::Layout;
use self::products::{Call, Products};
use crate::compile::Machine;
use crate::cranelift;
use crate::isa::Isa;
use crate::library::Routine;
use crate::loops::{Address, Builder, Callee, Cell, Class, Condition, Expr, Operand, Procedure, Reg, Runs, Stmt, Sum};
use crate::runtime::Service;
use crate::threads::Nested;
use crate::vectorize::{Tiles, Tiling};

/// An array of at most this many elements is copied by loads and stores.
const INLINE_COPY: usize = 8;
const POINTER: Cell = Cell { bytes: 8, signed: false };

/// A kernel, as the program runs it.
pub struct Callable<'a> {
    pub tiling: Tiling<'a>,
    /// The number of its procedure, or `None` to write it into the program.
    pub procedure: Option<usize>,
}

/// A procedure that is neither a kernel nor the entry.
pub struct Helper {
    pub procedure: Procedure,
    /// The kernels that are written into it.
    pub inlined: BTreeSet<usize>,
}

/// The entry procedure and what it needs.
pub struct Program {
    pub procedure: Procedure,
    /// Its comparators, compact loops, shared iterations and the parts of a long schedule, linked after the kernels.
    pub helpers: Vec<Helper>,
    pub services: Vec<Service>,
    /// The plan's arena, then the packed operands, then the memory that steps need one at a time.
    pub arena: Partition,
    /// The most scratch that a thread needs for one step.
    pub scratch: Nested,
}

/// Writes the steps of a plan as loop IR.
struct Writer<'a> {
    plan: &'a Plan,
    layout: &'a Layout,
    kernels: &'a [Callable<'a>],
    compact_loops: &'a CompactLoops,
    isa: Isa,
    vector_bytes: usize,
    threads: usize,
    /// Whether the procedure being written has the kernels' vectors, and calls none.
    inlines_kernels: bool,
    /// The kernels that it holds so far.
    inlined: BTreeSet<usize>,
    products: Products,
    builder: Builder,
    /// The table, the arena, the run and the cancel flag, as the procedure being written has them.
    arguments: [Reg; 4],
    /// The address of each buffer that is not at its home: one that a loop swaps, one in the arena of another thread, or
    /// what stands for one that is held in registers.
    moved: FxHashMap<BufferId, Reg>,
    /// Present within an iteration that threads share out.
    private: Option<Private>,
    /// Equal calls share their tables.
    routines: FxHashMap<LibraryCall, Arc<Routine>>,
    first_helper: usize,
    helpers: Vec<Helper>,
    services: Vec<Service>,
    workspace_bytes: usize,
    /// If present, it replaces every offset in the arena.
    guarded: Option<Guarded>,
}

impl Program {
    pub fn new(
        plan: &Plan,
        layout: &Layout,
        kernels: &[Callable],
        compact_loops: &CompactLoops,
        machine: &Machine,
    ) -> Self {
        let (builder, arguments) = Builder::new(cranelift::VECTOR_BYTES);
        let first_helper = kernels.iter().filter(|kernel| kernel.procedure.is_some()).count();
        let (moved, helpers, services) = Default::default();
        let mut writer = Writer {
            plan,
            layout,
            kernels,
            compact_loops,
            isa: machine.isa,
            vector_bytes: machine.isa.vector_bytes(),
            inlines_kernels: false,
            inlined: BTreeSet::new(),
            threads: machine.team.threads(),
            products: Products::new(plan, layout, machine),
            private: None,
            builder,
            arguments,
            moved,
            routines: FxHashMap::default(),
            first_helper,
            helpers,
            services,
            workspace_bytes: 0,
            guarded: Guarded::chosen(),
        };
        writer.steps(&plan.steps);
        let Writer { builder, helpers, services, workspace_bytes, products, guarded, .. } = writer;
        let scratch = services.iter().fold([products.task_bytes, 0], |[outer, inner], service| match service {
            Service::Parallel { scratch, .. } => [outer.max(scratch.bytes()), inner],
            Service::Iterations(it) => [outer.max(it.scratch.bytes()), inner.max(it.task_bytes)],
            Service::Library { routine, .. } => [outer.max(routine.task_bytes()), inner],
            Service::Copy { .. } | Service::Host(_) => [outer, inner],
        });
        let arena_bytes = plan.arena_bytes.saturating_add(products.packed_bytes).saturating_add(workspace_bytes);
        let arena = guarded.map_or(Partition::whole(arena_bytes), |guarded| guarded.memory);
        Self { procedure: builder.finish(), helpers, services, arena, scratch }
    }
}

/// Loads one entry of a table of pointers.
fn pointer(builder: &mut Builder, table: Reg, slot: usize) -> Address {
    let address = builder.address(table.into(), &Sum::constant(slot as i64), POINTER.bytes.into());
    builder.pure(Class::Index, Expr::Load(address, POINTER, 1)).into()
}

impl Writer<'_> {
    fn block(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Stmt> {
        self.builder.open(Runs::Apart);
        write(self);
        self.builder.close()
    }

    fn step(&mut self, step: &Step) {
        match step {
            Step::Kernel(number, buffers, _) => self.kernel(*number, buffers),
            Step::Library(LibraryCall::Contraction(_), _, buffers, _) => {
                self.product(self.products.call(step), buffers)
            }
            Step::Library(call, comparator, buffers, _) => {
                let mut number = None;
                if let (LibraryCall::Sort(sort), Some(function)) = (call, comparator) {
                    number = Some(self.first_helper + self.helpers.len());
                    let procedure = comparator_procedure(function, &sort.operands);
                    self.helpers.push(Helper { procedure, inlined: BTreeSet::new() });
                }
                let routine =
                    self.routines.entry(call.clone()).or_insert_with(|| Arc::new(Routine::new(call, self.isa)));
                let routine = routine.clone();
                self.serve(Service::Library { routine, buffers: buffers.len(), comparator: number }, buffers);
            }
            Step::Copy(from, to, _) => self.copy(*from, *to),
            Step::Transfer(..) => unreachable!("a plan for the CPU has one memory space"),
            Step::HostCall(host) => self.serve(Service::Host(host.clone()), &host.buffers().collect::<Vec<_>>()),
            Step::Loop(repeat) if self.compact_loops.contains(repeat) => self.compact(repeat),
            Step::Loop(repeat) => {
                for packing in self.products.packings(repeat).to_vec() {
                    if let (Some(guarded), Some(offset)) = (&mut self.guarded, packing.call.packed) {
                        guarded.packed.insert(offset, guarded.memory.add(packing.bytes));
                    }
                    self.product(packing.call, &[packing.operand]);
                }
                if !self.share_iterations(step, repeat) {
                    self.repeat(repeat);
                }
            }
            Step::Branch(index, branches) => {
                let index = self.load_index(*index);
                self.branch(index, 0, branches);
            }
        }
    }

    fn kernel(&mut self, kernel: usize, buffers: &[BufferId]) {
        let Callable { tiling, procedure } = &self.kernels[kernel];
        let (scratch, _) = tiling.scratch();
        if let (&Some(procedure), 2.., None) = (procedure, tiling.tasks, &self.private) {
            let (tiles, tasks) = (tiling.tiles, (!tiling.is_by_target).then_some(tiling.tasks));
            return self.serve(Service::Parallel { procedure, tiles, tasks, scratch }, buffers);
        }
        let (addresses, workspace) = (self.addresses(buffers), self.workspace(&scratch, 0));
        match procedure.as_ref().filter(|_| !self.inlines_kernels) {
            Some(number) => {
                let arguments = [Operand::Reg(workspace), Operand::Constant(0), Operand::Constant(tiling.tiles as i64)];
                self.builder.push(Stmt::Call(Callee::Procedure(*number), addresses, arguments));
            }
            None => {
                tiling.write(&mut self.builder, &addresses, workspace.into(), Tiles::All);
                self.inlined.insert(kernel);
            }
        }
    }

    fn product(&mut self, Call { routine, packed }: Call, buffers: &[BufferId]) {
        let mut addresses = self.addresses(buffers);
        if let Some(offset) = packed {
            let [table, arena, ..] = self.arguments;
            let (base, usual) = match self.private.as_ref().and_then(|private| private.packed.get(&offset)) {
                Some(&own) => (arena.into(), own),
                None => (
                    pointer(&mut self.builder, table, self.layout.arena_slot()),
                    self.plan.arena_bytes.saturating_add(offset),
                ),
            };
            let offset = self.guarded.as_ref().map_or(usual, |guarded| guarded.packed[&offset]);
            addresses.push(self.builder.address(base, &Sum::constant(offset as i64), 1));
        }
        self.serve_at(Service::Library { routine, buffers: addresses.len(), comparator: None }, addresses);
    }

    /// Calls into Rust.
    fn serve(&mut self, service: Service, buffers: &[BufferId]) {
        let addresses = self.addresses(buffers);
        self.serve_at(service, addresses);
    }

    fn serve_at(&mut self, service: Service, addresses: Vec<Address>) {
        let (run, mut needed) = (self.arguments[2], Partition::default());
        let offset =
            if let Service::Library { routine, .. } = &service { needed.add(routine.shared_bytes()) } else { 0 };
        let (workspace, entry) = (self.workspace(&needed, offset), pointer(&mut self.builder, run, 0));
        let arguments = [Operand::Reg(workspace), Operand::Reg(run), Operand::Constant(self.services.len() as i64)];
        self.builder.push(Stmt::Call(Callee::Pointer(entry.base), addresses, arguments));
        self.services.push(service);
    }

    /// A binary search among the branches from number `first`. Without its sign, a negative index is past the last.
    fn branch(&mut self, index: Reg, first: usize, branches: &[Vec<Step>]) {
        if let [only] = branches {
            return self.steps(only);
        }
        let (low, high) = branches.split_at(branches.len() / 2);
        let middle = first + low.len();
        let (low, high) =
            (self.block(|this| this.branch(index, first, low)), self.block(|this| this.branch(index, middle, high)));
        self.builder.push(Stmt::If(Condition::Below(index, Operand::Constant(middle as i64)), low, high));
    }
}
