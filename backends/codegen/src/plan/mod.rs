//! One schedule and one buffer plan, for every target.

mod arena;
mod assign;
mod copies;
mod fills;
mod frame;
mod host;
mod lifetimes;
mod moves;
mod origin;
mod outline;
mod print;
mod probe;
mod schedule;
mod steps;
mod swap;
mod transfer;
mod trips;
mod values;
mod windows;

use std::sync::Arc;

use xlift_hlo::{ArrayShape, ElementType, Literal, Location, Module, Op, Result};

pub use self::copies::CopyReason;
pub use self::origin::{Origin, Work};
pub use self::outline::Entry;
pub use self::print::one_line;
pub use self::probe::Probe;
pub use self::swap::{Stacks, aliases_within_spaces, offload_stacks, uses_host_memory};
pub use self::transfer::{Phase, Rows, Transfer};
use crate::kernel::{Function, Kernel};
use crate::library::LibraryCall;

/// Names one of [`Plan::buffers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BufferId(usize);

impl BufferId {
    /// The position in [`Plan::buffers`].
    pub fn index(self) -> usize {
        self.0
    }
}

/// Whose memory a buffer is.
#[derive(Clone, Debug)]
pub enum Home {
    /// The argument of this number. It is written only if it is also a result, by an alias.
    Parameter(usize),
    /// The result of this number.
    Result(usize),
    /// The executable's own copy of this array.
    Constant(Literal),
    /// This offset in the run's arena for the buffer's memory space.
    Arena(usize),
}

/// Memory that holds one array after another.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// The shape of the first of them. All have its size.
    pub shape: ArrayShape,
    /// Whose memory it is.
    pub home: Home,
}

/// One thing that a run does.
#[derive(Clone, Debug)]
pub enum Step {
    /// Runs the one of [`Plan::kernels`] of this number on its inputs and outputs.
    Kernel(usize, Vec<BufferId>, Origin),
    /// Runs a library routine. A sort may have a comparator, over two loaded elements of each operand in turn.
    Library(LibraryCall, Option<Arc<Function>>, Vec<BufferId>, Origin),
    /// Copies the first buffer to the second.
    Copy(BufferId, BufferId, CopyReason),
    /// Copies to or from host memory. Only a plan that was [swapped](Plan::swapped) has these.
    Transfer(Phase, Transfer),
    /// Calls the host.
    HostCall(HostCall),
    /// Repeats steps.
    Loop(Loop),
    /// Runs the steps that an `s32` picks, or the last if it is out of range.
    Branch(BufferId, Vec<Vec<Step>>),
}

/// A step that the host performs.
#[derive(Clone, Debug)]
pub struct HostCall {
    /// An [`Op::CustomCall`], or an [`Op::Communicate`] that only moves data.
    pub op: Op,
    /// Where the call came from.
    pub location: Location,
    /// Its arguments, with the shapes that it sees.
    pub arguments: Vec<(BufferId, ArrayShape)>,
    /// Where its results go, with their shapes.
    pub results: Vec<(BufferId, ArrayShape)>,
}

/// `while { condition; predicate } { body; swaps }`
#[derive(Clone, Debug)]
pub struct Loop {
    /// The `while`.
    pub origin: Origin,
    /// The steps before each test.
    pub condition: Vec<Step>,
    /// The `pred` that is tested.
    pub predicate: BufferId,
    /// The number of iterations, if it is known. The condition then has no effects, and need not run.
    pub trips: Option<u64>,
    /// The steps of an iteration.
    pub body: Vec<Step>,
    /// Pairs `(state, next)`: after each iteration the state takes the contents of the next, which is then free to
    /// hold anything. So a backend may exchange their addresses in place of a copy.
    pub swaps: Vec<(BufferId, BufferId)>,
    /// The buffers that it writes all of, and never reads.
    pub overwritten: Vec<BufferId>,
    /// Those that may start unset, in a plan [without needless fills](Plan::without_needless_fills).
    pub unfilled: Vec<BufferId>,
    /// Present if its iterations can run in any order.
    pub independent: Option<Independent>,
}

/// What lets threads share the iterations of a [`Loop`] with known trips. Each needs its own counter and
/// [temporaries](Loop::owns). Iterations read nothing that another writes, and write different bytes of the other
/// buffers.
#[derive(Clone, Debug)]
pub struct Independent {
    /// The integer that counts iterations.
    pub counter: BufferId,
    /// Its type, which is not packed.
    pub element: ElementType,
    /// Its first value.
    pub first: i64,
    /// What each iteration adds to it.
    pub step: i64,
    /// The exception: the last of every so many iterations may write where the one before does, and so must follow it.
    pub period: Option<u64>,
}

/// All that a backend needs to run a module.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The memory.
    pub buffers: Vec<Buffer>,
    /// The size of the arena, in which buffers that are never live together overlap.
    pub arena_bytes: usize,
    /// The distinct kernels.
    pub kernels: Vec<Kernel>,
    /// What a run does, in order.
    pub steps: Vec<Step>,
}

impl Plan {
    /// What each buffer in the arena is aligned to.
    pub const ALIGNMENT: usize = 64;

    /// Schedules an [optimized](xlift_hlo::passes::optimize) module, lowers its fusions, and plans its memory.
    pub fn new(module: &Module) -> Result<Self> {
        let mut plan = assign::assign(module)?;
        arena::place(&mut plan);
        Ok(plan)
    }

    /// Every buffer.
    pub fn ids(&self) -> impl Iterator<Item = BufferId> + use<> {
        (0..self.buffers.len()).map(BufferId)
    }

    /// Whether a buffer is in an arena.
    pub fn is_temporary(&self, buffer: BufferId) -> bool {
        matches!(self.buffers[buffer.0].home, Home::Arena(_))
    }

    fn add_buffer(&mut self, shape: ArrayShape, home: Home) -> BufferId {
        self.buffers.push(Buffer { shape, home });
        BufferId(self.buffers.len() - 1)
    }

    /// The size of a buffer.
    pub fn bytes(&self, buffer: BufferId) -> usize {
        self.buffers[buffer.0].shape.device_bytes()
    }
}
