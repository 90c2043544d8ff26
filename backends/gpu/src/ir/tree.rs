//! The statements and expressions of thread IR.

use smallvec::SmallVec;
use xlift_hlo::ElementType;

use super::{Binary, Conversion, Relation, Type, Unary};

/// Names a register of one [`Kernel`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(pub u32);

impl Reg {
    /// The position in [`Kernel::registers`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What an operation reads. Any operand may be a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A register.
    Reg(Reg),
    /// These bits, extended with zeros.
    Constant(Type, u64),
}

/// Where an [`Address`] points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// The launch's buffer of this number. It starts at a multiple of 16 bytes, and may be accessed up to the next
    /// multiple of 4 past its end. Two buffers may be the same memory.
    Buffer(usize),
    /// The buffer whose number is in an `I32`.
    Picked(Reg),
    /// The block's shared memory, which starts at a multiple of 16 bytes.
    Shared,
}

/// The byte at `index * scale + offset`, computed without wrapping. It is a multiple of the size of the whole access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// What it counts from.
    pub memory: Memory,
    /// A signed `I32` or `I64`, and its scale: 1, 2, 4 or 8. In shared memory it is an `I32`.
    pub index: Option<(Reg, u8)>,
    /// A constant.
    pub offset: i64,
}

/// How one value lies in memory. One of 1 or 2 bytes belongs to an `I32`: loads extend it, and stores truncate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    /// 1, 2, 4 or 8.
    pub bytes: u8,
    /// Whether a narrow load fills with the sign.
    pub signed: bool,
}

/// What an atomic does to a cell of 4 or 8 bytes, which has the type of its value. It orders no other access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    /// Integers and floats. It may flush `f32` subnormals.
    Add,
    /// Signed integers.
    Min,
    /// Signed integers.
    Max,
    /// Unsigned integers.
    MinUnsigned,
    /// Unsigned integers.
    MaxUnsigned,
    /// Integers.
    And,
    /// Integers.
    Or,
    /// Integers.
    Xor,
    /// Integers: stores the value.
    Exchange,
    /// Integers: stores the value if the cell holds this one.
    CompareSwap(Operand),
}

/// A computation whose result has the type of the register that it defines. Ops mean what they do in kernel IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// The thread's number in its block, an `I32`.
    Thread,
    /// The block's number in the grid, an `I32`.
    Block,
    /// The launch's scalar of this number, an `I32`.
    Scalar(usize),
    /// The present value of an operand.
    Copy(Operand),
    /// See [`Unary`].
    Unary(Unary, Operand),
    /// See [`Binary`]. The amount of a shift has the type of what is shifted.
    Binary(Binary, Operand, Operand),
    /// See [`Relation`].
    Compare(Relation, Operand, Operand),
    /// Floats: `a * b + c`, rounded once.
    MulAdd(Operand, Operand, Operand),
    /// `if condition { a } else { b }`, of any type.
    Select(Operand, Operand, Operand),
    /// See [`Conversion`].
    Convert(Conversion, Operand),
    /// The number of bits set in an `I32`.
    CountOnes(Operand),
    /// The `I32` or `F32` of the thread whose number is this one's, exclusive-or a distance below the size of a
    /// subgroup. All threads of the block reach it together.
    Shuffle(Operand, usize),
}

/// One statement. A register has one definition, and is visible from there to the end of that block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Stmt {
    /// Defines a register.
    Let(Reg, Expr),
    /// Assigns to a register that was defined by [`Expr::Copy`].
    Set(Reg, Operand),
    /// Defines registers of one type from 1, 2 or 4 neighbouring cells, of at most 16 bytes in all. A narrow cell
    /// comes alone, and no cell is a `Bool`.
    Load(SmallVec<[Reg; 4]>, Address, Cell),
    /// Writes neighbouring cells, under the same rules.
    Store(Address, Cell, SmallVec<[Operand; 4]>),
    /// Updates a cell with a value, and may define a register as what the cell held.
    Atomic(Option<Reg>, Atomic, Address, Operand),
    /// Waits for all threads of the block, which then see what each has written to any memory.
    Barrier,
    /// `result = a * b + c` on matrices of 16 x 16, 16 x 8 and 16 x 8, spread over a subgroup of 32 that reaches it
    /// together. With `g = lane / 4` and `t = lane % 4 * 2`, each pair below is in one `I32`, the first in the low half.
    MatrixMultiply {
        /// The type of `a` and `b`: `f16` or `bf16`.
        element: ElementType,
        /// The `F32`s that it defines, laid out as `c`.
        result: [Reg; 4],
        /// The pairs along a row from `[g, t]`, `[g + 8, t]`, `[g, t + 8]` and `[g + 8, t + 8]`.
        a: [Operand; 4],
        /// The pairs down a column from `[t, g]` and `[t + 8, g]`.
        b: [Operand; 2],
        /// The `F32`s at `[g, t]`, `[g, t + 1]`, `[g + 8, t]` and `[g + 8, t + 1]`.
        c: [Operand; 4],
    },
    /// Runs the first block if a `Bool` holds, and otherwise the second.
    If(Operand, Vec<Stmt>, Vec<Stmt>),
    /// `loop { head; if !condition { break } body }`. The registers of the head are visible in the body.
    While {
        /// What runs before each test.
        head: Vec<Stmt>,
        /// The `Bool` that is tested.
        condition: Operand,
        /// What runs after it holds.
        body: Vec<Stmt>,
    },
}

/// What each thread of a one-dimensional grid runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// What people know it by. Code has its [`symbol`](Self::symbol).
    pub name: String,
    /// How many buffers a launch gives it.
    pub buffers: usize,
    /// How many scalars a launch gives it.
    pub scalars: usize,
    /// The number of blocks, from 1 to `i32::MAX`.
    pub blocks: usize,
    /// The number of threads in a block. Subgroups are runs of neighbours, and are whole if they are used.
    pub threads: usize,
    /// The size of a block's shared memory.
    pub shared_bytes: usize,
    /// The type of each register. Some may be unused.
    pub registers: Vec<Type>,
    /// What it does.
    pub body: Vec<Stmt>,
}

impl Kernel {
    /// Its name in generated code: an identifier in any language, whatever text the name holds.
    pub fn symbol(&self) -> String {
        let safe = self.name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
        "xlift_".chars().chain(safe).collect()
    }

    /// Whether it has an [`Expr::Shuffle`].
    pub fn shuffles(&self) -> bool {
        fn within(block: &[Stmt]) -> bool {
            block.iter().any(|statement| match statement {
                Stmt::If(_, a, b) | Stmt::While { head: a, body: b, .. } => within(a) || within(b),
                _ => matches!(statement, Stmt::Let(_, Expr::Shuffle(..))),
            })
        }
        within(&self.body)
    }

    /// The type of an operand.
    pub fn ty(&self, operand: Operand) -> Type {
        match operand {
            Operand::Reg(reg) => self.registers[reg.index()],
            Operand::Constant(ty, _) => ty,
        }
    }
}

impl Expr {
    /// What it reads.
    pub fn operands(&self) -> SmallVec<[Operand; 4]> {
        match *self {
            Self::Thread | Self::Block | Self::Scalar(_) => SmallVec::new(),
            Self::Copy(a) | Self::Unary(_, a) | Self::Convert(_, a) | Self::CountOnes(a) | Self::Shuffle(a, _) => {
                SmallVec::from_slice(&[a])
            }
            Self::Binary(_, a, b) | Self::Compare(_, a, b) => SmallVec::from_slice(&[a, b]),
            Self::MulAdd(a, b, c) | Self::Select(a, b, c) => SmallVec::from_slice(&[a, b, c]),
        }
    }
}

impl Address {
    /// The registers that it reads.
    pub fn operands(&self) -> impl Iterator<Item = Operand> + use<> {
        let picked = if let Memory::Picked(number) = self.memory { Some(number) } else { None };
        picked.into_iter().chain(self.index.map(|(index, _)| index)).map(Operand::Reg)
    }
}

impl Stmt {
    /// The blocks directly inside it.
    pub(crate) fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Vec<Self>> {
        let blocks = match self {
            Self::If(_, first, second) | Self::While { head: first, body: second, .. } => Some([first, second]),
            _ => None,
        };
        blocks.into_iter().flatten()
    }

    /// What it reads or assigns to, apart from the statements in its blocks.
    pub fn operands(&self) -> SmallVec<[Operand; 4]> {
        match self {
            Self::Let(_, expr) => expr.operands(),
            Self::Set(variable, value) => SmallVec::from_slice(&[Operand::Reg(*variable), *value]),
            Self::Load(_, address, _) => address.operands().collect(),
            Self::Store(address, _, values) => address.operands().chain(values.iter().copied()).collect(),
            Self::Atomic(_, Atomic::CompareSwap(old), address, value) => {
                address.operands().chain([*old, *value]).collect()
            }
            Self::Atomic(_, _, address, value) => address.operands().chain([*value]).collect(),
            Self::Barrier => SmallVec::new(),
            Self::MatrixMultiply { a, b, c, .. } => a.iter().chain(b).chain(c).copied().collect(),
            Self::If(condition, ..) | Self::While { condition, .. } => SmallVec::from_slice(&[*condition]),
        }
    }
}
