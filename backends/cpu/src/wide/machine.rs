//! Machine IR: x86 instructions in a row, on variables that have no register yet.

use iced_x86::Code;
use xlift_codegen::kernel::Type;

use crate::loops::bytes::lane_bytes;

/// How vector instructions are written, which decides the registers that they have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    /// AVX2: 16 vectors of 32 bytes.
    Vex,
    /// AVX-512: 32 vectors of 64 bytes, and masks.
    Evex,
}

impl Encoding {
    pub(super) fn pick<T>(self, vex: T, evex: T) -> T {
        if self == Self::Vex { vex } else { evex }
    }

    pub(super) fn vector_bytes(self) -> usize {
        self.pick(Width::Ymm, Width::Zmm).bytes()
    }
}

/// Names a variable. Only accumulators and loop counters are written more than once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Var(pub u32);

impl Var {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }

    pub(super) fn view(self, width: Width) -> View {
        View { var: self, width }
    }
}

/// A set of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bank {
    /// The upper half of a 32-bit value is unspecified.
    General,
    /// A scalar is in the first lane.
    Vector,
    /// One bit for each lane.
    Mask,
}

/// Where a variable may live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// In a register, or on the stack.
    Value(Bank),
    /// In a register, or at this offset in the pool.
    Constant(Bank, u32),
    /// On the stack, where each lane has an address.
    Slot,
}

/// The part of a register that an instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Width {
    Mask,
    Byte,
    Word,
    Dword,
    Qword,
    Xmm,
    Ymm,
    Zmm,
}

impl Width {
    /// The part of a general register that holds a scalar.
    pub(super) fn of(ty: Type) -> Self {
        if ty.bits() == 64 { Self::Qword } else { Self::Dword }
    }

    /// The narrowest vector that has this many bytes.
    pub(super) fn holding(bytes: usize) -> Self {
        match bytes {
            ..=16 => Self::Xmm,
            17..=32 => Self::Ymm,
            _ => Self::Zmm,
        }
    }

    pub(super) fn of_lanes(ty: Type, lanes: usize) -> Self {
        Self::holding(lanes * lane_bytes(ty))
    }

    pub(super) fn bytes(self) -> usize {
        if self == Self::Mask { 2 } else { 1 << (self as usize - Self::Byte as usize) }
    }

    pub(super) fn bank(self) -> Bank {
        match self {
            Self::Mask => Bank::Mask,
            Self::Byte | Self::Word | Self::Dword | Self::Qword => Bank::General,
            Self::Xmm | Self::Ymm | Self::Zmm => Bank::Vector,
        }
    }
}

/// The low part of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct View {
    pub var: Var,
    pub width: Width,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Memory {
    /// `base + index * scale + offset`.
    At { base: Var, index: Option<(Var, u8)>, offset: i32 },
    /// An offset in the constant pool.
    Pool(u32),
    /// An offset in a [`Kind::Slot`], which is written once.
    Slot(Var, u32),
}

impl Memory {
    /// The place that lies less than a vector further on.
    pub(super) fn plus(self, bytes: usize) -> Self {
        match self {
            Self::At { base, index, offset } => Self::At { base, index, offset: offset + bytes as i32 },
            Self::Pool(offset) => Self::Pool(offset + bytes as u32),
            Self::Slot(slot, offset) => Self::Slot(slot, offset + bytes as u32),
        }
    }
}

/// What an instruction reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arg {
    None,
    View(View),
    Memory(Memory),
    /// One value of this type in memory, for every lane.
    Splat(Memory, Type),
    Immediate(i32, Width),
    /// The general register of this number, as the caller left it.
    Incoming(u8),
}

impl Arg {
    pub(super) fn byte(value: u8) -> Self {
        Self::Immediate(value.into(), Width::Byte)
    }

    /// The same variable at another width. Memory takes its width from the instruction.
    pub(super) fn at_width(self, width: Width) -> Self {
        if let Self::View(view) = self { view.var.view(width).into() } else { self }
    }

    fn memory(self) -> Option<Memory> {
        if let Self::Memory(memory) | Self::Splat(memory, _) = self { Some(memory) } else { None }
    }

    /// Whether it is a [`Memory::At`], of which an op may have only one.
    pub(super) fn is_addressed(self) -> bool {
        matches!(self.memory(), Some(Memory::At { .. }))
    }

    /// Calls `visit` on each variable that it reads.
    fn for_each_var(self, mut visit: impl FnMut(Var)) {
        match (self, self.memory()) {
            (Self::View(View { var, .. }), _) | (_, Some(Memory::Slot(var, _))) => visit(var),
            (_, Some(Memory::At { base, index, .. })) => {
                visit(base);
                if let Some((index, _)) = index {
                    visit(index);
                }
            }
            _ => {}
        }
    }
}

impl From<View> for Arg {
    fn from(view: View) -> Self {
        Self::View(view)
    }
}

impl From<Memory> for Arg {
    fn from(memory: Memory) -> Self {
        Self::Memory(memory)
    }
}

/// How an op becomes instructions once its variables have homes. No op has more than one [`Memory::At`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// `code result, sources...`, where the source at this position, if any, may be in memory.
    Plain(Code, Option<u8>),
    /// `code result, a, b`, where either source may be in memory.
    Commutative(Code),
    /// `result = a`, then `code result, b`. The first source is a variable.
    Tied { code: Code, commutative: bool },
    /// `result = a`. It leaves the flags alone.
    Move,
    /// `result = a * b + c`, which overwrites one of the three.
    MulAdd(Type),
    /// `code result, b, c, table`, a bitwise function of three sources. It overwrites one of them.
    Ternary(Code, u8),
    /// `result = a`, then `code result, b, c`. The first source is a variable.
    Overwriting(Code),
    /// `result = a / b`, on two variables.
    Divide { signed: bool },
}

/// A mask that limits an op to some lanes. The others become zero, or do what the instruction does with them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Guard {
    pub mask: Var,
    pub zeroes: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Op {
    pub form: Form,
    pub result: Option<View>,
    pub sources: [Arg; 3],
    /// Only a [`Form::Plain`] has one.
    pub guard: Option<Guard>,
}

impl Op {
    /// Calls `visit` on each variable that it reads.
    pub(super) fn for_each_source(&self, mut visit: impl FnMut(Var)) {
        for source in self.sources {
            source.for_each_var(&mut visit);
        }
        self.guard.map(|guard| guard.mask).into_iter().for_each(visit);
    }

    /// The variables that it reads or writes as values.
    pub(super) fn views(&self) -> impl Iterator<Item = View> {
        let view = |source: &Arg| if let Arg::View(view) = *source { Some(view) } else { None };
        self.sources.iter().filter_map(view).chain(self.result)
    }

    /// The sources that save a move by sharing the result's register, best first.
    pub(super) fn tied(&self) -> impl Iterator<Item = Var> {
        let positions: &[usize] = match self.form {
            Form::Move | Form::Overwriting(_) | Form::Tied { commutative: false, .. } => &[0],
            Form::Tied { commutative: true, .. } => &[0, 1],
            Form::MulAdd(_) | Form::Ternary(..) => &[2, 0, 1],
            Form::Plain(..) | Form::Commutative(_) | Form::Divide { .. } => &[],
        };
        positions.iter().filter_map(|&position| match self.sources[position] {
            Arg::View(view) => Some(view.var),
            _ => None,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Label(pub u32);

#[derive(Clone, Copy, Debug)]
pub(super) enum Inst {
    Op(Op),
    Label(Label),
    /// A jump with a 32-bit displacement, conditional or not.
    Jump(Code, Label),
    Return(u32),
    /// Opens a range that repeats about `trips` times.
    EnterLoop {
        trips: f32,
        aligned: bool,
    },
    LeaveLoop,
    /// Opens a range that seldom runs, and that only jumps enter and leave. It is placed after all other code.
    EnterCold,
    LeaveCold,
}

pub(super) struct Program {
    pub encoding: Encoding,
    /// The widest vector that any op names, which is the size of those on the stack.
    pub widest: Width,
    pub insts: Vec<Inst>,
    /// The kind of each variable.
    pub kinds: Vec<Kind>,
    pub labels: usize,
    pub pool: Vec<u8>,
    /// Whether it stores past the caches, and so must wait for those stores before it returns.
    pub streams: bool,
}
