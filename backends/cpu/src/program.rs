//! The schedule as one procedure: native loops and branches around direct calls.
//!
//! Its arguments are a table of pointers (the parameters, the results, the constants, then the arena), the arena,
//! the [`Run`](crate::runtime::Run), and the cancel flag.

mod compact;
mod iterations;
mod products;
mod repeat;
#[cfg(test)]
mod tests;

use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use xlift_codegen::elementwise::stored_type;
use xlift_codegen::kernel::{Function, Type};
use xlift_codegen::library::LibraryCall;
use xlift_codegen::plan::{BufferId, Home, Plan, Step};
use xlift_hlo::{ElementType, Module};

pub use self::compact::called_kernels;
use self::compact::is_compact;
use self::iterations::Private;
use self::products::{Call, Products};
use crate::compile::Machine;
use crate::cranelift;
use crate::isa::Isa;
use crate::library::Routine;
use crate::loops::{Address, Builder, Callee, Cell, Class, Condition, Expr, Operand, Procedure, Reg, Runs, Stmt, Sum};
use crate::runtime::Service;
use crate::vectorize::{Tiles, Tiling, call, cell};

/// An array of at most this many elements is copied by loads and stores.
const INLINE_COPY: usize = 8;
/// The most steps in one procedure. Register allocation takes time quadratic in the uses of a pointer.
const PART_STEPS: usize = 256;
const POINTER: Cell = Cell { bytes: 8, signed: false };

/// A kernel, as the program runs it.
pub struct Callable<'a> {
    pub tiling: Tiling<'a>,
    /// The number of its procedure, or `None` to write it into the program.
    pub procedure: Option<usize>,
}

/// Where the buffers of a plan are.
pub struct Layout {
    /// The numbers of parameters and of results.
    pub parameters: usize,
    pub results: usize,
    /// The offset of each constant among the others.
    pub constants: FxHashMap<BufferId, usize>,
    pub constant_bytes: usize,
}

impl Layout {
    pub fn new(module: &Module, plan: &Plan) -> Self {
        let (mut constants, mut end) = (FxHashMap::default(), 0);
        for buffer in plan.ids().filter(|buffer| matches!(plan.buffers[buffer.index()].home, Home::Constant(_))) {
            constants.insert(buffer, end);
            end += plan.bytes(buffer).next_multiple_of(Plan::ALIGNMENT);
        }
        Self { parameters: module.parameters().len(), results: module.results().len(), constants, constant_bytes: end }
    }
}

/// The entry procedure and what it needs.
pub struct Program {
    pub procedure: Procedure,
    /// The comparators of its sorts and the parts of a long schedule, to be linked after the kernels.
    pub helpers: Vec<Procedure>,
    /// The kernels that are written into each helper that is a loop, by its position among them.
    pub inlined: FxHashMap<usize, Vec<usize>>,
    pub services: Vec<Service>,
    /// The memory that its steps need, one at a time, after the plan's arena.
    pub workspace_bytes: usize,
    /// The most scratch that the threads need for one step, all together.
    pub scratch_bytes: usize,
}

struct Writer<'a> {
    plan: &'a Plan,
    layout: &'a Layout,
    kernels: &'a [Callable<'a>],
    isa: Isa,
    vector_bytes: usize,
    threads: usize,
    /// Whether the procedure being written has the kernels' vectors, and calls none.
    inlines_kernels: bool,
    inlined: FxHashMap<usize, Vec<usize>>,
    products: Products,
    builder: Builder,
    arguments: [Reg; 4],
    /// The address of each buffer that is not at its home: one that a loop swaps, one in the arena of another thread, or
    /// what stands for one that is held in registers.
    moved: FxHashMap<BufferId, Reg>,
    /// Present within an iteration that threads share out.
    private: Option<Private>,
    /// Equal calls share their tables.
    routines: FxHashMap<LibraryCall, Arc<Routine>>,
    first_helper: usize,
    helpers: Vec<Procedure>,
    services: Vec<Service>,
    workspace_bytes: usize,
}

impl Program {
    pub fn new(plan: &Plan, layout: &Layout, kernels: &[Callable], machine: &Machine) -> Self {
        let (builder, arguments) = Builder::new(cranelift::VECTOR_BYTES);
        let first_helper = kernels.iter().filter(|kernel| kernel.procedure.is_some()).count();
        let (moved, helpers, services) = Default::default();
        let mut writer = Writer {
            plan,
            layout,
            kernels,
            isa: machine.isa,
            vector_bytes: machine.vector_bytes,
            inlines_kernels: false,
            inlined: FxHashMap::default(),
            threads: machine.team.threads(),
            products: Products::new(plan, machine),
            private: None,
            builder,
            arguments,
            moved,
            routines: FxHashMap::default(),
            first_helper,
            helpers,
            services,
            workspace_bytes: 0,
        };
        writer.steps(&plan.steps);
        let Writer { builder, helpers, inlined, services, workspace_bytes, products, threads, .. } = writer;
        let scratch = |service: &Service| match service {
            Service::Parallel { scratch_bytes, .. } => *scratch_bytes,
            Service::Iterations(iterations) => iterations.scratch_bytes.saturating_add(products.task_bytes),
            _ => products.task_bytes,
        };
        let scratch_bytes = services.iter().map(scratch).max().unwrap_or(0).saturating_mul(threads);
        let workspace_bytes = workspace_bytes.saturating_add(products.packed_bytes);
        Self { procedure: builder.finish(), helpers, inlined, services, workspace_bytes, scratch_bytes }
    }
}

/// A kernel as a procedure of its table of buffers, its scratch memory, and the range of tiles to run.
pub fn kernel_procedure(tiling: &Tiling, vector_bytes: usize) -> Procedure {
    let (mut builder, [table, scratch, first, end]) = Builder::new(vector_bytes);
    let buffers: Vec<_> = (0..tiling.buffers()).map(|slot| pointer(&mut builder, table, slot)).collect();
    let tiles = if tiling.tasks > 1 { Tiles::Between(first, end) } else { Tiles::All };
    tiling.write(&mut builder, &buffers, scratch.into(), tiles);
    builder.finish()
}

/// A comparator as a procedure of the operands, nothing, and two positions. Its status says whether they are in order.
fn comparator_procedure(function: &Function, operands: &[ElementType]) -> Procedure {
    let (mut builder, [table, _, first, second]) = Builder::new(cranelift::VECTOR_BYTES);
    let mut arguments = Vec::new();
    for (slot, &element) in operands.iter().enumerate() {
        for position in [first, second] {
            let array = pointer(&mut builder, table, slot);
            let address = builder.address(array, &Sum::of(position, 1, 0), element.host_bytes());
            arguments.push(builder.pure(Class::Scalar(stored_type(element)), Expr::Load(address, cell(element), 1)));
        }
    }
    let is_before = call(&mut builder, function, &arguments, 1)[0];
    builder.push(Stmt::If(Condition::Any(is_before, 1), vec![Stmt::Return(1)], Vec::new()));
    builder.finish()
}

fn pointer(builder: &mut Builder, table: Reg, slot: usize) -> Address {
    let address = builder.address(table.into(), &Sum { offset: slot as i64, ..Sum::default() }, POINTER.bytes.into());
    builder.pure(Class::Index, Expr::Load(address, POINTER, 1)).into()
}

impl Writer<'_> {
    fn steps(&mut self, steps: &[Step]) {
        let steps = &self.plan.needed(steps);
        let sizes: Vec<_> = steps.iter().map(|step| step.size()).collect();
        if sizes.iter().sum::<usize>() <= PART_STEPS {
            return self.inline(steps);
        }
        let mut start = 0;
        while start < steps.len() {
            let mut room = PART_STEPS;
            let fits = |&size: &usize| room.checked_sub(size).map(|left| room = left);
            let count = sizes[start..].iter().map_while(fits).count();
            // A step that is too large is a loop or a branch, whose own steps are divided.
            if count == 0 {
                self.inline(&steps[start..=start])
            } else {
                self.outline(cranelift::VECTOR_BYTES, |this| this.inline(&steps[start..start + count]))
            }
            start += count.max(1);
        }
    }

    /// Calls a new procedure of what `write` writes. Its table holds ours, and then the buffers that have moved.
    fn outline(&mut self, vector_bytes: usize, write: impl FnOnce(&mut Self)) {
        let (mut builder, [table, arena, run, flag]) = Builder::new(vector_bytes);
        let mut moved: Vec<_> = self.moved.keys().copied().collect();
        moved.sort_unstable();
        let arguments = [pointer(&mut builder, table, 0).base, arena, run, flag];
        let variable = |(&buffer, slot): (&BufferId, usize)| {
            let address = pointer(&mut builder, table, slot).base;
            (buffer, builder.variable(address))
        };
        let variables = moved.iter().zip(1..).map(variable).collect();
        let callee = self.helper(builder, arguments, variables, write);

        let [table, rest @ ..] = self.arguments;
        let addresses = [vec![table.into()], self.addresses(&moved)].concat();
        self.builder.push(Stmt::Call(Callee::Procedure(callee), addresses, rest.map(Operand::Reg)));
    }

    /// Finishes another procedure with what `write` writes, and returns its number.
    fn helper(
        &mut self,
        builder: Builder,
        arguments: [Reg; 4],
        moved: FxHashMap<BufferId, Reg>,
        write: impl FnOnce(&mut Self),
    ) -> usize {
        let builder = mem::replace(&mut self.builder, builder);
        let outer = (mem::replace(&mut self.arguments, arguments), mem::replace(&mut self.moved, moved));
        write(self);
        self.helpers.push(mem::replace(&mut self.builder, builder).finish());
        (self.arguments, self.moved) = outer;
        self.first_helper + self.helpers.len() - 1
    }

    fn inline(&mut self, steps: &[&Step]) {
        for step in steps {
            self.builder.open(Runs::Apart);
            self.step(step);
            self.builder.close_inline();
        }
    }

    fn block(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Stmt> {
        self.builder.open(Runs::Apart);
        write(self);
        self.builder.close()
    }

    fn step(&mut self, step: &Step) {
        match step {
            Step::Kernel(number, buffers, _) => self.kernel(&self.kernels[*number], buffers),
            Step::Library(LibraryCall::Contraction(_), _, buffers, _) => {
                self.product(self.products.call(step), buffers)
            }
            Step::Library(call, comparator, buffers, _) => {
                let mut number = None;
                if let (LibraryCall::Sort(sort), Some(function)) = (call, comparator) {
                    number = Some(self.first_helper + self.helpers.len());
                    self.helpers.push(comparator_procedure(function, &sort.operands));
                }
                let routine =
                    self.routines.entry(call.clone()).or_insert_with(|| Arc::new(Routine::new(call, self.isa)));
                let routine = routine.clone();
                self.workspace_bytes = self.workspace_bytes.max(routine.shared_bytes());
                self.serve(Service::Library { routine, buffers: buffers.len(), comparator: number }, buffers);
            }
            Step::Copy(from, to, _) => self.copy(*from, *to),
            Step::Transfer(..) => unreachable!("a plan for the CPU has one memory space"),
            Step::HostCall(host) => self.serve(Service::Host(host.clone()), &host.buffers().collect::<Vec<_>>()),
            Step::Loop(repeat) if is_compact(self.plan, step, &|kernel| self.kernels[kernel].tiling.cost) => {
                self.compact(step, repeat);
            }
            Step::Loop(repeat) => {
                for packing in self.products.packings(repeat).to_vec() {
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

    fn kernel(&mut self, Callable { tiling, procedure }: &Callable, buffers: &[BufferId]) {
        if let (&Some(procedure), 2.., None) = (procedure, tiling.tasks, &self.private) {
            let (tiles, scratch_bytes) = (tiling.tiles, tiling.scratch_bytes());
            let tasks = (!tiling.is_by_target).then_some(tiling.tasks);
            return self.serve(Service::Parallel { procedure, tiles, tasks, scratch_bytes }, buffers);
        }
        self.workspace_bytes = self.workspace_bytes.max(tiling.scratch_bytes());
        let (addresses, workspace) = (self.addresses(buffers), self.workspace());
        match procedure.as_ref().filter(|_| !self.inlines_kernels) {
            Some(number) => {
                let arguments = [Operand::Reg(workspace), Operand::Constant(0), Operand::Constant(tiling.tiles as i64)];
                self.builder.push(Stmt::Call(Callee::Procedure(*number), addresses, arguments));
            }
            None => tiling.write(&mut self.builder, &addresses, workspace.into(), Tiles::All),
        }
    }

    fn product(&mut self, Call { routine, packed }: Call, buffers: &[BufferId]) {
        let mut addresses = self.addresses(buffers);
        if let Some(offset) = packed {
            let ([table, arena, ..], Layout { parameters, results, .. }) = (self.arguments, self.layout);
            let (base, offset) = match self.private.as_ref().and_then(|private| private.packed.get(&offset)) {
                Some(&own) => (arena.into(), own),
                None => (
                    pointer(&mut self.builder, table, parameters + results + 1),
                    self.plan.arena_bytes.saturating_add(offset),
                ),
            };
            addresses.push(self.builder.address(base, &Sum { offset: offset as i64, ..Sum::default() }, 1));
        }
        self.workspace_bytes = self.workspace_bytes.max(routine.shared_bytes());
        self.serve_at(Service::Library { routine, buffers: addresses.len(), comparator: None }, addresses);
    }

    /// Calls into Rust.
    fn serve(&mut self, service: Service, buffers: &[BufferId]) {
        let addresses = self.addresses(buffers);
        self.serve_at(service, addresses);
    }

    fn serve_at(&mut self, service: Service, addresses: Vec<Address>) {
        let run = self.arguments[2];
        let (workspace, entry) = (self.workspace(), pointer(&mut self.builder, run, 0));
        let arguments = [Operand::Reg(workspace), Operand::Reg(run), Operand::Constant(self.services.len() as i64)];
        self.builder.push(Stmt::Call(Callee::Pointer(entry.base), addresses, arguments));
        self.services.push(service);
    }

    fn copy(&mut self, from: BufferId, to: BufferId) {
        let (element, bytes) = (self.plan.buffers[to.index()].shape.element.real(), self.plan.bytes(to));
        if bytes > INLINE_COPY * element.host_bytes() {
            return self.serve(Service::Copy { bytes }, &[from, to]);
        }
        // Element by element, as they were written, so that the processor forwards each store to its load.
        let (from, to) = (self.address(from), self.address(to));
        for position in 0..bytes / element.host_bytes() {
            let position = Sum { offset: position as i64, ..Sum::default() };
            let [from, to] = [from, to].map(|array| self.builder.address(array, &position, element.host_bytes()));
            let value = self.builder.pinned(Class::Scalar(stored_type(element)), Expr::Load(from, cell(element), 1));
            self.builder.push(Stmt::Store(to, cell(element), 1, value));
        }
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

    /// The `pred` or `s32` in a buffer.
    fn load_index(&mut self, buffer: BufferId) -> Reg {
        let load = Expr::Load(self.address(buffer), cell(self.plan.buffers[buffer.index()].shape.element), 1);
        let value = self.builder.pinned(Class::Scalar(Type::I32), load);
        self.builder.pinned(Class::Index, Expr::ToIndex(value))
    }

    fn workspace(&mut self) -> Reg {
        let shared = self.plan.arena_bytes.saturating_add(self.products.packed_bytes);
        let start = self.private.as_ref().map_or(shared, |private| private.bytes);
        self.builder.sum(Sum::of(self.arguments[1], 1, start as i64))
    }

    fn addresses(&mut self, buffers: &[BufferId]) -> Vec<Address> {
        buffers.iter().map(|&buffer| self.address(buffer)).collect()
    }

    fn address(&mut self, buffer: BufferId) -> Address {
        if let Some(&variable) = self.moved.get(&buffer) {
            return variable.into();
        }
        let (builder, layout, [table, arena, ..]) = (&mut self.builder, self.layout, self.arguments);
        let private = self.private.as_ref().and_then(|private| private.offsets.get(&buffer)).copied().map(Home::Arena);
        let (base, offset) = match *private.as_ref().unwrap_or(&self.plan.buffers[buffer.index()].home) {
            Home::Parameter(number) => (pointer(builder, table, number), 0),
            Home::Result(number) => (pointer(builder, table, layout.parameters + number), 0),
            Home::Constant(_) => {
                (pointer(builder, table, layout.parameters + layout.results), layout.constants[&buffer])
            }
            Home::Arena(offset) => (arena.into(), offset),
        };
        builder.address(base, &Sum { offset: offset as i64, ..Sum::default() }, 1)
    }
}
