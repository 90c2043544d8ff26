//! The part of PTX that we write.

use smallvec::SmallVec;
use xlift_gpu::ir::Type;
use xlift_hlo::ElementType;

/// The types of registers, in the order that they are declared.
pub const CLASSES: [Type; 5] = [Type::Bool, Type::I32, Type::I64, Type::F32, Type::F64];

pub struct Module(pub Vec<Entry>);

pub struct Entry {
    pub name: String,
    /// The lengths of [`Symbol::Buffers`], [`Symbol::Scalars`] and [`Symbol::Scratch`]. An empty one is not declared.
    pub buffers: usize,
    pub scalars: usize,
    pub shared_bytes: usize,
    pub threads: usize,
    /// How many there are of each of the [`CLASSES`].
    pub registers: [u32; 5],
    pub body: Vec<Instruction>,
}

/// How an instruction reads its operands, with their width.
#[derive(Clone, Copy, PartialEq)]
pub enum Suffix {
    Pred,
    Bits(u32),
    Unsigned(u32),
    Signed(u32),
    Float(u32),
}

impl Suffix {
    pub fn bits(ty: Type) -> Self {
        if ty == Type::Bool { Self::Pred } else { Self::Bits(ty.bits()) }
    }

    pub fn signed(ty: Type) -> Self {
        Self::number(ty, Self::Signed)
    }

    pub fn unsigned(ty: Type) -> Self {
        Self::number(ty, Self::Unsigned)
    }

    fn number(ty: Type, integer: fn(u32) -> Self) -> Self {
        match ty {
            Type::Bool => Self::Pred,
            Type::I32 | Type::I64 => integer(ty.bits()),
            Type::F32 | Type::F64 => Self::Float(ty.bits()),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Register {
    pub class: Type,
    pub number: u32,
}

#[derive(Clone, Copy)]
pub enum Symbol {
    /// The parameter that holds addresses.
    Buffers,
    /// The parameter that holds 32-bit scalars.
    Scalars,
    /// The block's shared memory.
    Scratch,
    Thread,
    Block,
}

#[derive(Clone, Copy)]
pub enum Value {
    Register(Register),
    Constant(Type, u64),
    Symbol(Symbol),
}

impl From<Register> for Value {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

#[derive(Clone, Copy)]
pub enum Space {
    Param,
    Global,
    Shared,
}

#[derive(Clone, Copy)]
pub struct Pointer {
    pub space: Space,
    pub base: Value,
    pub offset: i32,
}

/// An instruction that computes one register from values. Floating-point ones round to nearest even.
#[derive(Clone, Copy)]
pub enum Opcode {
    Mov,
    Add,
    Sub,
    Mul,
    /// Integers: the high half of the product.
    MulHigh,
    /// Integers: the low half of the product, plus an addend. Floats: fused.
    Mad,
    /// The whole product of two 32-bit integers, plus a 64-bit addend.
    MadWide,
    Div,
    Sqrt,
    Min,
    Max,
    Not,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Popc,
    Selp,
    Setp(Test),
    /// To the instruction's suffix from this one.
    Cvt(Option<Rounding>, Suffix),
    Shfl,
}

#[derive(Clone, Copy)]
pub enum Test {
    Eq,
    /// Holds for NaN.
    Ne,
    Lt,
    Le,
}

#[derive(Clone, Copy)]
pub enum Rounding {
    Nearest,
    NearestInteger,
    Down,
    Up,
    TowardsZero,
}

#[derive(Clone, Copy)]
pub enum Update {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Exch,
    Cas,
}

#[derive(Clone, Copy)]
pub struct Label(pub u32);

pub type Registers = SmallVec<[Register; 4]>;

pub enum Instruction {
    Compute(Opcode, Suffix, Register, SmallVec<[Value; 4]>),
    Load(Suffix, Registers, Pointer),
    Store(Suffix, Pointer, Registers),
    /// With no register for the old value it is a `red`, which does not wait for memory.
    Atomic(Update, Suffix, Option<Register>, Pointer, SmallVec<[Value; 2]>),
    /// `[result, a, b, c]`
    Mma(ElementType, Box<[Registers; 4]>),
    Barrier,
    Label(Label),
    Jump(Label),
    JumpUnless(Register, Label),
}
