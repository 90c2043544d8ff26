//! The text of a PTX tree.

use std::fmt::{Display, Formatter, Result};

use xlift_gpu::ir::Type;

use super::tree::*;

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        // The first version in which parameters may pass 4 KiB.
        f.write_str(".version 8.1\n.target sm_80\n.address_size 64\n")?;
        self.0.iter().try_for_each(|entry| write!(f, "\n{entry}"))
    }
}

impl Display for Entry {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let parameters = [(Symbol::Buffers, 8, self.buffers), (Symbol::Scalars, 4, self.scalars)].into_iter();
        let parameters = parameters.filter(|&(_, _, count)| count > 0);
        let parameters =
            parameters.map(|(name, size, count)| format!(".param .align {size} .b8 {name}[{}]", size * count));
        writeln!(f, ".visible .entry {}({})", self.name, List(&Vec::from_iter(parameters)))?;
        writeln!(f, ".reqntid {}\n{{", self.threads)?;
        for (class, count) in CLASSES.into_iter().zip(self.registers).filter(|&(_, count)| count > 0) {
            let suffix = if class.is_float() { Suffix::signed(class) } else { Suffix::bits(class) };
            writeln!(f, "  .reg {suffix} {}<{count}>;", prefix(class))?;
        }
        if self.shared_bytes > 0 {
            writeln!(f, "  .shared .align 16 .b8 {}[{}];", Symbol::Scratch, self.shared_bytes)?;
        }
        self.body.iter().try_for_each(|instruction| match instruction {
            Instruction::Label(_) => writeln!(f, "{instruction}:"),
            _ => writeln!(f, "  {instruction};"),
        })?;
        f.write_str("  ret;\n}\n")
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let width = |registers: &Registers| ["", "", ".v2", "", ".v4"][registers.len()];
        match self {
            Self::Compute(opcode, suffix, result, operands) => {
                write!(f, "{}{suffix}", mnemonic(*opcode, matches!(suffix, Suffix::Float(_))))?;
                if let Opcode::Cvt(_, from) = opcode {
                    from.fmt(f)?;
                }
                write!(f, " {result}, {}", List(operands))
            }
            Self::Load(suffix, to, from) => write!(f, "ld{}{}{suffix} {}, {from}", from.space, width(to), Vector(to)),
            Self::Store(suffix, to, from) => write!(f, "st{}{}{suffix} {to}, {}", to.space, width(from), Vector(from)),
            Self::Atomic(update, suffix, Some(old), cell, operands) => {
                write!(f, "atom{}{update}{suffix} {old}, {cell}, {}", cell.space, List(operands))
            }
            Self::Atomic(update, suffix, None, cell, operands) => {
                write!(f, "red{}{update}{suffix} {cell}, {}", cell.space, List(operands))
            }
            Self::Mma(element, fragments) => {
                let fragments = fragments.each_ref().map(|fragment| Vector(fragment));
                write!(f, "mma.sync.aligned.m16n8k16.row.col.f32.{element}.{element}.f32 {}", List(&fragments))
            }
            Self::Barrier => f.write_str("bar.sync 0"),
            Self::Label(label) => label.fmt(f),
            Self::Jump(label) => write!(f, "bra {label}"),
            Self::JumpUnless(condition, label) => write!(f, "@!{condition} bra {label}"),
        }
    }
}

fn mnemonic(opcode: Opcode, is_float: bool) -> &'static str {
    let either = |float, integer| if is_float { float } else { integer };
    match opcode {
        Opcode::Mov => "mov",
        Opcode::Add => either("add.rn", "add"),
        Opcode::Sub => either("sub.rn", "sub"),
        Opcode::Mul => either("mul.rn", "mul.lo"),
        Opcode::MulHigh => "mul.hi",
        Opcode::Mad => either("fma.rn", "mad.lo"),
        Opcode::MadWide => "mad.wide",
        Opcode::Div => either("div.rn", "div"),
        Opcode::Sqrt => "sqrt.rn",
        Opcode::Min => "min",
        Opcode::Max => "max",
        Opcode::Not => "not",
        Opcode::And => "and",
        Opcode::Or => "or",
        Opcode::Xor => "xor",
        Opcode::Shl => "shl",
        Opcode::Shr => "shr",
        Opcode::Popc => "popc",
        Opcode::Selp => "selp",
        Opcode::Setp(Test::Eq) => "setp.eq",
        Opcode::Setp(Test::Ne) => either("setp.neu", "setp.ne"),
        Opcode::Setp(Test::Lt) => "setp.lt",
        Opcode::Setp(Test::Le) => "setp.le",
        Opcode::Cvt(None, _) => "cvt",
        Opcode::Cvt(Some(Rounding::Nearest), _) => "cvt.rn",
        Opcode::Cvt(Some(Rounding::NearestInteger), _) => "cvt.rni",
        Opcode::Cvt(Some(Rounding::Down), _) => "cvt.rmi",
        Opcode::Cvt(Some(Rounding::Up), _) => "cvt.rpi",
        Opcode::Cvt(Some(Rounding::TowardsZero), _) => "cvt.rzi",
        Opcode::Shfl => "shfl.sync.bfly",
    }
}

fn prefix(class: Type) -> &'static str {
    match class {
        Type::Bool => "%p",
        Type::I32 => "%r",
        Type::I64 => "%rd",
        Type::F32 => "%f",
        Type::F64 => "%fd",
    }
}

impl Display for Register {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{}{}", prefix(self.class), self.number)
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match *self {
            Self::Register(register) => register.fmt(f),
            Self::Symbol(symbol) => symbol.fmt(f),
            Self::Constant(Type::F32, bits) => write!(f, "0f{bits:08X}"),
            Self::Constant(Type::F64, bits) => write!(f, "0d{bits:016X}"),
            Self::Constant(_, bits @ ..=0x7fff_ffff) => write!(f, "{bits}"),
            Self::Constant(_, bits) => write!(f, "{bits:#x}"),
        }
    }
}

impl Display for Symbol {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(match self {
            Self::Buffers => "buffers",
            Self::Scalars => "scalars",
            Self::Scratch => "scratch",
            Self::Thread => "%tid.x",
            Self::Block => "%ctaid.x",
        })
    }
}

impl Display for Suffix {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Pred => f.write_str(".pred"),
            Self::Bits(width) => write!(f, ".b{width}"),
            Self::Unsigned(width) => write!(f, ".u{width}"),
            Self::Signed(width) => write!(f, ".s{width}"),
            Self::Float(width) => write!(f, ".f{width}"),
        }
    }
}

impl Display for Space {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(match self {
            Self::Param => ".param",
            Self::Global => ".global",
            Self::Shared => ".shared",
        })
    }
}

impl Display for Update {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(match self {
            Self::Add => ".add",
            Self::Min => ".min",
            Self::Max => ".max",
            Self::And => ".and",
            Self::Or => ".or",
            Self::Xor => ".xor",
            Self::Exch => ".exch",
            Self::Cas => ".cas",
        })
    }
}

impl Display for Pointer {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self.offset {
            0 => write!(f, "[{}]", self.base),
            offset => write!(f, "[{}+{offset}]", self.base),
        }
    }
}

impl Display for Label {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "L{}", self.0)
    }
}

struct List<'a, T>(&'a [T]);

impl<T: Display> Display for List<'_, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(number, item)| write!(f, "{}{item}", if number > 0 { ", " } else { "" }))
    }
}

struct Vector<'a>(&'a [Register]);

impl Display for Vector<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        if let [single] = self.0 { single.fmt(f) } else { write!(f, "{{{}}}", List(self.0)) }
    }
}
