//! Where a program finds its buffers, and the loads and stores that it makes itself.

use rustc_hash::FxHashMap;
use xlift_codegen::elementwise::stored_type;
use xlift_codegen::kernel::Type;
use xlift_codegen::plan::{BufferId, Home, Plan};
use xlift_hlo::{Module, Result};
use xlift_transfer::Partition;

use super::constants::{PackedConstant, pack_constants};
use super::{INLINE_COPY, Writer, pointer};
use crate::compile::Machine;
use crate::loops::{Address, Class, Expr, Reg, Stmt, Sum};
use crate::runtime::Service;
use crate::vectorize::cell;

/// Where the buffers of a plan are.
pub struct Layout {
    /// The numbers of parameters and of results.
    parameters: usize,
    results: usize,
    /// The offset of each constant among the others, unless it is kept only in packed form.
    pub constants: FxHashMap<BufferId, usize>,
    pub constant_block: Partition,
    pub(super) packed: FxHashMap<BufferId, PackedConstant>,
}

impl Layout {
    pub fn new(module: &Module, plan: &Plan, machine: &Machine) -> Result<Self> {
        let packed = pack_constants(plan, machine)?;
        let (mut constants, mut constant_block) = (FxHashMap::default(), Partition::default());
        for buffer in plan.ids().filter(|buffer| matches!(plan.buffers[buffer.index()].home, Home::Constant(_))) {
            if packed.get(&buffer).is_none_or(|packed| packed.is_shown) {
                constants.insert(buffer, constant_block.add(plan.bytes(buffer)));
            }
        }
        let (parameters, results) = (module.parameters().len(), module.results().len());
        Ok(Self { parameters, results, constants, constant_block, packed })
    }

    /// The place of the constants in the program's table.
    fn constants_slot(&self) -> usize {
        self.parameters + self.results
    }

    /// The place of the run's own arena, which a thread that has a private one still reaches there.
    pub(super) fn arena_slot(&self) -> usize {
        self.constants_slot() + 1
    }
}

impl Writer<'_> {
    pub(super) fn copy(&mut self, from: BufferId, to: BufferId) {
        let (element, bytes) = (self.plan.buffers[to.index()].shape.element.real(), self.plan.bytes(to));
        if bytes > INLINE_COPY * element.host_bytes() {
            return self.serve(Service::Copy { bytes }, &[from, to]);
        }
        // Element by element, as they were written, so that the processor forwards each store to its load.
        let (from, to) = (self.address(from), self.address(to));
        for position in 0..bytes / element.host_bytes() {
            let position = Sum::constant(position as i64);
            let [from, to] = [from, to].map(|array| self.builder.address(array, &position, element.host_bytes()));
            let value = self.builder.pinned(Class::Scalar(stored_type(element)), Expr::Load(from, cell(element), 1));
            self.builder.push(Stmt::Store(to, cell(element), 1, value));
        }
    }

    /// The `pred` or `s32` in a buffer.
    pub(super) fn load_index(&mut self, buffer: BufferId) -> Reg {
        let load = Expr::Load(self.address(buffer), cell(self.plan.buffers[buffer.index()].shape.element), 1);
        let value = self.builder.pinned(Class::Scalar(Type::I32), load);
        self.builder.pinned(Class::Index, Expr::ToIndex(value))
    }

    /// Makes room for what one step needs, after the arena and the packed operands, and finds an offset in that.
    pub(super) fn workspace(&mut self, needed: &Partition, offset: usize) -> Reg {
        self.workspace_bytes = self.workspace_bytes.max(needed.bytes());
        let shared = self.plan.arena_bytes.saturating_add(self.products.packed_bytes);
        let start = self.private.as_ref().map_or(shared, |private| private.bytes);
        let start = self.guarded.as_mut().map_or(start, |guarded| guarded.memory.nest(needed));
        self.builder.sum(Sum::of(self.arguments[1], 1, start.saturating_add(offset) as i64))
    }

    pub(super) fn addresses(&mut self, buffers: &[BufferId]) -> Vec<Address> {
        buffers.iter().map(|&buffer| self.address(buffer)).collect()
    }

    pub(super) fn address(&mut self, buffer: BufferId) -> Address {
        if let Some(&variable) = self.moved.get(&buffer) {
            return variable.into();
        }
        let (builder, layout, [table, arena, ..]) = (&mut self.builder, self.layout, self.arguments);
        let private = self.private.as_ref().and_then(|private| private.offsets.get(&buffer)).copied().map(Home::Arena);
        let (base, offset) = match *private.as_ref().unwrap_or(&self.plan.buffers[buffer.index()].home) {
            Home::Parameter(number) => (pointer(builder, table, number), 0),
            Home::Result(number) => (pointer(builder, table, layout.parameters + number), 0),
            // The address of one that is kept only in packed form is never used.
            Home::Constant(_) => {
                (pointer(builder, table, layout.constants_slot()), layout.constants.get(&buffer).map_or(0, |&at| at))
            }
            Home::Arena(offset) => {
                (arena.into(), self.guarded.as_mut().map_or(offset, |it| it.offset(self.plan, buffer)))
            }
        };
        builder.address(base, &Sum::constant(offset as i64), 1)
    }
}
