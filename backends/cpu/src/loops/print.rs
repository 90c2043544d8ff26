//! Loop IR as text, for debugging.

use std::fmt::{self, Display, Formatter};

use super::{Address, Callee, Cell, Class, Condition, Expr, Operand, Procedure, Reg, Stmt};

impl Display for Procedure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_block(f, &self.body, 0)
    }
}

impl Procedure {
    fn write_block(&self, f: &mut Formatter<'_>, block: &[Stmt], indent: usize) -> fmt::Result {
        block.iter().try_for_each(|statement| self.write_statement(f, statement, indent))
    }

    fn write_statement(&self, f: &mut Formatter<'_>, statement: &Stmt, indent: usize) -> fmt::Result {
        let inner = indent + 2;
        write!(f, "{:indent$}", "")?;
        match statement {
            Stmt::Let(reg, expr) => match self.classes[reg.index()] {
                Class::Index => writeln!(f, "{reg} = {expr}"),
                Class::Scalar(ty) => writeln!(f, "{reg}: {ty} = {expr}"),
                Class::Vector(ty) => writeln!(f, "{reg}: {ty}x{} = {expr}", self.vector_bytes * 8 / ty.bits() as usize),
            },
            Stmt::Set(target, source) => writeln!(f, "{target} <- {source}"),
            Stmt::Store(address, cell, lanes, value) => writeln!(f, "store.{cell}x{lanes} {address}, {value}"),
            Stmt::Stream(address, value) => writeln!(f, "stream {address}, {value}"),
            Stmt::Prefetch(address) => writeln!(f, "prefetch {address}"),
            Stmt::For { counter, start, end, step, body } => {
                writeln!(f, "for {counter} in {start}..{end} by {step}")?;
                self.write_block(f, body, inner)
            }
            Stmt::While { head, condition, body, cold } => {
                writeln!(f, "{}loop", if *cold { "cold " } else { "" })?;
                self.write_block(f, head, inner)?;
                writeln!(f, "{:indent$}while {condition}", "")?;
                self.write_block(f, body, inner)
            }
            Stmt::If(condition, then, otherwise) => {
                writeln!(f, "if {condition}")?;
                self.write_block(f, then, inner)?;
                if !otherwise.is_empty() {
                    writeln!(f, "{:indent$}else", "")?;
                }
                self.write_block(f, otherwise, inner)
            }
            Stmt::Call(callee, addresses, arguments) => {
                writeln!(f, "call {callee} ({}), {}", list(addresses), list(arguments))
            }
            Stmt::Return(status) => writeln!(f, "return {status}"),
        }
    }
}

fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn name(op: impl fmt::Debug) -> String {
    format!("{op:?}").to_lowercase()
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Argument(number) => write!(f, "argument {number}"),
            Self::Constant(bits) => write!(f, "{bits:#x}"),
            Self::Lanes(lanes) => write!(f, "lanes {}", list(lanes.iter().map(|bits| format!("{bits:#x}")))),
            Self::Copy(a) => write!(f, "copy {a}"),
            Self::Index(op, a, b) => write!(f, "{} {a}, {b}", name(op)),
            Self::ToIndex(a) => write!(f, "to_index {a}"),
            Self::FromIndex(a) => write!(f, "from_index {a}"),
            Self::Load(address, cell, lanes) => write!(f, "load.{cell}x{lanes} {address}"),
            Self::Gather(addresses, cell) => write!(f, "gather.{cell} {}", list(addresses)),
            Self::Splat(a) => write!(f, "splat {a}"),
            Self::Lane(a, lane) => write!(f, "lane {a}, {lane}"),
            Self::Shuffle(a, b, picks) => write!(f, "shuffle {a}, {b}, [{}]", list(picks)),
            Self::Compress(mask, a) => write!(f, "compress {mask}, {a}"),
            Self::Count(mask) => write!(f, "count {mask}"),
            Self::Unary(op, a) => write!(f, "{} {a}", name(op)),
            Self::Binary(op, a, b) => write!(f, "{} {a}, {b}", name(op)),
            Self::Compare(relation, a, b) => write!(f, "{} {a}, {b}", name(relation)),
            Self::Primitive(primitive, a, b) => write!(f, "{} {}", name(primitive), list([*a].iter().chain(b))),
            Self::MulAdd(a, b, c) => write!(f, "mul_add {a}, {b}, {c}"),
            Self::Select(mask, a, b) => write!(f, "select {mask}, {a}, {b}"),
            Self::Convert(conversion, a) => write!(f, "{} {a}", name(conversion)),
        }
    }
}

impl Display for Reg {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "r{}", self.0)
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reg(reg) => reg.fmt(f),
            Self::Constant(value) => value.fmt(f),
        }
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "[{}", self.base)?;
        if let Some((index, scale)) = self.index {
            write!(f, "+{index}*{scale}")?;
        }
        if self.offset != 0 {
            write!(f, "{:+}", self.offset)?;
        }
        f.write_str("]")
    }
}

impl Display for Cell {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.signed { 's' } else { 'u' }, 8 * self.bytes)
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Below(a, b) => write!(f, "{a} below {b}"),
            Self::Any(mask, lanes) => write!(f, "any {mask}[..{lanes}]"),
        }
    }
}

impl Display for Callee {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Procedure(number) => write!(f, "@{number}"),
            Self::Pointer(reg) => write!(f, "*{reg}"),
        }
    }
}
