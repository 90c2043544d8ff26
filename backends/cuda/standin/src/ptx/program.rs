//! Kernels in the form that runs.

use std::ops::Range;

use super::Type;
use crate::alu::{Combiner, Lanewise};
use crate::lanes::Register;

/// Each shared or local variable starts at its own multiple of this, so that none can be reached from another.
pub const VARIABLE_SPACING: u64 = 1 << 20;

#[derive(Default)]
pub struct Kernel {
    pub name: String,
    /// Where each parameter lies in the parameter space.
    pub parameters: Vec<Range<usize>>,
    /// The size of each shared variable. The first is the dynamic one, whose size each launch gives.
    pub shared: Vec<usize>,
    pub local: Vec<usize>,
    pub max_threads: Option<u32>,
    pub required_block: Option<[u32; 3]>,
    pub registers: Vec<RegisterKind>,
    pub code: Vec<Instruction>,
}

pub enum RegisterKind {
    Declared(String),
    Constant(u64),
    Special(Special),
}

/// A special register, with its axis where it has one.
#[derive(Clone, Copy)]
pub enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Warp,
    DynamicSharedSize,
    OfLane(fn(u64) -> u64),
}

pub struct Instruction {
    pub op: Op,
    /// A predicate, and whether it is negated.
    pub guard: Option<(Register, bool)>,
    pub writes: Vec<Register>,
    pub reads: Vec<Register>,
    pub line: u32,
}

pub enum Op {
    Compute(Lanewise),
    /// Reads the address.
    Load(Access),
    /// Reads the address and then the values.
    Store(Access),
    /// Reads the address and then one or two values. It writes nothing if it is a `red`.
    Atomic(Access, Combiner),
    Fence,
    Branch(usize),
    Exit,
    Trap,
    /// `bar.sync`, or `bar.red` with its reduction of a predicate.
    Barrier(Option<Vote>),
    ActiveMask,
    /// The last register read is the mask of the lanes that take part.
    Collective(Collective),
}

pub enum Collective {
    Sync,
    Shuffle(Shuffle),
    Vote(Vote),
    Reduce(Combiner),
    /// `mma` of shape m16n8k16, with the types of the factors and of the sums.
    Mma(Type, Type),
    /// `ldmatrix`, and whether it transposes.
    LoadMatrix(Access, bool),
}

#[derive(Clone, Copy)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy)]
pub enum Vote {
    All,
    Any,
    Uniform,
    Ballot,
    Count,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    Generic,
    Global,
    Const,
    Param,
    Shared,
    Local,
}

impl Space {
    /// Where the space starts among generic addresses.
    pub fn window(self) -> u64 {
        match self {
            Self::Shared => 1 << 32,
            Self::Local => 2 << 32,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Access {
    pub space: Space,
    pub ty: Type,
    pub offset: u64,
    /// The bits that the address has.
    pub address_mask: u64,
    /// Atomic, volatile, or with a memory order: two such accesses do not race.
    pub strong: bool,
    /// It acts as a fence too.
    pub releases: bool,
    pub non_coherent: bool,
}
