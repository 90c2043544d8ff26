//! Machine IR: x86 instructions in a row, on variables that have no register yet.

use iced_x86::Code;
use xlift_codegen::kernel::Type;

use super::VECTOR_BYTES;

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

/// Where a variable may live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// In a general register, or on the stack. The upper half of a 32-bit value is unspecified.
    General,
    /// In a vector register, or on the stack. A scalar is in the first lane.
    Vector,
    /// In a vector register, or at this offset in the pool.
    Constant(u32),
    /// On the stack, where each lane has an address.
    Slot,
}

/// The part of a register that an instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Width {
    Byte,
    Word,
    Dword,
    Qword,
    Xmm,
    Ymm,
}

impl Width {
    /// The part of a general register that holds a scalar.
    pub(super) fn of(ty: Type) -> Self {
        if ty.bits() == 64 { Self::Qword } else { Self::Dword }
    }

    pub(super) fn is_vector(self) -> bool {
        matches!(self, Self::Xmm | Self::Ymm)
    }

    /// All of the same register.
    pub(super) fn whole(self) -> Self {
        if self.is_vector() { Self::Ymm } else { Self::Qword }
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
    /// The place that lies fewer than [`VECTOR_BYTES`] further on.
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

    /// Calls `visit` on each variable that it reads.
    pub(super) fn for_each_var(self, mut visit: impl FnMut(Var)) {
        match self {
            Self::View(View { var, .. }) | Self::Memory(Memory::Slot(var, _)) => visit(var),
            Self::Memory(Memory::At { base, index, .. }) => {
                visit(base);
                if let Some((index, _)) = index {
                    visit(index);
                }
            }
            Self::None | Self::Memory(Memory::Pool(_)) | Self::Immediate(..) | Self::Incoming(_) => {}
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
    /// `result = a / b`, on two variables.
    Divide { signed: bool },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Op {
    pub form: Form,
    pub result: Option<View>,
    pub sources: [Arg; 3],
}

impl Op {
    /// The sources that save a move by sharing the result's register, best first.
    pub(super) fn tied(&self) -> impl Iterator<Item = Var> {
        let positions: &[usize] = match self.form {
            Form::Move | Form::Tied { commutative: false, .. } => &[0],
            Form::Tied { commutative: true, .. } => &[0, 1],
            Form::MulAdd(_) => &[2, 0, 1],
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
    pub insts: Vec<Inst>,
    /// The kind of each variable.
    pub kinds: Vec<Kind>,
    pub labels: usize,
    pub pool: Vec<[u8; VECTOR_BYTES]>,
}
