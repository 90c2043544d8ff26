//! The text of thread IR, for people.

use std::fmt::{self, Debug, Display, Formatter};

use super::{Address, Atomic, Cell, Expr, Kernel, Memory, Operand, Reg, Stmt, Type};

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { name, blocks, threads, shared_bytes, .. } = self;
        writeln!(f, "{name}: {blocks} blocks of {threads} threads, {shared_bytes} shared bytes")?;
        self.write_block(f, &self.body, 2)
    }
}

impl Kernel {
    fn write_block(&self, f: &mut Formatter<'_>, block: &[Stmt], indent: usize) -> fmt::Result {
        let line = |f: &mut Formatter<'_>, text: &str| writeln!(f, "{:indent$}{text}", "");
        let defined = |regs: &[Reg]| format!("{}: {} = ", list(regs), self.registers[regs[0].index()]);
        for statement in block {
            let text = match statement {
                Stmt::Let(reg, expr) => format!("{}{expr}", defined(&[*reg])),
                Stmt::Set(reg, value) => format!("{reg} = {value}"),
                Stmt::Load(regs, address, cell) => format!("{}{cell} {address}", defined(regs)),
                Stmt::Store(address, cell, values) => format!("{cell} {address} = {}", list(values)),
                Stmt::Atomic(old, op, address, value) => {
                    let op = if let Atomic::CompareSwap(old) = op { format!("swap {old} at") } else { name(op) };
                    format!("{}atomic {op} {address}, {value}", old.map_or(String::new(), |old| defined(&[old])))
                }
                Stmt::Barrier => "barrier".to_owned(),
                Stmt::MatrixMultiply { element, result, a, b, c } => {
                    format!("{}{element} ({}) * ({}) + ({})", defined(result), list(a), list(b), list(c))
                }
                Stmt::If(condition, then, otherwise) => {
                    line(f, &format!("if {condition}:"))?;
                    self.write_block(f, then, indent + 2)?;
                    if !otherwise.is_empty() {
                        line(f, "else:")?;
                    }
                    self.write_block(f, otherwise, indent + 2)?;
                    continue;
                }
                Stmt::While { head, condition, body } => {
                    line(f, "loop:")?;
                    self.write_block(f, head, indent + 2)?;
                    line(f, &format!("  break unless {condition}"))?;
                    self.write_block(f, body, indent + 2)?;
                    continue;
                }
            };
            line(f, &text)?;
        }
        Ok(())
    }
}

fn list(items: &[impl Display]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

fn name(op: &dyn Debug) -> String {
    format!("{op:?}").to_lowercase()
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let op = match self {
            Self::Thread | Self::Block | Self::Scalar(_) => return f.write_str(&name(self)),
            Self::Copy(a) => return Display::fmt(a, f),
            Self::Unary(op, _) => name(op),
            Self::Binary(op, ..) => name(op),
            Self::Compare(relation, ..) => name(relation),
            Self::Convert(conversion, _) => name(conversion),
            Self::Shuffle(a, distance) => return write!(f, "shuffle {a}, {distance}"),
            Self::MulAdd(..) => "muladd".to_owned(),
            Self::Select(..) => "select".to_owned(),
            Self::CountOnes(_) => "countones".to_owned(),
        };
        write!(f, "{op} {}", list(&self.operands()))
    }
}

impl Display for Reg {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "r{}", self.0)
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Reg(reg) => write!(f, "{reg}"),
            Self::Constant(Type::Bool, bits) => write!(f, "{}", bits == 1),
            Self::Constant(Type::F32, bits) => write!(f, "{:?}", f32::from_bits(bits as u32)),
            Self::Constant(Type::F64, bits) => write!(f, "{:?}", f64::from_bits(bits)),
            Self::Constant(ty, bits) => write!(f, "{}", ty.signed(bits)),
        }
    }
}

impl Display for Cell {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.signed && self.bytes < 4 { 's' } else { 'b' }, 8 * self.bytes)
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.memory {
            Memory::Buffer(number) => write!(f, "buffer{number}"),
            Memory::Picked(number) => write!(f, "buffer({number})"),
            Memory::Shared => write!(f, "shared"),
        }?;
        match (self.index, self.offset) {
            (None, offset) => write!(f, "[{offset}]"),
            (Some((index, scale)), 0) => write!(f, "[{scale}*{index}]"),
            (Some((index, scale)), offset) => write!(f, "[{scale}*{index} + {offset}]"),
        }
    }
}
