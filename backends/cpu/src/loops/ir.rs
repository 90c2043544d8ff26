//! Loop IR: structured code on indices, scalars and vectors of one register each. Both emitters read it.

use smallvec::SmallVec;
use xlift_codegen::elementwise::Primitive;
use xlift_codegen::kernel::{Binary, Conversion, Relation, Type, Unary};

/// Names a virtual register of one [`Procedure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(pub u32);

impl Reg {
    /// The position in [`Procedure::classes`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a register holds. The type is never `Bool`: a *mask* is an integer with every bit set or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// A 64-bit counter, offset or pointer.
    Index,
    /// One value.
    Scalar(Type),
    /// As many values as fit in [`Procedure::vector_bytes`].
    Vector(Type),
}

/// An index that may be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// In a register.
    Reg(Reg),
    /// Known.
    Constant(i64),
}

/// `base + index * scale + offset`, in bytes. Nothing need be aligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// A pointer.
    pub base: Reg,
    /// An index, and a scale of 1, 2, 4 or 8.
    pub index: Option<(Reg, u8)>,
    /// A constant.
    pub offset: i32,
}

/// How one value lies in memory. One of 1 or 2 bytes belongs to an `I32`: loads extend it, and stores truncate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    /// 1, 2, 4 or 8.
    pub bytes: u8,
    /// Whether a narrow load fills with the sign.
    pub signed: bool,
}

/// Arithmetic on indices, which wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexOp {
    /// The sum.
    Add,
    /// The product.
    Mul,
    /// The unsigned quotient. The divisor is never zero.
    Div,
    /// The bitwise and.
    And,
    /// A right shift by a constant below 64, filling with the sign.
    Sar,
    /// The signed minimum.
    Min,
    /// The signed maximum.
    Max,
}

/// A computation whose result has the class of the register that it defines. Operands are all scalars or all vectors,
/// unless said otherwise, and ops mean what they do in kernel IR.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// One of the procedure's four arguments, an index. These come before all other statements.
    Argument(usize),
    /// These bits, in every lane. For any class.
    Constant(u64),
    /// A vector with these bits in its leading lanes, and zeros in the rest.
    Lanes(SmallVec<[u64; 8]>),
    /// The present value of another register of the same class.
    Copy(Reg),
    /// An index.
    Index(IndexOp, Reg, Operand),
    /// The index in a scalar integer, extended with its sign.
    ToIndex(Reg),
    /// The low bits of an index, as a scalar integer.
    FromIndex(Reg),
    /// This many neighbouring cells, and no byte more; other lanes are unspecified. An index or a scalar loads one.
    Load(Address, Cell, usize),
    /// A vector with one cell from each address; other lanes are unspecified.
    Gather(Vec<Address>, Cell),
    /// A vector with a scalar in every lane.
    Splat(Reg),
    /// The scalar in one lane of a vector.
    Lane(Reg, usize),
    /// A vector whose leading lanes are picked from the lanes of two, numbered on from the first into the second.
    Shuffle(Reg, Reg, SmallVec<[u8; 16]>),
    /// The lanes of the second vector that a mask of their width selects, moved to the front in order; other lanes are
    /// unspecified.
    Compress(Reg, Reg),
    /// An index: how many of all the lanes of a vector mask are set.
    Count(Reg),
    /// See [`Unary`].
    Unary(Unary, Reg),
    /// See [`Binary`]. Integer division has a valid divisor in every lane.
    Binary(Binary, Reg, Reg),
    /// A mask as wide as the operands.
    Compare(Relation, Reg, Reg),
    /// `a * b + c`, rounded once.
    MulAdd(Reg, Reg, Reg),
    /// `if mask { a } else { b }`, with a mask as wide as the values.
    Select(Reg, Reg, Reg),
    /// See [`Conversion`]. A vector that widens reads the low half of its lanes; one that narrows fills the low half.
    Convert(Conversion, Reg),
    /// A primitive of its first one or two operands, where [`has_primitive`](crate::wide::has_primitive) allows it.
    Primitive(Primitive, Reg, Option<Reg>),
}

/// What a branch tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// Whether one index is below another, without signs.
    Below(Reg, Operand),
    /// Whether any of this many leading lanes of a mask is set. A scalar has one.
    Any(Reg, usize),
}

/// What a call goes to: any function of four indices that returns a 32-bit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// The procedure of this number, among those linked together.
    Procedure(usize),
    /// The address in a register.
    Pointer(Reg),
}

/// One statement. A register is visible from its `Let` to the end of that block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stmt {
    /// Defines a register. Each has one definition.
    Let(Reg, Expr),
    /// Assigns to the first register, which was defined by [`Expr::Copy`].
    Set(Reg, Reg),
    /// Writes this many leading lanes of a scalar or vector to neighbouring cells, and no byte more.
    Store(Address, Cell, usize, Reg),
    /// Writes a whole vector, past the caches where that is possible. Other threads see it once the procedure returns.
    Stream(Address, Reg),
    /// Asks for the cache line at an address, which need not be valid. It has no effect that a program can see.
    Prefetch(Address),
    /// `for counter in (start..end).step_by(step)`, with signs. It may run no times.
    For {
        /// The index that it defines.
        counter: Reg,
        /// The first value.
        start: Operand,
        /// The bound.
        end: Operand,
        /// A positive step.
        step: i32,
        /// What it repeats.
        body: Vec<Stmt>,
    },
    /// `loop { head; if !condition { break } body }`. The registers of the head are visible in the body.
    While {
        /// What runs before each test.
        head: Vec<Stmt>,
        /// The test.
        condition: Condition,
        /// What runs after it holds.
        body: Vec<Stmt>,
        /// Whether the body seldom runs, so that it should not cost the code around it any registers.
        cold: bool,
    },
    /// Runs the first block if the condition holds, and otherwise the second.
    If(Condition, Vec<Stmt>, Vec<Stmt>),
    /// Calls with a pointer to an array of these addresses, then three more arguments. A status other than zero is
    /// returned at once.
    Call(Callee, Vec<Address>, [Operand; 3]),
    /// Returns this status.
    Return(u32),
}

/// The machine signature of a [`Procedure`].
pub type Entry = unsafe extern "C" fn(*const *mut u8, usize, usize, usize) -> u32;

/// A function of four indices. Reaching its end returns status zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Procedure {
    /// The width of its vectors: 16 for Cranelift, and for the wide emitter 32 in AVX2 or 64 in AVX-512.
    pub vector_bytes: usize,
    /// The class of each register.
    pub classes: Vec<Class>,
    /// What it does.
    pub body: Vec<Stmt>,
}

impl Expr {
    /// Calls `visit` on each register that it reads.
    pub fn for_each_operand(&self, mut visit: impl FnMut(Reg)) {
        match *self {
            Self::Argument(_) | Self::Constant(_) | Self::Lanes(_) => {}
            Self::Copy(a)
            | Self::Index(_, a, Operand::Constant(_))
            | Self::ToIndex(a)
            | Self::FromIndex(a)
            | Self::Splat(a)
            | Self::Lane(a, _)
            | Self::Count(a)
            | Self::Unary(_, a)
            | Self::Primitive(_, a, None)
            | Self::Convert(_, a) => visit(a),
            Self::Index(_, a, Operand::Reg(b))
            | Self::Shuffle(a, b, _)
            | Self::Compress(a, b)
            | Self::Primitive(_, a, Some(b))
            | Self::Binary(_, a, b)
            | Self::Compare(_, a, b) => {
                [a, b].into_iter().for_each(visit);
            }
            Self::MulAdd(a, b, c) | Self::Select(a, b, c) => [a, b, c].into_iter().for_each(visit),
            Self::Load(address, ..) => address.registers().for_each(visit),
            Self::Gather(ref addresses, _) => addresses.iter().flat_map(Address::registers).for_each(visit),
        }
    }
}

impl Address {
    /// The registers that it reads.
    pub fn registers(&self) -> impl Iterator<Item = Reg> + use<> {
        std::iter::once(self.base).chain(self.index.map(|(index, _)| index))
    }
}

impl From<Reg> for Address {
    fn from(base: Reg) -> Self {
        Self { base, index: None, offset: 0 }
    }
}
